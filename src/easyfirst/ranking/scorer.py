"""The models behind a trained ranking. A member is the cached unit, so that `est` reuses the work of `st`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from easyfirst.component import Component
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.curriculum.processes import gather
from easyfirst.data.dataset import Data
from easyfirst.messages import InputError
from easyfirst.ranking.dynamics import Dynamics, map_coordinates
from easyfirst.store import Checkpoints, Contents, Entry, Part
from easyfirst.store.code import Code
from easyfirst.store.keys import Keys
from easyfirst.training.datamodule import Member
from easyfirst.training.fit import fit
from easyfirst.training.missing import ModelsToTrain, train_missing
from easyfirst.training.module import TrainingModule
from easyfirst.training.own_steps import OwnSteps
from easyfirst.training.recipe import Recipe
from easyfirst.training.setup import Setup

FIRST_SCORER_SEED = 2**31  # Runs' seeds lie below, so no scorer starts where a run that it ranks for does.
ALL_ROWS, FIRST_HALF, SECOND_HALF = range(3)  # What a member's model trains on

BATCHES_AT_ONCE = 64  # Observing each batch alone is slow, and keeping a whole epoch's logits may take much memory.


class ScorerModule(TrainingModule):
    """A difficulty is about the row itself, so a scorer learns each row's own label by the task's plain loss.

    Mixup, label smoothing or any other change to the runs' step therefore leaves the difficulties as they are.
    Only the weights that the user gave the classes carry over.

    A model that is a LightningModule keeps its own step and optimiser instead, since it may learn by no other.
    """

    def training_step(self, batch: tuple[Tensor, Tensor], batch_index: int) -> dict[str, Tensor]:
        inputs, targets = batch
        outputs = self(self.augment(inputs))
        return {"loss": self.loss(outputs, targets), "outputs": outputs.detach()}


def scorer_recipe(recipe: Recipe) -> Recipe:
    """The runs' recipe, less all that a scorer does without."""
    adjustment = 0 if recipe.logit_adjustment == "auto" else recipe.logit_adjustment
    return replace(recipe.at_constant_rate(), loss=None, logit_adjustment=adjustment, module=Component(ScorerModule))


@dataclass(frozen=True)
class Fold:
    """One model to train. Rows count among the training rows."""

    member: int
    seed: int
    trains_on: np.ndarray
    scores: np.ndarray


@dataclass
class Scorer:
    """Trains scoring models, or finds them in the store.

    Attributes:
        settings: With the training rows and `code`, all that the models depend on.
        recorded: How many members a record of training follows.
        for_the_report: Arrays about the latest request that the report can draw.
    """

    keys: Keys
    data: Data
    setup: Setup
    epochs: int
    settings: dict[str, Any]
    code: Code
    recorded: int | None = None
    for_the_report: dict[str, Part] = field(default_factory=dict)
    _used: list[tuple[Fold, Entry]] = field(default_factory=list)

    def losses(self, members: Sequence[int], cross_validated: bool) -> np.ndarray:
        """[member, training row]. A cross-validated member is two models, each scoring the half it did not see."""
        losses = {member: np.empty(len(self.data.train)) for member in members}
        for fold, entry in self._models(members, cross_validated):
            losses[fold.member][fold.scores] = entry.array("losses")
        self.for_the_report["members"] = np.array(list(losses.values()), np.float32)
        return np.stack(list(losses.values()))

    def answers(self, members: Sequence[int]) -> np.ndarray:
        """[member and epoch, training row]: whether each cross-validated member had the row right after each epoch."""
        answers = {member: np.empty((self.epochs, len(self.data.train)), bool) for member in members}
        for fold, entry in self._models(members, cross_validated=True, notes="answers"):
            answers[fold.member][:, fold.scores] = entry.array("answers")
        return np.concatenate(list(answers.values()))

    def dynamics(self, members: Sequence[int] | None = None) -> Dynamics:
        """The record of members that train on every row."""
        members = members or range(self.recorded or 1)
        records = [entry.array("dynamics") for _, entry in self._models(members, False, notes="dynamics")]
        dynamics = Dynamics(*np.moveaxis(np.stack(records), 2, 0))
        self.for_the_report["map"] = map_coordinates(dynamics).astype(np.float32)
        return dynamics

    def costs(self, member: int | None = None) -> dict[str, dict[str, float]]:
        """What the models asked for so far took, or only one member's, by key."""
        return {entry.key: entry.meta["cost"] for fold, entry in self._used if member in (None, fold.member)}

    def _models(
        self, members: Sequence[int], cross_validated: bool, notes: str | None = None
    ) -> list[tuple[Fold, Entry]]:
        folds: dict[int, Fold] = {}
        wanted = []
        # Each half has a cohort of its own, since the two may differ in size. No member's seed changes their sizes.
        for part in [FIRST_HALF, SECOND_HALF] if cross_validated else [ALL_ROWS]:
            own = {fold.seed: fold for fold in (self._plan(member, part) for member in members)}
            keys = {
                seed: self.keys.key("scorers", self.code, self.data.train_key, self.settings, seed, notes)
                for seed in own
            }
            wanted.append(ModelsToTrain(self.keys.store, "scorers", keys, partial(self._train, own, notes), self.setup))
            folds |= own
        trained = train_missing(wanted, "Scoring")
        models = [(folds[seed], entry) for entries in trained for seed, entry in entries.items()]
        self._used += models
        return models

    def _plan(self, member: int, part: int) -> Fold:
        seed = FIRST_SCORER_SEED + 3 * member + part
        if part == ALL_ROWS:
            every_row = np.arange(len(self.data.train))
            return Fold(member, seed, trains_on=every_row, scores=every_row)
        first, second = self.data.halves(self.data.train, FIRST_SCORER_SEED + member)
        return Fold(member, seed, first, second) if part == FIRST_HALF else Fold(member, seed, second, first)

    def _train(
        self, folds: dict[int, Fold], notes: str | None, seeds: list[int], checkpoints: Checkpoints
    ) -> Iterator[Contents]:
        setup, training_rows = self.setup, self.data.train
        members, watchers = [], []
        for seed in seeds:
            fold = folds[seed]
            sampler = EpochSampler(len(fold.trains_on), seed, epochs=self.epochs)
            module = setup.build_module(seed)
            watcher: Watcher = DynamicsWatcher(sampler)
            if notes == "answers":
                watcher = AnswerWatcher(setup, training_rows[fold.scores])
            elif isinstance(module, OwnSteps):
                watcher = OwnStepsWatcher(setup, training_rows[fold.scores])
            watchers.append(watcher)
            members.append(Member(module, training_rows[fold.trains_on], sampler, [watcher] if notes else []))
        costs = fit(setup, members, f"Scorers on {len(members[0].rows):,} rows", checkpoints)

        for seed, member, watcher, cost in zip(seeds, members, watchers, costs, strict=True):
            scored = training_rows[folds[seed].scores]
            losses = setup.task.assess(setup.outputs(member.module, scored), setup.targets[scored]).loss
            if not np.isfinite(losses).all():
                checkpoints.clear()
                raise InputError("A scorer diverged, so its losses rank nothing. Try a lower optimizer.lr.")
            meta = {
                "settings": self.settings,
                "seed": seed,
                "cost": asdict(cost),
                "code": self.keys.recorded(self.code),
            }
            yield meta, {"losses": losses} | ({notes: watcher.notes()} if notes else {})


class Watcher(Callback):
    def __init__(self) -> None:
        self.epochs: list[np.ndarray] = []

    def notes(self) -> np.ndarray:
        """[epoch, ...]"""
        return np.stack(self.epochs)

    def state_dict(self) -> dict[str, Any]:
        return {"epochs": self.epochs}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.epochs = state["epochs"]


class AnswerWatcher(Watcher):
    """Which of `rows` the model has right after each epoch."""

    def __init__(self, setup: Setup, rows: np.ndarray) -> None:
        super().__init__()
        self.scorer_setup, self.rows = setup, rows

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        setup = self.scorer_setup
        self.epochs.append(setup.task.assess(setup.outputs(module, self.rows), setup.targets[self.rows]).correct)


class OwnStepsWatcher(AnswerWatcher):
    """[field, row] of `Dynamics`, from a pass after each epoch. A step of the user's does not show its outputs."""

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        setup = self.scorer_setup
        outputs, targets = setup.outputs(module, self.rows), torch.from_numpy(setup.targets[self.rows])
        self.epochs.append(setup.task.observe(outputs, targets).numpy())


class DynamicsWatcher(Watcher):
    """[field, row] of `Dynamics`, from the training steps' own outputs, so that it costs no pass of its own."""

    def __init__(self, sampler: EpochSampler) -> None:
        super().__init__()
        self.sampler = sampler
        self._rows = np.arange(0)
        self._waiting: list[tuple[torch.Tensor, torch.Tensor]] = []
        self._observed: list[torch.Tensor] = []

    def on_train_batch_end(self, trainer: Trainer, module: Any, step: Any, batch: Any, batch_idx: int) -> None:
        if batch_idx == 0:  # By the epoch's end, the sampler has moved on to the next.
            self._rows = self.sampler.indices()
        self._waiting.append((step["outputs"].clone(), batch[1]))  # A CUDA graph will write over the original.
        if len(self._waiting) == BATCHES_AT_ONCE or batch_idx + 1 == trainer.num_training_batches:
            outputs, targets = zip(*self._waiting, strict=True)
            self._observed.append(module.task.observe(torch.cat(outputs), torch.cat(targets)))
            self._waiting = []

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        observed = torch.cat(self._observed, dim=-1).cpu().numpy()
        self._observed = []
        notes = np.empty((len(Dynamics._fields), self.sampler.rows), np.float32)
        for rows, values in gather((self._rows, observed)):
            notes[:, rows] = values
        self.epochs.append(notes)
