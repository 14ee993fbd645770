"""A ranking of a table's rows that needs no model."""

import numpy as np

from easyfirst.data.cells import is_category
from easyfirst.data.dataset import Data
from easyfirst.messages import InputError


def nonzero(data: Data) -> np.ndarray:
    """One more than how many of a row's numbers are not zero: a sparse row is easy, as a short text is."""
    columns = [] if data.corpus.cells is None else data.corpus.cells.columns
    numbers = [column.fill_null(0).to_numpy()[data.train] for column in columns if not is_category(column)]
    if not numbers:
        raise InputError("ranking=nonzero counts a table's numbers, and this data has none. Choose another ranking.")
    return 1.0 + np.count_nonzero(numbers, axis=0)
