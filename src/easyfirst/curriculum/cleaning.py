"""Cleaning: what to do about the labels that an audit doubts.

A function asks for what it needs by its parameters' names: `rng`, or any that study/evidence.py gives. `flagged` is a
mask of the rows, and `soft_labels` is each row's chance of each true class. `reviews` has the class that a reviewer
gave each row, or -1, and `votes` each row's count of votes for each class.
"""

from typing import NamedTuple

import numpy as np

from easyfirst.checks import positive_number
from easyfirst.data.votes import shares


class Cleaned(NamedTuple):
    """All but `rows` are for every row, kept or not. `soft_labels` or `labels` are learned in place of their own."""

    rows: np.ndarray  # The numbers of the rows to train on
    soft_labels: np.ndarray | None = None  # [row, class]
    labels: np.ndarray | None = None  # Class numbers
    weights: np.ndarray | None = None  # Of the rows' losses. Only their ratios count.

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
        if (weights := self.weights) is not None and not (
            weights.shape == (count,) and np.isfinite(weights).all() and weights.min() >= 0 and weights[rows].any()
        ):
            return f"with {count:,} weights, each 0 or more, and not all 0"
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


def downweight(probability_wrong: np.ndarray, power: float = 4) -> Cleaned:
    """Every row stays, and weighs by the chance that its label is right. A higher `power` trusts fewer rows.

    >>> downweight(np.array([0.0, 0.5, 1.0])).weights.tolist()
    [1.0, 0.0625, 0.0]
    """
    weights = (1 - probability_wrong) ** positive_number(power, "clean.power")
    return Cleaned(np.arange(len(weights)), weights=weights)


def drop_at_random(flagged: np.ndarray, rng: np.random.Generator) -> Cleaned:
    """The control: leave out as many rows as are flagged, whichever they are."""
    return drop_flagged(rng.permutation(flagged))


def relabel(soft_labels: np.ndarray, reviews: np.ndarray) -> Cleaned:
    """Every row takes its likeliest class, by the audit that the reviews have recalibrated."""
    return correct_reviewed(soft_labels.argmax(axis=1), reviews)


def correct_reviewed(labels: np.ndarray, reviews: np.ndarray) -> Cleaned:
    """A control: only the reviewed rows take other labels."""
    return Cleaned(np.arange(len(labels)), labels=np.where(reviews >= 0, reviews, labels))


def reviewed_only(labels: np.ndarray, reviews: np.ndarray) -> Cleaned:
    """A control: train on the reviewed rows alone."""
    return correct_reviewed(labels, reviews)._replace(rows=np.flatnonzero(reviews >= 0))


def soft_votes(labels: np.ndarray, votes: np.ndarray) -> Cleaned:
    """Every row learns its votes' shares. One that has no votes learns its label."""
    counts = np.where(votes.any(axis=1, keepdims=True), votes, np.eye(votes.shape[1])[labels])
    return Cleaned(np.arange(len(labels)), shares(counts))


def consensus(votes: np.ndarray, soft_labels: np.ndarray) -> Cleaned:
    """Every row learns its chance of each class, in view of its votes, of who cast them, and of its input."""
    return Cleaned(np.arange(len(votes)), soft_labels)
