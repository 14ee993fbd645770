"""A curriculum changes both when a row is drawn and how often. Its shuffled twin keeps only the second."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from easyfirst.curriculum.epochs import SHUFFLE, EpochSampler
from easyfirst.curriculum.stream import CurriculumStream


def shuffled_epochs(epochs: list[np.ndarray], unread: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Epochs of the same sizes, which hold the same draws. The last `unread` stay in place: training ends before them.

    >>> shuffled_epochs([np.array([7, 7]), np.array([7, 8, 9])], unread=1, rng=np.random.default_rng(3))
    [array([8, 7]), array([7, 7, 9])]
    """
    draws = np.concatenate(epochs)
    rng.shuffle(draws[: len(draws) - unread])
    return np.split(draws, np.cumsum([len(epoch) for epoch in epochs[:-1]], dtype=int))


class ShuffledSampler(EpochSampler):
    """Draws the very rows that `ordered` does, as often, in a random order. Its epochs have the same sizes."""

    def __init__(self, ordered: EpochSampler, unread: int = 0) -> None:
        super().__init__(ordered.rows, ordered.seed, epochs=ordered.epochs, batch_size=ordered.batch_size)
        self.ordered, self.unread = ordered, unread

    def subset(self, epoch: int) -> np.ndarray:
        self.was_read = True
        return self._epochs[epoch].copy()

    def size(self, epoch: int) -> int:
        return self.ordered.size(epoch)

    @cached_property
    def _epochs(self) -> list[np.ndarray]:
        in_order = [self.ordered.subset(epoch) for epoch in range(self.ordered.known_epochs())]
        return shuffled_epochs(in_order, self.unread, self._rng(SHUFFLE, 0))


class ShuffledStream(CurriculumStream):
    """The same, for the `CurriculumStream` that has these arguments."""

    def _draw(self, epoch: int) -> Iterator[np.ndarray]:
        rows = self._epochs[epoch % len(self._epochs)]
        yield from np.array_split(rows, min(self.rounds, len(rows)))  # In pieces, so that `furthest` can follow

    @cached_property
    def _epochs(self) -> list[np.ndarray]:
        in_order = []
        for epoch in range(self.known_epochs()):
            in_order.append(np.concatenate(list(super()._draw(epoch))))
        return shuffled_epochs(in_order, self.known_epochs() * self.rows - self.draws, self._rng(SHUFFLE, 0))
