"""A score for each test row, for a metric that is no mean of rows.

A row's pseudo-value says how far the metric moves when that row is left out (Tukey, 1958). The statistics can treat
these as they treat any rows' scores: their mean is the metric, and their standard error is the metric's.
"""

from collections.abc import Callable

import numpy as np

GROUPS = 200  # How often a metric is computed, where no closed form says what it is without each row


def pseudo_values(value: float, without_each_row: np.ndarray) -> np.ndarray:
    """Centred on `value`, so that their mean is the metric itself. Those of a mean are the numbers behind it:

    >>> numbers = np.array([1.0, 2.0, 6.0])
    >>> pseudo_values(numbers.mean(), (numbers.sum() - numbers) / 2).tolist()
    [1.0, 2.0, 6.0]
    """
    return _centred(value, without_each_row, group_sizes=np.ones(len(without_each_row)))


def grouped_pseudo_values(metric_of: Callable[[np.ndarray], float], rows: int) -> np.ndarray:
    """Leaves out a group of rows at a time. `metric_of` is given a mask of the rows that are kept.

    The groups depend only on the number of rows, so that two runs' scores can be subtracted row by row.
    """
    group = np.random.default_rng(0).permutation(rows) % GROUPS
    sizes = np.bincount(group)
    without_each_group = np.array([metric_of(group != left_out) for left_out in range(len(sizes))])
    return _centred(metric_of(np.ones(rows, bool)), without_each_group[group], sizes[group])


def _centred(value: float, without: np.ndarray, group_sizes: np.ndarray) -> np.ndarray:
    """A row without which the metric is undefined, such as the only positive one, counts as moving it not at all."""
    change = np.where(np.isfinite(without), value - without, 0)
    # A group's rows all get one score. The root gives them the spread that as many separate rows would have.
    influence = change * (len(without) - group_sizes) / np.sqrt(group_sizes)
    return value + influence - influence.mean()
