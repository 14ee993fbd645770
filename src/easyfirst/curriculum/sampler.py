"""The sampler that puts a pacing and an algorithm behind a DataLoader.

A round is a stretch of training with one subset. Here it is an epoch, and in steps.py it is some steps.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from easyfirst.curriculum import inputs
from easyfirst.curriculum.assessment import Assessment, assess_logits
from easyfirst.curriculum.dynamic import RULES, Revision, Rule, Standing
from easyfirst.curriculum.epochs import DRAW, RULE, TIES, EpochSampler
from easyfirst.curriculum.errors import SettingError
from easyfirst.curriculum.loops import PassWatcher, check_trainer
from easyfirst.curriculum.pacing import PACINGS, Pacing
from easyfirst.curriculum.processes import share_out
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

DIVERGED_LOSS = -np.log(1e-7)  # Stands in for NaN, so that a diverged model does not stop those trained beside it.


class RankedSampler(EpochSampler):
    """Which rows a round offers. `CurriculumSampler` explains the arguments."""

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


class CurriculumSampler(RankedSampler):
    """Yields each epoch's rows, shuffled. They are a pure function of (seed, epoch, difficulty).

    Under Lightning, pair it with a `CurriculumCallback`. In a plain loop, give `epochs` and call `set_epoch`.

    Args:
        difficulty: One finite number a row. Higher is harder.
        labels: Each row's class, or its regression target. Every subset keeps the proportions of the classes, or of
            the targets' quantiles.
        algorithm: "gcl" takes the easiest rows; "pcl" draws rows in proportion to their easiness. A function of your
            own may ask for any name in `selection.ALGORITHM_INPUTS`, and returns a priority for each row.
        pacing: A name in `PACINGS`, such as "staircase" or "cyclical", or a function (epoch, epochs) -> fraction.
        seed: Fixes ties, draws and order.
        hard_first: Reverses the curriculum.
        by_rank: Weighs rows by rank, not by 1 / difficulty. Always so when a difficulty is zero or negative.
        epochs: The length of training, for a loop without Lightning. Under Lightning, the callback sets it.
        batch_size: Repeats a row when the last batch would hold only one, which batch norm refuses.
            The callback sets it for a model with batch norm.
        dynamic: Revises the difficulties before each epoch: "self_paced", "dihcl", "ddaclae", or a `Rule`.
        predict: For `dynamic`: given some rows' indices, returns the model's logits for them.
        assess: In place of `predict`, for any labels: given some rows' indices, returns their `Assessment`.

    Example:
        >>> sampler = CurriculumSampler([0.3, 0.1, 0.2], algorithm="gcl", pacing="staircase", epochs=3)
        >>> for epoch in range(3):
        ...     sampler.set_epoch(epoch)
        ...     print(sorted(sampler))
        [1]
        [1, 2]
        [0, 1, 2]
    """

    def __init__(
        self,
        difficulty: ArrayLike,
        labels: ArrayLike | None = None,
        algorithm: str | Algorithm = "pcl",
        pacing: str | Pacing = "staircase",
        seed: int = 0,
        *,
        hard_first: bool = False,
        by_rank: bool = False,
        epochs: int | None = None,
        batch_size: int | None = None,
        dynamic: str | Rule | None = None,
        predict: Callable[[np.ndarray], torch.Tensor] | None = None,
        assess: Callable[[np.ndarray], Assessment] | None = None,
    ) -> None:
        super().__init__(difficulty, labels, algorithm, pacing, seed, hard_first, by_rank, epochs, batch_size)
        self.dynamic: Rule | None = None if dynamic is None else inputs.choose(dynamic, RULES, "dynamic ranking")
        self.predict = predict
        self.assess = assess

        if predict is not None and assess is not None:
            raise ValueError("predict= and assess= are two ways to ask the model. Give only one of them.")
        if self.dynamic is None and (predict is not None or assess is not None):
            raise ValueError('Only a dynamic ranking asks the model. Name one too, such as dynamic="self_paced".')
        if predict is not None:
            inputs.class_numbers(self.labels)  # Refuses other labels now, and not in the first epoch.

        self._revised = -1  # The epoch that the dynamic ranking was last revised for
        self._chosen: np.ndarray | None = None  # A mask, where the dynamic ranking chose the epoch's rows itself
        self._latest_subset = np.arange(0)
        self._latest_request: tuple[int, int, float] | None = None  # Its epoch, number of epochs and fraction
        self._watcher = PassWatcher()

    @property
    def asks_model(self) -> bool:
        return self.dynamic is not None

    @property
    def knows_sizes(self) -> bool:
        return self._chosen is None

    def set_epoch(self, epoch: int) -> None:
        """Move to an epoch. A dynamic ranking is revised now, by the model as it stands."""
        if not self.has_callback:
            check_trainer(self, epoch)
        self._watcher.start_epoch()
        super().set_epoch(epoch)
        if self.dynamic is not None and epoch != self._revised and epoch < self.known_epochs():
            self._revise(self.dynamic, epoch)

    def subset(self, epoch: int) -> np.ndarray:
        """The epoch's rows in training order, before any sharing between processes."""
        if self.dynamic is not None and epoch != self._revised:
            raise RuntimeError(f"A dynamic ranking's rows for epoch {epoch} are known only after set_epoch({epoch}).")
        request = epoch, self.known_epochs(), self._fraction(epoch)
        if request != self._latest_request:  # Lightning iterates twice when it starts workers.
            order = super().subset(epoch)
            is_chosen = self.offered(epoch, self.known_epochs()) if self._chosen is None else self._chosen
            self._latest_subset = order[is_chosen[order]]
            self._latest_request = request
        return self._latest_subset.copy()

    def size(self, epoch: int) -> int:
        """How many rows `subset(epoch)` holds. Where a rule chooses the rows, that is known only for this epoch."""
        if self._chosen is not None:
            return int(self._chosen.sum())
        return int(quotas(self._class_sizes, self._fraction(epoch)).sum())

    def state_dict(self) -> dict[str, Any]:
        """What a dynamic ranking has learned. A fixed one needs nothing but `set_epoch` to resume."""
        if self.dynamic is None:
            return {}
        rows = None if self._chosen is None else torch.from_numpy(np.flatnonzero(self._chosen))
        return {"revised": self._revised, "difficulty": torch.tensor(self.difficulty), "rows": rows}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if self.dynamic is not None and state:
            self._adopt(Revision(state["difficulty"], state["rows"]), state["revised"])

    def __len__(self) -> int:
        self._watcher.told_length = super().__len__()
        return self._watcher.told_length

    def __iter__(self) -> Iterator[int]:
        rows = self.indices().tolist()
        if self.has_callback:
            yield from rows
        else:
            yield from self._watcher.watch(rows, len(rows), self.epoch, self.known_epochs())

    def _fraction(self, epoch: int) -> float:
        return self.fraction(epoch, self.known_epochs())

    def _revise(self, rule: Rule, epoch: int) -> None:
        if epoch not in (0, self._revised + 1):
            raise RuntimeError(
                f"A dynamic ranking cannot go to epoch {epoch} without the epochs before it. To resume, restore "
                "the sampler too: load_state_dict() takes what state_dict() gave."
            )
        trained = self.subset(epoch - 1) if epoch > 0 else np.arange(0)
        revision = rule(Standing(epoch, self.difficulty, trained, self._assess, self._rng(RULE, epoch)))
        if not isinstance(revision, Revision):
            raise SettingError(f"A dynamic ranking must return Revision(difficulty), not {type(revision).__name__}.")
        self._adopt(revision, epoch)

    def _adopt(self, revision: Revision, epoch: int) -> None:
        self._set_difficulty(inputs.read_difficulty(revision.difficulty, self.rows))
        self._chosen = None if revision.rows is None else inputs.read_chosen_rows(revision.rows, self.rows)
        self._revised = epoch
        self._latest_request = None

    @torch.no_grad()
    def _assess(self, rows: np.ndarray) -> Assessment:
        """Each process assesses a share of the rows, so that all of them go on with the same difficulties."""
        parts = share_out(self._assess_share, rows)
        loss = np.concatenate([part.loss for part in parts])
        correct = np.concatenate([part.correct for part in parts])
        return Assessment(np.nan_to_num(loss, nan=DIVERGED_LOSS), correct)

    def _assess_share(self, rows: np.ndarray) -> Assessment:
        if self.assess is not None:
            return inputs.read_assessment(self.assess(rows), len(rows))
        if self.predict is None:
            raise ValueError(
                "A dynamic ranking asks the model. Give predict=, a function from row indices to logits, or assess=."
            )
        labels = inputs.class_numbers(self.labels)
        logits = torch.as_tensor(self.predict(rows))
        if logits.ndim != 2 or len(logits) != len(rows) or logits.shape[1] <= max(1, labels.max()):
            raise ValueError(
                f"predict gave shape {tuple(logits.shape)} for {len(rows)} rows, not a logit for each class."
            )
        return assess_logits(logits, labels[rows])
