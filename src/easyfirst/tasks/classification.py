"""One class a row."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import examples, origin
from easyfirst.data.labels import (
    HIDDEN,
    NUMBER,
    LabelColumns,
    Labels,
    are_lists,
    class_numbers,
    classes_of,
    declared_classes,
    is_missing,
    named_labels,
    require_one_a_row,
    untrained_note,
)
from easyfirst.messages import InputError, say
from easyfirst.tasks.formula import Formula
from easyfirst.tasks.metrics import FORMULAS
from easyfirst.tasks.task import IMBALANCE, TINY, TaskWithClasses

if TYPE_CHECKING:
    from torch import Tensor

    from easyfirst.curriculum.assessment import Assessment

MAX_CLASSES = 50_000


@dataclass(frozen=True)
class Classification(TaskWithClasses):
    """A label is the class's place in `classes`."""

    formula: Formula = FORMULAS["accuracy"]

    name = "classification"
    label_type = np.int64
    has_one_class = True
    stratum_words = "class"
    confidence_words = "the probability of its label"
    right_words = "its label is the likeliest"

    @classmethod
    def read(cls, columns: LabelColumns) -> Labels:
        is_nested = pa.types.is_nested(columns.given("train").type)  # Text in brackets may be a class's name.
        columns.refuse_several(cls.name, holds_lists=is_nested and are_lists(columns.cells["train"]))
        labels = {split: named_labels(table, columns.name) for split, table in columns.tables.items()}
        every = pd.concat(labels.values(), ignore_index=True)
        markers = every[is_missing(every)].unique()
        hidden_is_a_class = (labels["train"] == HIDDEN).any()
        for split, table in columns.tables.items():
            missing = (labels[split] == "") if declared_classes(table, columns.name) else labels[split].isin(markers)
            if not hidden_is_a_class:
                missing |= labels[split] == HIDDEN
            columns.refuse_missing(split, missing)
        return _numbered(every, columns)

    @classmethod
    def from_array(cls, given: np.ndarray, outputs: int) -> Labels:
        require_one_a_row(given)
        distinct = np.unique(given)
        are_places = given.dtype.kind in "iuf" and np.isin(distinct, np.arange(outputs)).all()
        classes = list(range(outputs)) if are_places else distinct.tolist()
        if len(classes) != outputs:
            raise InputError(
                f"The labels have {len(distinct):,} different values, and the model has {outputs} outputs. Give it one "
                "output for each class, or a single one for regression."
            )
        return Labels(cls.name, np.searchsorted(classes, given), classes)

    @staticmethod
    def named(labels: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
        return np.array(classes, object)[labels]

    @classmethod
    def about(cls, labels: np.ndarray, classes: Sequence[Any]) -> str:
        return f"in {len(classes):,} classes: {examples(classes, 10)}"

    @staticmethod
    def strata(labels: np.ndarray, reference: np.ndarray) -> np.ndarray:
        return labels

    @staticmethod
    def class_sizes(labels: np.ndarray, classes: int) -> np.ndarray:
        return np.bincount(labels, minlength=classes)

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.int64)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        from torch.nn import functional

        return functional.cross_entropy(outputs, targets)

    def predictions(self, outputs: Tensor) -> np.ndarray:
        return outputs.argmax(dim=1).numpy().astype(np.min_scalar_type(len(self.classes)))

    def probabilities(self, outputs: Tensor) -> np.ndarray:
        return outputs.softmax(dim=1).numpy()

    def assess(self, outputs: Tensor, targets: np.ndarray) -> Assessment:
        from easyfirst.curriculum.assessment import assess_logits

        return assess_logits(outputs, targets)

    def observe(self, outputs: Tensor, targets: Tensor) -> Tensor:
        import torch

        true = targets[..., None]
        wrong = outputs.softmax(-1).scatter(-1, true, 0)
        margin = outputs.gather(-1, true)[..., 0] - outputs.scatter(-1, true, -torch.inf).amax(-1)
        error_chance = wrong.sum(-1)
        return torch.stack([error_chance, margin, error_chance.hypot(wrong.norm(dim=-1))])

    def guesses(self, training_labels: np.ndarray) -> dict[str, np.ndarray]:
        shares = np.bincount(training_labels, minlength=len(self.classes)) / len(training_labels)
        return {"the commonest class": np.log(shares.clip(TINY))}

    def is_uneven(self, training_labels: np.ndarray) -> bool:
        sizes = np.unique(training_labels, return_counts=True)[1]
        return bool(sizes.max() >= IMBALANCE * np.quantile(sizes, 0.25, method="lower"))

    def evening_weights(self, training_labels: np.ndarray) -> np.ndarray:
        """Each class then weighs as much as any other."""
        sizes = self.class_sizes(training_labels, len(self.classes))
        return np.where(sizes > 0, len(training_labels) / len(self.classes) / sizes.clip(1), 1.0)


def _numbered(labels: pd.Series, columns: LabelColumns) -> Labels:
    """The classes are those that the reader or the source declares, and then the rest, sorted."""
    column, source = columns.name, origin(columns.tables["train"])
    found = labels.value_counts(sort=False)
    if len(found) > MAX_CLASSES:
        raise _not_classes(len(found), column, source)
    classes, notes = classes_of(found, columns.first_classes or columns.declared)
    numbers = class_numbers(labels, classes)
    sizes, names = np.bincount(numbers, minlength=len(classes)), np.array(classes, object)
    if np.count_nonzero(sizes) < 2:
        raise _not_classes(int(np.count_nonzero(sizes)), column, source)

    lone = names[sizes == 1]
    if len(lone) > max(20, 0.9 * len(labels)):
        raise InputError(
            f"In {source}, {len(lone):,} of the {len(labels):,} rows have a {column!r} that no other row has, such as "
            f"{lone[0]!r}, so it holds no classes. Name the labels with data.label_column=NAME, or group these. "
            "If they are amounts, set task=regression."
        )
    words = [name for name in names[sizes > 0] if not re.fullmatch(NUMBER, name)]
    if words and set(words) <= set(lone) and np.count_nonzero(sizes > 1) >= 2:
        raise InputError(
            f"In {source}, {column!r} holds numbers, but one row has {words[0]!r}. Correct that row, or remove it."
        )
    if len(lone):
        say(f"These labels have only one row each: {examples(lone)}. Are they typos?")

    untrained = names[np.setdiff1d(numbers, numbers[: len(columns.tables["train"])])]
    return Labels(Classification.name, numbers, classes, [*notes, *untrained_note(untrained.tolist())])


def _not_classes(count: int, column: str, source: str) -> InputError:
    return InputError(
        f"In {source}, {column!r} has {count:,} distinct values, and classifying takes 2 to {MAX_CLASSES:,}. "
        "Check that data.label_column names the labels."
    )
