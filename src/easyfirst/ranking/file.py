"""A user's own difficulties."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from easyfirst.data.columns import find_column, matching_columns, numbers
from easyfirst.data.dataset import Data
from easyfirst.data.joins import lines_of
from easyfirst.data.readers.tables import read_table
from easyfirst.messages import InputError


def read(path: str, data: Data) -> np.ndarray:
    """A .npy array, one number a line, or a table with `difficulty` and perhaps `index` and `label`."""
    file = Path(str(path)).expanduser()
    table = _array(file) if file.suffix.lower() == ".npy" else read_table(file)
    if table.num_columns == 1 and not matching_columns(table, "difficulty"):
        table = read_table(file, names=["difficulty"])
    values = numbers(table, find_column(table, "difficulty", "Rename the column of scores."), file)
    return values[lines_of(table, data, file)]


def _array(file: Path) -> pa.Table:
    try:
        return pa.table({"difficulty": np.load(file).astype(np.float64).squeeze()})
    except (ValueError, EOFError, OSError) as error:
        raise InputError(f"{file} must hold one number a row ({error}).") from error
