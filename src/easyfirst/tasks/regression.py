"""One number a row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from easyfirst.data.columns import origin
from easyfirst.data.labels import LabelColumns, Labels, are_lists, require_one_a_row
from easyfirst.data.readers.numerals import decimal_marks, number_reading
from easyfirst.messages import InputError
from easyfirst.tasks.formula import Formula
from easyfirst.tasks.metrics import FORMULAS
from easyfirst.tasks.task import TINY, Task

if TYPE_CHECKING:
    from torch import Tensor

    from easyfirst.curriculum.assessment import Assessment

BINS = 10
ROWS_PER_BIN = 5  # At least, so that a small set has fewer bins


@dataclass(frozen=True)
class Regression(Task):
    """The model learns a label in standard deviations from the training rows' mean."""

    mean: float
    scale: float
    formula: Formula = FORMULAS["mae"]

    name = "regression"
    label_type = np.float64
    stratum_words = "quantile of the labels"
    confidence_words = "exp(-error²), with the error in standard deviations of the labels"
    right_words = "it beats guessing the mean"

    @classmethod
    def read(cls, columns: LabelColumns) -> Labels:
        columns.refuse_several(cls.name, holds_lists=are_lists(columns.cells["train"]))
        given = {split: columns.given(split) for split in columns.tables}
        reading = number_reading(list(given.values()), decimal_marks(columns.tables.values()), columns.where)
        parts = []
        for split, column in given.items():
            numbers = reading.read(column)
            if len(misfits := np.flatnonzero(numbers.misfits)):
                raise InputError(
                    f"In {origin(columns.tables[split])}, row {columns.indices[split][misfits[0]]} (from 0) has "
                    f"{column[misfits[0]].as_py()!r} for {columns.name!r}, and task={cls.name} needs {reading}. "
                    "Write every label in one way and in one unit, or set task=classification."
                )
            columns.refuse_missing(split, np.isnan(numbers.values))
            parts.append(numbers.values)
        if parts[0].min() == parts[0].max():
            raise InputError(
                f"{columns.where} is {parts[0][0]:g} in every training row, so there is nothing to learn. Check that "
                "data.label_column names the labels."
            )
        notes = [f"The labels are read as {reading}."] if reading.unit or reading.thousands else []
        return Labels(cls.name, np.concatenate(parts), [], notes)

    @classmethod
    def from_array(cls, given: np.ndarray, outputs: int) -> Labels:
        require_one_a_row(given)
        if given.dtype.kind not in "biuf":
            raise InputError(f"A model with one output is for {cls.name}, but the labels are no numbers.")
        return Labels(cls.name, given.astype(np.float64), [])

    @classmethod
    def about(cls, labels: np.ndarray, classes: Sequence[Any]) -> str:
        return f"each with a number from {labels.min():,g} to {labels.max():,g} (task={cls.name})"

    @staticmethod
    def strata(labels: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Each row's place among about ten quantile bins.

        >>> labels = np.linspace(0, 1, 200) ** 3
        >>> np.bincount(Regression.strata(labels, labels)).tolist()
        [20, 20, 20, 20, 20, 20, 20, 20, 20, 20]
        """
        ordered = np.sort(reference)
        bins = min(BINS, max(1, len(ordered) // ROWS_PER_BIN))
        last_of_each_bin = np.arange(1, bins) * len(ordered) // bins - 1
        return np.searchsorted(np.unique(ordered[last_of_each_bin]), labels)

    @classmethod
    def fitted_to(cls, training_labels: np.ndarray, classes: Sequence[Any] = ()) -> Self:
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
        from torch.nn import functional

        return functional.mse_loss(outputs, targets)

    def predictions(self, outputs: Tensor) -> np.ndarray:
        return self.mean + self.scale * outputs[:, 0].double().numpy()

    def assess(self, outputs: Tensor, targets: np.ndarray) -> Assessment:
        """A row counts as right where the model comes nearer than the mean does."""
        from easyfirst.curriculum.assessment import Assessment

        errors = np.abs(outputs.double().cpu().numpy() - targets)[:, 0]
        return Assessment(loss=np.maximum(errors**2, TINY), correct=errors < np.abs(targets[:, 0]))

    def observe(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The confidence is exp(-loss), as it is for classes."""
        import torch

        errors = (outputs - targets).abs()[:, 0]
        error_chance = -torch.expm1(-errors.square())
        return torch.stack([error_chance, targets[:, 0].abs() - errors, errors])

    def guesses(self, training_labels: np.ndarray) -> dict[str, np.ndarray]:
        return {"the mean": np.zeros(1), "the median": np.median(self.targets(training_labels), axis=0)}
