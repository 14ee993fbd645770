"""Tables of right and wrong answers, long or wide."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import TEXT, UNNAMED, find_column, matching_columns, strings
from easyfirst.data.tables import read_table
from easyfirst.messages import InputError

MAX_CELLS = 100_000_000
MARKS = {
    **dict.fromkeys(["1", "1.0", "1,0", "1.00", "true", "yes"], 1.0),
    **dict.fromkeys(["0", "0.0", "0,0", "0.00", "false", "no"], 0.0),
    **dict.fromkeys(["", "na", "n/a", "nan", "null"], np.nan),
}
LONG = ("subject", "item", "correct")
LAYOUTS = (
    "A long table has the columns subject, item and correct; a wide one has a subject, then a column for each item."
)


def read_responses(file: Path) -> pd.DataFrame:
    """[subject, item], in order of first appearance: 1 right, 0 wrong, NaN not asked."""
    table = read_table(file)
    if not len(table):
        raise InputError(f"{file} has a header and no answers.")
    return _long(table, file) if any(matching_columns(table, name) for name in LONG[1:]) else _wide(table, file)


def _long(table: pa.Table, file: Path) -> pd.DataFrame:
    subject, item, correct = (strings(table[find_column(table, name, LAYOUTS)]) for name in LONG)
    if (unnamed := (subject == "") | (item == "")).any():
        raise InputError(f"In {file}, row {unnamed.argmax()} (from 0) has no subject or no item. Name it or remove it.")
    (rows, subjects), (columns, items) = pd.factorize(subject), pd.factorize(item)
    if len(subjects) * len(items) > MAX_CELLS:
        raise InputError(f"{len(subjects):,} subjects x {len(items):,} items is over {MAX_CELLS:,} cells. Fit a part.")
    if (again := pd.Index(rows * len(items) + columns).duplicated()).any():
        row = again.argmax()
        raise InputError(f"In {file}, subject {subject[row]!r} answers item {item[row]!r} twice. Keep one answer.")
    answers = np.full((len(subjects), len(items)), np.nan)
    answers[rows, columns] = _marks(correct, ["correct"], file)[0]
    return pd.DataFrame(answers, subjects, items, copy=False)


def _wide(table: pa.Table, file: Path) -> pd.DataFrame:
    names = [name.strip() for name in table.column_names]
    places = [place for place, name in enumerate(names) if name.casefold() in ("subject", "id") or name in UNNAMED]
    if not places and (first := strings(table.column(0))).is_unique and not first.str.lower().isin(MARKS).all():
        places = [0]
    subjects = pd.Index(strings(table.column(places[0])) if places else range(len(table)))
    if places:
        table = table.remove_column(places[0])
        del names[places[0]]
    items = pd.Index(names)
    if not len(items) or not subjects.is_unique or not items.is_unique:
        raise InputError(f"{file} must name each subject and each item once, below no title. {LAYOUTS}")
    cells = [chunk if chunk.type == TEXT else chunk.cast(TEXT) for column in table.columns for chunk in column.chunks]
    return pd.DataFrame(_marks(strings(pa.chunked_array(cells)), list(items), file).T, subjects, items)


def _marks(cells: pd.Series, columns: list[str], file: Path) -> np.ndarray:
    """[column, row], from the columns' cells laid end to end."""
    codes, found = pd.factorize(cells)
    for code, mark in enumerate(found):
        if mark.lower() not in MARKS:
            column, row = divmod(int(np.argmax(codes == code)), len(cells) // len(columns))
            raise InputError(
                f"In {file}, row {row} (from 0) has {mark!r} for {columns[column]!r}. An answer is 1, 0 or empty. "
                f"{LAYOUTS} Remove any title above the header."
            )
    return np.array([MARKS[mark.lower()] for mark in found])[codes].reshape(len(columns), -1)
