"""Pruning: which rows to train on, where not all of them are wanted.

A fixed selection returns the numbers of `count` rows, once for a run. It asks for what it needs by its parameters'
names: `difficulty`, `labels`, `count`, `keep`, `rng`, or any that study/evidence.py gives.

A selection with a `losses` parameter is asked before every epoch, and returns a weight for each row's loss. A row
whose weight is 0 is skipped. It may also ask for `epoch`, `epochs` and `rng`.
"""

import numpy as np

from easyfirst.curriculum.errors import SettingError
from easyfirst.curriculum.selection import select
from easyfirst.curriculum.strata import quotas, shuffled_classes


def kept_count(labels: np.ndarray, keep: float) -> int:
    """How many rows a share comes to, when each class keeps at least one."""
    _, sizes = np.unique(labels, return_counts=True)
    return int(quotas(sizes, keep).sum())


def at_random(labels: np.ndarray, keep: float, rng: np.random.Generator) -> np.ndarray:
    """The same share of each class, drawn at random."""
    return hardest(np.zeros(len(labels)), labels, keep, rng)


def hardest(difficulty: np.ndarray, labels: np.ndarray, keep: float, rng: np.random.Generator) -> np.ndarray:
    """The hardest rows of each class. Ties are broken at random."""
    classes = shuffled_classes(labels, rng)
    counts = quotas(np.array([len(rows) for rows in classes]), keep)
    return np.flatnonzero(select(difficulty, classes, counts))


def ccs(
    difficulty: np.ndarray, count: int, rng: np.random.Generator, strata: int = 50, drop_hardest: float | None = None
) -> np.ndarray:
    """Coverage-centric selection (Zheng et al. 2023): about as many rows from every level of difficulty.

    Args:
        difficulty: One number a row.
        count: How many rows to keep.
        rng: Draws the rows within each stratum.
        strata: Into how many ranges of equal width the difficulties are cut.
        drop_hardest: The share of the rows that is dropped first, since the very hardest are often mislabelled.
            By default it falls from 0.3, when a tenth of the rows is kept, to 0, when half or more is.

    Example:
        >>> difficulty = np.array([0.0, 0.1, 0.1, 0.2, 0.2, 0.5, 1.0])
        >>> ccs(difficulty, count=3, rng=np.random.default_rng(0), strata=3, drop_hardest=0)[1:].tolist()
        [5, 6]
    """
    rows = len(difficulty)
    if drop_hardest is None:
        drop_hardest = 0.75 * max(0.0, 0.5 - count / rows)
    if strata < 1:
        raise SettingError(f"selection.strata={strata} must be 1 or more.")
    if not _is_share(drop_hardest) or rows - round(drop_hardest * rows) < count:
        raise SettingError(
            f"selection.drop_hardest={drop_hardest} must be a share from 0 to {1 - count / rows:.2g}, so that it "
            f"leaves the {count:,} rows to keep."
        )
    shuffled = rng.permutation(rows)  # So that the file's order never breaks a tie
    easiest_first = shuffled[np.argsort(difficulty[shuffled], kind="stable")]
    pool = easiest_first[: rows - round(drop_hardest * rows)]

    edges = np.linspace(difficulty[pool[0]], difficulty[pool[-1]], strata + 1)
    levels = np.split(pool, np.searchsorted(difficulty[pool], edges[1:-1]))
    smallest_first = sorted(levels, key=len)

    chosen, budget = [], count
    for place, level in enumerate(smallest_first):
        equal_share = budget // (len(smallest_first) - place)
        taken = min(len(level), equal_share)
        chosen.append(rng.choice(level, taken, replace=False))
        budget -= taken
    return np.sort(np.concatenate(chosen))


def k_center(features: np.ndarray, labels: np.ndarray, keep: float, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-center (Sener & Savarese 2018), within each class.

    It starts from a random row. Each next one is the row that is farthest from the nearest of those already kept.
    """
    classes = shuffled_classes(labels, rng)
    kept = []
    for rows, count in zip(classes, quotas(np.array([len(rows) for rows in classes]), keep), strict=True):
        points = features[rows] - features[rows].mean(axis=0)
        lengths, to_the_kept = np.square(points).sum(axis=1), np.full(len(rows), np.inf)  # Both are squared.
        for _ in range(count):
            farthest = to_the_kept.argmax()
            kept.append(rows[farthest])
            to_the_kept = np.minimum(to_the_kept, lengths - 2 * (points @ points[farthest]) + lengths[farthest])
            to_the_kept[farthest] = -np.inf  # Or it might come again, in place of a copy.
    return np.sort(kept)


def infobatch(
    losses: np.ndarray, epoch: int, epochs: int, rng: np.random.Generator, prune: float = 0.5, until: float = 0.875
) -> np.ndarray:
    """InfoBatch (Qin et al. 2024): skip some of the rows that are well learned, and weigh the rest of those up.

    The weights keep the expected gradient equal to that of all the rows.

    Args:
        losses: Each row's latest unweighted loss.
        epoch: Counted from 0.
        epochs: The length of training.
        rng: Draws the rows to skip.
        prune: The share to skip, of the rows whose loss is under the mean.
        until: The share of the epochs in which rows are skipped. The later ones use every row.

    Example:
        >>> losses = np.array([0.1, 0.1, 0.1, 0.1, 3.0])
        >>> sorted(infobatch(losses, epoch=1, epochs=8, rng=np.random.default_rng(0)).tolist())
        [0.0, 0.0, 1.0, 2.0, 2.0]
    """
    if not _is_share(prune) or prune == 1 or not _is_share(until):
        raise SettingError(f"selection.prune={prune} must be from 0 to under 1, and selection.until={until} 0 to 1.")
    weights = np.ones(len(losses))
    if epoch >= until * epochs:
        return weights
    well_learned = np.flatnonzero(losses < losses.mean())
    skipped = rng.choice(well_learned, int(prune * len(well_learned)), replace=False)
    weights[well_learned] = 1 / (1 - prune)
    weights[skipped] = 0
    return weights


def _is_share(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1
