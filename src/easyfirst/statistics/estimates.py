"""The mean of a [seed, test row] table, and how much of it may be luck."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median_low
from typing import Self

import numpy as np
from scipy.special import fdtri, stdtr, stdtrit

from easyfirst.statistics.groups import Groups

ALPHA = 0.05  # The chance of a false claim that we accept.
POWER = 0.8  # A difference is "detectable" if it is confirmed this often.
UNSEEN_ROWS = 4  # All-or-nothing scores get the doubt of this many more rows that differ.
FEW = 3  # A variance with this many degrees of freedom might well be twice what it seems. See Estimate.freedom.

TRUST = 0.5  # Arms are never quite equally noisy, so only this share of the pool's degrees of freedom counts.
MOST_GAIN = 3  # The pool multiplies a pair's own degrees of freedom by at most this.
UNSTABLE = 0.99  # An arm is left out if its variance over the typical arm's is past this quantile of F.


@dataclass(frozen=True)
class Variance:
    """An estimated variance, and the degrees of freedom behind it."""

    value: float
    freedom: float

    @property
    def cautious_value(self) -> float:
        return (1 + (FEW / self.freedom) ** 2) * self.value


@dataclass(frozen=True)
class Estimate:
    """A mean, with the two kinds of luck in it: which seeds were trained, and which rows are in the test set."""

    mean: float
    seeds: int
    seed_variance: Variance  # Of one seed's mean score. More seeds average it away.
    row_variance: Variance  # Of the mean over the test rows. No number of seeds lowers it.

    @classmethod
    def of(
        cls, table: np.ndarray, step: float = 0, shared: Variance | None = None, groups: Groups | None = None
    ) -> Self:
        """Estimate the mean of a table of at least two seeds and two groups, by a two-way analysis of variance.

        `step` is what one row can differ by, for scores that are all or nothing.
        `shared` is what other arms tell of the seeds' variance. It can raise the table's own, but never lower it.
        """
        seeds, rows = table.shape
        groups = groups or Groups.of(None, rows)
        seed_means = table.mean(axis=1)
        row_means = table.mean(axis=0)
        mean = float(seed_means.mean())

        # Each of these is the variance of a mean over the test rows.
        between_seeds = float(seed_means.var(ddof=1))
        between_rows = groups.variance_of_mean(row_means)
        residual = groups.variance_of_mean(table - row_means) / (seeds - 1)

        # Seeds that disagree row by row have means that vary by the residual, even if these happen to tie.
        seed_variance = Variance(max(between_seeds, residual), seeds - 1)
        if shared is not None:
            seed_variance = Variance(max(seed_variance.value, shared.value), shared.freedom)

        # The residual is in the rows' means too, and the seeds' variance has counted it already.
        row_variance = max(0.0, between_rows - residual / seeds)
        # Few rows that differ, or none, say little about how many might.
        row_variance += UNSEEN_ROWS * (step / rows) ** 2
        return cls(mean, seeds, seed_variance, Variance(row_variance, groups.freedom))

    @property
    def error(self) -> float:
        """The standard error of the mean."""
        return math.sqrt(self.seed_variance.value / self.seeds + self.row_variance.value)

    @property
    def freedom(self) -> float:
        """Satterthwaite's degrees of freedom for the standard error.

        Seeds or groups that agree by luck would shrink the error and gain freedom at once. So here their variance is
        taken to be larger than it seems: 10 times with one degree of freedom, twice with three, 1.25 times with six.
        """
        seed, row = self.seed_variance, self.row_variance
        seed_part = seed.cautious_value / self.seeds
        if seed_part == 0:
            return row.freedom
        seed_share = seed_part / (seed_part + row.cautious_value)
        return 1 / (seed_share**2 / seed.freedom + (1 - seed_share) ** 2 / row.freedom)

    @property
    def p(self) -> float:
        """The two-sided p-value against a true mean of zero."""
        if self.error == 0:
            return 1.0 if self.mean == 0 else 0.0
        return float(2 * stdtr(self.freedom, -abs(self.mean) / self.error))

    def half_width(self, alpha: float) -> float:
        """Half the width of the interval that misses the true mean with a chance of `alpha`."""
        return float(-stdtrit(self.freedom, alpha / 2) * self.error)

    def interval(self, alpha: float) -> tuple[float, float]:
        half_width = self.half_width(alpha)
        return self.mean - half_width, self.mean + half_width

    def detectable(self, alpha: float) -> float:
        """The smallest true mean that a test at `alpha` would confirm four times in five."""
        return self.half_width(alpha) + float(stdtrit(self.freedom, POWER) * self.error)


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
