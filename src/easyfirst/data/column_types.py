"""Deciding how each column of a table is read: once, for all of its splits, and for the rows that are predicted."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easyfirst.data.cells import CategoryReading, Reading, as_numbers, field_of
from easyfirst.data.columns import find_column, origin
from easyfirst.data.dates import DateReading, HourReading, date_reading, holds_times, zones_of
from easyfirst.data.giveaways import exported_columns
from easyfirst.data.numerals import (
    NumberReading,
    are_slips,
    as_text,
    decimal_marks,
    distinct_cells,
    is_numeric,
    number_reading,
)
from easyfirst.data.rows import SourceRows
from easyfirst.messages import InputError

SAME_COLUMNS = "Give every split the same columns, or leave it out with data.ignored_columns."


def read_cells(rows: SourceRows, names: Sequence[str], categorical: Collection[str] = ()) -> pa.Table:
    """These columns of all the splits, as `Corpus.cells` has them. Each field keeps its reading.

    A column of dates whose times vary gives a second column, NAME (hour).
    """
    source = rows.splits["train"]
    marks = decimal_marks(own.drop_columns(exported_columns(own.column_names)) for own in rows.splits.values())
    fields, columns = [], []
    for name in names:
        parts = [own[find_column(own, name, SAME_COLUMNS)] for own in rows.splits.values()]
        if name in categorical or pa.types.is_dictionary(parts[0].type) or _code_lengths(parts[0]):
            reading, column = _categories(parts)
        else:
            reading, column = _numbers_or_categories(rows, name, parts, marks)
        fields.append(field_of(name, column, reading, name))
        columns.append(column)

        if isinstance(reading, DateReading) and f"{name} (hour)" not in source.column_names:
            moments = as_text(parts)
            hour_reading = HourReading(zones_of(moments))
            hours = as_numbers(hour_reading.read(moments).values)
            if pc.count_distinct(hours[: len(source)]).as_py() > 1:
                fields.append(field_of(f"{name} (hour)", hours, hour_reading, name))
                columns.append(hours)
    return pa.table(columns, schema=pa.schema(fields))


def _numbers_or_categories(
    rows: SourceRows, name: str, parts: list[pa.ChunkedArray], marks: set[str]
) -> tuple[Reading, pa.Array]:
    reading = _reading(parts, marks, f"In {origin(rows.splits['train'])}, {name!r}")
    numbers = [reading.read(part) for part in parts]
    values = np.concatenate([own.values for own in numbers])
    misfits = np.concatenate([own.misfits for own in numbers])
    if not misfits.any():
        return reading, as_numbers(values)
    cells = as_text(parts)
    if not are_slips(cells.filter(misfits), values):
        return _categories(parts)
    row = int(misfits.argmax())
    file = next(origin(table) for table, own in zip(rows.splits.values(), numbers, strict=True) if own.misfits.any())
    kind = "numbers" if isinstance(reading, NumberReading) else "dates"
    raise InputError(
        f"In {file}, {name!r} holds {kind}, but row {rows.table['index'][row]} (from 0) has {cells[row].as_py()!r}. "
        f"The others are {reading}. Write them all in one way, and leave a gap blank. Or name the column in "
        "data.categorical_columns or data.ignored_columns."
    )


def _reading(parts: list[pa.ChunkedArray], marks: set[str], where: str) -> NumberReading | DateReading | HourReading:
    if not is_numeric(parts[0]):
        if dates := date_reading(parts, where):
            return dates
        if holds_times(parts):
            return HourReading(zones_of(as_text(parts)))
    return number_reading(parts, marks, where)


def _categories(parts: list[pa.ChunkedArray]) -> tuple[Reading, pa.Array]:
    lengths = _code_lengths(parts[0])
    reading = CategoryReading(digits=lengths[0] if len(lengths) == 1 else 0)
    return reading, reading.read(parts)


def _code_lengths(column: pa.ChunkedArray) -> list[int]:
    """If a column has only digits, and leading zeros as the postcode 02134 has: the lengths of the codes with them."""
    if is_numeric(column) or not pc.any(pc.match_substring_regex(as_text([column]), r"^\s*0\d\d+\s*$")).as_py():
        return []
    codes = distinct_cells(column)[0].to_pandas()
    if not codes.str.isdecimal().all():
        return []
    lengths = codes.str.len()
    return sorted({*lengths[codes.str.startswith("0") & (lengths > 1)].tolist(), int(lengths.max())})
