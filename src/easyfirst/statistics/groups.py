"""Test rows that share their luck: those of one patient or one author, and copies of one input."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from easyfirst.messages import InputError


@dataclass(frozen=True)
class Groups:
    """Which group each test row is in. The groups are independent of each other, and their rows need not be."""

    numbers: np.ndarray  # For each row, from 0
    sizes: np.ndarray  # For each group

    @classmethod
    def of(cls, names: Any, rows: int) -> Self:
        """From a name or a number for each row. With None, each row is a group of its own."""
        numbers = np.arange(rows) if names is None else group_numbers(names)
        if len(numbers) != rows:
            raise InputError(f"groups= has {len(numbers):,} values for {rows:,} test rows. Give each test row's group.")
        return cls(numbers, np.bincount(numbers))

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def row_weighted_size(self) -> float:
        """The size of a row's group, averaged over the rows."""
        return float(np.square(self.sizes).sum() / self.sizes.sum())

    @property
    def freedom(self) -> float:
        """The degrees of freedom of `variance_of_mean`. Unequal groups are worth fewer equal ones (Kish, 1965)."""
        return max(1.0, len(self.numbers) / self.row_weighted_size - 1)

    def variance_of_mean(self, scores: np.ndarray) -> float:
        """By the jackknife: from how far the mean over the rows moves when each group is left out.

        For scores shaped [seed, test row], it is the sum of the seeds' variances.
        """
        totals = np.atleast_2d(scores - scores.mean(axis=-1, keepdims=True))
        if len(self) < len(self.numbers):
            totals = np.array([np.bincount(self.numbers, of_seed) for of_seed in totals])
        moves = totals / (len(self.numbers) - self.sizes)
        return float(np.square(moves).sum() * (len(self) - 1) / len(self))

    def rows_as_one(self, scores: np.ndarray) -> float:
        """How many rows tell as much as one independent row would. For copies, it is the size of their group.

        >>> Groups.of(list("aaabbb"), rows=6).rows_as_one(np.array([1, 1, 1, 0, 0, 0]))
        3.0
        """
        if len(self) in (1, len(scores)) or not np.ptp(scores):
            return self.row_weighted_size
        if_independent = scores.var(ddof=1) / len(scores)
        return float(np.clip(self.variance_of_mean(scores) / if_independent, 1, self.row_weighted_size))


def group_numbers(names: Any) -> np.ndarray:
    """A number from 0 for each row, equal where the names are. A row whose group is missing is a group of its own."""
    import pandas as pd  # Slow to import

    values = np.asarray(names.tolist() if hasattr(names, "tolist") else names, object)
    if values.ndim != 1:
        raise InputError(f"groups= has shape {values.shape}. Give each test row's group, as a name or a number.")
    numbers, known = pd.factorize(values)
    is_missing = numbers < 0
    numbers[is_missing] = len(known) + np.arange(is_missing.sum())
    return numbers


def checked_groups(groups: Any) -> np.ndarray:
    """The user's `groups=`, as a number for each test row."""
    numbers = group_numbers(groups)
    if not numbers.any():
        raise InputError("groups= puts every test row in one group, which shows nothing of others. Test on several.")
    return numbers
