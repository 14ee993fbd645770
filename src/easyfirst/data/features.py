"""The reader for data=table: which columns a model learns from, and whether each holds numbers or categories."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from easyfirst.data.cells import is_category, values_of
from easyfirst.data.column_types import read_categories, read_column
from easyfirst.data.columns import column_list, examples, find_column, is_plain, matching_columns, origin, strings
from easyfirst.data.corpus import TRAIN, Corpus
from easyfirst.data.giveaways import copies_label, is_identifier
from easyfirst.data.row_copies import row_hashes, row_likeness
from easyfirst.data.rows import SourceRows, read_rows
from easyfirst.data.sources import SPLIT_NAMES
from easyfirst.messages import InputError

KEEP = "To learn from one, name it in data.kept_columns."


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
    group_column: str | None = None,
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
    rows = read_rows(path, scratch, label_column, split_column, group_column, columns, **options)
    source = rows.splits["train"]
    labels = _found(source, label_column, "data.label_column")
    unused = {*labels, *_found(source, group_column, "data.group_column"), *_split_columns(source, split_column)}
    unused |= set(_found(source, ignored_columns, "data.ignored_columns"))
    categorical = _found(source, categorical_columns, "data.categorical_columns")
    kept = {*categorical, *_found(source, kept_columns, "data.kept_columns")}
    if both := sorted(kept & unused):
        raise InputError(
            f"{both[0]!r} is the label, the group or the split, or is ignored, so a model cannot learn from it. Remove "
            "it from data.kept_columns and data.categorical_columns."
        )

    names = [name for name in source.column_names if name not in unused]
    cells, notes = _features(rows, names, kept, categorical)
    hashes = row_hashes(cells)
    corpus = rows.corpus({"hash": hashes, "likeness": row_likeness(cells, hashes)})
    return replace(corpus, cells=cells, notes=(*corpus.notes, *notes))


def _found(source: pa.Table, given: object, setting: str) -> list[str]:
    return [find_column(source, name, f"Correct {setting}.") for name in column_list(given, setting)]


def _split_columns(source: pa.Table, split_column: str | bool | None) -> list[str]:
    """The one that was named, and any called split that holds splits' names, even if it is not followed."""
    named = [] if isinstance(split_column, bool) else _found(source, split_column, "data.split_column")
    for name in matching_columns(source, "split"):
        if is_plain(source[name]) and strings(source[name]).str.casefold().isin(SPLIT_NAMES).all():
            named.append(name)
    return named


def _features(rows: SourceRows, names: list[str], kept: set[str], categorical: list[str]) -> tuple[pa.Table, list[str]]:
    """The columns to learn from, and a note for each kind of column that is left out."""
    source = rows.splits["train"]
    training = int(np.sum(rows.table["split"].to_numpy() == TRAIN))  # These rows come first.
    labels = Corpus(rows.table, rows.classes).labels[:training]
    features, nested, identifiers, copies = {}, [], [], []
    for name in names:
        find_column(source, name, "")  # Two columns may have one name.
        if not is_plain(source[name]):
            nested.append(name)
            continue
        column = read_categories(rows, name) if name in categorical else read_column(rows, name)
        values = values_of(column)[:training]
        if np.isnan(values).all():
            continue
        if name not in kept and copies_label(values, is_category(column), labels):
            copies.append(name)
        elif name not in kept and is_identifier(name, values, is_category(column)):
            identifiers.append(name)
        else:
            features[name] = column

    left_out = {
        "each is a copy of the label": copies,
        "each is an identifier, or has another text in nearly every row": identifiers,
    }
    notes = [
        f"These columns are not learned from, because {cause}: {examples(found, 30)}. {KEEP}"
        for cause, found in left_out.items()
        if found
    ]
    if nested:
        notes.append(f"These columns are not learned from, because they hold lists or bytes: {examples(nested, 30)}.")
    if not features:
        raise InputError(" ".join([f"{origin(source)} has no column to learn from. For texts, use data=text.", *notes]))
    return pa.table(features), notes
