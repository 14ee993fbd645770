"""Reviews: what a person, who has looked at a row, says that its label should be."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import examples, find_column, matching_columns, numbers, strings
from easyfirst.data.corpus import Corpus
from easyfirst.data.joins import NO_ROW, check_inputs, numbers_in_any_spelling, source_rows
from easyfirst.data.labels import class_numbers, label_names
from easyfirst.data.readers.sources import SPLIT_NAMES
from easyfirst.data.readers.tables import read_table
from easyfirst.data.row_keys import check_keys, refuse_shift
from easyfirst.data.votes import item_numbers
from easyfirst.messages import InputError
from easyfirst.statistics.sampling import CANNOT_TELL, FEWEST, UNREVIEWED

COLUMNS = "A file of reviews has the columns index and label."
MANY_SUGGESTIONS = 10


@dataclass(frozen=True)
class Reviews:
    """About every one of some rows.

    Attributes:
        answers: A class's number, CANNOT_TELL or UNREVIEWED.
        places: The row's `review_order` when it was reviewed, or 0 where that was not given.
        is_checked: Whether keys or texts have shown that the reviews are of these very rows.
    """

    answers: np.ndarray
    places: np.ndarray
    is_checked: bool = False

    @classmethod
    def none(cls, rows: int) -> Self:
        return cls(np.full(rows, UNREVIEWED), np.zeros(rows, int), is_checked=True)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, answers=self.answers[rows], places=self.places[rows])

    def only_of(self, rows: np.ndarray) -> Self:
        """With every other row unreviewed. They have been read whole, and so are checked."""
        kept = self.none(len(self.answers))
        kept.answers[rows], kept.places[rows] = self.answers[rows], self.places[rows]
        return kept

    @property
    def is_reviewed(self) -> np.ndarray:
        return self.answers != UNREVIEWED

    @property
    def has_label(self) -> np.ndarray:
        return self.answers >= 0

    @property
    def is_sampled(self) -> np.ndarray:
        """Going by the file alone: those whose `places` run from 1 without a gap, or all if it gave no places."""
        given = np.unique(self.places[self.places > 0])
        last = np.sum(given == 1 + np.arange(len(given)))
        return (self.places > 0) & (self.places <= last) if len(given) else self.is_reviewed


def reviewed_labels(reviews: Reviews, classes: Sequence[str]) -> np.ndarray:
    """The column of `audit.csv` in which a reviewer answers. It is blank for a row that is not reviewed."""
    names = {**dict(enumerate(classes)), CANNOT_TELL: _unsure_mark(classes), UNREVIEWED: ""}
    return pd.Series(reviews.answers).map(names).to_numpy(object)


def _unsure_mark(classes: Sequence[str]) -> str:
    mark = "?"
    while mark in classes:
        mark += "?"
    return mark


def read_reviews(given: Any, corpus: Corpus, relabelled: np.ndarray | None = None, split: str = "train") -> Reviews:
    """For every row of the corpus.

    Args:
        given: A file, a list of files, or a mapping from a row's position to its label, with None for "cannot tell".
        corpus: The data.
        relabelled: With noise, the rows that it was applied to. The others may have had other labels when reviewed.
        split: Whose file the positions count in, where the reviews do not say.
    """
    if not corpus.task_type.has_one_class:
        raise InputError(f"A review gives a row one class, and these labels are for task={corpus.task}.")
    if isinstance(given, Mapping):
        return merged([_from_mapping(given, corpus, split)], corpus)
    files = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(file, str | os.PathLike) for file in files):
        raise InputError("reviews= must name a file, or in Python be a dict such as dict(zip(positions, labels)).")
    return merged([_from_file(Path(file).expanduser(), corpus, relabelled, split) for file in files], corpus)


def merged(parts: Sequence[Reviews], corpus: Corpus) -> Reviews:
    """A label overrules "cannot tell". Two labels for one row are refused."""
    whole = Reviews.none(len(corpus.table))
    for part in parts:
        _refuse_conflicts(np.flatnonzero(whole.has_label & part.has_label & (whole.answers != part.answers)), corpus)
        places = np.maximum(whole.places, part.places)
        whole = Reviews(np.maximum(whole.answers, part.answers), places, whole.is_checked and part.is_checked)
    if not whole.is_checked:
        refuse_shift(whole.answers, corpus)
    if "annotator" not in corpus.table.column_names:
        return whole
    items = item_numbers(corpus, np.arange(len(corpus.table)))  # A review settles every vote on its row's input.
    answers = pd.Series(whole.answers).groupby([items, corpus.column("split")]).transform("max").to_numpy()
    _refuse_conflicts(np.flatnonzero(whole.has_label & (whole.answers != answers)), corpus)
    return replace(whole, answers=answers)


def _from_mapping(given: Mapping[Any, Any], corpus: Corpus, split: str) -> Reviews:
    if not all(isinstance(row, int | np.integer) for row in given):
        raise InputError("The keys of reviews= must be the rows' positions, counted from 0, as to_review gives them.")
    values = [label.item() if hasattr(label, "item") else label for label in given.values()]
    cells = pa.chunked_array([[None if pd.isna(label) else str(label) for label in values]], pa.string())
    rows = _rows(np.array(list(given), int), np.full(len(given), split), corpus, "reviews=")
    names, exact = label_names(cells), pd.Index(corpus.classes).get_indexer(cells.to_pylist())
    classes = np.where(exact >= 0, exact, class_numbers(names, corpus.classes))
    return _gathered(rows, _answers(names, classes, corpus, "reviews="), corpus)


def _from_file(file: Path, corpus: Corpus, relabelled: np.ndarray | None, split: str) -> Reviews:
    table = read_table(file)
    if matching_columns(table, "given_label"):  # It came with blank labels, and nobody got to those at its end.
        table = table[: 1 + np.flatnonzero(_cells(table, "label") != "").max(initial=-1)]
    if not len(table):
        raise InputError(f"{file} holds no reviews. Give each reviewed row its label.")
    index = numbers(table, find_column(table, "index", COLUMNS), file, whole=True)
    splits = np.full(len(table), split, object)
    if matching_columns(table, "split") and not corpus.is_one_file:
        splits = _cells(table, "split").str.casefold().map(SPLIT_NAMES).fillna(split).to_numpy(object)
    rows = _rows(index, splits, corpus, file)
    is_checked = check_keys(table, rows, corpus, relabelled, file) or check_inputs(table, rows, corpus, file)
    answers = _file_answers(table, corpus.labels[rows], corpus, file)
    reviews = _gathered(rows, answers, corpus)
    if matching_columns(table, "review_order"):
        reviews.places[rows] = numbers(table, find_column(table, "review_order", ""), file, whole=True, blank=0)
    return replace(reviews, places=reviews.places * reviews.is_reviewed, is_checked=is_checked)


def _file_answers(table: pa.Table, given: np.ndarray, corpus: Corpus, file: Path) -> np.ndarray:
    """A line's `label`; or, where that is still the `given` one, any `reviewed_label`."""

    def answers_in(column: str) -> np.ndarray:
        names = label_names(table[find_column(table, column, COLUMNS)]).replace(_unsure_mark(corpus.classes), "")
        return _answers(names, numbers_in_any_spelling(_with_zeros(names, corpus.classes), corpus), corpus, file)

    answers, is_filled = answers_in("label"), np.zeros(len(table), bool)
    if matching_columns(table, "reviewed_label"):
        is_filled = (_cells(table, "reviewed_label") != "").to_numpy(bool)
        answers = np.where(is_filled & (answers == given), answers_in("reviewed_label"), answers)
    if matching_columns(table, "probability_wrong") and len(table) >= corpus.source_size():
        if not is_filled.any() or (answers != given)[~is_filled].any():
            raise InputError(
                f"{file} is a whole audit, so its labels cannot show which rows you have reviewed. Write every answer "
                "in the column reviewed_label, or keep only the lines that you have reviewed."
            )
        return np.where(is_filled, answers, UNREVIEWED)
    if not is_filled.any():
        _refuse_misplaced(table, answers, given, file)
    return answers


def _with_zeros(names: pd.Series, classes: Sequence[str]) -> pd.Series:
    """A spreadsheet saves the class 007 as 7."""
    codes = pd.Series({name: str(int(name)) for name in classes if name.isdecimal()}, dtype="string")
    return names.replace({number: name for name, number in codes.drop_duplicates(keep=False).items()})


def _refuse_misplaced(table: pa.Table, answers: np.ndarray, given: np.ndarray, file: Path) -> None:
    """Either slip would measure a share of 0% or of 100%."""
    has_suggestions = matching_columns(table, "suggested_label")
    suggestions = (_cells(table, "suggested_label") != _cells(table, "label")).sum() if has_suggestions else 0
    if suggestions >= MANY_SUGGESTIONS and (answers == given).all():
        raise InputError(
            f"{file} has many suggestions, and no label that was changed. If your answers are in another column, move "
            "them to reviewed_label. If every label is right, copy the labels there."
        )
    if len(answers) >= FEWEST and (answers == CANNOT_TELL).any() and not (answers == given).any():
        raise InputError(
            f"No review in {file} keeps its row's label, and some are blank. A blank means that you cannot tell. "
            "Where the label is right, repeat it."
        )


def _cells(table: pa.Table, name: str) -> pd.Series:
    return strings(table[find_column(table, name, COLUMNS)])


def _rows(index: np.ndarray, splits: np.ndarray, corpus: Corpus, source: object) -> np.ndarray:
    rows = np.full(len(index), NO_ROW)
    for split in np.unique(splits):
        known = source_rows(corpus, split)
        is_within = (splits == split) & (index >= 0) & (index < len(known))
        rows[is_within] = known[index[is_within]]
    if len(absent := np.flatnonzero(rows == NO_ROW)):
        raise InputError(
            f"{source} has a review of row {index[absent[0]]:,}, and the data has no such {splits[absent[0]]} row. "
            "Give the data that was reviewed. The rows are counted from 0."
        )
    return rows


def _answers(names: pd.Series, classes: np.ndarray, corpus: Corpus, source: object) -> np.ndarray:
    if len(unknown := np.flatnonzero((classes < 0) & (names != ""))):
        raise InputError(
            f"{source} gives a row the label {names[unknown[0]]!r}, which is no class of the data: "
            f"{examples(corpus.classes, 20)}. Where you cannot tell, or no class fits, leave the label blank."
        )
    return np.where(classes < 0, CANNOT_TELL, classes)


def _gathered(rows: np.ndarray, answers: np.ndarray, corpus: Corpus) -> Reviews:
    reviews = replace(Reviews.none(len(corpus.table)), is_checked=False)
    np.maximum.at(reviews.answers, rows, answers)
    _refuse_conflicts(rows[(answers >= 0) & (answers != reviews.answers[rows])], corpus)
    return reviews


def _refuse_conflicts(rows: np.ndarray, corpus: Corpus) -> None:
    if len(rows):
        raise InputError(f"The reviews give row {corpus.column('index')[rows[0]]:,} two different labels. Remove one.")
