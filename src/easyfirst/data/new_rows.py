"""Texts and table rows that have no labels, read for a trained model just as its training rows were."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.cells import CATEGORIES, CategoryReading, Reading, as_numbers, reading_from
from easyfirst.data.columns import (
    TEXT,
    column_list,
    find_column,
    is_plain,
    origin,
    strings,
)
from easyfirst.data.readers.dates import MOMENT, DateReading, HourReading, date_reading, mostly, parse_moments
from easyfirst.data.readers.numerals import NumberReading, Numbers, as_text, decimal_marks, is_numeric, number_reading
from easyfirst.data.readers.tables import (
    JSON_SUFFIXES,
    WORKBOOKS,
    read_frame,
    read_table,
    refuse_named_totals,
    table_suffix,
)
from easyfirst.messages import InputError, counted, say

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
        names = column_list(settings.get("text_column"), "text_column") or ["text", "second"][:count]
        if len(names) != count:
            raise InputError(f"This model reads {count} texts a row, but text_column names {len(names)} columns.")
        table = _table(inputs, names, settings)
        columns = [table[find_column(table, name, AS_IN_TRAINING)] for name in names]
    else:
        given = [inputs] if isinstance(inputs, str) else list(inputs)
        rows = [[row] if isinstance(row, str) else row for row in given]
        if not all(isinstance(row, Sequence | np.ndarray) and len(row) == count for row in rows):
            raise InputError(f"This model takes a list of {'texts' if count == 1 else 'pairs of texts'}.")
        if not rows:
            raise InputError("There are no rows to predict.")
        columns = read_frame(pd.DataFrame([list(row) for row in rows])).columns
    return [pa.chunked_array([strings(column).tolist()], TEXT) for column in columns]


def new_cells(inputs: Any, kinds: Sequence[Sequence[Any]], settings: Mapping[str, Any]) -> list[pa.ChunkedArray]:
    """From a table's path, a DataFrame or a list of dicts: the columns of `column_kinds`, read as in training."""
    if isinstance(inputs, list) and all(isinstance(row, Mapping) for row in inputs):
        inputs = pd.DataFrame(inputs, dtype=object)  # Or one row's gap would make floats of the others' codes
    if not isinstance(inputs, str | Path | pd.DataFrame):
        raise InputError(
            "This model finds its columns by name. Give it a DataFrame, a list of dicts or a table's path."
        )
    used = [name if isinstance(described, str) else described["column"] for name, described in kinds]
    table = _table(inputs, used, settings)
    if not isinstance(inputs, pd.DataFrame):
        refuse_named_totals(table)
    columns = []
    for name, (_, described) in zip(used, kinds, strict=True):
        found = find_column(table, name, AS_IN_TRAINING)
        if isinstance(described, str):
            reading = _reading_of_new_rows(table, found, described)
        else:
            reading = reading_from(described)
        columns.append(pa.chunked_array([_cells(inputs, table, found, reading)]))
    return columns


def _reading_of_new_rows(table: pa.Table, name: str, kind: str) -> Reading:
    """A run of release 0.4.0 kept only each column's kind, so the new rows must show how they are written."""
    if kind == CATEGORIES:
        return CategoryReading()
    column, where = table[name], f"In {origin(table)}, {name!r}"
    dates = mostly(as_text([column]), MOMENT) and date_reading(parse_moments(column), where, any_century=True)
    return dates or number_reading([column], decimal_marks([table]), where)


def _cells(inputs: str | Path | pd.DataFrame, table: pa.Table, name: str, reading: Reading) -> pa.Array:
    column = table[name]
    if isinstance(reading, CategoryReading):
        return reading.read([column])
    if not is_plain(column):
        raise InputError(f"In {origin(table)}, {name!r} holds lists or bytes. In training it held {reading}.")
    numbers = (
        _numbers(inputs, table, name, reading) if isinstance(reading, NumberReading) else _moments(table, name, reading)
    )
    if len(misfits := np.flatnonzero(numbers.misfits)):
        raise InputError(
            f"In {origin(table)}, row {misfits[0]} (from 0) has {column[misfits[0]].as_py()!r} for {name!r}, which "
            f"held {reading} in training. Write it in that way, or leave the cell blank. In all, that goes for "
            f"{counted(len(misfits), 'row')}."
        )
    return as_numbers(numbers.values)


def _moments(table: pa.Table, name: str, reading: DateReading | HourReading) -> Numbers:
    moments = parse_moments(table[name])
    if isinstance(reading, HourReading) and (zones := set(moments.zones) - set(reading.zones)):
        say(
            f"In {origin(table)}, {name!r} has times in UTC{min(zones):+g}, and training had none in that zone. "
            "The time of day is read as it is written."
        )
    return reading.read(moments)


def _numbers(inputs: str | Path | pd.DataFrame, table: pa.Table, name: str, reading: NumberReading) -> Numbers:
    """Python's, JSON's and Excel's own numbers have a decimal point, whichever mark training's file had."""
    if not isinstance(inputs, pd.DataFrame):
        if reading.decimal_mark == "," and table_suffix(Path(inputs)) in JSON_SUFFIXES | WORKBOOKS:
            reading = replace(reading, thousands=False)  # Beside a text, the number 1.234 has become text too.
        return reading.read(table[name])
    written = reading.read(table[name])
    cells = inputs.iloc[:, table.column_names.index(name)]
    if is_numeric(table[name]):
        return written
    is_number = np.array([isinstance(cell, Real | Decimal) for cell in cells])
    given = replace(reading, decimal_mark=".").read(table[name])
    return Numbers(
        np.where(is_number, given.values, written.values), np.where(is_number, given.misfits, written.misfits)
    )


def _table(source: str | Path | pd.DataFrame, used: Sequence[str], settings: Mapping[str, Any]) -> pa.Table:
    if isinstance(source, pd.DataFrame):
        table = read_frame(source, used)
    else:
        options = {name: settings[name] for name in ("encoding", "quotes", "names") if name in settings}
        table = read_table(Path(source).expanduser(), blank_lines=True, **options)
    if not len(table):
        raise InputError(f"There are no rows to predict in {origin(table)}.")
    return table
