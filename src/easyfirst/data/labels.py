"""From a source's label columns to class numbers."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import find_column, strings
from easyfirst.data.dataset import SPLITS
from easyfirst.messages import InputError, say

MAX_CLASSES = 50_000


def label_rows(
    splits: Mapping[str, pa.Table], label_column: str, classes: Sequence[str] = ()
) -> tuple[pa.Table, list[str]]:
    """The `split`, `index` and `label` of every row, and the classes: those given or declared, then the rest sorted."""
    parts = []
    for split, table in splits.items():
        column = find_column(table, label_column, "Choose one with data.label_column=NAME.")
        labels = label_names(table[column])
        if declared := _declared_classes(table, column):
            labels = labels.map({str(number): name for number, name in enumerate(declared)}).fillna("")
        if len(missing := np.flatnonzero(_missing(labels))):
            raise InputError(
                f"{len(missing):,} of the {len(table):,} {split} rows have no {column!r}: row "
                f"{', '.join(map(str, missing[:5]))}, counting from 0 below the header. Label them or remove them."
            )
        classes = classes or declared
        parts.append(pd.DataFrame({"split": np.uint8(SPLITS.index(split)), "index": labels.index, "label": labels}))
    rows = pd.concat(parts, ignore_index=True)
    names = _classes(set(rows["label"].unique()), classes, label_column)
    if unseen := sorted(set(rows["label"].unique()) - set(parts[0]["label"].unique())):
        say(f"No training row has the label {', '.join(map(repr, unseen[:5]))}, so no model will get it right.")
    if len(lone := list(rows["label"].drop_duplicates(keep=False))) > max(20, 0.9 * len(rows)):
        raise InputError(
            f"{len(lone):,} of the {len(rows):,} rows have a {label_column!r} that no other row has, such as "
            f"{lone[0]!r}, so it holds no classes. Name the labels with data.label_column=NAME, or group these."
        )
    if lone:
        say(f"{len(lone):,} labels have only one row, such as {', '.join(map(repr, lone[:5]))}. Are they typos?")
    rows["label"] = pd.Index(names).get_indexer(rows["label"])
    return pa.Table.from_pandas(rows, preserve_index=False), names


def label_names(column: pa.ChunkedArray) -> pd.Series:
    return strings(column).str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)  # A spreadsheet's 3.0 is 3.


def _missing(labels: pd.Series) -> pd.Series:
    """Empty labels; and, among numbers, what programs write for a missing number. Among words, NA is a word."""
    found = pd.Series(labels.unique())
    markers = found.str.fullmatch(r"(?i)|na|n/a|nan|null|none|-?inf(inity)?|#.+[!?]|#n/a")
    numeric = found[~markers].str.fullmatch(r"-?\d+(\.\d+)?").all()
    return labels.isin(found[markers] if numeric else [""])


def _declared_classes(table: pa.Table, column: str) -> list[str]:
    """The class names that `datasets` keeps in a table's metadata. ImageNet has two called crane."""
    described = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    names = described.get("info", {}).get("features", {}).get(column, {}).get("names", [])
    repeated = pd.Index(names).duplicated()
    return [f"{name} ({number})" if repeated[number] else name for number, name in enumerate(names)]


def _classes(found: set[str], declared: Sequence[str], column: str) -> list[str]:
    if not 2 <= len(found) <= MAX_CLASSES:
        raise InputError(
            f"{column!r} has {len(found):,} distinct values, and classifying takes 2 to {MAX_CLASSES:,}. "
            "Check that data.label_column names the labels."
        )
    others = found - set(declared)
    numeric = all(name.removeprefix("-").isdecimal() for name in others)
    return [*declared, *sorted(others, key=lambda name: (int(name) if numeric else 0, name))]
