"""A study: data, a task, and the default way to train. Methods are compared within it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from easyfirst.checks import positive_number
from easyfirst.data.dataset import Data
from easyfirst.data.inputs import Inputs, ModelInputs
from easyfirst.digests import digest
from easyfirst.messages import InputError, say
from easyfirst.results.listing import StudyFacts
from easyfirst.store import Checkpoints, Contents, Store, code
from easyfirst.store.code import Code
from easyfirst.store.keys import Keys
from easyfirst.study.behaviour import Behaviour, users_components
from easyfirst.study.metric_choice import best_guess, loss_notes, scoring_notes
from easyfirst.study.source import StudyData
from easyfirst.tasks import Task
from easyfirst.training import losses, pilot
from easyfirst.training.hardware import Machine
from easyfirst.training.missing import ModelsToTrain, train_missing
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
    _model_inputs: dict[str, ModelInputs] = field(default_factory=dict, init=False)
    _found_epochs: dict[str, int] = field(default_factory=dict, init=False)  # By the pilot's settings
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

    def find_epochs(self, recipe: Recipe) -> int:
        """For "auto", a pilot runs. If the study's own length is found so, a method that names none shares it."""
        if recipe.epochs != "auto":
            return recipe.epochs
        return self._run_pilot(self.recipe if self.recipe.epochs == "auto" else recipe)

    def settings(self, recipe: Recipe) -> dict[str, Any]:
        """With the data and the code, all that training by this recipe depends on."""
        return self._settings_at_any_length(recipe) | {"epochs": self.find_epochs(recipe)}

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
        recipe, inputs = self._with_fitted_loss(recipe, labels), self.model_inputs(recipe.model)
        return Setup(recipe, self.task, inputs.rows, self.task.targets(self.data.labels), self.machine, inputs.facts)

    def describe(self) -> StudyFacts:
        """What the report says of the study. Its key tells it from every other."""
        self._facts = self._facts or self._gather_facts()
        return self._facts

    def _gather_facts(self) -> StudyFacts:
        data, task, noise = self.data, self.task, self.rows.noise
        settings = self.settings(self.recipe) | {"rates": list(self.rates)}
        guess, guessing_score = best_guess(task, data)
        return StudyFacts(
            key=digest(data.key, task.description, settings),
            name=self.rows.name,
            model=self.recipe.model.build.name,
            settings=settings,
            metric=task.formula.metric_for(data.labels[data.test], task.output_size),
            sizes={"train": len(data.train), "validation": len(data.validation), "test": len(data.test)},
            task=task.name,
            guess=guess,
            guessing_score=guessing_score,
            classes=list(data.corpus.classes),
            notes=[*data.notes, *self.notes, *loss_notes(self.recipe, task, data), *scoring_notes(task, data)],
            data_key=data.key,
            source=self.rows.source.key if self.rows.source else None,
            splits=asdict(self.rows.splits),
            noise=noise.key if noise else None,
            wrong_labels=noise.meta["wrong"] if noise else 0.0,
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
        recipe = replace(recipe, logit_adjustment=losses.logit_adjustment(recipe, self.task, given))
        return losses.with_fitted_loss(recipe, self.task, given if labels is None else labels)

    def _run_pilot(self, recipe: Recipe) -> int:
        """The paper's rule: three times the epoch after which validation stops improving."""
        data, recipe = self.data, replace(recipe.at_constant_rate(), epochs=pilot.MAX_EPOCHS)
        if not len(data.validation):
            raise InputError("epochs=auto needs validation rows. Set data.validation=0.1, or give epochs=N.")
        settings = self._settings_at_any_length(recipe)
        if digest(settings) in self._found_epochs:
            return self._found_epochs[digest(settings)]
        own_code = self.code(recipe, pilot.__name__)
        key = self.keys.key("pilots", own_code, data.train_key, data.key_of(data.validation), settings)

        def train(_: object, checkpoints: Checkpoints) -> list[Contents]:
            peak = pilot.find_peak(self.setup(recipe), data, checkpoints)
            return [({"peak": peak, "code": self.keys.recorded(own_code)}, {})]

        models = ModelsToTrain(self.store, "pilots", {key: key}, train, self.setup(recipe))
        (entries,) = train_missing([models], "Finding the epochs")
        peak = entries[key].meta["peak"]
        found = "was still improving at the limit," if peak == pilot.MAX_EPOCHS else "stops improving after"
        say(f"epochs=auto: validation {found} epoch {peak}, so vanilla trains for {3 * peak}.")
        self._found_epochs[digest(settings)] = 3 * peak
        return 3 * peak
