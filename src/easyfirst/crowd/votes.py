"""People's votes, as counts for each class."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import entr

from easyfirst.data.columns import find_column, index_column, matching_columns, numbers
from easyfirst.data.labels import label_names
from easyfirst.data.tables import read_table
from easyfirst.messages import InputError


def shares(counts: np.ndarray) -> np.ndarray:
    """The crowd's distribution, from [row, class] counts."""
    return counts / counts.sum(1, keepdims=True)


def disagreement(counts: np.ndarray) -> np.ndarray:
    """The entropy of each row's votes."""
    return entr(shares(counts)).sum(1)


def read_votes(
    file: Path,
    classes: Sequence[str],
    rows: int,
    columns: Sequence[str] | None = None,
    source: Mapping[str, Any] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The positions, among a split's `rows`, of those that have votes; and their [row, class] counts.

    The table has a `vote` column, or `columns` of votes, or a column of counts named for each class. Lines that share
    an `index` add up. Without that column, there is a line for each row. `source` is the data reader's settings: if
    the votes are in the data's own table, it is read the same way, and a column of its own called index means nothing.
    """
    if not file.is_file():
        raise InputError(
            f"The votes must be in one table, and {file} is none. Name it with crowd.path= or ranking.path=."
        )
    source = source or {}
    own = Path(str(source.get("path"))).expanduser().resolve() in (file.resolve(), *file.resolve().parents)
    table = read_table(file, **{name: source[name] for name in ("encoding", "quotes") if own and name in source})
    own = own and any(
        matching_columns(table, source[name]) for name in ("text_column", "image_column") if name in source
    )
    given = None if own else index_column(table, file)
    index = np.arange(len(table)) if given is None else given
    columns = [columns] if isinstance(columns, str) else columns
    if index.max(initial=0) >= rows or (given is None and len(table) != rows):
        raise InputError(
            f"{file} needs a line for each of the {rows:,} rows, or an index column from 0 to {rows - 1:,}."
        )
    counts = np.zeros((rows, len(classes)))
    np.add.at(counts, index, _counts(table, classes, columns or matching_columns(table, "vote"), file))
    voted = np.flatnonzero(counts.sum(1))
    return voted, counts[voted]


def _counts(table: pa.Table, classes: Sequence[str], columns: Sequence[str], file: Path) -> np.ndarray:
    fix = "Give a column of counts for each class, or a column called vote, or name the voters with columns=[a,b]."
    if not columns:
        counts = np.stack([numbers(table, find_column(table, name, fix), file, blank=0) for name in classes], 1)
        if (counts < 0).any():
            raise InputError(
                f"In {file}, row {(counts < 0).any(1).argmax()} (from 0) has a negative count. Correct it."
            )
        return counts
    counts = np.zeros((len(table), len(classes)))
    for column in columns:
        votes = label_names(table[find_column(table, column, fix)])
        codes = pd.Index(classes).get_indexer(votes)
        if len(unknown := np.flatnonzero((codes < 0) & (votes != ""))):
            raise InputError(
                f"In {file}, row {unknown[0]} (from 0) has the vote {votes[unknown[0]]!r}. "
                f"A vote is empty, or one of the labels: {', '.join(classes[:20])}."
            )
        counts[codes >= 0, codes[codes >= 0]] += 1
    return counts
