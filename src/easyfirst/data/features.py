"""The reader for data=table: which columns a model learns from, and whether each holds numbers or categories."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.cells import source_column
from easyfirst.data.columns import column_list, find_column, is_plain, matching_columns, origin, strings
from easyfirst.data.corpus import Corpus
from easyfirst.data.found_groups import named_groups
from easyfirst.data.giveaways import IN_PYTHON, IN_SETTINGS, Fixes, exported_columns
from easyfirst.data.readers.column_types import read_cells
from easyfirst.data.rows import SourceRows, read_rows
from easyfirst.data.screening import EXPORTED, NESTED, left_out_notes, screened, with_copies
from easyfirst.data.sources import SPLIT_NAMES
from easyfirst.data.tables import read_frame
from easyfirst.messages import InputError


def table(
    path: str,
    scratch: Path,
    label_column: str | list[str] = "label",
    ignored_columns: list[str] | None = None,
    kept_columns: list[str] | None = None,
    categorical_columns: list[str] | None = None,
    encoding: str = "utf-8-sig",
    quotes: bool = True,
    split_column: str | bool | None = None,
    group_column: str | bool | None = None,
    columns: list[str] | None = None,
    task: str | None = None,
) -> Corpus:
    """A user's table of numbers, categories and gaps. docs/tables.md gives the rules.

    Args:
        path: A table's file, a folder of them, a zip, a URL or a Hub id.
        scratch: A folder for temporary files.
        label_column: The column to predict. `read_rows` explains it, and the settings from `encoding` on.
        ignored_columns: Columns not to learn from.
        kept_columns: Columns to learn from, even if they seem to be identifiers or copies of the label.
        categorical_columns: Columns whose numbers are codes, such as postcodes. They are kept too.
    """
    options: dict[str, Any] = {"encoding": encoding, "quotes": quotes, "task": task, "numbers_classes": False}
    given_groups = None if group_column is None or group_column is False else str(group_column)
    rows = read_rows(path, scratch, label_column, split_column, given_groups, columns, **options)
    source = rows.splits["train"]
    labels = _found(source, label_column, "data.label_column")
    unused = {*labels, *_found(source, given_groups, "data.group_column"), *_split_columns(source, split_column)}
    unused |= set(_found(source, ignored_columns, "data.ignored_columns"))
    categorical = _found(source, categorical_columns, "data.categorical_columns")
    kept = {*categorical, *_found(source, kept_columns, "data.kept_columns")}
    if both := sorted(kept & unused):
        raise InputError(
            f"{both[0]!r} is the label, the group or the split, or is ignored, so a model cannot learn from it. Remove "
            "it from data.kept_columns and data.categorical_columns."
        )

    names = [name for name in source.column_names if name not in unused]
    exported = [name for name in exported_columns(source.column_names) if name not in kept]
    groups = named_groups(rows, {*labels, *kept, *exported}) if group_column is None else None
    return _screened_corpus(rows, names, categorical, kept, groups, IN_SETTINGS)


def frame_corpus(frame: pd.DataFrame, table: pa.Table, classes: list[str], screen: bool = True) -> Corpus:
    """The corpus of a DataFrame, whose columns are read and screened just as a file's are.

    Args:
        frame: The inputs, without their labels. A column of pandas' type `category` is read as categories.
        table: Each row's `split`, `index` and `label`; and its `group`, if the user gave any.
        classes: The names of the classes.
        screen: With False, no column is left out and no groups are looked for.
    """
    source = read_frame(frame.infer_objects())
    rows, names = SourceRows(table, classes, {"train": source}, ()), source.column_names
    categorical = [str(name) for name in frame.select_dtypes("category")]
    if not screen:
        return with_copies(Corpus(table, classes, cells=read_cells(rows, names, categorical, IN_PYTHON)))
    groups = None if "group" in table.column_names else named_groups(rows, exported_columns(names))
    return _screened_corpus(rows, names, categorical, (), groups, IN_PYTHON)


def _screened_corpus(
    rows: SourceRows,
    names: list[str],
    categorical: Collection[str],
    kept: Collection[str],
    groups: Mapping[str, np.ndarray] | None,
    fixes: Fixes,
) -> Corpus:
    """Of the columns `names`, those that can be read and do not leak. `screened` explains the last three arguments."""
    source = rows.splits["train"]
    for name in names:
        find_column(source, name, "")  # Two columns may have one name.
    exported = [name for name in exported_columns(source.column_names) if name in names and name not in kept]
    unread = dict.fromkeys(exported, EXPORTED) | {name: NESTED for name in names if not is_plain(source[name])}
    cells = read_cells(rows, [name for name in names if name not in unread], categorical, fixes)
    corpus = Corpus(rows.table, rows.classes, notes=(*rows.notes, *left_out_notes(unread, fixes)), cells=cells)
    kept = [name for name in cells.column_names if source_column(cells, name) in kept]  # A date's hour too
    corpus = screened(corpus, kept, groups, fixes)
    if corpus.cells is None or not corpus.cells.num_columns:
        problem = f"In {origin(source)}, there is no column to learn from. {fixes.texts}"
        raise InputError(" ".join([problem, *corpus.notes]))
    return corpus


def _found(source: pa.Table, given: object, setting: str) -> list[str]:
    return [find_column(source, name, f"Correct {setting}.") for name in column_list(given, setting)]


def _split_columns(source: pa.Table, split_column: str | bool | None) -> list[str]:
    """The one that was named, and any called split that holds splits' names, even if it is not followed."""
    named = [] if isinstance(split_column, bool) else _found(source, split_column, "data.split_column")
    for name in matching_columns(source, "split"):
        if is_plain(source[name]) and strings(source[name]).str.casefold().isin(SPLIT_NAMES).all():
            named.append(name)
    return named
