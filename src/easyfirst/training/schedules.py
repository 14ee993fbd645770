"""Learning-rate schedules: a factor on the rate, given the share of the run that is done. `RunLength` gives that."""

import math
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer


def linear_decay(progress: float) -> float:
    return 1 - progress


def cosine(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2


class RunLength(Callback):
    """Lightning's own estimate assumes that all epochs are of one size, and a curriculum's are not.

    `updates` is None where a dynamic ranking decides each epoch's size as it goes.
    """

    def __init__(self, updates: int | None = None) -> None:
        self.updates = updates
        self._share_of_epochs = 0.0

    def share_done(self, update: int) -> float:
        """How much of the run lies before this update: of its updates; or, if those are unknown, of its epochs."""
        return self._share_of_epochs if self.updates is None else update / self.updates

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        if self.updates is None:  # The schedule is asked after this batch, for the next update's rate.
            epochs_done = trainer.current_epoch + (batch_idx + 1) / trainer.num_training_batches
            self._share_of_epochs = epochs_done / (trainer.max_epochs or 1)
