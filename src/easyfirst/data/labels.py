"""From a source's label columns to class numbers."""

import json
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import TEXT, examples, find_column, matching_columns, origin, strings
from easyfirst.messages import InputError, say

MAX_CLASSES = 50_000
ALPHABET = 10  # With this many single letters in both cases, the task is to read letters, and a is not A.
HIDDEN = "-1"  # What benchmarks write in place of a secret test label
NO_LABEL = r"(?i)|na|n/a|nan|<na>|null|#n/a|#[a-z/0]+[!?]"
MANY_CLASSES = 50
NUMBER = r"-?\d+(\.\d+)?"
CHOOSE = (
    "Choose one with data.label_column=NAME. If the file has no header, name its columns in order, as in "
    "data.columns=[text,label]."
)


def label_names(column: pa.ChunkedArray) -> pd.Series:
    """Labels as text. A spreadsheet's 3.0 is 3, and a list is written as JSON."""
    if pa.types.is_nested(column.type) and not pa.types.is_struct(column.type):
        lists = [None if items is None else json.dumps(items, default=str) for items in column.to_pylist()]
        column = pa.chunked_array([lists], TEXT)
    return strings(column).str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)


def label_key(names: pd.Series) -> pd.Series:
    """What spellings of one label have in common, whatever their letter case, spacing, encoding or final full stop.

    >>> label_key(pd.Series(["Living  Room", "living room"])).tolist()
    ['living room', 'living room']
    """
    folded = names.astype("string").str.normalize("NFKC").str.casefold()
    spaced = folded.str.replace(r"\s+", " ", regex=True).str.strip()
    return spaced.str.replace(r"([^.])\.$", r"\1", regex=True)


def class_numbers(names: pd.Series, classes: Sequence[str]) -> np.ndarray:
    """Each name's place in `classes`, or -1. A name that is no class as it stands is matched by its `label_key`.

    >>> class_numbers(pd.Series(["DOG", "cat", "cow"]), ["cat", "dog"]).tolist()
    [1, 0, -1]
    """
    codes, spellings = pd.factorize(names)
    known = pd.Series(list(classes), dtype="string")
    exact = {name: number for number, name in enumerate(classes)}
    loose = {key: number for number, key in label_key(known).drop_duplicates(keep=False).items()}
    keys = label_key(pd.Series(spellings, dtype="string"))
    numbers = [exact.get(name, loose.get(key, -1)) for name, key in zip(spellings, keys, strict=True)]
    return np.array(numbers, np.int64)[codes]


def why_unlabelled(table: pa.Table, train: pa.Table, label_column: str) -> str | None:
    """What shows that a validation or test table has no labels, as in a contest. None if it has some."""
    if not len(table):
        return "the table is empty"
    if not matching_columns(table, label_column):
        # A table with other names for its columns, or with no header, is a mistake that `read_labels` reports.
        alike = any(matching_columns(train, name) for name in table.column_names)
        return f"there is no column {label_column!r}" if alike and table.num_columns < train.num_columns else None
    labels = _labels(table, label_column)
    if is_missing(labels).all():
        return f"{label_column!r} names no class in any row"
    if (labels == "[]").all():
        return f"{label_column!r} is an empty list in every row"
    if labels.nunique() == 1:
        trained = _labels(train, label_column).unique()
        if labels[0] == HIDDEN or not label_key(pd.Series(trained)).isin(label_key(labels[:1])).any():
            return f"{label_column!r} is {labels[0]!r} in every row"
    return None


def read_labels(tables: Mapping[str, pa.Table], indices: Mapping[str, np.ndarray], label_column: str) -> pd.Series:
    """Every row's class, as text."""
    labels = {split: _labels(table, label_column) for split, table in tables.items()}
    every = pd.concat(labels.values(), ignore_index=True)
    markers = every[is_missing(every)].unique()
    hidden_is_a_class = (labels["train"] == HIDDEN).any()
    for split, table in tables.items():
        missing = (labels[split] == "") if declared_classes(table, label_column) else labels[split].isin(markers)
        if not hidden_is_a_class:
            missing |= labels[split] == HIDDEN
        refuse_missing(table, split, indices[split][missing.to_numpy(bool)], label_column)
    return every


def refuse_missing(table: pa.Table, split: str, rows: np.ndarray, label_column: str) -> None:
    """`rows` are the positions, in the user's file, of the rows that have no label."""
    if len(rows):
        raise InputError(
            f"In {origin(table)}, {len(rows):,} of the {len(table):,} {split} rows have no {label_column!r}: row "
            f"{', '.join(map(str, rows[:5]))}, counting from 0 below the header. Label them or remove them. "
            "A cell such as NA or #N/A is no label: if it is a class, give it another name."
        )


def number_classes(
    labels: pd.Series, training: np.ndarray, declared: Sequence[str], column: str, source: str
) -> tuple[np.ndarray, list[str], list[str]]:
    """Each row's class number; the classes, which are those `declared` and then the rest sorted; and any notes."""
    found = labels.value_counts(sort=False)
    if len(found) > MAX_CLASSES:
        raise _not_classes(len(found), column, source)
    classes, notes = classes_of(found, declared)
    numbers = class_numbers(labels, classes)
    sizes, names = np.bincount(numbers, minlength=len(classes)), np.array(classes, object)
    if np.count_nonzero(sizes) < 2:
        raise _not_classes(int(np.count_nonzero(sizes)), column, source)

    lone = names[sizes == 1]
    if len(lone) > max(20, 0.9 * len(labels)):
        raise InputError(
            f"In {source}, {len(lone):,} of the {len(labels):,} rows have a {column!r} that no other row has, such as "
            f"{lone[0]!r}, so it holds no classes. Name the labels with data.label_column=NAME, or group these. "
            "If they are amounts, set task=regression."
        )
    words = [name for name in names[sizes > 0] if not re.fullmatch(NUMBER, name)]
    if words and set(words) <= set(lone) and np.count_nonzero(sizes > 1) >= 2:
        raise InputError(
            f"In {source}, {column!r} holds numbers, but one row has {words[0]!r}. Correct that row, or remove it."
        )
    if len(lone):
        say(f"These labels have only one row each: {examples(lone)}. Are they typos?")

    untrained = names[np.setdiff1d(numbers, numbers[training])]
    return numbers, classes, [*notes, *untrained_note(untrained.tolist())]


def classes_of(counts: pd.Series, declared: Sequence[str]) -> tuple[list[str], list[str]]:
    """The classes, given how many rows have each spelling of a label; and a note of the spellings that were merged."""
    undeclared = counts[class_numbers(counts.index.to_series(), declared) < 0]
    classes = [*declared, *_sorted(_usual_spellings(undeclared))]
    if respelled := sorted(set(undeclared.index) - set(classes)):
        return classes, [f"These labels are read as other spellings of their classes: {examples(respelled)}."]
    return classes, []


def untrained_note(names: Sequence[str]) -> list[str]:
    return [f"No training row has the label {examples(names)}, so no model will get it right."] if names else []


def _not_classes(count: int, column: str, source: str) -> InputError:
    return InputError(
        f"In {source}, {column!r} has {count:,} distinct values, and classifying takes 2 to {MAX_CLASSES:,}. "
        "Check that data.label_column names the labels."
    )


def _usual_spellings(counts: pd.Series) -> list[str]:
    """The commonest spelling of each label, given how many rows have each spelling."""
    spellings = pd.Series(counts.sort_index().sort_values(ascending=False, kind="stable").index, dtype="string")
    keys = label_key(spellings)
    rarer = keys.duplicated()
    letters = spellings.str.len() == 1
    if (rarer & letters).sum() >= ALPHABET:
        rarer &= ~letters
    return spellings[~rarer].tolist()


def _sorted(names: list[str]) -> list[str]:
    """Whole numbers by their value, and anything else as text."""
    if all(name.removeprefix("-").isdecimal() for name in names):
        return sorted(names, key=lambda name: (int(name), name))
    return sorted(names)


def _labels(table: pa.Table, label_column: str) -> pd.Series:
    """A table's labels as text. Where it declares its classes, numbers become their names."""
    column = table[find_column(table, label_column, CHOOSE)]
    labels = label_names(column)
    if not pa.types.is_nested(column.type) and (declared := declared_classes(table, label_column)):
        return labels.map({str(number): name for number, name in enumerate(declared)}).fillna("").astype("string")
    return labels


def is_missing(labels: pd.Series) -> pd.Series:
    """Empty labels, and what programs write for a missing value. Among words, None is a word.

    >>> is_missing(pd.Series(["yes", "no", "NA"])).tolist(), is_missing(pd.Series(["EU", "APAC", "NA"])).tolist()
    ([False, False, True], [False, False, False])
    """
    found = pd.Series(labels.unique())
    markers = found.str.fullmatch(rf"{NO_LABEL}|none|-?inf(inity)?")
    others = found[~markers]
    if not others.str.fullmatch(NUMBER).all():
        markers = found.str.fullmatch(NO_LABEL)
        are_codes = others.str.fullmatch("[A-Z]{2,5}").all() and not others.isin(["YES", "TRUE"]).any()
        if are_codes:
            markers &= found != "NA"  # North America, or Namibia
        if len(others) > MANY_CLASSES:
            markers &= ~found.isin(["na", "nan"])  # Two languages
    return labels.isin(found[markers])


def declared_classes(table: pa.Table, label_column: str) -> list[str]:
    """The class names that `datasets` keeps in a table's metadata. ImageNet has two called crane."""
    described = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features", {})
    feature = features.get(find_column(table, label_column, CHOOSE))
    if isinstance(feature, list):  # Older versions describe a list of labels so.
        feature = feature[0]
    if isinstance(feature, dict):
        feature = feature.get("feature", feature)  # A list of labels
    names = feature.get("names", []) if isinstance(feature, dict) else []
    repeated = pd.Index(names).duplicated()
    return [f"{name} ({number})" if repeated[number] else name for number, name in enumerate(names)]
