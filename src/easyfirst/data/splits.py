"""Seeded, stratified splits."""

import heapq

import numpy as np
import pandas as pd

from easyfirst.curriculum.strata import quotas, shuffled_classes
from easyfirst.messages import InputError

SEED = 0  # Splits belong to the data set: no run's seed moves them.


def folds(labels: np.ndarray, count: int, seed: int = SEED, groups: np.ndarray | None = None) -> list[np.ndarray]:
    """The rows of each stratified fold. A group is never divided, and the folds' sizes do not depend on the seed.

    >>> [rows.tolist() for rows in folds(np.array([0, 0, 0, 1]), 2, groups=np.array([7, 7, 8, 9]))]
    [[0, 1], [2, 3]]
    """
    group, first_rows, sizes, mixed = _about_groups(labels, np.arange(len(labels)) if groups is None else groups)
    if groups is not None and len(sizes) < count:
        raise InputError(
            f"Cutting {len(labels):,} rows into {count} parts needs {count} distinct rows or groups, and they hold "
            f"{len(sizes)}. Add rows, or check the groups: data.group_column, or groups= in Python."
        )
    group_labels = np.where(mixed, -1, labels[first_rows])  # Mixed groups are a class of their own.
    fold_of_group = np.empty(len(sizes), int)
    totals = [0] * count
    for members in shuffled_classes(group_labels, np.random.default_rng(seed)):
        # The largest group goes first, to the fold with the fewest rows of this class, and then of any class.
        members = members[np.argsort(-sizes[members], kind="stable")]
        heap = sorted((0, total, fold) for fold, total in enumerate(totals))
        for member, size in zip(members.tolist(), sizes[members].tolist(), strict=True):
            of_class, total, fold = heap[0]
            fold_of_group[member], totals[fold] = fold, total + size
            heapq.heapreplace(heap, (of_class + size, total + size, fold))
    return [np.flatnonzero(fold_of_group[group] == fold) for fold in range(count)]


def sample(labels: np.ndarray, size: int) -> np.ndarray:
    """`size` rows, and one at least from each class. Each class gives the start of one fixed order."""
    classes = shuffled_classes(labels, np.random.default_rng(SEED))
    counts = quotas(np.array([len(rows) for rows in classes]), size / len(labels))
    return np.sort(np.concatenate([rows[:count] for rows, count in zip(classes, counts, strict=True)]))


def carve(labels: np.ndarray, groups: np.ndarray, share: float, seed: int = SEED) -> np.ndarray:
    """A mask of about `share` of each class's rows. A group is never divided, and each class keeps a group back."""
    labels = np.unique(labels, return_inverse=True)[1]
    group, first_rows, sizes, mixed = _about_groups(labels, groups)

    taken = np.zeros(len(sizes), bool)
    taken[_mixed_groups(labels, group, mixed, share, seed)] = True
    wanted = share * np.bincount(labels) - np.bincount(labels, weights=taken[group])

    # Groups of one class, which single rows are, make up what each class still lacks.
    pure = np.flatnonzero(~mixed)
    carried = 0.0  # Rounding carries over, so that many small classes still add up to the share.
    for places in shuffled_classes(labels[first_rows[pure]], np.random.default_rng(seed)) if len(pure) else []:
        members = pure[places]
        owed = carried + wanted[labels[first_rows[members[0]]]]
        chosen = members[_fill(sizes[members], owed)]
        taken[chosen] = True
        carried = min(max(owed - sizes[chosen].sum(), -0.5), 0.5)
    return taken[group]


def _about_groups(labels: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each row's group number; and each group's first row, its size, and whether it has rows of several classes."""
    group = pd.factorize(groups)[0]  # Numbered by first appearance, so that only equality matters
    _, first_rows, sizes = np.unique(group, return_index=True, return_counts=True)
    mixed = np.zeros(len(sizes), bool)
    mixed[group[labels != labels[first_rows][group]]] = True
    return group, first_rows, sizes, mixed


def _fill(sizes: np.ndarray, owed: float) -> np.ndarray:
    """The places of the first groups whose sizes add up to about `owed` rows. One group is always left."""
    spare = np.flatnonzero(sizes[:-1] <= owed + 1)
    middles = np.cumsum(sizes[spare]) - sizes[spare] / 2
    chosen = spare[middles <= owed]
    if not len(chosen) and owed >= 1 and len(sizes) > 1:
        return np.array([sizes.argmin()])  # Too many rows of a class are better than none.
    return chosen


def _mixed_groups(labels: np.ndarray, group: np.ndarray, mixed: np.ndarray, share: float, seed: int) -> list[int]:
    """Of the `mixed` groups, in a random order, each one that brings the classes nearer to their shares."""
    rows = np.flatnonzero(mixed[group])
    if not len(rows):
        return []
    left = np.bincount(labels)
    totals = np.bincount(labels[rows], minlength=len(left))
    owed = share * totals
    rng = np.random.default_rng(seed)
    members = shuffled_classes(group[rows], rng)

    chosen: list[int] = []
    too_large: list[tuple[int, int]] = []  # Each one's size and number
    for place in rng.permutation(len(members)):
        own = rows[members[place]]
        classes, counts = np.unique(labels[own], return_counts=True)
        if (counts == left[classes]).any():
            continue  # It holds the last rows of a class.
        gain = (owed[classes] ** 2 - (owed[classes] - counts) ** 2) / totals[classes]
        if gain.sum() > 0:
            chosen.append(group[own[0]])
            owed[classes] -= counts
            left[classes] -= counts
        else:
            too_large.append((len(own), group[own[0]]))

    # With a few large groups, such as three hospitals, the smallest is taken, unless other groups can give the rows.
    others_suffice = len(labels) - len(rows) > 2 * share * len(labels)
    if not chosen and too_large and not others_suffice:
        return [min(too_large)[1]]
    return chosen
