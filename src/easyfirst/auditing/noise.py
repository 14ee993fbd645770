"""From held-out scores to the chance that each label is wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from easyfirst.auditing.noise_model import EVIDENCE, TINY, NoiseModel
from easyfirst.data.reviews import Reviews
from easyfirst.data.votes import Votes
from easyfirst.statistics.sampling import CANNOT_TELL, FEWEST, Sample
from easyfirst.training.cost import Cost

NO_COST = Cost(updates=0, seconds=0.0)
APART = 2.0  # Classes lie apart where their rows' leads are this many standard deviations above zero.
FAR_APART = 4.0  # Any further makes no difference.
LEAST_EVIDENCE = 4.5  # In log-likelihood. For one parameter, that is three standard errors.
FEWEST_ROWS = 5  # A class that leads in fewer rows does not show how far apart it lies.

UNFLAGGED = (
    "A label that is not flagged may still be wrong: an audit misses the errors that its model shares, and many "
    "between classes that look alike."
)
MOST_CLASSES = 5  # That are named


@dataclass(frozen=True)
class LabelAudit:
    """What an audit finds. Classes are numbers from 0.

    Attributes:
        labels: Each row's given label.
        soft_labels: [row, class]: the chance of each true class, in view of both the row's scores and its label.
        transition: [true class, given label]: the chance that a row of that class has that label.
        agreement: The share of a class's rows whose scores point to their label, averaged over the classes.
        is_guessing: Whether the scores foretell the labels no better than the classes' shares alone do.
        scores: [row, class], as `standardised` gives them.
        cost: What scoring the rows took. Only a network takes updates.
        key: The name of the scores in the store, if they are kept there.
        votes: Where several people have labelled the rows. The soft labels are then their consensus.
        unreviewed: With `reviews`, the audit as it was without them.
        is_recalibrated: Whether the reviews were enough to change the other rows' soft labels.
    """

    labels: np.ndarray
    soft_labels: np.ndarray
    transition: np.ndarray
    agreement: float
    is_guessing: bool
    scores: np.ndarray
    cost: Cost = NO_COST
    key: str = ""
    votes: Votes | None = None
    reviews: Reviews | None = None
    unreviewed: "LabelAudit | None" = None
    is_recalibrated: bool = False

    @cached_property
    def probability_wrong(self) -> np.ndarray:
        others = self.soft_labels.copy()
        others[np.arange(len(self.labels)), self.labels] = 0
        return others.sum(axis=1).clip(max=1)

    @property
    def flagged(self) -> np.ndarray:
        """A mask of the rows whose label is more likely wrong than right, and that nobody has reviewed."""
        return (self.probability_wrong > 0.5) & ~self.is_reviewed

    @property
    def is_reviewed(self) -> np.ndarray:
        return self.reviews.is_reviewed if self.reviews else np.zeros(len(self.labels), bool)

    @property
    def suggested(self) -> np.ndarray:
        """Each row's likeliest class, which may be its label."""
        return self.soft_labels.argmax(axis=1)

    @cached_property
    def alternative(self) -> np.ndarray:
        """Each row's likeliest class other than its label."""
        others = self.soft_labels.copy()
        others[np.arange(len(self.labels)), self.labels] = -1
        return others.argmax(axis=1)

    @cached_property
    def by_doubt(self) -> np.ndarray:
        """The rows that are not reviewed, with the likeliest error first."""
        order = np.argsort(-self.probability_wrong, kind="stable")
        return order[~self.is_reviewed[order]]

    @cached_property
    def sample(self) -> Sample:
        """The order in which to review the rows. Reviews do not change it."""
        return self.unreviewed.sample if self.unreviewed else Sample.by_doubt(self.probability_wrong)

    @property
    def sampled(self) -> np.ndarray:
        """The reviewed rows that are a sample."""
        return self.sample.taken(self.is_reviewed)

    def measured_share(self, more: float = 1) -> tuple[float, float, float] | None:
        """The share of wrong labels by the reviewed sample, and its 95% interval. `Sample.share` explains `more`.

        A row on which the reviewer could not tell counts as right for the low end, and as wrong for the high one.
        """
        rows = self.sampled
        answers = self.reviews.answers[rows] if self.reviews else rows
        is_told = answers != CANNOT_TELL
        if is_told.sum() < min(FEWEST, len(self.labels)):
            return None
        is_wrong = is_told & (answers != self.labels[rows])
        share = np.average(is_wrong[is_told], weights=self.sample.weights(rows)[is_told])
        _, low, _ = self.sample.share(rows, is_wrong, more)
        _, _, high = self.sample.share(rows, is_wrong | ~is_told, more)
        return float(share), low, high

    @property
    def chance_agreement(self) -> float:
        return 1 / len(np.unique(self.labels))

    @property
    def share_wrong(self) -> float:
        """The measured share. Without a sample, that of the errors which the scores show: they hide others."""
        measured = self.measured_share()
        return measured[0] if measured else float(self.probability_wrong.mean())


def estimate(scores: np.ndarray, labels: np.ndarray) -> LabelAudit:
    """Judge each label.

    Args:
        scores: [row, class], from a model that has not seen the row: logits, margins or the logs of probabilities.
        labels: Each row's class number.

    Example:
        >>> true = np.arange(200) % 2
        >>> scores = 4 * np.eye(2)[true] + np.random.default_rng(0).normal(size=(200, 2)) / 2
        >>> labels = true.copy()
        >>> labels[[3, 8]] = 1 - labels[[3, 8]]
        >>> np.flatnonzero(estimate(scores, labels).flagged).tolist()
        [3, 8]
    """
    scores = standardised(scores)
    model = NoiseModel(scores, labels).fitted()
    is_guessing = model.evidence < LEAST_EVIDENCE

    # Where all the rows of a class score alike, doubtful scores explain the labels as well as wrong labels do. But no
    # row lies between such classes, so the scores are not doubtful.
    if scale := _scale_of_classes_apart(scores):
        sure = NoiseModel(scores, labels, least_scale=scale).fitted()
        allowance = EVIDENCE + model.classes  # The doubtful fit can bend its scale and its offsets to the labels.
        if sure.merit > model.merit - allowance:
            model = sure

    agrees = model.probabilities.argmax(axis=1) == labels
    agreement = np.mean([agrees[labels == number].mean() for number in np.unique(labels)])
    return LabelAudit(labels, model.soft_labels, model.transition, float(agreement), is_guessing, scores)


def standardised(scores: np.ndarray) -> np.ndarray:
    """Each row's mean is 0, and the deviation of them all is 1."""
    centred = scores - np.mean(scores, axis=1, keepdims=True, dtype=np.float64)
    return centred / max(centred.std(), TINY)


def _scale_of_classes_apart(scores: np.ndarray) -> float | None:
    """What would turn the scores into logits, if each class's were normally distributed. None if the classes touch."""
    second, first = np.sort(scores, axis=1)[:, -2:].T
    leads, best = first - second, scores.argmax(axis=1)
    by_class = [leads[best == number] for number in np.flatnonzero(np.bincount(best) >= FEWEST_ROWS)]
    if len(by_class) < 2:
        return None
    distance = np.quantile([own.mean() / max(own.std(), TINY) for own in by_class], 0.5, method="lower")
    return 2 * min(distance, FAR_APART) ** 2 / leads.mean() if distance > APART else None


def about_flagged_classes(labels: np.ndarray, flagged: np.ndarray, classes: Sequence[Any]) -> list[str]:
    """A sentence on the classes of which most rows are flagged, if there are any."""
    sizes = np.bincount(labels, minlength=len(classes))
    flags = np.bincount(labels[flagged], minlength=len(classes))
    shares = flags / sizes.clip(min=1)
    doubted = [number for number in np.argsort(-shares, kind="stable") if shares[number] > 0.5]
    if not doubted:
        return []
    named = [f"{str(classes[number])!r} ({flags[number]:,} of {sizes[number]:,})" for number in doubted[:MOST_CLASSES]]
    if len(doubted) > MOST_CLASSES:
        named.append(f"and {len(doubted) - MOST_CLASSES:,} more")
    return [
        f"Most or all rows of a class are flagged: {', '.join(named)}. A class that the model cannot recognise is "
        "flagged even if its labels are right, and dropping the flagged rows would remove most or all of it."
    ]
