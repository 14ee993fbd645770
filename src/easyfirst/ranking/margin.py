"""A ranking by the audit's scores, each of which comes from a model that never saw the row."""

import numpy as np


def margin(held_out_scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How far the best other class leads the row's label.

    >>> margin(np.array([[3.0, 1.0, 0.0], [3.0, 1.0, 0.0]]), labels=np.array([0, 2])).tolist()
    [-2.0, 3.0]
    """
    is_own = np.eye(held_out_scores.shape[1], dtype=bool)[labels]
    return np.where(is_own, -np.inf, held_out_scores).max(axis=1) - held_out_scores[is_own]
