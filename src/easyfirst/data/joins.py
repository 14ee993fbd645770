"""Joining a user's table of per-row values to the data's rows: by its `index` column, or else by position.

A wrong join gives no error by itself: the numbers fit, and the results are noise. So whatever else the table holds is
compared with the data. Throughout, `rows` has the corpus's row for each line of the table, or NO_ROW.
"""

from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import holds_text, index_column, is_plain, matching_columns, strings
from easyfirst.data.corpus import SPLITS, Corpus
from easyfirst.data.dataset import Data
from easyfirst.data.labels import class_numbers, joined_labels, label_names, split_cells
from easyfirst.data.repeats import text_likeness
from easyfirst.messages import InputError

NO_ROW = -1
SAMPLE = 200  # Lines that show what a column holds
ROW_NUMBERS = ("id", "idx", "row", "row_id", "item", "item_id")
PROOF = "If the lines are right as they stand, add the data's label column to show it."


def source_rows(corpus: Corpus, split: str = "train") -> np.ndarray:
    """The corpus's row for each row of the user's file for this split, or NO_ROW for one that was not read."""
    index = corpus.column("index")
    own = np.flatnonzero(corpus.is_one_file | (corpus.column("split") == SPLITS.index(split)))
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
    proven = check_inputs(table, rows, data.corpus, file)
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


def numbers_in_any_spelling(names: pd.Series, corpus: Corpus) -> np.ndarray:
    """Each name's class, or -1, in the spelling that fits the most."""
    readings = [class_numbers(names, list(spelling)) for spelling in spellings(corpus)]
    return max(readings, key=lambda numbers: (numbers >= 0).sum())


def check_label_column(table: pa.Table, rows: np.ndarray, corpus: Corpus, file: Path) -> bool:
    """Refuse a table whose `label` is not that of the `rows` of its lines. True if it has one, and it agrees."""
    lines = np.flatnonzero(rows != NO_ROW)
    labels = corpus.labels[rows[lines]]
    columns = matching_columns(table, "label")
    for column in columns:
        given = label_names(table[column].take(lines))
        if labels.ndim == 2:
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
    if corpus.task_type.has_one_class:
        labels = np.where(source == NO_ROW, -1, corpus.labels[source])
    if indexed:
        _refuse_counting_from_one(index, labels, guesses, file)
    else:
        _refuse_shuffled_ids(table, file)
    if guesses is not None:
        _refuse_chance(guesses, labels[index], file)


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
    if not corpus.task_type.has_one_class:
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


def _refuse_shuffled_ids(table: pa.Table, file: Path) -> None:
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


def _refuse_counting_from_one(index: np.ndarray, labels: np.ndarray, guesses: np.ndarray | None, file: Path) -> None:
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


def _refuse_chance(guesses: np.ndarray, labels: np.ndarray, file: Path) -> None:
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
