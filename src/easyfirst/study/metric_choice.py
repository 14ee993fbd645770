"""A study's task and its metric: which the data calls for, and what a reader of the results must be told."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from easyfirst.checks import nearest, true_or_false
from easyfirst.component import Component
from easyfirst.data.columns import examples
from easyfirst.data.dataset import Data
from easyfirst.messages import InputError
from easyfirst.tasks import Task
from easyfirst.tasks.formula import Formula
from easyfirst.tasks.metrics import FORMULAS
from easyfirst.tasks.own_metric import OwnFormula
from easyfirst.training.losses import logit_adjustment, offsets
from easyfirst.training.recipe import Recipe
from easyfirst.training.recorder import epoch_parts, scored_together

FEW_TEST_ROWS = 30  # On fewer, a class's recall may be wrong by 20 points.
BLIND_TO_CLASSES = ("accuracy", "log_loss", "micro_f1")  # They mean the same where a class is missing.


@dataclass(frozen=True)
class MetricChoice:
    """What the user asked for.

    Attributes:
        metric: A name in `FORMULAS`, or their own function. None leaves it to the data.
        higher_is_better: Which way their own function reads.
        sees_imbalance: Whether uneven classes change the default from accuracy.
    """

    metric: str | Component | None = None
    higher_is_better: bool | None = None
    sees_imbalance: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.metric, Component):
            if self.higher_is_better is None:
                raise InputError(f"Say which way {self.metric.name} reads: set higher_is_better to true or false.")
            true_or_false(self.higher_is_better, "higher_is_better")
            return
        if self.metric is not None and str(self.metric) not in FORMULAS:
            raise InputError(
                f"There is no metric={self.metric}. {nearest(str(self.metric), FORMULAS)} Or give a function of "
                "your own, such as sklearn.metrics.r2_score."
            )
        own_way = FORMULAS[self.metric].metric.higher_is_better if self.metric else None
        if self.higher_is_better not in (None, own_way):
            raise InputError("higher_is_better= is for a metric= function of your own. The others know their way.")

    def task(self, data: Data, classes: Sequence[Any]) -> tuple[Task, list[str]]:
        """The task with its metric, and a sentence on the choice if it needs one. `classes` are the user's names."""
        labels = data.labels[data.train]
        task = data.corpus.task_type.fitted_to(labels, classes)
        if self.metric is not None:
            task = task.scored_by(self._formula(task, labels))
            _refuse_unlike_halves(task, data)
            _refuse_undefined(task, data)
            return task, list(getattr(task.formula, "notes", ()))
        if self.sees_imbalance and task.has_one_class and task.is_uneven(labels):
            return task.scored_by(FORMULAS["balanced_accuracy"]), [_about_imbalance(labels, classes)]
        return task, []

    def tasks(self, folds: Sequence[Data], classes: Sequence[Any]) -> tuple[list[Task], list[str]]:
        """`task`, for each fold. The first chooses the metric for all."""
        first, notes = self.task(folds[0], classes)
        if first.has_classes and first.metric.name not in BLIND_TO_CLASSES:
            _refuse_unlike_folds(first, folds)
        same = replace(self, sees_imbalance=False)
        return [first, *(same.task(data, classes)[0].scored_by(first.formula) for data in folds[1:])], notes

    def _formula(self, task: Task, labels: np.ndarray) -> Formula:
        if isinstance(self.metric, Component):
            return OwnFormula.of(self.metric, bool(self.higher_is_better), task, labels)
        fitting = {name: formula for name, formula in FORMULAS.items() if task.suits(formula)}
        if self.metric not in fitting:
            raise InputError(
                f"metric={self.metric} has no meaning for task={task.name}. Choose from: {', '.join(fitting)}. "
                "Or set task=."
            )
        return fitting[self.metric]


def best_guess(task: Task, data: Data) -> tuple[str, float | None]:
    """The best answer that ignores the inputs, and its test score. None where the metric is undefined for it."""
    scores = {}
    for name, output in task.guesses(data.labels[data.train]).items():
        score = task.score(torch.from_numpy(output).expand(len(data.test), -1), data.labels[data.test])
        if math.isfinite(score):
            scores[name] = score
    if not scores:
        return "", None
    return max(scores.items(), key=lambda guess: task.metric.sign * guess[1])


def loss_notes(recipe: Recipe, task: Task, data: Data) -> list[str]:
    strength = logit_adjustment(recipe, task, data.labels[data.train], len(data.validation) > 0)
    if not strength:
        return []
    if offsets(recipe, task, data) is not None:
        return [
            "The classes are offset for their sizes, by as much as the validation rows choose, so the model may "
            "predict a rare class more often than its share of the rows warrants. logit_adjustment=0 turns that off."
        ]
    return [
        f"Training offsets the classes' sizes (logit_adjustment={strength:g}), so the model predicts a rare class more "
        "often than its share of the rows warrants. logit_adjustment=0 turns that off."
    ]


def scoring_notes(task: Task, data: Data) -> list[str]:
    """What the test rows' score does not show, or how it was put together."""
    notes = []
    if len(scored_together(task, data)) > 1:
        notes.append(
            f"With no validation rows, each half of the test rows has its own epoch. {task.metric.name} is computed "
            "within each half, and averaged."
        )
    if classes := data.corpus.classes:
        counts = data.corpus.class_sizes(data.test)
        too_few = min(FEW_TEST_ROWS, counts.mean() / 2)  # Where all the classes are small, the intervals say so.
        rare = [place for place in np.argsort(counts, kind="stable") if 0 < counts[place] < too_few]
        if rare:
            sizes = f"{counts[rare[0]]} to {counts[rare[-1]]}" if np.ptp(counts[rare]) else counts[rare[0]]
            notes.append(
                f"There are too few test rows ({sizes}) to judge how well a model finds "
                f"{examples([classes[place] for place in rare], 10)}."
            )
    return notes


def _about_imbalance(labels: np.ndarray, classes: Sequence[Any]) -> str:
    present, counts = np.unique(labels, return_counts=True)
    commonest, rarest = classes[present[counts.argmax()]], classes[present[counts.argmin()]]
    return (
        f"The classes are uneven: {counts.max():,} training rows are {commonest!r}, and {counts.min():,} are "
        f"{rarest!r}. Accuracy would hide the rare ones, so the metric is balanced_accuracy: the mean of the "
        "classes' recalls. metric= chooses another."
    )


def _refuse_unlike_halves(task: Task, data: Data) -> None:
    """The mean of two halves' scores stands for the whole only if both have the same classes."""
    parts, classes = scored_together(task, data), data.corpus.classes
    if len(parts) == 1:
        return
    in_first, in_second = (data.corpus.class_sizes(data.test[part]) > 0 for part in parts)
    if lacking := [classes[place] for place in np.flatnonzero(in_first != in_second).tolist()]:
        raise InputError(
            f"With no validation rows, metric={task.metric.name} is computed on each half of the test rows, and one "
            f"half has no row of {examples(lacking, 10)}. Give validation rows, or choose another metric."
        )


def _refuse_unlike_folds(task: Task, folds: Sequence[Data]) -> None:
    """A fold that lacks a rare class would score it as if there were none."""
    corpus = folds[0].corpus
    is_tested = np.array([corpus.class_sizes(data.test) > 0 for data in folds])
    if lacking := [corpus.classes[place] for place in np.flatnonzero(is_tested.any(axis=0) & ~is_tested.all(axis=0))]:
        raise InputError(
            f"metric={task.metric.name} is computed on each of the {len(folds)} folds, and some have no row of "
            f"{examples(lacking, 10)}. Give fewer folds=, or one set of test rows; or choose another metric."
        )


def _refuse_undefined(task: Task, data: Data) -> None:
    """Try the metric on made-up outputs, so that it fails now and not after training."""
    # A metric of probabilities must also work on each half of the test rows, where those choose the epochs.
    parts = epoch_parts(data) if task.formula.reads_probabilities else scored_together(task, data)
    for name, rows in [("validation", data.validation), *(("test", data.test[part]) for part in parts)]:
        if len(rows) and not _is_defined(task, data.labels[rows]):
            lacking = [data.corpus.classes[place] for place in np.flatnonzero(data.corpus.class_sizes(rows) == 0)]
            cause = f", none of which has the label {examples(lacking, 10)}" if lacking else ""
            raise InputError(
                f"metric={task.metric.name} is undefined on the {len(rows):,} {name} rows{cause}. Give more {name} "
                "rows, or choose another metric."
            )


def _is_defined(task: Task, labels: np.ndarray) -> bool:
    outputs = torch.from_numpy(np.random.default_rng(0).normal(size=(len(labels), task.output_size)))
    is_own_on_one_label = isinstance(task.formula, OwnFormula) and len(np.unique(labels, axis=0)) == 1
    # On one class, scikit-learn's average precision, recall and F1 give every model 0. A loss still tells them apart.
    if is_own_on_one_label and not task.formula.reads_probabilities:
        return False
    score = task.score(outputs, labels)
    return math.isfinite(score) and not (is_own_on_one_label and score == task.score(-outputs, labels))
