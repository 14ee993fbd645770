"""A study whose runs are trained by the user's own function, in any trainer."""

import inspect
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from easyfirst import code
from easyfirst.checks import one_of, positive_number, true_or_false
from easyfirst.component import Component
from easyfirst.curriculum.stream import CurriculumStream
from easyfirst.digests import digest
from easyfirst.fingerprints import fingerprint
from easyfirst.messages import InputError, say
from easyfirst.seeding import seed_everything
from easyfirst.space import OUTSIDE_RUNS
from easyfirst.store import Contents, Entry
from easyfirst.study.from_python import Builder
from easyfirst.study.given_scores import as_numbers, checked_groups, judge_scores
from easyfirst.study.runs import seed_stages
from easyfirst.study.verdict import Verdict

Run = Callable[[CurriculumStream, int], Any]

BASELINE, CANDIDATE = "vanilla", "easy_first"
CONTROLS = ("hard_first", "shuffled_difficulty")
MOSTLY_READ = 0.9  # The report remarks on runs that read less than this share of their stream.


@dataclass
class OutsideStudy:
    """`settings` are the candidate's arguments for `CurriculumStream`, but for the difficulty and the seed."""

    build: Builder
    run: Run
    difficulty: Any
    settings: Mapping[str, Any]
    name: str
    groups: Any = None
    entries: dict[str, dict[int, Entry]] = field(default_factory=dict)  # By method and seed
    test_rows: int | None = None

    def __post_init__(self) -> None:
        if self.build.is_lasting and int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise InputError("The processes of one launch would wait for each other's locks. Leave store= out.")
        stream = CurriculumStream(self.difficulty, **self.settings)
        for number in range(stream.rounds):  # A bad setting is refused before anything trains.
            stream.fraction(number, stream.rounds)
        stream.offered(0, stream.rounds)
        self.difficulty = stream.difficulty
        if self.groups is not None:
            self.groups = checked_groups(self.groups)

        # Now, since a run may change the values that its fingerprint is taken from.
        run = self._component(self.run)
        own_parts = {name: self._component(value) for name, value in self.settings.items() if callable(value)}
        self.vanillas_code = self._code_of([run])
        self.curriculums_code = self._code_of([run, *own_parts.values()])
        self.vanillas_key = digest(self.name, run.description, stream.rows, stream.draws)
        described = {name: self.settings[name] for name in ("algorithm", "pacing", "by_rank")}
        described |= {name: part.description for name, part in own_parts.items()}
        labels = None if stream.labels is None else stream.labels.astype(str)
        self.curriculums_key = digest(self.vanillas_key, self.difficulty, labels, described, stream.rounds)

    def compare(
        self, seeds: Any, controls: bool | Sequence[str], higher_is_better: bool, margin: float | None
    ) -> Verdict:
        """With seeds="auto", seeds are added at planned looks, for as long as the candidate is undecided."""
        true_or_false(higher_is_better, "higher_is_better")
        if margin is not None:
            positive_number(margin, "margin")
        control_names = _control_names(controls)
        looks, stages = seed_stages(seeds)
        for stage in stages:
            for seed in stage:
                for method in BASELINE, CANDIDATE, *control_names:
                    self._get_run(method, seed, f"seed {seed} ({stage.index(seed) + 1} of {len(stage)})")
            scores = {
                method: [np.array(entry.array("scores")) for entry in by_seed.values()]
                for method, by_seed in self.entries.items()
            }
            verdict = judge_scores(
                scores,
                BASELINE,
                {CANDIDATE: control_names},
                higher_is_better,
                margin,
                self.name,
                groups=self.groups,
                seeds=stage,
                looks=looks,
                notes=self._notes(),
            )
            candidate = verdict.study.find(CANDIDATE)
            if candidate is None or verdict.is_decided(candidate):
                break
            if stage is not stages[-1]:
                say(f"{len(stage)} seeds leave {CANDIDATE} undecided. Adding more.")
        return verdict

    def stream(self, method: str, seed: int) -> CurriculumStream:
        """Vanilla's is a plain shuffle of every row in every epoch."""
        if method == BASELINE:
            equal = np.ones(len(self.difficulty))
            return CurriculumStream(equal, pacing="full", seed=seed, epochs=self.settings["epochs"])
        difficulty = self.difficulty
        if method == "shuffled_difficulty":
            difficulty = np.random.default_rng(seed).permutation(difficulty)
        return CurriculumStream(difficulty, seed=seed, hard_first=method == "hard_first", **self.settings)

    def _component(self, function: Any) -> Component:
        """A function that can be imported by its name is known by its module's file, and any other by its pickle."""
        if not callable(function):
            raise InputError(f"run must be a function of a stream and a seed, not {type(function).__name__}.")
        is_importable = inspect.isfunction(function) and "<" not in function.__qualname__
        if not self.build.is_lasting or (is_importable and function.__module__ != "__main__"):
            return Component(function)
        return Component(function, fingerprint=fingerprint(function))

    def _code_of(self, components: Sequence[Component]) -> code.Code:
        """A program can reach the stream and `easyfirst.hf` without an import statement, so both always count."""
        if not self.build.is_lasting:
            return {}
        modules = [module for component in components for module in component.modules]
        return code.reach([CurriculumStream.__module__, "easyfirst.hf", *modules])

    def _get_run(self, method: str, seed: int, place: str) -> None:
        by_seed = self.entries.setdefault(method, {})
        if seed in by_seed:
            return
        keys = self.build.keys
        is_vanilla = method == BASELINE
        own_code = self.vanillas_code if is_vanilla else self.curriculums_code
        key = keys.key(OUTSIDE_RUNS, own_code, self.vanillas_key if is_vanilla else self.curriculums_key, method, seed)
        was_stored = keys.store.get(OUTSIDE_RUNS, key, quiet=True) is not None
        entry = by_seed[seed] = keys.store.cached(OUTSIDE_RUNS, key, lambda: self._train(method, seed, own_code))
        scores = entry.array("scores")
        self._check_test_rows(len(scores), method, seed)
        outcome = f"mean score {scores.mean():.4g}" if np.isfinite(scores).all() else "diverged"
        cost = "from the store" if was_stored else f"in {entry.meta['seconds']:.0f} s"
        say(f"{self.name} {method}, {place}: {outcome}, {cost}")

    def _train(self, method: str, seed: int, own_code: code.Code) -> Contents:
        stream = self.stream(method, seed)
        seed_everything(seed)  # The same seed gives the same start, even if `run` sets none.
        started = time.perf_counter()
        returned = self.run(stream, seed)
        seconds = time.perf_counter() - started
        if not stream.was_read:
            raise InputError(
                "run never read its stream, so every method would train alike. Use DataLoader(rows, sampler=stream), "
                "or easyfirst.hf.with_curriculum(trainer, stream), in this process."
            )
        scores = _read_scores(returned)
        self._check_test_rows(len(scores), method, seed)
        meta = {"name": self.name, "method": method, "seed": seed, "code": own_code, "seconds": seconds}
        return meta | {"share_read": min(1.0, stream.furthest / stream.draws)}, {"scores": scores}

    def _check_test_rows(self, rows: int, method: str, seed: int) -> None:
        if self.groups is not None and rows != len(self.groups):
            raise InputError(
                f"run gave {rows:,} scores, and groups= has {len(self.groups):,}. Give each test row both."
            )
        self.test_rows = self.test_rows or rows
        if rows != self.test_rows:
            raise InputError(
                f"run gave {rows:,} scores for {method} with seed {seed}, and {self.test_rows:,} before. Score the "
                "same test rows every time, in one order."
            )

    def _notes(self) -> list[str]:
        least = min(entry.meta["share_read"] for by_seed in self.entries.values() for entry in by_seed.values())
        if least >= MOSTLY_READ:
            return []
        return [
            f"A run read only {least:.0%} of its stream, so it did not follow the whole curriculum. Unless it stops "
            "early on purpose, make epochs= its true length, and call stream.set_epoch(epoch) before each pass."
        ]


def _control_names(controls: bool | Sequence[str]) -> list[str]:
    if isinstance(controls, bool):
        return list(CONTROLS) if controls else []
    names = [controls] if isinstance(controls, str) else controls
    return [one_of(name, "controls", CONTROLS) for name in dict.fromkeys(names)]


def _read_scores(returned: Any) -> np.ndarray:
    advice = "run must return a score for each test row, such as 1 for right and 0 for wrong, and not their mean."
    try:
        scores = as_numbers(returned)
    except (TypeError, ValueError) as error:
        raise InputError(f"{advice} It returned {type(returned).__name__}.") from error
    if scores.ndim != 1 or len(scores) < 2:
        raise InputError(f"{advice} It returned {type(returned).__name__}, of shape {scores.shape}.")
    return scores
