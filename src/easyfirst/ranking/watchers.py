"""Callbacks that note what a scorer makes of each row, epoch by epoch."""

from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer

from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.curriculum.processes import gather
from easyfirst.ranking.dynamics import Dynamics
from easyfirst.training.setup import Setup

BATCHES_AT_ONCE = 64  # Observing each batch alone is slow, and keeping a whole epoch's logits may take much memory.


class Watcher(Callback):
    def __init__(self) -> None:
        self.epochs: list[np.ndarray] = []

    def notes(self) -> np.ndarray:
        """[epoch, ...]"""
        return np.stack(self.epochs)

    def state_dict(self) -> dict[str, Any]:
        return {"epochs": self.epochs}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.epochs = state["epochs"]


class AnswerWatcher(Watcher):
    """Which of `rows` the model has right after each epoch."""

    def __init__(self, setup: Setup, rows: np.ndarray) -> None:
        super().__init__()
        self.scorer_setup, self.rows = setup, rows

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        setup = self.scorer_setup
        self.epochs.append(setup.task.assess(setup.outputs(module, self.rows), setup.targets[self.rows]).correct)


class DynamicsWatcher(Watcher):
    """[field, row] of `Dynamics`, from the training steps' own outputs, so that it costs no pass of its own."""

    def __init__(self, sampler: EpochSampler) -> None:
        super().__init__()
        self.sampler = sampler
        self._rows = np.arange(0)
        self._waiting: list[tuple[torch.Tensor, torch.Tensor]] = []
        self._observed: list[torch.Tensor] = []

    def on_train_batch_end(self, trainer: Trainer, module: Any, step: Any, batch: Any, batch_idx: int) -> None:
        if batch_idx == 0:  # By the epoch's end, the sampler has moved on to the next.
            self._rows = self.sampler.indices()
        self._waiting.append((step["outputs"].clone(), batch[1]))  # A CUDA graph will write over the original.
        if len(self._waiting) == BATCHES_AT_ONCE or batch_idx + 1 == trainer.num_training_batches:
            outputs, targets = zip(*self._waiting, strict=True)
            self._observed.append(module.task.observe(torch.cat(outputs), torch.cat(targets)))
            self._waiting = []

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        observed = torch.cat(self._observed, dim=-1).cpu().numpy()
        self._observed = []
        notes = np.empty((len(Dynamics._fields), self.sampler.rows), np.float32)
        for rows, values in gather((self._rows, observed)):
            notes[:, rows] = values
        self.epochs.append(notes)
