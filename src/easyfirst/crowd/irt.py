"""The 1PL and 2PL models, P(correct) = sigmoid(a (theta - b)) with theta ~ N(0, 1), by marginal maximum likelihood.

Answers are [subject, item]: 1 right, 0 wrong, NaN not asked. docs/irt.md explains the method.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, ndtr

from easyfirst.crowd.likelihood import GRID, SHARP, SLOPE_PRIOR, Counts, ItemMatrices, ItemModel, Items
from easyfirst.messages import InputError

FEW_ANSWERS = 200  # An item with fewer answers gets the prior.
FEW_OF_A_KIND = 5  # So does one with fewer right answers, or fewer wrong ones.
MAX_JOINT_ITEMS = 500  # With more, standard errors take the abilities as known.
MAX_STEPS = 2000


@dataclass(frozen=True)
class Abilities:
    """The mean and the standard deviation of each subject's posterior."""

    mean: np.ndarray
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
        """The chance of a right answer, shaped [ability, item]."""
        return expit(self.discrimination * (np.asarray(ability)[..., None] - self.difficulty))

    def information(self, ability: ArrayLike) -> np.ndarray:
        """How much an answer says about an ability, shaped [ability, item]."""
        chance = self.probability(ability)
        return self.discrimination**2 * chance * (1 - chance)

    def abilities(self, answers: ArrayLike) -> Abilities:
        """The abilities of any subjects, from their answers to these items."""
        counts = _read_answers(np.atleast_2d(np.asarray(answers)))
        given = counts.right.shape[1]
        if given != len(self.difficulty):
            raise InputError(f"The scale has {len(self.difficulty)} items, but the answers have {given}.")
        items = Items(slope=self.discrimination, intercept=-self.discrimination * self.difficulty)
        return Abilities(*counts.abilities(items))


@dataclass(frozen=True)
class Fit(Scale):
    """What `fit` returns: the items, their standard errors, and the subjects who answered them."""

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
    counts = _read_answers(np.asarray(answers))
    model = _item_model(counts, parameters, prior)
    refuse_unlinked(counts.asked > 0, range(len(counts.asked)), "the answers")

    items = _first_guess(counts)
    first_abilities, first_errors = counts.abilities(items)
    is_sharp = np.median(first_errors) < SHARP  # The posteriors are too narrow for the grid.
    items, covariance, converged = _expectation_maximisation(
        counts, model, items, first_abilities if is_sharp else None
    )

    subjects = Abilities(*counts.abilities(items))
    if is_sharp:
        log_likelihoods = counts.laplace(items, subjects.mean, subjects.error)
    else:
        posterior, log_likelihoods = counts.posterior(items)
        if len(items.slope) <= MAX_JOINT_ITEMS:
            covariance = model.covariance(counts, items, posterior)

    difficulty = -items.intercept / items.slope
    # The delta method carries the covariance of the slope and the intercept over to their ratio.
    weighted_sum = difficulty**2 * covariance.slope + 2 * difficulty * covariance.cross + covariance.intercept
    return Fit(
        discrimination=items.slope,
        difficulty=difficulty,
        discrimination_error=_standard_error(covariance.slope),
        difficulty_error=_standard_error(weighted_sum / items.slope**2),
        has_prior=model.prior > 0,
        subjects=subjects,
        log_likelihood=log_likelihoods.sum(),
        converged=converged,
    )


def refuse_unlinked(asked: np.ndarray, subjects: Sequence[object], source: str) -> None:
    """Between groups that share no item, abler subjects look just like easier items. `asked` is [subject, item]."""
    if asked.all(axis=0).any() or asked.all(axis=1).any():  # One item, or one subject, links everything.
        return
    answers = sparse.csr_array(asked)
    _, groups = connected_components(sparse.block_array([[None, answers], [answers.T, None]]), directed=False)
    answering = np.flatnonzero(asked.any(axis=1))  # A subject with no answers is in no group, and moves no estimate.
    _, firsts, sizes = np.unique(groups[answering], return_index=True, return_counts=True)
    if len(sizes) > 1:
        one, other = (subjects[row] for row in answering[firsts[:2]])
        raise InputError(
            f"The subjects in {source} fall into {len(sizes):,} groups that share no item, so the groups cannot be "
            f"compared: one has {sizes[0]:,} subjects, such as {one!r}, and another has {sizes[1]:,}, such as "
            f"{other!r}. Fit each group by itself, or add items that several groups answered."
        )


def _first_guess(counts: Counts) -> Items:
    """Every slope is 1, and each intercept is the log-odds of a right answer."""
    right, asked = counts.right.sum(axis=0), counts.asked.sum(axis=0)
    return Items(slope=np.ones(len(asked)), intercept=np.log((right + 0.5) / (asked - right + 0.5)))


def _expectation_maximisation(
    counts: Counts, model: ItemModel, items: Items, abilities: np.ndarray | None
) -> tuple[Items, ItemMatrices, bool]:
    """Improve the items until they settle. Returns them, their covariance, and whether they did settle.

    Without `abilities`, the nodes are the grid's. With them, each subject is a node, which starts at that ability.
    """
    tolerance = 1e-6 if abilities is None else 1e-3
    for _ in range(MAX_STEPS):
        if abilities is None:
            posterior, _ = counts.posterior(items)
            nodes, at_nodes = GRID, counts.at_nodes(posterior)
            mass = posterior.mean(axis=0)
            variance_within = 0.0
        else:
            nodes, variances = counts.modes(items, abilities, steps=1)
            at_nodes = counts
            mass = np.full(len(nodes), 1 / len(nodes))
            variance_within = variances.mean()

        # At the optimum the posteriors together have mean 0 and variance 1, but for the pull of the prior's imaginary
        # item. Putting them there at each step (parameter expansion) saves EM hundreds of steps of drifting.
        centre = mass @ nodes
        variance = mass @ (nodes - centre) ** 2 + variance_within
        pull = SLOPE_PRIOR * (1 / model.typical_slope(items) - 1) / len(counts.right)
        deviation = np.sqrt((variance + max(pull, 0)) / (1 + max(-pull, 0)))
        nodes = (nodes - centre) / deviation
        rescaled = Items(items.slope * deviation, items.intercept + items.slope * centre)

        before = items
        items, covariance = model.step(at_nodes, nodes, rescaled)
        if abs(np.subtract(items, before)).max() < tolerance:
            return items, covariance, True
        if abilities is not None:
            abilities = nodes
    return items, covariance, False


def _standard_error(variance: np.ndarray) -> np.ndarray:
    """NaN where the variance is not positive, since the answers then leave the estimate undetermined."""
    return np.sqrt(np.where(variance > 0, variance, np.nan))


def _item_model(counts: Counts, parameters: int, prior: bool | None) -> ItemModel:
    right, asked = counts.right.sum(axis=0), counts.asked.sum(axis=0)
    if parameters not in (1, 2) or len(counts.right) < 2 or len(asked) <= parameters:
        raise InputError("IRT needs parameters=1 or 2, at least two subjects, and more items than parameters.")
    if prior not in (None, True, False):
        raise InputError(f"prior={prior} must be true, false or null.")
    if not asked.all():
        raise InputError(f"Nobody answered item {asked.argmin()} (counting from 0), so it has no estimate. Remove it.")

    rarer_answer = np.minimum(right, asked - right)
    if prior is None:
        has_prior = (asked < FEW_ANSWERS) | (rarer_answer < FEW_OF_A_KIND)
    elif prior:
        has_prior = np.ones(len(asked), bool)
    else:
        has_prior = rarer_answer == 0  # Such an item has no finite estimate without one.
    return ItemModel(has_prior.astype(float), shares_slope=parameters == 1)


def _read_answers(answers: np.ndarray) -> Counts:
    values = answers.astype(np.float64, copy=False)
    asked, right = ~np.isnan(values), values == 1
    if values.ndim != 2 or (asked & ~right & (values != 0)).any():
        raise InputError("Answers must be a [subject, item] table of 1 (right), 0 (wrong) and NaN (not asked).")
    return Counts(right.astype(np.float64), asked.astype(np.float64))
