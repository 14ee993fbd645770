"""From a ranking to its difficulties, which the store keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from easyfirst.component import Component
from easyfirst.digests import digest
from easyfirst.messages import InputError, say
from easyfirst.ranking.ensemble import ensemble
from easyfirst.store import Contents, Entry, Part, code
from easyfirst.store.code import Code
from easyfirst.study import catalogue
from easyfirst.study.evidence import Evidence, call_part
from easyfirst.study.ranking import Ranking

TEXT_RANKINGS = "easyfirst.ranking.text."


@dataclass
class Scoring:
    """One ranking of a study's training rows."""

    evidence: Evidence
    ranking: Ranking

    def __post_init__(self) -> None:
        self.study = self.evidence.study
        self._parts = [Scoring(self.evidence, part) for part in self.ranking.parts]
        if self.ranking.needs_classes and not self.study.task.has_one_class:
            raise InputError(
                f"ranking={self.ranking.name} needs one class for each row. For task={self.study.task.name}, choose "
                f"from: {', '.join(self._rankings_without_classes())}."
            )

    def settings(self) -> dict[str, Any]:
        """With the training rows, the seed and the code, all that the difficulties depend on."""
        ranking = self.ranking
        if ranking.function is None:
            return {"parts": sorted((part.settings() for part in self._parts), key=digest)}
        settings = ranking.function.description | {"by_rank": ranking.by_rank} | self.evidence.settings(self._asking)
        if ranking.scorers:
            settings |= {"recorded": ranking.scorers.recorded, "scorer": self.evidence.scorer_settings(ranking.scorers)}
        return settings

    def code(self) -> Code:
        found = code.own_files([__name__]) | code.reach([ensemble.__module__]) | self.evidence.code(self._asking)
        for part in self._parts:
            found |= part.code()
        return found | (self.evidence.scorer_code(self.ranking.scorers) if self.ranking.scorers else {})

    def difficulties(self, seeds: Sequence[int]) -> list[Entry]:
        """An entry for each seed. They are one and the same unless the ranking depends on the seed."""
        study, ranking, settings, own_code = self.study, self.ranking, self.settings(), self.code()
        wanted: list[Any] = list(seeds) if ranking.depends_on_seed else [None] * len(seeds)
        keys = {seed: study.keys.key("difficulties", own_code, study.data.train_key, settings, seed) for seed in wanted}
        shared = {"name": ranking.name, "rows": study.data.train_key, "settings": settings}
        shared["code"] = study.keys.recorded(own_code)
        with study.store.claim("difficulties", keys) as (entries, missing):
            if missing:
                if not ranking.blind and not ranking.is_given:
                    say(f"Scoring the training rows by {ranking.name}.")
                computed = self._combine(missing) if ranking.parts else self._call(missing)
                for seed, (meta, parts) in zip(missing, computed, strict=True):
                    contents = shared | {"seed": seed} | meta, parts
                    (entries[seed],) = study.store.put("difficulties", [keys[seed]], [contents])
        return [entries[seed] for seed in wanted]

    @property
    def _asking(self) -> list[Component]:
        """Its function. Any record of training that this reads is by the ranking's own scorers."""
        return [self.ranking.function.with_settings(dynamics=None)] if self.ranking.function else []

    def _combine(self, seeds: list[Any]) -> list[Contents]:
        by_rank, combined = [part.by_rank for part in self.ranking.parts], []
        for entries in zip(*(part.difficulties(seeds) for part in self._parts), strict=True):
            difficulty = ensemble([entry.array("difficulty") for entry in entries], by_rank)
            costs = {key: cost for entry in entries for key, cost in entry.meta["scorers"].items()}
            maps = next(({"map": entry.array("map")} for entry in entries if "map" in entry), {})
            combined.append(({"scorers": costs}, {"difficulty": difficulty, **maps}))
        return combined

    def _call(self, seeds: list[Any]) -> list[Contents]:
        """Call the ranking's function with whichever facts its parameters name."""
        study, ranking = self.study, self.ranking
        assert ranking.function
        facts = dict(self.evidence.facts(seed=0, rows=np.arange(len(study.data.train))))
        facts |= {"data": lambda: study.data, "source": lambda: study.rows.reader_settings, "seeds": lambda: seeds}
        scorer = self.evidence.scorer(ranking.scorers) if ranking.scorers else None
        facts |= {"scorer": lambda: scorer} | ({"dynamics": scorer.dynamics} if scorer else {})
        result, computed = call_part(ranking.function, "ranking", facts, seed=0), []
        for seed, difficulty in zip(seeds, result if ranking.depends_on_seed else [result], strict=True):
            parts: dict[str, Part] = {"difficulty": self._checked(difficulty)}
            if scorer and not ranking.depends_on_seed:
                parts |= scorer.for_the_report
            costs = self.evidence.costs(self._asking, seed=0) | (scorer.costs(seed) if scorer else {})
            computed.append(({"scorers": costs}, parts))
        return computed

    def _checked(self, result: Any) -> np.ndarray:
        difficulty, rows, name = np.asarray(result, np.float64), len(self.study.data.train), self.ranking.name
        if difficulty.shape != (rows,):
            raise InputError(f"ranking={name} gave shape {difficulty.shape}, but there are {rows:,} training rows.")
        if not np.isfinite(difficulty).all():
            raise InputError(f"ranking={name} gave a NaN or an infinity. Every row needs a finite difficulty.")
        return difficulty

    def _rankings_without_classes(self) -> list[str]:
        names = []
        for name in catalogue.options("ranking"):
            settings = catalogue.settings_of("ranking", name)
            lacks_words = settings.get("_target_", "").startswith(TEXT_RANKINGS) and not self.study.data.corpus.texts
            if settings and not settings.get("needs_classes") and not lacks_words:
                names.append(name)
        return names
