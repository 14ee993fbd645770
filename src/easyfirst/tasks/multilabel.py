"""Any number of classes a row."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import examples, find_column, origin
from easyfirst.data.labels import (
    CHOOSE,
    HIDDEN,
    SEPARATORS,
    LabelColumns,
    Labels,
    are_lists,
    class_numbers,
    classes_of,
    is_missing,
    joined_labels,
    label_names,
    split_cells,
    untrained_note,
)
from easyfirst.messages import InputError
from easyfirst.tasks.formula import Formula
from easyfirst.tasks.metrics import FORMULAS
from easyfirst.tasks.task import IMBALANCE, TINY, TaskWithClasses

if TYPE_CHECKING:
    from torch import Tensor

    from easyfirst.curriculum.assessment import Assessment

FLAGS = {"0": 0, "1": 1, "false": 0, "true": 1, "no": 0, "yes": 1}
MAX_LABELS = 5_000  # Every row keeps a flag for each.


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
        labels = _from_columns(columns) if len(columns.names) > 1 else _from_cells(columns)
        is_trained = labels.values[: len(columns.tables["train"])].any(axis=0)
        if not is_trained.any():
            raise InputError("No training row has any label. Check that data.label_column names the labels.")
        untrained = [labels.classes[place] for place in np.flatnonzero(labels.values.any(axis=0) & ~is_trained)]
        return replace(labels, notes=[*labels.notes, *untrained_note(untrained)])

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


def _from_cells(columns: LabelColumns) -> Labels:
    """From one column of lists, or of names with a mark between them."""
    blank_is_missing = are_lists(columns.cells["train"])  # A row with no labels would have an empty list.
    for split, own in columns.cells.items():
        columns.refuse_missing(split, is_missing(own) & ((own != "") | blank_is_missing))
    cells, declared, where = pd.concat(columns.cells.values(), ignore_index=True), columns.declared, columns.where
    codes, distinct = pd.factorize(cells)
    lists = split_cells(pd.Series(distinct))
    items = label_names(pa.chunked_array([[item for own in lists for item in own]], pa.string()))
    lengths = np.array([len(own) for own in lists])
    if _are_flags(items, lengths):
        flags = items.str.casefold().map(FLAGS).to_numpy(np.int8).reshape(len(lists), -1)
        names = list(declared) if len(declared) == flags.shape[1] else [str(place) for place in range(flags.shape[1])]
        return Labels(Multilabel.name, flags[codes], names)
    if items.str.fullmatch(r"-?\d*\.\d+").any() and items.str.fullmatch(r"-?[\d.]+").all():
        raise InputError(f"{where} holds lists of fractions. A row needs one number, one class, or a list of classes.")
    if not are_lists(cells):
        _refuse_two_separators(items, where)
    if declared:
        items = items.replace({str(number): name for number, name in enumerate(declared)})

    owners = np.repeat(np.arange(len(lists)), lengths)
    counts = pd.Series(np.bincount(codes)[owners]).groupby(items.to_numpy()).sum()
    if not 2 <= len(counts) <= MAX_LABELS:
        raise InputError(
            f"{where} names {len(counts):,} labels, and task=multilabel takes 2 to {MAX_LABELS:,}. Check that "
            "data.label_column names the labels."
        )
    classes, notes = classes_of(counts, declared)
    flags = np.zeros((len(lists), len(classes)), np.int8)
    flags[owners, class_numbers(items, classes)] = 1
    if blank := int((cells == "").sum()):
        notes.append(f"{blank:,} rows have a blank label, which is read as having none of the labels.")
    return Labels(Multilabel.name, flags[codes], classes, notes)


def _refuse_two_separators(items: pd.Series, where: str) -> None:
    """A label that holds a separator is suspect if its parts are labels too."""
    names = set(items)
    for name in sorted(names):
        parts = [part.strip() for part in re.split(f"[{SEPARATORS}]", name)]
        if len(parts) > 1 and names.issuperset(parts):
            raise InputError(
                f"{where} divides its labels with two different marks, so {name!r} may be one label or several. Use "
                'one mark in every row, or write each row as a list, such as ["joy", "fear"].'
            )


def _are_flags(items: pd.Series, lengths: np.ndarray) -> bool:
    """Whether each list has a 0 or a 1 for every class, in place of the classes' names."""
    return bool(lengths.min() == lengths.max() > 1 and items.str.casefold().isin(FLAGS).all())


def _from_columns(columns: LabelColumns) -> Labels:
    """From a column for each label. The classes are the columns, in the order given."""
    classes = [find_column(columns.tables["train"], name, CHOOSE) for name in columns.names]
    if len(set(classes)) < len(classes):
        raise InputError(f"data.label_column names a column twice: {examples(classes, 30)}. Name each one once.")
    parts = []
    for split, table in columns.tables.items():
        parts.append(np.stack([_flags(table, name, columns.indices[split]) for name in classes], axis=1))
    return Labels(Multilabel.name, np.concatenate(parts), [name.strip() for name in classes])


def _flags(table: pa.Table, name: str, index: np.ndarray) -> np.ndarray:
    cells = label_names(table[find_column(table, name, CHOOSE)])
    flags = cells.str.casefold().map(FLAGS)
    if len(wrong := np.flatnonzero(flags.isna())):
        cell = cells[wrong[0]]
        fix = "Label that row, or remove it." if cell in ("", HIDDEN) else "To predict a number, name only one column."
        raise InputError(
            f"In {origin(table)}, row {index[wrong[0]]} (from 0) has {cell!r} for {name!r}. Where data.label_column "
            f"names several columns, each holds 0 or 1. {fix}"
        )
    return flags.to_numpy(np.int8)
