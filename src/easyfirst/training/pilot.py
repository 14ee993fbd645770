"""The paper's rule for the length of training starts from the epoch after which validation stops improving."""

from typing import Any

from pytorch_lightning import Callback, Trainer

from easyfirst.data.dataset import Data
from easyfirst.messages import InputError
from easyfirst.store import Checkpoints
from easyfirst.training.evaluation import measure
from easyfirst.training.fast.cohort import Cohort
from easyfirst.training.fit import fit, shuffler
from easyfirst.training.recipe import Recipe

SEED = 2**32 - 1  # No run or scorer has it.
PATIENCE, MAX_EPOCHS = 4, 50


def pilot(recipe: Recipe, data: Data, checkpoints: Checkpoints) -> int:
    """Train one model, and return the last epoch that bettered its validation loss or accuracy."""
    stopper, sampler = _Stopper(data), shuffler(len(data.train), SEED, MAX_EPOCHS)
    fit(
        Cohort(recipe, [SEED]),
        data.labels,
        [data.train],
        [sampler],
        "Finding the epochs",
        checkpoints,
        callbacks=[stopper],
    )
    if not stopper.peak:
        checkpoints.clear()
        raise InputError("The model diverged in its first epoch. Try a lower optimizer.lr.")
    return stopper.peak


class _Stopper(Callback):
    def __init__(self, data: Data) -> None:
        self.rows, self.labels = data.validation, data.labels[data.validation]
        self.peak, self.loss, self.accuracy = 0, float("inf"), 0.0

    def state_dict(self) -> dict[str, Any]:
        return {"peak": self.peak, "loss": self.loss, "accuracy": self.accuracy}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def on_train_epoch_end(self, trainer: Trainer, cohort: Any) -> None:
        loss, accuracy, _ = measure(cohort.logits(self.rows, 0), self.labels)
        # Either alone stops too soon: accuracy is flat at first on a small set, and loss turns while accuracy rises.
        if loss < self.loss or (accuracy > self.accuracy and loss < float("inf")):
            self.peak, self.loss, self.accuracy = (
                trainer.current_epoch + 1,
                min(loss, self.loss),
                max(accuracy, self.accuracy),
            )
        trainer.should_stop = trainer.current_epoch + 1 >= self.peak + PATIENCE
