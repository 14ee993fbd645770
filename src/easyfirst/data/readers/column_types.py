"""Deciding how each column of a table is read: once, for all of its splits, and for the rows that are predicted."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from easyfirst.data.cells import CategoryReading, Reading, as_numbers, field_of
from easyfirst.data.columns import find_column, origin
from easyfirst.data.corpus import SPLITS
from easyfirst.data.giveaways import IN_SETTINGS, Fixes, exported_columns
from easyfirst.data.readers.dates import CLOCK, MOMENT, HourReading, date_reading, mostly, parse_moments
from easyfirst.data.readers.numerals import (
    NumberReading,
    Numbers,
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


def read_cells(
    rows: SourceRows, names: Sequence[str], categorical: Collection[str] = (), fixes: Fixes = IN_SETTINGS
) -> pa.Table:
    """These columns of all the splits, as `Corpus.cells` has them. Each field keeps its reading.

    A column of dates whose times vary gives a second column, NAME (hour).
    """
    marks = decimal_marks(own.drop_columns(exported_columns(own.column_names)) for own in rows.splits.values())
    fields, columns = [], []
    for name in names:
        parts = [own[find_column(own, name, SAME_COLUMNS)] for own in rows.splits.values()]
        if name in categorical or pa.types.is_dictionary(parts[0].type) or _code_lengths(parts[0]):
            found = {name: _categories(parts)}
        else:
            try:
                found = _numbers_or_categories(rows, name, parts, marks)
            except InputError as doubt:
                raise InputError(f"{doubt} {fixes.retype}") from None
        for title, (reading, column) in found.items():
            fields.append(field_of(title, column, reading, name))
            columns.append(column)
    return pa.table(columns, schema=pa.schema(fields))


def _numbers_or_categories(
    rows: SourceRows, name: str, parts: list[pa.ChunkedArray], marks: set[str]
) -> dict[str, tuple[Reading, pa.Array]]:
    """The columns that one of the source's gives, by their names."""
    source = rows.splits["train"]
    where = f"In {origin(source)}, {name!r}"
    (reading, numbers), *times = _as_moments(parts, where) or [_as_numbers(parts, marks, where)]
    if numbers.misfits.any():
        cells = as_text(parts)
        if not are_slips(cells.filter(numbers.misfits), numbers.values):
            return {name: _categories(parts)}
        row = int(numbers.misfits.argmax())
        file = origin(rows.splits[SPLITS[rows.table["split"][row].as_py()]])
        kind = "numbers" if isinstance(reading, NumberReading) else "dates"
        raise InputError(
            f"In {file}, {name!r} holds {kind}, but row {rows.table['index'][row]} (from 0) has "
            f"{cells[row].as_py()!r}. The others are {reading}. Write them all in one way, and leave a gap blank."
        )
    found = {name: (reading, as_numbers(numbers.values))}
    for hour_reading, hours in times:
        if pd.Series(hours.values[: len(source)]).nunique() > 1 and f"{name} (hour)" not in source.column_names:
            found[f"{name} (hour)"] = hour_reading, as_numbers(hours.values)
    return found


def _as_moments(parts: list[pa.ChunkedArray], where: str) -> list[tuple[Reading, Numbers]]:
    """A column's dates and their times of day; or its times of day alone; or nothing, if it holds neither."""
    if is_numeric(parts[0]):
        return []
    cells = as_text(parts)
    has_dates = mostly(cells, MOMENT)
    if not has_dates and not mostly(cells, CLOCK):
        return []
    moments = parse_moments(cells)
    times = HourReading(moments.zones)
    hours = times.read(moments)
    if not has_dates:
        return [] if hours.misfits.any() else [(times, hours)]
    dates = date_reading(moments, where)
    return [(dates, dates.read(moments)), (times, hours)] if dates else []


def _as_numbers(parts: list[pa.ChunkedArray], marks: set[str], where: str) -> tuple[Reading, Numbers]:
    reading = number_reading(parts, marks, where)
    numbers = [reading.read(part) for part in parts]
    values = np.concatenate([own.values for own in numbers])
    return reading, Numbers(values, np.concatenate([own.misfits for own in numbers]))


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
