"""Fitting a softmax of a few tables, each of which has a value for every row and class."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax


@dataclass(frozen=True)
class Term:
    """A table [row, class] times a weight, which has a normal prior. With `by_class`, each class has its own weight."""

    values: np.ndarray
    mean: float
    deviation: float
    by_class: bool = False

    @property
    def size(self) -> int:
        return self.values.shape[1] if self.by_class else 1


def fitted_softmax(terms: list[Term], rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """[row, class]: the softmax of the terms' sum, with the weights that best fit these rows' `targets`."""
    sizes = [term.size for term in terms]
    means = np.repeat([term.mean for term in terms], sizes).astype(float)
    deviations = np.repeat([term.deviation for term in terms], sizes)
    known = [term.values[rows] for term in terms]

    def logits(weights: np.ndarray, tables: list[np.ndarray]) -> np.ndarray:
        by_term = np.split(weights, np.cumsum(sizes)[:-1])
        return np.asarray(sum(own * table for own, table in zip(by_term, tables, strict=True)))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, departures = log_softmax(logits(weights, known), axis=1), (weights - means) / deviations
        errors = np.exp(logs) - targets
        by_class = [(errors * table).sum(axis=0) for table in known]
        slopes = [own if term.by_class else [own.sum()] for term, own in zip(terms, by_class, strict=True)]
        value = departures @ departures / 2 - (targets * logs).sum()
        return value, np.concatenate(slopes) + departures / deviations

    best = minimize(loss, means, jac=True, method="L-BFGS-B")
    return softmax(logits(best.x, [term.values for term in terms]), axis=1)
