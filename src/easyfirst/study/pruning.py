"""A method that trains on only some of the rows: from its selection to its samplers."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from easyfirst.component import Component, Facts
from easyfirst.curriculum.epochs import DRAW, EpochSampler
from easyfirst.curriculum.pruning import kept_count
from easyfirst.curriculum.subset import SubsetSampler
from easyfirst.messages import InputError
from easyfirst.store import Entry
from easyfirst.study import catalogue
from easyfirst.study.ranking import Ranking
from easyfirst.training.weighing import WeighingSampler


@dataclass(frozen=True)
class Pruning:
    """Which rows to keep. curriculum/pruning.py says what a selection gets, and what it returns.

    Attributes:
        keep: The share of the training rows. None for a selection that chooses anew in each epoch.
        ranking: For a selection that goes by `difficulty`.
        vanillas_updates: Trains on the kept rows for as many updates as vanilla takes, not for as many epochs.
    """

    selection: Component
    keep: float | None = None
    ranking: Ranking | None = None
    vanillas_updates: bool = False

    def __post_init__(self) -> None:
        name = self.selection.name
        if self.is_open_ended and (self.keep is not None or self.vanillas_updates):
            raise InputError(f"selection={name} decides its own rows and updates as it goes. Remove keep= and budget=.")
        if not self.is_open_ended:
            checked_share(self.keep)
        if self.selection.takes("difficulty") and self.ranking is None:
            raise InputError(f"selection={name} goes by the rows' difficulties. Add a ranking, such as ranking=aum.")
        if self.ranking and not self.selection.takes("difficulty"):
            raise InputError(f"selection={name} reads no difficulties. Remove ranking={self.ranking.name}.")
        if self.ranking:
            self.ranking.require_fixed()

    @property
    def is_open_ended(self) -> bool:
        """Whether it chooses each epoch's rows by their losses."""
        return self.selection.takes("losses")

    @property
    def is_blind(self) -> bool:
        """Whether it knows nothing about the rows, which makes its method a control."""
        return self.ranking.blind if self.ranking else not self.is_open_ended

    @property
    def settings(self) -> dict[str, Any]:
        """As JSON values. The ranking's are not among them."""
        settings: dict[str, Any] = {"selection": self.selection.description}
        if not self.is_open_ended:
            settings |= {"keep": self.keep, "budget": "updates" if self.vanillas_updates else "epochs"}
        return settings

    @property
    def modules(self) -> list[str]:
        return [__name__, *self.selection.modules]

    def at_random(self) -> Self:
        """Its control: as many rows, for as long."""
        return replace(self, selection=catalogue.component("selection", "random"), ranking=None)

    def size(self, strata: np.ndarray, scores: Entry | None = None) -> int:
        """How many rows it keeps."""
        assert self.keep
        count = kept_count(strata, self.keep)
        if count < 2:
            raise InputError(f"keep={self.keep} leaves one of the {len(strata):,} training rows. Keep more.")
        return count

    def sampler(self, strata: np.ndarray, scores: Entry | None, seed: int, epochs: int) -> EpochSampler:
        """`scores` holds the ranking's difficulties."""
        if self.is_open_ended:
            return WeighingSampler(len(strata), partial(_weights, self.selection), seed, epochs)
        count = self.size(strata)
        facts = {
            "difficulty": lambda: np.array(scores.array("difficulty")) if scores else None,
            "labels": lambda: strata,
            "count": lambda: count,
            "keep": lambda: self.keep,
            "rng": lambda: np.random.default_rng([seed, DRAW]),
        }
        chosen = np.asarray(self.selection.bound(facts)())
        pool = np.intersect1d(chosen, np.arange(len(strata))).astype(int)
        if chosen.shape != (count,) or len(pool) != count:
            raise InputError(f"selection={self.selection.name} must return the numbers of {count:,} different rows.")
        return SubsetSampler(pool, seed, epochs)


def checked_share(keep: Any) -> float:
    if not isinstance(keep, float) or not 0 < keep < 1:
        given = "null" if keep is None else keep
        raise InputError(f"keep={given} must be a share of the training rows, between 0 and 1, such as keep=0.5.")
    return keep


def _weights(selection: Component, losses: np.ndarray, epoch: int, epochs: int, rng: np.random.Generator) -> np.ndarray:
    facts: Facts = {"losses": losses.copy, "epoch": lambda: epoch, "epochs": lambda: epochs, "rng": lambda: rng}
    weights = np.asarray(selection.bound(facts)(), np.float64)
    if weights.shape != losses.shape or not (weights >= 0).all() or not weights.any():
        raise InputError(f"selection={selection.name} must return a weight of 0 or more for each row, and not all 0.")
    return weights
