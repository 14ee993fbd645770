"""The sampler that puts a pacing and an algorithm behind a DataLoader."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from easyfirst.curriculum.dynamic import RULES, Assessment, Revision, Rule, SettingError, Standing, assess_logits
from easyfirst.curriculum.epochs import DRAW, RULE, TIES, EpochSampler
from easyfirst.curriculum.pacing import PACINGS, Pacing
from easyfirst.curriculum.processes import share_out
from easyfirst.curriculum.selection import ALGORITHMS, Algorithm, log_easiness, select
from easyfirst.curriculum.strata import quotas, shuffled_classes


class CurriculumSampler(EpochSampler):
    """Yields each epoch's rows, shuffled. They are a pure function of (seed, epoch, difficulty).

    Under Lightning, pair it with a `CurriculumCallback`. In a plain loop, give `epochs` and call `set_epoch`.

    Args:
        difficulty: One finite number a row. Higher is harder.
        labels: Each row's class. Every subset keeps their proportions.
        algorithm: "gcl" takes the easiest rows; "pcl" draws rows in proportion to their easiness.
        pacing: A name in `PACINGS`, such as "staircase" or "cyclical", or a function (epoch, epochs) -> fraction.
        seed: Fixes ties, draws and order.
        hard_first: Reverses the curriculum.
        by_rank: Weighs rows by rank, not by 1 / difficulty. Always so when a difficulty is zero or negative.
        epochs: The length of training, for a loop without Lightning. Under Lightning, leave it to the callback.
        batch_size: Repeats a row when the last batch would hold only one, which batch norm refuses.
            The callback sets it for a model with batch norm.
        dynamic: Revises the difficulties before each epoch: "self_paced", "dihcl", "ddaclae", or a `Rule`.
        predict: For `dynamic`: given some rows' indices, returns the model's logits for them.
        assess: In place of `predict`, for any labels: given some rows' indices, returns their `Assessment`.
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
        self.algorithm: Algorithm = _choose(algorithm, ALGORITHMS, "algorithm")
        self.pacing: Pacing = _choose(pacing, PACINGS, "pacing")
        self.dynamic: Rule | None = None if dynamic is None else _choose(dynamic, RULES, "dynamic ranking")
        self.assess = assess
        self.hard_first, self.by_rank, self.predict = hard_first, by_rank, predict
        self._latest: tuple[tuple[int, float], np.ndarray] | None = None
        self._rank_by(difficulty)
        super().__init__(len(self.difficulty), seed, epochs=epochs, batch_size=batch_size)
        self._labels = np.zeros(len(self.difficulty), int) if labels is None else _array(labels)
        if self._labels.shape != self.difficulty.shape:
            raise ValueError(
                f"There are {len(self.difficulty)} difficulties, but labels of shape {self._labels.shape}."
            )
        self._has_class_numbers = labels is not None and _class_numbers(self._labels)
        if predict and assess:
            raise ValueError("predict= and assess= are two ways to ask the model. Give only one of them.")
        if predict and self.dynamic:
            self._require_class_numbers()
        if (predict or assess) and not self.dynamic:
            raise ValueError('Only a dynamic ranking asks the model. Name one too, such as dynamic="self_paced".')
        self._classes = shuffled_classes(self._labels, self._rng(TIES, 0))
        fractional = self._labels.dtype.kind == "f" and (self._labels % 1).any()
        if fractional and len(self._classes) > max(20, len(self._labels) / 2):
            raise ValueError("labels holds too many different numbers to be classes. The difficulties come first.")
        self._sizes = np.array([len(rows) for rows in self._classes])
        self._revised = -1  # The epoch that the dynamic ranking was last revised for

    @property
    def asks_model(self) -> bool:
        return self.dynamic is not None

    def set_epoch(self, epoch: int) -> None:
        """Move to an epoch. A dynamic ranking is revised now, by the model as it stands."""
        self.epoch = epoch
        if self.dynamic and epoch != self._revised and epoch < self._known_epochs():
            if epoch not in (0, self._revised + 1):
                raise RuntimeError(
                    f"A dynamic ranking cannot go to epoch {epoch} without the epochs before it. To resume, restore "
                    "the sampler too: load_state_dict() takes what state_dict() gave."
                )
            trained = self.subset(epoch - 1) if epoch else np.arange(0)
            revision = self.dynamic(Standing(epoch, self.difficulty, trained, self._assess, self._rng(RULE, epoch)))
            if not isinstance(revision, Revision):
                raise SettingError(
                    f"A dynamic ranking must return Revision(difficulty), not {type(revision).__name__}."
                )
            self._rank_by(*revision)
            self._revised = epoch

    def subset(self, epoch: int) -> np.ndarray:
        """The epoch's rows in training order, before any sharing between ranks."""
        if self.dynamic and epoch != self._revised:
            raise RuntimeError(f"A dynamic ranking's rows for epoch {epoch} are known only after set_epoch({epoch}).")
        state = epoch, self._fraction(epoch)
        if self._latest is None or self._latest[0] != state:  # Lightning iterates twice when it starts workers.
            rows = super().subset(epoch)
            if self._chosen is not None:
                rows = rows[self._chosen[rows]]
            elif state[1] < 1:
                priority = self.algorithm(self._log_easiness, self._rng(DRAW, epoch))
                rows = rows[select(priority, self._classes, quotas(self._sizes, state[1]))[rows]]
            self._latest = state, rows
        return self._latest[1]

    def size(self, epoch: int) -> int:
        """How many rows `subset(epoch)` holds. Where a rule chooses the rows, that is known only for this epoch."""
        return int((quotas(self._sizes, self._fraction(epoch)) if self._chosen is None else self._chosen).sum())

    def state_dict(self) -> dict[str, Any]:
        """What a dynamic ranking has learned. A fixed one needs nothing but `set_epoch` to resume."""
        if not self.dynamic:
            return {}
        rows = None if self._chosen is None else torch.from_numpy(np.flatnonzero(self._chosen))
        return {"revised": self._revised, "difficulty": torch.tensor(self.difficulty), "rows": rows}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if self.dynamic and state:
            self._rank_by(state["difficulty"], state["rows"])
            self._revised = state["revised"]

    def _rank_by(self, difficulty: ArrayLike, rows: Any = None) -> None:
        scores = _array(difficulty).astype(np.float64)
        if scores.ndim != 1 or not len(scores) or len(scores) != len(getattr(self, "difficulty", scores)):
            raise ValueError(f"difficulty needs one number a row, but its shape is {scores.shape}.")
        if not np.isfinite(scores).all():
            row = np.flatnonzero(~np.isfinite(scores))[0]
            raise ValueError(f"The difficulty of row {row} is {scores[row]}. Give every row a finite number.")
        self.difficulty: np.ndarray = scores
        self._log_easiness = log_easiness(scores, self.by_rank) * (-1 if self.hard_first else 1)
        self._latest, self._chosen = None, None if rows is None else np.zeros(len(scores), bool)
        if self._chosen is not None:
            self._chosen[rows] = True
            if not self._chosen.any():
                raise ValueError("The dynamic ranking chose no rows. An epoch needs some.")

    @torch.no_grad()
    def _assess(self, rows: np.ndarray) -> Assessment:
        """Each process assesses a share of the rows, so that all of them go on with the same difficulties."""
        parts = share_out(self.assess or self._assess_predictions, rows)
        loss, correct = map(np.concatenate, zip(*parts, strict=True))
        # A diverged model must not stop its companions.
        return Assessment(np.nan_to_num(loss, nan=-np.log(1e-7)), correct)

    def _require_class_numbers(self) -> None:
        if not self._has_class_numbers:
            raise ValueError("predict= needs labels=, as class numbers from 0. For other labels, give assess=.")

    def _assess_predictions(self, rows: np.ndarray) -> Assessment:
        if self.predict is None:
            raise ValueError("A dynamic ranking asks the model. Give predict=, a function from row indices to logits.")
        self._require_class_numbers()
        logits = torch.as_tensor(self.predict(rows))
        if logits.ndim != 2 or len(logits) != len(rows) or logits.shape[1] <= max(1, self._labels.max()):
            raise ValueError(
                f"predict gave shape {tuple(logits.shape)} for {len(rows)} rows, not a logit for each class."
            )
        return assess_logits(logits, self._labels[rows].astype(int))

    def _fraction(self, epoch: int) -> float:
        fraction = self.pacing(min(epoch, self._known_epochs() - 1), self._known_epochs())
        if not 0 < fraction <= 1:
            raise ValueError(f"The pacing gave {fraction} for epoch {epoch}. It must give a fraction in (0, 1].")
        return fraction


def _class_numbers(labels: np.ndarray) -> bool:
    return labels.dtype.kind in "biuf" and labels.min() >= 0 and not (labels % 1).any()


def _array(values: ArrayLike) -> np.ndarray:
    return values.detach().cpu().double().numpy() if isinstance(values, torch.Tensor) else np.asarray(values)


def _choose(choice: Any, named: Mapping[str, Any], what: str) -> Any:
    if callable(choice):
        return choice
    if choice not in named:
        raise ValueError(f"There is no {what} {choice!r}. Choose from {', '.join(named)}, or pass a function.")
    return named[choice]
