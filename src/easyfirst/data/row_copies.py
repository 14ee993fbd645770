"""Which rows of a table are copies of one record."""

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.cells import category_keys, is_category, values_of
from easyfirst.data.repeats import content_hashes

CHANCE = 0.05  # Equal rows are repeats if chance would give a row fewer twins than this.


def row_hashes(cells: pa.Table) -> np.ndarray:
    """A hash of each row's cells. The columns' names count too, since a stored encoder finds its columns by them."""
    hashes = np.zeros(len(cells), np.uint64)
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        if is_category(column):
            codes, keys = category_keys(column)
            own = content_hashes(key.encode() for key in [*keys, ""])[codes]
        else:
            own = pd.util.hash_array(column.fill_null(np.inf).to_numpy())
        hashes = pd.util.hash_array(hashes ^ content_hashes([name.encode()])) ^ own
    return hashes


def row_likeness(cells: pa.Table, hashes: np.ndarray) -> np.ndarray:
    """A number for each row, equal for copies of one record.

    In a table of a few coarse columns, such as sex and age, different people have equal rows, and a test set without
    them would be a biased one. So equal rows count as copies only where chance would seldom make them equal.
    """
    log_twins = np.full(len(cells), np.log(len(cells)))
    for column in cells.columns:
        codes = pd.factorize(values_of(column), use_na_sentinel=False)[0]
        others_alike = np.bincount(codes)[codes] - 1
        log_twins += np.log(np.maximum(others_alike, 0.5) / len(cells))
    row_numbers = np.arange(len(cells), dtype=np.uint64)
    return np.where(log_twins < np.log(CHANCE), hashes, row_numbers)
