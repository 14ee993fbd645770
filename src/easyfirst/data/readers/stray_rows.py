"""Refusing rows that are no data, such as a second header or a row of totals."""

import re

import numpy as np
import pyarrow as pa

from easyfirst.data.columns import find_column, holds_text, origin, strings
from easyfirst.data.label_sets import separator_in
from easyfirst.data.labels import label_names
from easyfirst.messages import InputError

SUMMARY = re.compile(r"\W*((grand|sub)\W?)?(totals?|sum|average|mean)\W*")
FEW_ROWS = 10  # Among fewer, one label may well be the sum of the others.


def refuse_stray_rows(table: pa.Table, label_column: str, headerless: bool) -> None:
    """A header or a line of totals among the rows would make a class of its own."""
    column = find_column(table, label_column, "")
    labels = label_names(table[column])
    lone = ~labels.duplicated(keep=False)
    if headerless and lone.iloc[0] and lone.sum() == 1 and not separator_in(labels[:1]):
        raise InputError(
            f"The first row of {origin(table)} seems to be a header: no other row has its label, {labels.iloc[0]!r}. "
            "data.columns is for files with no header, so remove that setting. If it is a row of data, move it down."
        )
    header = [name.strip().casefold() for name in table.column_names]
    named = np.flatnonzero(labels == column.strip())
    if len(named) and _cells_of(table, named[0]) == header:
        raise InputError(f"In {origin(table)}, row {named[0]} (from 0) repeats the header. Remove it.")
    if lone.iloc[-1]:
        refuse_named_totals(table)


def refuse_named_totals(table: pa.Table) -> None:
    """Refuse a last row that calls itself a total, in a word that is no category of the rows above it."""
    if len(table) < 2:
        return
    for column, cell in zip(table.columns, _cells_of(table, len(table) - 1), strict=True):
        if holds_text(column) and SUMMARY.fullmatch(cell) and (strings(column).str.casefold() == cell).sum() == 1:
            raise InputError(
                f"The last row of {origin(table)} seems to hold totals, since it has {column[-1].as_py()!r}. Remove "
                "it. If it is a row of data, move it up."
            )


def refuse_summed_labels(table: pa.Table, labels: np.ndarray) -> None:
    """Refuse a first or a last row whose label is the sum of the others, whatever the row is called.

    `labels` has a number for each row, or NaN where the label is none.
    """
    if len(labels) < FEW_ROWS:
        return
    for place, label in ("first", labels[0]), ("last", labels[-1]):
        others = labels[labels != label]
        if len(others) == len(labels) - 1 and label != 0 and np.isclose(others.sum(), label, rtol=1e-3, atol=0):
            raise InputError(
                f"The {place} row of {origin(table)} seems to hold totals: its label, {label:,.10g}, is the sum of "
                "all the others. Remove it. If it is a row of data, move it among them."
            )


def _cells_of(table: pa.Table, row: int) -> list[str]:
    return [str(column[int(row)].as_py()).strip().casefold() for column in table.columns]
