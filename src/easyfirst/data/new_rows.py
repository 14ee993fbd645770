"""Texts and table rows that have no labels, read for a trained model just as its training rows were."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.cells import CATEGORIES, as_categories, as_numbers
from easyfirst.data.columns import TEXT, column_list, find_column, origin, strings, with_origin
from easyfirst.data.numerals import read_numbers
from easyfirst.data.tables import read_table
from easyfirst.messages import InputError

AS_IN_TRAINING = "Give the column the name that it had in training. If the file has no header, set columns=[...]."


def new_texts(inputs: Any, count: int, settings: Mapping[str, Any]) -> list[pa.ChunkedArray]:
    """One column of texts, or two for pairs, with a value for every row.

    Args:
        inputs: A table's Path, a DataFrame, one text, or a list of texts or of pairs.
        count: How many texts a row has.
        settings: `text_column`; and for a file, `encoding`, `quotes`, and the `names` of columns with no header.

    >>> [column.to_pylist() for column in new_texts([("a ", "b"), ("c", "d")], 2, {})]
    [['a', 'c'], ['b', 'd']]
    """
    if isinstance(inputs, Path | pd.DataFrame):
        table = _table(inputs, settings)
        names = column_list(settings.get("text_column"), "text_column") or ["text", "second"][:count]
        if len(names) != count:
            raise InputError(f"This model reads {count} texts a row, but text_column names {len(names)} columns.")
        columns = [table[find_column(table, name, AS_IN_TRAINING)] for name in names]
    else:
        given = [inputs] if isinstance(inputs, str) else list(inputs)
        rows = [[row] if isinstance(row, str) else row for row in given]
        if not all(isinstance(row, Sequence | np.ndarray) and len(row) == count for row in rows):
            raise InputError(f"This model takes a list of {'texts' if count == 1 else 'pairs of texts'}.")
        if not rows:
            raise InputError("There are no rows to predict.")
        columns = [_column(pd.Series(texts)) for texts in zip(*rows, strict=True)]
    return [pa.chunked_array([strings(column).tolist()], TEXT) for column in columns]


def new_cells(inputs: Any, kinds: Sequence[Sequence[str]], settings: Mapping[str, Any]) -> list[pa.ChunkedArray]:
    """From a table's path, a DataFrame or a list of dicts: the columns that `column_kinds` listed in training."""
    if isinstance(inputs, list) and all(isinstance(row, Mapping) for row in inputs):
        inputs = pd.DataFrame(inputs)
    if not isinstance(inputs, str | Path | pd.DataFrame):
        raise InputError(
            "This model finds its columns by name. Give it a DataFrame, a list of dicts or a table's path."
        )
    table = _table(inputs, settings)
    columns = []
    for name, kind in kinds:
        found = find_column(table, name, AS_IN_TRAINING)
        cells = as_categories([table[found]]) if kind == CATEGORIES else _numbers(table, found)
        columns.append(pa.chunked_array([cells]))
    return columns


def _numbers(table: pa.Table, name: str) -> pa.Array:
    numbers = read_numbers(table, name, origin(table), dates=True)
    if len(words := np.flatnonzero(numbers.words)):
        raise InputError(
            f"In {origin(table)}, row {words[0]} (from 0) has {table[name][words[0]].as_py()!r} for {name!r}, which "
            "held numbers in training. Write a number, or leave the cell blank."
        )
    return as_numbers(numbers.values)


def _table(source: str | Path | pd.DataFrame, settings: Mapping[str, Any]) -> pa.Table:
    if isinstance(source, pd.DataFrame):
        columns = [_column(cells) for _, cells in source.items()]
        table = with_origin(pa.table(columns, names=[str(name) for name in source.columns]), "the DataFrame")
    else:
        options = {name: settings[name] for name in ("encoding", "quotes", "names") if name in settings}
        table = read_table(Path(source).expanduser(), blank_lines=True, **options)
    if not len(table):
        raise InputError(f"There are no rows to predict in {origin(table)}.")
    return table


def _column(cells: pd.Series) -> pa.ChunkedArray:
    """Python objects, which may be of several types, become text."""
    return pa.chunked_array([pa.array(cells.astype("string") if cells.dtype == object else cells, from_pandas=True)])
