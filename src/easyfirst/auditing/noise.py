"""From held-out scores to the chance that each label is wrong.

The model is that a row has a true class k, with a probability p(k) that its scores give, and that someone then wrote
down label j with the probability transition[k, j]. Both parts are fitted to the given labels, by maximum likelihood.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from easyfirst.training.cost import Cost

ROUNDS = 4  # Of fitting the probabilities and then the transition matrix
EM_STEPS = 15  # In each round
STRENGTH = 30
TINY = 1e-12
NO_COST = Cost(updates=0, seconds=0.0)


@dataclass(frozen=True)
class LabelAudit:
    """What an audit finds. Classes are numbers from 0.

    Attributes:
        labels: Each row's given label.
        soft_labels: [row, class]: the chance of each true class, in view of both the row's scores and its label.
        transition: [true class, given label]: the chance that a row of that class has that label.
        cost: What scoring the rows took. Only a network takes updates.
        key: The name of the scores in the store, if they are kept there.
    """

    labels: np.ndarray
    soft_labels: np.ndarray
    transition: np.ndarray
    cost: Cost = NO_COST
    key: str = ""

    @property
    def probability_wrong(self) -> np.ndarray:
        others = self.soft_labels.copy()
        others[np.arange(len(self.labels)), self.labels] = 0
        return others.sum(axis=1).clip(max=1)

    @property
    def flagged(self) -> np.ndarray:
        """A mask of the rows whose label is more likely wrong than right."""
        return self.probability_wrong > 0.5

    @property
    def suggested(self) -> np.ndarray:
        """For a flagged row, the likeliest other class. Any other row keeps its label."""
        others = self.soft_labels.copy()
        others[np.arange(len(self.labels)), self.labels] = -1
        return np.where(self.flagged, others.argmax(axis=1), self.labels)

    @property
    def share_wrong(self) -> float:
        """The expected share of wrong labels, among flagged and other rows alike."""
        return float(self.probability_wrong.mean())


def estimate(scores: np.ndarray, labels: np.ndarray) -> LabelAudit:
    """Judge each label."""
    scores = np.asarray(scores, np.float64)
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores = scores / max(scores.std(), TINY)
    classes = scores.shape[1]
    best = minimize(
        lambda x: _loss(scores, labels, x[0], _one_rate(x[1], classes)), [1, 0.1], bounds=[(0, 100), (1e-4, 0.5)]
    )
    scale, transition = best.x[0], _one_rate(best.x[1], classes)
    for _ in range(ROUNDS):
        p = softmax(scale * scores, axis=1)
        for _ in range(EM_STEPS):
            counts = _soft_labels(p, transition, labels).T @ np.eye(classes)[labels]
            counts += STRENGTH * _one_rate(1 - np.trace(counts) / len(labels), classes)
            transition = counts / counts.sum(axis=1, keepdims=True)
        scale = minimize(lambda x, t=transition: _loss(scores, labels, x[0], t), [scale], bounds=[(0, 100)]).x[0]
    return LabelAudit(labels, _soft_labels(softmax(scale * scores, axis=1), transition, labels), transition)


def _one_rate(rate: float, classes: int) -> np.ndarray:
    transition = np.full((classes, classes), rate / (classes - 1))
    np.fill_diagonal(transition, 1 - rate)
    return transition


def _loss(scores: np.ndarray, labels: np.ndarray, scale: float, transition: np.ndarray) -> float:
    return -np.log((softmax(scale * scores, axis=1) * transition.T[labels]).sum(axis=1) + TINY).mean()


def _soft_labels(probabilities: np.ndarray, transition: np.ndarray, labels: np.ndarray) -> np.ndarray:
    joint = probabilities * transition.T[labels]
    return joint / joint.sum(axis=1, keepdims=True)
