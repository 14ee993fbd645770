"""The 1PL and 2PL models, P(correct) = sigmoid(a (theta - b)) with theta ~ N(0, 1), by marginal maximum likelihood.

Answers are [subject, item]: 1 right, 0 wrong, NaN not asked. Inside, an item is a slope a and an intercept -a b,
in which its likelihood is concave. docs/irt.md explains the priors and the two kinds of E-step.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, logsumexp, ndtr

from easyfirst.messages import InputError

GRID = np.linspace(-6, 6, 121)
LOG_PRIOR = -(GRID**2) / 2 - logsumexp(-(GRID**2) / 2)
SHARP = 0.1  # A posterior narrower than the grid's step cannot be read off the grid.
MAX_SLOPE = 10.0  # An item that separates the subjects perfectly has no finite estimate.
FEW_ANSWERS, FEW_OF_A_KIND = 200, 5  # Below these, an item gets the prior.
SLOPE_PRIOR, INTERCEPT_VARIANCE = 8.0, 9.0  # a ~ a Gamma of shape 9 that peaks at the typical a; intercept ~ N(0, 9)
MAX_JOINT_ITEMS = 500  # With more, standard errors take the abilities as known.


@dataclass(frozen=True)
class Abilities:
    mean: np.ndarray  # Of each subject's posterior
    error: np.ndarray

    @property
    def percentile(self) -> np.ndarray:
        return 100 * ndtr(self.mean)


@dataclass(frozen=True)
class Scale:
    """Items with known parameters."""

    discrimination: np.ndarray
    difficulty: np.ndarray

    def probability(self, ability: ArrayLike) -> np.ndarray:
        """[ability, item]"""
        return expit(self.discrimination * (np.asarray(ability)[..., None] - self.difficulty))

    def information(self, ability: ArrayLike) -> np.ndarray:
        """[ability, item]"""
        p = self.probability(ability)
        return self.discrimination**2 * p * (1 - p)

    def abilities(self, answers: ArrayLike) -> Abilities:
        """For any patterns of answers to these items."""
        right, asked = _checked(np.atleast_2d(np.asarray(answers)))
        if right.shape[1] != len(self.difficulty):
            raise InputError(f"The scale has {len(self.difficulty)} items, but the answers have {right.shape[1]}.")
        return _abilities(right, asked, self.discrimination, -self.discrimination * self.difficulty)


@dataclass(frozen=True)
class Fit(Scale):
    discrimination_error: np.ndarray
    difficulty_error: np.ndarray
    has_prior: np.ndarray
    subjects: Abilities
    log_likelihood: float
    converged: bool


class _Curvature(NamedTuple):
    """Each item's 2 x 2 information about its slope and intercept, as the entries that inverting it needs."""

    intercept: np.ndarray
    ratio: np.ndarray  # The cross term over `intercept`
    slope: np.ndarray  # With the intercept profiled out

    def inverse(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Slope variance, covariance and intercept variance, if the abilities were known."""
        return 1 / self.slope, -self.ratio / self.slope, 1 / self.intercept + self.ratio**2 / self.slope


def fit(answers: ArrayLike, parameters: int = 2, prior: bool | None = None, max_steps: int = 2000) -> Fit:
    """`parameters=1` shares one discrimination among the items. By default, only thinly answered items get a prior."""
    right, asked = _checked(np.asarray(answers))
    if parameters not in (1, 2) or right.shape[0] < 2 or right.shape[1] <= parameters:
        raise InputError("IRT needs parameters=1 or 2, at least two subjects, and more items than parameters.")
    shared, rights, counts = parameters == 1, right.sum(0), asked.sum(0)
    if prior not in (None, True, False):
        raise InputError(f"prior={prior} must be true, false or null.")
    if not counts.all():
        raise InputError(f"Nobody answered item {counts.argmin()} (counting from 0), so it has no estimate. Remove it.")
    kinds = np.minimum(rights, counts - rights)
    thin = (counts < FEW_ANSWERS) | (kinds < FEW_OF_A_KIND)
    weight = (thin if prior is None else prior | (kinds == 0)).astype(float)
    slope, intercept = np.ones(len(counts)), np.log((rights + 0.5) / (counts - rights + 0.5))
    start = _abilities(right, asked, slope, intercept)
    sharp = np.median(start.error) < SHARP
    nodes, converged = start.mean if sharp else GRID, False

    for _ in range(max_steps):
        if sharp:  # So many items that each posterior is a point: each subject is a node.
            nodes, uncertainty = _refine(right, asked, slope, intercept, nodes, steps=1)
            at_nodes, centre, second = (right, asked), nodes.mean(), (nodes**2 + uncertainty).mean()
        else:
            posterior, _ = _posterior(right, asked, slope, intercept)
            at_nodes, mass = (posterior.T @ right, posterior.T @ asked), posterior.mean(0)
            centre, second = mass @ GRID, mass @ GRID**2
        # At the optimum the posteriors together have mean 0 and variance 1. Putting them there at each step
        # (parameter expansion) saves EM the hundreds of steps that it would spend drifting there.
        # The imaginary item of `_typical` pulls on the scale too, like so many more subjects.
        pull = SLOPE_PRIOR * (1 / _typical(slope, weight) - 1) / len(right)
        spread = np.sqrt((second - centre**2 + max(pull, 0)) / (1 + max(-pull, 0)))
        standard, before = (nodes - centre) / spread, np.stack([slope, intercept])
        slope, intercept = slope * spread, intercept + slope * centre
        slope, intercept, curvature = _newton(*at_nodes, standard, slope, intercept, weight, shared)
        nodes = standard if sharp else GRID
        if converged := bool(abs(np.stack([slope, intercept]) - before).max() < (1e-3 if sharp else 1e-6)):
            break

    subjects = _abilities(right, asked, slope, intercept)
    variances = curvature.inverse()
    if sharp:  # Laplace's approximation
        logits = subjects.mean[:, None] * slope + intercept
        likelihoods = (
            (right * logits + asked * log_expit(-logits)).sum(1) - subjects.mean**2 / 2 + np.log(subjects.error)
        )
    else:
        posterior, likelihoods = _posterior(right, asked, slope, intercept)
        if len(slope) <= MAX_JOINT_ITEMS:
            variances = _joint_variances(right, asked, slope, intercept, posterior, weight, shared)
    difficulty = -intercept / slope
    of_difficulty = (difficulty**2 * variances[0] + 2 * difficulty * variances[1] + variances[2]) / slope**2
    errors = (np.sqrt(np.where(variance > 0, variance, np.nan)) for variance in (variances[0], of_difficulty))
    return Fit(slope, difficulty, next(errors), next(errors), weight > 0, subjects, float(likelihoods.sum()), converged)


def _checked(answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = answers.astype(np.float64, copy=False)
    asked, right = ~np.isnan(values), values == 1
    if values.ndim != 2 or (asked & ~right & (values != 0)).any():
        raise InputError("Answers must be a [subject, item] table of 1 (right), 0 (wrong) and NaN (not asked).")
    return right.astype(np.float64), asked.astype(np.float64)


def _posterior(
    right: np.ndarray, asked: np.ndarray, slope: np.ndarray, intercept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's posterior over the grid, and marginal log-likelihood."""
    logits = GRID[:, None] * slope + intercept
    joint = np.outer(right @ slope, GRID) + (right @ intercept)[:, None] + asked @ log_expit(-logits).T + LOG_PRIOR
    peak = joint.max(1, keepdims=True)
    weights = np.exp(np.maximum(joint - peak, -300))  # Subnormal numbers would slow every product that follows.
    total = weights.sum(1, keepdims=True)
    return weights / total, (peak + np.log(total))[:, 0]


def _refine(
    right: np.ndarray, asked: np.ndarray, slope: np.ndarray, intercept: np.ndarray, ability: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Newton's steps toward each subject's posterior mode, and the posterior's variance there."""
    for _ in range(steps):
        p = expit(ability[:, None] * slope + intercept)
        expected = asked * p
        variance = 1 / ((expected * (1 - p)) @ slope**2 + 1)
        step = (variance * (right @ slope - expected @ slope - ability)).clip(-0.5, 0.5)
        ability = ability + step
        if abs(step).max() < 1e-5:
            break
    return ability, variance


def _abilities(right: np.ndarray, asked: np.ndarray, slope: np.ndarray, intercept: np.ndarray) -> Abilities:
    posterior, _ = _posterior(right, asked, slope, intercept)
    mean = posterior @ GRID
    variance = posterior @ GRID**2 - mean**2
    if (off_grid := (variance < SHARP**2) | (posterior[:, [0, -1]].sum(1) > 1e-3)).any():
        mean[off_grid], variance[off_grid] = _refine(
            right[off_grid], asked[off_grid], slope, intercept, mean[off_grid], 50
        )
    return Abilities(mean, np.sqrt(variance))


def _typical(slope: np.ndarray, weight: np.ndarray) -> float:
    """The prior's peak: the mean slope, with one imaginary item at 1. A fixed peak would pin the whole scale."""
    return (weight @ slope + 1) / (weight.sum() + 1)


def _derivatives(
    right: np.ndarray,
    asked: np.ndarray,
    nodes: np.ndarray,
    slope: np.ndarray,
    intercept: np.ndarray,
    weight: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each item's gradient [intercept, slope] and information [intercept, cross, slope], from counts at the nodes."""
    p, powers = expit(nodes[:, None] * slope + intercept), nodes ** np.arange(3)[:, None]
    expected = asked * p
    gradient, information = powers[:2] @ (right - expected), powers @ (expected * (1 - p))
    gradient += weight * [-intercept / INTERCEPT_VARIANCE, SLOPE_PRIOR * (1 / slope - 1 / _typical(slope, weight))]
    information[0] += weight / INTERCEPT_VARIANCE
    information[2] += weight * SLOPE_PRIOR / slope**2
    return gradient, information


def _newton(
    right: np.ndarray,
    asked: np.ndarray,
    nodes: np.ndarray,
    slope: np.ndarray,
    intercept: np.ndarray,
    weight: np.ndarray,
    shared: bool,
) -> tuple[np.ndarray, np.ndarray, _Curvature]:
    """The M-step: one bounded Newton step for every item at once."""

    def pooled(values: np.ndarray) -> np.ndarray:
        return np.full_like(values, values.sum()) if shared else values

    gradient, information = _derivatives(right, asked, nodes, slope, intercept, weight)
    ratio = information[1] / information[0]
    curvature = _Curvature(information[0], ratio, pooled(information[2] - ratio * information[1]))
    step = (pooled(gradient[1] - ratio * gradient[0]) / curvature.slope).clip(-1, 1)
    new = (slope + step).clip(np.where(pooled(weight) > 0, slope / 2, -MAX_SLOPE), MAX_SLOPE)
    return new, intercept + (gradient[0] / information[0] - ratio * (new - slope)).clip(-2, 2), curvature


def _joint_variances(
    right: np.ndarray,
    asked: np.ndarray,
    slope: np.ndarray,
    intercept: np.ndarray,
    posterior: np.ndarray,
    weight: np.ndarray,
    shared: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Slope variance, covariance and intercept variance, from the observed information (Louis's identity).

    That is the information if abilities were known, less the variance of each subject's score over the posterior.
    """
    items = len(slope)
    _, known = _derivatives(posterior.T @ right, posterior.T @ asked, GRID, slope, intercept, weight)
    information = np.block([[np.diag(known[0]), np.diag(known[1])], [np.diag(known[1]), np.diag(known[2])]])
    information[items:, items:] -= (
        SLOPE_PRIOR * np.outer(weight, weight) / (weight.sum() + 1) / _typical(slope, weight) ** 2
    )
    mean_scores = np.zeros((len(right), 2 * items))
    for node, mass in zip(GRID, posterior.T, strict=True):
        near = np.flatnonzero(mass > 1e-10)
        residuals = right[near] - asked[near] * expit(node * slope + intercept)
        weighted = mass[near, None] * residuals
        information -= np.kron([[1, node], [node, node**2]], weighted.T @ residuals)
        mean_scores[near] += np.hstack([weighted, node * weighted])
    information += mean_scores.T @ mean_scores
    free = np.eye(items + 1)[np.minimum(np.arange(2 * items), items)] if shared else np.eye(2 * items)
    covariance = free @ np.linalg.pinv(free.T @ information @ free, hermitian=True) @ free.T
    return np.diag(covariance)[items:], np.diag(covariance, items), np.diag(covariance)[:items]
