"""From a ranking to its difficulties, which the store keeps."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from easyfirst import code
from easyfirst.code import Code
from easyfirst.digests import digest
from easyfirst.messages import InputError, say
from easyfirst.ranking.dynamics import Dynamics
from easyfirst.ranking.ensemble import ensemble
from easyfirst.ranking.scorer import Scorer, scorer_recipe
from easyfirst.store import Contents, Entry, Part
from easyfirst.study import catalogue
from easyfirst.study.ranking import Ranking
from easyfirst.study.study import Study
from easyfirst.training.recipe import Recipe

TEXT_RANKINGS = "easyfirst.ranking.text."


@dataclass
class Scoring:
    """One ranking of a study's training rows. Any scorers that it needs are trained by a plain form of `recipe`."""

    study: Study
    ranking: Ranking
    recipe: Recipe

    def __post_init__(self) -> None:
        study, name = self.study, self.ranking.name
        for single in self.ranking.singles:
            if single.function and single.function.takes("words") and not study.data.corpus.texts:
                raise InputError(
                    f"ranking={name} counts words, and {study.rows.name} holds images or numbers. "
                    "Use a ranking by a model, such as ecvst."
                )
            if single.needs_classes and study.task.name != "classification":
                raise InputError(
                    f"ranking={name} needs one class for each row. For task={study.task.name}, choose from: "
                    f"{', '.join(self._rankings_without_classes())}."
                )

    def _rankings_without_classes(self) -> Iterator[str]:
        for name in catalogue.options("ranking"):
            settings = catalogue.settings_of("ranking", name)
            lacks_words = settings.get("_target_", "").startswith(TEXT_RANKINGS) and not self.study.data.corpus.texts
            if settings and not settings.get("needs_classes") and not lacks_words:
                yield name

    @cached_property
    def settings(self) -> dict[str, Any]:
        """With the training rows, the seed and the code, all that the difficulties depend on."""
        ranking = self.ranking
        if ranking.function is None:
            return {"parts": sorted((part.settings for part in self._parts), key=digest)}
        settings = ranking.function.description | {"by_rank": ranking.by_rank}
        if ranking.scorers:
            settings |= {"recorded": ranking.scorers.recorded, "scorer": self._scorer_settings}
        return settings

    @cached_property
    def code(self) -> Code:
        found = code.reach([__name__, *(self.ranking.function.modules if self.ranking.function else [])])
        found |= self.study.live_code(self.ranking.function, with_files=True)
        for part in self._parts:
            found |= part.code
        return found | (self._scorer_code if self.ranking.scorers else {})

    def difficulties(self, seeds: Sequence[int]) -> list[Entry]:
        """An entry for each seed. They are one and the same unless the ranking depends on the seed."""
        study, ranking = self.study, self.ranking
        wanted: list[Any] = list(seeds) if ranking.depends_on_seed else [None] * len(seeds)
        keys = {
            seed: study.keys.key("difficulties", self.code, study.data.train_key, self.settings, seed)
            for seed in wanted
        }

        def compute(missing: list[Any]) -> Iterator[Contents]:
            if not ranking.blind and not ranking.is_given:
                say(f"Scoring the training rows by {ranking.name}.")
            shared = {"name": ranking.name, "rows": study.data.train_key, "settings": self.settings}
            shared["code"] = study.keys.recorded(self.code)
            computed = self._combine(missing) if ranking.parts else self._call(missing)
            for seed, (meta, parts) in zip(missing, computed, strict=True):
                yield shared | {"seed": seed} | meta, parts

        entries = study.store.ensure("difficulties", keys, compute)
        return [entries[seed] for seed in wanted]

    @cached_property
    def _parts(self) -> list["Scoring"]:
        return [Scoring(self.study, part, self.recipe) for part in self.ranking.parts]

    def _combine(self, seeds: list[Any]) -> Iterator[Contents]:
        by_rank = [part.by_rank for part in self.ranking.parts]
        for entries in zip(*(part.difficulties(seeds) for part in self._parts), strict=True):
            difficulty = ensemble([entry.array("difficulty") for entry in entries], by_rank)
            costs = {key: cost for entry in entries for key, cost in entry.meta["scorers"].items()}
            maps = next(({"map": entry.array("map")} for entry in entries if "map" in entry), {})
            yield {"scorers": costs}, {"difficulty": difficulty, **maps}

    def _call(self, seeds: list[Any]) -> Iterator[Contents]:
        """Call the ranking's function with whichever of these facts its parameters name."""
        study, data, ranking = self.study, self.study.data, self.ranking
        assert ranking.function
        scorer = self._scorer() if ranking.scorers else None
        facts = {
            "labels": lambda: data.labels[data.train],
            "images": study.inputs.training_inputs,
            "inputs": study.inputs.training_inputs,
            "words": study.inputs.training_words,
            "data": lambda: data,
            "device": lambda: study.machine.device,
            "source": lambda: study.rows.reader_settings,
            "seeds": lambda: seeds,
            "scorer": lambda: scorer,
            "dynamics": lambda: self._dynamics(scorer),
        }
        function = ranking.function.bound(facts)
        try:
            inspect.signature(function).bind()
        except TypeError as error:
            raise InputError(
                f"ranking={ranking.name} is {error}. A ranking gets its settings, and whichever of these its "
                f"parameters name: {', '.join(facts)}."
            ) from error
        result = function()
        for seed, difficulty in zip(seeds, result if ranking.depends_on_seed else [result], strict=True):
            parts: dict[str, Part] = {"difficulty": self._checked(difficulty)}
            if scorer and not ranking.depends_on_seed:
                parts |= scorer.for_the_report
            yield {"scorers": scorer.costs(seed) if scorer else {}}, parts

    def _dynamics(self, scorer: Scorer | None) -> Dynamics:
        models = self.ranking.scorers
        if scorer is None or models is None or models.recorded is None:
            raise InputError(f"ranking={self.ranking.name} reads `dynamics`. Start its YAML with `defaults: [aum]`.")
        return scorer.dynamics(range(models.recorded))

    @cached_property
    def _scorer_recipe(self) -> Recipe:
        models = self.ranking.scorers
        assert models
        epochs = models.epochs or max(1, round(models.share * self.study.epochs_of(self.recipe)))
        return replace(scorer_recipe(self.recipe), model=models.teacher or self.recipe.model, epochs=epochs)

    @property
    def _scorer_settings(self) -> dict[str, Any]:
        settings = self.study.settings(self._scorer_recipe, self.study.epochs_of(self._scorer_recipe))
        del settings["metric"]  # A scorer chooses no epoch.
        return settings

    @property
    def _scorer_code(self) -> Code:
        return self.study.code(self._scorer_recipe)

    def _scorer(self) -> Scorer:
        study, recipe = self.study, self._scorer_recipe
        epochs = study.epochs_of(recipe)
        return Scorer(study.keys, study.data, study.setup(recipe), epochs, self._scorer_settings, self._scorer_code)

    def _checked(self, result: Any) -> np.ndarray:
        difficulty, rows, name = np.asarray(result, np.float64), len(self.study.data.train), self.ranking.name
        if difficulty.shape != (rows,):
            raise InputError(f"ranking={name} gave shape {difficulty.shape}, but there are {rows:,} training rows.")
        if not np.isfinite(difficulty).all():
            raise InputError(f"ranking={name} gave a NaN or an infinity. Every row needs a finite difficulty.")
        return difficulty
