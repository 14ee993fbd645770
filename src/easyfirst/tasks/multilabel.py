"""Any number of classes a row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from easyfirst.data.columns import examples
from easyfirst.data.label_sets import are_lists, flags_of_cells, flags_of_columns, joined_labels
from easyfirst.data.labels import LabelColumns, Labels, is_missing, untrained_note
from easyfirst.messages import InputError
from easyfirst.tasks.formula import Formula
from easyfirst.tasks.metrics import FORMULAS
from easyfirst.tasks.task import IMBALANCE, TINY, TaskWithClasses

if TYPE_CHECKING:
    from torch import Tensor

    from easyfirst.curriculum.assessment import Assessment


@dataclass(frozen=True)
class Multilabel(TaskWithClasses):
    """A label has a 0 or a 1 for each class."""

    formula: Formula = FORMULAS["macro_f1"]

    name = "multilabel"
    label_type = np.int8
    stratum_words = "set of rows that share their rarest label"
    confidence_words = "the probability that all its labels are right"
    right_words = "all its labels are"

    @classmethod
    def read(cls, columns: LabelColumns) -> Labels:
        """From one column of lists or of separated names, or from a column for each class."""
        if len(columns.names) > 1:
            flags, classes, notes = flags_of_columns(columns.tables, columns.indices, columns.names)
        else:
            blank_is_missing = are_lists(columns.cells["train"])  # A row with no labels would have an empty list.
            for split, cells in columns.cells.items():
                columns.refuse_missing(split, is_missing(cells) & ((cells != "") | blank_is_missing))
            every = pd.concat(columns.cells.values(), ignore_index=True)
            flags, classes, notes = flags_of_cells(every, columns.declared, columns.where)
        is_trained = flags[: len(columns.tables["train"])].any(axis=0)
        if not is_trained.any():
            raise InputError("No training row has any label. Check that data.label_column names the labels.")
        untrained = [classes[number] for number in np.flatnonzero(flags.any(axis=0) & ~is_trained)]
        return Labels(cls.name, flags, classes, [*notes, *untrained_note(untrained)])

    @classmethod
    def from_array(cls, given: np.ndarray, outputs: int) -> Labels:
        if given.ndim != 2 or not np.isin(given, [0, 1]).all():
            raise InputError(
                f"The labels have shape {given.shape}, and task='multilabel' needs [row, class], with a 0 or a 1 for "
                "each class. For classification or regression, give one label for each row."
            )
        if given.shape[1] != outputs:
            raise InputError(
                f"The labels have {given.shape[1]} columns, and the model has {outputs} outputs. Match them."
            )
        return Labels(cls.name, given.astype(np.int8), list(range(outputs)))

    @staticmethod
    def named(labels: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
        return np.array(joined_labels(labels, classes), object)

    @classmethod
    def about(cls, labels: np.ndarray, classes: Sequence[Any]) -> str:
        mean = labels.sum() / len(labels)
        return f"with {mean:.2f} labels a row (task={cls.name}), from {len(classes):,} classes: {examples(classes, 10)}"

    @staticmethod
    def strata(labels: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Each row's rarest class. The rows that have none come after the classes, as a stratum of their own.

        >>> labels = np.array([[1, 1], [1, 0], [0, 0]])
        >>> Multilabel.strata(labels, labels).tolist()
        [1, 0, 2]
        """
        rarest_first = np.argsort(reference.sum(axis=0), kind="stable")
        rarest = rarest_first[labels[:, rarest_first].argmax(axis=1)]
        return np.where(labels.any(axis=1), rarest, labels.shape[1])

    @staticmethod
    def class_sizes(labels: np.ndarray, classes: int) -> np.ndarray:
        return labels.sum(axis=0)

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.float32)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        from torch.nn import functional

        return functional.binary_cross_entropy_with_logits(outputs, targets)

    def predictions(self, outputs: Tensor) -> np.ndarray:
        """A row gets each class whose probability is above one half."""
        return (outputs > 0).numpy().astype(np.int8)

    def probabilities(self, outputs: Tensor) -> np.ndarray:
        return outputs.sigmoid().numpy()

    def assess(self, outputs: Tensor, targets: np.ndarray) -> Assessment:
        """The loss is that of the row's whole set of labels, and the row is right if they all are."""
        import torch
        from torch.nn import functional

        from easyfirst.curriculum.assessment import Assessment

        margins = self._margins(outputs.double().cpu(), torch.from_numpy(targets))
        losses = -functional.logsigmoid(margins).sum(dim=1)
        return Assessment(loss=losses.clamp(TINY).numpy(), correct=(margins > 0).all(dim=1).numpy())

    def observe(self, outputs: Tensor, targets: Tensor) -> Tensor:
        import torch
        from torch.nn import functional

        margins = self._margins(outputs, targets)
        error_chance = -functional.logsigmoid(margins).sum(-1).expm1()
        return torch.stack([error_chance, margins.amin(-1), (-margins).sigmoid().norm(dim=-1)])

    def guesses(self, training_labels: np.ndarray) -> dict[str, np.ndarray]:
        shares = training_labels.mean(axis=0).clip(TINY, 1 - TINY)
        return {"each label's likelier answer": np.log(shares / (1 - shares)), "every label": np.ones(len(shares))}

    def is_uneven(self, training_labels: np.ndarray) -> bool:
        """A class is as rare as it is outnumbered by the rows that lack it."""
        present = np.quantile(training_labels.sum(axis=0), 0.25, method="lower")
        return bool(len(training_labels) - present >= IMBALANCE * present)

    def evening_weights(self, training_labels: np.ndarray) -> np.ndarray:
        """Each class then weighs as much as its absence."""
        sizes = training_labels.sum(axis=0)
        return np.where(sizes > 0, (len(training_labels) - sizes).clip(1) / sizes.clip(1), 1.0)

    def _margins(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Each logit, turned so that it is above zero where it is right."""
        return outputs.where(targets > 0, -outputs)
