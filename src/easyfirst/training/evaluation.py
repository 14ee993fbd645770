"""Evaluating a cohort after each epoch, and choosing the epoch that counts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from torch.nn.functional import cross_entropy
from torchmetrics.functional.classification import multiclass_accuracy

from easyfirst.curriculum.processes import gather, process_count
from easyfirst.data.dataset import Data
from easyfirst.data.splits import folds
from easyfirst.training.fast.cohort import Cohort

History = dict[str, list[float]]  # Each metric, epoch by epoch
Follower = Callable[[dict[int, History]], None]  # Is shown each seed's history after every epoch


def measure(logits: torch.Tensor, labels: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The loss, the accuracy in percent, and the predictions."""
    logits, targets = logits.cpu(), torch.from_numpy(labels)
    predicted = logits.argmax(1)
    accuracy = multiclass_accuracy(predicted, targets, average="micro", validate_args=False)
    return (
        cross_entropy(logits, targets).item(),
        100 * accuracy.item(),
        predicted.numpy().astype(np.min_scalar_type(logits.shape[1])),
    )


def headline_predictions(predictions: np.ndarray, labels: np.ndarray, validation: list[float] | None) -> np.ndarray:
    """From [epoch, test row] predictions, each row's prediction at an epoch that the row did not help to choose.

    The validation accuracies choose. Without them, each half of the test set chooses for the other.
    """
    if validation is not None:
        return predictions[np.argmax(validation)]
    chosen = np.empty_like(predictions[0])
    first, second = folds(labels, 2)
    for choosing, scored in (first, second), (second, first):
        best = (predictions[:, choosing] == labels[choosing]).sum(1).argmax()
        chosen[scored] = predictions[best, scored]
    return chosen


class Evaluation(Callback):
    """Keeps, for each member, every epoch's metrics and test predictions, and its best weights on validation."""

    def __init__(self, data: Data, members: int, follow: Follower | None = None) -> None:
        self.labels, self.splits, self.follow = data.labels, {"validation": data.validation, "test": data.test}, follow
        self.history: list[History] = [{} for _ in range(members)]
        self.predictions: list[list[np.ndarray]] = [[] for _ in range(members)]
        self.best_weights: dict[int, dict[str, np.ndarray]] = {}
        self._rows = 0

    def on_train_batch_end(self, trainer: Trainer, cohort: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self._rows += batch[1].shape[1] * process_count()

    def on_train_epoch_end(self, trainer: Trainer, cohort: Any) -> None:
        shared = {"epoch": trainer.current_epoch + 1, "updates": trainer.global_step, "rows": self._rows}
        metrics = [self._evaluate(cohort, member) for member in range(len(self.history))]
        for history, latest in zip(self.history, metrics, strict=True):
            for name, value in (shared | latest).items():
                history.setdefault(name, []).append(value)
        if self.follow:
            self.follow(dict(zip(cohort.seeds, self.history, strict=True)))
        self._rows = 0

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("history", "predictions", "best_weights")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"follow": None}  # Only rank 0 logs.

    def _evaluate(self, cohort: Cohort, member: int) -> dict[str, float]:
        metrics = {"train_loss": sum(gather(cohort.loss_sum[member].item())) / self._rows}
        for split, rows in self.splits.items():
            if len(rows):
                loss, accuracy, predicted = measure(cohort.logits(rows, member), self.labels[rows])
                metrics |= {f"{split}_loss": loss, f"{split}_accuracy": accuracy}
        self.predictions[member].append(predicted)
        if metrics.get("validation_accuracy", -1) > max(self.history[member].get("validation_accuracy", [-1])):
            self.best_weights[member] = cohort.weights(member)
        return metrics
