"""Scoring every row by a model that was not trained on it."""

from collections.abc import Callable, Sequence

import numpy as np

from easyfirst.auditing.noise import estimate

# Given every row's label, the rows to train on and the rows to score, it returns their scores. There is a column for
# each class that the training rows have.
Model = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def held_out_scores(models: Sequence[Model], labels: np.ndarray, classes: int, folds: np.ndarray) -> np.ndarray:
    """[row, class], by the one of the models that agrees most often with the labels.

    A model learns systematic errors too, and then fails to see them. So all the rows are scored a second time, by
    models that are trained without the flagged ones.
    """
    every_row = np.ones(len(labels), bool)
    tried = [(model, _across_folds(model, labels, classes, folds, every_row)) for model in models]
    model, scores = max(tried, key=lambda each: np.mean(each[1].argmax(axis=1) == labels))
    flagged = estimate(scores, labels).flagged
    if not flagged.any():
        return scores
    return _across_folds(model, labels, classes, folds, ~flagged)


def _across_folds(model: Model, labels: np.ndarray, classes: int, folds: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    scores = np.zeros((len(labels), classes), np.float32)
    for fold in np.unique(folds):
        held, train = np.flatnonzero(folds == fold), np.flatnonzero((folds != fold) & trusted)
        known = np.unique(labels[train])
        if len(known) > 1:  # A model of one class has nothing to say.
            own = model(labels, train, held)
            scores[held] = own.min(axis=1, keepdims=True)  # For the classes that it has never seen
            scores[np.ix_(held, known)] = own
    return scores
