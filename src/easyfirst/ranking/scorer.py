"""The models behind a trained ranking. A member is the cached unit, so that `est` reuses the work of `st`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from easyfirst.curriculum.dynamic import assess_logits
from easyfirst.data.dataset import Data
from easyfirst.data.splits import folds
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.ranking.dynamics import Dynamics, map_coordinates
from easyfirst.ranking.watchers import AnswerWatcher, DynamicsWatcher, Watcher
from easyfirst.store import Checkpoints, Contents, Entry, Part, Store
from easyfirst.training.fast.cohort import Cohort
from easyfirst.training.fit import fit, shuffler
from easyfirst.training.recipe import Recipe

FIRST_SCORER_SEED = 2**31  # Runs' seeds lie below, so no scorer starts where a run that it ranks for does.
MARKS = {None: [], "answers": ["watched"], "dynamics": ["recorded"]}  # What a model that keeps notes adds to its key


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
    exhibits: dict[str, Part] = field(default_factory=dict)  # What the report can show of the latest request
    _used: list[tuple[Plan, Entry]] = field(default_factory=list)

    def losses(self, members: Sequence[int], cross_validated: bool) -> np.ndarray:
        """[member, training row]. A cross-validated member is two models, each scoring the half it did not see."""
        losses = {member: np.empty(len(self.data.train)) for member in members}
        for plan, entry in self._models(members, cross_validated):
            losses[plan.member][plan.scores] = entry.array("losses")
        self.exhibits["members"] = np.array(list(losses.values()), np.float32)
        return np.stack(list(losses.values()))

    def answers(self, members: Sequence[int]) -> np.ndarray:
        """[member and epoch, training row]: whether each cross-validated member had the row right after each epoch."""
        answers = {member: np.empty((self.epochs, len(self.data.train)), bool) for member in members}
        for plan, entry in self._models(members, cross_validated=True, notes="answers"):
            answers[plan.member][:, plan.scores] = entry.array("answers")
        return np.concatenate(list(answers.values()))

    def dynamics(self, members: Sequence[int]) -> Dynamics:
        """The record of members that train on every row."""
        records = [entry.array("dynamics") for _, entry in self._models(members, False, notes="dynamics")]
        dynamics = Dynamics(*np.moveaxis(np.stack(records), 2, 0))
        self.exhibits["map"] = map_coordinates(dynamics).astype(np.float32)
        return dynamics

    def costs(self, member: int | None = None) -> dict[str, dict[str, float]]:
        """What the models asked for so far took, or only one member's, by key."""
        return {entry.key: entry.meta["cost"] for plan, entry in self._used if member in (None, plan.member)}

    def _models(
        self, members: Sequence[int], cross_validated: bool, notes: str | None = None
    ) -> list[tuple[Plan, Entry]]:
        models: list[tuple[Plan, Entry]] = []
        for fold in (1, 2) if cross_validated else (0,):  # A cohort for each fold, since halves may differ by a row
            plans = {plan.seed: plan for plan in (self._plan(member, fold) for member in members)}
            keys = {seed: digest(self.data.train_key, self.settings, seed, *MARKS[notes]) for seed in plans}
            entries = self.store.trained("scorers", keys, partial(self._train, plans, notes), self.cohort_size)
            models += zip(plans.values(), entries.values(), strict=True)
        self._used += models
        return models

    def _plan(self, member: int, fold: int) -> Plan:
        labels = self.data.labels[self.data.train]
        first, second = folds(labels, 2, FIRST_SCORER_SEED + member) if fold else (np.arange(len(labels)),) * 2
        return Plan(member, FIRST_SCORER_SEED + 3 * member + fold, *((second, first) if fold == 2 else (first, second)))

    def _train(
        self, plans: dict[int, Plan], notes: str | None, seeds: list[int], checkpoints: Checkpoints
    ) -> Iterator[Contents]:
        cohort, rows, labels = Cohort(self.recipe(), seeds), self.data.train, self.data.labels
        pools, scored = [rows[plans[seed].trains_on] for seed in seeds], [rows[plans[seed].scores] for seed in seeds]
        samplers = [shuffler(len(pools[0]), seed, self.epochs) for seed in seeds]
        title = f"Scorers on {len(pools[0]):,} rows"
        watcher: Watcher = AnswerWatcher(scored, labels) if notes == "answers" else DynamicsWatcher(samplers)
        cost = fit(cohort, labels, pools, samplers, title, checkpoints, callbacks=[watcher] if notes else [])
        for member, seed in enumerate(seeds):
            losses = assess_logits(cohort.logits(scored[member], member), labels[scored[member]]).loss
            if np.isnan(losses).any():
                checkpoints.clear()
                raise InputError("A scorer diverged, so its losses rank nothing. Try a lower optimizer.lr.")
            noted = {notes: watcher.notes(member)} if notes else {}
            yield {"settings": self.settings, "seed": seed, "cost": asdict(cost)}, {"losses": losses, **noted}
