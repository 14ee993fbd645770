"""What every task must offer."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from easyfirst.data.labels import LabelColumns, Labels
from easyfirst.tasks.formula import Answers, Formula, Metric

if TYPE_CHECKING:
    from torch import Tensor

    from easyfirst.curriculum.assessment import Assessment

TINY = 1e-7  # Keeps a loss, or a class's share, above zero
IMBALANCE = 5  # Classes are uneven if a quarter of them are each this many times as rare as the commonest.


class Task(ABC):
    """A frozen dataclass. Labels are as the data holds them. Targets are what the model is trained to give.

    The class reads, names and stratifies labels. An instance is fitted to the training rows, and holds the metric.
    """

    name: ClassVar[str]
    label_type: ClassVar[type]  # NumPy's
    has_classes: ClassVar[bool] = False
    has_one_class: ClassVar[bool] = False  # Whether a label is the number of the row's only class

    # The report's words: for a stratum, for a data map's confidence in a row, and for when a row is right
    stratum_words: ClassVar[str]
    confidence_words: ClassVar[str]
    right_words: ClassVar[str]

    formula: Formula

    @classmethod
    @abstractmethod
    def read(cls, columns: LabelColumns) -> Labels:
        """The labels in a user's file."""

    @classmethod
    @abstractmethod
    def from_array(cls, given: np.ndarray, outputs: int) -> Labels:
        """The labels given in Python, for a model with this many outputs."""

    @staticmethod
    def named(labels: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
        """Labels as the user knows them, and as `read` reads them back."""
        return labels

    @classmethod
    @abstractmethod
    def about(cls, labels: np.ndarray, classes: Sequence[Any]) -> str:
        """Ends a sentence about the rows that were read."""

    @staticmethod
    @abstractmethod
    def strata(labels: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """A number for each row. Splits and subsets keep their shares. The `reference` labels define the strata."""

    @staticmethod
    def class_sizes(labels: np.ndarray, classes: int) -> np.ndarray:
        """How many rows have each class."""
        return np.zeros(0, int)

    @classmethod
    @abstractmethod
    def fitted_to(cls, training_labels: np.ndarray, classes: Sequence[Any]) -> Self:
        """With the default metric."""

    @property
    @abstractmethod
    def output_size(self) -> int:
        """How many numbers the model gives for a row."""

    @abstractmethod
    def targets(self, labels: np.ndarray) -> np.ndarray:
        """What the loss compares the outputs with."""

    def labels(self, targets: Tensor) -> np.ndarray:
        """The reverse of `targets`."""
        return targets.numpy().astype(self.label_type)

    @abstractmethod
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The plain loss of a batch. Validation and scorers always use it; training does unless given another."""

    @abstractmethod
    def predictions(self, outputs: Tensor) -> np.ndarray:
        """Each row's predicted label."""

    def probabilities(self, outputs: Tensor) -> np.ndarray:
        """[row, class]"""
        return np.empty((len(outputs), 0))

    def prediction_table(self, outputs: Tensor) -> pd.DataFrame:
        """`prediction`, in the user's own names or units, and then a `probability_NAME` column for each class."""
        return pd.DataFrame({"prediction": self.predictions(outputs)})

    @abstractmethod
    def assess(self, outputs: Tensor, targets: np.ndarray) -> Assessment:
        """Each row's loss, which is above zero, and whether the model has the row right. Rankings go by these."""

    @abstractmethod
    def observe(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """[field, row]: the fields of `ranking.dynamics.Dynamics`, for the rankings that follow training."""

    @abstractmethod
    def guesses(self, training_labels: np.ndarray) -> dict[str, np.ndarray]:
        """Outputs that a model could give for every row without reading it, by what a sentence would call them."""

    def is_uneven(self, training_labels: np.ndarray) -> bool:
        """Whether some classes are so rare that a model would pass over them."""
        return False

    @property
    def metric(self) -> Metric:
        return self.formula.metric

    @classmethod
    def suits(cls, formula: Formula) -> bool:
        """Whether the metric has a meaning for this task."""
        return formula.reads_classes == cls.has_classes and (cls.has_one_class or not formula.needs_one_class)

    def scored_by(self, formula: Formula) -> Self:
        return replace(self, formula=formula)  # type: ignore[type-var]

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
class TaskWithClasses(Task):
    """The model gives a logit for each of `classes`."""

    classes: list[Any]

    has_classes = True

    @classmethod
    def fitted_to(cls, training_labels: np.ndarray, classes: Sequence[Any]) -> Self:
        return cls(list(classes))

    @property
    def output_size(self) -> int:
        return len(self.classes)

    def prediction_table(self, outputs: Tensor) -> pd.DataFrame:
        table = pd.DataFrame(self.probabilities(outputs), columns=[f"probability_{name}" for name in self.classes])
        table.insert(0, "prediction", self.named(self.predictions(outputs), self.classes).tolist())
        return table

    @abstractmethod
    def evening_weights(self, training_labels: np.ndarray) -> np.ndarray:
        """The weight for each class that would even them out.

        A class that no training row has gets 1. A larger weight would make the model predict it.
        """
