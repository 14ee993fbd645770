"""A source's label columns as text, and the spellings of its classes. Each task reads its labels with these."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import TEXT, examples, find_column, matching_columns, origin, strings
from easyfirst.messages import InputError

ALPHABET = 10  # With this many single letters in both cases, the task is to read letters, and a is not A.
HIDDEN = "-1"  # What benchmarks write in place of a secret test label
NO_LABEL = r"(?i)|na|n/a|nan|<na>|null|#n/a|#[a-z/0]+[!?]"
MANY_CLASSES = 50
NUMBER = r"-?\d+(\.\d+)?"
CHOOSE = (
    "Choose one with data.label_column=NAME. If the file has no header, name its columns in order, as in "
    "data.columns=[text,label]."
)

SEPARATORS = "|;,"  # In order of trust: a label's name is likelier to hold a comma than a bar.
LIST = r"""(?s)\[.*\]|\((|['"].*|.*, .*|.*,)\)|\{['"\d][^:]*\}|set\(\)"""  # Or Python's tuple or set
ITEM = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^,]+""")


@dataclass(frozen=True)
class Labels:
    """What a task makes of the user's labels."""

    task: str
    values: np.ndarray  # As `Corpus.labels` has them
    classes: list[Any]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class LabelColumns:
    """Where a source has its labels.

    Attributes:
        tables: A table for each split. The training table comes first.
        indices: For each split, its rows' positions in the user's file.
        names: One column, or a column of 0 and 1 for each label. The rest of this class is about the first.
        first_classes: The classes that come first, in this order.
    """

    tables: Mapping[str, pa.Table]
    indices: Mapping[str, np.ndarray]
    names: Sequence[str]
    first_classes: Sequence[str] = ()

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def where(self) -> str:
        """Starts a message."""
        return f"In {origin(self.tables['train'])}, {self.name!r}"

    @property
    def declared(self) -> list[str]:
        return declared_classes(self.tables["train"], self.name)

    @cached_property
    def cells(self) -> dict[str, pd.Series]:
        """Each split's labels, as text."""
        return {split: label_names(self.given(split)) for split in self.tables}

    def given(self, split: str) -> pa.ChunkedArray:
        return self.tables[split][find_column(self.tables[split], self.name, CHOOSE)]

    def refuse_several(self, task: str, holds_lists: bool) -> None:
        """For a task that takes one label a row."""
        if len(self.names) > 1:
            raise InputError(f"task={task} takes one data.label_column, not {len(self.names)}. Name one.")
        if holds_lists:
            raise InputError(f"{self.where} holds lists, which task={task} cannot learn. Set task=multilabel.")

    def refuse_missing(self, split: str, has_no_label: pd.Series | np.ndarray) -> None:
        table, rows = self.tables[split], self.indices[split][np.asarray(has_no_label, bool)]
        if len(rows):
            raise InputError(
                f"In {origin(table)}, {len(rows):,} of the {len(table):,} {split} rows have no {self.name!r}: row "
                f"{', '.join(map(str, rows[:5]))}, counting from 0 below the header. Label them or remove them. "
                "A cell such as NA or #N/A is no label: if it is a class, give it another name."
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
        # A table with other names for its columns, or with no header, is a mistake that the task reports.
        alike = any(matching_columns(train, name) for name in table.column_names)
        return f"there is no column {label_column!r}" if alike and table.num_columns < train.num_columns else None
    labels = named_labels(table, label_column)
    if is_missing(labels).all():
        return f"{label_column!r} names no class in any row"
    if (labels == "[]").all():
        return f"{label_column!r} is an empty list in every row"
    if labels.nunique() == 1:
        trained = named_labels(train, label_column).unique()
        if labels[0] == HIDDEN or not label_key(pd.Series(trained)).isin(label_key(labels[:1])).any():
            return f"{label_column!r} is {labels[0]!r} in every row"
    return None


def require_one_a_row(given: np.ndarray) -> None:
    if given.ndim != 1:
        raise InputError(
            f"The labels have shape {given.shape}. That is for task='multilabel', with a 0 or a 1 for each class. "
            "For classification or regression, give one label for each row."
        )


def classes_of(counts: pd.Series, declared: Sequence[str]) -> tuple[list[str], list[str]]:
    """The classes, given how many rows have each spelling of a label; and a note of the spellings that were merged."""
    undeclared = counts[class_numbers(counts.index.to_series(), declared) < 0]
    classes = [*declared, *_sorted(_usual_spellings(undeclared))]
    if respelled := sorted(set(undeclared.index) - set(classes)):
        return classes, [f"These labels are read as other spellings of their classes: {examples(respelled)}."]
    return classes, []


def untrained_note(names: Sequence[str]) -> list[str]:
    return [f"No training row has the label {examples(names)}, so no model will get it right."] if names else []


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


def named_labels(table: pa.Table, label_column: str) -> pd.Series:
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


def are_lists(cells: pd.Series) -> bool:
    """Whether the cells that are not blank are all lists, in brackets."""
    filled = cells[cells != ""]
    return bool(len(filled) and filled.str.fullmatch(LIST).all())


def separator_in(cells: pd.Series) -> str | None:
    return next((mark for mark in SEPARATORS if cells.str.contains(mark, regex=False).any()), None)


def split_cells(cells: pd.Series) -> list[list[str]]:
    """Each cell's labels. Where no cell has a separator, spaces divide them.

    >>> split_cells(pd.Series(["joy, anger", "joy", ""]))
    [['joy', 'anger'], ['joy'], []]
    >>> split_cells(pd.Series(["['a, b', 'c']", "[4, 27]"]))
    [['a, b', 'c'], ['4', '27']]
    """
    if are_lists(cells):
        return [_items(cell) for cell in cells]
    separator = separator_in(cells)
    return [[part.strip() for part in cell.split(separator) if part.strip()] for cell in cells]


def joined_labels(flags: np.ndarray, classes: Sequence[object]) -> list[str]:
    """Each row's labels as a cell that `split_cells` reads back: with commas, or as a list if a name has a separator.

    >>> joined_labels(np.array([[1, 1], [0, 1]]), ["joy", "fear"])
    ['joy,fear', 'fear']
    """
    names = np.array([str(name) for name in classes], object)
    lists = [names[row > 0].tolist() for row in flags]
    if separator_in(pd.Series(names)):
        return [json.dumps(own, ensure_ascii=False) for own in lists]
    return [",".join(own) for own in lists]


def _items(cell: str) -> list[str]:
    """Of a list as JSON, Python or NumPy writes it."""
    inner = re.sub(r"np\.\w+\((.*?)\)(?=,|$)", r"\1", cell.removeprefix("set")[1:-1].strip())  # np.str_('joy')
    if re.fullmatch(r"[\d\s.]+", inner):
        return [item.rstrip(".") for item in inner.split()]
    items = []
    while inner := inner.lstrip(", \n"):
        item = ITEM.match(inner)[0]  # type: ignore[index]
        inner = inner[len(item) :]
        items.append(_unquoted(item.strip()))
    return [item for item in items if item]


def _unquoted(item: str) -> str:
    if len(item) < 2 or item[0] not in "\"'" or item[-1] != item[0]:
        return item
    try:
        return json.loads(item).strip()
    except json.JSONDecodeError:
        return item[1:-1].replace("\\'", "'").strip()
