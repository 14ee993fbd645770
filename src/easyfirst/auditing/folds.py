"""Folds for held-out scores. Copies of a row, and the rows of a group, stay in one fold."""

import numpy as np
import pandas as pd

from easyfirst.data.splits import SEED
from easyfirst.messages import InputError

FOLDS = 5


def fold_numbers(labels: np.ndarray, together: np.ndarray, count: int = FOLDS) -> np.ndarray:
    """Each row's fold, from 0. Rows with one number in `together` share a fold, and each class is spread evenly.

    >>> fold_numbers(np.array([0, 0, 0, 1, 1]), together=np.array([7, 7, 8, 9, 10]), count=2).tolist()
    [0, 0, 1, 1, 0]
    """
    sets = pd.factorize(together)[0]
    _, first_rows, sizes = np.unique(sets, return_index=True, return_counts=True)
    if len(sizes) < count:
        raise InputError(
            f"An audit scores each row by a model of the other rows, and needs {count} distinct rows or groups for "
            f"that. There are {len(sizes)}. Add rows, or check data.group_column."
        )
    shuffled = np.random.default_rng(SEED).permutation(len(sizes))
    order = np.lexsort((shuffled, labels[first_rows], -sizes))  # The largest first, and then class by class

    fold_of_set = np.empty(len(sizes), np.int64)
    filled = [0] * count
    for number in order:
        emptiest = filled.index(min(filled))
        fold_of_set[number] = emptiest
        filled[emptiest] += sizes[number]
    return fold_of_set[sets]
