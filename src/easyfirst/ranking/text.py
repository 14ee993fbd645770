"""Rankings from the words alone. They take `easyfirst.data.words.tokenize(texts)`."""

import numpy as np
import pandas as pd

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
    starts = np.flatnonzero(rows[: max(len(rows) - n + 1, 0)] == rows[n - 1 :])  # No n-gram spans two rows.
    grams = words.ids[starts]
    for step in range(1, n):  # Numbering them afresh at each step keeps the codes within 64 bits.
        grams, _ = pd.factorize(grams.astype(np.int64) * len(words.vocabulary) + words.ids[starts + step])
    share = np.bincount(grams)[grams] / max(len(grams), 1)
    total = np.bincount(rows[starts], -share * np.log(share), minlength=len(words.lengths))
    return np.where(total > 0, total, total[total > 0].min() if total.any() else 1.0)
