"""Several labels in one cell: as a list, or with a mark between them."""

import json
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

SEPARATORS = "|;,"  # In order of trust: a label's name is likelier to hold a comma than a bar.
LIST = r"""(?s)\[.*\]|\((|['"].*|.*, .*|.*,)\)|\{['"\d][^:]*\}|set\(\)"""  # Or Python's tuple or set
ITEM = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^,]+""")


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
