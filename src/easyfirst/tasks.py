"""All that depends on what a label is: the model's outputs, the default loss, a prediction, and the metric.

The metric is the mean of `row_scores` over the rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from easyfirst.curriculum.assessment import Assessment, assess_logits
from easyfirst.metric import ACCURACY, MEAN_ABSOLUTE_ERROR, Metric


class Task(ABC):
    """Labels are as the data holds them. Targets are what the model is trained to give."""

    name: ClassVar[str]
    metric: ClassVar[Metric]

    @property
    @abstractmethod
    def output_size(self) -> int:
        """How many numbers the model gives for a row."""

    @abstractmethod
    def targets(self, labels: np.ndarray) -> np.ndarray:
        """What the loss compares the outputs with."""

    @abstractmethod
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The plain loss of a batch. Validation and scorers always use it; training does unless given another."""

    @abstractmethod
    def row_scores(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Each row's score, in the metric's unit."""

    @abstractmethod
    def predictions(self, outputs: Tensor) -> np.ndarray:
        """Each row's predicted label."""

    @abstractmethod
    def prediction_table(self, outputs: Tensor) -> pd.DataFrame:
        """`prediction`, in the user's own names or units, and then a `probability_NAME` column for each class."""

    @abstractmethod
    def assess(self, outputs: Tensor, targets: np.ndarray) -> Assessment:
        """Each row's loss, which is above zero, and whether the model has the row right. Rankings go by these."""

    @abstractmethod
    def constant_outputs(self, training_labels: np.ndarray, rows: int) -> Tensor:
        """The outputs of a model that has learned nothing from its inputs."""

    @property
    def description(self) -> dict[str, Any]:
        """JSON values from which `task_from` rebuilds the task."""
        return {"name": self.name, **asdict(self)}  # type: ignore[call-overload]


@dataclass(frozen=True)
class Classification(Task):
    """One class a row. A label is the class's place in `classes`, and the model gives a logit for each class."""

    classes: list[Any]

    name = "classification"
    metric = ACCURACY

    @property
    def output_size(self) -> int:
        return len(self.classes)

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.int64)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(outputs, targets)

    def row_scores(self, outputs: Tensor, targets: Tensor) -> Tensor:
        is_right = outputs.argmax(dim=1) == targets
        return 100.0 * is_right

    def predictions(self, outputs: Tensor) -> np.ndarray:
        return outputs.argmax(dim=1).numpy().astype(np.min_scalar_type(len(self.classes)))

    def prediction_table(self, outputs: Tensor) -> pd.DataFrame:
        table = pd.DataFrame(outputs.softmax(1).numpy(), columns=[f"probability_{name}" for name in self.classes])
        table.insert(0, "prediction", np.array(self.classes)[self.predictions(outputs)])
        return table

    def assess(self, outputs: Tensor, targets: np.ndarray) -> Assessment:
        return assess_logits(outputs, targets)

    def constant_outputs(self, training_labels: np.ndarray, rows: int) -> Tensor:
        counts = np.bincount(training_labels, minlength=len(self.classes))
        return torch.from_numpy(counts).log().expand(rows, -1)


@dataclass(frozen=True)
class Regression(Task):
    """One number a row. The model learns it in standard deviations from the training rows' mean."""

    mean: float
    scale: float

    name = "regression"
    metric = MEAN_ABSOLUTE_ERROR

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

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return functional.mse_loss(outputs, targets)

    def row_scores(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return self.scale * (outputs - targets).abs()[:, 0]

    def predictions(self, outputs: Tensor) -> np.ndarray:
        return self.mean + self.scale * outputs[:, 0].double().numpy()

    def prediction_table(self, outputs: Tensor) -> pd.DataFrame:
        return pd.DataFrame({"prediction": self.predictions(outputs)})

    def assess(self, outputs: Tensor, targets: np.ndarray) -> Assessment:
        """A row counts as right where the model comes nearer than the mean does."""
        errors = np.abs(outputs.double().cpu().numpy() - targets)[:, 0]
        return Assessment(loss=np.maximum(errors**2, 1e-7), correct=errors < np.abs(targets[:, 0]))

    def constant_outputs(self, training_labels: np.ndarray, rows: int) -> Tensor:
        return torch.zeros(rows, 1)


TASKS = {"classification": Classification, "regression": Regression}


def shown_labels(labels: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
    """Labels or predictions of any task in the user's own terms: a class's name, several names, or a number.

    >>> shown_labels(np.array([[1, 0, 1], [0, 1, 0]]), ["joy", "fear", "pride"]).tolist()
    ['joy,pride', 'fear']
    """
    if not len(classes):
        return labels
    names = np.array(classes, object)
    if labels.ndim == 1:
        return names[labels]
    return np.array([",".join(map(str, names[row > 0])) for row in labels], object)


def task_from(description: dict[str, Any]) -> Task:
    settings = dict(description)
    return TASKS[settings.pop("name")](**settings)
