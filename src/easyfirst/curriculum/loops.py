"""What a sampler can tell of the training loop that reads it, and so whether that loop follows the curriculum.

No library tells a sampler who is calling, so the call stack has to. A pass is one iteration over the sampler. Where a
`CurriculumCallback` moves the sampler, nothing is watched.
"""

import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.curriculum.processes import process_count

ACCELERATE_LOADERS = "accelerate.data_loader"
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


def calling_frames(module: str) -> list[FrameType]:
    """The calls in progress, from the innermost out, in the modules whose names end with `module`."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    return [frame for frame in frames if (frame.f_globals.get("__name__") or "").endswith(module)]


def has_accelerator() -> bool:
    """Whether this program has made an `accelerate.Accelerator`, which shares out the loaders that it prepares."""
    state = sys.modules.get("accelerate.state")
    return state is not None and state.is_initialized()


def is_read_by_unprepared_loader() -> bool:
    """Whether a DataLoader is asking for rows, and Accelerate has not wrapped it."""
    return bool(calling_frames("torch.utils.data.dataloader")) and not calling_frames(ACCELERATE_LOADERS)


def is_accelerate_starting_a_pass() -> bool:
    """Accelerate then calls `set_epoch` by itself, with the number of passes that its loader has made."""
    return any(frame.f_code.co_name == "__iter__" for frame in calling_frames(ACCELERATE_LOADERS))


def lightning_fit_loop() -> Any:
    """Lightning's fit loop, if that is calling `set_epoch`. Otherwise None."""
    for frame in calling_frames(".loops.fit_loop"):
        if frame.f_code.co_name == "on_advance_start":
            return frame.f_locals["self"]
    return None


def epochs_in_lightning(fit_loop: Any) -> int:
    """How many whole epochs a run has trained. Lightning's own count can be one out after a resume."""
    return fit_loop.epoch_loop.batch_progress.total.processed // fit_loop.max_batches


def place_in_lightning(fit_loop: Any, sampler: object) -> tuple[int, int]:
    """The epoch that a resumed run goes on with, and how many of its rows this process has trained on."""
    epoch = epochs_in_lightning(fit_loop)
    batches = fit_loop.epoch_loop.batch_progress.current.processed % fit_loop.max_batches
    if batches == 0:
        return epoch, 0
    for loader in fit_loop._combined_loader.flattened:
        for batcher in getattr(loader, "batch_sampler", None), getattr(loader, "sampler", None):
            if getattr(batcher, "sampler", None) is sampler and getattr(batcher, "batch_size", None):
                return epoch, batches * batcher.batch_size  # type: ignore[union-attr]
    raise ValueError(
        "This checkpoint was saved in the middle of an epoch, and the stream cannot tell how many rows its batches "
        "held. Give the DataLoader sampler=stream and a batch_size, or resume from the end of an epoch."
    )


def restart_loaders(fit_loop: Any) -> None:
    """Lightning starts its loaders before it sets their epoch, so their workers may hold the wrong rows already."""
    iter(fit_loop._data_fetcher)
