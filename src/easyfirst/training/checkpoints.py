"""Lightning's checkpoints, kept as store entries: whole or absent, checked, and with nothing pickled."""

import json
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins.io import TorchCheckpointIO

from easyfirst.relay import Relay
from easyfirst.store import Checkpoints, Entry
from easyfirst.training.module import TrainingModule
from easyfirst.training.overrides import can_be_resumed
from easyfirst.training.weights import changed_attributes, hidden_state, set_attributes

MAX_SHARE = 0.04  # Of the time, that saving may take
IN_THE_STORE = "in the store"  # The path that we give Lightning. Any other is for a user's own callback.


class Saver(Checkpoint):
    """Saves after each epoch, and keeps the time. Where epochs are very short, it skips some to stay cheap.

    A resumed run must end as an unbroken one does. So none is saved under hooks that may not allow that, nor once the
    modules have changed anything that a checkpoint cannot hold.
    """

    def __init__(self, modules: Sequence[TrainingModule], enabled: bool) -> None:
        self.modules, self.enabled = modules, enabled
        self._starting_state: list[str] = []
        # A worker may have to share its core, and the time that it waits is no cost of its method.
        self._clock = time.process_time if Relay.to_parent else time.perf_counter
        self._started = self._due = self._clock()

    @property
    def seconds(self) -> float:
        """Of training, before any interruption too."""
        return self._clock() - self._started

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        parts = [*self.modules, *trainer.callbacks, *trainer.optimizers]  # type: ignore[attr-defined]
        are_dense = all(each.layout == torch.strided for each in pl_module.buffers())
        self.enabled = self.enabled and are_dense and all(map(can_be_resumed, parts))
        if self.enabled:
            self._starting_state = self._hidden_state()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        before = self._clock()
        # Lightning would not remember that it had been told to stop.
        if self.enabled and not trainer.should_stop and trainer.strategy.broadcast(before >= self._due):
            self.enabled = trainer.strategy.broadcast(self._hidden_state() == self._starting_state)
            if self.enabled:
                trainer.save_checkpoint(IN_THE_STORE, weights_only=False)
            self._due = before + (self._clock() - before) / MAX_SHARE

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.seconds, "attributes": [changed_attributes(module) for module in self.modules]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._started -= state["seconds"]
        for module, values in zip(self.modules, state["attributes"], strict=True):
            set_attributes(module, values, module.device)

    def _hidden_state(self) -> list[str]:
        """Also the shapes of the weights, which must fit a new module."""
        shapes = [[getattr(each, "shape", None) for each in module.state_dict().values()] for module in self.modules]
        return [str(shapes), *map(hidden_state, self.modules)]


class StoreIO(TorchCheckpointIO):
    def __init__(self, checkpoints: Checkpoints) -> None:
        super().__init__()
        self.checkpoints = checkpoints
        self.latest: Entry | None = checkpoints.latest()

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        if path != IN_THE_STORE:
            super().save_checkpoint(checkpoint, path, storage_options)
            return
        arrays: dict[str, np.ndarray] = {}
        try:
            meta = {"epochs": checkpoint["epoch"] + 1, "state": pack(checkpoint, arrays)}
            json.dumps(meta)
        except TypeError:  # A user's callback or optimiser holds an object that only pickle could keep.
            return
        self.checkpoints.save(meta["epochs"], (meta, {"weights": arrays}))

    def load_checkpoint(self, *_: Any, **__: Any) -> dict[str, Any]:
        assert self.latest
        return unpack(self.latest.meta["state"], self.latest.weights())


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
