"""Reading one column of a table, in all of its splits, as numbers or as categories."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from easyfirst.data.cells import as_categories, as_numbers
from easyfirst.data.columns import find_column, origin, strings
from easyfirst.data.numerals import Numbers, read_numbers
from easyfirst.data.rows import SourceRows
from easyfirst.messages import InputError

FEW_NUMBERS = 10  # With no more distinct numbers than this, a word beside them, such as 3+, makes them categories.


def read_cells(rows: SourceRows, names: Sequence[str], categorical: Collection[str] = ()) -> pa.Table:
    """These columns of all the splits, as `Corpus.cells` has them."""
    return pa.table({name: (read_categories if name in categorical else read_column)(rows, name) for name in names})


def read_column(rows: SourceRows, name: str) -> pa.Array:
    """One column of all the splits: as numbers if that is what it holds, and otherwise as categories."""
    first = rows.splits["train"][name]
    if pa.types.is_dictionary(first.type) or _has_leading_zeros(first):
        return read_categories(rows, name)
    parts = [read_numbers(own, _column(own, name), origin(own), dates=True) for own in rows.splits.values()]
    numbers = Numbers(np.concatenate([part.values for part in parts]), np.concatenate([part.words for part in parts]))
    if not numbers.words.any():
        return as_numbers(numbers.values)

    categories = read_categories(rows, name)
    distinct_numbers = len(np.unique(numbers.values[~np.isnan(numbers.values)]))
    distinct_words = len(categories.filter(numbers.words).unique())
    if distinct_numbers <= max(FEW_NUMBERS, 5 * distinct_words):
        return categories
    row = int(numbers.words.argmax())
    file = next(origin(own) for own, part in zip(rows.splits.values(), parts, strict=True) if part.words.any())
    raise InputError(
        f"In {file}, {name!r} holds numbers, but row {rows.table['index'][row]} (from 0) has "
        f"{categories[row].as_py()!r}. Write every number in one way, with decimal points or with decimal commas, and "
        "leave a gap blank. Or name the column in data.categorical_columns or data.ignored_columns."
    )


def _has_leading_zeros(column: pa.ChunkedArray) -> bool:
    """As codes have, such as the postcode 02134."""
    start = strings(column[:1000])
    return bool(start.str.fullmatch(r"0\d\d+").any() and start.str.fullmatch(r"\d*").all())


def read_categories(rows: SourceRows, name: str) -> pa.Array:
    return as_categories([own[_column(own, name)] for own in rows.splits.values()])


def _column(own: pa.Table, name: str) -> str:
    return find_column(own, name, "Give every split the same columns, or leave it out with data.ignored_columns.")
