"""From a ranking's config to cached difficulties."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from omegaconf import DictConfig

from easyfirst.cli.study import Study, data_name
from easyfirst.cli.targets import bind, describe, name_of, positive, takes
from easyfirst.digests import digest
from easyfirst.messages import InputError, say
from easyfirst.ranking.ensemble import ensemble
from easyfirst.ranking.scorer import Scorer
from easyfirst.store import Contents, Entry, Part

FOR_THE_JOB = ("network", "scorer_share", "dynamic", "chooses_rows")  # Neither arguments, nor part of a key as they are


class Ranking:
    """One ranking of a study's training rows: a function with its settings, or an ensemble of `parts`."""

    def __init__(self, study: Study, node: DictConfig, in_training: bool = False) -> None:
        self.study, self.node, self.name = study, node, name_of(node)
        if "dynamic" in node and not in_training:
            raise InputError(
                f"ranking={self.name} changes during training, so it has no difficulties to export or to join with "
                "others. Train with it alone, or choose a fixed ranking."
            )
        self.parts = [Ranking(study, part) for part in node.get("parts", {}).values()]
        self.by_rank: bool = node.get("by_rank", False)
        self.seeded: bool = any(part.seeded for part in self.parts) if self.parts else takes(node, "seeds")
        self.network: str = "" if node.get("path") else node.get("network", "")  # Answers from a file need no scorer.
        if self.network and not study.cfg.get(self.network):
            raise InputError(
                f"ranking={self.name} needs a teacher, and {data_name(study.cfg)} has none. "
                "Choose one with teacher=NAME, or use a self-taught ranking: st, est, cvst or ecvst."
            )
        if not self.parts and takes(node, "words") and not study.data.corpus.texts:
            raise InputError(
                f"ranking={self.name} counts words, and {data_name(study.cfg)} holds images. "
                "Use a ranking by a model, such as ecvst."
            )

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that the difficulties depend on, but for the training rows and the seed."""
        if self.parts:
            return {"parts": sorted((part.settings for part in self.parts), key=digest)}
        settings = describe(self.node)
        for name in FOR_THE_JOB:
            settings.pop(name, None)
        if self.network:
            settings["scorer"] = self.study.settings(self.network, self._scorer_epochs())
        return settings

    def difficulties(self, seeds: list[int]) -> list[Entry]:
        """An entry for each seed. They are one and the same unless the ranking depends on the seed."""
        study, settings = self.study, self.settings
        keys = {seed: digest(study.data.train_key, settings, seed) for seed in (seeds if self.seeded else [None])}

        def compute(missing: list[Any]) -> Iterator[Contents]:
            say(f"The store has no {self.name} difficulties for these rows. Scoring them now.")
            for seed, (meta, parts) in zip(
                missing, (self._combine if self.parts else self._call)(missing), strict=True
            ):
                yield (
                    {"name": self.name, "rows": study.data.train_key, "settings": settings, "seed": seed} | meta,
                    parts,
                )

        entries = study.store.ensure("difficulties", keys, compute)
        return [entries[seed if self.seeded else None] for seed in seeds]

    def _combine(self, seeds: list[Any]) -> Iterator[Contents]:
        for entries in zip(*(part.difficulties(seeds) for part in self.parts), strict=True):
            difficulty = ensemble(
                [entry.array("difficulty") for entry in entries], [part.by_rank for part in self.parts]
            )
            costs = {key: cost for entry in entries for key, cost in entry.meta["scorers"].items()}
            maps = next(({"map": entry.array("map")} for entry in entries if "map" in entry), {})
            yield {"scorers": costs}, {"difficulty": difficulty, **maps}

    def _call(self, seeds: list[Any]) -> Iterator[Contents]:
        """Call the ranking's function with whichever of these its parameters name."""
        study, data = self.study, self.study.data
        scorer = self._scorer() if self.network else None
        result = bind(
            self.node,
            *FOR_THE_JOB,
            "recorded",
            labels=lambda: data.labels[data.train],
            images=self._images,
            words=study.inputs.training_words,
            data=lambda: data,
            device=lambda: study.device,
            source=lambda: dict(study.cfg.data),
            seeds=lambda: seeds,
            scorer=lambda: scorer,
            dynamics=lambda: scorer and scorer.dynamics(range(positive(self.node.recorded, "ranking.recorded"))),
        )()
        for seed, difficulty in zip(seeds, result if self.seeded else [result], strict=True):
            parts: dict[str, Part] = {"difficulty": self._checked(difficulty)}
            parts |= scorer.exhibits if scorer and not self.seeded else {}
            yield {"scorers": scorer.costs(seed) if scorer else {}}, parts

    def _images(self) -> np.ndarray:
        data = self.study.data
        if data.corpus.images is None:
            raise InputError(f"ranking={self.name} reads images, and this data is text. Choose another ranking.")
        return data.corpus.images[data.train]

    def _scorer(self) -> Scorer:
        study, network, epochs = self.study, self.network, self._scorer_epochs()
        settings = study.settings(network, epochs)
        return Scorer(study.store, study.data, lambda: study.recipe(network), epochs, settings, study.cohort_size)

    def _scorer_epochs(self) -> int:
        if (epochs := self.study.cfg.scorer.epochs) is not None:
            return positive(epochs, "scorer.epochs")
        share = self.node.get("scorer_share", 1)
        if type(share) not in (int, float) or share <= 0:
            raise InputError(f"ranking.scorer_share={share} must be a share of `epochs`, above 0.")
        return max(1, round(share * self.study.epochs))

    def _checked(self, result: Any) -> np.ndarray:
        difficulty, rows = np.asarray(result, np.float64), len(self.study.data.train)
        if difficulty.shape != (rows,):
            raise InputError(
                f"ranking={self.name} gave shape {difficulty.shape}, but there are {rows:,} training rows."
            )
        if not np.isfinite(difficulty).all():
            raise InputError(f"ranking={self.name} gave a NaN or an infinity. Every row needs a finite difficulty.")
        return difficulty
