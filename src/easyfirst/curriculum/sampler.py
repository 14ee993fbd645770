"""The sampler that puts a pacing and an algorithm behind a DataLoader."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import ArrayLike
from torch.utils.data import DistributedSampler

from easyfirst.curriculum.pacing import PACINGS, Pacing
from easyfirst.curriculum.selection import ALGORITHMS, Algorithm, log_easiness, quotas, select, shuffled_classes

_TIES, _ORDER, _DRAW = range(3)  # Separate random streams, so that the order does not depend on the algorithm.


class CurriculumSampler(DistributedSampler):
    """Yields each epoch's rows, shuffled. They are a pure function of (seed, epoch, difficulty).

    Under Lightning, pair it with a `CurriculumCallback`. In a plain loop, give `epochs` and call `set_epoch`.

    Args:
        difficulty: One finite number a row. Higher is harder.
        labels: Each row's class. Every subset keeps their proportions.
        algorithm: "gcl" takes the easiest rows; "pcl" draws rows in proportion to their easiness.
        pacing: "staircase", "cyclical", "full", or a function (epoch, epochs) -> fraction of the rows.
        seed: Fixes ties, draws and order.
        hard_first: Reverses the curriculum.
        by_rank: Weighs rows by rank, not by 1 / difficulty. Always so when a difficulty is zero or negative.
        epochs: The length of training, for a loop without Lightning. Under Lightning, leave it to the callback.
        batch_size: Repeats a row when the last batch would hold only one, which batch norm refuses.
            The callback sets it for a model with batch norm.
    """

    # DistributedSampler is the base only so that Lightning does not wrap and reshuffle us. Its __init__ needs a
    # process group, which does not exist yet when users build their loaders.
    def __init__(
        self,
        difficulty: ArrayLike,
        labels: ArrayLike | None = None,
        algorithm: str | Algorithm = "pcl",
        pacing: str | Pacing = "staircase",
        seed: int = 0,
        *,
        hard_first: bool = False,
        by_rank: bool = False,
        epochs: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        scores = _array(difficulty).astype(np.float64)
        if scores.ndim != 1 or not len(scores):
            raise ValueError(f"difficulty needs one number a row, but its shape is {scores.shape}.")
        if not np.isfinite(scores).all():
            row = np.flatnonzero(~np.isfinite(scores))[0]
            raise ValueError(f"The difficulty of row {row} is {scores[row]}. Give every row a finite number.")
        classes = np.zeros(len(scores), int) if labels is None else _array(labels)
        if classes.shape != scores.shape:
            raise ValueError(f"There are {len(scores)} difficulties, but labels of shape {classes.shape}.")
        self.algorithm: Algorithm = _choose(algorithm, ALGORITHMS, "algorithm")
        self.pacing: Pacing = _choose(pacing, PACINGS, "pacing")
        self.seed, self.epoch, self.epochs, self.batch_size = seed, 0, epochs, batch_size
        self._log_easiness = log_easiness(scores, by_rank) * (-1 if hard_first else 1)
        self._classes = shuffled_classes(classes, self._rng(_TIES, 0))
        self._sizes = np.array([len(rows) for rows in self._classes])
        self._latest: tuple[tuple[int, float], np.ndarray] | None = None

    def subset(self, epoch: int) -> np.ndarray:
        """The epoch's rows in training order, before any sharing between ranks."""
        state = epoch, self._fraction(epoch)
        if self._latest is None or self._latest[0] != state:  # Lightning iterates twice when it starts workers.
            rows = self._rng(_ORDER, epoch).permutation(len(self._log_easiness))
            if state[1] < 1:
                priority = self.algorithm(self._log_easiness, self._rng(_DRAW, epoch))
                rows = rows[select(priority, self._classes, quotas(self._sizes, state[1]))[rows]]
            self._latest = state, rows
        return self._latest[1]

    def size(self, epoch: int) -> int:
        """How many rows `subset(epoch)` holds."""
        return int(quotas(self._sizes, self._fraction(epoch)).sum())

    def indices(self) -> np.ndarray:
        """What iterating yields now, as an array: this rank's share of this epoch."""
        rank, ranks = _ranks()
        return np.resize(self.subset(self.epoch), len(self) * ranks)[rank::ranks]

    def __len__(self) -> int:
        rows = -(-self.size(self.epoch) // _ranks()[1])
        return rows + (self.batch_size is not None and rows % self.batch_size == 1)

    def __iter__(self) -> Iterator[int]:
        indices = self.indices()
        yield from indices.tolist()
        # Lightning starts the first iterator before the callback can see the loader's batch size.
        yield from self.indices()[len(indices) :].tolist()

    def _fraction(self, epoch: int) -> float:
        if self.epochs is None:
            raise RuntimeError(
                "The sampler does not know how long training is. Add CurriculumCallback(sampler) to the Trainer's "
                "callbacks; or, in a loop of your own, pass epochs= and call set_epoch()."
            )
        fraction = self.pacing(min(epoch, self.epochs - 1), self.epochs)
        if not 0 < fraction <= 1:
            raise ValueError(f"The pacing gave {fraction} for epoch {epoch}. It must give a fraction in (0, 1].")
        return fraction

    def _rng(self, stream: int, epoch: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(stream, epoch)))


def _ranks() -> tuple[int, int]:
    return (dist.get_rank(), dist.get_world_size()) if dist.is_available() and dist.is_initialized() else (0, 1)


def _array(values: ArrayLike) -> np.ndarray:
    return values.detach().cpu().double().numpy() if isinstance(values, torch.Tensor) else np.asarray(values)


def _choose(choice: Any, named: Mapping[str, Any], what: str) -> Any:
    if callable(choice):
        return choice
    if choice not in named:
        raise ValueError(f"There is no {what} {choice!r}. Choose from {', '.join(named)}, or pass a function.")
    return named[choice]
