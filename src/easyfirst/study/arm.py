"""A method within a study: how long it runs, which controls it needs, and the keys of its runs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from easyfirst import code
from easyfirst.code import Code
from easyfirst.curriculum.epochs import EpochSampler, count_updates
from easyfirst.data.cells import column_kinds
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.store import Entry
from easyfirst.study import catalogue, sampling
from easyfirst.study.cleaning import Cleaning, TrainingAudit
from easyfirst.study.method import Choice, Curriculum, Method, name_from_parts
from easyfirst.study.pruning import Pruning
from easyfirst.study.ranking import Ranking
from easyfirst.study.scoring import Scoring
from easyfirst.study.study import Study
from easyfirst.training import runs
from easyfirst.training.overrides import OWN_OPTIMIZER, ignores_the_optimizer
from easyfirst.training.recipe import Recipe


@dataclass(frozen=True)
class Length:
    """`updates` is None where the method decides as it goes. The last epoch may be cut short."""

    epochs: int
    updates: int | None


@dataclass
class Arm:
    """Making one checks all that can be checked of a method before anything trains."""

    study: Study
    method: Method

    def __post_init__(self) -> None:
        method = self.method
        if self.study.rates and ignores_the_optimizer(method.recipe.module):
            raise InputError(f"rates= does nothing {OWN_OPTIMIZER}.")
        self.scoring: Scoring | TrainingAudit | None = None  # What must be known of the rows before it trains
        if method.ranking:
            self.scoring = Scoring(self.study, method.ranking, method.recipe)
        elif isinstance(method.choice, Cleaning):
            self.scoring = TrainingAudit(self.study, method.choice.encoder)

    @cached_property
    def departures(self) -> dict[str, Any]:
        """The settings in which the method departs from the study, as JSON values."""
        study, method = self.study, self.method
        own = study.settings(method.recipe, study.epochs_of(method.recipe))
        settings = {name: value for name, value in own.items() if value != study.facts.settings[name]}
        if method.updates and (method.choice or method.updates != self.vanillas_updates):
            settings["updates"] = method.updates
        if self.scoring:
            settings["ranking" if method.ranking else "audit"] = self.scoring.settings
        return settings | (method.choice.settings if method.choice else {})

    @property
    def notes(self) -> list[str]:
        """Sentences that stand beside its results."""
        if self._paced_epochs and (left_out := self._rows_left_out()):
            rows = f"{left_out:,} of the {len(self.study.data.train):,} training rows"
            return [f"{self.method.name} is so short that its pacing never draws about {rows}."]
        return self.scoring.notes if isinstance(self.scoring, TrainingAudit) else []

    @cached_property
    def key(self) -> str:
        """Tells the method from the study's others."""
        return digest(self.departures)

    @cached_property
    def training_settings(self) -> dict[str, Any]:
        return self.study.settings(self.method.training_recipe, self.study.epochs_of(self.method.recipe))

    @cached_property
    def runs_key(self) -> str:
        """With the seed and the code, all that a run depends on. It is the same in any study that has such runs."""
        study = self.study
        rows_settings = {name: value for name, value in self.departures.items() if name not in self.training_settings}
        cells = study.data.corpus.cells  # Equal values may have been written otherwise, and `predict` must follow that.
        readings = None if cells is None else column_kinds(cells)
        return digest(study.data.key, readings, study.task.description, self.training_settings, rows_settings)

    @cached_property
    def code(self) -> Code:
        """Vanilla's reaches no pacing, ranking or report, so an edit to those does not retrain it."""
        method, modules = self.method, [runs.__name__]
        if method.choice:
            modules += method.choice.modules
        if method.curriculum:
            modules.append(sampling.__name__)
        found = self.study.code(method.recipe, *modules) | code.own_files([__name__, "easyfirst.study.runs"])
        found |= self.study.live_code(method.choice, with_files=True)
        return dict(sorted((found | self.scoring.code).items())) if self.scoring else found

    @cached_property
    def vanillas_updates(self) -> int:
        """How many updates this recipe takes when it trains on every row in every epoch."""
        return self._count(EpochSampler(len(self.study.data.train)), self.study.epochs_of(self.method.recipe))

    @cached_property
    def length(self) -> Length:
        method, choice, data = self.method, self.method.choice, self.study.data
        epochs, strata = self.study.epochs_of(method.recipe), data.strata[data.train]
        if method.is_open_ended:
            return Length(epochs, None)
        if choice is None:
            return self._length_of(EpochSampler(len(strata)), epochs, method.updates)
        updates = method.updates or (self.vanillas_updates if choice.vanillas_updates else None)
        if not isinstance(choice, Curriculum):
            audit = self.scoring.entry if isinstance(self.scoring, TrainingAudit) else None
            return self._length_of(EpochSampler(choice.size(strata, audit)), epochs, updates)
        try:
            if self._paced_epochs:
                sampling.try_pacing_by_step(choice, strata, self._paced_epochs)
                return self._length_of(EpochSampler(len(strata)), epochs, updates)
            if choice.pacing.passes and updates is None:
                epochs = choice.pacing.passes(epochs)
            return self._length_of(sampling.sizing_sampler(choice, strata), epochs, updates)
        except (ValueError, TypeError, ZeroDivisionError) as error:
            pacing = choice.pacing.fraction.name
            raise InputError(f"pacing={pacing} does not work with these settings. {error}") from error

    def samplers(self, seeds: list[int], difficulties: list[Entry] | None) -> list[EpochSampler]:
        """`difficulties` are from `scoring`, one for each seed."""
        return [self._sampler(seed, difficulties[place] if difficulties else None) for place, seed in enumerate(seeds)]

    def controls(self, updates_taken: int | None = None, only_plain: bool = False) -> list["Arm"]:
        """What a candidate must beat before its own idea gets the credit. Each has the candidate's other settings.

        `updates_taken` is for a method whose length is known only once it has run. `only_plain` gives just the
        control that trains on every row, for as many updates.
        """
        method, curriculum, study = self.method, self.method.curriculum, self.study
        if method.role != "candidate":
            return []
        updates = self.length.updates or updates_taken
        if method.choice is None:
            # Its own settings are on trial, so its one control is the study's recipe, for as many updates.
            changes_length = "epochs" in self.departures or "updates" in self.departures
            plain = Arm(study, replace(Method.unnamed(study.recipe, study.recipe, None, updates), config=method.config))
            return [plain] if changes_length and plain.departures else []

        equal_updates = None if updates == self.vanillas_updates else updates
        plain = self._control("plain", method.recipe, None, equal_updates)
        if only_plain:
            return [plain] if plain.departures else []

        controls = []
        if isinstance(method.choice, Pruning | Cleaning) and not method.is_open_ended:
            controls.append(self._control("random", method.recipe, method.choice.at_random(), method.updates))
        if curriculum and not method.is_open_ended:
            uniform = Ranking.from_settings("uniform", catalogue.settings_of("ranking", "uniform"))
            pcl = catalogue.component("algorithm", "pcl")
            unranked = replace(curriculum, ranking=uniform, algorithm=pcl, hard_first=False)
            controls.append(self._control("uniform", method.recipe, unranked, method.updates))
        controls.append(plain)
        if curriculum and method.recipe.schedule is None:
            decay = catalogue.component("schedule", "decay")
            controls.append(self._control("decay", replace(method.recipe, schedule=decay), None, None))
        return [control for control in controls if control.departures]  # Without any, it is vanilla itself.

    @cached_property
    def _paced_epochs(self) -> float | None:
        """For a curriculum that is paced by step, its length in epochs, such as 1.5."""
        method = self.method
        epochs: float = self.study.epochs_of(method.recipe)
        if method.updates:
            epochs *= method.updates / self.vanillas_updates
        return epochs if method.curriculum and sampling.is_paced_by_step(method.curriculum, epochs) else None

    def _rows_left_out(self) -> int:
        assert self.method.curriculum and self._paced_epochs
        strata = self.study.data.strata[self.study.data.train]
        any_difficulty = 1.0 + np.arange(len(strata))
        sampler = sampling.step_sampler(self.method.curriculum, any_difficulty, strata, 0, self._paced_epochs)
        return sampler.rows_left_out()

    def _sampler(self, seed: int, scores: Entry | None) -> EpochSampler:
        data, choice, epochs = self.study.data, self.method.choice, self.length.epochs
        strata = data.strata[data.train]
        if choice is None:
            return EpochSampler(len(strata), seed, epochs=epochs)
        if isinstance(choice, Curriculum):
            assert scores
            difficulty = scores.array("difficulty")
            if self._paced_epochs:
                return sampling.step_sampler(choice, difficulty, strata, seed, self._paced_epochs)
            return sampling.curriculum_sampler(choice, difficulty, strata, seed, epochs)
        return choice.sampler(strata, scores, seed, epochs)

    def _control(self, kind: str, recipe: Recipe, choice: Choice | None, updates: int | None) -> "Arm":
        has_own_recipe = any(name in self.training_settings and name != "schedule" for name in self.departures)
        name = name_from_parts(self.study.recipe, recipe, choice, updates)
        own_name = f"{self.method.name}_{kind}" if has_own_recipe else str(name)
        return Arm(self.study, Method(own_name, "control", recipe, choice, updates, config=self.method.config))

    def _length_of(self, sampler: EpochSampler, epochs: int, updates: int | None) -> Length:
        """Given `updates`, the fewest epochs that hold them."""
        if updates is None:
            return Length(epochs, self._count(sampler, epochs))
        epochs = max(1, updates // self._count(EpochSampler(sampler.rows), 1))
        while self._count(sampler, epochs) < updates:
            epochs += 1
        return Length(epochs, updates)

    def _count(self, sampler: EpochSampler, epochs: int) -> int:
        recipe, devices = self.method.recipe, self.study.machine.devices
        sampler.epochs, sampler.batch_size = epochs, max(1, recipe.batch_size // devices)
        return count_updates(sampler, sampler.batch_size, recipe.accumulation, processes=devices)
