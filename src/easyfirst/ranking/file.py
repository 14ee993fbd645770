"""A user's own difficulties."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from easyfirst.data.dataset import Data
from easyfirst.data.labels import label_names
from easyfirst.data.tables import defused, find_column, matching_columns, numbers, read_table
from easyfirst.messages import InputError


def read(path: str, data: Data) -> np.ndarray:
    """A .npy array, one number a line, or a table with `difficulty` and perhaps `index` and `label`."""
    file = Path(str(path)).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {path}. Give ranking.path= one that exists.")
    table = _array(file) if file.suffix.lower() == ".npy" else read_table(file)
    if table.num_columns == 1 and not matching_columns(table, "difficulty"):
        table = read_table(file, names=["difficulty"])
    values = numbers(table, find_column(table, "difficulty", "Rename the column of scores."), file)
    lines = training_lines(table, data, file)
    for column in matching_columns(table, "label"):
        _check_labels(table[column].take(lines), data, file)
    return values[lines]


def training_lines(table: pa.Table, data: Data, file: Path) -> np.ndarray:
    """The table's line for each training row: by its `index` column, or else by position."""
    index = data.corpus.column("index")
    wanted, in_source = index[data.train], index[data.corpus.column("split") == 0].max() + 1
    if not (named := matching_columns(table, "index")):
        if len(table) not in (len(wanted), in_source):
            whole = f", or each of the {in_source:,} rows that they were carved from" * bool(in_source != len(wanted))
            raise InputError(
                f"{file} has {len(table):,} rows. It needs one for each of the {len(wanted):,} training rows{whole}."
            )
        return np.arange(len(wanted)) if len(table) == len(wanted) else wanted
    given = numbers(table, named[0], file, whole=True)
    if given.max(initial=0) >= in_source or len(np.unique(given)) < len(given):
        raise InputError(f"The index column of {file} must name each row once at most, from 0 to {in_source - 1:,}.")
    line = np.full(in_source, -1)
    line[given] = np.arange(len(given))
    if len(absent := wanted[line[wanted] < 0]):
        raise InputError(
            f"{file} lacks {len(absent):,} of the {len(wanted):,} training rows, such as index {absent[0]}. Add them."
        )
    return line[wanted]


def _array(file: Path) -> pa.Table:
    try:
        return pa.table({"difficulty": np.load(file).astype(np.float64).squeeze()})
    except (ValueError, EOFError) as error:
        raise InputError(f"{file} must hold one number a row ({error}).") from error


def _check_labels(column: pa.ChunkedArray, data: Data, file: Path) -> None:
    """Labels that disagree show a file made for other rows, or for another order."""
    given, labels = label_names(column), data.labels[data.train]
    names = label_names(pa.chunked_array([data.corpus.classes]))
    spellings = names, defused(names), names.index.astype(str)
    wrong = min((given.to_numpy() != spelling.to_numpy()[labels] for spelling in spellings), key=np.sum)
    if wrong.any():
        raise InputError(
            f"The labels in {file} differ from the data's in {wrong.sum():,} training rows, so it seems made for other "
            "rows or another order. If the rows are right, remove its label column."
        )
