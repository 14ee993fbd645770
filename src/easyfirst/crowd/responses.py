"""Tables of right and wrong answers: long, wide, or in py-irt's format."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.crowd.irt import refuse_unlinked
from easyfirst.data.columns import TEXT, UNNAMED, find_column, matching_columns, strings
from easyfirst.data.readers.tables import SUFFIXES, read_table, table_suffix
from easyfirst.digests import visible_names
from easyfirst.messages import InputError, say

MAX_CELLS = 100_000_000
WORDS = {
    **dict.fromkeys(["true", "yes"], 1.0),
    **dict.fromkeys(["false", "no"], 0.0),
    **dict.fromkeys(["", "na", "n/a", "#n/a", "nan", "null", "none"], np.nan),
}
NO_MARK = -1.0
LONG = ("subject", "item", "correct")
SUBJECT_COLUMNS = ("subject", "subject_id", "id")
LAYOUTS = (
    "A long table has the columns subject, item and correct; a wide one has a subject, then a column for each item."
)


def read_responses(path: Path) -> pd.DataFrame:
    """[subject, item], in order of first appearance: 1 right, 0 wrong, NaN not asked.

    Args:
        path: A table, or a folder of tables that each hold some of the answers.
    """
    answers = _read_folder(path) if path.is_dir() else _read_file(path)
    unanswered = answers.columns[answers.isna().all()]
    if len(unanswered):
        raise InputError(f"In {path}, nobody answered the item {unanswered[0]!r}, so it has no estimate. Remove it.")
    refuse_unlinked(answers.notna().to_numpy(), answers.index.tolist(), str(path))
    return answers


def _read_folder(folder: Path) -> pd.DataFrame:
    names = [name for name in visible_names(folder) if table_suffix(Path(name)) in SUFFIXES]
    names = [name for name in names if not Path(name).name.lower().startswith(("readme", "licen"))]
    if not names:
        raise InputError(f"{folder} holds no table of answers. Name a CSV, TSV, JSON Lines or Parquet file.")
    parts = [_read_file(folder / name) for name in names]
    if len(parts) == 1:
        return parts[0]

    cells = []
    for name, part in zip(names, parts, strict=True):
        if isinstance(part.index, pd.RangeIndex):
            raise InputError(
                f"{folder / name} does not name its subjects, so it cannot be joined with the other files. "
                "Give each file a column called subject."
            )
        long = part.rename_axis(index="subject", columns="item").stack(future_stack=True).dropna()
        cells.append(long.rename("correct").reset_index())
    joined = pd.concat(cells, ignore_index=True)
    answers = _spread(joined["subject"], joined["item"], joined["correct"].to_numpy(), folder)
    say(f"Joined the answers in {len(names):,} files: {', '.join(names[:5])}.")
    return answers


def _read_file(file: Path) -> pd.DataFrame:
    table = read_table(file)
    if not len(table):
        raise InputError(f"{file} has a header and no answers.")
    if matching_columns(table, "responses"):
        return _py_irt(table, file)
    if matching_columns(table, "item") or matching_columns(table, "correct"):
        return _long(table, file)
    return _wide(table, file)


def _py_irt(table: pa.Table, file: Path) -> pd.DataFrame:
    """A line for each subject: {"subject_id": "ann", "responses": {"q1": 1, "q2": 0}}."""
    example = 'A line of py-irt\'s format is {"subject_id": "ann", "responses": {"q1": 1, "q2": 0}}.'
    subject_ids = strings(table[find_column(table, "subject_id", example)])
    responses = strings(table[find_column(table, "responses", example)])
    answers = []
    for row, (subject, cell) in enumerate(zip(subject_ids, responses, strict=True)):
        try:
            given = json.loads(cell)
        except json.JSONDecodeError:
            given = None
        if not isinstance(given, dict):
            raise InputError(f"In {file}, row {row} (from 0) has {cell[:40]!r} for its responses. {example}")
        answers += [(subject, item, str(mark)) for item, mark in given.items()]
    if not answers:
        raise InputError(f"{file} has subjects and no answers. {example}")
    return _long(pa.table(pd.DataFrame(answers, columns=LONG)), file)


def _long(table: pa.Table, file: Path) -> pd.DataFrame:
    subjects, items, cells = (strings(table[find_column(table, name, LAYOUTS)]) for name in LONG)
    unnamed = (subjects == "") | (items == "")
    if unnamed.any():
        raise InputError(f"In {file}, row {unnamed.argmax()} (from 0) has no subject or no item. Name it or remove it.")
    marks, bad = _marks(cells)
    if bad is not None:
        raise InputError(
            f"In {file}, subject {subjects[bad]!r} has {cells[bad]!r} for item {items[bad]!r}. "
            "An answer is 1, 0 or empty."
        )
    return _spread(subjects, items, marks, file)


def _spread(subjects: pd.Series, items: pd.Series, marks: np.ndarray, source: Path) -> pd.DataFrame:
    """From a list of answers to the [subject, item] table."""
    rows, subject_names = pd.factorize(subjects)
    columns, item_names = pd.factorize(items)
    shape = len(subject_names), len(item_names)
    if shape[0] * shape[1] > MAX_CELLS:
        raise InputError(f"{shape[0]:,} subjects x {shape[1]:,} items is over {MAX_CELLS:,} cells. Fit a part.")
    repeated = pd.Index(np.ravel_multi_index((rows, columns), shape)).duplicated()
    if repeated.any():
        row = repeated.argmax()
        raise InputError(f"In {source}, subject {subjects[row]!r} answers item {items[row]!r} twice. Keep one answer.")
    answers = np.full(shape, np.nan)
    answers[rows, columns] = marks
    return pd.DataFrame(answers, subject_names, item_names, copy=False)


def _wide(table: pa.Table, file: Path) -> pd.DataFrame:
    place = _subject_column(table)
    subjects: pd.Index = pd.RangeIndex(len(table))
    if place is not None:
        subjects = pd.Index(strings(table.column(place)))
        table = table.remove_column(place)
    items = pd.Index([name.strip() for name in table.column_names])
    if not len(items) or "" in items or not items.is_unique:
        raise InputError(f"The header of {file} must name each item once, below no title. {LAYOUTS}")
    if not subjects.is_unique:
        repeated = subjects[subjects.duplicated()][0]
        raise InputError(f"In {file}, the subject {repeated!r} has several rows. Keep one. {LAYOUTS}")
    if nested := [kind for kind in table.schema.types if pa.types.is_nested(kind)]:
        raise InputError(f"A column of {file} holds {nested[0]}, where one answer a row is expected. {LAYOUTS}")

    chunks = [chunk.cast(TEXT) for column in table.columns for chunk in column.chunks]
    cells = strings(pa.chunked_array(chunks))  # Column after column
    marks, bad = _marks(cells)
    if bad is not None:
        column, row = divmod(bad, len(table))
        raise InputError(
            f"In {file}, row {row} (from 0) has {cells[bad]!r} for {items[column]!r}. An answer is 1, 0 or empty. "
            f"{LAYOUTS} Remove any title above the header."
        )
    return pd.DataFrame(marks.reshape(len(items), len(table)).T, subjects, items)


def _subject_column(table: pa.Table) -> int | None:
    """The place of the column that is named for subjects; or 0, if the first column holds names and not answers."""
    for place, name in enumerate(table.column_names):
        if name.strip().casefold() in SUBJECT_COLUMNS or name.strip() in UNNAMED:
            return place
    first = strings(table.column(0))
    if first.is_unique and _marks(first)[1] is not None:
        return 0
    return None


def _marks(cells: pd.Series) -> tuple[np.ndarray, int | None]:
    """The cells as 1, 0 or NaN; and the place of the first that is no answer, if there is one."""
    codes, spellings = pd.factorize(cells)
    marks = np.array([_mark(spelling) for spelling in spellings])[codes]
    bad = np.flatnonzero(marks == NO_MARK)
    return marks, int(bad[0]) if len(bad) else None


def _mark(cell: str) -> float:
    """Programs also write 1 as 1.00, 1,0 or 1E+00."""
    number = re.fullmatch(r"([01])([.,]0+)?(e[+-]?0+)?", cell.lower())
    return float(number[1]) if number else WORDS.get(cell.lower(), NO_MARK)
