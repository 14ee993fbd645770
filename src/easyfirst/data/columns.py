"""Finding a table's columns, and reading their cells."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.messages import InputError

UNNAMED = ("", "Unnamed: 0", "__index_level_0__")  # What pandas calls its index in a file
TEXT = pa.large_string()
ORIGIN, SEPARATOR = b"easyfirst.origin", b"easyfirst.separator"


def with_origin(table: pa.Table, name: str | Path) -> pa.Table:
    """The table, remembering the file that it came from, so that messages can name it."""
    return table.replace_schema_metadata({**(table.schema.metadata or {}), ORIGIN: os.fsencode(name)})


def origin(table: pa.Table) -> str:
    return (table.schema.metadata or {}).get(ORIGIN, b"the data").decode(errors="replace")


def separator_of(table: pa.Table) -> str:
    """What divided the cells in the table's file, if that was CSV or the like."""
    return (table.schema.metadata or {}).get(SEPARATOR, b"").decode()


def with_header(
    file: Path, first_row: list[str], names: Sequence[str] | None, columns_from: Callable[[int], list]
) -> pa.Table:
    """A table whose columns are called `names`, or else by its first row. `columns_from` cuts them from a row on."""
    if not names:
        # Only the first column may stay unnamed, since it may be pandas' index.
        header = [name if name.strip() or place == 0 else f"Unnamed: {place}" for place, name in enumerate(first_row)]
        return pa.table(columns_from(1), names=header)
    names = [str(name) for name in names]
    if len(names) != len(first_row):
        raise InputError(f"{file} has {len(first_row)} columns, where these are expected: {', '.join(names)}.")
    has_this_header = [cell.strip().casefold() for cell in first_row] == [name.casefold() for name in names]
    return pa.table(columns_from(1 if has_this_header else 0), names=names)


def examples(names: Sequence[str] | np.ndarray, most: int = 5) -> str:
    """The first few names in quotes, for a message."""
    shown = ", ".join(repr(name[:80]) for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def column_list(given: object, setting: str) -> list[str]:
    """A setting that names one column, several, or with None, none."""
    if given is None:
        return []
    names = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str | int | float) for name in names):
        raise InputError(f"{setting}={given} must name a column, or list several, as in {setting}=[a,b].")
    return [str(name) for name in names]


def matching_columns(table: pa.Table, name: str) -> list[str]:
    """The columns called `name`, in any letter case and with stray spaces."""
    name = str(name)  # Hydra makes a number of a column called 2024.
    exact = [name] * len(table.schema.get_all_field_indices(name))
    return exact or [column for column in table.column_names if column.strip().casefold() == name.strip().casefold()]


def find_column(table: pa.Table, name: str, fix: str) -> str:
    """The one column called `name`, or an error that ends with the `fix`."""
    found = matching_columns(table, name)
    if len(found) > 1:
        raise InputError(f"In {origin(table)}, several columns are called {name!r}. Rename all but one.")
    if not found:
        raise InputError(
            f"No column is called {name!r} in {origin(table)}. Its columns are {examples(table.column_names, 30)}. "
            f"{fix} If those are not your columns, remove any title above the header."
        )
    return found[0]


def holds_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def holds_bytes(column: pa.ChunkedArray) -> bool:
    """Within lists or structs too, as a column of pictures does."""
    return "binary" in str(column.type)


def is_plain(column: pa.ChunkedArray) -> bool:
    """Whether each cell is one text, number or date."""
    return not pa.types.is_nested(column.type) and not holds_bytes(column)


def strings(column: pa.ChunkedArray) -> pd.Series:
    """Cells as stripped text, and missing ones as empty text."""
    try:
        cells = column.cast(TEXT)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"A column that should have one value a row holds {column.type}. Check the columns' names."
        ) from error
    return cells.to_pandas().astype("string").fillna("").str.strip()


def numbers(table: pa.Table, column: str, file: Path, whole: bool = False, blank: int | None = None) -> np.ndarray:
    """A column of finite numbers, or an error that names the first cell that is not one."""
    cells = strings(table[column])
    if blank is not None:
        cells = cells.replace("", str(blank))
    values = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    wrong = ~np.isfinite(values)
    if whole:
        wrong |= (values < 0) | (values != values.round())
    if wrong.any():
        row = wrong.argmax()
        kind = "a whole number, 0 or more" if whole else "a finite number, written with a decimal point"
        raise InputError(f"In {file}, row {row} (from 0) has {cells[row]!r} for {column!r}. That must be {kind}.")
    if whole:
        return values.astype(np.int64)
    return cells.to_numpy(object).astype(np.float64)  # Python reads the last digit exactly, and pandas does not.


def index_column(table: pa.Table, file: Path) -> np.ndarray | None:
    """The rows that the lines are for, if the table says."""
    if matching_columns(table, "index"):
        return numbers(table, find_column(table, "index", ""), file, whole=True)
    for name in set(UNNAMED) & set(table.column_names):
        if not pd.to_numeric(strings(table[name]), errors="coerce").dropna().is_monotonic_increasing:
            raise InputError(
                f"{file} has an unnamed column of row numbers, out of order. If they are positions in the data's "
                "file, call the column index. If the lines are in the data's order already, remove it."
            )
    return None
