"""A method: a ranking, an algorithm, a pacing and a schedule. It is a row of the report."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from omegaconf import DictConfig

from easyfirst.cli.rankings import Ranking
from easyfirst.cli.study import Study
from easyfirst.cli.targets import bind, describe, name_of
from easyfirst.curriculum.dynamic import Revision, Rule, SettingError, Standing
from easyfirst.curriculum.sampler import CurriculumSampler
from easyfirst.messages import InputError
from easyfirst.store import Entry
from easyfirst.training.fast.cohort import OPEN_ENDED
from easyfirst.training.fit import count_updates, shuffler

CURRICULUM_SETTINGS = ("algorithm", "pacing", "hard_first")  # What is done with a ranking


def method_name(cfg: DictConfig) -> str:
    """The name that `+method=` takes."""
    words = ["vanilla"]
    if cfg.ranking and cfg.ranking.get("chooses_rows"):
        words = [name_of(cfg.ranking)]
    elif cfg.ranking:
        start, pacing = f"{name_of(cfg.ranking)}_{name_of(cfg.algorithm)}", name_of(cfg.pacing)
        words = ["rand_cl" if start == "random_gcl" else start, *[pacing] * (pacing != "staircase")]
        words += ["hard_first"] * bool(cfg.hard_first)
    return "_".join(words + ([name_of(cfg.schedule)] if cfg.schedule else []))


def _revise(rule: Rule, chooses_rows: bool, now: Standing) -> Revision:
    """The run's length and its key depend on whether the rule chooses the rows, so it must keep its YAML's word."""
    revision = rule(now)
    if isinstance(revision, Revision) and (revision.rows is not None) != chooses_rows:
        raise SettingError("A dynamic ranking returns rows always, with `chooses_rows: true` in its YAML, or never.")
    return revision


class Method:
    def __init__(self, study: Study, cfg: DictConfig) -> None:
        self.study, self.cfg, self.name = study, cfg, method_name(cfg)
        if cfg.budget not in ("epochs", "updates"):
            raise InputError(f"There is no budget={cfg.budget}. Choose epochs or updates.")
        if not isinstance(cfg.hard_first, bool):
            raise InputError(f"hard_first={cfg.hard_first} must be true or false.")
        self.ranking = Ranking(study, cfg.ranking, in_training=True) if cfg.ranking else None
        # Such a rule takes the place of the pacing and the algorithm, and gives each seed epochs of its own size.
        self.open_ended = bool(cfg.ranking and cfg.ranking.get("chooses_rows"))
        if self.open_ended and cfg.budget == "updates":
            raise InputError(f"ranking={self.name} decides its own updates as it goes. Use budget=epochs.")
        self.cohort_size = 1 if self.open_ended else study.cohort_size

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that tells this method from another in its study."""
        settings = {"schedule": describe(self.cfg.schedule)}
        if self.ranking:
            settings["ranking"] = self.ranking.settings
            settings |= {"dynamic": describe(self.cfg.ranking.dynamic)} if "dynamic" in self.cfg.ranking else {}
        if self.ranking and not self.open_ended:
            settings |= {name: describe(self.cfg[name]) for name in (*CURRICULUM_SETTINGS, "budget")}
        return settings

    def samplers(self, seeds: list[int]) -> tuple[list[CurriculumSampler], Sequence[Entry | None]]:
        """A sampler for each seed, and the difficulties that it starts from."""
        cfg, data = self.cfg, self.study.data
        if not self.ranking:
            return [shuffler(len(data.train), seed, self.study.epochs) for seed in seeds], [None] * len(seeds)
        # First, so that a bad pacing is refused before any scoring.
        epochs = self.study.epochs if self.open_ended else self._epochs()
        entries = self.ranking.difficulties(seeds)
        sampler = partial(
            CurriculumSampler,
            labels=data.labels[data.train],
            algorithm=bind(cfg.algorithm),
            pacing=bind(cfg.pacing),
            hard_first=cfg.hard_first,
            by_rank=self.ranking.by_rank,
            epochs=epochs,
            dynamic=partial(_revise, bind(cfg.ranking.dynamic), self.open_ended) if "dynamic" in cfg.ranking else None,
        )
        pairs = zip(seeds, entries, strict=True)
        return [sampler(entry.array("difficulty"), seed=seed) for seed, entry in pairs], entries

    @property
    def max_updates(self) -> int | None:
        """Vanilla's updates, under `budget=updates`."""
        if self.cfg.budget == "updates":
            return self.study.epochs * -(-len(self.study.data.train) // self.cfg.batch_size)
        return OPEN_ENDED if self.open_ended else None

    def _epochs(self) -> int:
        pacing, labels = self.cfg.pacing, self.study.data.labels[self.study.data.train]
        sizer = CurriculumSampler(labels, labels, pacing=bind(pacing))  # Sizes do not depend on difficulty.
        own = "passes" in pacing and not self.max_updates
        epochs: int = self.study.epochs
        try:
            sizer.epochs = epochs = bind(pacing.passes)(epochs) if own else epochs
            while count_updates(sizer, self.cfg.batch_size) < (self.max_updates or 0):
                sizer.epochs = epochs = epochs + 1
        except (ValueError, TypeError, ZeroDivisionError) as error:
            raise InputError(f"pacing={name_of(pacing)} does not work with these settings. {error}") from error
        return epochs
