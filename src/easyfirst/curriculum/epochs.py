"""The sampler without a curriculum, and the count of the updates that a sampler gives."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from torch.utils.data import DistributedSampler

from easyfirst.curriculum.processes import process_count, process_rank

# Each use of chance has a random stream of its own, so that the order does not depend on the algorithm.
TIES, ORDER, DRAW, RULE, SHUFFLE = range(5)


class EpochSampler(DistributedSampler):
    """Yields every row in every epoch, in the order that a `CurriculumSampler` with the same seed uses.

    It is the baseline for a curriculum, and holds all of a sampler that is not about difficulty.

    Args:
        rows: How many rows the data set has.
        seed: Fixes each epoch's order.
        epochs: The length of training. Under Lightning, the `CurriculumCallback` sets it.
        batch_size: Repeats a row when the last batch would hold only one, which batch norm refuses.

    Example:
        >>> sampler = EpochSampler(5, seed=0, epochs=2)
        >>> sampler.set_epoch(1)
        >>> sorted(sampler)
        [0, 1, 2, 3, 4]
    """

    # DistributedSampler is the base only so that Lightning does not wrap and reshuffle us. Its __init__ needs a
    # process group, which does not exist yet when users build their loaders.
    def __init__(self, rows: int, seed: int = 0, *, epochs: int | None = None, batch_size: int | None = None) -> None:
        self.rows = rows
        self.seed = seed
        self.epoch = 0
        self.epochs = epochs
        self.batch_size = batch_size
        self.has_callback = False  # True while a CurriculumCallback moves it through a Lightning run
        self.was_read = False  # Whether anything has asked for an epoch's rows

    @property
    def asks_model(self) -> bool:
        """Whether `set_epoch` runs the model. If it does, the rows of later epochs are not known in advance."""
        return False

    @property
    def knows_sizes(self) -> bool:
        """Whether `size` is right for later epochs too. It is not once a dynamic ranking has chosen the rows itself."""
        return True

    def known_epochs(self) -> int:
        """`epochs`, or an error that says how to set it."""
        if self.epochs is None:
            raise RuntimeError(
                "The sampler does not know how long training is. Add CurriculumCallback(sampler) to the Trainer's "
                "callbacks; or, in a loop of your own, pass epochs= and call set_epoch()."
            )
        if self.epochs < 1:
            raise ValueError(f"epochs={self.epochs} must be at least 1.")
        return self.epochs

    def set_epoch(self, epoch: int) -> None:
        """Move to an epoch, counted from 0."""
        self.epoch = epoch

    def subset(self, epoch: int) -> np.ndarray:
        """The epoch's rows in training order, before any sharing between processes."""
        self.was_read = True
        return self._rng(ORDER, epoch).permutation(self.rows)

    def size(self, epoch: int) -> int:
        """How many rows `subset(epoch)` holds."""
        return self.rows

    def share_size(self, epoch: int, processes: int | None = None) -> int:
        """How many rows each process gets in an epoch, with the repeats that even the shares and fill a lone row."""
        rows = math.ceil(self.size(epoch) / (processes or process_count()))
        if self.batch_size is not None and rows % self.batch_size == 1:
            return rows + 1
        return rows

    def indices(self) -> np.ndarray:
        """What iterating yields now, as an array: this process's share of this epoch."""
        total = self.share_size(self.epoch) * process_count()
        padded = np.resize(self.subset(self.epoch), total)  # Repeats the first rows
        return padded[process_rank() :: process_count()]

    def state_dict(self) -> dict[str, Any]:
        """What the sampler has learned from the model. Without that, `set_epoch` is all that it needs to resume."""
        return {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take back what `state_dict` gave."""

    def __len__(self) -> int:
        return self.share_size(self.epoch)

    def __iter__(self) -> Iterator[int]:
        yield from self.indices().tolist()

    def _rng(self, stream: int, epoch: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(stream, epoch)))


def count_updates(
    sampler: EpochSampler,
    batch_size: int,
    accumulation: int = 1,
    drop_last: bool = False,
    *,
    processes: int | None = None,
) -> int:
    """How many optimizer steps all of the sampler's epochs take.

    Args:
        sampler: It must know its `epochs`.
        batch_size: The loader's. Under DDP, that is one process's batch.
        accumulation: How many batches make an update. The batches left at an epoch's end make one more.
        drop_last: Whether the loader drops a last batch that is not full.
        processes: How many will train together. Give it only to count for a DDP run that has not started yet.

    Example:
        >>> count_updates(EpochSampler(100, epochs=3), batch_size=8, accumulation=2)
        21
    """
    if not sampler.knows_sizes:
        raise ValueError("This dynamic ranking sizes each epoch as it goes, so its updates cannot be counted ahead.")
    updates = 0
    for epoch in range(sampler.known_epochs()):
        rows = sampler.share_size(epoch, processes)
        batches = rows // batch_size if drop_last else math.ceil(rows / batch_size)
        updates += math.ceil(batches / accumulation)
    return updates
