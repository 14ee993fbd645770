"""A model of how labels go wrong, fitted to held-out scores.

A row has a true class k, with a probability p(k) that follows from its scores. It is then given the label j
with the probability transition[k, j]. Both parts are fitted to the labels, by maximum likelihood.

Most entries of the transition matrix follow one rate, since a free matrix would mistake similar classes for wrong
labels. A pair of classes gets a rate of its own only where the labels plainly call for one. Every pair gets
one only where there are rows enough to show that they differ. With one rate, a wrong label is either a random
row's, or that of a class which looks alike.
"""

from copy import copy
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csc_array

LEAST_RATE, MOST_RATE = 0.001, 0.9
OFFSET_SPREAD = 3.0  # The standard deviation of the prior on each class's offset
EVIDENCE = 2.0  # Two fits whose log-likelihoods are closer than this fit equally well.
FIRST_ROUNDS, LAST_ROUNDS = 2, 10
EM_STEPS = 10  # In each round
ALIKE = 0.9  # Where errors go to classes that look alike, this share of them do.
TINY = 1e-12
LOWEST_LOGIT = -30.0  # The highest is about 0. A lower one would count for nothing, and slow the arithmetic.


class NoiseModel:
    """p is the softmax of the scores, times a scale, plus an offset for each class."""

    def __init__(self, scores: np.ndarray, labels: np.ndarray, least_scale: float = 0) -> None:
        """`scores` must have a standard deviation of about 1."""
        # Each row's highest score becomes 0, so that no exponential overflows. 32 bits make the fit twice as quick.
        self.scores = (scores - scores.max(axis=1, keepdims=True)).astype(np.float32)
        self.labels, self.least_scale = labels, least_scale
        self.rows, self.classes = scores.shape
        self.shares = np.bincount(labels, minlength=self.classes) / self.rows
        self.errors = np.tile(self.shares, (self.classes, 1))  # [true class, label] for a row whose label is drawn anew
        self.calibration = np.append(max(1.0, least_scale), np.zeros(self.classes))  # The scale, and then the offsets
        self.rate = LEAST_RATE
        self.paid = 0.0  # The price of the pairs that have a rate of their own
        self.transition = self._at_rate(self.rate)

    def fitted(self) -> Self:
        """The best of four fits: one rate of either kind, some pairs' own rates besides, and a free matrix."""
        self._fit_one_rate()
        free = copy(self)  # Fitting replaces the arrays, and never writes to them.
        free._fit_every_pair(FIRST_ROUNDS)
        some = copy(free)
        some._keep_pairs_that_pay()
        alike = copy(self)
        alike._fit_lookalikes()
        best = max([self, alike, some, free], key=lambda model: model.merit)
        if best is free:
            free._fit_every_pair(LAST_ROUNDS)
        return best

    @property
    def probabilities(self) -> np.ndarray:
        """[row, class]: the chance of each true class, given the row's scores alone."""
        return self._probabilities(self.calibration)

    @property
    def soft_labels(self) -> np.ndarray:
        """[row, class]: the chance of each true class, given the row's scores and its label."""
        joint = (self.probabilities + TINY) * self.transition.T[self.labels]
        return joint / joint.sum(axis=1, keepdims=True)

    @property
    def merit(self) -> float:
        """The log-likelihood, less the price of the pairs that have a rate of their own."""
        return -self.rows * self._loss(self.calibration, self.transition)[0] - self.paid

    @property
    def evidence(self) -> float:
        """The log-likelihood that the scores add to that of the classes' shares alone, less the pairs' price."""
        ratios = self._likelihoods(self.probabilities, self.transition) / self.shares[self.labels]
        return float(np.log(ratios).sum() - self.paid)

    @property
    def _price(self) -> float:
        """Of a parameter by BIC, and of choosing it from among all the pairs."""
        return np.log(self.rows) / 2 + np.log(self.classes * (self.classes - 1))

    def _fit_one_rate(self) -> None:
        """Scores that know nothing fit every rate equally well, so a rate must earn its place."""
        loss_if_clean, calibration_if_clean = self._calibrate(), self.calibration

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            return self._loss(values[1:], self._at_rate(values[0]))

        bounds = [(LEAST_RATE, MOST_RATE), *self._calibration_bounds]
        best = minimize(loss, np.append(0.1, self.calibration), jac=True, bounds=bounds, tol=1e-6)
        if (loss_if_clean - best.fun) * self.rows > EVIDENCE:
            self.rate, self.calibration = best.x[0], best.x[1:]
        else:
            self.rate, self.calibration = LEAST_RATE, calibration_if_clean
        self.transition = self._at_rate(self.rate)

    def _fit_lookalikes(self) -> None:
        """Two classes look alike as often as the scores hesitate between them."""
        probabilities = self.probabilities
        alike = (probabilities.T @ probabilities + TINY) * (1 - np.eye(self.classes))
        self.errors = ALIKE * alike / alike.sum(axis=1, keepdims=True) + (1 - ALIKE) * self.shares
        self._fit_one_rate()
        self.paid = self._price if self.classes > 2 else np.inf  # Two classes have no choice of errors.

    def _fit_every_pair(self, rounds: int) -> None:
        """No pair is picked out, so each costs only 1, as in AIC. Many rows of few classes can afford that."""
        own_rate = ~np.eye(self.classes, dtype=bool)
        for _ in range(rounds):
            self._refit(own_rate)
        self.paid = self._price + own_rate.sum()

    def _keep_pairs_that_pay(self) -> None:
        own_rate = ~np.eye(self.classes, dtype=bool)
        for _ in range(FIRST_ROUNDS):
            own_rate &= self._gains() > self._price
            self._refit(own_rate)
        self.paid = self._price * max(1, own_rate.sum())  # With no pair, it must not stand in for the one rate.

    def _refit(self, own_rate: np.ndarray) -> None:
        """Fit the transition matrix by EM, and then the calibration. Pairs outside `own_rate` share one rate."""
        probabilities = self._probabilities(self.calibration)
        shared = ~own_rate & ~np.eye(self.classes, dtype=bool)
        for _ in range(EM_STEPS):
            # The sums of the rows' soft labels, [true class, given label]
            weights = 1 / self._likelihoods(probabilities, self.transition)
            counts = self.transition * self._sums_by_label(probabilities, weights).T
            sizes = counts.sum(axis=1, keepdims=True) + 1  # As if each class had one more row, with the right label
            if shared.any():
                rate = counts[shared].sum() / max((sizes * self.shares)[shared].sum(), TINY)
                self.rate = np.clip(rate, LEAST_RATE, MOST_RATE)
            errors = np.where(own_rate, counts / sizes, shared * self.rate * self.shares)
            transition = errors + np.diag((1 - errors.sum(axis=1)).clip(min=LEAST_RATE))
            self.transition = transition / transition.sum(axis=1, keepdims=True)
        self._calibrate()

    def _gains(self) -> np.ndarray:
        """[true class, given label]: the log-likelihood that would be lost if the pair went back to the one rate."""
        probabilities, labels = self._probabilities(self.calibration), self.labels
        relative = probabilities / self._likelihoods(probabilities, self.transition)[:, None]
        excess = (self.transition - self._at_rate(self.rate)).clip(min=0)
        # The pair's given label would become less likely, and its true class's own label more so.
        of_given_label = np.log((1 - relative * excess.T[labels]).clip(min=TINY))
        of_true_class = np.log1p(relative[np.arange(self.rows), labels, None] * excess[labels])
        return -self._sums_by_label(of_given_label).T - self._sums_by_label(of_true_class)

    def _calibrate(self) -> float:
        """Fit the scale and the offsets to the present transition matrix, and return the loss."""

        def loss(calibration: np.ndarray) -> tuple[float, np.ndarray]:
            value, slopes = self._loss(calibration, self.transition)
            return value, slopes[1:]

        best = minimize(loss, self.calibration, jac=True, bounds=self._calibration_bounds, tol=1e-6)
        self.calibration = best.x
        return best.fun

    def _loss(self, calibration: np.ndarray, transition: np.ndarray) -> tuple[float, np.ndarray]:
        """The labels' mean negative log-likelihood; and its slopes by the one rate, the scale and the offsets."""
        probabilities, offsets = self._probabilities(calibration), calibration[1:]
        joint = self._chances_of_labels(transition)
        joint *= probabilities
        likelihoods = _row_sums(joint) + TINY
        value = -np.log(likelihoods, dtype=np.float64).sum() + (offsets**2).sum() / (2 * OFFSET_SPREAD**2)

        own = probabilities[np.arange(self.rows), self.labels]
        by_rate = ((own - self._likelihoods(probabilities, self.errors)) / likelihoods).sum()
        joint /= likelihoods[:, None]
        by_logit = np.subtract(probabilities, joint, out=joint)
        by_scale = np.einsum("rc,rc->r", by_logit, self.scores).sum(dtype=np.float64)
        by_offsets = np.einsum("rc->c", by_logit) + offsets / OFFSET_SPREAD**2
        slopes = np.concatenate([[by_rate, by_scale], by_offsets])
        return value / self.rows, slopes / self.rows

    @property
    def _calibration_bounds(self) -> list[tuple[float | None, float | None]]:
        return [(self.least_scale, self.least_scale + 100), *[(None, None)] * self.classes]

    def _at_rate(self, rate: float) -> np.ndarray:
        """This share of the labels are drawn anew. Where each is a random row's, a rare one is not more suspect."""
        return (1 - rate) * np.eye(self.classes) + rate * self.errors

    def _probabilities(self, calibration: np.ndarray) -> np.ndarray:
        """The softmax, worked out in one array, since the fit spends most of its time here."""
        scale, offsets = calibration[0], calibration[1:]
        values = np.float32(scale) * self.scores
        values += (offsets - offsets.max()).astype(np.float32)
        np.maximum(values, LOWEST_LOGIT, out=values)
        np.exp(values, out=values)
        values /= _row_sums(values)[:, None]
        return values

    def _chances_of_labels(self, transition: np.ndarray) -> np.ndarray:
        """[row, true class]: the chance that a row of that class would have this row's label."""
        return transition.T.astype(np.float32, order="C").take(self.labels, axis=0)

    def _likelihoods(self, probabilities: np.ndarray, transition: np.ndarray) -> np.ndarray:
        return np.einsum("rc,rc->r", probabilities, self._chances_of_labels(transition)) + TINY

    def _sums_by_label(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """From [row, class] to [given label, class]. `weights` has one for each row."""
        weights = np.ones(self.rows) if weights is None else weights.astype(np.float64)  # For sums of many rows
        by_label = csc_array((weights, self.labels, np.arange(self.rows + 1)), (self.classes, self.rows))
        return by_label @ values


def _row_sums(values: np.ndarray) -> np.ndarray:
    """Over short rows, this is several times as quick as `sum`."""
    return np.einsum("rc->r", values)
