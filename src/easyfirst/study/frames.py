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


def refuse_other_indexes(inputs: Any, labels: Any, name: str) -> None:
    """Rows are paired by position. That is in doubt where the two indexes say otherwise."""
    if not all(isinstance(each, pd.DataFrame | pd.Series) for each in (inputs, labels)):
        return
    one, other = inputs.index, labels.index
    if len(one) != len(other) or one.equals(other):
        return
    was_reset = any(index.equals(pd.RangeIndex(len(index))) for index in (one, other))
    if not was_reset or one.isin(other).all():
        raise InputError(
            f"The inputs and the labels of {name} have different indexes, so their rows may not belong together. "
            "Give y.loc[X.index] to pair them by index, or y.to_numpy() to pair them by position."
        )
