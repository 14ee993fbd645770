"""The seeds' variance, shared between arms: three seeds say little about it, but seven arms of three say more."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median_low
from typing import Self

import numpy as np
from scipy.special import fdtri

from easyfirst.statistics.estimates import Variance

TRUST = 0.5  # Arms are never quite equally noisy, so only this share of the pool's degrees of freedom counts.
MOST_GAIN = 3  # The pool multiplies a pair's own degrees of freedom by at most this.
UNSTABLE = 0.99  # An arm is left out if its variance over the typical arm's is past this quantile of F.


@dataclass(frozen=True)
class Pool:
    """The arms that are about equally noisy, and the variance of one seed's difference between two of them."""

    arms: frozenset[str]
    variance: Variance

    @classmethod
    def of(cls, means: Mapping[str, Mapping[int, float]]) -> Self:
        """Pool the arms, given each one's mean score for each seed.

        With the same seeds in every arm, the variance is twice the residual mean square of the arm-by-seed table.
        """
        arms = list(means)
        seeds = sorted({seed for arm in arms for seed in means[arm]})
        table = np.array([[means[arm].get(seed, np.nan) for seed in seeds] for arm in arms])
        squares, freedoms = _between_arms(table)

        stable = _stable_arms(squares, freedoms)
        both_stable = np.outer(stable, stable)
        total_freedom = freedoms[both_stable].sum()
        if total_freedom == 0:
            return cls(frozenset(), Variance(0, 0))
        value = squares[both_stable].sum() / total_freedom
        # k arms make k (k - 1) ordered pairs, but only k - 1 independent differences.
        freedom = total_freedom / stable.sum()
        members = frozenset(arm for arm, is_stable in zip(arms, stable, strict=True) if is_stable)
        return cls(members, Variance(float(value), float(freedom)))

    def shared_with(self, arm: str, other: str, seeds: int) -> Variance | None:
        """What the pool lends to a pair with this many seeds: nothing, if an arm is unstable or the pool is small."""
        own_freedom = seeds - 1
        freedom = min(TRUST * self.variance.freedom, MOST_GAIN * own_freedom)
        if arm not in self.arms or other not in self.arms or freedom <= own_freedom:
            return None
        return Variance(self.variance.value, freedom)


def _between_arms(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every two arms, the sum of squares of their differences over the seeds that both have, and its freedom."""
    differences = table[:, None, :] - table[None, :, :]
    counts = np.isfinite(differences).sum(axis=2)
    centres = np.nansum(differences, axis=2) / np.maximum(counts, 1)
    squares = np.nansum((differences - centres[:, :, None]) ** 2, axis=2)
    freedoms = np.maximum(counts - 1, 0)
    np.fill_diagonal(freedoms, 0)
    return squares, freedoms


def _stable_arms(squares: np.ndarray, freedoms: np.ndarray) -> np.ndarray:
    """Which arms are not clearly noisier than the typical one. One wild arm would otherwise blur every comparison."""
    if not freedoms.any():
        return np.zeros(len(squares), bool)
    comparable = freedoms.any(axis=1)
    # An arm's noise is the median variance of its differences from the others, which a few wild ones do not move.
    noise = np.full(len(squares), np.inf)
    for arm in np.flatnonzero(comparable):
        others = freedoms[arm] > 0
        noise[arm] = median_low(squares[arm, others] / freedoms[arm, others])
    typical = median_low(noise[comparable])
    pool_freedom = freedoms.sum() / comparable.sum()
    own_freedoms = np.maximum(freedoms.max(axis=1), 1)
    largest_ratios = fdtri(own_freedoms, TRUST * pool_freedom, UNSTABLE)
    return noise <= typical * largest_ratios
