"""Selection: which rows fill an epoch's fraction."""

from collections.abc import Callable, Sequence

import numpy as np

# An algorithm turns each row's log-easiness into a priority. Each class then gives its rows of highest priority.
Algorithm = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def gcl(log_easiness: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Greedy: the easiest rows."""
    return log_easiness


def pcl(log_easiness: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Probabilistic: the top k of log r + Gumbel noise is a draw without replacement, in proportion to r."""
    return log_easiness + rng.gumbel(size=len(log_easiness))


ALGORITHMS: dict[str, Algorithm] = {"gcl": gcl, "pcl": pcl}


def log_easiness(difficulty: np.ndarray, by_rank: bool = False) -> np.ndarray:
    """log r, up to a constant: r = 1 / difficulty, or the row's rank from the hardest where that has no meaning."""
    if not by_rank and difficulty.min() > 0:
        return -np.log(difficulty)
    _, level, ties = np.unique(-difficulty, return_inverse=True, return_counts=True)
    return np.log(np.cumsum(ties) - (ties - 1) / 2)[level]


def select(priority: np.ndarray, classes: Sequence[np.ndarray], counts: np.ndarray) -> np.ndarray:
    """A mask of the `counts[c]` rows of highest priority in each class. Among ties, the earlier in its class wins."""
    chosen = np.zeros(len(priority), bool)
    for rows, count in zip(classes, counts, strict=True):
        values = priority[rows]
        bar = np.partition(values, -count)[-count]
        above = rows[values > bar]
        chosen[above] = True
        chosen[rows[values == bar][: count - len(above)]] = True
    return chosen
