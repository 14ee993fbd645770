"""Signs that a table's lines are joined to the wrong rows.

A wrong join gives no error by itself: the numbers fit, and the results are noise. So whatever else the table holds is
compared with the data. Throughout, `rows` has the corpus's row for each line of the table, or NO_ROW.
"""

from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import holds_text, strings
from easyfirst.data.corpus import Corpus
from easyfirst.data.labels import class_numbers
from easyfirst.data.repeats import text_likeness
from easyfirst.messages import InputError

NO_ROW = -1
SAMPLE = 200  # Lines that show what a column holds
ROW_NUMBERS = ("id", "idx", "row", "row_id", "item", "item_id")
PROOF = "If the lines are right as they stand, add the data's label column to show it."


def check_inputs(table: pa.Table, rows: np.ndarray, corpus: Corpus, file: Path) -> bool:
    """Refuse a table that gives other texts or file names than its rows have. True if it gives the same ones."""
    found = misplaced_inputs(table, rows, corpus)
    for column, lines in found.items():
        if len(lines):
            cell = table[column][int(lines[0])].as_py() or ""
            raise InputError(
                f"In {file}, {len(lines):,} lines have another {column!r} than the rows that they would be joined "
                f"to, such as line {lines[0]} (from 0), {cell[:60]!r}. It seems made for other rows or another "
                "order. Keep the data's order, or give each line an index: its row in the data's file, from 0."
            )
    return bool(found)


def misplaced_inputs(table: pa.Table, rows: np.ndarray, corpus: Corpus) -> dict[str, np.ndarray]:
    """For each column that holds the data's texts or file names, the lines at which it holds another row's."""
    lines = np.flatnonzero(rows != NO_ROW)
    found = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not len(lines) or not _holds_words(column.take(lines[:SAMPLE]), corpus):
            continue
        compare = _compare_texts if corpus.texts else _compare_files
        same, known = compare(column.take(lines), rows[lines], corpus)
        if known.mean() > 0.5:
            found[name] = lines[known & ~same]  # A text that was only edited is no other row's.
        elif name == "text" and corpus.texts:
            found[name] = lines[~same]
    return found


def _holds_words(column: pa.ChunkedArray, corpus: Corpus) -> bool:
    """Whether most cells are distinct, and neither numbers nor classes."""
    if not holds_text(column):
        return False
    cells = strings(column).drop_duplicates()
    words = pd.to_numeric(cells, errors="coerce").isna() & (cells != "") & (class_numbers(cells, corpus.classes) < 0)
    return bool(words.sum() >= 5 and words.mean() > 0.5)


def _compare_texts(column: pa.ChunkedArray, rows: np.ndarray, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, whether it is its own row's text, and whether it is any row's. A pair has two texts."""
    given = text_likeness([column.fill_null("")])
    same, known = np.zeros((2, len(given)), bool)
    for texts in corpus.texts:
        own = text_likeness([texts])
        same |= given == own[rows]
        known |= pd.Index(given).isin(own)
    return same, known


def _compare_files(column: pa.ChunkedArray, rows: np.ndarray, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """The same for file names. Paths may start anywhere, so only a file's name and its folder's count."""
    names = corpus.table["file"].to_pylist() if "file" in corpus.table.column_names else [None] * len(corpus.table)
    own = [PureWindowsPath(name or "").parts[-2:] for name in names]  # It takes either kind of slash.
    given = [PureWindowsPath(name).parts[-2:] for name in strings(column)]
    own_names = {parts[-1:] for parts in own if parts}
    same = []
    for parts, row in zip(given, rows, strict=True):
        shared = min(len(parts), len(own[row]))
        same.append(shared > 0 and parts[-shared:] == own[row][-shared:])
    return np.array(same), np.array([parts[-1:] in own_names for parts in given])


def refuse_shuffled_ids(table: pa.Table, file: Path) -> None:
    """A table that is joined by position, and whose own row numbers are out of order, has been sorted or shuffled."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name.strip().casefold() not in ROW_NUMBERS or pa.types.is_nested(column.type):
            continue
        ids = pd.to_numeric(strings(column), errors="coerce")
        if ids.notna().all() and ids.is_unique and not ids.is_monotonic_increasing:
            raise InputError(
                f"{file} has a column {name!r} that is out of order, and no index. If it gives positions in the "
                f"data's file, from 0, call it index. {PROOF}"
            )


def refuse_counting_from_one(index: np.ndarray, labels: np.ndarray, guesses: np.ndarray | None, file: Path) -> None:
    """An index without a 0 may count from 1.

    Args:
        index: Each line's index.
        labels: The class of the source's row at each index.
        guesses: The class that each line suggests, or -1. None if the lines suggest none.
        file: The table, for the message.
    """
    if not len(index) or index.min() == 0:
        return
    lead = 0.0  # How much better the guesses fit if the index counts from 1, in standard errors of a sign test
    if guesses is not None:
        guessed = guesses >= 0
        from_zero = guesses[guessed] == labels[index[guessed]]
        from_one = guesses[guessed] == labels[index[guessed] - 1]
        lead = (from_one.sum() - from_zero.sum()) / np.sqrt(max(np.sum(from_one != from_zero), 1))
    counts_up_from_one = len(pd.unique(index)) == index.max()
    if lead > 3 or (counts_up_from_one and lead > -3):
        raise InputError(
            f"The index in {file} has no 0, and seems to count from 1. The data's first row is 0, so subtract 1 "
            f"from every index. {PROOF}"
        )


def refuse_chance(guesses: np.ndarray, labels: np.ndarray, file: Path) -> None:
    """Votes, or noisy labels, that match their rows' labels only by chance are for other rows."""
    both = (guesses >= 0) & (labels >= 0)
    guesses, labels = guesses[both], labels[both]
    if not len(guesses):
        return
    classes = max(guesses.max(), labels.max()) + 1
    chance = np.bincount(guesses, minlength=classes) @ np.bincount(labels, minlength=classes) / len(labels) ** 2
    error = np.sqrt(chance * (1 - chance) / len(labels))
    agreement = np.mean(guesses == labels)
    # With few lines, even a source that is halfway from chance to perfect would not stand out.
    enough_lines = (1 - chance) / 2 > 5 * error
    if enough_lines and abs(agreement - chance) < 3 * error:
        raise InputError(
            f"The classes in {file} match the data's labels in {agreement:.0%} of its rows, and chance gives "
            f"{chance:.0%}. It seems made for other rows or another order. Keep the data's order, or give each line "
            f"an index: its row in the data's file, from 0. {PROOF}"
        )
