"""Pacing by step: every epoch has the same length, and the rows on offer change within it."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from easyfirst.curriculum.epochs import ORDER
from easyfirst.curriculum.pacing import Pacing
from easyfirst.curriculum.sampler import RankedSampler
from easyfirst.curriculum.selection import Algorithm

USUAL_ROUNDS = 30  # A multiple of 3, so that the staircase's stages are thirds of the run.


class StepSampler(RankedSampler):
    """The epochs of a `CurriculumStream`, for a trainer that reads an `EpochSampler`, as easyfirst's own does.

    A draw is one row given to the model, and an epoch has as many draws as there are rows. The run's draws are cut
    into `rounds` equal parts. Each round draws at random from the rows that the pacing and the algorithm offer it.
    `CurriculumSampler` explains the other arguments.

    Args:
        rounds: By default 30, or one for each epoch if that is more.
        paced_epochs: Where the last epoch is cut short, the true length of training, such as 1.5.

    Example:
        >>> StepSampler([0.3, 0.1, 0.2], pacing="staircase", epochs=1).subset(0).tolist()
        [1, 2, 0]
    """

    round_name = "round"

    def __init__(
        self,
        difficulty: ArrayLike,
        labels: ArrayLike | None = None,
        algorithm: str | Algorithm = "gcl",
        pacing: str | Pacing = "linear",
        seed: int = 0,
        *,
        hard_first: bool = False,
        by_rank: bool = False,
        epochs: int | None = None,
        batch_size: int | None = None,
        rounds: int | None = None,
        paced_epochs: float | None = None,
    ) -> None:
        if rounds is not None and (not isinstance(rounds, int | np.integer) or rounds < 1):
            raise ValueError(f"rounds={rounds} must be a whole number above 0.")
        super().__init__(difficulty, labels, algorithm, pacing, seed, hard_first, by_rank, epochs, batch_size)
        self.paced_epochs = paced_epochs
        self._rounds = rounds

    @property
    def draws(self) -> int:
        """How many draws the pacing runs over, in all the processes together."""
        return max(1, round((self.paced_epochs or self.known_epochs()) * self.rows))

    @property
    def rounds(self) -> int:
        """There are never more than there are draws."""
        wanted = self._rounds or max(USUAL_ROUNDS, math.ceil(self.draws / self.rows))
        return min(int(wanted), self.draws)

    def share_on_offer(self, position: int) -> float:
        """The share of the rows that a draw chooses from. Positions count the run's draws from 0."""
        return self.fraction(self._round_at(position), self.rounds)

    def subset(self, epoch: int) -> np.ndarray:
        """The epoch's draws in training order, before any sharing between processes. A row may come more than once."""
        return np.concatenate(list(self.parts(epoch)))

    def parts(self, epoch: int) -> Iterator[np.ndarray]:
        """`subset(epoch)` in pieces, each computed only when it is asked for."""
        self.was_read = True
        yield from self._draw(epoch)

    def rows_left_out(self) -> int:
        """How many rows the whole run never draws, beyond those that any run of its length would miss."""
        was_drawn = np.zeros(self.rows, bool)
        for epoch in reversed(range(math.ceil(self.draws / self.rows))):  # The last epochs offer the most.
            drawn = np.concatenate(list(self._draw(epoch)))
            was_drawn[drawn[: self.draws - epoch * self.rows]] = True
            if was_drawn.all():
                break
        return min(self.rows, self.draws) - int(was_drawn.sum())

    def _draw(self, epoch: int) -> Iterator[np.ndarray]:
        """No row comes again until all those on offer have come. After that, the repeats take turns too."""
        rng = self._rng(ORDER, epoch)
        is_new = np.ones(self.rows, bool)  # Not yet drawn in this epoch
        is_due = np.ones(self.rows, bool)  # Not yet drawn in this turn
        for number, count in self._stretches(epoch):
            offered = np.flatnonzero(self.offered(number, self.rounds))
            while count > 0:
                pool = offered[is_new[offered]]
                if len(pool) == 0:
                    if not is_due[offered].any():
                        is_due[offered] = True
                    pool = offered[is_due[offered]]
                drawn = rng.choice(pool, count, replace=False) if count < len(pool) else rng.permutation(pool)
                is_new[drawn] = False
                is_due[drawn] = False
                count -= len(drawn)
                yield drawn

    def _stretches(self, epoch: int) -> Iterator[tuple[int, int]]:
        """Each round in the epoch, and how many draws it has there.

        Neighbours that offer every row count as one. So the full pacing gives just what an `EpochSampler` gives.
        """
        position, end = epoch * self.rows, (epoch + 1) * self.rows
        while position < end:
            number = self._round_at(position)
            stop = self._end_of_round(number, end)
            while stop < end and self.share_on_offer(position) == self.share_on_offer(stop) == 1:
                stop = self._end_of_round(self._round_at(stop), end)
            yield number, stop - position
            position = stop

    def _round_at(self, position: int) -> int:
        """A draw that lies across two rounds belongs to the later."""
        rounds_begun = math.ceil((position + 1) * self.rounds / self.draws)
        return min(rounds_begun, self.rounds) - 1

    def _end_of_round(self, number: int, end_of_epoch: int) -> int:
        if number == self.rounds - 1:  # The last round lasts for as long as training goes on.
            return end_of_epoch
        return min((number + 1) * self.draws // self.rounds, end_of_epoch)
