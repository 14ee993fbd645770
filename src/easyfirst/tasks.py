"""All that depends on what a label is: the model's outputs, the default loss, and a prediction.

A task also holds the study's metric. formulas.py computes each one.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from easyfirst.answers import Answers
from easyfirst.curriculum.assessment import Assessment, assess_logits
from easyfirst.data.label_sets import joined_labels
from easyfirst.formulas import FORMULAS, Formula
from easyfirst.metric import Metric

TINY = 1e-7  # Keeps a loss, or a class's share, above zero


class Task(ABC):
    """Labels are as the data holds them. Targets are what the model is trained to give."""

    name: ClassVar[str]
    formula: Formula

    @property
    @abstractmethod
    def output_size(self) -> int:
        """How many numbers the model gives for a row."""

    @abstractmethod
    def targets(self, labels: np.ndarray) -> np.ndarray:
        """What the loss compares the outputs with."""

    def labels(self, targets: Tensor) -> np.ndarray:
        """The reverse of `targets`."""
        return targets.numpy().astype(np.int64)

    @abstractmethod
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The plain loss of a batch. Validation and scorers always use it; training does unless given another."""

    @abstractmethod
    def predictions(self, outputs: Tensor) -> np.ndarray:
        """Each row's predicted label."""

    @abstractmethod
    def probabilities(self, outputs: Tensor) -> np.ndarray:
        """[row, class]"""

    @abstractmethod
    def prediction_table(self, outputs: Tensor) -> pd.DataFrame:
        """`prediction`, in the user's own names or units, and then a `probability_NAME` column for each class."""

    @abstractmethod
    def assess(self, outputs: Tensor, targets: np.ndarray) -> Assessment:
        """Each row's loss, which is above zero, and whether the model has the row right. Rankings go by these."""

    @abstractmethod
    def observe(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """[field, row]: the fields of `ranking.dynamics.Dynamics`, for the rankings that follow training."""

    @abstractmethod
    def guesses(self, training_labels: np.ndarray) -> dict[str, np.ndarray]:
        """Outputs that a model could give for every row without reading it, by what a sentence would call them."""

    @property
    def metric(self) -> Metric:
        return self.formula.metric

    def answers(self, outputs: Tensor, labels: np.ndarray) -> Answers:
        probabilities = self.probabilities(outputs.double()) if self.formula.reads_probabilities else np.empty(0)
        return Answers(labels, self.predictions(outputs), self.output_size, probabilities)

    def score(self, outputs: Tensor, labels: np.ndarray) -> float:
        """The metric. It is NaN for a model that has diverged."""
        return self.formula.value(self.answers(outputs, labels)) if outputs.isfinite().all() else math.nan

    def row_scores(self, outputs: Tensor, labels: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """A score for each row. Their mean is the metric."""
        if not outputs.isfinite().all():
            return np.full(len(labels), math.nan)
        answers = self.answers(outputs, labels)
        if groups is None or pd.Index(groups).is_unique:
            return self.formula.row_scores(answers)
        return self.formula.grouped_row_scores(answers, groups)

    @property
    def description(self) -> dict[str, Any]:
        """JSON values from which `task_from` rebuilds the task, to predict with. The metric is no part of them."""
        names = [each.name for each in fields(self) if each.name != "formula"]  # type: ignore[arg-type]
        return {"name": self.name} | {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Classification(Task):
    """One class a row. A label is the class's place in `classes`, and the model gives a logit for each class."""

    classes: list[Any]
    formula: Formula = FORMULAS["accuracy"]

    name = "classification"

    @property
    def output_size(self) -> int:
        return len(self.classes)

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.int64)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(outputs, targets)

    def predictions(self, outputs: Tensor) -> np.ndarray:
        return outputs.argmax(dim=1).numpy().astype(np.min_scalar_type(len(self.classes)))

    def probabilities(self, outputs: Tensor) -> np.ndarray:
        return outputs.softmax(dim=1).numpy()

    def prediction_table(self, outputs: Tensor) -> pd.DataFrame:
        names = np.array(self.classes)[self.predictions(outputs)]
        return _with_probabilities(names, self.probabilities(outputs), self.classes)

    def assess(self, outputs: Tensor, targets: np.ndarray) -> Assessment:
        return assess_logits(outputs, targets)

    def observe(self, outputs: Tensor, targets: Tensor) -> Tensor:
        true = targets[..., None]
        wrong = outputs.softmax(-1).scatter(-1, true, 0)
        margin = outputs.gather(-1, true)[..., 0] - outputs.scatter(-1, true, -torch.inf).amax(-1)
        error_chance = wrong.sum(-1)
        return torch.stack([error_chance, margin, error_chance.hypot(wrong.norm(dim=-1))])

    def guesses(self, training_labels: np.ndarray) -> dict[str, np.ndarray]:
        shares = np.bincount(training_labels, minlength=len(self.classes)) / len(training_labels)
        return {"the commonest class": np.log(shares.clip(TINY))}


@dataclass(frozen=True)
class Multilabel(Task):
    """Any number of classes a row. A label has a 0 or a 1 for each class, and the model gives a logit for each."""

    classes: list[Any]
    formula: Formula = FORMULAS["macro_f1"]

    name = "multilabel"

    @property
    def output_size(self) -> int:
        return len(self.classes)

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.float32)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(outputs, targets)

    def predictions(self, outputs: Tensor) -> np.ndarray:
        """A row gets each class whose probability is above one half."""
        return (outputs > 0).numpy().astype(np.int8)

    def probabilities(self, outputs: Tensor) -> np.ndarray:
        return outputs.sigmoid().numpy()

    def prediction_table(self, outputs: Tensor) -> pd.DataFrame:
        listed = joined_labels(self.predictions(outputs), self.classes)
        return _with_probabilities(listed, self.probabilities(outputs), self.classes)

    def assess(self, outputs: Tensor, targets: np.ndarray) -> Assessment:
        """The loss is that of the row's whole set of labels, and the row is right if they all are."""
        margins = self._margins(outputs.double().cpu(), torch.from_numpy(targets))
        losses = -functional.logsigmoid(margins).sum(dim=1)
        return Assessment(loss=losses.clamp(TINY).numpy(), correct=(margins > 0).all(dim=1).numpy())

    def observe(self, outputs: Tensor, targets: Tensor) -> Tensor:
        margins = self._margins(outputs, targets)
        error_chance = -functional.logsigmoid(margins).sum(-1).expm1()
        return torch.stack([error_chance, margins.amin(-1), (-margins).sigmoid().norm(dim=-1)])

    def guesses(self, training_labels: np.ndarray) -> dict[str, np.ndarray]:
        shares = training_labels.mean(axis=0).clip(TINY, 1 - TINY)
        return {"each label's likelier answer": np.log(shares / (1 - shares)), "every label": np.ones(len(shares))}

    def _margins(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Each logit, turned so that it is above zero where it is right."""
        return torch.where(targets > 0, outputs, -outputs)


@dataclass(frozen=True)
class Regression(Task):
    """One number a row. The model learns it in standard deviations from the training rows' mean."""

    mean: float
    scale: float
    formula: Formula = FORMULAS["mae"]

    name = "regression"

    @classmethod
    def fitted_to(cls, training_labels: np.ndarray) -> Self:
        return cls(float(training_labels.mean()), float(training_labels.std()) or 1.0)

    @property
    def output_size(self) -> int:
        return 1

    def targets(self, labels: np.ndarray) -> np.ndarray:
        """A column, like the model's outputs."""
        scaled = (labels - self.mean) / self.scale
        return scaled.astype(np.float32)[:, None]

    def labels(self, targets: Tensor) -> np.ndarray:
        return self.predictions(targets)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return functional.mse_loss(outputs, targets)

    def predictions(self, outputs: Tensor) -> np.ndarray:
        return self.mean + self.scale * outputs[:, 0].double().numpy()

    def probabilities(self, outputs: Tensor) -> np.ndarray:
        return np.empty((len(outputs), 0))

    def prediction_table(self, outputs: Tensor) -> pd.DataFrame:
        return pd.DataFrame({"prediction": self.predictions(outputs)})

    def assess(self, outputs: Tensor, targets: np.ndarray) -> Assessment:
        """A row counts as right where the model comes nearer than the mean does."""
        errors = np.abs(outputs.double().cpu().numpy() - targets)[:, 0]
        return Assessment(loss=np.maximum(errors**2, TINY), correct=errors < np.abs(targets[:, 0]))

    def observe(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The confidence is exp(-loss), as it is for classes."""
        errors = (outputs - targets).abs()[:, 0]
        return torch.stack([-(-(errors**2)).expm1(), targets[:, 0].abs() - errors, errors])

    def guesses(self, training_labels: np.ndarray) -> dict[str, np.ndarray]:
        return {"the mean": np.zeros(1), "the median": np.median(self.targets(training_labels), axis=0)}


TASKS = {"classification": Classification, "regression": Regression, "multilabel": Multilabel}


def task_from(description: dict[str, Any]) -> Task:
    settings = dict(description)
    return TASKS[settings.pop("name")](**settings)


def _with_probabilities(predictions: Any, probabilities: np.ndarray, classes: list[Any]) -> pd.DataFrame:
    table = pd.DataFrame(probabilities, columns=[f"probability_{name}" for name in classes])
    table.insert(0, "prediction", predictions)
    return table
