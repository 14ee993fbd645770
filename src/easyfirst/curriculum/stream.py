"""A curriculum for any trainer: a sampler of constant length, paced by step."""

import math
import warnings
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from easyfirst.curriculum import loops
from easyfirst.curriculum.pacing import Pacing
from easyfirst.curriculum.processes import process_count, process_rank
from easyfirst.curriculum.selection import Algorithm
from easyfirst.curriculum.steps import StepSampler


class CurriculumStream(StepSampler):
    """Yields as many row indices in every epoch as there are rows. They are a pure function of seed and position.

    The run is cut into equal rounds, and each round draws from the rows that the pacing offers it. Within an epoch, no
    row repeats until those are used up. So a single epoch is a reordering of the rows, if the pacing keeps ahead.

    Args:
        difficulty: One finite number a row. Higher is harder.
        labels: Each row's class, or its regression target. The rows on offer keep their proportions.
        algorithm: "gcl" offers the easiest rows; "pcl" draws them in proportion to their easiness. Or a function.
        pacing: A name in `PACINGS`, or a function (round, rounds) -> the share of the rows on offer.
        seed: Fixes ties, draws and order. Every process must have the same.
        epochs: The length of training. It may be fractional, for a run that stops within an epoch.
        rounds: By default 30, or one for each epoch if that is more.
        hard_first: Reverses the curriculum.
        by_rank: Weighs rows by rank, not by 1 / difficulty. Always so when a difficulty is zero or negative.
        shard: Whether each of several processes gets only its own share. By default it does, unless the program has
            an `accelerate.Accelerator`, which shares the rows out itself.

    Example:
        >>> stream = CurriculumStream([0.3, 0.1, 0.2], pacing="staircase", epochs=2)
        >>> for epoch in range(2):
        ...     stream.set_epoch(epoch)
        ...     print(sorted(stream))
        [1, 1, 2]
        [0, 1, 2]
    """

    def __init__(
        self,
        difficulty: ArrayLike,
        labels: ArrayLike | None = None,
        algorithm: str | Algorithm = "gcl",
        pacing: str | Pacing = "linear",
        seed: int = 0,
        epochs: float = 1,
        rounds: int | None = None,
        *,
        hard_first: bool = False,
        by_rank: bool = False,
        shard: bool | None = None,
    ) -> None:
        if not isinstance(epochs, int | float | np.number) or not 0 < epochs < math.inf:
            raise ValueError(f"epochs={epochs} must be a number above 0.")
        super().__init__(
            difficulty,
            labels,
            algorithm,
            pacing,
            seed,
            hard_first=hard_first,
            by_rank=by_rank,
            epochs=math.ceil(epochs),
            rounds=rounds,
            paced_epochs=None if epochs == math.ceil(epochs) else epochs,
        )
        self.shard = shard
        self.furthest = 0  # How far into the run's draws anything has read, to the nearest round
        self._was_drawn = np.zeros(self.rows, bool)  # Since this stream was made
        self._start = 0  # The rows that the next pass leaves out
        self._handed_out = 0  # The rows of this epoch that the present pass has given or left out
        self._was_placed = False  # Whether the program itself has set the epoch
        self._has_resumed = False  # Under Lightning
        self._watcher = loops.PassWatcher()

    def set_epoch(self, epoch: int, start: int | None = None) -> None:
        """Move to an epoch, counted from 0.

        Args:
            epoch: The one about to start, or to go on.
            start: To resume in its middle: how many of its rows this process has trained on. The next pass leaves
                them out. Lightning needs no such call, and under Accelerate `skip_first_batches` takes its place.
        """
        if start is not None and not 0 <= start <= len(self):
            raise ValueError(f"start={start} must be from 0 to {len(self):,}: the rows done in this epoch alone.")
        if fit_loop := loops.lightning_fit_loop():
            self._follow_lightning(fit_loop, epoch)
        elif loops.is_accelerate_starting_a_pass():
            self._follow_accelerate(epoch)
        else:
            self._was_placed = True
            self._move_to(epoch, start)

    def parts(self, epoch: int) -> Iterator[np.ndarray]:
        position = epoch * self.rows
        for part in super().parts(epoch):
            if position < self.draws:
                self._was_drawn[part[: self.draws - position]] = True
                if position + len(part) >= self.draws > self.furthest:
                    self._warn_of_rows_left_out()
            position += len(part)
            self.furthest = max(self.furthest, position)
            yield part

    def indices(self) -> np.ndarray:
        """This process's share of this whole epoch, as an array."""
        return np.concatenate(list(self._own_parts(self.epoch)))

    def share_size(self, epoch: int, processes: int | None = None) -> int:
        return math.ceil(self.rows / (processes or self._sharers()))

    def state_dict(self) -> dict[str, Any]:
        """Where the stream stands, for torchdata's StatefulDataLoader. A plain loader's workers read ahead of it."""
        return {"epoch": self.epoch, "start": self._handed_out}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.set_epoch(state["epoch"], state["start"])

    def __iter__(self) -> Iterator[int]:
        self._check_reader()
        start, self._start = self._start, 0
        self._handed_out = start
        rows = chain.from_iterable(part.data for part in self._own_parts(self.epoch))  # Python ints, without a list
        for row in self._watcher.watch(islice(rows, start, None), len(self) - start, self.epoch, self.known_epochs()):
            self._handed_out += 1
            yield row

    def _move_to(self, epoch: int, start: int | None = None) -> None:
        """A start that no pass has used yet is kept, for as long as the epoch stays the same."""
        if start is not None or epoch != self.epoch:
            self._start = start or 0
        self.epoch = epoch
        self._handed_out = self._start
        self._watcher.start_epoch()

    def _follow_lightning(self, fit_loop: Any, lightnings_epoch: int) -> None:
        """Lightning resumes a loader from its beginning, and only runs it for fewer batches."""
        if fit_loop.is_resuming:
            self._has_resumed = True
            self._move_to(*loops.place_in_lightning(fit_loop, self))
            loops.restart_loaders(fit_loop)
        elif self._has_resumed:
            self._move_to(loops.epochs_in_lightning(fit_loop))
        else:
            self._move_to(lightnings_epoch)

    def _follow_accelerate(self, passes_made: int) -> None:
        """Accelerate's count of passes starts from 0 in a resumed run too, so the program's own word comes first."""
        if not self._was_placed:
            self._move_to(passes_made)
        elif self._handed_out == len(self):
            self._move_to(self.epoch + 1)

    def _sharers(self) -> int:
        """How many processes the stream itself shares its rows between."""
        shards = not loops.has_accelerator() if self.shard is None else self.shard
        return process_count() if shards else 1

    def _own_parts(self, epoch: int) -> Iterator[np.ndarray]:
        """The draws are dealt to the processes in turn. One that is left short repeats the last draw."""
        sharers = self._sharers()
        rank = process_rank() if sharers > 1 else 0
        dealt = 0
        for part in self.parts(epoch):
            yield part[(rank - dealt) % sharers :: sharers]
            dealt += len(part)
        if 0 < dealt % sharers <= rank:
            yield part[-1:]

    def _warn_of_rows_left_out(self) -> None:
        """Only a stream that has not seen every row go by counts them anew, since its run may have been resumed."""
        if not self._was_drawn.all() and (count := self.rows_left_out()):
            warnings.warn(
                f"This run repeats some rows, and never draws {count:,} others ({count / self.rows:.0%} of all). To "
                "train on every row, give the stream more epochs, or a pacing that offers them all sooner.",
                stacklevel=1,
            )

    def _check_reader(self) -> None:
        is_left_to_accelerate = self.shard is None and self._sharers() < process_count()
        if is_left_to_accelerate and loops.is_read_by_unprepared_loader():
            raise RuntimeError(
                "Every process would train on the same rows, because this program has an Accelerator that has not "
                "prepared the loader. Call accelerator.prepare(loader), or give the stream shard=True."
            )
        if self.epoch >= self.known_epochs():
            warnings.warn(
                f"The stream is paced over {self.known_epochs()} of the epochs, and training goes on with the rows of "
                "its last round. To pace it over the whole run, give it epochs=.",
                stacklevel=1,
            )


class SubsetStream(CurriculumStream):
    """Draws only the rows that the mask `is_kept` marks, in a random order.

    It is as long as a stream of all the rows, so a trainer takes the same updates, and the kept rows take turns to
    repeat. Its numbers are those of the whole training set.

    Example:
        >>> sorted(SubsetStream([False, True, False, True]))
        [1, 1, 3, 3]
    """

    def __init__(self, is_kept: ArrayLike, seed: int = 0, epochs: float = 1) -> None:
        self.is_kept = np.array(is_kept, bool)
        if not self.is_kept.any():
            raise ValueError("is_kept marks no row. An epoch needs some.")
        super().__init__(np.ones(len(self.is_kept)), seed=seed, epochs=epochs)

    def fraction(self, number: int, rounds: int) -> float:
        return float(self.is_kept.mean())

    def offered(self, number: int, rounds: int) -> np.ndarray:
        return self.is_kept

    def _warn_of_rows_left_out(self) -> None:
        """They are left out on purpose."""
