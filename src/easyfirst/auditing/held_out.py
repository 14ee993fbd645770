"""Scoring every row by a model that was not trained on it."""

from collections.abc import Callable, Sequence

import numpy as np

from easyfirst.auditing.noise import estimate
from easyfirst.data import splits
from easyfirst.workers import map_in_workers

FOLDS = 5
ROWS_A_WORKER = 1_000  # At least. Fewer are scored sooner than a worker starts.

# Given every row's label, the rows to train on and the rows to score, it returns their scores. There is a column for
# each class that the training rows have.
Model = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
Scorer = Callable[[np.ndarray], np.ndarray]  # Given every row's label, it returns held-out scores [row, class].


def fold_numbers(labels: np.ndarray, together: np.ndarray, count: int = FOLDS, draw: int = 0) -> np.ndarray:
    """Each row's fold, from 0. Rows with one number in `together` share a fold, and each class is spread evenly."""
    numbers = np.empty(len(labels), np.int64)
    for number, rows in enumerate(splits.folds(labels, count, splits.SEED + draw, together)):
        numbers[rows] = number
    return numbers


def best_scores(scorers: Sequence[Scorer], labels: np.ndarray) -> np.ndarray:
    """[row, class], by the first of the scorers, unless a later one clearly agrees more often with the labels."""
    scores = scorers[0](labels)
    for other in scorers[1:]:
        its_scores = other(labels)
        if _is_clearly_better(its_scores.argmax(axis=1) == labels, scores.argmax(axis=1) == labels):
            scores = its_scores
    return scores


def fold_scores(model: Model, folds: np.ndarray, classes: int, labels: np.ndarray) -> np.ndarray:
    """A model learns systematic errors too. So the rows are scored again, by models that lack the flagged ones."""
    scores = _across_folds(model, labels, classes, folds, np.ones(len(labels), bool))
    flagged = estimate(scores, labels).flagged
    return _across_folds(model, labels, classes, folds, ~flagged) if flagged.any() else scores


def _is_clearly_better(agrees: np.ndarray, other_agrees: np.ndarray) -> bool:
    """By two standard errors. With uneven classes, a few rows would otherwise decide."""
    wins, losses = np.sum(agrees & ~other_agrees), np.sum(other_agrees & ~agrees)
    return bool(wins - losses > 2 * np.sqrt(wins + losses))


def _across_folds(model: Model, labels: np.ndarray, classes: int, folds: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    def score_fold(fold: int) -> np.ndarray:
        held, train = np.flatnonzero(folds == fold), np.flatnonzero((folds != fold) & trusted)
        scores, known = np.zeros((len(held), classes), np.float32), np.unique(labels[train])
        if len(known) > 1:  # A model of one class has nothing to say.
            own = model(labels, train, held)
            scores[:] = own.min(axis=1, keepdims=True)  # For the classes that it has never seen
            scores[:, known] = own
        return scores

    numbers = np.unique(folds).tolist()
    every_score = np.empty((len(labels), classes), np.float32)
    for fold, scores in zip(numbers, map_in_workers(score_fold, numbers, len(labels) // ROWS_A_WORKER), strict=True):
        every_score[folds == fold] = scores
    return every_score
