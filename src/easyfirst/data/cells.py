"""The two kinds of column in a corpus of data=table: floats, and dictionary-coded text. A gap is null.

Each column's field also keeps its reading: how the source's cells became these, and how new rows' cells will.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import TEXT, examples
from easyfirst.data.labels import label_key, label_names
from easyfirst.data.readers.dates import DateReading, HourReading
from easyfirst.data.readers.numerals import NumberReading

NUMBERS, CATEGORIES, DATES, HOURS = "numbers", "categories", "dates", "hours"
CATEGORY_GAPS = ["", "na", "n/a", "nan", "null", "<na>", "#n/a", "?"]  # "None" is often a category in its own right.
READING = b"easyfirst.reading"


@dataclass(frozen=True)
class CategoryReading:
    """With `digits`, the cells are codes of that length, and one that has lost its leading zeros gets them back."""

    digits: int = 0

    def __str__(self) -> str:
        return f"codes of {self.digits} digits" if self.digits else CATEGORIES

    def read(self, parts: Sequence[pa.ChunkedArray]) -> pa.Array:
        return as_categories(parts, self.digits)


Reading = NumberReading | DateReading | HourReading | CategoryReading
READINGS = {NUMBERS: NumberReading, DATES: DateReading, HOURS: HourReading, CATEGORIES: CategoryReading}


def field_of(name: str, column: pa.Array, reading: Reading, source: str) -> pa.Field:
    """For a `column` that the `reading` made of the user's column `source`."""
    kind = next(kind for kind, each in READINGS.items() if isinstance(reading, each))
    described = {"column": source, "kind": kind, "settings": asdict(reading)}
    return pa.field(name, column.type, metadata={READING: json.dumps(described)})


def reading_from(described: Mapping[str, Any]) -> Reading:
    """From one of `column_kinds`."""
    return READINGS[described["kind"]](**described["settings"])


def source_column(cells: pa.Table, name: str) -> str:
    """The user's column from which this one was read."""
    return _described(cells.field(name))["column"]


def read_as(cells: pa.Table, *kinds: str) -> list[str]:
    """The names of the columns of these kinds."""
    return [name for name, described in column_kinds(cells) if described["kind"] in kinds]


def is_category(column: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pa.types.is_dictionary(column.type))


def column_kinds(cells: pa.Table) -> list[tuple[str, dict[str, Any]]]:
    """Each column's name, and JSON values that say how it was read."""
    return [(field.name, _described(field)) for field in cells.schema]


def _described(field: pa.Field) -> dict[str, Any]:
    """A reader of the user's own may give its fields no reading. Theirs is the plainest."""
    if READING in (field.metadata or {}):
        return json.loads(field.metadata[READING])
    if pa.types.is_dictionary(field.type):
        return {"column": field.name, "kind": CATEGORIES, "settings": {}}
    return {"column": field.name, "kind": NUMBERS, "settings": {"decimal_mark": "."}}


def as_numbers(values: np.ndarray) -> pa.Array:
    return pa.array(values + 0.0, pa.float64(), from_pandas=True)  # Adding zero turns -0 into 0.


def as_categories(parts: Sequence[pa.ChunkedArray], digits: int = 0) -> pa.Array:
    """The parts of a column, end to end. Each cell keeps its spelling, but that 3.0 is 3, and for `digits`."""
    cells = pd.concat([label_names(part) for part in parts], ignore_index=True)
    if digits:
        cells = cells.mask(cells.str.isdecimal(), cells.str.zfill(digits))
    codes, spellings = pd.factorize(cells.mask(cells == ""))
    indices = pa.array(codes.astype(np.int32), mask=codes < 0)
    return pa.DictionaryArray.from_arrays(indices, pa.array(spellings.tolist(), TEXT))


def category_keys(column: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, pd.Index]:
    """Each row's place among the keys, or -1 for a gap; and the keys. Categories are matched as labels are.

    >>> codes, keys = category_keys(as_categories([pa.chunked_array([["Red", "NA", "red ", "blue"]])]))
    >>> codes.tolist(), keys.tolist()
    ([0, -1, 0, 1], ['red', 'blue'])
    """
    coded = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    spellings = label_key(coded.dictionary.to_pandas())
    places, keys = pd.factorize(spellings.mask(spellings.isin(CATEGORY_GAPS)))
    return np.append(places, -1).astype(np.int32)[coded.indices.fill_null(-1).to_numpy()], keys


def values_of(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A column's numbers, or a number for each of its categories. A gap is NaN."""
    if not is_category(column):
        return column.to_numpy(zero_copy_only=False)
    codes, _ = category_keys(column)
    return np.where(codes < 0, np.nan, codes)


def about_cells(cells: pa.Table) -> list[str]:
    """A sentence for each way in which columns were read."""
    names = defaultdict(list)
    for name, described in column_kinds(cells):
        reading = reading_from(described)
        is_plain = reading in (NumberReading("."), NumberReading())
        names[NUMBERS if is_plain else str(reading)].append(name)
    return [f"Read as {way}: {examples(own, 30)}." for way, own in names.items()]
