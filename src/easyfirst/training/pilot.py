"""A pilot is a trial run that only the validation rows score. Pilots choose the learning rate and the length."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint

from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.data.dataset import Data
from easyfirst.store import Checkpoints, Contents, Entry
from easyfirst.training.cost import Cost
from easyfirst.training.datamodule import Member
from easyfirst.training.fit import NO_ROWS, fit
from easyfirst.training.housekeeping import seed_evaluation
from easyfirst.training.losses import logit_shift
from easyfirst.training.recorder import best_offset
from easyfirst.training.setup import Setup

SEED = 2**32 - 1  # No run or scorer has it.
MAX_EPOCHS = 50
PATIENCE, MOST_PATIENCE = 4, 10  # Epochs. Small ones get more, so that they add up to PATIENT_UPDATES.
PATIENT_UPDATES = 40
CLEAR_LEAD = 1.5  # Standard errors, which is more than any one row can give


def run_pilot(setup: Setup, data: Data, epochs: int | None, checkpoints: Checkpoints) -> Contents:
    """On every training row. With no `epochs`, it trains until the validation rows stop improving."""
    updates_an_epoch = math.ceil(len(data.train) / setup.recipe.batch_size)
    patience = int(np.clip(PATIENT_UPDATES / updates_an_epoch, PATIENCE, MOST_PATIENCE))
    watcher = PeakWatcher(setup, data, None if epochs else patience)
    sampler = EpochSampler(len(data.train), SEED, epochs=epochs or MAX_EPOCHS)
    member = Member(setup.build_module(SEED), data.train, sampler, [watcher])
    validation = data.validation if setup.recipe.module else NO_ROWS  # Its scheduler may wait for a validation score.
    (cost,) = fit(setup, [member], "A pilot", checkpoints, validation=validation)
    return watcher.contents(cost)


def better_rate(pilots: Mapping[float, Entry], held: float, other: float) -> float:
    """The `other` rate must lead clearly. A few validation rows would otherwise choose one by luck.

    But a pilot that ran out of time shows that its rate is too low, so a higher one need only do better.
    """
    of_held, of_other = pilots[held].meta, pilots[other].meta
    if of_other["best"] is None or of_held["best"] is None:
        return held if of_other["best"] is None else other
    does_better = of_other["loss"] < of_held["loss"] and of_other["best"] >= of_held["best"]
    if other > held and of_held["ran_out"] and does_better:
        return other
    leads = pilots[other].array("scores") - pilots[held].array("scores")
    return other if leads.mean() > CLEAR_LEAD * leads.std() / math.sqrt(len(leads)) else held


class PeakWatcher(Checkpoint):
    """Notes the last epoch that bettered the validation loss or score, and stops `patience` epochs after it."""

    def __init__(self, setup: Setup, data: Data, patience: int | None = None) -> None:
        self.pilots_setup, self.patience = setup, patience
        self.rows, self.labels = data.validation, data.labels[data.validation]
        self.groups = data.corpus.together[data.validation]
        self.epochs, self.peak, self.best_loss, self.best_score = 0, 0, math.inf, -math.inf
        self.outputs = np.zeros((len(self.rows), setup.task.output_size), np.float32)  # At the best score

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        setup, task, epoch = self.pilots_setup, self.pilots_setup.task, trainer.current_epoch + 1
        self.epochs = epoch
        seed_evaluation(trainer, SEED, batch_index=0)
        outputs = setup.outputs(module, self.rows)
        as_trained = outputs + torch.tensor(logit_shift(setup.recipe) or 0.0)  # Or being surer would pass for learning
        loss = task.loss(as_trained, torch.from_numpy(setup.targets[self.rows])).item()
        outputs = outputs + best_offset(setup, outputs, self.labels)
        score = task.metric.sign * task.score(outputs, self.labels)
        # Either alone stops too soon: accuracy is flat at first on a small set, and loss turns while accuracy rises.
        if math.isfinite(loss) and (loss < self.best_loss or score > self.best_score):
            self.peak, self.best_loss = epoch, min(loss, self.best_loss)
        if score > self.best_score:
            self.best_score, self.outputs = score, outputs.numpy()
        if self.patience and epoch >= self.peak + self.patience:
            trainer.should_stop = True

    def contents(self, cost: Cost) -> Contents:
        """`best` and the rows' `scores` are signed, so that higher is better. A pilot that diverged has no `best`."""
        task = self.pilots_setup.task
        scores = task.metric.sign * task.row_scores(torch.from_numpy(self.outputs), self.labels, self.groups)
        best = self.best_score if self.peak and math.isfinite(self.best_score) else None
        meta = {"peak": self.peak, "ran_out": self.peak == self.epochs, "best": best, "cost": asdict(cost)}
        return meta | {"loss": None if best is None else self.best_loss}, {"scores": scores}

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("epochs", "peak", "best_loss", "best_score", "outputs")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
