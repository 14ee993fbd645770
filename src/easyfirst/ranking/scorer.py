"""The models behind a trained ranking. A member is the cached unit, so that `est` reuses the work of `st`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch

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

    def costs(self, member: int | None = None) -> dict[str, dict[str, float]]:
        """What the models asked for so far took, or only one member's, by key."""
        return {entry.key: entry.meta["cost"] for plan, entry in self._used if member in (None, plan.member)}

    def _models(self, members: Sequence[int], cross_validated: bool) -> list[tuple[Plan, Entry]]:
        models: list[tuple[Plan, Entry]] = []
        for fold in (1, 2) if cross_validated else (0,):  # A cohort for each fold, since halves may differ by a row
            plans = {plan.seed: plan for plan in (self._plan(member, fold) for member in members)}
            keys = {seed: digest(self.data.train_key, self.settings, seed) for seed in plans}
            entries = self.store.ensure(
                "scorers", keys, lambda seeds, plans=plans: self._train([plans[s] for s in seeds])
            )
            models += zip(plans.values(), entries.values(), strict=True)
        self._used += models
        return models

    def _plan(self, member: int, fold: int) -> Plan:
        labels = self.data.labels[self.data.train]
        first, second = halves(labels, FIRST_SCORER_SEED + member) if fold else (np.arange(len(labels)),) * 2
        return Plan(member, FIRST_SCORER_SEED + 3 * member + fold, *((second, first) if fold == 2 else (first, second)))

    def _train(self, missing: Sequence[Plan]) -> Iterator[Contents]:
        recipe, rows, labels = self.recipe(), self.data.train, self.data.labels
        for plans in cohorts(missing, self.cohort_size):
            cohort, pools = Cohort(recipe, [plan.seed for plan in plans]), [rows[plan.trains_on] for plan in plans]
            samplers = [shuffler(len(plan.trains_on), plan.seed, self.epochs) for plan in plans]
            cost = fit(cohort, labels, pools, samplers, f"Scorers on {len(pools[0]):,} rows")
            for member, plan in enumerate(plans):
                losses = row_losses(cohort.logits(rows[plan.scores], member), labels[rows[plan.scores]])
                if np.isnan(losses).any():
                    raise InputError("A scorer diverged, so its losses rank nothing. Try a lower optimizer.lr.")
                yield {"settings": self.settings, "seed": plan.seed, "cost": asdict(cost)}, {"losses": losses}
