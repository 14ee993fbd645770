"""Joining a user's table of per-row values to the data's rows: by its `index` column, or else by position."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data import join_checks
from easyfirst.data.columns import index_column, is_plain, matching_columns
from easyfirst.data.corpus import CLASSIFICATION, MULTILABEL, SPLITS, Corpus
from easyfirst.data.dataset import Data
from easyfirst.data.join_checks import NO_ROW
from easyfirst.data.label_sets import joined_labels, split_cells
from easyfirst.data.labels import class_numbers, label_names
from easyfirst.messages import InputError


def source_rows(corpus: Corpus, split: str = "train") -> np.ndarray:
    """The corpus's row for each row of the user's file for this split, or NO_ROW for one that was not read."""
    index = corpus.column("index")
    one_file = pd.Index(index).is_unique  # Its split column may have given rows to every split.
    own = np.flatnonzero(one_file | (corpus.column("split") == SPLITS.index(split)))
    rows = np.full(corpus.source_size(split), NO_ROW)
    rows[index[own]] = own
    return rows


def lines_of(table: pa.Table, data: Data, file: Path, check_labels: bool = True) -> np.ndarray:
    """Each training row's line. `check_labels` is false where the table's `label` is not meant to be the data's."""
    given = index_column(table, file)
    index = _by_position(len(table), data, file) if given is None else given
    lines = training_lines(index, data, file)

    rows = np.full(len(table), NO_ROW)
    rows[lines] = data.train
    proven = join_checks.check_inputs(table, rows, data.corpus, file)
    if check_labels:
        proven |= check_label_column(table, rows, data.corpus, file)
    if not proven:
        guesses = _guesses(table, rows, data.corpus)
        check_unproven(table, index, given is not None, source_rows(data.corpus), data.corpus, guesses, file)
    return lines


def training_lines(given: np.ndarray, data: Data, file: Path) -> np.ndarray:
    """Where each training row's index stands among those that a file gives."""
    wanted, size = data.corpus.column("index")[data.train], data.corpus.source_size()
    if given.max(initial=0) >= size or not pd.Index(given).is_unique:
        raise InputError(
            f"The indices in {file} must name each row once at most, counting from 0 to {size - 1:,}. "
            "If they count from 1, subtract 1."
        )
    line = np.full(size, -1)
    line[given] = np.arange(len(given))
    absent = wanted[line[wanted] < 0]
    if len(absent):
        raise InputError(
            f"{file} lacks {len(absent):,} of the {len(wanted):,} training rows, such as index {absent[0]}. Add them."
        )
    return line[wanted]


def spellings(corpus: Corpus) -> list[pd.Index]:
    """The ways in which a file may write the classes: by name, or by number."""
    names = label_names(pa.chunked_array([corpus.classes], pa.string()))
    return [pd.Index(spelling) for spelling in (names, names.index.astype(str))]


def check_label_column(table: pa.Table, rows: np.ndarray, corpus: Corpus, file: Path) -> bool:
    """Refuse a table whose `label` is not that of the `rows` of its lines. True if it has one, and it agrees."""
    lines = np.flatnonzero(rows != NO_ROW)
    labels = corpus.labels[rows[lines]]
    columns = matching_columns(table, "label")
    for column in columns:
        given = label_names(table[column].take(lines))
        if corpus.task == MULTILABEL:
            wrong = _other_label_sets(given, labels, corpus.classes)
        elif corpus.classes:
            wrong = min(np.sum(class_numbers(given, list(spelling)) != labels) for spelling in spellings(corpus))
        else:
            values = pd.to_numeric(given, errors="coerce").to_numpy(np.float64, na_value=np.nan)
            wrong = np.sum(~np.isclose(values, labels))
        if wrong:
            raise InputError(
                f"The labels in {file} differ from the data's in {wrong:,} rows, so it seems made for other "
                "rows or another order. If the rows are right, remove its label column."
            )
    return bool(columns)


def check_unproven(
    table: pa.Table,
    index: np.ndarray,
    indexed: bool,
    source: np.ndarray,
    corpus: Corpus,
    guesses: np.ndarray | None,
    file: Path,
) -> None:
    """The weaker checks, for a table that has no texts, file names or labels to prove its join.

    Args:
        table: The user's table.
        index: Each line's row in the data's file.
        indexed: Whether the table gave that index. Otherwise it is joined by position.
        source: What `source_rows` gives.
        corpus: The data.
        guesses: The class that each line suggests, or -1; or None.
        file: The table's file, for messages.
    """
    labels = np.full(len(source), -1)  # Only classes can be compared with guesses.
    if corpus.task == CLASSIFICATION:
        labels = np.where(source == NO_ROW, -1, corpus.labels[source])
    if indexed:
        join_checks.refuse_counting_from_one(index, labels, guesses, file)
    else:
        join_checks.refuse_shuffled_ids(table, file)
    if guesses is not None:
        join_checks.refuse_chance(guesses, labels[index], file)


def _other_label_sets(given: pd.Series, flags: np.ndarray, classes: list[str]) -> np.integer:
    """How many cells name other labels than their rows have. A cell is as we export it, or as a source may give it."""
    names = np.array(classes, object)
    own = [names[row > 0] for row in flags]
    as_exported = given.to_numpy(object) == np.array(joined_labels(flags, classes), object)
    lists = split_cells(given)
    same_set = [set(listed) == set(labels) for listed, labels in zip(lists, own, strict=True)]
    return np.sum(~as_exported & ~np.array(same_set, bool))


def _by_position(lines: int, data: Data, file: Path) -> np.ndarray:
    """The index of each line of a table that has none."""
    size = data.corpus.source_size()
    if lines == len(data.train):
        return data.corpus.column("index")[data.train]
    if lines == size:
        return np.arange(lines)
    needed = f"one for each of the {len(data.train):,} training rows"
    if size != len(data.train):
        needed += f", or each of the {size:,} that they came from"
    raise InputError(f"{file} has {lines:,} rows. It needs {needed}.")


def _guesses(table: pa.Table, rows: np.ndarray, corpus: Corpus) -> np.ndarray | None:
    """Of the columns that hold classes, such as noisy labels or predictions, the one that is right most often."""
    if corpus.task != CLASSIFICATION:
        return None
    # Beside difficulties, a column of 0 and 1 is likelier to be a flag than a class. Only names count there.
    has_difficulties = bool(matching_columns(table, "difficulty"))
    lines = np.flatnonzero(rows != NO_ROW)
    candidates = []
    for column in table.columns:
        if not is_plain(column):
            continue
        cells = label_names(column)
        if cells.nunique() > 2 * len(corpus.classes) or (has_difficulties and cells.str.isdecimal().all()):
            continue
        for spelling in spellings(corpus):
            guesses = class_numbers(cells, list(spelling))
            if (guesses[lines] >= 0).all():
                candidates.append(guesses)
    return max(candidates, key=lambda found: np.sum(found[lines] == corpus.labels[rows[lines]]), default=None)
