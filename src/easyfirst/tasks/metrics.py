"""The shipped metrics. To add one, subclass `Formula`, write its `value`, and list it in FORMULAS below.

A run depends only on its own metric's class, and on the names that this uses. So use another metric by its class,
and never through FORMULAS.
"""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from easyfirst.tasks.formula import ACCURACY, Answers, Formula, Metric, a_class_has_few_groups
from easyfirst.tasks.jackknife import pseudo_values


class MeanOfRows(Formula):
    """A subclass writes `row_scores`, and not `value`."""

    def value(self, answers: Answers) -> float:
        return float(self.row_scores(answers).mean())


class Accuracy(MeanOfRows):
    metric = ACCURACY

    def row_scores(self, answers: Answers) -> np.ndarray:
        return 100.0 * answers.is_right


class LogLoss(MeanOfRows):
    """With several labels a row, it is the mean over the classes of each one's yes-or-no loss."""

    metric = Metric("log_loss", higher_is_better=False)
    reads_probabilities = True

    def row_scores(self, answers: Answers) -> np.ndarray:
        if answers.has_one_class:
            of_the_truth = answers.probabilities[answers.is_true][:, None]
        else:
            of_the_truth = np.where(answers.is_true, answers.probabilities, 1 - answers.probabilities)
        return -np.log(of_the_truth.clip(np.finfo(np.float64).eps)).mean(axis=1)


class MeanAbsoluteError(MeanOfRows):
    metric = Metric("mae", higher_is_better=False)
    reads_classes = False

    def row_scores(self, answers: Answers) -> np.ndarray:
        return np.abs(answers.predictions - answers.labels)


class RootMeanSquaredError(Formula):
    metric = Metric("rmse", higher_is_better=False)
    reads_classes = False

    def value(self, answers: Answers) -> float:
        return math.sqrt(np.mean((answers.predictions - answers.labels) ** 2))

    def row_scores(self, answers: Answers) -> np.ndarray:
        squares = (answers.predictions - answers.labels) ** 2
        return pseudo_values(self.value(answers), np.sqrt(_ratio(squares.sum() - squares, len(squares) - 1)))


class Spearman(Formula):
    """It is 0 where the predictions are all the same."""

    metric = Metric("spearman", margin=0.01)
    reads_classes = False
    compares_rows = True

    def value(self, answers: Answers) -> float:
        if not np.ptp(answers.predictions) or not np.ptp(answers.labels):
            return 0.0
        return float(np.corrcoef(_ranks(answers.predictions), _ranks(answers.labels))[0, 1])


class MicroF1(Formula):
    metric = replace(ACCURACY, name="micro_f1")

    def value(self, answers: Answers) -> float:
        return float(np.nan_to_num(_f1(*answers.counts.sum(axis=1))))

    def row_scores(self, answers: Answers) -> np.ndarray:
        of_each_row = answers.outcomes.sum(axis=2)
        of_the_others = of_each_row.sum(axis=1, keepdims=True) - of_each_row
        return pseudo_values(self.value(answers), _f1(*of_the_others))


class MeanOfClasses(Formula):
    """Every class counts the same, however few rows it has."""

    def metric_for(self, labels: np.ndarray, classes: int) -> Metric:
        """A row of a rare class weighs more. The step grows by the root mean square of the rows' weights."""
        sizes = Answers(labels, labels, classes).counts[0]
        sizes = sizes[sizes > 0]
        weights = len(labels) / (len(sizes) * sizes)
        return replace(self.metric, step=self.metric.step * math.sqrt(np.sum(sizes * weights**2) / len(labels)))

    def grouped_row_scores(self, answers: Answers, groups: np.ndarray) -> np.ndarray:
        """Single rows cannot show the luck of a group that is much of its class: they move the class's mean along."""
        if a_class_has_few_groups(answers, groups):
            return self._by_blocks(answers, groups)
        return self.row_scores(answers)


class MeanOfCountedClasses(MeanOfClasses):
    """A class's score follows from its hits, misses and false alarms. One that has no score is left out."""

    @abstractmethod
    def class_scores(self, hits: np.ndarray, misses: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
        """From each class's counts. NaN for a class that has no score."""

    def value(self, answers: Answers) -> float:
        return _mean_of_defined(self.class_scores(*answers.counts))

    def row_scores(self, answers: Answers) -> np.ndarray:
        counts = answers.counts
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
    metric = replace(ACCURACY, name="balanced_accuracy")
    needs_one_class = True

    def class_scores(self, hits: np.ndarray, misses: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
        return 100 * _ratio(hits, hits + misses)


class MacroF1(MeanOfCountedClasses):
    metric = replace(ACCURACY, name="macro_f1")

    def class_scores(self, hits: np.ndarray, misses: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
        return _f1(hits, misses, false_alarms)


class Auroc(MeanOfClasses):
    """The mean over the classes, each against the rest. A class that has all of the rows, or none, is left out."""

    metric = replace(ACCURACY, name="auroc")
    reads_probabilities = True
    compares_rows = True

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
        if answers.has_one_class and len(classes) == 2:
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


FORMULAS: dict[str, Formula] = {
    formula.metric.name: formula
    for formula in [
        Accuracy(),
        BalancedAccuracy(),
        MacroF1(),
        MicroF1(),
        Auroc(),
        LogLoss(),
        MeanAbsoluteError(),
        RootMeanSquaredError(),
        Spearman(),
    ]
}
