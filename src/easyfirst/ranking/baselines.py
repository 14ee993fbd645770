"""Rankings that know nothing about the rows: the controls."""

import numpy as np


def uniform(labels: np.ndarray) -> np.ndarray:
    """The same for every row, so that PCL draws afresh each epoch."""
    return np.ones(len(labels))


def random(labels: np.ndarray, seeds: list[int]) -> np.ndarray:
    """A fixed random order for each seed."""
    return np.stack([np.random.default_rng(seed).permutation(len(labels)) + 1.0 for seed in seeds])
