"""The Python API for runs that the user's own code trains."""

import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from easyfirst.api.arguments import component_of, keys_for
from easyfirst.api.orders import Orders
from easyfirst.api.subsets import Subsets
from easyfirst.api.verdict import as_numbers, results_of
from easyfirst.checks import positive_number, true_or_false, with_plain_numbers
from easyfirst.component import Component
from easyfirst.curriculum.pacing import Pacing
from easyfirst.curriculum.selection import Algorithm
from easyfirst.curriculum.shuffling import ShuffledStream
from easyfirst.curriculum.stream import CurriculumStream
from easyfirst.digests import digest
from easyfirst.messages import InputError, counted, say
from easyfirst.report.result import Result
from easyfirst.results.listing import read_json, write_json
from easyfirst.results.studies import StudyRuns
from easyfirst.results.verdict import Verdict
from easyfirst.seeding import seed_everything
from easyfirst.statistics.groups import checked_groups
from easyfirst.statistics.looks import seed_stages
from easyfirst.store import Contents, Entry, Store, code
from easyfirst.store.cleanup import OUTSIDE_RUNS
from easyfirst.store.fingerprints import fingerprint
from easyfirst.store.keys import Keys
from easyfirst.study.compare import compare

Run = Callable[[CurriculumStream, int], Any]
Reuse = bool | Literal["unfinished"]

BASELINE = "vanilla"
USUAL_CURRICULUM = {"algorithm": "gcl", "pacing": "linear", "rounds": None, "by_rank": False}
MOSTLY_READ = 0.9  # The report remarks on runs that read less than this share of their stream.


@with_plain_numbers
def compare_runs(
    run: Callable[[CurriculumStream, int], Any],
    difficulty: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    *,
    keep: float | Sequence[float] | None = None,
    selection: str | Callable[..., ArrayLike] | None = None,
    methods: Mapping[str, ArrayLike] | None = None,
    train_rows: int | None = None,
    epochs: float = 1,
    algorithm: str | Algorithm = "gcl",
    pacing: str | Pacing = "linear",
    rounds: int | None = None,
    by_rank: bool = False,
    seeds: Sequence[int] | Literal["auto"] = "auto",
    controls: bool | Sequence[str] = True,
    groups: ArrayLike | None = None,
    higher_is_better: bool = True,
    margin: float | None = None,
    store: str | Path | None = None,
    reuse: bool | Literal["unfinished"] = "unfinished",
    name: str = "runs",
) -> Result:
    """Call your own training function for vanilla, some candidates and their controls, and say which to use.

    The candidate is a curriculum; or, with `keep` or `methods`, some subsets. Every stream has the same length.

    Args:
        run: Given a `CurriculumStream` and a seed, it trains a new model on the stream's rows, and returns a score for
            each test row. Scores that are all 0 or 1 are shown as a percentage. A NaN counts as a run that diverged.
        difficulty: One finite number for each training row. Higher is harder.
        labels: Each training row's class, or its regression target. The rows on offer keep their proportions.
        keep: A share of the rows to train on, or a list of shares.
        selection: How `keep` chooses its rows: "ccs" (the default), "hardest", "random", or a function.
        methods: Your own subsets, by name: the numbers of the rows to train on, or True or False for each row.
        train_rows: How many rows the whole training set has, where no difficulty, labels or mask tell that.
        epochs: How long `run` trains for.
        algorithm: As for `CurriculumStream`, and so are `pacing`, `rounds` and `by_rank`.
        seeds: The seeds to train. "auto" starts with a few, and adds more while the result is undecided.
        controls: Whether to train them. A subset's is as many random rows. A curriculum's are "hard_first",
            "shuffled_difficulty" and "easy_first_shuffled", and you may list those to train.
        groups: Each test row's group, such as its patient or its document. By default the rows are independent.
        higher_is_better: False for an error or a loss.
        margin: A difference smaller than this does not matter. It is in the table's unit: points, for accuracy.
        store: A folder that keeps each run as it finishes.
        reuse: Which stored runs are taken. By default, only those of the same call that was cut short. True is your
            word that `run`, and all that it reads, is unchanged since they were trained. False takes none.
        name: What the report calls the study. Studies of different names share no runs.

    Example:
        >>> import numpy as np
        >>> values = np.arange(1.0, 101)
        >>> def run(stream, seed):  # This model is the mean of the last 20 rows that it sees.
        ...     guess = values[list(stream)[-20:]].mean()
        ...     return abs(np.linspace(90, 100, 50) - guess)
        >>> result = compare_runs(run, difficulty=values, higher_is_better=False)
        runs vanilla, seed 0 (1 of 4): ...
        >>> result.table.set_index("method")["verdict"]["easy_first"]
        'helps'
    """
    curriculum = {"algorithm": algorithm, "pacing": pacing, "rounds": rounds, "by_rank": by_rank}
    if selection is not None and keep is None:
        raise InputError("selection= needs a share of the rows to choose, such as keep=0.5.")
    with keys_for(store) as keys:
        question: Question
        if keep is not None or methods is not None:
            if unread := [name for name, value in curriculum.items() if value != USUAL_CURRICULUM[name]]:
                raise InputError(f"{unread[0]}= is for a curriculum, and a subset is only shuffled. Leave it out.")
            true_or_false(controls, "controls")
            question = Subsets(difficulty, labels, train_rows, epochs, keep, selection, methods)
        elif difficulty is None or train_rows is not None:
            raise InputError("Give a difficulty and no train_rows=, to test a curriculum; or give keep= or methods=.")
        else:
            question = Orders(difficulty, {"labels": labels, "epochs": epochs, **curriculum}, controls, keys.is_lasting)
        runner = OwnRunner(keys, run, question, name, seeds, bool(controls), groups, higher_is_better, margin, reuse)
        verdict = compare(runner)
        runner.attempt.finish(keys.store)
        return Result(verdict)


class Question(Protocol):
    """The methods that are compared with vanilla: `Orders` or `Subsets`. It knows each by its name."""

    rows: int  # Of the whole training set
    epochs: float
    controls: dict[str, list[str]]  # Of each candidate
    settings: dict[str, dict[str, Any]]  # For the methods' listings, from which the report takes its words
    functions: list[Component]  # Those of the user's whose code must be watched

    def stream(self, method: str, seed: int) -> CurriculumStream:
        """A new one, for one run."""

    def contents(self, method: str, seed: int) -> list[Any]:
        """Arrays and JSON values that change whenever that stream does."""

    def notes(self, seed: int) -> Iterator[str]:
        """Sentences that stand beside the result."""


@dataclass(frozen=True)
class Attempt:
    """The latest call for one study.

    Nothing short of calling the user's `run` shows that it still does the same. So runs are stored under an attempt,
    and each call starts a new one, unless it finishes a study that was cut short, or the user vouches for its runs.

    Attributes:
        family: The key that the study shares with those that have the same vanilla runs.
        study: The key of its candidates.
        token: Is a part of the key of each of its runs.
        code: The hash of as much of the user's code as can be seen.
    """

    family: str
    study: str
    token: str
    code: str
    time: float
    is_finished: bool = False

    @classmethod
    def begin(cls, store: Store, family: str, study: str, code: str, reuse: Reuse) -> Self:
        files = (store.root / "methods").glob(f"attempt-{family}-*.json")
        earlier = sorted((cls(**values) for values in map(read_json, files) if values), key=lambda each: each.time)
        own = next((attempt for attempt in earlier if attempt.study == study), None)
        token = uuid.uuid4().hex
        if reuse is True and earlier:
            token = (own or earlier[-1]).token
        elif reuse == "unfinished" and own and not own.is_finished and own.code == code:
            token = own.token
        attempt = cls(family, study, token, code, time.time())
        attempt._save(store)
        return attempt

    def finish(self, store: Store) -> None:
        replace(self, is_finished=True)._save(store)

    def _save(self, store: Store) -> None:
        write_json(store, f"attempt-{self.family}-{self.study}.json", asdict(self))


@dataclass
class OwnRunner:
    """A `Runner` for study/compare.py."""

    keys: Keys
    run: Run
    question: Question
    name: str
    seeds: Any
    with_controls: bool
    groups: Any
    higher_is_better: bool
    margin: float | None
    reuse: Reuse
    entries: dict[str, dict[int, Entry]] = field(default_factory=dict)  # By method and seed
    test_rows: int | None = None
    reused: int = 0  # How many runs came from the store

    def __post_init__(self) -> None:
        if not callable(self.run):
            raise InputError(f"run must be a function of a stream and a seed, not {type(self.run).__name__}.")
        if self.keys.is_lasting and int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise InputError("The processes of one launch would wait for each other's locks. Leave store= out.")
        if self.groups is not None:
            self.groups = checked_groups(self.groups)
        if self.reuse != "unfinished" and not isinstance(self.reuse, bool):
            raise InputError(f"reuse={self.reuse!r} must be True, False or 'unfinished'.")
        true_or_false(self.higher_is_better, "higher_is_better")
        if self.margin is not None:
            positive_number(self.margin, "margin")
        self.names = {name: name for name in [BASELINE, *self.question.controls]}
        self.looks, self.stages = seed_stages(self.seeds)

        visible_code = ""
        if self.keys.is_lasting:  # Now, since a run may change the values that its fingerprint is taken from.
            visible_code = self._hash_of([component_of(self.run, "run", True), *self.question.functions])
        self.vanillas_key = digest(self.name, self.question.rows, self.stream(BASELINE, 0).draws)
        contents = [each for method in self.question.controls for each in self.question.contents(method, 0)]
        study_key = digest(self.vanillas_key, *contents)
        self.attempt = Attempt.begin(self.keys.store, self.vanillas_key, study_key, visible_code, self.reuse)

    def controls(self, key: str, seeds: Sequence[int], so_far: Verdict | None) -> list[str]:
        return self.question.controls[key] if self.with_controls else []

    def train(self, keys: Sequence[str], seeds: Sequence[int]) -> None:
        for place, seed in enumerate(seeds, 1):
            for method in keys:
                self._get_run(method, seed, f"seed {seed} ({place} of {len(seeds)})")

    def results(self, seeds: Sequence[int]) -> StudyRuns:
        scores = {
            method: [entry.copy_of("scores") for entry in by_seed.values()] for method, by_seed in self.entries.items()
        }
        details: dict[str, Any] = {
            "groups": self.groups,
            "seeds": seeds,
            "looks": self.looks,
            "notes": list(self._notes(min(seeds))),
            "settings": self.question.settings,
        }
        controls = self.question.controls
        return results_of(scores, BASELINE, controls, self.higher_is_better, self.margin, self.name, **details)

    def stream(self, method: str, seed: int) -> CurriculumStream:
        """Vanilla's is a plain shuffle of every row in every epoch."""
        if method == BASELINE:
            equal = np.ones(self.question.rows)
            return CurriculumStream(equal, pacing="full", seed=seed, epochs=self.question.epochs)
        return self.question.stream(method, seed)

    def _hash_of(self, components: Sequence[Component]) -> str:
        """So that a study which was cut short, and then edited, starts again. `run` may use `easyfirst.hf` unseen."""
        modules = [module for component in components for module in component.modules]
        found = code.reach([ShuffledStream.__module__, "easyfirst.hf", *modules])
        return digest(found, [(each.description, each.fingerprint or fingerprint(each.target)) for each in components])

    def _get_run(self, method: str, seed: int, place: str) -> None:
        by_seed, store = self.entries.setdefault(method, {}), self.keys.store
        if seed in by_seed:
            return
        streams_key = self.vanillas_key
        if method != BASELINE:
            streams_key = digest(self.vanillas_key, *self.question.contents(method, seed))
        key = digest(self.attempt.token, streams_key, method, seed)
        with store.claim(OUTSIDE_RUNS, {seed: key}) as (stored, missing):
            entry = store.put(OUTSIDE_RUNS, [key], [self._train(method, seed)])[0] if missing else stored[seed]
        by_seed[seed] = entry
        self.reused += len(stored)
        scores = entry.array("scores")
        self._check_test_rows(len(scores), method, seed)
        outcome = f"mean score {scores.mean():.4g}" if np.isfinite(scores).all() else "diverged"
        cost = "from the store" if stored else f"in {entry.meta['seconds']:.0f} s"
        say(f"{self.name} {method}, {place}: {outcome}, {cost}")

    def _train(self, method: str, seed: int) -> Contents:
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
        meta = {"name": self.name, "method": method, "seed": seed, "seconds": seconds}
        return meta | {"share_read": min(1.0, stream.furthest / stream.draws)}, {"scores": scores}

    def _check_test_rows(self, rows: int, method: str, seed: int) -> None:
        if self.groups is not None and rows != len(self.groups):
            raise InputError(
                f"run gave {rows:,} scores, and groups= has {len(self.groups):,} values. Give one for each test row."
            )
        self.test_rows = self.test_rows or rows
        if rows != self.test_rows:
            raise InputError(
                f"run gave {rows:,} scores for {method} with seed {seed}, and {self.test_rows:,} before. Score the "
                "same test rows every time, in one order."
            )

    def _notes(self, seed: int) -> Iterator[str]:
        if self.reused and self.reuse is not True:
            yield (
                f"This call finished a study that was cut short, and took {counted(self.reused, 'run')} from the "
                "store. If anything that run reads has changed since, call it again with reuse=False."
            )
        yield from self.question.notes(seed)
        least = min(entry.meta["share_read"] for by_seed in self.entries.values() for entry in by_seed.values())
        if least < MOSTLY_READ:
            yield (
                f"A run read only {least:.0%} of its stream, so it did not train as was planned. Unless it "
                "stops early on purpose, make epochs= its true length, and call stream.set_epoch(epoch) before each "
                "pass."
            )


def _read_scores(returned: Any) -> np.ndarray:
    advice = "run must return a score for each test row, such as 1 for right and 0 for wrong, and not their mean."
    try:
        scores = as_numbers(returned)
    except (TypeError, ValueError) as error:
        raise InputError(f"{advice} It returned {type(returned).__name__}.") from error
    if scores.ndim != 1 or len(scores) < 2:
        raise InputError(f"{advice} It returned {type(returned).__name__}, of shape {scores.shape}.")
    return scores
