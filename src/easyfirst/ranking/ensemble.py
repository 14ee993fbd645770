"""Combining rankings."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from easyfirst.curriculum.selection import log_easiness


def ensemble(difficulties: Sequence[np.ndarray], by_rank: Sequence[bool] | None = None) -> np.ndarray:
    """1 / mean(r), where each member's easiness r is scaled to sum to 1. `by_rank` marks those whose r is a rank."""
    members = zip(difficulties, by_rank or [False] * len(difficulties), strict=True)
    return 1 / np.mean([softmax(log_easiness(np.asarray(d, np.float64), ranked)) for d, ranked in members], axis=0)
