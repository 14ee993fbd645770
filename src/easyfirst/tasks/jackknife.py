"""A score for each test row, for a metric that is no mean of rows.

A row's pseudo-value says how far the metric moves when that row is left out (Tukey, 1958). The statistics can treat
these as they treat any rows' scores: their mean is the metric, and their standard error is the metric's.
"""

from collections.abc import Callable

import numpy as np

BLOCKS = 200  # How often a metric is computed, where no closed form says what it is without each row


def pseudo_values(value: float, without_each_row: np.ndarray) -> np.ndarray:
    """Centred on `value`, so that their mean is the metric itself. Those of a mean are the numbers behind it:

    >>> numbers = np.array([1.0, 2.0, 6.0])
    >>> pseudo_values(numbers.mean(), (numbers.sum() - numbers) / 2).tolist()
    [1.0, 2.0, 6.0]
    """
    return _centred(value, without_each_row, scale=len(without_each_row) - 1)


def block_pseudo_values(metric_of: Callable[[np.ndarray], float], groups: np.ndarray) -> np.ndarray:
    """Leaves out a block of whole groups at a time. `metric_of` is given a mask of the rows that are kept.

    The blocks depend only on the rows' groups, so that two runs' scores can be subtracted row by row.
    """
    _, group, group_sizes = np.unique(groups, return_inverse=True, return_counts=True)
    block = (np.random.default_rng(0).permutation(len(group_sizes)) % BLOCKS)[group]
    rows, sizes = len(block), np.bincount(block)
    if len(sizes) == 1:  # No rows would be left.
        return np.full(rows, metric_of(np.ones(rows, bool)))
    without_each_block = np.array([metric_of(block != left_out) for left_out in range(len(sizes))])
    without_each_block[np.isnan(without_each_block)] = 0  # It has a whole class, so the metric rests on it alone.
    # A block's rows all get one score. The root gives its groups the spread that they would have if left out singly.
    scales = (rows - sizes) / np.sqrt(np.bincount(block, group_sizes[group]))
    return _centred(metric_of(np.ones(rows, bool)), without_each_block[block], scales[block])


def _centred(value: float, without: np.ndarray, scale: np.ndarray | int) -> np.ndarray:
    """A row without which the metric is undefined, such as the only positive one, counts as moving it not at all."""
    influence = scale * np.where(np.isfinite(without), value - without, 0)
    return value + influence - influence.mean()
