"""Judging by reviewed test rows, where the test labels are in doubt.

Two methods' scores differ only on the rows where their predictions do, so only a sample of those needs reviewing.
The sample follows from the predictions alone, and each of its rows stands for others like it (Horvitz and Thompson).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from easyfirst.results.studies import MethodRuns
from easyfirst.statistics.folds import Folds
from easyfirst.statistics.sampling import FEWEST, UNREVIEWED, USUAL, Sample

METRICS = ("accuracy", "balanced_accuracy")  # Each is a sum over the rows, of what a row's label alone decides.
STRATA = 5
CONTROLS_PART = 0.2  # Their verdicts matter less than the candidates'.
SEEDS_PART = 0.1  # A row on which only the seeds differ adds little to a mean over them.


@dataclass(frozen=True)
class Disputes:
    """The test rows on which some runs disagree.

    Attributes:
        rows: Their places among the test rows. `sample` counts within these.
        answers: For every test row: its reviewed class, CANNOT_TELL or UNREVIEWED.
    """

    rows: np.ndarray
    sample: Sample
    answers: np.ndarray
    folds: Folds

    @classmethod
    def among(
        cls, baseline: MethodRuns, others: Sequence[MethodRuns], answers: Mapping[int, int], folds: Folds
    ) -> Self:
        """The more the methods differ from the baseline on a row, the likelier it is to be drawn. Candidates lead."""
        parts = [1 if each.listing.role == "candidate" else CONTROLS_PART for each in others]
        importance = np.array(parts) @ np.array([_distances(baseline, each, folds) for each in others])
        rows = np.flatnonzero(importance)
        ranks = np.argsort(np.argsort(importance[rows], kind="stable"))
        strata = ranks * min(STRATA, len(rows)) // max(1, len(rows))
        known = np.full(len(importance), UNREVIEWED)
        known[list(answers)] = list(answers.values())
        return cls(rows, Sample.drawn(strata, effort=np.bincount(strata, np.sqrt(importance[rows]))), known, folds)

    @property
    def order(self) -> np.ndarray:
        """Places among the test rows, in the order in which to review them."""
        return self.rows[self.sample.order]

    @cached_property
    def taken(self) -> np.ndarray:
        """The reviewed sample, as places in `rows`."""
        return self.sample.taken(self.answers[self.rows] != UNREVIEWED)

    @property
    def is_reviewed(self) -> bool:
        """Whether the sample is large enough, and the reviewer could tell for at least half of it."""
        told = np.sum(self.answers[self.rows[self.taken]] >= 0)
        return bool(len(self.taken) >= min(FEWEST, len(self.rows)) and 2 * told >= len(self.taken))

    @property
    def wanted(self) -> int:
        """How many rows of a sample of the usual size have no label from a reviewer."""
        return int(np.sum(self.answers[self.order[:USUAL]] < 0))

    @property
    def mean_weight(self) -> float:
        return max(1, len(self.rows) / max(1, len(self.taken)))

    def scores(self, method: MethodRuns, metric: str) -> dict[int, np.ndarray | None]:
        """By seed, for each test row. Only their differences between methods have a meaning.

        A row on which the reviewer could not tell counts for no method. Classes weigh by their sizes as labelled.
        """
        weights = np.zeros(len(self.answers))
        weights[self.rows[self.taken]] = 100 * self.sample.weights(self.taken)
        scores = dict(method.scores)
        for run in method.runs:
            own = self.folds.places(run.seed)
            answers, own_weights = self.answers[own], weights[own]
            if metric == "balanced_accuracy":
                sizes = np.bincount(run.labels, minlength=answers.max(initial=0) + 1)
                its_class = sizes[answers.clip(min=0)].clip(min=1)
                own_weights = own_weights * sizes.sum() / (np.count_nonzero(sizes) * its_class)
            scores[run.seed] = own_weights * (run.predictions == answers)
        return scores


def _distances(baseline: MethodRuns, method: MethodRuns, folds: Folds) -> np.ndarray:
    """For each test row, how far apart the two methods' predictions are spread over their seeds. 0 if all agree."""
    distances = np.zeros(folds.rows)
    by_fold, baselines = (folds.tables({run.seed: run.predictions for run in each.runs}) for each in (method, baseline))
    for fold in by_fold.keys() & baselines.keys():
        own, other = by_fold[fold], baselines[fold]
        in_own, in_other = ((own[:, None] == each).mean(axis=1) for each in (own, other))  # Each prediction's share
        total_variation = (1 - in_other / in_own).clip(min=0).mean(axis=0)
        distances[folds.places(fold)] = total_variation + SEEDS_PART * (1 - in_other.mean(axis=0))
    return distances
