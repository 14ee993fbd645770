"""Checking a setting's value, with a message that names the setting and the fix."""

import difflib
import sys
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from easyfirst.messages import InputError

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def with_plain_numbers(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """A keyword argument such as `np.int64(4)` reaches the function as 4, even within a dict or a list."""

    @wraps(function)
    def call(*arguments: Arguments.args, **settings: Arguments.kwargs) -> Returned:
        return function(*arguments, **_plain(settings))

    return call


def _plain(value: Any) -> Any:
    if type(value) is dict:
        return {_plain(key): _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    numpy = sys.modules.get("numpy")  # `--help` does not wait for its import.
    return value.item() if numpy and isinstance(value, numpy.generic) else value


def as_list(value: Any) -> list[Any]:
    """For a setting that takes one value or several."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def whole_number(value: Any, setting: str, least: int = 1) -> int:
    if type(value) is not int or value < least:
        bound = "above 0" if least == 1 else f"of {least} or more"
        raise InputError(f"{setting}={value} must be a whole number {bound}.")
    return value


def positive_number(value: Any, setting: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < float("inf"):
        raise InputError(f"{setting}={value} must be a number above 0.")
    return value


def true_or_false(value: Any, setting: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{setting}={value} must be true or false.")
    return value


def one_of(value: Any, setting: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"There is no {setting}={value}. {nearest(str(value), choices)}")
    return value


def nearest(wrong: str, valid: Iterable[str], prefix: str = "") -> str:
    """Sentences that suggest the valid name most like `wrong`, and list them all."""
    names = sorted(valid)
    if not names:
        return ""
    same_letters = [name for name in names if sorted(name) == sorted(wrong)]
    close = same_letters or difflib.get_close_matches(wrong, names, n=1)
    suggestion = f"Did you mean {prefix}{close[0]}? " if close else ""
    return f"{suggestion}Choose from: {', '.join(names)}."
