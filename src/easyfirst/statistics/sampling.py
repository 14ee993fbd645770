"""A stratified sample of rows to review, whose size need not be known beforehand, and the share that it measures."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from easyfirst.statistics.estimates import ALPHA

SEED = 1934
STRATA = 10
FEWEST = 20  # A smaller sample is not used.
USUAL = 100  # Reviews that are asked for
CANNOT_TELL, UNREVIEWED = -1, -2  # Any other answer is a class's number.


@dataclass(frozen=True)
class Sample:
    """The first n rows of `order` are a sample for any n: each stratum's rows come in a random order of their own.

    Attributes:
        strata: Each row's, from 0.
        order: Every row.
    """

    strata: np.ndarray
    order: np.ndarray

    @classmethod
    def drawn(cls, strata: np.ndarray, effort: np.ndarray) -> Self:
        """Each stratum has one of the first rows. After that, it has a share in proportion to its `effort`."""
        shuffled = np.random.default_rng(SEED).permutation(len(strata))
        turns = np.empty(len(strata))  # When each of the shuffled rows is due
        for stratum in np.unique(strata):
            is_own = strata[shuffled] == stratum
            turns[is_own] = np.arange(is_own.sum()) / effort[stratum]
        return cls(strata, shuffled[np.argsort(turns, kind="stable")])

    @classmethod
    def by_doubt(cls, probability_wrong: np.ndarray) -> Self:
        """Strata of one size. Half of the effort is spread evenly, and half goes where the answers should vary most."""
        rows = len(probability_wrong)
        strata = np.empty(rows, int)
        strata[np.argsort(probability_wrong, kind="stable")] = np.arange(rows) * min(STRATA, rows) // rows
        chances = (np.bincount(strata, probability_wrong) / np.bincount(strata)).clip(1e-6, 1 - 1e-6)
        spreads = np.sqrt(chances * (1 - chances))
        return cls.drawn(strata, 1 / len(spreads) + spreads / spreads.sum())

    @property
    def places(self) -> np.ndarray:
        """Each row's place in the order, from 1."""
        return 1 + np.argsort(self.order)

    def taken(self, is_reviewed: np.ndarray) -> np.ndarray:
        """The rows before the first that is not reviewed. Any later one may have been picked for what it is."""
        return self.order[np.logical_and.accumulate(is_reviewed[self.order])]

    def weights(self, taken: np.ndarray) -> np.ndarray:
        """How many rows each of these stands for."""
        strata = self.strata[taken]
        return np.bincount(self.strata)[strata] / np.bincount(strata)[strata]

    def share(self, taken: np.ndarray, is_marked: np.ndarray, more: float = 1) -> tuple[float, float, float]:
        """The share of all the rows that are marked, and its 95% interval: Wilson's, at the sample's effective size.

        Args:
            taken: The sample's rows.
            is_marked: For each of those.
            more: Gives the interval that so many times the rows would, if their answers were like these.
        """
        weights, strata = self.weights(taken), self.strata[taken]
        share = float(np.average(is_marked, weights=weights))
        sizes = np.bincount(strata)[strata]
        # A stratum whose few answers agree is not sure to be of one kind, so each is drawn towards the whole.
        own_shares = (np.bincount(strata, is_marked)[strata] + share) / (sizes + 1)
        unseen = (1 / more - 1 / weights).clip(min=0)  # It is 0 where a whole stratum has been reviewed.
        parts = (weights / weights.sum()) ** 2 * unseen
        spread = share * (1 - share)
        inverse_size = np.sum(parts * own_shares * (1 - own_shares)) / spread if spread else parts.sum()
        return share, *wilson(share, inverse_size)


def wilson(share: float, inverse_size: float) -> tuple[float, float]:
    """The 95% interval of a share that 1 / `inverse_size` independent rows have shown."""
    pull = ndtri(ALPHA / 2) ** 2 * inverse_size
    centre, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return float(max(0, (centre - reach) / (1 + pull))), float(min(1, (centre + reach) / (1 + pull)))
