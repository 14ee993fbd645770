"""What a metric is computed from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np


def class_sizes(labels: np.ndarray, classes: int = 0) -> np.ndarray:
    """How many rows have each class, whether a row has one label or several."""
    return np.bincount(labels, minlength=classes) if labels.ndim == 1 else labels.sum(axis=0)


@dataclass(frozen=True)
class Answers:
    """What a model said about some rows, beside the truth.

    Attributes:
        labels: Class numbers; [row, class] of 0 and 1; or numbers in the user's own units.
        predictions: In the same form.
        classes: How many there are.
        probabilities: [row, class]. It is empty unless the metric reads them.
    """

    labels: np.ndarray
    predictions: np.ndarray
    classes: int = 0
    probabilities: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def made_up(cls, labels: np.ndarray, predictions: np.ndarray, classes: int, sureness: float = 0.6) -> Self:
        """Those of a model that is equally sure of every prediction."""
        is_predicted = _flags(predictions, classes)
        return cls(labels, predictions, classes, sureness * is_predicted + (1 - sureness) / classes)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> Self:
        probabilities = self.probabilities[rows] if self.probabilities.size else self.probabilities
        return type(self)(self.labels[rows], self.predictions[rows], self.classes, probabilities)

    @cached_property
    def is_true(self) -> np.ndarray:
        """[row, class]: whether the row has that label."""
        return _flags(self.labels, self.classes)

    @cached_property
    def outcomes(self) -> np.ndarray:
        """[3, row, class]: the hits, the misses and the false alarms."""
        is_true, is_predicted = self.is_true, _flags(self.predictions, self.classes)
        return np.stack([is_true & is_predicted, is_true & ~is_predicted, ~is_true & is_predicted])


def _flags(labels: np.ndarray, classes: int) -> np.ndarray:
    return labels > 0 if labels.ndim == 2 else labels[:, None] == np.arange(classes)
