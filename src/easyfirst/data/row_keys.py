"""Telling whether reviews are of the very rows that the data now has in their places."""

from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import find_column, matching_columns, strings
from easyfirst.data.corpus import Corpus
from easyfirst.data.labels import label_key
from easyfirst.digests import digest
from easyfirst.messages import InputError

MOST_SHIFT, SURE_ODDS = 10, 10_000


def row_keys(corpus: Corpus, rows: np.ndarray) -> list[str]:
    """Such as t3fa9c2d1-07be: a letter for the kind of input, the input's checksum, and the given label's."""
    labels = label_key(pd.Series(corpus.classes))
    of_labels = [digest(label)[:4] for label in labels]
    kind = "t" if corpus.texts else "c" if corpus.cells is not None else "p" if corpus.images is not None else "a"
    inputs = [f"{kind}{number % 2**32:08x}" for number in corpus.column("hash")[rows].tolist()]
    if "file" in corpus.table.column_names:  # A picture's name is the same at any data.size.
        names = corpus.table["file"].take(rows).to_pylist()
        for place in np.flatnonzero([bool(name) for name in names]):
            inputs[place] = "f" + digest(PurePosixPath(names[place]).name)[:8]
    return [f"{own}-{of_labels[label]}" for own, label in zip(inputs, corpus.labels[rows], strict=True)]


def refuse_shift(answers: np.ndarray, corpus: Corpus) -> None:
    """Adding or deleting a line moves all the later rows. Their reviews then fit the labels a few rows away.

    They also do that where neighbours are alike, as in a sorted file, but then on both sides.
    """
    in_order = np.lexsort([corpus.column("index"), corpus.column("split") * (not corpus.is_one_file)])
    labels, answers = corpus.labels[in_order], answers[in_order]
    rows = np.flatnonzero(answers >= 0)[::-1]
    for shift in range(-MOST_SHIFT, MOST_SHIFT + 1):
        fits, fits_opposite = (labels.take(rows + each, mode="clip") == answers[rows] for each in (shift, -shift))
        odds = np.where(fits, 0.9, 0.1)[fits != fits_opposite] / 0.5  # Of having moved, against a coin's toss
        if np.log(odds).cumsum().max(initial=0) > np.log(SURE_ODDS):
            raise InputError(
                f"Many reviews fit the label of the row whose index is {abs(shift)} {'more' if shift > 0 else 'less'}. "
                "So rows seem to have been added or deleted. Give the rows as they were reviewed, counted from 0."
            )


def check_keys(table: pa.Table, rows: np.ndarray, corpus: Corpus, relabelled: np.ndarray | None, file: Path) -> bool:
    """Refuse a `row_key` that is not its row's. True if there are keys, and they vouch for the inputs."""
    if not matching_columns(table, "row_key"):
        return False
    given = strings(table[find_column(table, "row_key", "")]).str.casefold()
    own = pd.Series(row_keys(corpus, rows), dtype="string")
    is_same_kind = (given.str[:1] == own.str[:1]).to_numpy(bool)
    has_moved = is_same_kind & (given.str[:-5] != own.str[:-5]).to_numpy(bool)
    is_relabelled = ((given != "") & (given.str[-4:] != own.str[-4:])).to_numpy(bool)
    if relabelled is not None:
        is_relabelled = is_relabelled & np.isin(rows, relabelled)
    index = corpus.column("index")[rows]
    if has_moved.any():
        raise InputError(
            f"{has_moved.sum():,} of the {len(rows):,} reviews in {file} are not of the rows that the data now has in "
            f"their places, such as row {index[has_moved][0]:,}. Give the data as it was reviewed. If no row has "
            "moved, and only its columns or their settings have changed, delete the column row_key."
        )
    if is_relabelled.any():
        raise InputError(
            f"{is_relabelled.sum():,} of the {len(rows):,} rows in {file} had another label when they were reviewed, "
            f"such as row {index[is_relabelled][0]:,}. Give the data as it was reviewed, and not a corrected copy."
        )
    return bool(is_same_kind.any())
