"""Which rows a round offers. A round is a stretch of training with one subset: an epoch, or some steps."""

import numpy as np
from numpy.typing import ArrayLike

from easyfirst.curriculum import inputs
from easyfirst.curriculum.epochs import DRAW, TIES, EpochSampler
from easyfirst.curriculum.pacing import PACINGS, Pacing
from easyfirst.curriculum.selection import ALGORITHMS, Algorithm, call_algorithm, log_easiness, select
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
        *,
        hard_first: bool,
        by_rank: bool,
        epochs: int | None,
        batch_size: int | None,
    ) -> None:
        self.difficulty = inputs.read_difficulty(difficulty)
        super().__init__(len(self.difficulty), seed, epochs=epochs, batch_size=batch_size)
        self.algorithm: Algorithm = inputs.choose(algorithm, ALGORITHMS, "algorithm")
        self.pacing: Pacing = inputs.choose(pacing, PACINGS, "pacing")
        self.hard_first = hard_first
        self.by_rank = by_rank
        self._log_easiness = log_easiness(self.difficulty, by_rank)

        self.labels = None if labels is None else inputs.read_labels(labels, self.difficulty)
        strata = np.zeros(self.rows, int) if self.labels is None else inputs.strata_of(self.labels)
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
        easiness = self._log_easiness.copy()
        difficulty = self.difficulty.copy()
        if self.hard_first:  # Both are turned round, so that every algorithm has a hard-first control.
            easiness = -easiness
            difficulty = difficulty.max() - difficulty + difficulty.min()
        priority = call_algorithm(
            self.algorithm,
            log_easiness=easiness,
            rng=self._rng(DRAW, number),
            difficulty=difficulty,
            labels=None if self.labels is None else self.labels.copy(),
            epoch=number,
            epochs=rounds,
            fraction=fraction,
        )
        return select(inputs.read_priority(priority, self.rows), self._classes, quotas(self._class_sizes, fraction))
