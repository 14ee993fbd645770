"""What a stream must know of the library that reads it. None of them tells a sampler, so the call stack has to."""

import sys
import traceback
from types import FrameType
from typing import Any

ACCELERATE_LOADERS = "accelerate.data_loader"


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
