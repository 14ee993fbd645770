"""Rankings from the words alone. They take `easyfirst.data.words.tokenize(texts)`."""

import numpy as np

from easyfirst.data.words import Words


def length(words: Words, short_first: bool = True) -> np.ndarray:
    """The number of words, at least 1, or its reciprocal."""
    counts = np.maximum(words.lengths, 1).astype(np.float64)
    return counts if short_first else 1 / counts


def entropy(words: Words, n: int) -> np.ndarray:
    """-sum(p ln p) over a row's n-grams, where p is the n-gram's share of all the rows' n-grams.

    A row too short to have one gets the smallest positive entropy found.
    """
    rows = words.rows
    counts = _occurrences(words.ids, rows, n)
    found = counts > 0
    share = np.arange(1, counts.max(initial=0) + 1) / max(found.sum(), 1)  # For each possible count
    total = np.bincount(rows, np.append(0, -share * np.log(share))[counts], minlength=len(words.lengths))
    return _above_zero(total)


def rarity(words: Words) -> np.ndarray:
    """Platanios et al. (2019): -sum(ln p) over a row's words, where p is the word's share of all the rows' words.

    A row with no words gets the smallest positive rarity found.
    """
    share = np.bincount(words.ids)[words.ids] / len(words.ids)
    return _above_zero(np.bincount(words.rows, -np.log(share), minlength=len(words.lengths)))


def _above_zero(total: np.ndarray) -> np.ndarray:
    return np.where(total > 0, total, total[total > 0].min() if total.any() else 1.0)


def _occurrences(ids: np.ndarray, rows: np.ndarray, n: int) -> np.ndarray:
    """For each word, how often the n-gram that starts there occurs; 0 where it would run past its row."""
    if n == 1:
        return np.bincount(ids)[ids]
    starts = np.flatnonzero(rows[: max(len(rows) - n + 1, 0)] == rows[n - 1 :]).astype(np.uint32)
    # Equal n-grams are brought together by a stable sort on each word. Sorting a word and its place as one number
    # is several times faster than argsort or a hash table, whose time also grows faster than the data.
    for step in range(n):
        packed = ids[step:][starts].astype(np.int64) << 32 | np.arange(len(starts))
        packed.sort()
        starts = starts[packed & 0xFFFFFFFF]
    changes = np.diff(packed >> 32, prepend=-1) != 0
    for step in range(n - 1):
        changes |= np.diff(ids[step:][starts], prepend=-1) != 0
    runs = np.diff(np.flatnonzero(changes), append=len(starts))
    counts = np.zeros(len(ids), np.int32)
    counts[starts] = np.repeat(runs, runs)
    return counts
