"""The 1PL and 2PL models, P(correct) = sigmoid(a (theta - b)) with theta ~ N(0, 1), by marginal maximum likelihood.

Answers are [subject, item]: 1 right, 0 wrong, NaN not asked. docs/irt.md explains the method.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, ndtr

from easyfirst.crowd.likelihood import GRID, SHARP, SLOPE_PRIOR, Answers, ItemModel, Items, Variances
from easyfirst.crowd.links import refuse_unlinked
from easyfirst.messages import InputError

FEW_ANSWERS, FEW_OF_A_KIND = 200, 5  # Below these, an item gets the prior.
MAX_JOINT_ITEMS = 500  # With more, standard errors take the abilities as known.
MAX_STEPS = 2000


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
        counts = _checked(np.atleast_2d(np.asarray(answers)))
        if (given := counts.right.shape[1]) != len(self.difficulty):
            raise InputError(f"The scale has {len(self.difficulty)} items, but the answers have {given}.")
        return Abilities(*counts.abilities(Items(self.discrimination, -self.discrimination * self.difficulty)))


@dataclass(frozen=True)
class Fit(Scale):
    discrimination_error: np.ndarray
    difficulty_error: np.ndarray
    has_prior: np.ndarray
    subjects: Abilities
    log_likelihood: float
    converged: bool


def fit(answers: ArrayLike, parameters: int = 2, prior: bool | None = None) -> Fit:
    """Estimate the items' parameters and the subjects' abilities.

    Args:
        answers: [subject, item]: 1 right, 0 wrong, NaN not asked. Shared items must link all the subjects.
        parameters: 2 gives each item its own discrimination, and 1 shares one among them.
        prior: Whether every item gets the prior. By default, only thinly answered items do.

    Example:
        >>> result = fit([[1, 1, 0], [1, 0, 0], [1, 1, 1], [0, 0, 0]])
        >>> result.difficulty.argsort().tolist()
        [0, 1, 2]
    """
    counts = _checked(np.asarray(answers))
    model = _model(counts, parameters, prior)
    refuse_unlinked(counts.asked > 0, range(len(counts.asked)), "the answers")
    rights, asked = counts.right.sum(0), counts.asked.sum(0)
    items = Items(np.ones(len(asked)), np.log((rights + 0.5) / (asked - rights + 0.5)))
    start, error = counts.abilities(items)
    sharp = np.median(error) < SHARP
    items, variances, converged = _expectation_maximisation(counts, model, items, start if sharp else None)

    subjects = Abilities(*counts.abilities(items))
    if sharp:
        likelihoods = counts.laplace(items, subjects.mean, subjects.error)
    else:
        posterior, likelihoods = counts.posterior(items)
        variances = model.variances(counts, items, posterior) if len(asked) <= MAX_JOINT_ITEMS else variances
    difficulty = -items.intercept / items.slope
    of_difficulty = (difficulty**2 * variances[0] + 2 * difficulty * variances[1] + variances[2]) / items.slope**2
    errors = [np.sqrt(np.where(variance > 0, variance, np.nan)) for variance in (variances[0], of_difficulty)]
    return Fit(items.slope, difficulty, errors[0], errors[1], model.prior > 0, subjects, likelihoods.sum(), converged)


def _expectation_maximisation(
    answers: Answers, model: ItemModel, items: Items, points: np.ndarray | None
) -> tuple[Items, Variances, bool]:
    """On the grid; or, given `points` for posteriors too narrow for it, with each subject as a node."""
    for _ in range(MAX_STEPS):
        if points is None:
            posterior, _ = answers.posterior(items)
            counts, nodes, mass, within = answers.at_nodes(posterior), GRID, posterior.mean(0), 0.0
        else:
            nodes, uncertainty = answers.modes(items, points, steps=1)
            counts, mass, within = answers, np.full(len(nodes), 1 / len(nodes)), uncertainty.mean()
        # At the optimum the posteriors together have mean 0 and variance 1, but for the pull of the prior's imaginary
        # item. Putting them there at each step (parameter expansion) saves EM hundreds of steps of drifting.
        centre, pull = mass @ nodes, SLOPE_PRIOR * (1 / model.typical(items) - 1) / len(answers.right)
        spread = np.sqrt((mass @ (nodes - centre) ** 2 + within + max(pull, 0)) / (1 + max(-pull, 0)))
        nodes, before = (nodes - centre) / spread, items
        items, variances = model.step(
            counts, nodes, Items(items.slope * spread, items.intercept + items.slope * centre)
        )
        if abs(np.subtract(items, before)).max() < (1e-6 if points is None else 1e-3):
            return items, variances, True
        points = None if points is None else nodes
    return items, variances, False


def _model(answers: Answers, parameters: int, prior: bool | None) -> ItemModel:
    rights, asked = answers.right.sum(0), answers.asked.sum(0)
    if parameters not in (1, 2) or len(answers.right) < 2 or len(asked) <= parameters:
        raise InputError("IRT needs parameters=1 or 2, at least two subjects, and more items than parameters.")
    if prior not in (None, True, False):
        raise InputError(f"prior={prior} must be true, false or null.")
    if not asked.all():
        raise InputError(f"Nobody answered item {asked.argmin()} (counting from 0), so it has no estimate. Remove it.")
    rarer = np.minimum(rights, asked - rights)
    thin = (asked < FEW_ANSWERS) | (rarer < FEW_OF_A_KIND)
    return ItemModel((thin if prior is None else bool(prior) | (rarer == 0)).astype(float), shared=parameters == 1)


def _checked(answers: np.ndarray) -> Answers:
    values = answers.astype(np.float64, copy=False)
    asked, right = ~np.isnan(values), values == 1
    if values.ndim != 2 or (asked & ~right & (values != 0)).any():
        raise InputError("Answers must be a [subject, item] table of 1 (right), 0 (wrong) and NaN (not asked).")
    return Answers(right.astype(np.float64), asked.astype(np.float64))
