"""A kernel ridge regression, whose held-out scores are exact and take a single fit.

Leaving some rows out changes their residuals by the inverse of I - H, where H is their block of the hat matrix. The
kernel is Gaussian. It is taken to some landmark rows alone (Nystrom's method), so the time is linear in the rows.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import cholesky, solve_triangular

LANDMARKS = 1024
PENALTY = 0.5  # The kernel of a row with itself is 1.
JITTER = 1e-4  # Keeps the equations solvable where landmarks are copies
CHUNK = 8192  # Rows that are in memory at a time, unless one group has more


def ridge_scores(features: np.ndarray, together: np.ndarray, classes: int, labels: np.ndarray) -> np.ndarray:
    """[row, class]: each row's fit to one-hot labels, without the rows that have its number in `together`."""
    likeness, among_landmarks = _kernel(features)
    chunks, one_hot = list(_chunks(together)), np.eye(classes)
    gram = np.pad(PENALTY * among_landmarks, (0, 1)) + JITTER * np.eye(len(among_landmarks) + 1)
    sums = np.zeros((len(gram), classes))
    for rows in chunks:
        design = likeness(rows)
        gram += design.T @ design
        sums += design.T @ one_hot[labels[rows]]

    # In these coordinates the hat matrix is `basis @ basis.T`.
    root = cholesky(gram, lower=True)
    weights = solve_triangular(root, sums, lower=True)
    scores = np.empty((len(labels), classes), np.float32)
    for rows in chunks:
        basis = solve_triangular(root, likeness(rows).T, lower=True, check_finite=False).T
        scores[rows] = _left_out(basis, weights, one_hot[labels[rows]], together[rows])
    return scores


def _kernel(features: np.ndarray) -> tuple[Callable[[np.ndarray], np.ndarray], np.ndarray]:
    """A function that gives some rows' likeness to each landmark, and then a 1; and the landmarks' to each other."""
    centre = features.mean(axis=0, dtype=np.float64)
    places = np.random.default_rng(0).permutation(len(features))[:LANDMARKS]
    radius = np.sqrt(features[places].var(axis=0, dtype=np.float64).sum()) or 1.0
    landmarks = (features[places] - centre) / radius

    def likeness(rows: np.ndarray) -> np.ndarray:
        points = (features[rows] - centre) / radius
        exponents = points @ landmarks.T
        exponents -= np.square(points).sum(axis=1, keepdims=True) / 2
        exponents -= np.square(landmarks).sum(axis=1) / 2
        values = np.ones((len(rows), len(landmarks) + 1))
        np.exp(exponents, out=values[:, :-1])
        return values

    return likeness, likeness(places)[:, :-1]


def _chunks(together: np.ndarray) -> Iterator[np.ndarray]:
    """Each has whole groups, one after another."""
    order = np.argsort(together, kind="stable")
    ordered = together[order]
    starts = np.unique(np.searchsorted(ordered, ordered[::CHUNK]))
    yield from np.split(order, starts[1:])


def _left_out(basis: np.ndarray, weights: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    fitted, leverage = basis @ weights, np.square(basis).sum(axis=1, keepdims=True)
    scores = (fitted - leverage * targets) / (1 - leverage)
    _, starts, sizes = np.unique(groups, return_index=True, return_counts=True)
    for start, size in zip(starts[sizes > 1], sizes[sizes > 1], strict=True):
        rows = slice(start, start + size)
        own, width = basis[rows], basis.shape[1]
        if size <= width:
            scores[rows] = targets[rows] - np.linalg.solve(np.eye(size) - own @ own.T, targets[rows] - fitted[rows])
        else:  # The same, by the smaller system of equations
            scores[rows] = own @ np.linalg.solve(np.eye(width) - own.T @ own, weights - own.T @ targets[rows])
    return scores
