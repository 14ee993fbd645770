"""Strata: groups of rows, such as classes, whose proportions a subset keeps."""

import numpy as np


def shuffled_classes(labels: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of each class in a random order, so that the file's order never breaks a tie."""
    order = rng.permutation(len(labels))
    classes, sizes = np.unique(labels, return_counts=True)
    if len(classes) == 1:
        return [order]
    are_numbered = labels.dtype.kind in "iu" and classes[0] == 0 and classes[-1] == len(classes) - 1
    codes = labels if are_numbered else np.searchsorted(classes, labels)
    codes = codes.astype(np.min_scalar_type(len(classes)))  # NumPy sorts small integers much faster.
    by_class = order[np.argsort(codes[order], kind="stable")]
    return np.split(by_class, np.cumsum(sizes)[:-1])


def quotas(sizes: np.ndarray, fraction: float) -> np.ndarray:
    """How many rows each class gives to a subset, by the method of largest remainders. No class is left out."""
    exact = sizes * fraction
    counts = np.maximum(np.floor(exact).astype(int), 1)
    spare = max(0, round(exact.sum()) - counts.sum())
    largest_remainder_first = np.argsort(counts - exact, kind="stable")
    counts[largest_remainder_first[:spare]] += 1
    return counts
