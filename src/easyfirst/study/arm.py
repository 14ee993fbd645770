"""A method within a study: how long it runs, which controls it needs, and the keys of its runs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from easyfirst.code import Code
from easyfirst.component import describe
from easyfirst.curriculum.epochs import EpochSampler, count_updates
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.store import Entry
from easyfirst.study import catalogue, sampling
from easyfirst.study.method import Curriculum, Method, name_from_parts
from easyfirst.study.ranking import Ranking
from easyfirst.study.scoring import Scoring
from easyfirst.study.study import Study
from easyfirst.training import runs
from easyfirst.training.recipe import Recipe


@dataclass(frozen=True)
class Length:
    """`updates` is None where a dynamic ranking decides as it goes. The last epoch may be cut short."""

    epochs: int
    updates: int | None


@dataclass
class Arm:
    """Making one checks all that can be checked of a method before anything trains."""

    study: Study
    method: Method

    def __post_init__(self) -> None:
        curriculum = self.method.curriculum
        self.scoring = Scoring(self.study, curriculum.ranking, self.method.recipe) if curriculum else None

    @cached_property
    def departures(self) -> dict[str, Any]:
        """The settings in which the method departs from the study, as JSON values."""
        study, method, curriculum = self.study, self.method, self.method.curriculum
        own = study.settings(method.recipe, study.epochs_of(method.recipe))
        settings = {name: value for name, value in own.items() if value != study.facts.settings[name]}
        if method.updates and (curriculum or method.updates != self.vanillas_updates):
            settings["updates"] = method.updates
        if curriculum and self.scoring:
            settings["ranking"] = self.scoring.settings
            if curriculum.ranking.dynamic:
                settings["dynamic"] = curriculum.ranking.dynamic.description
            if not method.is_open_ended:
                settings |= _paced_settings(curriculum)
        return settings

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
        return digest(study.data.key, study.task.description, self.training_settings, rows_settings)

    @cached_property
    def code(self) -> Code:
        """Vanilla's reaches no pacing, ranking or report, so an edit to those does not retrain it."""
        method, modules = self.method, [runs.__name__]
        if method.curriculum is None or self.scoring is None:
            return self.study.code(method.recipe, *modules)
        modules += [module for component in method.curriculum.components for module in component.modules]
        return dict(sorted((self.study.code(method.recipe, sampling.__name__, *modules) | self.scoring.code).items()))

    @cached_property
    def vanillas_updates(self) -> int:
        """How many updates this recipe takes when it trains on every row in every epoch."""
        return self._count(EpochSampler(len(self.study.data.train)), self.study.epochs_of(self.method.recipe))

    @cached_property
    def length(self) -> Length:
        method, curriculum, data = self.method, self.method.curriculum, self.study.data
        epochs = self.study.epochs_of(method.recipe)
        if method.is_open_ended:
            return Length(epochs, None)
        if curriculum is None:
            return self._length_of(EpochSampler(len(data.train)), epochs, method.updates)
        updates = method.updates or (self.vanillas_updates if curriculum.vanillas_updates else None)
        try:
            if curriculum.pacing.passes and updates is None:
                epochs = curriculum.pacing.passes(epochs)
            return self._length_of(sampling.sizing_sampler(curriculum, data.strata[data.train]), epochs, updates)
        except (ValueError, TypeError, ZeroDivisionError) as error:
            pacing = curriculum.pacing.fraction.name
            raise InputError(f"pacing={pacing} does not work with these settings. {error}") from error

    def samplers(self, seeds: list[int], difficulties: list[Entry] | None) -> list[EpochSampler]:
        data, curriculum, epochs = self.study.data, self.method.curriculum, self.length.epochs
        if curriculum is None or difficulties is None:
            return [EpochSampler(len(data.train), seed, epochs=epochs) for seed in seeds]
        return [
            sampling.curriculum_sampler(curriculum, entry.array("difficulty"), data.strata[data.train], seed, epochs)
            for seed, entry in zip(seeds, difficulties, strict=True)
        ]

    def controls(self, updates_taken: int | None = None) -> list["Arm"]:
        """What a candidate must beat before its own idea gets the credit. Each has the candidate's other settings.

        `updates_taken` is for a method whose length is known only once it has run.
        """
        method, curriculum, study = self.method, self.method.curriculum, self.study
        if method.role != "candidate":
            return []
        updates = self.length.updates or updates_taken
        if curriculum is None:
            # Its own settings are on trial, so its one control is the study's recipe, for as many updates.
            changes_length = "epochs" in self.departures or "updates" in self.departures
            plain = Arm(study, replace(Method.unnamed(study.recipe, study.recipe, None, updates), config=method.config))
            return [plain] if changes_length and plain.departures else []

        controls = []
        if not method.is_open_ended:
            uniform = Ranking.from_settings("uniform", catalogue.settings_of("ranking", "uniform"))
            pcl = catalogue.component("algorithm", "pcl")
            unranked = replace(curriculum, ranking=uniform, algorithm=pcl, hard_first=False)
            controls.append(self._control("uniform", method.recipe, unranked, method.updates))
        equal_updates = None if updates == self.vanillas_updates else updates
        controls.append(self._control("plain", method.recipe, None, equal_updates))
        if method.recipe.schedule is None:
            decay = catalogue.component("schedule", "decay")
            controls.append(self._control("decay", replace(method.recipe, schedule=decay), None, None))
        return [control for control in controls if control.departures]  # Without any, it is vanilla itself.

    def _control(self, kind: str, recipe: Recipe, curriculum: Curriculum | None, updates: int | None) -> "Arm":
        has_own_recipe = any(name in self.training_settings and name != "schedule" for name in self.departures)
        name = name_from_parts(self.study.recipe, recipe, curriculum, updates)
        own_name = f"{self.method.name}_{kind}" if has_own_recipe else str(name)
        return Arm(self.study, Method(own_name, "control", recipe, curriculum, updates, config=self.method.config))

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


def _paced_settings(curriculum: Curriculum) -> dict[str, Any]:
    pacing = curriculum.pacing.fraction.description
    if curriculum.pacing.passes:
        pacing = pacing | {"passes": curriculum.pacing.passes.description}
    return {
        "algorithm": describe(curriculum.algorithm),
        "pacing": pacing,
        "hard_first": curriculum.hard_first,
        "budget": "updates" if curriculum.vanillas_updates else "epochs",
    }
