"""Seeded, stratified splits."""

import numpy as np
import pandas as pd

from easyfirst.curriculum.strata import quotas, shuffled_classes

SEED = 0  # Splits belong to the data set: no run's seed moves them.


def folds(labels: np.ndarray, count: int, seed: int = SEED) -> list[np.ndarray]:
    """The rows of each stratified fold. Their sizes do not depend on the seed."""
    rows = np.concatenate(shuffled_classes(labels, np.random.default_rng(seed)))
    return [np.sort(rows[fold::count]) for fold in range(count)]


def sample(labels: np.ndarray, size: int) -> np.ndarray:
    """`size` rows, and one at least from each class. Each class gives the start of one fixed order."""
    classes = shuffled_classes(labels, np.random.default_rng(SEED))
    counts = quotas(np.array([len(rows) for rows in classes]), size / len(labels))
    return np.sort(np.concatenate([rows[:count] for rows, count in zip(classes, counts, strict=True)]))


def carve(labels: np.ndarray, groups: np.ndarray, share: float, seed: int = SEED) -> np.ndarray:
    """A mask of about `share` of each class's rows. A group is never divided, and each class keeps a group back."""
    group, _ = pd.factorize(groups)  # Numbered by first appearance, so that only equality matters
    _, first, sizes = np.unique(group, return_index=True, return_counts=True)
    taken = np.zeros(len(first), bool)
    owed = 0.0  # Rounding carries over, so that many small classes still add up to the share.
    for members in shuffled_classes(labels[first], np.random.default_rng(seed)):
        owed += share * sizes[members].sum()
        spare = members[:-1][sizes[members[:-1]] <= owed + 1]
        ends = np.cumsum(sizes[spare])
        chosen = spare[ends - sizes[spare] / 2 <= owed]
        taken[chosen] = True
        owed = min(owed - sizes[chosen].sum(), 0.5)
    return taken[group]
