"""People's votes, as counts for each class."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import entr

from easyfirst.data.columns import find_column, index_column, matching_columns, numbers
from easyfirst.data.corpus import Corpus
from easyfirst.data.joins import NO_ROW, check_inputs, check_label_column, check_unproven, misplaced_inputs, source_rows
from easyfirst.data.labels import label_names
from easyfirst.data.readers.sources import split_of
from easyfirst.data.readers.tables import read_table
from easyfirst.data.votes import shares, vote_numbers
from easyfirst.messages import InputError

CLEAR_MAJORITY = 0.8  # A crowd whose majorities are smaller, on average, says too little to check a join with.


def disagreement(counts: np.ndarray) -> np.ndarray:
    """The entropy of each row's votes."""
    return entr(shares(counts)).sum(1)


def read_votes(
    file: Path,
    corpus: Corpus,
    split: str = "train",
    columns: Sequence[str] | None = None,
    source: Mapping[str, Any] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The corpus's rows that have votes, in the order of the data's file; and their [row, class] counts.

    Args:
        file: A table with a `vote` column, or `columns` of votes, or a column of counts named for each class. Lines
            that share an `index` add up. Without that column, there is a line for each row of the data's file.
        corpus: The data.
        split: The split whose file the votes are for.
        columns: The columns that each hold one vote.
        source: The data reader's settings. If the votes are in the data's own table, it is read the same way.
    """
    if not corpus.classes:
        raise InputError("Votes are for classes, and this data has none. Use them with a classification task.")
    table, in_source = _read(file, source or {})
    voters = [columns] if isinstance(columns, str) else columns or matching_columns(table, "vote")
    voters = [find_column(table, str(name), "Name the voters with columns=[a,b].") for name in voters]
    line_counts = _tally(table, corpus.classes, voters, file) if voters else _given_counts(table, corpus.classes, file)

    rows = source_rows(corpus, split)
    if in_source and _is_own_table(table, file, rows, corpus, source or {}):
        index = np.arange(len(rows))  # A column of its own that is called index means nothing.
    else:
        index = _checked_index(table, rows, corpus, line_counts, voters, file)
    counts = np.zeros((len(rows), len(corpus.classes)))
    np.add.at(counts, index, line_counts)
    voted = (rows != NO_ROW) & counts.any(axis=1)
    if not voted.any():
        raise InputError(f"{file} holds no votes on the data's rows. Check the file and the voters' columns.")
    return rows[voted], counts[voted]


def _read(file: Path, source: Mapping[str, Any]) -> tuple[pa.Table, bool]:
    """The table, and whether it is the data's source or lies within it."""
    if not file.is_file():
        raise InputError(
            f"The votes must be in one table, and {file} is none. Name it with crowd.path= or ranking.path=."
        )
    if not file.resolve().is_relative_to(_path_of(source)):
        return read_table(file), False
    options = {name: source[name] for name in ("encoding", "quotes") if name in source}
    holds_rows = file.resolve() == _path_of(source) or split_of(file.name) is not None
    return read_table(file, names=source.get("columns") if holds_rows else None, **options), True


def _path_of(source: Mapping[str, Any]) -> Path:
    return Path(str(source.get("path"))).expanduser().resolve()


def _is_own_table(table: pa.Table, file: Path, rows: np.ndarray, corpus: Corpus, source: Mapping[str, Any]) -> bool:
    """Whether it is the table that the rows came from: the source itself, or one in it with their inputs in order."""
    if len(table) != len(rows):
        return False
    if file.resolve() == _path_of(source):
        return True
    misplaced = misplaced_inputs(table, rows, corpus)
    return bool(misplaced) and not any(len(lines) for lines in misplaced.values())


def _checked_index(
    table: pa.Table, rows: np.ndarray, corpus: Corpus, counts: np.ndarray, voters: list[str], file: Path
) -> np.ndarray:
    """Each line's row in the data's file."""
    given = index_column(table, file)
    index = np.arange(len(table)) if given is None else given
    if index.max(initial=0) >= len(rows) or (given is None and len(table) != len(rows)):
        raise InputError(
            f"{file} needs a line for each of the {len(rows):,} rows, or an index column that counts from 0 to "
            f"{len(rows) - 1:,}. If its index counts from 1, subtract 1."
        )
    others = table.drop_columns(voters)  # A voter may be called label.
    if check_inputs(others, rows[index], corpus, file) or check_label_column(others, rows[index], corpus, file):
        return index
    check_unproven(others, index, given is not None, rows, corpus, _majorities(index, counts), file)
    return index


def _majorities(index: np.ndarray, counts: np.ndarray) -> np.ndarray | None:
    """Each row's commonest vote, at the first of its lines, and -1 at the others. None if the crowd is too divided."""
    _, first_lines, row_of_line = np.unique(index, return_index=True, return_inverse=True)
    totals = np.zeros((len(first_lines), counts.shape[1]))
    np.add.at(totals, row_of_line, counts)
    voted = totals.any(axis=1)
    if not voted.any() or shares(totals[voted]).max(axis=1).mean() < CLEAR_MAJORITY:
        return None
    majorities = np.full(len(index), -1)
    majorities[first_lines[voted]] = totals[voted].argmax(axis=1)
    return majorities


def _given_counts(table: pa.Table, classes: Sequence[str], file: Path) -> np.ndarray:
    fix = "Give a column of counts for each class, or a column called vote, or name the voters with columns=[a,b]."
    counts = np.stack([numbers(table, find_column(table, name, fix), file, blank=0) for name in classes], axis=1)
    negative = (counts < 0).any(axis=1)
    if negative.any():
        raise InputError(f"In {file}, row {negative.argmax()} (from 0) has a negative count. Correct it.")
    return counts


def _tally(table: pa.Table, classes: Sequence[str], voters: Sequence[str], file: Path) -> np.ndarray:
    counts = np.zeros((len(table), len(classes)))
    for voter in voters:
        codes = vote_numbers(label_names(table[voter]), classes, voter, file)
        cast = np.flatnonzero(codes >= 0)
        counts[cast, codes[cast]] += 1
    return counts
