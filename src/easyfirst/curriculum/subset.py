"""The sampler for a run that trains on the same few rows in every epoch."""

import numpy as np

from easyfirst.curriculum.epochs import EpochSampler


class SubsetSampler(EpochSampler):
    """Yields the rows of `pool`, in a new order each epoch.

    Example:
        >>> sorted(SubsetSampler(np.array([2, 5, 7]), seed=0, epochs=1))
        [2, 5, 7]
    """

    def __init__(self, pool: np.ndarray, seed: int, epochs: int) -> None:
        super().__init__(len(pool), seed, epochs=epochs)
        self.pool = pool

    def subset(self, epoch: int) -> np.ndarray:
        return self.pool[super().subset(epoch)]
