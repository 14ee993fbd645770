"""The two halves of IRT's likelihood: subjects given items (`Counts`), and items given subjects (`ItemModel`).

Here an item is a slope a and an intercept -a b, because its log-likelihood is concave in those. A node is an ability at
which the likelihood is computed: a point of the grid, or one subject's estimate.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logsumexp

GRID = np.linspace(-6, 6, 121)
LOG_PRIOR = -(GRID**2) / 2 - logsumexp(-(GRID**2) / 2)  # Abilities are standard normal.
SHARP = 0.1  # A posterior narrower than the grid's step cannot be read off the grid.
MAX_SLOPE = 10.0  # An item that separates the subjects perfectly has no finite estimate.
SLOPE_PRIOR = 8.0  # A slope's prior is a Gamma, whose shape is one more than this. It peaks at the typical slope.
INTERCEPT_VARIANCE = 9.0  # An intercept's prior is normal, with mean 0.


class Items(NamedTuple):
    slope: np.ndarray
    intercept: np.ndarray

    def logits(self, abilities: np.ndarray) -> np.ndarray:
        """Shaped [ability, item]."""
        return abilities[:, None] * self.slope + self.intercept


class ItemMatrices(NamedTuple):
    """A symmetric 2 x 2 matrix for each item: the covariance of its two estimates, or their information."""

    slope: np.ndarray
    cross: np.ndarray
    intercept: np.ndarray


class Counts(NamedTuple):
    """How often each item was answered rightly, and how often it was asked: [subject, item], or [node, item]."""

    right: np.ndarray
    asked: np.ndarray

    def posterior(self, items: Items) -> tuple[np.ndarray, np.ndarray]:
        """Each subject's posterior over the grid, and each subject's marginal log-likelihood."""
        log_joint = np.outer(self.right @ items.slope, GRID) + (self.right @ items.intercept)[:, None]
        log_joint += self.asked @ log_expit(-items.logits(GRID)).T + LOG_PRIOR
        peak = log_joint.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(log_joint - peak, -300))  # Subnormal numbers would slow every later product.
        total = weights.sum(axis=1, keepdims=True)
        return weights / total, (peak + np.log(total))[:, 0]

    def at_nodes(self, posterior: np.ndarray) -> "Counts":
        """Each subject's answers, shared out among the grid's nodes by that subject's posterior."""
        return Counts(posterior.T @ self.right, posterior.T @ self.asked)

    def modes(self, items: Items, ability: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Take Newton's steps from `ability` toward each posterior's mode. Returns the mode, and the variance there."""
        for _ in range(steps):
            chance = expit(items.logits(ability))
            expected = self.asked * chance
            variance = 1 / ((expected * (1 - chance)) @ items.slope**2 + 1)
            gradient = self.right @ items.slope - expected @ items.slope - ability
            step = (variance * gradient).clip(-0.5, 0.5)
            ability = ability + step
            if abs(step).max() < 1e-5:
                break
        return ability, variance

    def abilities(self, items: Items) -> tuple[np.ndarray, np.ndarray]:
        """Each posterior's mean and standard deviation. Where the grid cannot hold it, its mode stands in."""
        posterior, _ = self.posterior(items)
        mean = posterior @ GRID
        variance = posterior @ GRID**2 - mean**2
        is_narrow = variance < SHARP**2
        reaches_the_edge = posterior[:, [0, -1]].sum(axis=1) > 1e-3
        off_grid = is_narrow | reaches_the_edge
        if off_grid.any():
            theirs = Counts(self.right[off_grid], self.asked[off_grid])
            mean[off_grid], variance[off_grid] = theirs.modes(items, mean[off_grid], steps=50)
        return mean, np.sqrt(variance)

    def laplace(self, items: Items, mode: np.ndarray, error: np.ndarray) -> np.ndarray:
        """Each subject's marginal log-likelihood by Laplace's approximation, which suits a narrow posterior."""
        logits = items.logits(mode)
        at_the_mode = (self.right * logits + self.asked * log_expit(-logits)).sum(axis=1)
        return at_the_mode - mode**2 / 2 + np.log(error)


@dataclass(frozen=True)
class ItemModel:
    prior: np.ndarray  # 1 for each item that has the prior, else 0
    shares_slope: bool  # One slope for all the items: the 1PL

    def typical_slope(self, items: Items) -> float:
        """The prior's peak: the mean slope, with one imaginary item at 1. A fixed peak would pin the whole scale."""
        return (self.prior @ items.slope + 1) / (self.prior.sum() + 1)

    def step(self, counts: Counts, nodes: np.ndarray, items: Items) -> tuple[Items, ItemMatrices]:
        """One bounded Newton step for every item at once, and the items' covariance if the abilities were known."""
        gradient, information = self._derivatives(counts, nodes, items)

        # The slope moves first, as if the intercept always followed it to its own best value.
        ratio = information.cross / information.intercept
        curvature = self._pooled(information.slope - ratio * information.cross)
        slope_step = self._pooled(gradient.slope - ratio * gradient.intercept) / curvature
        has_prior = self._pooled(self.prior) > 0
        lowest_slope = np.where(has_prior, items.slope / 2, -MAX_SLOPE)  # The prior allows only positive slopes.
        slope = (items.slope + slope_step.clip(-1, 1)).clip(lowest_slope, MAX_SLOPE)

        intercept_step = gradient.intercept / information.intercept - ratio * (slope - items.slope)
        intercept = items.intercept + intercept_step.clip(-2, 2)
        covariance = ItemMatrices(
            slope=1 / curvature,
            cross=-ratio / curvature,
            intercept=1 / information.intercept + ratio**2 / curvature,
        )
        return Items(slope, intercept), covariance

    def covariance(self, counts: Counts, items: Items, posterior: np.ndarray) -> ItemMatrices:
        """The items' covariance, allowing for the unknown abilities: the inverse of the observed information."""
        size = len(items.slope)
        information = self._observed_information(counts, items, posterior)
        if self.shares_slope:
            free_parameter = np.minimum(np.arange(2 * size), size)  # Every slope is the same one.
            from_free = np.eye(size + 1)[free_parameter]
        else:
            from_free = np.eye(2 * size)
        matrix = from_free @ np.linalg.pinv(from_free.T @ information @ from_free, hermitian=True) @ from_free.T
        variances = np.diag(matrix)
        return ItemMatrices(slope=variances[size:], cross=np.diag(matrix, size), intercept=variances[:size])

    def _observed_information(self, counts: Counts, items: Items, posterior: np.ndarray) -> np.ndarray:
        """One matrix for all the intercepts, and then all the slopes.

        By Louis's identity, it is the information if the abilities were known, less the posterior variance of each
        subject's gradient. That variance is the mean square, less the square of the mean.
        """
        _, known = self._derivatives(counts.at_nodes(posterior), GRID, items)
        typical = self.typical_slope(items)
        shared_peak = SLOPE_PRIOR * np.outer(self.prior, self.prior) / (self.prior.sum() + 1) / typical**2
        cross = np.diag(known.cross)
        information = np.block([[np.diag(known.intercept), cross], [cross, np.diag(known.slope) - shared_peak]])

        mean_gradients = np.zeros((len(posterior), len(information)))
        for node, mass, chance in zip(GRID, posterior.T, expit(items.logits(GRID)), strict=True):
            near = np.flatnonzero(mass > 1e-10)  # The subjects whose ability may be here
            residuals = counts.right[near] - counts.asked[near] * chance
            weighted = mass[near, None] * residuals
            information -= np.kron([[1, node], [node, node**2]], weighted.T @ residuals)
            mean_gradients[near] += np.hstack([weighted, node * weighted])
        return information + mean_gradients.T @ mean_gradients

    def _derivatives(self, counts: Counts, nodes: np.ndarray, items: Items) -> tuple[Items, ItemMatrices]:
        """The gradient of each item's log-posterior, and its information: the second derivatives, negated."""
        chance = expit(items.logits(nodes))
        expected = counts.asked * chance
        powers = nodes ** np.arange(3)[:, None]  # 1, the ability, and its square

        by_intercept, by_slope = powers[:2] @ (counts.right - expected)
        gradient = Items(
            slope=by_slope + self.prior * SLOPE_PRIOR * (1 / items.slope - 1 / self.typical_slope(items)),
            intercept=by_intercept - self.prior * items.intercept / INTERCEPT_VARIANCE,
        )
        of_intercept, cross, of_slope = powers @ (expected * (1 - chance))
        information = ItemMatrices(
            slope=of_slope + self.prior * SLOPE_PRIOR / items.slope**2,
            cross=cross,
            intercept=of_intercept + self.prior / INTERCEPT_VARIANCE,
        )
        return gradient, information

    def _pooled(self, values: np.ndarray) -> np.ndarray:
        """Where the items share a slope, each gets the sum over all of them."""
        return np.full_like(values, values.sum()) if self.shares_slope else values
