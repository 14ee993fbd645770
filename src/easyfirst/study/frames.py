"""pandas objects given to the Python API. Their rows and columns have names, which plain arrays would lose."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from easyfirst.data.columns import examples
from easyfirst.messages import InputError


def column_names(values: Any) -> list[str] | None:
    """None for all but a DataFrame whose columns have been named."""
    is_named = isinstance(values, pd.DataFrame) and not isinstance(values.columns, pd.RangeIndex)
    return [str(name) for name in values.columns] if is_named else None


def with_columns(values: Any, wanted: Sequence[str] | None, what: str) -> Any:
    """A DataFrame with its columns in the wanted order. Where either side has no names, the order is trusted."""
    found = column_names(values)
    if wanted is None or found is None or found == list(wanted):
        return values
    if sorted(found) != sorted(wanted) or len(set(found)) < len(found):
        odd = sorted(set(found) ^ set(wanted)) or [name for name in found if found.count(name) > 1]
        raise InputError(
            f"{what} must have the training rows' columns, once each, and differ in {examples(odd, 10)}. Rename or "
            "drop those, or give .to_numpy() to match the columns by position."
        )
    return values.iloc[:, [found.index(name) for name in wanted]]


def shared_index(**arguments: Any) -> pd.Index | None:
    """The index of the first argument that comes from pandas. None if there is none, or if it only counts the rows.

    Rows are paired by position, so other indexes are refused. A fresh one, as scaling leaves, passes if no pairing by
    index is possible.
    """
    indexes = {name: each.index for name, each in arguments.items() if isinstance(each, pd.DataFrame | pd.Series)}
    if not indexes:
        return None
    (first, index), *others = indexes.items()
    for name, other in others:
        if len(other) != len(index) or other.equals(index):  # Another length has an error of its own.
            continue
        if index.isin(other).all() or not (_counts_rows(index) or _counts_rows(other)):
            raise InputError(
                f"{first} and {name} have different indexes, so their rows may not belong together. To match them by "
                f"index, give {name}.loc[{first}.index]. If they are in one order, give {name}.set_axis({first}.index)."
            )
    return None if _counts_rows(index) else index


def _counts_rows(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))
