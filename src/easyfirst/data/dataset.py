"""A data set in memory: a corpus, and its splits as lists of row numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from easyfirst.data.columns import examples
from easyfirst.data.corpus import TEST, TRAIN, VALIDATION, Corpus, label_array
from easyfirst.data.labels import untrained_note
from easyfirst.data.splits import SEED, carve, folds, sample
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.store import Entry

__all__ = ["Corpus", "Data"]

MOSTLY_DISTINCT = 0.9  # With a smaller share of distinct inputs or groups among the test rows, a note says so.


@dataclass(frozen=True)
class Data:
    """A corpus with its splits settled. `validation` may be empty, and a row that would leak is in no split."""

    corpus: Corpus
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    notes: tuple[str, ...] = ()  # Whole sentences that must stand beside every result

    @classmethod
    def split(
        cls, corpus: Corpus, validation: float, test: float, subset: int | None = None, folds: int = 1, fold: int = 0
    ) -> Self:
        """Carve the splits that the source lacks out of its training rows, and leave out the rows that would leak.

        With several `folds`, the test rows are those of this `fold`, in place of a share.
        """
        split = corpus.column("split").copy()
        if folds > 1:
            split[_test_folds(corpus, folds)[fold]] = TEST
        train_rows, validation_rows, test_rows = _carved(corpus, split, validation, 1 / folds if folds > 1 else test)
        supplied = corpus.column("split")
        # A supplied test row must not repeat any of the source's training rows, so `validation` does not move it.
        fitted = np.concatenate([train_rows, validation_rows[supplied[validation_rows] == TRAIN]])
        test_rows, test_notes = _without_leaks(corpus, test_rows, "test", fitted, "training")
        validation_rows, train_notes = _without_leaks(corpus, validation_rows, "validation", train_rows, "training")
        validation_rows, other_notes = _without_leaks(corpus, validation_rows, "validation", test_rows, "test")
        _refuse_too_few(corpus, train_rows, validation_rows, test_rows, needs_validation=validation > 0)
        coverage = _coverage_notes(corpus, train_rows, test_rows)
        notes = tuple(dict.fromkeys([*corpus.notes, *test_notes, *train_notes, *other_notes, *coverage]))
        return cls(corpus, train_rows, validation_rows, test_rows, notes).limited(subset)

    @classmethod
    def across(cls, folds: Sequence[Self]) -> Self:
        """To describe several folds at once: the first, with all their test rows laid end to end. It must not train."""
        first, tested = folds[0], np.concatenate([fold.test for fold in folds])
        if len(folds) == 1:
            return first
        corpus, trained = first.corpus, np.concatenate([fold.train for fold in folds])
        notes = [*corpus.notes, *_coverage_notes(corpus, trained, tested)]
        if unscored := np.sum(corpus.column("split") == TRAIN) - len(tested):
            notes.append(f"{unscored:,} rows are not scored, because they repeat a training row of their fold.")
        return replace(first, test=tested, notes=tuple(dict.fromkeys(notes)))

    def limited(self, subset: int | None) -> Self:
        """With only this many training rows. Smaller subsets lie within larger ones."""
        if subset is None:
            return self
        if not isinstance(subset, int) or not 4 <= subset <= len(self.train):
            raise InputError(f"data.subset={subset} must be a number of rows, from 4 to all {len(self.train):,}.")
        return replace(self, train=self.train[sample(self.strata[self.train], subset)])

    def with_noise(self, noise: Entry) -> Self:
        """With the labels that `noise` holds: those of the training rows, and perhaps of the validation rows."""
        validation = noise.array("validation") if "validation" in noise else None
        return self.relabelled(noise.array("labels"), validation)

    def relabelled(self, labels: np.ndarray, validation: np.ndarray | None = None) -> Self:
        """With these labels for the training rows, and any for the validation rows."""
        table, column = self.corpus.table, self.labels.copy()
        column[self.train] = labels
        if validation is not None:
            column[self.validation] = validation
        table = table.set_column(table.column_names.index("label"), "label", label_array(column))
        return replace(self, corpus=replace(self.corpus, table=table))

    def other_than(self, rows: np.ndarray, banned: np.ndarray) -> np.ndarray:
        """`rows`, less those that repeat a banned row or share a group with one."""
        return rows[~self.corpus.repeats(rows, banned) & ~self.corpus.shares_group(rows, banned)]

    def halves(self, rows: np.ndarray, seed: int = SEED) -> list[np.ndarray]:
        """The places among `rows` of two stratified halves, which part no copies and no group."""
        return folds(self.strata[rows], 2, seed, self.corpus.together[rows])

    @property
    def labels(self) -> np.ndarray:
        """Every row's class number, its value, or its 0 or 1 for each class: see `Corpus.labels`."""
        return self.corpus.labels

    @cached_property
    def strata(self) -> np.ndarray:
        """Every row's, going by the training rows."""
        return self.corpus.strata(self.train)

    @cached_property
    def train_key(self) -> str:
        """All that a difficulty may depend on."""
        return self._with_grouping(self.key_of(self.train), self.train)

    @cached_property
    def key(self) -> str:
        return self._with_grouping(self.rows_key, np.concatenate([self.train, self.validation, self.test]))

    @cached_property
    def rows_key(self) -> str:
        """Of each split's inputs and labels, however they are grouped."""
        return digest(self.key_of(self.train), self.key_of(self.validation), self.key_of(self.test))

    def key_of(self, rows: np.ndarray) -> str:
        shape = None if self.corpus.images is None else self.corpus.images.shape[1:]
        return digest(self.corpus.column("hash")[rows], self.labels[rows], len(self.corpus.classes), shape)

    def _with_grouping(self, key: str, rows: np.ndarray) -> str:
        numbers, groups = pd.factorize(self.corpus.together[rows])
        return key if len(groups) == len(rows) else digest(key, numbers)


def _test_folds(corpus: Corpus, count: int) -> list[np.ndarray]:
    """The rows of each. Any validation rows that the source gives serve every fold, and are never tested."""
    split = corpus.column("split")
    if TEST in split:
        raise InputError(
            f"folds={count} tests on every row in turn, and this data has test rows of its own. Leave folds= out; or "
            "give the training rows alone, or set data.split_column=false."
        )
    pool = np.flatnonzero(split == TRAIN)
    return [pool[places] for places in folds(corpus.strata(pool)[pool], count, SEED, corpus.together[pool])]


def _carved(corpus: Corpus, split: np.ndarray, validation: float, test: float) -> list[np.ndarray]:
    """The rows of each of SPLITS. `validation` and `test` are the shares to carve where `split` has none."""
    if not isinstance(validation, int | float) or not 0 <= validation < 1:
        raise InputError(
            f"validation={validation} must be a share of the rows, from 0 to below 1. For a tenth of them, give "
            "validation=0.1 in Python, or data.validation=0.1 in a command."
        )
    if not isinstance(test, int | float) or not 0 < test < 1 - validation:
        raise InputError(
            f"data.validation={validation} and data.test={test} must be shares of the rows that add up to less "
            "than 1, and data.test must be above 0."
        )
    left = 1.0
    for code, share in (TEST, test), (VALIDATION, validation):
        if share and code not in corpus.column("split"):
            if code not in split:  # Otherwise it is a fold.
                pool = np.flatnonzero(split == TRAIN)
                taken = carve(corpus.strata(pool)[pool], corpus.together[pool], share / left, SEED + code)
                split[pool[taken]] = code
            left -= share
    return [np.flatnonzero(split == code) for code in (TRAIN, VALIDATION, TEST)]


def _without_leaks(
    corpus: Corpus, rows: np.ndarray, name: str, others: np.ndarray, others_name: str
) -> tuple[np.ndarray, list[str]]:
    """`rows`, less those that `others` would give away; and a sentence for each cause."""
    repeats = corpus.repeats(rows, others)
    grouped = corpus.shares_group(rows, others) & ~repeats
    kept = rows[~repeats & ~grouped]
    causes = {f"repeat a {others_name} row": repeats.sum(), f"share a group with a {others_name} row": grouped.sum()}
    causes = {cause: count for cause, count in causes.items() if count}
    if causes and not len(kept):
        ungroup = " If a model may train on the groups that it is scored on, set data.group_column=false."
        raise InputError(
            f"All {len(rows):,} {name} rows {' or '.join(causes)}, so none can be scored. Supply other {name} rows, "
            "or have them carved from the training rows: give data.path= the training file alone, or set "
            f"data.split_column=false.{ungroup if grouped.any() else ''}"
        )
    notes = [
        f"{count:,} of the {len(rows):,} {name} rows are not scored, because they {cause}."
        for cause, count in causes.items()
    ]
    return kept, notes


def _refuse_too_few(
    corpus: Corpus, train: np.ndarray, validation: np.ndarray, test: np.ndarray, needs_validation: bool
) -> None:
    if len(train) >= 4 and len(test) >= 2 and (len(validation) or not needs_validation):
        return
    sizes = f"{len(train)} for training, {len(validation)} for validation and {len(test)} for testing"
    if corpus.groups is not None and not pd.Index(corpus.groups[train]).is_unique:
        raise InputError(
            f"The {len(np.unique(corpus.groups)):,} groups are too few to split: they give rows as {sizes}. Each "
            "split needs a group, and each class must keep one for training. Add groups, or set data.group_column "
            "to another column, or to false."
        )
    if not corpus.classes:
        raise InputError(f"Too few distinct rows: {sizes}. Add rows.")
    raise InputError(
        f"Too few distinct rows: {sizes}, in {len(corpus.classes):,} classes. Add rows (a class needs two to be "
        "tested at all), or check that data.label_column names the labels."
    )


def _coverage_notes(corpus: Corpus, train: np.ndarray, test: np.ndarray) -> list[str]:
    """What a score on these test rows does not show."""
    classes = np.array(corpus.classes, object)
    present = corpus.class_sizes(np.arange(len(corpus.table))) > 0
    notes = untrained_note(classes[present & (corpus.class_sizes(train) == 0)].tolist())
    if len(untested := classes[present & (corpus.class_sizes(test) == 0)]):
        notes.append(f"No test row has the label {examples(untested, 10)}, so the results say nothing about such rows.")
    distinct = np.count_nonzero(np.bincount(corpus.together[test]))
    if distinct < MOSTLY_DISTINCT * len(test):
        units = "distinct inputs" if corpus.groups is None else "independent groups"
        notes.append(f"The {len(test):,} test rows hold only {distinct:,} {units}. The intervals allow for that.")
    if corpus.blank.any():
        notes.append(
            f"{corpus.blank.sum():,} of the {len(corpus.blank):,} texts are blank, including "
            f"{corpus.blank[test].sum():,} of the {len(test):,} test rows. A model can only guess their labels."
        )
    return notes
