"""A study: data, a task, and the default way to train. Methods are compared within it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from easyfirst.checks import positive_number
from easyfirst.data.dataset import Data
from easyfirst.data.inputs import Inputs, ModelInputs
from easyfirst.digests import digest, joint_key
from easyfirst.messages import InputError
from easyfirst.results.listing import StudyFacts
from easyfirst.store import Store, code
from easyfirst.store.code import Code
from easyfirst.store.keys import Keys
from easyfirst.study import tuning
from easyfirst.study.behaviour import Behaviour, users_components
from easyfirst.study.metric_choice import best_guess, loss_notes, scoring_notes
from easyfirst.study.source import StudyData
from easyfirst.tasks import Task
from easyfirst.training import losses
from easyfirst.training.hardware import Machine
from easyfirst.training.recipe import Network, Recipe
from easyfirst.training.setup import Setup


@dataclass
class Study:
    """What all of a comparison's methods share.

    Attributes:
        rows: The data, with its splits settled.
        inputs: Gives those rows in the form that each model reads.
        recipe: Vanilla's. A method may depart from it.
        keys: Names the results, and holds the store.
        rates: Learning rates, among which each method's is chosen on the validation rows.
        notes: Sentences about the choice of metric.
        command: The command line that asked for the study, if one did.
        other_folds: Where the seeds take turns at several test folds, this study is the first, and these are the
            rest. Each has its own splits, and so its own encoder, tuning, rankings and audit.
    """

    rows: StudyData
    task: Task
    inputs: Inputs
    recipe: Recipe
    machine: Machine
    keys: Keys
    rates: Sequence[float] = ()
    notes: Sequence[str] = ()
    command: str | None = None
    other_folds: Sequence["Study"] = ()
    _model_inputs: dict[str, ModelInputs] = field(default_factory=dict, init=False)
    _piloted_recipes: dict[str, Recipe] = field(default_factory=dict, init=False)
    _facts: StudyFacts | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.rates = sorted({positive_number(rate, "rates") for rate in self.rates})
        if self.rates and not len(self.data.validation):
            raise InputError("rates= chooses on validation rows, and there are none. Set data.validation=0.1.")
        self._with_fitted_loss(self.recipe)  # So that a loss which does not suit the task is refused at once

    @property
    def data(self) -> Data:
        return self.rows.data

    @property
    def store(self) -> Store:
        return self.keys.store

    @property
    def folds(self) -> list["Study"]:
        """Seed s trains in the one at s % len(folds)."""
        return [self, *self.other_folds]

    @property
    def tested(self) -> np.ndarray:
        """The test rows of all the folds, laid end to end."""
        return np.concatenate([fold.data.test for fold in self.folds])

    def tuned(self, recipe: Recipe) -> Recipe:
        """With any learning rate and epochs that were left open filled in. Pilots may run here.

        A method shares vanilla's length. It starts from vanilla's rate too, if it has the same model and optimiser.
        """
        recipe = replace(recipe, tunes_rate=self._can_tune_rate(recipe))
        if recipe.epochs == "auto" and self.recipe.epochs == "auto":
            recipe = replace(recipe, epochs=self._piloted(self.recipe).epochs)
        if recipe.tunes_rate and self.recipe.tunes_rate and _about_the_rate(recipe) == _about_the_rate(self.recipe):
            recipe = replace(recipe.with_rate(self._piloted(self.recipe).rate), untuned_rate=recipe.rate)
        return self._piloted(recipe) if recipe.tunes_rate or recipe.epochs == "auto" else recipe

    def find_epochs(self, recipe: Recipe) -> int:
        return int(self.tuned(recipe).epochs) if recipe.epochs == "auto" else recipe.epochs

    def settings(self, recipe: Recipe) -> dict[str, Any]:
        """With the data and the code, all that training by this recipe depends on."""
        recipe = self.tuned(recipe)
        return self._settings_at_any_length(recipe) | {"epochs": recipe.epochs}

    def code(self, recipe: Recipe, *modules: str) -> Code:
        """The code of these modules, and of all that the recipe names."""
        named = [module for component in recipe.components for module in component.modules]
        encoding = [Inputs.__module__] if recipe.model.encoder else []
        found = code.reach([*modules, *named, *encoding, losses.__name__, *self.task.formula.modules])
        found |= code.own_files([__name__, type(self.inputs).__module__])
        return found | self.live_code(recipe, self.task.formula) | self._replayed(recipe)

    def live_code(self, *holders: Any, with_files: bool = False) -> Code:
        """Of the user's functions within these objects, as they are loaded now.

        `with_files` is for those that no replay calls. It adds the files that their code names.
        """
        if not self.keys.is_lasting:
            return {}
        return self._behaviour.values(holders) | (self._behaviour.files(holders) if with_files else {})

    def model_inputs(self, network: Network) -> ModelInputs:
        key = digest(network.encoder and network.encoder.description)
        if key not in self._model_inputs:
            self._model_inputs[key] = self.inputs.for_model(network.build.name, network.encoder, self.machine.device)
        return self._model_inputs[key]

    def setup(self, recipe: Recipe, labels: np.ndarray | None = None) -> Setup:
        """`labels` are those that will be learned, unless they are the training rows'. Class weights go by them."""
        if recipe.augment and (self.data.corpus.texts or self.data.corpus.cells is not None):
            raise InputError("Augmentation is for images, and this data is text or a table. Use augment=none.")
        fitted, inputs = self._with_fitted_loss(recipe, labels), self.model_inputs(recipe.model)
        targets, offsets = self.task.targets(self.data.labels), losses.offsets(recipe, self.task, self.data)
        return Setup(fitted, self.task, inputs.rows, targets, self.machine, inputs.facts, offsets)

    def describe(self) -> StudyFacts:
        """What the report says of the study. Its key tells it from every other."""
        self._facts = self._facts or self._gather_facts()
        return self._facts

    def _gather_facts(self) -> StudyFacts:
        data, task, noise = Data.across([fold.data for fold in self.folds]), self.task, self.rows.noise
        tunes_rate = self._can_tune_rate(self.recipe)
        rates = {"rates": "auto" if tunes_rate else list(self.rates)}
        keys = [digest(fold.data.key, fold.task.description, fold.settings(fold.recipe) | rates) for fold in self.folds]
        settings = self.settings(self.recipe) | rates
        what_is_tuned = {"epochs": self.recipe.epochs == "auto", "optimizer.lr": tunes_rate}
        guesses, scores = zip(*(best_guess(fold.task, fold.data) for fold in self.folds), strict=True)
        return StudyFacts(
            key=joint_key(keys),
            name=self.rows.name,
            model=self.recipe.model.build.name,
            settings=settings,
            metric=task.formula.metric_for(data.labels[data.test], task.output_size),
            sizes={"train": len(data.train), "validation": len(data.validation), "test": len(data.test)},
            task=task.name,
            guess=guesses[0],
            guessing_score=None if None in scores else float(np.mean(scores)),
            classes=list(data.corpus.classes),
            notes=[*data.notes, *self.notes, *loss_notes(self.recipe, task, data), *scoring_notes(task, data)],
            data_key=self.data.key,
            source=self.rows.source.key if self.rows.source else None,
            splits=asdict(self.rows.splits),
            noise=noise.key if noise else None,
            wrong_labels=noise.meta["wrong"] if noise else 0.0,
            noise_kind=noise.meta["kind"] if noise else "",
            noise_seed=noise.meta["seed"] if noise else 0,
            noise_validation=noise is not None and "validation" in noise,
            folds=[len(fold.data.test) for fold in self.folds] if self.other_folds else [],
            tuned=[path for path, is_tuned in what_is_tuned.items() if is_tuned],
        )

    @cached_property
    def _behaviour(self) -> Behaviour:
        return Behaviour(self.store)

    def _replayed(self, recipe: Recipe) -> Code:
        if not self.keys.is_lasting or not any(users_components([replace(recipe, callbacks={})])):
            return {}
        settings = [self.data.train_key, self._settings_at_any_length(recipe)]
        return self._behaviour.replayed(self.setup(recipe), settings, self.data)

    def _settings_at_any_length(self, recipe: Recipe) -> dict[str, Any]:
        # Batch norm sees only its own device's share of a batch.
        settings = recipe.description | {"epochs": None, "devices": self.machine.devices}
        return settings | {"task": self.task.name, "metric": self.task.formula.description}

    def _with_fitted_loss(self, recipe: Recipe, labels: np.ndarray | None = None) -> Recipe:
        given = self.data.labels[self.data.train]
        strength = losses.logit_adjustment(recipe, self.task, given, len(self.data.validation) > 0)
        recipe = replace(recipe, logit_adjustment=strength)
        return losses.with_fitted_loss(recipe, self.task, given if labels is None else labels)

    def _can_tune_rate(self, recipe: Recipe) -> bool:
        return recipe.tunes_rate and len(self.data.validation) > 0

    def _piloted(self, recipe: Recipe) -> Recipe:
        recipe = replace(recipe, tunes_rate=self._can_tune_rate(recipe))
        key = digest(recipe.description, recipe.tunes_rate)
        if key not in self._piloted_recipes:
            self._piloted_recipes[key] = tuning.tune(self, recipe)
        return self._piloted_recipes[key]


def _about_the_rate(recipe: Recipe) -> list[Any]:
    return [recipe.model.description, recipe.optimizer.description]
