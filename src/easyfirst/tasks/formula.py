"""What a metric is: how to read it, what it is computed from, and what its formula must offer."""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from easyfirst.store.code import BY_DEFINITION
from easyfirst.tasks.jackknife import BLOCKS, block_pseudo_values


@dataclass(frozen=True)
class Metric:
    """A figure for some rows. A run keeps a score for each test row, and their mean is this figure.

    Attributes:
        name: As in `summary.csv`, and in logged names such as `validation_accuracy`.
        higher_is_better: False for an error or a loss.
        unit: What a difference is measured in, in sentences. Empty where it is the user's own unit.
        step: What one row's score can change by, where it is all or nothing. Otherwise 0.
        margin: A difference that does not matter, where it is neither one point nor 5% of an error.
    """

    name: str
    higher_is_better: bool = True
    unit: str = ""
    step: float = 0.0
    margin: float | None = None

    @property
    def sign(self) -> int:
        """Multiply a score by this, and higher is better."""
        return 1 if self.higher_is_better else -1

    @property
    def is_percent(self) -> bool:
        return self.unit == "points"

    def show_with_unit(self, value: float, spread: float | None = None) -> str:
        """Such as "91.09%", "88.20 ± 1.28% macro_f1" or "44.86 ± 0.63 mae". Both numbers have the same decimals."""
        numbers = [value] if spread is None else [value, spread]
        largest = max(map(abs, numbers))
        decimals = 2
        if not self.is_percent and 0 < largest < math.inf:
            decimals = max(0, 3 - math.floor(math.log10(largest)))  # Four digits
        shown = " ± ".join(f"{number:.{decimals}f}" for number in numbers)
        if self.is_percent:
            shown += "%"
        return shown if self.name == "accuracy" else f"{shown} {self.name}"


ACCURACY = Metric("accuracy", unit="points", step=100.0)


@dataclass(frozen=True)
class Answers:
    """What a model said about some rows, beside the truth.

    Attributes:
        labels: Class numbers; [row, class] of 0 and 1; or numbers in the user's own units.
        predictions: In the same form.
        classes: How many there are.
        probabilities: [row, class]. It is empty unless the metric reads them.
    """

    labels: np.ndarray
    predictions: np.ndarray
    classes: int = 0
    probabilities: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def made_up(cls, labels: np.ndarray, predictions: np.ndarray, classes: int, sureness: float = 0.6) -> Self:
        """Those of a model that is equally sure of every prediction."""
        is_predicted = _flags(predictions, classes)
        return cls(labels, predictions, classes, sureness * is_predicted + (1 - sureness) / classes)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> Self:
        probabilities = self.probabilities[rows] if self.probabilities.size else self.probabilities
        return type(self)(self.labels[rows], self.predictions[rows], self.classes, probabilities)

    @property
    def has_one_class(self) -> bool:
        """Of answers about classes: whether a row has just one of them."""
        return self.labels.ndim == 1

    @property
    def is_right(self) -> np.ndarray:
        """A row with several labels is right only if all of them are."""
        return (self.predictions == self.labels).reshape(len(self), -1).all(axis=1)

    @property
    def counts(self) -> np.ndarray:
        """[3, class]: the sums of `outcomes`, without that table where a row has one class."""
        if not self.has_one_class:
            return self.outcomes.sum(axis=1)
        is_right = self.is_right
        parts = self.labels[is_right], self.labels[~is_right], self.predictions[~is_right]
        return np.stack([np.bincount(part, minlength=self.classes) for part in parts])

    @cached_property
    def is_true(self) -> np.ndarray:
        """[row, class]: whether the row has that label."""
        return _flags(self.labels, self.classes)

    @cached_property
    def outcomes(self) -> np.ndarray:
        """[3, row, class]: the hits, the misses and the false alarms."""
        is_true, is_predicted = self.is_true, _flags(self.predictions, self.classes)
        return np.stack([is_true & is_predicted, is_true & ~is_predicted, ~is_true & is_predicted])


class Formula(ABC):
    """How one metric is computed. A subclass sets these attributes, and writes `value`.

    Attributes:
        metric: How to read it.
        reads_classes: Whether its labels are classes, and not amounts.
        needs_one_class: Whether it has no meaning for several labels a row.
        reads_probabilities: Whether its `Answers` must have them.
        compares_rows: Whether it sets one row's output against another's, so that both must come from one epoch.
    """

    metric: Metric
    reads_classes: bool = True
    needs_one_class: bool = False
    reads_probabilities: bool = False
    compares_rows: bool = False

    @abstractmethod
    def value(self, answers: Answers) -> float:
        """The metric on these rows."""

    def row_scores(self, answers: Answers) -> np.ndarray:
        """A score for each row, from which the intervals come. Their mean is `value`. Subclasses have faster ways."""
        return self._by_blocks(answers, np.arange(len(answers)))

    def grouped_row_scores(self, answers: Answers, groups: np.ndarray) -> np.ndarray:
        """`row_scores`, for rows that come in groups. A group's rows must be left out together, or each by itself."""
        has_faster_way = type(self).row_scores is not Formula.row_scores
        if has_faster_way:
            return self.row_scores(answers)
        scores, step = self._by_blocks(answers, groups), self.metric_for(answers.labels, answers.classes).step
        if not step or a_class_has_few_groups(answers, groups):
            return scores
        # Rows with one score would pass for copies. This tells a group's rows apart, and leaves its total as it is.
        is_right = pd.Series(answers.is_right.astype(float))
        return scores + step * (is_right - is_right.groupby(groups).transform("mean")).to_numpy()

    def _by_blocks(self, answers: Answers, groups: np.ndarray) -> np.ndarray:
        return block_pseudo_values(lambda kept: self.value(answers[kept]), groups)

    def metric_for(self, labels: np.ndarray, classes: int) -> Metric:
        """`metric`, with the step that it has on rows with these labels."""
        if self.metric.step or not self.reads_classes:
            return self.metric
        with suppress(ArithmeticError):  # A ratio of errors has no value where there are none.
            return replace(self.metric, step=self._measured_step(labels, classes))
        return self.metric

    def _measured_step(self, labels: np.ndarray, classes: int) -> float:
        """How far one wrong answer moves a perfect score, times the rows: the root mean square over the labels."""
        perfect = self.value(Answers.made_up(labels, labels, classes))
        if perfect != self.value(Answers.made_up(labels, labels, classes, sureness=0.9)):
            return 0.0  # It changes smoothly with the probabilities, as a loss does.
        distinct, first_rows, sizes = np.unique(labels, axis=0, return_index=True, return_counts=True)
        moves = []
        for place, row in enumerate(first_rows[:BLOCKS]):
            predictions = labels.copy()
            predictions[row] = distinct[place - 1]
            moves.append(self.value(Answers.made_up(labels, predictions, classes)) - perfect)
        step = len(labels) * math.sqrt(np.average(np.square(moves), weights=sizes[:BLOCKS]))
        return step if math.isfinite(step) else 0.0

    @property
    def description(self) -> Any:
        """JSON values, for a key."""
        return self.metric.name

    @property
    def modules(self) -> list[str]:
        """Where its code is, for `code.reach`. Of metrics.py, that counts only the class which is named."""
        module, name = type(self).__module__, type(self).__name__
        return [f"{module}.{name}" if module == BY_DEFINITION else module]


def a_class_has_few_groups(answers: Answers, groups: np.ndarray) -> bool:
    """Whether several rows of one group are over a third of their class."""
    rows, classes = np.nonzero(answers.is_true)
    (_, its_class), sizes = np.unique([groups[rows], classes], axis=1, return_counts=True)
    return bool(np.any((sizes > 1) & (sizes > np.bincount(classes)[its_class] / 3)))


def _flags(labels: np.ndarray, classes: int) -> np.ndarray:
    return labels > 0 if labels.ndim == 2 else labels[:, None] == np.arange(classes)
