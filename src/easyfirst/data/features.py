"""The reader for data=table: the columns to learn from, the rows that are copies, and the rows that form groups."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.cells import DATES, HOURS, is_category, read_as, source_column, values_of
from easyfirst.data.columns import column_list, examples, find_column, is_plain, matching_columns, origin, strings
from easyfirst.data.corpus import TRAIN, Corpus
from easyfirst.data.found_groups import named_groups, sets_the_label, source_note, with_groups
from easyfirst.data.giveaways import (
    IN_PYTHON,
    IN_SETTINGS,
    Fixes,
    copies_label,
    exported_columns,
    is_identifier,
    marks_a_class,
    orders_classes,
)
from easyfirst.data.readers.column_types import read_cells
from easyfirst.data.readers.sources import SPLIT_NAMES
from easyfirst.data.readers.tables import read_frame
from easyfirst.data.repeats import label_codes, row_hashes, row_likeness
from easyfirst.data.rows import SourceRows, read_rows
from easyfirst.messages import InputError

COPY = "each is a copy of the label"
MARK = "each gives the label away, by being filled or blank for one class alone"
ENTERED = "their dates alone sort the classes, as they do when one class is collected after another"
EXPORTED, NESTED = "they are named as those that easyfirst adds to an export", "they hold lists or bytes"
IDENTIFIER = "each is an identifier, or has another text in nearly every row"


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
    vote_columns: list[str] | None = None,
    annotator_column: str | None = None,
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
    options |= {"vote_columns": vote_columns, "annotator_column": annotator_column}
    given_groups = None if group_column is None or group_column is False else str(group_column)
    rows = read_rows(path, scratch, label_column, split_column, given_groups, columns, **options)
    source = rows.splits["train"]
    labels = _found(source, label_column, "data.label_column")
    labels += _found(source, vote_columns, "data.vote_columns")
    labels += _found(source, annotator_column, "data.annotator_column")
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
    return _table_corpus(rows, names, categorical, kept, groups, IN_SETTINGS)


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
        corpus = Corpus(table, classes, cells=read_cells(rows, names, categorical, IN_PYTHON))
        return replace(corpus, table=_with_copies(table, *_copies(corpus.cells, corpus.labels)))
    groups = None if "group" in table.column_names else named_groups(rows, exported_columns(names))
    return _table_corpus(rows, names, categorical, (), groups, IN_PYTHON)


def _table_corpus(
    rows: SourceRows,
    names: list[str],
    categorical: Collection[str],
    kept: Collection[str],
    groups: Mapping[str, np.ndarray] | None,
    fixes: Fixes,
) -> Corpus:
    """Of the columns `names`, those that can be read and do not leak. `_screened` explains the last three arguments."""
    source = rows.splits["train"]
    for name in names:
        find_column(source, name, "")  # Two columns may have one name.
    exported = [name for name in exported_columns(source.column_names) if name in names and name not in kept]
    unread = dict.fromkeys(exported, EXPORTED) | {name: NESTED for name in names if not is_plain(source[name])}
    cells = read_cells(rows, [name for name in names if name not in unread], categorical, fixes)
    corpus = Corpus(rows.table, rows.classes, notes=(*rows.notes, *_left_out_notes(unread, fixes)), cells=cells)
    kept = [name for name in cells.column_names if source_column(cells, name) in kept]  # A date's hour too
    corpus = _screened(corpus, kept, groups, fixes)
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


def _screened(corpus: Corpus, kept: Collection[str], groups: Mapping[str, np.ndarray] | None, fixes: Fixes) -> Corpus:
    """The corpus with only the cells to learn from, with `hash` and `likeness`, and with a note for each decision.

    Args:
        corpus: Its `cells` have all the columns that could be read.
        kept: The columns to learn from, whatever they look like.
        groups: The columns whose names show that they hold groups: see `named_groups`. None if the user has said.
        fixes: What the notes advise.
    """
    assert corpus.cells is not None
    training = np.flatnonzero(corpus.column("split") == TRAIN)
    cells = corpus.cells.select(_filled_columns(corpus.cells, training))
    doubted = [name for name in cells.column_names if name not in kept]
    table, grouping, group_notes = with_groups(corpus.table, groups or {}, fixes)
    causes = _causes(cells.select(doubted), corpus.labels, training)
    causes |= {name: IDENTIFIER for name in doubted if name in grouping and name not in causes}
    cells = cells.drop_columns(list(causes))
    hashes, likeness = _copies(cells, corpus.labels)

    # Copies make an identifier repeat, and any column seem to set the label. So the rest goes by one row of each.
    is_copy = pd.DataFrame({"input": likeness, "label": label_codes(corpus.labels)}).iloc[training].duplicated()
    originals = training[~is_copy.to_numpy()]
    doubted = [name for name in doubted if name not in causes]
    more = _causes(cells.select(doubted), corpus.labels, originals, only_identifiers=True) if is_copy.any() else {}
    if more:
        cells = cells.drop_columns(list(more))
        hashes, likeness = _copies(cells, corpus.labels)

    doubted = [name for name in doubted if name not in more]
    remaining, labels = cells.select(doubted).take(originals), corpus.labels[originals]
    doubts = _order_notes(remaining, labels, fixes)
    # A split that the user made is often by date, and is meant to have the same shops or accounts on both sides.
    stamps = read_as(remaining, DATES, HOURS) if len(training) == len(corpus.labels) else []
    undated = _copies(cells.drop_columns(stamps), corpus.labels)[1] if stamps else likeness
    if stamps and sets_the_label(undated[originals], True, label_codes(labels)):
        likeness = undated
        doubts.append(
            f"Many rows have the same cells and label, but for {_named(cells, stamps)}, so they count as copies of "
            f"one record. {fixes.uncopy}"
        )
    elif groups is not None and not grouping:
        doubts += _copy_notes(remaining, labels, fixes) or _source_notes(remaining, labels, fixes)
    notes = (*corpus.notes, *_left_out_notes(causes | more, fixes), *doubts, *group_notes)
    return replace(corpus, table=_with_copies(table, hashes, likeness), cells=cells, notes=notes)


def _left_out_notes(causes: Mapping[str, str], fixes: Fixes) -> list[str]:
    """A sentence for each cause, given each column's."""
    notes = []
    for cause in dict.fromkeys(causes.values()):
        names = examples([name for name in causes if causes[name] == cause], 30)
        way_back = "" if cause == NESTED else f" {fixes.keep}"
        notes.append(f"These columns are not learned from, because {cause}: {names}.{way_back}")
    return notes


def _filled_columns(cells: pa.Table, rows: np.ndarray) -> list[str]:
    return [name for name in cells.column_names if not np.isnan(values_of(cells[name])[rows]).all()]


def _causes(cells: pa.Table, labels: np.ndarray, rows: np.ndarray, only_identifiers: bool = False) -> dict[str, str]:
    """Why each of the columns that must be left out is, going by these rows."""
    causes, labels = {}, labels[rows]
    for name in cells.column_names:
        values, has_categories = values_of(cells[name])[rows], is_category(cells[name])
        if not only_identifiers and copies_label(values, has_categories, labels):
            causes[name] = COPY
        elif not only_identifiers and marks_a_class(values, has_categories, labels):
            causes[name] = MARK
        elif is_identifier(name, values, has_categories, labels):
            causes[name] = IDENTIFIER
    for date in read_as(cells, DATES):
        if date not in causes and orders_classes(values_of(cells[date])[rows], labels, is_date=True):
            source = source_column(cells, date)  # Its times of day go with it.
            causes |= {name: ENTERED for name in cells.column_names if source_column(cells, name) == source}
    return causes


def _copies(cells: pa.Table, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's hash and likeness."""
    if not cells.num_columns:
        return np.arange(len(labels)), np.arange(len(labels))
    hashes = row_hashes(cells)
    return hashes, row_likeness(cells, hashes, labels)


def _with_copies(table: pa.Table, hashes: np.ndarray, likeness: np.ndarray) -> pa.Table:
    return table.append_column("hash", pa.array(hashes)).append_column("likeness", pa.array(likeness))


def _order_notes(cells: pa.Table, labels: np.ndarray, fixes: Fixes) -> list[str]:
    """Nothing shows whether such a column is a serial number, or the measurement by which the labels were given."""
    numbers = [name for name in cells.column_names if not is_category(cells[name])]
    telling = [name for name in numbers if orders_classes(values_of(cells[name]), labels)]
    note = (
        f"Each of these columns tells the classes apart by itself: {_named(cells, telling)}. If one only says when or "
        f"in what order the rows were entered, or is known only once the label is, {fixes.ignore}. If it numbers "
        f"patients or the like, {fixes.group}."
    )
    return [note] if telling else []


def _copy_notes(cells: pa.Table, labels: np.ndarray, fixes: Fixes) -> list[str]:
    """Copies that each have a number of their own look just like cars of one model, each with its own mileage."""
    distinct = [name for name in cells.column_names if len(cells[name].unique()) >= 0.98 * len(cells)]
    if not distinct:
        return []
    sources = _sources(cells, distinct)
    others = cells.select([name for name in cells.column_names if source_column(cells, name) not in sources])
    if not sets_the_label(_copies(others, labels)[1], True, labels):
        return []
    return [
        f"Many rows have the same cells and label, but for {_named(cells, distinct)}. If they are copies of one "
        f"record, the scores are too high. To keep copies together, take each such column and {fixes.ignore}."
    ]


def _source_notes(cells: pa.Table, labels: np.ndarray, fixes: Fixes) -> list[str]:
    columns = zip(cells.column_names, cells.columns, strict=True)
    telling = [name for name, column in columns if sets_the_label(values_of(column), is_category(column), labels)]
    return [source_note(_sources(cells, telling), fixes)] if telling else []


def _named(cells: pa.Table, names: list[str]) -> str:
    return examples(_sources(cells, names), 30)


def _sources(cells: pa.Table, names: list[str]) -> list[str]:
    """The user's columns from which these were read."""
    return list(dict.fromkeys(source_column(cells, name) for name in names))
