"""Callbacks that note what scorers make of each row, epoch by epoch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer

from easyfirst.curriculum.processes import gather
from easyfirst.curriculum.sampler import CurriculumSampler
from easyfirst.ranking.dynamics import observe


class Watcher(Callback):
    def __init__(self) -> None:
        self.epochs: list[Sequence[np.ndarray]] = []

    def notes(self, member: int) -> np.ndarray:
        """[epoch, ...]"""
        return np.stack([epoch[member] for epoch in self.epochs])

    def state_dict(self) -> dict[str, Any]:
        return {"epochs": self.epochs}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.epochs = state["epochs"]


class AnswerWatcher(Watcher):
    """Which of its `rows` each member has right after the epoch."""

    def __init__(self, rows: Sequence[np.ndarray], labels: np.ndarray) -> None:
        super().__init__()
        self.rows, self.labels = rows, labels

    def on_train_epoch_end(self, trainer: Trainer, cohort: Any) -> None:
        answers = (cohort.logits(rows, member).argmax(1).cpu().numpy() for member, rows in enumerate(self.rows))
        self.epochs.append([given == self.labels[rows] for given, rows in zip(answers, self.rows, strict=True)])


class DynamicsWatcher(Watcher):
    """[field, row] of `Dynamics`, from the training steps' own outputs, so that it costs no pass of its own."""

    def __init__(self, samplers: Sequence[CurriculumSampler]) -> None:
        super().__init__()
        self.samplers = samplers
        self._batches: list[torch.Tensor] = []

    def on_train_batch_end(self, trainer: Trainer, cohort: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self._batches.append(observe(cohort.outputs[:, : batch[1].shape[1]], batch[1]))

    def on_train_epoch_end(self, trainer: Trainer, cohort: Any) -> None:
        seen, self._batches = torch.cat(self._batches, -1).cpu().numpy(), []
        notes = np.empty((len(self.samplers), len(seen), len(self.samplers[0].difficulty)), np.float32)
        for indices, values in gather(([sampler.indices() for sampler in self.samplers], seen)):
            for member, rows in enumerate(indices):
                notes[member][:, rows] = values[:, member]
        self.epochs.append(list(notes))
