"""A user's function as the metric. It is called as scikit-learn's metrics are, so any of those will do."""

import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from easyfirst.component import Component
from easyfirst.data.columns import examples
from easyfirst.messages import InputError
from easyfirst.tasks.formula import Answers, Formula, Metric
from easyfirst.tasks.metrics import FORMULAS
from easyfirst.tasks.task import Task, TaskWithClasses

ASKS_FOR_PROBABILITIES = ("probabilities", "y_score", "y_prob", "y_proba")  # As the name of its second parameter
LOG_LOSSES = ("log_loss", "d2_log_loss_score")  # Before release 1.9, scikit-learn calls their probabilities y_pred.
TAKEN_NAMES = (*FORMULAS, "loss", "lambda")
TRIED_ROWS = 200


@dataclass(frozen=True, kw_only=True)
class OwnFormula(Formula):
    """`function(labels, predictions)`, both in the user's own terms.

    Attributes:
        names: What the function calls each class. None where a label is a number, or a row of 0 and 1.
        notes: What was decided for the user.
    """

    metric: Metric
    reads_classes: bool
    reads_probabilities: bool
    compares_rows: bool = False
    function: Component
    names: np.ndarray | None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, function: Component, higher_is_better: bool, task: Task, labels: np.ndarray) -> Self:
        """`labels` are the training rows'. The function is tried on them, and they show which class is the rarer."""
        name = f"own_{function.name}" if function.name in TAKEN_NAMES else function.name
        parameters = list(function.parameters)
        second = parameters[1] if len(parameters) > 1 else ""
        is_scikit_learns = str(getattr(function.target, "__module__", "")).startswith("sklearn.")
        is_log_loss = is_scikit_learns and getattr(function.target, "__name__", "") in LOG_LOSSES
        reads_probabilities = is_log_loss or second in ASKS_FOR_PROBABILITIES
        if second == "pred_decision":
            raise InputError(f"{name} asks for margins, and a metric gets predictions or probabilities. Use log_loss.")
        if reads_probabilities and not task.has_classes:
            raise InputError(f"{name} asks for {second}, and task={task.name} has no probabilities. Rename that.")

        names = _as_given(task.classes) if isinstance(task, TaskWithClasses) and task.has_one_class else None
        notes: tuple[str, ...] = ()
        if names is not None and len(names) == 2 and _needs_positive_class(function):
            function, notes = _with_positive_class(function, names.tolist(), labels)
        takes_classes = is_scikit_learns and reads_probabilities and "labels" in parameters
        if names is not None and takes_classes and "labels" not in function.settings:
            function = function.with_settings(labels=sorted(names.tolist()))  # The scored rows may lack a class.
        formula = cls(
            metric=Metric(name, higher_is_better),
            reads_classes=task.has_classes,
            reads_probabilities=reads_probabilities,
            function=function,
            names=names,
            notes=notes,
        )
        reads_amounts = reads_probabilities or not task.has_classes  # Predicted classes have no scale.
        return replace(formula, compares_rows=reads_amounts and not _adds_up(task.scored_by(formula), labels))

    def value(self, answers: Answers) -> float:
        arguments = self._arguments(answers)
        try:
            return float(self.function(*arguments))
        except (TypeError, ValueError) as error:
            if self.names is not None and len(lacking := np.delete(self.names, answers.labels)):
                raise InputError(
                    f"metric={self.function.name} fails on {len(answers):,} rows, none of which has the label "
                    f"{examples(lacking.astype(str).tolist(), 10)}. If it needs every class, give more validation "
                    f"and test rows, or choose another metric. It says: {error}"
                ) from error
            shapes = " and ".join(str(argument.shape) for argument in arguments)
            raise InputError(
                f"metric={self.function.name} must take the labels and the predictions, and return one number. Given "
                f"arrays shaped {shapes}, it fails: {error}"
            ) from error

    @property
    def description(self) -> Any:
        return self.function.description | {"name": self.metric.name, "higher_is_better": self.metric.higher_is_better}

    @property
    def modules(self) -> list[str]:
        return [__name__, *self.function.modules]

    def _arguments(self, answers: Answers) -> tuple[np.ndarray, np.ndarray]:
        """Copies, since the function may change them."""
        if self.names is None:
            said = answers.probabilities if self.reads_probabilities else answers.predictions
            return answers.labels.copy(), said.copy()
        if not self.reads_probabilities:
            return self.names[answers.labels], self.names[answers.predictions]
        # scikit-learn wants the columns in the order of the classes' names, and of two only the positive class's.
        columns = np.argsort(self.names)
        if len(columns) == 2:
            positive = self.function.settings.get("pos_label")
            columns = columns[1] if positive is None else self.names.tolist().index(positive)
        return self.names[answers.labels], answers.probabilities[:, columns]


def _adds_up(task: Task, training_labels: np.ndarray) -> bool:
    """Whether two models' answers, taken together, score the mean of their scores, whichever model is the surer.

    Such a metric sets no row's output against another's. One that cannot be tried may do so, for all that we know.
    """
    one_of_each_stratum = np.unique(task.strata(training_labels, training_labels), return_index=True)[1]
    spread = np.linspace(0, len(training_labels) - 1, TRIED_ROWS, dtype=int)
    labels = training_labels[np.union1d(one_of_each_stratum[:TRIED_ROWS], spread)]
    one, other = torch.from_numpy(np.random.default_rng(0).normal(size=(2, len(labels), task.output_size)))
    if task.has_classes:  # So that the two score differently
        one += torch.from_numpy(Answers(labels, labels, task.output_size).is_true)
    for first, second in (3 * one, other / 3), (one / 3, 3 * other):
        try:
            with warnings.catch_warnings(action="ignore"):
                apart = task.score(first, labels), task.score(second, labels)
                together = task.score(torch.cat([first, second]), np.concatenate([labels, labels]))
        except (InputError, ArithmeticError):
            return False
        if apart[0] == apart[1] or not math.isclose(together, sum(apart) / 2):  # Equal scores show nothing.
            return False
    return True


def _needs_positive_class(function: Component) -> bool:
    """scikit-learn's F1 and its kin need none where they are asked to average over the classes."""
    if not function.takes("pos_label"):
        return False
    has_binary_average = function.takes("average") and function.parameters["average"].default == "binary"
    return not has_binary_average or function.settings.get("average", "binary") == "binary"


def _with_positive_class(
    function: Component, names: list[Any], labels: np.ndarray
) -> tuple[Component, tuple[str, ...]]:
    """`pos_label` is the user's; or the function's default, if that is a class; or else the rarer class."""
    given = function.settings.get("pos_label")
    wanted = function.parameters["pos_label"].default if given is None else given
    spellings = ["1", "true"] if wanted == 1 else [str(wanted).casefold()]
    for name in names:
        if name == wanted or str(name).casefold() in spellings:
            return function.with_settings(pos_label=name), ()
    setting = f"'metric={{_target_:{function.as_settings()['_target_']},pos_label:NAME}}'"
    if given is not None:
        raise InputError(f"{function.name} needs a pos_label, which is {names[0]!r} or {names[1]!r}. Set {setting}.")
    rarer = names[int(np.sum(labels == 1) <= np.sum(labels == 0))]
    note = f"{function.name} takes the rarer class, {rarer!r}, as the positive one. To choose, set {setting}."
    return function.with_settings(pos_label=rarer), (note,)


def _as_given(classes: Sequence[Any]) -> np.ndarray:
    """A file's classes are read as text. Where all are whole numbers, the function gets numbers."""
    are_numbers = all(isinstance(name, str) and re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in classes)
    return np.array([int(name) for name in classes] if are_numbers else classes)
