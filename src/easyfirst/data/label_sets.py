"""Several labels a row: a list, a separated string, or a column of 0 and 1 for each label."""

import json
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import examples, find_column, origin
from easyfirst.data.labels import CHOOSE, HIDDEN, class_numbers, classes_of, label_names
from easyfirst.messages import InputError

SEPARATORS = "|;,"  # In order of trust: a label's name is likelier to hold a comma than a bar.
LIST = r"""(?s)\[.*\]|\((|['"].*|.*, .*|.*,)\)|\{['"\d][^:]*\}|set\(\)"""  # Or Python's tuple or set
ITEM = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^,]+""")
FLAGS = {"0": 0, "1": 1, "false": 0, "true": 1, "no": 0, "yes": 1}
MAX_LABELS = 5_000  # Every row keeps a flag for each.

LabelSets = tuple[np.ndarray, list[str], list[str]]  # [row, class] of 0 and 1, the classes, and any notes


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


def flags_of_cells(cells: pd.Series, declared: Sequence[str], where: str) -> LabelSets:
    """From one column. `declared` names the classes that the source numbers, and `where` starts a message."""
    codes, distinct = pd.factorize(cells)
    lists = split_cells(pd.Series(distinct))
    items = label_names(pa.chunked_array([[item for own in lists for item in own]], pa.string()))
    lengths = np.array([len(own) for own in lists])
    if _are_flags(items, lengths):
        flags = items.str.casefold().map(FLAGS).to_numpy(np.int8).reshape(len(lists), -1)
        names = list(declared) if len(declared) == flags.shape[1] else [str(place) for place in range(flags.shape[1])]
        return flags[codes], names, []
    if items.str.fullmatch(r"-?\d*\.\d+").any() and items.str.fullmatch(r"-?[\d.]+").all():
        raise InputError(f"{where} holds lists of fractions. A row needs one number, one class, or a list of classes.")
    if not are_lists(cells):
        _refuse_two_separators(items, where)
    if declared:
        items = items.replace({str(number): name for number, name in enumerate(declared)})

    owners = np.repeat(np.arange(len(lists)), lengths)
    counts = pd.Series(np.bincount(codes)[owners]).groupby(items.to_numpy()).sum()
    if not 2 <= len(counts) <= MAX_LABELS:
        raise InputError(
            f"{where} names {len(counts):,} labels, and task=multilabel takes 2 to {MAX_LABELS:,}. Check that "
            "data.label_column names the labels."
        )
    classes, notes = classes_of(counts, declared)
    flags = np.zeros((len(lists), len(classes)), np.int8)
    flags[owners, class_numbers(items, classes)] = 1
    if blank := int((cells == "").sum()):
        notes.append(f"{blank:,} rows have a blank label, which is read as having none of the labels.")
    return flags[codes], classes, notes


def _refuse_two_separators(items: pd.Series, where: str) -> None:
    """A label that holds a separator is suspect if its parts are labels too."""
    names = set(items)
    for name in sorted(names):
        parts = [part.strip() for part in re.split(f"[{SEPARATORS}]", name)]
        if len(parts) > 1 and names.issuperset(parts):
            raise InputError(
                f"{where} divides its labels with two different marks, so {name!r} may be one label or several. Use "
                'one mark in every row, or write each row as a list, such as ["joy", "fear"].'
            )


def _are_flags(items: pd.Series, lengths: np.ndarray) -> bool:
    """Whether each list has a 0 or a 1 for every class, in place of the classes' names."""
    return bool(lengths.min() == lengths.max() > 1 and items.str.casefold().isin(FLAGS).all())


def flags_of_columns(
    tables: Mapping[str, pa.Table], indices: Mapping[str, np.ndarray], label_columns: Sequence[str]
) -> LabelSets:
    """From a column for each label. The classes are the columns, in the order given."""
    classes = [find_column(tables["train"], name, CHOOSE) for name in label_columns]
    if len(set(classes)) < len(classes):
        raise InputError(f"data.label_column names a column twice: {examples(classes, 30)}. Name each one once.")
    parts = []
    for split, table in tables.items():
        parts.append(np.stack([_flags(table, name, indices[split]) for name in classes], axis=1))
    return np.concatenate(parts), [name.strip() for name in classes], []


def _flags(table: pa.Table, name: str, index: np.ndarray) -> np.ndarray:
    cells = label_names(table[find_column(table, name, CHOOSE)])
    flags = cells.str.casefold().map(FLAGS)
    if len(wrong := np.flatnonzero(flags.isna())):
        cell = cells[wrong[0]]
        fix = "Label that row, or remove it." if cell in ("", HIDDEN) else "To predict a number, name only one column."
        raise InputError(
            f"In {origin(table)}, row {index[wrong[0]]} (from 0) has {cell!r} for {name!r}. Where data.label_column "
            f"names several columns, each holds 0 or 1. {fix}"
        )
    return flags.to_numpy(np.int8)
