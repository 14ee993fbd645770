"""Folds for held-out scores. Copies of a row, and the rows of a group, stay in one fold."""

import numpy as np

from easyfirst.data.splits import SEED, folds

FOLDS = 5


def fold_numbers(labels: np.ndarray, together: np.ndarray, count: int = FOLDS, draw: int = 0) -> np.ndarray:
    """Each row's fold, from 0. Rows with one number in `together` share a fold, and each class is spread evenly."""
    numbers = np.empty(len(labels), np.int64)
    for number, rows in enumerate(folds(labels, count, SEED + draw, together)):
        numbers[rows] = number
    return numbers
