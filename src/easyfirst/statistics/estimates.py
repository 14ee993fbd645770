"""The mean of a [seed, test row] table, and how much of it may be luck."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from easyfirst.statistics.groups import Groups

ALPHA = 0.05  # The chance of a false claim that we accept.
POWER = 0.8  # A difference is "detectable" if it is confirmed this often.
UNSEEN_ROWS = 4  # All-or-nothing scores get the doubt of this many more rows that differ.
FEW = 3  # A variance with this many degrees of freedom might well be twice what it seems. See Estimate.freedom.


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


def mean_interval(table: np.ndarray, step: float = 0, groups: ArrayLike | None = None) -> tuple[float, float]:
    """The 95% interval of one arm's own mean score. It is NaN with fewer than two seeds or two groups.

    Args:
        table: A score for each seed and test row.
        step: What one row can differ by, for scores that are all or nothing: 100 for accuracy in percent.
        groups: Each test row's group. By default the rows are independent.

    >>> low, high = mean_interval(np.tile([0, 100, 100, 100], (3, 100)))
    >>> round(low, 1), round(high, 1)
    (70.7, 79.3)
    """
    table = np.asarray(table, np.float64)
    if min(table.shape) < 2:
        return math.nan, math.nan
    grouped = Groups.of(groups, table.shape[1])
    if len(grouped) < 2:
        return math.nan, math.nan
    step *= grouped.rows_as_one(table.mean(axis=0))
    return Estimate.of(table, step, groups=grouped).interval(ALPHA)
