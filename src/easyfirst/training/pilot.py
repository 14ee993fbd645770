"""The paper's rule for the length of training starts from the epoch after which validation stops improving."""

import math
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint

from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.data.dataset import Data
from easyfirst.messages import InputError
from easyfirst.store import Checkpoints
from easyfirst.tasks.formula import Metric
from easyfirst.training.datamodule import Member
from easyfirst.training.fit import fit
from easyfirst.training.setup import Setup

SEED = 2**32 - 1  # No run or scorer has it.
PATIENCE, MAX_EPOCHS = 4, 50


def find_peak(setup: Setup, data: Data, checkpoints: Checkpoints) -> int:
    """Train one model, and return the last epoch that bettered its validation loss or its validation score."""
    finder = PeakFinder(setup.task.metric)
    sampler = EpochSampler(len(data.train), SEED, epochs=MAX_EPOCHS)
    member = Member(setup.build_module(SEED), data.train, sampler, [finder])
    fit(setup, [member], "Finding the epochs", checkpoints, validation=data.validation)
    if not finder.peak:
        checkpoints.clear()
        raise InputError(
            "The model diverged in its first epoch, or its validation_step logs no validation_loss. Try a lower "
            "optimizer.lr; or call super().validation_step, or give epochs=N."
        )
    return finder.peak


class PeakFinder(Checkpoint):
    """Stops training once PATIENCE epochs have brought no improvement."""

    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.peak, self.best_loss, self.best_score = 0, math.inf, -math.inf

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if "validation_loss" not in trainer.callback_metrics:  # A Trainer flag may skip some epochs' validation.
            return
        epoch = trainer.current_epoch + 1
        loss = float(trainer.callback_metrics["validation_loss"])
        score = self.metric.sign * float(trainer.callback_metrics[f"validation_{self.metric.name}"])
        # Either alone stops too soon: accuracy is flat at first on a small set, and loss turns while accuracy rises.
        if math.isfinite(loss) and (loss < self.best_loss or score > self.best_score):
            self.peak = epoch
            self.best_loss = min(loss, self.best_loss)
            self.best_score = max(score, self.best_score)
        trainer.should_stop = epoch >= self.peak + PATIENCE

    def state_dict(self) -> dict[str, Any]:
        return {"peak": self.peak, "best_loss": self.best_loss, "best_score": self.best_score}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
