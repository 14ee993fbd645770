"""The two halves of IRT's likelihood: subjects given items, and items given subjects.

Here an item is a slope a and an intercept -a b, in which its likelihood is concave.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logsumexp

GRID = np.linspace(-6, 6, 121)
LOG_PRIOR = -(GRID**2) / 2 - logsumexp(-(GRID**2) / 2)
SHARP = 0.1  # A posterior narrower than the grid's step cannot be read off the grid.
MAX_SLOPE = 10.0  # An item that separates the subjects perfectly has no finite estimate.
SLOPE_PRIOR, INTERCEPT_VARIANCE = 8.0, 9.0  # a ~ a Gamma of shape 9 that peaks at the typical a; intercept ~ N(0, 9)

Variances = tuple[np.ndarray, np.ndarray, np.ndarray]  # Of each item's slope, of the two together, of its intercept


class Items(NamedTuple):
    slope: np.ndarray
    intercept: np.ndarray

    def logits(self, abilities: np.ndarray) -> np.ndarray:
        return abilities[:, None] * self.slope + self.intercept


class Answers(NamedTuple):
    """Counts shaped [subject, item]; or, summed over the posteriors, [node, item]."""

    right: np.ndarray
    asked: np.ndarray

    def posterior(self, items: Items) -> tuple[np.ndarray, np.ndarray]:
        """Each subject's posterior over the grid, and marginal log-likelihood."""
        joint = np.outer(self.right @ items.slope, GRID) + (self.right @ items.intercept)[:, None]
        joint += self.asked @ log_expit(-items.logits(GRID)).T + LOG_PRIOR
        peak = joint.max(1, keepdims=True)
        weights = np.exp(np.maximum(joint - peak, -300))  # Subnormal numbers would slow every product that follows.
        total = weights.sum(1, keepdims=True)
        return weights / total, (peak + np.log(total))[:, 0]

    def at_nodes(self, posterior: np.ndarray) -> "Answers":
        return Answers(posterior.T @ self.right, posterior.T @ self.asked)

    def modes(self, items: Items, ability: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Newton's steps from `ability` toward each posterior's mode, and the posterior's variance there."""
        for _ in range(steps):
            p = expit(items.logits(ability))
            expected = self.asked * p
            variance = 1 / ((expected * (1 - p)) @ items.slope**2 + 1)
            step = (variance * (self.right @ items.slope - expected @ items.slope - ability)).clip(-0.5, 0.5)
            ability = ability + step
            if abs(step).max() < 1e-5:
                break
        return ability, variance

    def abilities(self, items: Items) -> tuple[np.ndarray, np.ndarray]:
        """Each posterior's mean and standard deviation. Where the grid cannot hold it, its mode stands in."""
        posterior, _ = self.posterior(items)
        mean = posterior @ GRID
        variance = posterior @ GRID**2 - mean**2
        if (off := (variance < SHARP**2) | (posterior[:, [0, -1]].sum(1) > 1e-3)).any():
            mean[off], variance[off] = Answers(self.right[off], self.asked[off]).modes(items, mean[off], 50)
        return mean, np.sqrt(variance)

    def laplace(self, items: Items, mode: np.ndarray, error: np.ndarray) -> np.ndarray:
        """Each subject's marginal log-likelihood, when the posterior is narrow."""
        logits = items.logits(mode)
        return (self.right * logits + self.asked * log_expit(-logits)).sum(1) - mode**2 / 2 + np.log(error)


@dataclass(frozen=True)
class ItemModel:
    prior: np.ndarray  # 1 for each item that has the prior, else 0
    shared: bool  # One slope for all: the 1PL

    def typical(self, items: Items) -> float:
        """The prior's peak: the mean slope, with one imaginary item at 1. A fixed peak would pin the whole scale."""
        return (self.prior @ items.slope + 1) / (self.prior.sum() + 1)

    def step(self, counts: Answers, nodes: np.ndarray, items: Items) -> tuple[Items, Variances]:
        """One bounded Newton step for every item at once, and the items' variances if the abilities were known."""
        gradient, information = self._derivatives(counts, nodes, items)
        ratio = information[1] / information[0]
        curvature = self._pooled(information[2] - ratio * information[1])  # With the intercept profiled out
        slope = items.slope + (self._pooled(gradient[1] - ratio * gradient[0]) / curvature).clip(-1, 1)
        slope = slope.clip(np.where(self._pooled(self.prior) > 0, items.slope / 2, -MAX_SLOPE), MAX_SLOPE)
        intercept = items.intercept + (gradient[0] / information[0] - ratio * (slope - items.slope)).clip(-2, 2)
        return Items(slope, intercept), (1 / curvature, -ratio / curvature, 1 / information[0] + ratio**2 / curvature)

    def variances(self, answers: Answers, items: Items, posterior: np.ndarray) -> Variances:
        """From the observed information: that with known abilities, less the variance of the scores (Louis)."""
        size = len(items.slope)
        _, known = self._derivatives(answers.at_nodes(posterior), GRID, items)
        shared_peak = SLOPE_PRIOR * np.outer(self.prior, self.prior) / (self.prior.sum() + 1) / self.typical(items) ** 2
        intercepts, crosses, slopes = map(np.diag, known)
        information = np.block([[intercepts, crosses], [crosses, slopes - shared_peak]])
        mean_scores = np.zeros((len(posterior), 2 * size))
        for node, mass, p in zip(GRID, posterior.T, expit(items.logits(GRID)), strict=True):
            near = np.flatnonzero(mass > 1e-10)
            residuals = answers.right[near] - answers.asked[near] * p
            weighted = mass[near, None] * residuals
            information -= np.kron([[1, node], [node, node**2]], weighted.T @ residuals)
            mean_scores[near] += np.hstack([weighted, node * weighted])
        information += mean_scores.T @ mean_scores
        free = np.eye(size + 1)[np.minimum(np.arange(2 * size), size)] if self.shared else np.eye(2 * size)
        covariance = free @ np.linalg.pinv(free.T @ information @ free, hermitian=True) @ free.T
        return np.diag(covariance)[size:], np.diag(covariance, size), np.diag(covariance)[:size]

    def _derivatives(self, counts: Answers, nodes: np.ndarray, items: Items) -> tuple[np.ndarray, np.ndarray]:
        """Each item's gradient [intercept, slope] and information [intercept, cross, slope]."""
        p, powers = expit(items.logits(nodes)), nodes ** np.arange(3)[:, None]
        expected = counts.asked * p
        gradient, information = powers[:2] @ (counts.right - expected), powers @ (expected * (1 - p))
        gradient[0] -= self.prior * items.intercept / INTERCEPT_VARIANCE
        gradient[1] += self.prior * SLOPE_PRIOR * (1 / items.slope - 1 / self.typical(items))
        information[0] += self.prior / INTERCEPT_VARIANCE
        information[2] += self.prior * SLOPE_PRIOR / items.slope**2
        return gradient, information

    def _pooled(self, values: np.ndarray) -> np.ndarray:
        return np.full_like(values, values.sum()) if self.shared else values
