"""The reader for data=table: which columns a model learns from, and whether each holds numbers or categories."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from easyfirst.data.cells import as_categories, as_numbers, is_category, row_hashes, row_likeness, values_of
from easyfirst.data.columns import column_list, examples, find_column, is_plain, matching_columns, origin, strings
from easyfirst.data.corpus import TRAIN, Corpus
from easyfirst.data.giveaways import copies_label, is_identifier
from easyfirst.data.numerals import Numbers, read_numbers
from easyfirst.data.rows import SourceRows, read_rows
from easyfirst.data.sources import SPLIT_NAMES
from easyfirst.messages import InputError

FEW_NUMBERS = 10  # With no more distinct numbers than this, a word beside them, such as 3+, makes them categories.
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
        column = _categories(rows, name) if name in categorical else _cells(rows, name)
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


def _cells(rows: SourceRows, name: str) -> pa.Array:
    """One column of all the splits: as numbers if that is what it holds, and otherwise as categories."""
    first = rows.splits["train"][name]
    if pa.types.is_dictionary(first.type) or _has_leading_zeros(first):
        return _categories(rows, name)
    parts = [read_numbers(own, _column(own, name), origin(own), dates=True) for own in rows.splits.values()]
    numbers = Numbers(np.concatenate([part.values for part in parts]), np.concatenate([part.words for part in parts]))
    if not numbers.words.any():
        return as_numbers(numbers.values)

    categories = _categories(rows, name)
    distinct_numbers = len(np.unique(numbers.values[~np.isnan(numbers.values)]))
    distinct_words = len(categories.filter(numbers.words).unique())
    if distinct_numbers <= max(FEW_NUMBERS, 5 * distinct_words):
        return categories
    row = int(numbers.words.argmax())
    file = next(origin(own) for own, part in zip(rows.splits.values(), parts, strict=True) if part.words.any())
    raise InputError(
        f"In {file}, {name!r} holds numbers, but row {rows.table['index'][row]} (from 0) has "
        f"{categories[row].as_py()!r}. Write every number in one way, with decimal points or with decimal commas, and "
        "leave a gap blank. Or name the column in data.categorical_columns or data.ignored_columns."
    )


def _has_leading_zeros(column: pa.ChunkedArray) -> bool:
    """As codes have, such as the postcode 02134."""
    start = strings(column[:1000])
    return bool(start.str.fullmatch(r"0\d\d+").any() and start.str.fullmatch(r"\d*").all())


def _categories(rows: SourceRows, name: str) -> pa.Array:
    return as_categories([own[_column(own, name)] for own in rows.splits.values()])


def _column(own: pa.Table, name: str) -> str:
    return find_column(own, name, "Give every split the same columns, or leave it out with data.ignored_columns.")
