"""Run records, grouped so that only runs of the same data, settings and code are ever averaged."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from easyfirst.digests import digest
from easyfirst.results import format1
from easyfirst.results.differences import differences, distinct_names, flattened
from easyfirst.results.listing import JudgingRules, Listing, StudyFacts, load_listings
from easyfirst.results.record import RunRecord
from easyfirst.statistics.folds import Folds
from easyfirst.store import Entry, Store
from easyfirst.store.code import Code, changed_files
from easyfirst.store.entries import unchecked_meta
from easyfirst.training.cost import Cost

Item = TypeVar("Item")


@dataclass(eq=False)
class MethodRuns:
    """One row of the report.

    Attributes:
        name: The listing's, with the settings that tell it from others of that name.
        scores: By seed, a score for each test row. A seed that diverged has None.
        runs: The records of the seeds that did not diverge. Scores that a user brought have none.
        differences: The settings that tell it from others of its name.
        other_code: How many runs are left out because other code made them, such as an earlier version's.
    """

    name: str
    listing: Listing
    scores: dict[int, np.ndarray | None]
    runs: list[RunRecord] = field(default_factory=list)
    differences: dict[str, str] = field(default_factory=dict)
    other_code: int = 0

    @property
    def finished(self) -> dict[int, np.ndarray]:
        """`scores`, without the seeds that diverged."""
        return {seed: scores for seed, scores in self.scores.items() if scores is not None}

    @property
    def means(self) -> np.ndarray:
        """Each seed's score."""
        return np.array([scores.mean() for scores in self.finished.values()])

    @property
    def runs_by_fold(self) -> list[list[RunRecord]]:
        """Where the seeds do not take turns at folds, there is one."""
        folds = len(self.listing.study.folds) or 1
        return [[run for run in self.runs if run.seed % folds == fold] for fold in range(folds)]

    @property
    def failed(self) -> int:
        return sum(scores is None for scores in self.scores.values())

    @property
    def is_shuffled(self) -> bool:
        return bool(self.listing.settings.get("shuffled"))

    @property
    def code(self) -> dict[str, str]:
        return self.runs[0].code if self.runs else {}

    @property
    def updates(self) -> int | None:
        """Of one seed: the mean, where the seeds differ."""
        return round(np.mean([run.cost.updates for run in self.runs])) if self.runs else None

    @property
    def scorer_costs(self) -> list[Cost]:
        """Of each scoring model behind its ranking, counted once however many seeds use it."""
        return list({key: cost for run in self.runs for key, cost in run.scorers.items()}.values())

    def curves(self, figure: str) -> np.ndarray:
        """[seed, epoch]. One that stopped early is NaN from there on. Folds are stretched to the first's length."""
        histories = [run.history[figure] for run in self.runs]
        if self.listing.study.folds:
            done = [np.arange(1, len(history) + 1) / len(history) for history in histories]
            return np.array([np.interp(done[0], *each) for each in zip(done, histories, strict=True)])
        epochs = max(map(len, histories))
        return np.array([history + [np.nan] * (epochs - len(history)) for history in histories])


@dataclass
class StudyRuns:
    """One study's results.

    Attributes:
        lost: The names of the methods whose every seed diverged.
        groups: A number for each test row, equal for rows that share their luck. None where that is not known.
        linear: A tuned linear model's score for each test row, if there is one.
    """

    name: str
    facts: StudyFacts
    methods: list[MethodRuns]
    lost: list[str] = field(default_factory=list)
    rules: JudgingRules = field(default_factory=JudgingRules)
    differences: dict[str, str] = field(default_factory=dict)
    groups: np.ndarray | None = None
    linear: np.ndarray | None = None

    @cached_property
    def folds(self) -> Folds:
        rows = next((len(scores) for method in self.methods for scores in method.finished.values()), 0)
        return Folds.of(self.groups if rows else None, self.facts.folds or [rows])

    def find(self, name_or_key: str) -> MethodRuns | None:
        return next((each for each in self.methods if name_or_key in (each.name, each.listing.key)), None)

    def cut_to(self, seeds: Mapping[str, Collection[int]]) -> Self:
        """The methods with these keys keep only these seeds, and their other controls go. The rest stay whole."""
        controls = {key for method in self.methods if method.listing.key in seeds for key in method.listing.controls}
        methods = []
        for method in self.methods:
            if (own := seeds.get(method.listing.key)) is not None:
                scores = {seed: row for seed, row in method.scores.items() if seed in own}
                methods.append(replace(method, scores=scores, runs=[run for run in method.runs if run.seed in own]))
            elif method.listing.key not in controls:
                methods.append(method)
        return replace(self, methods=[method for method in methods if method.failed < len(method.scores)])


def load_studies(store: Store, every_version: bool = False) -> list[StudyRuns]:
    """Each method has the runs of the code that it was last run with; or, with `every_version`, a row for each code."""
    return _studies(store, store.entries("runs"), every_version)


def load_study(store: Store, key: str) -> StudyRuns:
    """One study that has runs, as `load_studies` gives it, but quickly in a store of many.

    Its name is the plain one, without the settings that tell it from the store's other studies.
    """
    folders = sorted((store.root / "runs").glob("[!.]*"))
    first_listings = {folder.name: unchecked_meta(folder).get("listing", {}) for folder in folders}
    # A run that another study trained serves this one too, if one of this study's listings names it.
    wanted = {listing.runs for listing in load_listings(store) if listing.study.key == key}
    wanted |= {each.get("runs") for each in first_listings.values() if each.get("study", {}).get("key") == key}
    found = [store.get("runs", name) for name, listing in first_listings.items() if listing.get("runs") in wanted]
    studies = _studies(store, [entry for entry in found if entry], every_version=False)
    study = next(each for each in studies if each.facts.key == key)
    return replace(study, name=study.facts.name, differences={})


def _studies(store: Store, entries: Sequence[Entry], every_version: bool) -> list[StudyRuns]:
    records = format1.records([entry for entry in entries if format1.is_format_1(entry)])
    records += [RunRecord.open(entry) for entry in entries if not format1.is_format_1(entry)]
    runs = grouped(sorted(records, key=lambda run: (run.seed, run.finished)), lambda run: run.listing.runs)

    listings = sorted([*(run.listing for run in records), *load_listings(store)], key=lambda listing: listing.time)
    latest = {(listing.study.key, listing.key): listing for listing in listings if listing.runs in runs}
    studies = []
    for key, own in grouped(latest.values(), lambda listing: listing.study.key).items():
        rows = [row for listing in own for row in _rows(listing, runs[listing.runs], every_version)]
        if not every_version:
            rows = _without_replaced(rows)
        facts = max(own, key=lambda listing: listing.time).study
        study = _study(facts, rows, JudgingRules.load(store, key))
        linear = store.get("pilots", study.rules.linear) if study.rules.linear else None
        studies.append(replace(study, linear=linear.copy_of("scores") if linear else None))
    return sorted(_with_distinct_names(studies), key=lambda study: study.name)


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> dict[str, list[Item]]:
    groups: dict = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _rows(listing: Listing, records: Sequence[RunRecord], every_version: bool) -> list[MethodRuns]:
    versions = grouped(records, lambda run: digest(run.code))
    newest = digest(max(records, key=lambda run: run.finished).code)
    current = listing.code if listing.code in versions else newest
    if every_version:
        rows = []
        for code, runs in versions.items():
            own = replace(listing, any_code=False)
            if code != current:
                own = replace(own, key=digest(listing.key, code), name=f"{listing.name} [code {code[:6]}]")
            rows.append(_row(own, runs))
        return rows
    if listing.any_code:
        # Each seed has the run that the job itself took: this code's if there is one, and else the newest.
        by_seed = {run.seed: run for run in [*records, *versions.get(listing.code, [])]}
        return [_row(listing, list(by_seed.values()))]
    return [_row(listing, versions[current], other_code=len(records) - len(versions[current]))]


def _without_replaced(rows: list[MethodRuns]) -> list[MethodRuns]:
    by_key = {row.listing.key: row for row in rows}
    replaced = successors([row.listing for row in rows], {key: row.code for key, row in by_key.items()})
    for old, new in replaced.items():
        by_key[new].other_code += len(by_key[old].scores) + by_key[old].other_code
    return [row for key, row in by_key.items() if key not in replaced]


def _row(listing: Listing, records: Sequence[RunRecord], other_code: int = 0) -> MethodRuns:
    scores = {run.seed: None if run.diverged else run.scores for run in records}
    sound = [run for run in records if not run.diverged]
    return MethodRuns(listing.name, listing, scores, sound, other_code=other_code)


def _study(facts: StudyFacts, rows: list[MethodRuns], rules: JudgingRules) -> StudyRuns:
    names = [row.name for row in rows]
    differing = differences(names, [row.listing.settings for row in rows])
    for row, own in zip(rows, differing, strict=True):
        if not own and row.listing.role != "baseline":  # Its bare name would pass for the method as it now is.
            twins = (other for name, other in zip(names, differing, strict=True) if name == row.name)
            own |= {path: "default" for other in twins for path in other}
    labels = distinct_names(names, differing, [row.listing.key for row in rows])
    rows = [replace(row, name=name, differences=own) for row, name, own in zip(rows, labels, differing, strict=True)]
    lost = [row.name for row in rows if not row.runs]
    return StudyRuns(facts.name, facts, [row for row in rows if row.runs], lost, rules, groups=_groups(facts, rows))


def _groups(facts: StudyFacts, rows: list[MethodRuns]) -> np.ndarray | None:
    """As the latest runs have them. Each fold numbers its own from 0. One that has no run yet has none."""
    runs = sorted((run for row in rows for run in row.runs if run.groups is not None), key=lambda run: run.finished)
    if not facts.folds:
        return runs[-1].groups if runs else None
    latest = {run.seed % len(facts.folds): run.groups for run in runs}
    return np.concatenate([latest.get(fold, np.arange(size)) for fold, size in enumerate(facts.folds)])


def _with_distinct_names(studies: list[StudyRuns]) -> list[StudyRuns]:
    current_names = {study.name for study in studies if not study.facts.release}
    names, settings = [], []
    for study in studies:
        facts = study.facts
        needs_release = facts.release and study.name in current_names
        names.append(f"{study.name} from {facts.release}" if needs_release else study.name)
        about_data = {"rows": facts.sizes["train"], "noise": f"{facts.wrong_labels:.1%}", "network": facts.model}
        about_data |= {"noise_kind": facts.noise_kind or None, "noise_seed": facts.noise_seed}
        spares_validation = facts.noise and facts.sizes.get("validation") and not facts.noise_validation
        about_data |= {"noise_validation": not spares_validation, "folds": len(facts.folds) or 1}
        settings.append(about_data | dict(flattened(facts.settings)) | dict.fromkeys(facts.tuned, "auto"))
    differing = differences(names, settings)
    labels = distinct_names(names, differing, [study.facts.key for study in studies])
    return [
        replace(study, name=name, differences=own) for study, name, own in zip(studies, labels, differing, strict=True)
    ]


def successors(listings: Sequence[Listing], code: Mapping[str, Code]) -> dict[str, str]:
    """For each replaced method of one study, the key of the method that replaced it. `code` is by key too.

    A method that differs from the latest of its name only in its settings is part of a sweep, and stays.
    """
    asked_for = [each for each in sorted(listings, key=lambda each: each.time) if each.role != "control"]
    latest = {listing.name: listing for listing in asked_for}
    replaced = {old.key: latest[old.name].key for old in asked_for if _is_outdated(old, latest[old.name], code)}

    # A control has its candidate's settings, so it may hold the replaced code too.
    needed = {key for listing in listings if listing.key not in replaced for key in listing.controls}
    spare = {key: replaced[old.key] for old in asked_for if old.key in replaced for key in old.controls}
    by_key = {listing.key: listing for listing in listings}
    for key, successor in spare.items():
        if key in by_key and key not in needed and _is_outdated(by_key[key], by_key[successor], code):
            replaced[key] = successor
    return replaced


def _is_outdated(old: Listing, new: Listing, code: Mapping[str, Code]) -> bool:
    """Whether it ran a function, or a version of a file of the user's, that the new one did not."""
    changed = changed_files(code[old.key], code[new.key])
    users_files = [name for name in changed if name.endswith(".py") and not name.startswith("easyfirst/")]
    return bool(users_files or _fingerprints(old) - _fingerprints(new))


def _fingerprints(listing: Listing) -> set[str]:
    """Of its own functions. The study's are in a ranking's settings too, and are the same for every version."""
    own, of_study = (
        {value for path, value in flattened(settings) if path.endswith("_fingerprint_")}
        for settings in (listing.settings, listing.study.settings)
    )
    return own - of_study
