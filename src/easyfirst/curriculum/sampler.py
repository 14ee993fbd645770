"""The sampler that puts a pacing and an algorithm behind a DataLoader."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from easyfirst.curriculum import inputs
from easyfirst.curriculum.assessment import Assessment, assess_logits
from easyfirst.curriculum.dynamic import RULES, Revision, Rule, Standing
from easyfirst.curriculum.epochs import RULE
from easyfirst.curriculum.errors import SettingError
from easyfirst.curriculum.pacing import Pacing
from easyfirst.curriculum.passes import PassWatcher, check_trainer
from easyfirst.curriculum.processes import share_out
from easyfirst.curriculum.ranked import RankedSampler
from easyfirst.curriculum.selection import Algorithm
from easyfirst.curriculum.strata import quotas

DIVERGED_LOSS = -np.log(1e-7)  # Stands in for NaN, so that a diverged model does not stop those trained beside it.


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
