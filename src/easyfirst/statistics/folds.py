"""The test rows of a study, as its seeds see them: all of them, or with several folds, one fold each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from easyfirst.statistics.estimates import ALPHA, UNSEEN_ROWS, Estimate, Variance
from easyfirst.statistics.groups import Groups

BySeed = Mapping[int, np.ndarray]  # A score for each of the seed's test rows

# A few folds that happen to agree must not pass for certainty. So for the degrees of freedom, their variance is taken
# to be this many times what it seems.
DOUBT = 5
SMALL = 1_000  # Rows, up to which folds are the default. With more, their tuning adds as much luck as they remove.


@dataclass(frozen=True)
class Folds:
    """Seed s is tested on fold s % len(folds). Most studies have a single fold."""

    groups: list[Groups]  # Of each fold's rows

    @classmethod
    def of(cls, groups: Any, sizes: Sequence[int]) -> Self:
        """`groups` has a name or a number for each row of the folds, laid end to end. Or it is None."""
        numbers = np.split(Groups.of(groups, sum(sizes)).numbers, np.cumsum(sizes[:-1], dtype=int))
        return cls([Groups(*np.unique(own, return_inverse=True, return_counts=True)[1:]) for own in numbers])

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def rows(self) -> int:
        return sum(len(own.numbers) for own in self.groups)

    @property
    def group_count(self) -> int:
        return sum(map(len, self.groups))

    def places(self, seed: int) -> slice:
        """Of the seed's rows, among those of all the folds."""
        ends = np.cumsum([0, *(len(own.numbers) for own in self.groups)]).tolist()
        return slice(ends[seed % len(self)], ends[seed % len(self) + 1])

    def tables(self, scores: BySeed) -> dict[int, np.ndarray]:
        """[seed, row], for each fold that has a seed."""
        folds = sorted({seed % len(self) for seed in scores})
        return {fold: np.array([row for seed, row in scores.items() if seed % len(self) == fold]) for fold in folds}

    def repeats(self, scores: BySeed) -> dict[int, float]:
        """The mean score of each repeat of the experiment, by number. The seeds of one fold share its luck."""
        if len(self) == 1:
            return {seed: row.sum() / len(row) for seed, row in scores.items()}
        return {fold: table.mean() for fold, table in self.tables(scores).items()}

    def rows_as_one(self, scores: BySeed) -> float:
        """As in `Groups`."""
        tables = self.tables(scores)
        return float(np.mean([self.groups[fold].rows_as_one(table.mean(axis=0)) for fold, table in tables.items()]))

    def rows_variance(self, scores: BySeed) -> float:
        """Of the mean score, going only by how much the rows differ. A fold of one group cannot tell, and has 0."""
        tables = self.tables(scores)
        telling = [fold for fold in tables if len(self.groups[fold]) > 1]
        variances = [self.groups[fold].variance_of_mean(tables[fold].mean(axis=0)) for fold in telling]
        return sum(variances) / len(tables) ** 2

    def can_estimate(self, scores: BySeed) -> bool:
        """That takes two repeats, and two groups."""
        return len(self.repeats(scores)) > 1 and self.group_count > 1

    def estimate(self, scores: BySeed, step: float = 0, shared: Variance | None = None) -> Estimate:
        """`Estimate.of` explains the arguments."""
        tables = self.tables(scores)
        if len(self) == 1:
            return Estimate.of(tables[0], step, shared, self.groups[0])

        # The folds' means vary by every kind of luck: the rows', the seeds', and that of all that a fold fits.
        means = np.array([table.mean() for table in tables.values()])
        between = Variance(float(means.var(ddof=1)), len(means) - 1)
        if shared is not None:
            between = Variance(max(between.value, shared.value), shared.freedom)
        # The rows alone show a part of that, and far more surely.
        within = Variance(len(means) * self.rows_variance(scores), sum(self.groups[fold].freedom for fold in tables))

        unexplained = max(0.0, 1 - within.value / (DOUBT * between.value)) if between.value else 0.0
        freedom = 1 / (unexplained**2 / between.freedom + (1 - unexplained) ** 2 / within.freedom)
        of_a_seed = max(between.value, within.value) * len(scores) / len(means)
        unseen = UNSEEN_ROWS * (step / sum(table.shape[1] for table in tables.values())) ** 2
        return Estimate(
            float(means.mean()), len(scores), Variance(of_a_seed, freedom), Variance(unseen, within.freedom)
        )

    def interval(self, scores: BySeed, step: float = 0) -> tuple[float, float]:
        """The 95% interval of one arm's own mean score. It is NaN where nothing can be estimated."""
        if not self.can_estimate(scores):
            return math.nan, math.nan
        return self.estimate(scores, step * self.rows_as_one(scores)).interval(ALPHA)


def mean_interval(table: np.ndarray, step: float = 0, groups: Any = None) -> tuple[float, float]:
    """`Folds.interval`, for a single fold.

    Args:
        table: A score for each seed and test row.
        step: What one row can differ by, for scores that are all or nothing: 100 for accuracy in percent.
        groups: Each test row's group. By default the rows are independent.

    >>> low, high = mean_interval(np.tile([0, 100, 100, 100], (3, 100)))
    >>> round(low, 1), round(high, 1)
    (70.7, 79.3)
    """
    table = np.asarray(table, np.float64)
    return Folds.of(groups, [table.shape[-1]]).interval(dict(enumerate(table)), step)
