"""From a source's tables to the rows of a corpus. Every reader takes this path, for text, images and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data import votes
from easyfirst.data.columns import column_list, find_column, matching_columns, origin, strings
from easyfirst.data.corpus import SPLITS, Corpus, labelled_table
from easyfirst.data.labels import LabelColumns, Labels, label_key, label_names, why_unlabelled
from easyfirst.data.readers.sources import SPLIT_NAMES, read_splits
from easyfirst.data.readers.tables import refuse_stray_rows, refuse_summed_labels
from easyfirst.messages import InputError
from easyfirst.tasks import TASKS, Classification
from easyfirst.tasks.inference import read_columns


@dataclass(frozen=True)
class SourceRows:
    """A source's labelled rows, before a reader adds their texts, pictures or cells."""

    table: pa.Table  # `split`, `index`, `label` and any `group` and votes
    classes: list[str]
    splits: dict[str, pa.Table]  # The same rows in the same order, with all of the source's own columns
    notes: tuple[str, ...]

    def corpus(self, columns: Mapping[str, Any], images: np.ndarray | None = None) -> Corpus:
        """The corpus of these rows. `columns` are the reader's own, with a value for each row; `hash` is one."""
        table = self.table
        for name, values in columns.items():
            table = table.append_column(name, values if isinstance(values, pa.ChunkedArray) else pa.array(values))
        return Corpus(table, self.classes, images, notes=self.notes)


def read_rows(
    source: str | Mapping[str, pa.Table],
    scratch: Path | None = None,
    label_column: str | Sequence[str] = "label",
    split_column: str | bool | None = None,
    group_column: str | bool | None = None,
    columns: Sequence[str] | None = None,
    classes: Sequence[str] = (),
    task: str | None = None,
    numbers_classes: bool = True,
    vote_columns: Sequence[str] | None = None,
    annotator_column: str | None = None,
    **options: Any,
) -> SourceRows:
    """Settle the split, the index, the label and the group of each row of a source.

    A validation or test split that has no labels is left out with a note, and `Data.split` carves one in its place.

    Args:
        source: A `data.path` (see `read_splits`), or a table for each split, by its name in SPLITS.
        scratch: A folder for downloads and unpacked files. Only a path needs one.
        label_column: The column of labels; or for several labels a row, a list of columns of 0 and 1.
        split_column: The column that says train, validation or test. By default it is a column called `split` that
            says so, if there is one. False uses none. `index` still counts the rows of the whole table.
        group_column: The column whose rows must stay on one side of every split, such as a patient or an author.
            With None or False, no row gets a group here.
        columns: The names of the columns, for files that have no header.
        classes: The classes that come first, in this order. The others follow, sorted.
        task: One of TASKS. With None, it is inferred from the labels.
        numbers_classes: See `read_columns`.
        vote_columns: Each holds one annotator's labels. Without a `label_column`, a row's label is its commonest vote.
        annotator_column: Says who gave each row its label. Rows with one input are then votes on one thing.
        options: Those of `read_splits`, such as `encoding` and `quotes`.

    Example:
        >>> table = pa.table({"label": ["cat", "Cat", "dog", "dog"], "split": ["test", "train", "train", "test"]})
        >>> read_rows({"train": table}).table.to_pydict()
        {'split': [0, 0, 2, 2], 'index': [1, 2, 0, 3], 'label': [0, 1, 0, 1]}
    """
    if columns is not None and (isinstance(columns, str) or not isinstance(columns, Sequence)):
        raise InputError(f"data.columns={columns} must list every column in order, such as data.columns=[text,label].")
    label_columns = column_list(label_column, "data.label_column")
    if not label_columns:
        raise InputError("data.label_column names no column. Name the labels with data.label_column=NAME.")
    label_column = label_columns[0]
    if isinstance(source, str):
        assert scratch is not None, "Reading a path needs a scratch folder."
        source = read_splits(source, scratch, names=columns, **options)
    tables = {split: source[split] for split in SPLITS if split in source}
    if not len(tables["train"]):
        raise InputError(f"{origin(tables['train'])} has a header, but no rows. Check the file.")
    voters = column_list(vote_columns, "data.vote_columns")
    if voters and annotator_column:
        raise InputError("data.vote_columns and data.annotator_column each say where the votes are. Set only one.")
    if voters or annotator_column:
        if task not in (None, Classification.name):
            raise InputError(f"A vote is for one class, so votes cannot be read with task={task}.")
        task = Classification.name
    if voters:
        tables, classes = votes.with_majorities(tables, voters, label_column)
    for split, table in tables.items():
        if len(table) and matching_columns(table, label_column):
            refuse_stray_rows(table, label_column, headerless=bool(columns) and split == "train")
    indices = {split: np.arange(len(table)) for split, table in tables.items()}

    whole = tables["train"]
    for split, rows in _rows_by_split(tables, split_column, label_column).items():
        tables[split], indices[split] = whole.take(rows), rows

    notes = []
    for split in SPLITS[1:]:
        if split in tables and (reason := why_unlabelled(tables[split], tables["train"], label_column)):
            notes.append(
                f"The {split} rows of {Path(origin(tables[split])).name} have no labels ({reason}), so they are not "
                f"used. Any {split} rows are carved from the training rows."
            )
            del tables[split]
    tables = {split: tables[split] for split in SPLITS if split in tables}

    labels = read_columns(LabelColumns(tables, indices, label_columns, classes), task, numbers_classes)
    index = np.concatenate([indices[split] for split in tables])
    codes = np.concatenate([np.full(len(table), SPLITS.index(split), np.uint8) for split, table in tables.items()])
    if (numbers := _as_numbers(labels)) is not None:
        for split, table in tables.items():
            refuse_summed_labels(table, numbers[codes == SPLITS.index(split)])
    table = labelled_table({"split": codes, "index": index}, labels)
    if group_column not in (None, False):
        table = table.append_column("group", pa.array(_groups(tables, indices, str(group_column))))
    for name, cast in votes.vote_columns(tables, voters, labels.classes, label_column).items():
        table = table.append_column(name, pa.array(cast))
    if annotator_column:
        table = table.append_column("annotator", pa.array(votes.annotators(tables, str(annotator_column))))
    return SourceRows(table, labels.classes, tables, (*notes, *labels.notes))


def _rows_by_split(
    tables: Mapping[str, pa.Table], split_column: str | bool | None, label_column: str
) -> dict[str, np.ndarray]:
    """The rows of the training table that its split column gives to each split. Empty if it has no such column."""
    table, named = tables["train"], split_column is not None
    if split_column is False:
        return {}
    if not named and matching_columns(table, "split") in ([], matching_columns(table, label_column)):
        return {}
    column = find_column(table, str(split_column) if named else "split", "Choose one with data.split_column=NAME.")
    if not named and pa.types.is_nested(table[column].type):
        return {}
    cells = strings(table[column])
    splits = cells.str.casefold().map(SPLIT_NAMES)
    if not named and (splits.isna().all() or cells.str.casefold().nunique() == 1):
        return {}  # The column means something else, or divides nothing.

    way_out = "or set data.split_column=false to ignore the column."
    if len(unknown := np.flatnonzero(splits.isna())):
        raise InputError(
            f"In {origin(table)}, row {unknown[0]} (from 0) has {cells[unknown[0]]!r} for {column!r}, which is no "
            f"split. Write train, validation or test in every row, {way_out}"
        )
    rows = {split: np.flatnonzero(splits == split) for split in splits.unique()}
    if "train" not in rows:
        raise InputError(f"In {origin(table)}, no row has train for {column!r}. Mark the training rows, {way_out}")
    for split in SPLITS[1:]:
        if split in rows and split in tables:
            raise InputError(
                f"Both {origin(tables[split])} and the column {column!r} of {origin(table)} give the {split} rows. "
                f"Name one file with data.path=, {way_out}"
            )
    return {} if len(rows) == 1 else rows


def _groups(tables: Mapping[str, pa.Table], indices: Mapping[str, np.ndarray], group_column: str) -> np.ndarray:
    """A number for each row's group. Groups are matched as labels are: 7.0 is 7, and Ann is ann."""
    parts = []
    for split, table in tables.items():
        column = find_column(table, group_column, "Choose one with data.group_column=NAME.")
        names = label_key(label_names(table[column]))
        if len(blank := np.flatnonzero(names == "")):
            raise InputError(
                f"In {origin(table)}, {len(blank):,} rows have no {column!r}, such as row {indices[split][blank[0]]} "
                "(from 0). Give every row a group. A row that stands alone needs a group of its own."
            )
        parts.append(names)
    return pd.factorize(pd.concat(parts))[0]


def _as_numbers(labels: Labels) -> np.ndarray | None:
    """Each row's label as a number, or NaN for a class that is called otherwise. None for several labels a row."""
    if TASKS[labels.task].has_one_class:
        return pd.to_numeric(pd.Series(labels.classes), errors="coerce").to_numpy(float)[labels.values]
    return None if labels.classes else labels.values.astype(float)
