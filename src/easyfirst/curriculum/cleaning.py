"""Cleaning: what to do about the labels that an audit doubts.

A function asks for what it needs by its parameters' names: `rng`, or any that study/evidence.py gives. `flagged` is a
mask of the rows, and `soft_labels` is each row's chance of each true class.
"""

from typing import NamedTuple

import numpy as np


class Cleaned(NamedTuple):
    """`soft_labels` and `labels` are for all the rows, kept or not. Either is learned in place of their own labels."""

    rows: np.ndarray  # The numbers of the rows to train on
    soft_labels: np.ndarray | None = None  # [row, class]
    labels: np.ndarray | None = None  # Class numbers

    @property
    def likeliest_labels(self) -> np.ndarray | None:
        if self.soft_labels is not None:
            return np.argmax(self.soft_labels, axis=1)
        return None if self.labels is None else np.asarray(self.labels, np.int64)

    def fault(self, count: int, classes: int) -> str | None:
        """What it should have been, for so many rows and classes, unless it is."""
        rows, soft_labels = self.rows, self.soft_labels
        if rows.ndim != 1 or rows.dtype.kind not in "iu" or not np.isin(rows, np.arange(count)).all() or len(rows) < 2:
            return f"that keeps two rows or more, by their numbers from 0 to {count - 1:,}"
        if len(np.unique(rows)) < len(rows):
            return "that names each row once"
        if soft_labels is not None and (self.labels is not None or soft_labels.shape != (count, classes)):
            return f"with no labels=, and soft labels shaped [{count}, {classes}]"
        if soft_labels is not None and not ((soft_labels >= 0).all() and np.allclose(soft_labels.sum(1), 1, atol=0.01)):
            return "whose soft labels are chances: none below 0, and each row's adding up to 1"
        if self.labels is not None and (
            np.shape(self.labels) != (count,) or not np.isin(self.labels, range(classes)).all()
        ):
            return f"with {count:,} labels, each a class's number from 0 to {classes - 1}"
        return None


def drop_flagged(flagged: np.ndarray) -> Cleaned:
    """Leave the flagged rows out."""
    return Cleaned(np.flatnonzero(~flagged))


def soften_flagged(labels: np.ndarray, flagged: np.ndarray, soft_labels: np.ndarray) -> Cleaned:
    """A flagged row learns the audit's chance of each class. Any other row learns its own label."""
    targets = np.zeros(soft_labels.shape, np.float32)
    targets[np.arange(len(labels)), labels] = 1
    targets[flagged] = soft_labels[flagged]
    return Cleaned(np.arange(len(labels)), targets)


def drop_at_random(flagged: np.ndarray, rng: np.random.Generator) -> Cleaned:
    """The control: leave out as many rows as are flagged, whichever they are."""
    return drop_flagged(rng.permutation(flagged))
