"""Noticing a training loop that does not follow the curriculum, and would end without an error.

A pass is one iteration over the sampler. Where a `CurriculumCallback` moves the sampler, nothing is watched.
"""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from easyfirst.curriculum.callers import calling_frames
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.curriculum.processes import process_count

MOST_PASSES = 3  # A loop may read an epoch again, to evaluate for example. More passes mean that it never moves on.


def check_trainer(sampler: EpochSampler, epoch: int) -> None:
    """Refuse a `set_epoch` from a trainer that keeps its first epoch's length.

    The call stack is the only sure sign. Lightning makes the same calls as a sound loop, and then ignores the length.
    """
    by_lightning = bool(calling_frames(".loops.fit_loop") and calling_frames("fabric.utilities.data"))
    already_moved = sampler.epoch == epoch  # The user's own hooks may do the callback's work.
    if by_lightning and not already_moved and _sizes_differ(sampler):
        raise RuntimeError(
            "Lightning has not measured this epoch's length, so the curriculum would be cut short. "
            "Add CurriculumCallback(sampler) to the Trainer's callbacks."
        )
    # With several processes, that Trainer would also share out rows that the sampler has already shared out.
    if calling_frames("transformers.trainer") and (_sizes_differ(sampler) or process_count() > 1):
        raise RuntimeError(
            "Hugging Face's Trainer measures its loader only once, so the curriculum would be cut short. "
            "Use easyfirst.hf.with_curriculum(trainer, difficulty) in place of this sampler."
        )


def _sizes_differ(sampler: EpochSampler) -> bool:
    if not sampler.knows_sizes:
        return True
    return any(sampler.size(epoch) != sampler.size(0) for epoch in range(sampler.known_epochs()))


@dataclass
class _Pass:
    epoch: int
    size: int
    expected: int  # The length that the loop was last told, which may be an earlier epoch's
    taken: int = 0

    @property
    def cut_short(self) -> bool:
        """Whether the loop stopped at about the length that it was told. A look at the first batch does not count."""
        return self.expected < self.size and self.expected / 2 <= self.taken < self.size

    def complaint(self) -> str:
        return (
            f"Epoch {self.epoch} has {self.size:,} rows, but the loop stopped early, as if it had an earlier epoch's "
            f"{self.expected:,}. Read len(loader) again after each set_epoch(). If the trainer cannot, give it "
            "a CurriculumStream, whose length never changes."
        )


class PassWatcher:
    """Stops a loop that forgets `set_epoch`, and one that takes every epoch to be as long as the first."""

    def __init__(self) -> None:
        self.told_length: int | None = None
        self._epoch_was_set = False
        self._passes = 0
        self._has_read_epoch_0 = False
        self._latest: _Pass | None = None

    def start_epoch(self) -> None:
        latest, self._latest = self._latest, None
        self._epoch_was_set = True
        self._passes = 0
        if latest is not None and latest.cut_short:
            raise RuntimeError(latest.complaint())

    def watch(self, rows: Iterable[int], size: int, epoch: int, epochs: int) -> Iterator[int]:
        """Yield the rows, and note how many the loop takes."""
        allowed = MOST_PASSES if self._epoch_was_set else min(MOST_PASSES, epochs - 1)
        if self._passes >= max(1, allowed):
            raise RuntimeError(
                f"The sampler is asked for the rows of epoch {epoch} again, so the curriculum stands still. "
                "Call sampler.set_epoch(epoch) before each pass over the loader."
            )
        self._has_read_epoch_0 |= epoch == 0
        if epoch == epochs and not self._has_read_epoch_0:
            warnings.warn(
                f"The loop has reached epoch {epoch} of {epochs}, and never read epoch 0, which has the easiest rows. "
                "Count from 0 in sampler.set_epoch(epoch).",
                stacklevel=2,
            )
        this = self._latest = _Pass(epoch, size, self.told_length or size)
        try:
            for row in rows:
                this.taken += 1
                if this.taken == this.size // 2 + 1:  # A loop need not ask for the last rows, and a peek is no pass.
                    self._passes += 1
                yield row
        except GeneratorExit:
            # No set_epoch follows the last epoch, and an error cannot leave a generator that is being closed.
            if epoch == epochs - 1 and this.cut_short and this is self._latest:
                warnings.warn(this.complaint(), stacklevel=2)
            raise
