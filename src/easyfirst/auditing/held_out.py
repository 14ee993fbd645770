"""Scoring every row by a model that has not seen it."""

from collections.abc import Callable

import numpy as np

from easyfirst.auditing.noise import estimate

# Given every row's label, the rows to train on and the rows to score, it returns their scores. There is a column for
# each class that the training rows have.
Model = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def held_out_scores(model: Model, labels: np.ndarray, classes: int, folds: np.ndarray, cleanings: int) -> np.ndarray:
    """[row, class]. Each cleaning scores all the rows again, by models that do without the flagged ones."""
    scores = _across_folds(model, labels, classes, folds, trusted=np.ones(len(labels), bool))
    for _ in range(cleanings):
        scores = _across_folds(model, labels, classes, folds, trusted=~estimate(scores, labels).flagged)
    return scores


def _across_folds(model: Model, labels: np.ndarray, classes: int, folds: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    scores = np.zeros((len(labels), classes), np.float32)
    for fold in np.unique(folds):
        held, train = np.flatnonzero(folds == fold), np.flatnonzero((folds != fold) & trusted)
        known = np.unique(labels[train])
        if len(known) > 1:
            own = model(labels, train, held)
            scores[held] = own.min(axis=1, keepdims=True)
            scores[np.ix_(held, known)] = own
    return scores
