"""Lightning's checkpoints, kept as store entries: whole or absent, checked, and with nothing pickled."""

import signal
import threading
import time
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins.io import CheckpointIO

from easyfirst.store import Checkpoints, Entry

MAX_SHARE = 0.04  # Of the time, that saving may take


class Saver(Callback):
    """Saves at each epoch's end; or, where epochs are so short that this would be felt, as often as it is not."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self._started = self._due = time.perf_counter()

    @property
    def seconds(self) -> float:
        """Of training, before any interruption too."""
        return time.perf_counter() - self._started

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        before = time.perf_counter()
        # Lightning would not remember that it had been told to stop.
        if self.enabled and not trainer.should_stop and trainer.strategy.broadcast(before >= self._due):
            trainer.save_checkpoint("in the store", weights_only=False)
            self._due = before + (time.perf_counter() - before) / MAX_SHARE

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._started -= state["seconds"]


class KeepSignals(Callback):
    """Leaves SIGTERM to the process. Lightning would exit with status 0, and before submitit could requeue the job."""

    def __init__(self) -> None:
        self._handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._handler or signal.SIG_DFL)


class StoreIO(CheckpointIO):
    def __init__(self, checkpoints: Checkpoints) -> None:
        super().__init__()
        self.checkpoints = checkpoints
        self.latest: Entry | None = checkpoints.latest()

    def save_checkpoint(self, checkpoint: dict[str, Any], *_: Any, **__: Any) -> None:
        arrays: dict[str, np.ndarray] = {}
        meta = {"epochs": checkpoint["epoch"] + 1, "state": pack(checkpoint, arrays)}
        self.checkpoints.save(meta["epochs"], (meta, {"weights": arrays}))

    def load_checkpoint(self, *_: Any, **__: Any) -> dict[str, Any]:
        assert self.latest
        return unpack(self.latest.meta["state"], self.latest.weights())

    def remove_checkpoint(self, path: Any) -> None:
        self.checkpoints.clear()


def pack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """A JSON skeleton of `value`. Its arrays and tensors go to `arrays`."""
    if isinstance(value, torch.Tensor):
        # A fused optimiser's state must come back in its parameter's memory layout.
        order = value.dim_order()
        return {"tensor": pack(value.detach().permute(order).cpu().numpy(), arrays), "order": order}
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = np.asarray(value, order="C")
        return {"array": name}
    if isinstance(value, dict):
        return {"items": [[key, pack(item, arrays)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": pack(list(value), arrays)}
    return [pack(item, arrays) for item in value] if isinstance(value, list) else value


def unpack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    match value:
        case {"tensor": array, "order": order}:
            return torch.from_numpy(unpack(array, arrays)).permute(np.argsort(order).tolist())
        case {"array": name}:
            return arrays[name]
        case {"items": items}:
            return {key: unpack(item, arrays) for key, item in items}
        case {"tuple": items}:
            return tuple(unpack(items, arrays))
    return [unpack(item, arrays) for item in value] if isinstance(value, list) else value
