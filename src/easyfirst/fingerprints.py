"""The hash of a function that has no file of its own, such as a closure or a notebook's."""

from io import BytesIO
from types import ModuleType
from typing import Any

import xxhash
from datasets.utils._dill import Pickler

from easyfirst.messages import InputError


class _ModulesByName(Pickler):
    """The pickler of `datasets` gives equal bytes in every process. But it copies a module that is not installed."""

    def persistent_id(self, value: Any) -> str | None:
        return value.__name__ if isinstance(value, ModuleType) else None


def fingerprint(function: Any) -> str:
    """Of its code, and of all the values that it refers to. What is in a module is left to `code.reach`."""
    pickled = BytesIO()
    try:
        _ModulesByName(pickled, recurse=True).dump(function)
    except Exception as error:  # Pickling raises many kinds.
        raise InputError(
            f"store= must be able to tell when {function!r} changes, and cannot ({error}). Define it in a module of "
            "its own, or leave store= out."
        ) from error
    return xxhash.xxh3_128_hexdigest(pickled.getbuffer())
