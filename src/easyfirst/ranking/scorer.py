"""The models behind a trained ranking. A member is the cached unit, so that `est` reuses the work of `st`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer

from easyfirst.data.dataset import Data
from easyfirst.data.splits import halves
from easyfirst.messages import InputError
from easyfirst.store import Contents, Entry, Store, digest
from easyfirst.training.cohort import Cohort
from easyfirst.training.fit import cohorts, fit, shuffler
from easyfirst.training.recipe import Recipe

FIRST_SCORER_SEED = 2**31  # Runs' seeds lie below, so no scorer starts where a run that it ranks for does.


def row_losses(logits: torch.Tensor, labels: np.ndarray) -> np.ndarray:
    """Each row's cross-entropy, with the probability clipped as Keras clips it."""
    probability = logits.double().softmax(1).cpu().numpy()[np.arange(len(labels)), labels]
    return -np.log(probability.clip(1e-7, 1 - 1e-7))


@dataclass(frozen=True)
class Plan:
    """One model to train. Rows count among the training rows."""

    member: int
    seed: int
    trains_on: np.ndarray
    scores: np.ndarray


@dataclass
class Scorer:
    store: Store
    data: Data
    recipe: Callable[[], Recipe]
    epochs: int
    settings: dict[str, Any]  # All that the recipe and the epochs depend on
    cohort_size: int = 5
    member_losses: dict[int, np.ndarray] = field(default_factory=dict)  # Of the members asked for so far
    _used: list[tuple[Plan, Entry]] = field(default_factory=list)

    def losses(self, members: Sequence[int], cross_validated: bool) -> np.ndarray:
        """[member, training row]. A cross-validated member is two models, each scoring the half it did not see."""
        losses = {member: np.empty(len(self.data.train)) for member in members}
        for plan, entry in self._models(members, cross_validated):
            losses[plan.member][plan.scores] = entry.array("losses")
        self.member_losses |= losses
        return np.stack(list(losses.values()))

    def answers(self, members: Sequence[int]) -> np.ndarray:
        """[member and epoch, training row]: whether each cross-validated member had the row right after each epoch."""
        answers = {member: np.empty((self.epochs, len(self.data.train)), bool) for member in members}
        for plan, entry in self._models(members, cross_validated=True, watched=True):
            answers[plan.member][:, plan.scores] = entry.array("answers")
        return np.concatenate(list(answers.values()))

    def costs(self, member: int | None = None) -> dict[str, dict[str, float]]:
        """What the models asked for so far took, or only one member's, by key."""
        return {entry.key: entry.meta["cost"] for plan, entry in self._used if member in (None, plan.member)}

    def _models(self, members: Sequence[int], cross_validated: bool, watched: bool = False) -> list[tuple[Plan, Entry]]:
        models: list[tuple[Plan, Entry]] = []
        for fold in (1, 2) if cross_validated else (0,):  # A cohort for each fold, since halves may differ by a row
            plans = {plan.seed: plan for plan in (self._plan(member, fold) for member in members)}
            keys = {seed: digest(self.data.train_key, self.settings, seed, *["watched"] * watched) for seed in plans}
            entries = self.store.ensure("scorers", keys, partial(self._train, plans, watched))
            models += zip(plans.values(), entries.values(), strict=True)
        self._used += models
        return models

    def _plan(self, member: int, fold: int) -> Plan:
        labels = self.data.labels[self.data.train]
        first, second = halves(labels, FIRST_SCORER_SEED + member) if fold else (np.arange(len(labels)),) * 2
        return Plan(member, FIRST_SCORER_SEED + 3 * member + fold, *((second, first) if fold == 2 else (first, second)))

    def _train(self, by_seed: dict[int, Plan], watched: bool, missing: list[int]) -> Iterator[Contents]:
        recipe, rows, labels = self.recipe(), self.data.train, self.data.labels
        for seeds in cohorts(missing, self.cohort_size):
            cohort, plans = Cohort(recipe, seeds), [by_seed[seed] for seed in seeds]
            pools, scored = [rows[plan.trains_on] for plan in plans], [rows[plan.scores] for plan in plans]
            samplers, watcher = [shuffler(len(pools[0]), seed, self.epochs) for seed in seeds], _Watcher(scored, labels)
            cost = fit(
                cohort, labels, pools, samplers, f"Scorers on {len(pools[0]):,} rows", callbacks=[watcher] * watched
            )
            for member, seed in enumerate(seeds):
                losses = row_losses(cohort.logits(scored[member], member), labels[scored[member]])
                if np.isnan(losses).any():
                    raise InputError("A scorer diverged, so its losses rank nothing. Try a lower optimizer.lr.")
                answers = {"answers": np.stack(watcher.answers[member])} if watched else {}
                yield {"settings": self.settings, "seed": seed, "cost": asdict(cost)}, {"losses": losses, **answers}


class _Watcher(Callback):
    """Notes, after each epoch, which of its rows each member has right."""

    def __init__(self, rows: list[np.ndarray], labels: np.ndarray) -> None:
        self.rows, self.labels = rows, labels
        self.answers: list[list[np.ndarray]] = [[] for _ in rows]

    def on_train_epoch_end(self, trainer: Trainer, cohort: Any) -> None:
        for member, rows in enumerate(self.rows):
            self.answers[member].append(cohort.logits(rows, member).argmax(1).cpu().numpy() == self.labels[rows])
