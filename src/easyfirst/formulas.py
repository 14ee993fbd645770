"""How each metric is computed. To add one, subclass `Formula`, write its `value`, and list it in FORMULAS below."""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from easyfirst.answers import Answers, class_sizes
from easyfirst.jackknife import BLOCKS, block_pseudo_values, pseudo_values
from easyfirst.metric import ACCURACY, Metric

CLASSES, NUMBERS = ("classification", "multilabel"), ("regression",)


@dataclass(frozen=True)
class Formula(ABC):
    """One metric.

    Attributes:
        tasks: Those for which it has a meaning.
        reads_probabilities: Whether its `Answers` must have them.
        compares_rows: Whether it sets one row's output against another's, so that both must come from one epoch.
    """

    metric: Metric
    tasks: tuple[str, ...]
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
        if not step or _a_class_has_few_groups(answers, groups):
            return scores
        # Rows with one score would pass for copies. This tells a group's rows apart, and leaves its total as it is.
        is_right = pd.Series(FORMULAS["accuracy"].row_scores(answers) / 100)
        return scores + step * (is_right - is_right.groupby(groups).transform("mean")).to_numpy()

    def _by_blocks(self, answers: Answers, groups: np.ndarray) -> np.ndarray:
        return block_pseudo_values(lambda kept: self.value(answers[kept]), groups)

    def metric_for(self, labels: np.ndarray, classes: int) -> Metric:
        """`metric`, with the step that it has on rows with these labels."""
        if self.metric.step or "regression" in self.tasks:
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
        """Where its code is."""
        return [type(self).__module__]


class MeanOfRows(Formula):
    """A subclass writes `row_scores`, and not `value`."""

    def value(self, answers: Answers) -> float:
        return float(self.row_scores(answers).mean())


class Accuracy(MeanOfRows):
    """A row with several labels is right only if all of them are."""

    def row_scores(self, answers: Answers) -> np.ndarray:
        agrees = answers.predictions == answers.labels
        return 100.0 * agrees.reshape(len(answers), -1).all(axis=1)


class LogLoss(MeanOfRows):
    """With several labels a row, it is the mean over the classes of each one's yes-or-no loss."""

    def row_scores(self, answers: Answers) -> np.ndarray:
        if answers.labels.ndim == 1:
            of_the_truth = answers.probabilities[answers.is_true][:, None]
        else:
            of_the_truth = np.where(answers.is_true, answers.probabilities, 1 - answers.probabilities)
        return -np.log(of_the_truth.clip(np.finfo(np.float64).eps)).mean(axis=1)


class MeanAbsoluteError(MeanOfRows):
    def row_scores(self, answers: Answers) -> np.ndarray:
        return np.abs(answers.predictions - answers.labels)


class RootMeanSquaredError(Formula):
    def value(self, answers: Answers) -> float:
        return math.sqrt(np.mean((answers.predictions - answers.labels) ** 2))

    def row_scores(self, answers: Answers) -> np.ndarray:
        squares = (answers.predictions - answers.labels) ** 2
        return pseudo_values(self.value(answers), np.sqrt(_ratio(squares.sum() - squares, len(squares) - 1)))


class Spearman(Formula):
    """It is 0 where the predictions are all the same."""

    def value(self, answers: Answers) -> float:
        if not np.ptp(answers.predictions) or not np.ptp(answers.labels):
            return 0.0
        return float(np.corrcoef(_ranks(answers.predictions), _ranks(answers.labels))[0, 1])


class MicroF1(Formula):
    def value(self, answers: Answers) -> float:
        return float(np.nan_to_num(_f1(*answers.outcomes.sum(axis=(1, 2)))))

    def row_scores(self, answers: Answers) -> np.ndarray:
        of_each_row = answers.outcomes.sum(axis=2)
        of_the_others = of_each_row.sum(axis=1, keepdims=True) - of_each_row
        return pseudo_values(self.value(answers), _f1(*of_the_others))


class MeanOfClasses(Formula):
    """Every class counts the same, however few rows it has."""

    def metric_for(self, labels: np.ndarray, classes: int) -> Metric:
        """A row of a rare class weighs more. The step grows by the root mean square of the rows' weights."""
        sizes = class_sizes(labels)
        sizes = sizes[sizes > 0]
        weights = len(labels) / (len(sizes) * sizes)
        return replace(self.metric, step=self.metric.step * math.sqrt(np.sum(sizes * weights**2) / len(labels)))

    def grouped_row_scores(self, answers: Answers, groups: np.ndarray) -> np.ndarray:
        """Single rows cannot show the luck of a group that is much of its class: they move the class's mean along."""
        if _a_class_has_few_groups(answers, groups):
            return self._by_blocks(answers, groups)
        return self.row_scores(answers)


class MeanOfCountedClasses(MeanOfClasses):
    """A class's score follows from its hits, misses and false alarms. One that has no score is left out."""

    @abstractmethod
    def class_scores(self, hits: np.ndarray, misses: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
        """From each class's counts. NaN for a class that has no score."""

    def value(self, answers: Answers) -> float:
        return _mean_of_defined(self.class_scores(*answers.outcomes.sum(axis=1)))

    def row_scores(self, answers: Answers) -> np.ndarray:
        counts = answers.outcomes.sum(axis=1)
        scores = self.class_scores(*counts)
        # Without a row, a class has one hit, miss or false alarm fewer, or is as it was.
        totals = np.full(len(answers), np.nansum(scores))
        scored_classes = np.full(len(answers), np.isfinite(scores).sum())
        for outcome, one_fewer in zip(answers.outcomes, np.eye(3), strict=True):
            changed = self.class_scores(*(counts - one_fewer[:, None]))
            totals += np.einsum("rc,c->r", outcome, np.nan_to_num(changed) - np.nan_to_num(scores))
            scored_classes -= outcome[:, np.isnan(changed) & np.isfinite(scores)].sum(axis=1)
        return pseudo_values(self.value(answers), _ratio(totals, scored_classes))


class BalancedAccuracy(MeanOfCountedClasses):
    def class_scores(self, hits: np.ndarray, misses: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
        return 100 * _ratio(hits, hits + misses)


class MacroF1(MeanOfCountedClasses):
    def class_scores(self, hits: np.ndarray, misses: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
        return _f1(hits, misses, false_alarms)


class Auroc(MeanOfClasses):
    """The mean over the classes, each against the rest. A class that has all of the rows, or none, is left out."""

    def value(self, answers: Answers) -> float:
        areas = []
        for is_true, probabilities in self._classes(answers):
            positives, negatives = is_true.sum(), (~is_true).sum()
            right_pairs = _ranks(probabilities)[is_true].sum() - positives * (positives + 1) / 2
            areas.append(100 * right_pairs / (positives * negatives))
        return _mean_of_defined(np.array(areas))

    def row_scores(self, answers: Answers) -> np.ndarray:
        scores = [self._of_one_class(*each) for each in self._classes(answers)]
        return np.mean(scores, axis=0) if scores else np.full(len(answers), np.nan)

    def _classes(self, answers: Answers) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each: which rows have it, and their probabilities of it. Of two rival classes, one says it all."""
        classes = list(zip(answers.is_true.T, answers.probabilities.T, strict=True))
        if answers.labels.ndim == 1 and len(classes) == 2:
            classes = classes[1:]
        return [(is_true, probabilities) for is_true, probabilities in classes if 0 < is_true.sum() < len(is_true)]

    def _of_one_class(self, is_true: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """The area is the share of the pairs of a positive and a negative row that are in the right order."""
        positives, negatives = is_true.sum(), (~is_true).sum()
        others_below = _ranks(probabilities)  # Less its rank among its own kind, that counts the other kind's rows.
        for kind in is_true, ~is_true:
            others_below[kind] -= _ranks(probabilities[kind])
        own_pairs = np.where(is_true, negatives, positives)
        own_right_pairs = np.where(is_true, others_below, positives - others_below)
        pairs, right_pairs = positives * negatives, own_right_pairs[is_true].sum()
        return 100 * pseudo_values(right_pairs / pairs, _ratio(right_pairs - own_right_pairs, pairs - own_pairs))


def _a_class_has_few_groups(answers: Answers, groups: np.ndarray) -> bool:
    """Whether several rows of one group are over a third of their class."""
    rows, classes = np.nonzero(answers.is_true)
    (_, its_class), sizes = np.unique([groups[rows], classes], axis=1, return_counts=True)
    return bool(np.any((sizes > 1) & (sizes > np.bincount(classes)[its_class] / 3)))


def _f1(hits: np.ndarray, misses: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    return 100 * _ratio(2 * hits, 2 * hits + misses + false_alarms)


def _ratio(above: Any, below: Any) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return above / np.where(below > 0, below, np.nan)


def _mean_of_defined(scores: np.ndarray) -> float:
    return float(_ratio(np.nansum(scores), np.isfinite(scores).sum()))


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 1. Equal values share the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[places]


def _in_percent(name: str) -> Metric:
    return replace(ACCURACY, name=name)


FORMULAS: dict[str, Formula] = {
    formula.metric.name: formula
    for formula in [
        Accuracy(ACCURACY, CLASSES),
        BalancedAccuracy(_in_percent("balanced_accuracy"), ("classification",)),
        MacroF1(_in_percent("macro_f1"), CLASSES),
        MicroF1(_in_percent("micro_f1"), CLASSES),
        Auroc(_in_percent("auroc"), CLASSES, reads_probabilities=True, compares_rows=True),
        LogLoss(Metric("log_loss", higher_is_better=False), CLASSES, reads_probabilities=True),
        MeanAbsoluteError(Metric("mae", higher_is_better=False), NUMBERS),
        RootMeanSquaredError(Metric("rmse", higher_is_better=False), NUMBERS),
        Spearman(Metric("spearman", margin=0.01), NUMBERS, compares_rows=True),
    ]
}
