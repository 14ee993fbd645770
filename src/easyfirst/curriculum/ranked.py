"""Which rows a round offers. A round is a stretch of training with one subset: an epoch, or some steps."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from easyfirst.curriculum import inputs
from easyfirst.curriculum.epochs import DRAW, TIES, EpochSampler
from easyfirst.curriculum.pacing import PACINGS, Pacing
from easyfirst.curriculum.selection import (
    ALGORITHMS,
    Algorithm,
    call_algorithm,
    gcl,
    log_easiness,
    pcl,
    select,
    select_by_class,
    uses_ranks,
)
from easyfirst.curriculum.strata import quotas, shuffled_classes


class RankedSampler(EpochSampler):
    """What pacing by epoch and pacing by step have in common. `CurriculumSampler` explains the arguments."""

    round_name = "epoch"  # What messages call a round

    def __init__(
        self,
        difficulty: ArrayLike,
        labels: ArrayLike | None,
        algorithm: str | Algorithm,
        pacing: str | Pacing,
        seed: int,
        hard_first: bool,
        by_rank: bool,
        epochs: int | None,
        batch_size: int | None,
    ) -> None:
        self._set_difficulty(inputs.read_difficulty(difficulty))
        super().__init__(len(self.difficulty), seed, epochs=epochs, batch_size=batch_size)
        self.algorithm: Algorithm = inputs.choose(algorithm, ALGORITHMS, "algorithm")
        self.pacing: Pacing = inputs.choose(pacing, PACINGS, "pacing")
        self.hard_first = hard_first
        self.by_rank = by_rank

        self.labels = None if labels is None else inputs.read_labels(labels, self.difficulty)
        strata = np.zeros(self.rows, np.int32) if self.labels is None else inputs.strata_of(self.labels)
        self._classes = shuffled_classes(strata, self._rng(TIES, 0))
        self._class_sizes = np.array([len(rows) for rows in self._classes])

    def fraction(self, number: int, rounds: int) -> float:
        """The share of the rows that a round offers. Rounds count from 0, and any after the last are like the last."""
        answer = self.pacing(min(number, rounds - 1), rounds)
        return inputs.read_fraction(answer, f"{self.round_name} {number}")

    def offered(self, number: int, rounds: int) -> np.ndarray:
        """A mask of the rows that a round offers."""
        fraction = self.fraction(number, rounds)
        if fraction == 1:
            return np.ones(self.rows, bool)
        counts = quotas(self._class_sizes, fraction)
        if self.algorithm is gcl:
            return select_by_class(self._greedy_priorities(), self._classes, counts, self.rows)
        return select(self._priority(number, rounds, fraction), self._classes, counts)

    def _set_difficulty(self, difficulty: np.ndarray) -> None:
        self.difficulty = difficulty
        self._log_easiness: np.ndarray | None = None  # Both are computed when a round first needs them.
        self._easiness_by_class: list[np.ndarray] | None = None

    def _priority(self, number: int, rounds: int, fraction: float) -> np.ndarray:
        """What the algorithm says of each row. A user's own gets copies, which it may change."""
        if self._log_easiness is None:
            self._log_easiness = log_easiness(self.difficulty, self.by_rank)
        easiness = -self._log_easiness if self.hard_first else self._log_easiness
        rng = self._rng(DRAW, number)
        if self.algorithm is pcl:
            return pcl(easiness, rng)
        difficulty = self.difficulty.copy()
        if self.hard_first:  # It is turned round too, so that every algorithm has a hard-first control.
            difficulty = difficulty.max() - difficulty + difficulty.min()
        priority = call_algorithm(
            self.algorithm,
            log_easiness=easiness.copy(),
            rng=rng,
            difficulty=difficulty,
            labels=None if self.labels is None else self.labels.copy(),
            epoch=number,
            epochs=rounds,
            fraction=fraction,
        )
        return inputs.read_priority(priority, self.rows)

    def _greedy_priorities(self) -> Iterator[np.ndarray]:
        """Those of `gcl`, for each class. They are the same in every round, and only their order matters."""
        if self._easiness_by_class is None:
            needs_ranks = uses_ranks(self.difficulty, self.by_rank)  # Ranking ten million rows takes seconds.
            easiness = -self.difficulty if needs_ranks else log_easiness(self.difficulty)
            self._easiness_by_class = [easiness[rows] for rows in self._classes]
        for easiness in self._easiness_by_class:
            yield -easiness if self.hard_first else easiness
