"""Recording a run epoch by epoch, and choosing the epoch that counts."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint

from easyfirst.curriculum.processes import process_count
from easyfirst.data.dataset import Data
from easyfirst.tasks import Task
from easyfirst.training.housekeeping import seed_evaluation
from easyfirst.training.setup import Setup
from easyfirst.training.weights import Weights, check_outputs, weights_of

History = dict[str, list[float]]  # Each figure, epoch by epoch
Follower = Callable[[int, History], None]  # Is shown a seed and its history, after every epoch


def epoch_parts(data: Data) -> list[np.ndarray]:
    """The places of the test rows that share an epoch: all of them, or without validation rows each half."""
    return [np.arange(len(data.test))] if len(data.validation) else data.halves(data.test)


def scored_together(task: Task, data: Data) -> list[np.ndarray]:
    """The places of the test rows over which the metric is computed at once.

    Counts of right and wrong answers add up over the halves. AUROC and Spearman's correlation do not: they would
    compare one epoch's outputs with another's, which are on a different scale. So each half is scored by itself.
    """
    return epoch_parts(data) if task.formula.compares_rows else [np.arange(len(data.test))]


def best_offset(setup: Setup, outputs: torch.Tensor, labels: np.ndarray) -> torch.Tensor:
    """The one that suits these validation rows. Its neighbours count too, since few rows give a jagged curve."""
    if setup.offsets is None:
        return torch.zeros(outputs.shape[1])
    task, offsets = setup.task, torch.from_numpy(setup.offsets)
    scores = [task.metric.sign * task.score(outputs + offset, labels) for offset in offsets]
    smoothed = np.convolve(np.pad(scores, 1, mode="edge"), [1, 2, 1], mode="valid")
    smallest_first = offsets.norm(dim=1).argsort(stable=True).numpy()
    return offsets[smallest_first[smoothed[smallest_first].argmax()]]


class Recorder(Checkpoint):
    """Keeps a run's history, and its outputs for the test rows at its best epoch.

    No row helps to choose the epoch that it is scored at. The validation rows choose. Where there are none, the test
    rows are cut in two, and each half chooses the epoch for the other.

    It is a `Checkpoint` so that Lightning calls it last, when the module and other callbacks have logged their figures.
    """

    def __init__(self, setup: Setup, data: Data, seed: int, follow: Follower | None = None) -> None:
        self.run_setup, self.seed, self.follow = setup, seed, follow
        self.test_rows, self.has_validation = data.test, len(data.validation) > 0
        self.test_labels, self.parts = data.labels[data.test], epoch_parts(data)
        self.validation_rows, self.validation_labels = data.validation, data.labels[data.validation]
        self.history: History = {}
        self.outputs = np.zeros((len(data.test), setup.task.output_size), np.float32)
        self.best_scores = [-math.inf] * len(self.parts)  # What each part's epoch was chosen by. Higher is better.
        self.weights: Weights = {}  # Of the best epoch, where validation rows choose it, and else of the last
        self.offset = np.zeros(setup.task.output_size, np.float32)  # What was added to that epoch's outputs
        self.check = np.empty(0)  # What a module with those weights must give
        self.best_epoch = 0
        self._rows = 0

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self._rows += len(batch[1]) * process_count()

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        seed_evaluation(trainer, self.seed, batch_index=0)
        outputs = self.run_setup.outputs(module, self.test_rows)
        figures: dict[str, float] = {
            "epoch": trainer.current_epoch + 1,
            "updates": trainer.global_step,
            "rows": self._rows,
        }
        logged = {name: float(value) for name, value in trainer.callback_metrics.items()}
        setup, name = self.run_setup, f"validation_{self.run_setup.task.metric.name}"
        offset = torch.zeros(outputs.shape[1])
        if self.has_validation and (name not in logged or setup.offsets is not None):  # A user's step may not log it.
            validation_outputs = setup.outputs(module, self.validation_rows)
            offset = best_offset(setup, validation_outputs, self.validation_labels)
            logged[name] = setup.task.score(validation_outputs + offset, self.validation_labels)
        outputs = outputs + offset
        choosing = self._choosing_scores(logged, outputs)
        if not self.has_validation:  # So that the report can mark the epochs that count
            figures |= {f"choosing_{place}": score for place, score in enumerate(choosing)}

        for place, score in enumerate(choosing):
            # A few validation rows reach their best score long before the model is done, so a tie goes to the later.
            is_tie = self.has_validation and score == self.best_scores[place]
            if score > self.best_scores[place] or is_tie or self.best_scores[place] == -math.inf:
                self.best_scores[place] = -math.inf if math.isnan(score) else score
                self.outputs[self.parts[place]] = outputs[self.parts[place]]
                if self.has_validation:
                    self.offset, self.best_epoch = offset.numpy(), trainer.current_epoch + 1
                    self._keep(module)
        if self.has_validation:
            figures["best_epoch"] = self.best_epoch
        self._append(logged | figures | self._test_figures(outputs))
        self._rows = 0
        if not self.has_validation and (trainer.should_stop or trainer.current_epoch + 1 == trainer.max_epochs):
            self._keep(module)
        if self.follow:
            self.follow(self.seed, self.history)

    def _keep(self, module: Any) -> None:
        self.weights = weights_of(module)
        self.check = check_outputs(module, self.run_setup.checked_inputs(self.test_rows))

    def state_dict(self) -> dict[str, Any]:
        names = "history", "outputs", "best_scores", "best_epoch", "weights", "offset", "check"
        return {name: getattr(self, name) for name in names}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"follow": None}  # Under DDP, only the first process logs.

    def _test_figures(self, outputs: torch.Tensor) -> dict[str, float]:
        """The loss and the metric; and the accuracy, if the task has one."""
        task = self.run_setup.task
        targets = torch.from_numpy(self.run_setup.targets[self.test_rows])
        figures = {"test_loss": task.loss(outputs, targets).item()}
        figures[f"test_{task.metric.name}"] = task.score(outputs, self.test_labels)
        if task.has_classes and "test_accuracy" not in figures:
            figures["test_accuracy"] = float(np.mean(100.0 * task.answers(outputs, self.test_labels).is_right))
        return figures

    def _choosing_scores(self, logged: dict[str, float], outputs: torch.Tensor) -> list[float]:
        """For each part of the test rows, how good this epoch is by other rows."""
        task, metric = self.run_setup.task, self.run_setup.task.metric
        if self.has_validation:
            return [metric.sign * logged.get(f"validation_{metric.name}", math.nan)]
        return [metric.sign * task.score(outputs[other], self.test_labels[other]) for other in reversed(self.parts)]

    def _append(self, figures: dict[str, float]) -> None:
        """A figure that was not logged in some epoch is NaN there."""
        epochs_before = len(self.history.get("epoch", []))
        for name in [*figures, *(self.history.keys() - figures.keys())]:
            self.history.setdefault(name, [math.nan] * epochs_before).append(figures.get(name, math.nan))
