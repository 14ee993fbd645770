"""A run record: one seed of one method, as the store keeps it. docs/store.md lists its files and fields."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from easyfirst.results.listing import Listing
from easyfirst.store import Entry
from easyfirst.training.cost import Cost


@dataclass(frozen=True)
class RunRecord:
    """The arrays have a value for each test row, at the epoch that counts.

    Attributes:
        listing: The method that it was first trained as.
        history: Each logged figure, epoch by epoch.
        scorers: The cost of each scoring model behind its ranking, by key.
        difficulty: The key of its difficulties.
        code: The hash of each file that made it, and the version of each package.
        finished: When, in seconds since 1970.
        config: The job's whole config. It is empty for a run of the Python API.
        entry: Its files, among which are the weights.
        audit: The key of the audit that it went by.
        groups: Equal for the test rows of one group, and for repeats. None where the run did not store them.
    """

    listing: Listing
    seed: int
    diverged: bool
    labels: np.ndarray
    predictions: np.ndarray
    scores: np.ndarray
    history: dict[str, list[float]]
    cost: Cost
    scorers: dict[str, Cost]
    difficulty: str | None
    code: dict[str, str]
    finished: float
    environment: dict[str, Any]
    config: dict[str, Any]
    entry: Entry
    audit: str | None = None
    groups: np.ndarray | None = None

    @classmethod
    def open(cls, entry: Entry, listing: Listing | None = None, scores: np.ndarray | None = None) -> Self:
        """`listing` and `scores` are for an entry of format 1, which holds neither."""
        meta = entry.meta
        return cls(
            listing=listing or Listing.from_json(meta["listing"]),
            seed=meta["seed"],
            diverged=meta["diverged"],
            labels=entry.copy_of("labels"),
            predictions=entry.copy_of("predictions"),
            scores=np.asarray(entry.copy_of("scores") if scores is None else scores, np.float64),
            groups=entry.copy_of("groups") if "groups" in entry else None,
            history=meta["history"],
            cost=Cost(**meta["cost"]),
            scorers={key: Cost(**cost) for key, cost in meta["scorers"].items()},
            difficulty=meta["difficulty"],
            audit=meta.get("audit"),
            code=meta.get("code", {}),
            finished=meta.get("finished", 0.0),
            environment=meta["environment"],
            config=meta["config"],
            entry=entry,
        )

    @property
    def best_on_test(self) -> float:
        """The paper's metric: the best test score of any epoch. It is optimistic, since the test rows choose."""
        metric = self.listing.study.metric
        best = max if metric.higher_is_better else min
        return best(self.history[f"test_{metric.name}"])
