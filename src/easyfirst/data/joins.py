"""Joining a user's table of per-row values to the training rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import index_column, matching_columns
from easyfirst.data.dataset import Data
from easyfirst.data.exports import defused
from easyfirst.data.labels import label_names
from easyfirst.messages import InputError


def lines_of(table: pa.Table, data: Data, file: Path, check_labels: bool = True) -> np.ndarray:
    """Each training row's line: by the table's `index`, or else by position. Its `label`, if any, must agree."""
    index = index_column(table, file)
    lines = training_lines(_by_position(len(table), data, file) if index is None else index, data, file)
    for column in matching_columns(table, "label") if check_labels else []:
        _check_labels(table[column].take(lines), data, file)
    return lines


def spellings(data: Data) -> list[pd.Index]:
    """The ways in which a file may write the classes: by name, as we export them, or by number."""
    names = label_names(pa.chunked_array([data.corpus.classes]))
    return [pd.Index(spelling) for spelling in (names, defused(names), names.index.astype(str))]


def source_rows(data: Data) -> int:
    """How many rows the user's file, or its training split, had before any were carved out."""
    return int(data.corpus.column("index")[data.corpus.column("split") == 0].max()) + 1


def training_lines(given: np.ndarray, data: Data, file: Path) -> np.ndarray:
    """Where each training row's index stands among those that a file gives."""
    wanted, in_source = data.corpus.column("index")[data.train], source_rows(data)
    if given.max(initial=0) >= in_source or len(np.unique(given)) < len(given):
        raise InputError(f"The indices in {file} must name each row once at most, from 0 to {in_source - 1:,}.")
    line = np.full(in_source, -1)
    line[given] = np.arange(len(given))
    if len(absent := wanted[line[wanted] < 0]):
        raise InputError(
            f"{file} lacks {len(absent):,} of the {len(wanted):,} training rows, such as index {absent[0]}. Add them."
        )
    return line[wanted]


def _by_position(lines: int, data: Data, file: Path) -> np.ndarray:
    if lines == len(data.train):
        return data.corpus.column("index")[data.train]
    if lines == source_rows(data):
        return np.arange(lines)
    whole = f", or each of the {source_rows(data):,} that they came from" * (source_rows(data) != len(data.train))
    raise InputError(
        f"{file} has {lines:,} rows. It needs one for each of the {len(data.train):,} training rows{whole}."
    )


def _check_labels(column: pa.ChunkedArray, data: Data, file: Path) -> None:
    """Labels that disagree show a file made for other rows, or for another order."""
    given, labels = label_names(column), data.labels[data.train]
    wrong = min((given.to_numpy() != spelling.to_numpy()[labels] for spelling in spellings(data)), key=np.sum)
    if wrong.any():
        raise InputError(
            f"The labels in {file} differ from the data's in {wrong.sum():,} training rows, so it seems made for other "
            "rows or another order. If the rows are right, remove its label column."
        )
