"""The rows that one seed has left to train on, as they pass from one of a method's choices to the next."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from easyfirst.component import Component, Facts
from easyfirst.curriculum.epochs import DRAW
from easyfirst.store import Entry
from easyfirst.study.evidence import Evidence


@dataclass(frozen=True)
class TrainingSet:
    """The rows that one seed has left to train on.

    Attributes:
        seed: Draws the rows.
        scoring_seed: Whose ranking and audit it goes by.
        places: Of the rows, among the study's training rows.
        labels: Their classes, where a cleaning has changed any.
        targets: What each learns, where that is not its own label.
        weights: Of their losses, where a cleaning has given any.
        ranked_by: The entry of the latest ranking's difficulties.
    """

    evidence: Evidence
    seed: int
    scoring_seed: int
    places: np.ndarray
    labels: np.ndarray | None = None
    targets: np.ndarray | None = None
    weights: np.ndarray | None = None
    ranked_by: Entry | None = None

    def __len__(self) -> int:
        return len(self.places)

    @property
    def learned_labels(self) -> np.ndarray:
        data = self.evidence.study.data
        return data.labels[data.train[self.places]] if self.labels is None else self.labels.copy()

    @property
    def strata(self) -> np.ndarray:
        data = self.evidence.study.data
        return data.strata[data.train[self.places]] if self.labels is None else self.labels.copy()

    @property
    def difficulty(self) -> np.ndarray:
        """Before any scoring it is made up, which does for sizing the epochs."""
        return self.ranked_by.array("difficulty")[self.places] if self.ranked_by else 1.0 + np.arange(len(self))

    def only(self, kept: np.ndarray) -> Self:
        by_row = self.labels, self.targets, self.weights
        labels, targets, weights = (None if each is None else each[kept] for each in by_row)
        return replace(self, places=self.places[kept], labels=labels, targets=targets, weights=weights)

    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, DRAW])

    def facts(self, **values: Any) -> Facts:
        """What a part may ask for: the evidence about these rows, and these values."""
        values = {"labels": self.learned_labels} | values
        given = {name: partial(values.get, name) for name in values}
        return {**self.evidence.facts(self.scoring_seed, self.places), **given}

    def bound(self, part: Component, *given_later: str) -> partial:
        """The part's function, with whatever it asks for of the facts."""
        return part.bound({name: compute for name, compute in self.facts().items() if name not in given_later})
