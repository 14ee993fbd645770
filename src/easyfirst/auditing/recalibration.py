"""What a reviewed sample adds to an audit. It shows how far the labels, and how far the scores, can be trusted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from easyfirst.auditing.noise import LabelAudit, standardised
from easyfirst.auditing.softmax import Term, fitted_softmax
from easyfirst.data.reviews import Reviews
from easyfirst.messages import InputError
from easyfirst.statistics.sampling import FEWEST

SMALLEST = 1e-6

Rescore = Callable[[np.ndarray], np.ndarray]  # Given other labels for the rows, it returns held-out scores by those.


def with_reviews(audit: LabelAudit, reviews: Reviews, is_sampled: np.ndarray, rescore: Rescore | None) -> LabelAudit:
    """Each reviewed row takes its reviewer's label. Those that `is_sampled` marks also recalibrate all the others."""
    if not reviews.is_checked:
        _refuse_chance(audit, reviews)
    rows = np.flatnonzero(is_sampled & reviews.has_label)
    is_recalibrated = len(rows) >= FEWEST
    soft_labels = audit.soft_labels
    if is_recalibrated:
        soft_labels = _recalibrated(audit, audit.scores, rows, reviews.answers[rows])
    if is_recalibrated and rescore:  # The scorer has learned the labels' errors, and now learns fewer.
        scores = standardised(rescore(_overruled(soft_labels, reviews).argmax(axis=1)))
        soft_labels = _recalibrated(audit, scores, rows, reviews.answers[rows])
    return replace(
        audit,
        soft_labels=_overruled(soft_labels, reviews),
        reviews=reviews,
        unreviewed=audit,
        is_recalibrated=is_recalibrated,
    )


def _recalibrated(audit: LabelAudit, scores: np.ndarray, rows: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Soft labels. The prior is at the audit's own, so that a few reviews move them only a little."""
    one_hot = np.eye(scores.shape[1], dtype=np.float32)
    is_label = one_hot[audit.labels]
    terms = [
        Term(np.log(audit.soft_labels.clip(min=SMALLEST)), mean=1, deviation=1),
        Term(scores, mean=0, deviation=1),
        Term(is_label, mean=0, deviation=3),
        Term(np.ones_like(is_label), mean=0, deviation=0.7, by_class=True),
        Term(is_label, mean=0, deviation=0.7, by_class=True),
    ]
    return fitted_softmax(terms, rows, one_hot[answers])


def _overruled(soft_labels: np.ndarray, reviews: Reviews) -> np.ndarray:
    known = soft_labels.copy()
    known[reviews.has_label] = np.eye(known.shape[1])[reviews.answers[reviews.has_label]]
    return known


def _refuse_chance(audit: LabelAudit, reviews: Reviews) -> None:
    """Reviews of other rows agree with neither the labels nor the scores, where those two agree with each other."""
    rows = np.flatnonzero(reviews.has_label)
    if len(rows) < FEWEST:
        return
    answers, likeliest = reviews.answers[rows], audit.scores.argmax(axis=1)
    expected = np.mean(likeliest == audit.labels)

    def error(share: float) -> float:
        return np.sqrt(share * (1 - share) / len(rows))

    def is_by_chance(guesses: np.ndarray) -> bool:
        chance = np.bincount(guesses, minlength=audit.scores.shape[1])[answers].mean() / len(guesses)
        return abs(np.mean(guesses[rows] == answers) - chance) <= 3 * error(chance) + 1 / len(rows)

    is_short = np.mean(likeliest[rows] == answers) < expected - 3 * error(expected)
    if is_short and is_by_chance(audit.labels) and is_by_chance(likeliest):
        raise InputError(
            f"The {len(rows):,} reviews agree with their rows' labels and scores only as often as chance would. They "
            "seem made for another file, or the rows have moved. Give the rows as they were reviewed, counted from 0."
        )
