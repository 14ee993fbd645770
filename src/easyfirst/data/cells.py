"""The two kinds of column in a corpus of data=table: floats, and dictionary-coded text. A gap is null."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import TEXT, examples
from easyfirst.data.labels import label_key, label_names

NUMBERS, CATEGORIES = "numbers", "categories"
CATEGORY_GAPS = ["", "na", "n/a", "nan", "null", "<na>", "#n/a", "?"]  # "None" is often a category in its own right.


def is_category(column: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pa.types.is_dictionary(column.type))


def column_kinds(cells: pa.Table) -> list[tuple[str, str]]:
    """Each column's name, and whether it holds NUMBERS or CATEGORIES."""
    return [(name, CATEGORIES if is_category(cells[name]) else NUMBERS) for name in cells.column_names]


def as_numbers(values: np.ndarray) -> pa.Array:
    return pa.array(values + 0.0, pa.float64(), from_pandas=True)  # Adding zero turns -0 into 0.


def as_categories(parts: Sequence[pa.ChunkedArray]) -> pa.Array:
    """The parts of a column, end to end. Each cell keeps its spelling, but that 3.0 is 3."""
    cells = pd.concat([label_names(part) for part in parts], ignore_index=True)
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
    categories = [field.name for field in cells.schema if pa.types.is_dictionary(field.type)]
    numbers = [name for name in cells.column_names if name not in categories]
    kinds = {"numbers": numbers, "categories": categories}
    return [f"Read as {kind}: {examples(names, 30)}." for kind, names in kinds.items() if names]
