"""Run records, grouped so that only runs of the same data and settings are ever averaged or compared."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from easyfirst.digests import digest
from easyfirst.store import Entry, Store


def slug(name: str) -> str:
    """A user's text as a safe file name."""
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "data"


def study_key(run: Entry) -> str:
    return digest(run.meta["data"]["key"], run.meta["settings"])


@dataclass
class MethodRuns:
    """One method's seeds."""

    name: str
    runs: list[Entry]  # Those that did not diverge
    failed: int = 0

    @property
    def settings(self) -> dict[str, Any]:
        return self.runs[0].meta["method"]

    @cached_property
    def correct(self) -> dict[int, np.ndarray]:
        """By seed, 100 for each test row that it got right, and 0 for the rest."""
        return {run.meta["seed"]: 100.0 * (run.array("predictions") == run.array("labels")) for run in self.runs}

    @property
    def accuracies(self) -> np.ndarray:
        return np.mean(list(self.correct.values()), axis=1)

    @property
    def max_test_accuracy(self) -> float:
        """The paper's metric. It is optimistic, since the test rows choose the epoch."""
        return float(self.curves("test_accuracy").max(1).mean())

    @property
    def updates(self) -> int:
        """Of one seed: the mean, where a dynamic ranking sizes the epochs."""
        return round(np.mean([run.meta["cost"]["updates"] for run in self.runs]))

    def curves(self, metric: str) -> np.ndarray:
        """[seed, epoch]"""
        return np.array([run.meta["history"][metric] for run in self.runs])

    def difficulty(self, store: Store) -> Entry | None:
        """The first seed's, unless they are all the same and so order nothing."""
        entry = (key := self.runs[0].meta["difficulty"]) and store.get("difficulties", key)
        return entry if entry and np.ptp(entry.array("difficulty")) else None


@dataclass
class StudyRuns:
    """The methods that share data, model and training settings."""

    key: str
    name: str
    methods: list[MethodRuns]
    lost: list[str]  # Methods whose every seed diverged

    @property
    def meta(self) -> dict[str, Any]:
        return self.methods[0].runs[0].meta

    def find(self, name: str, settings: Any = None) -> MethodRuns | None:
        """The method with these settings, or else the one with this name."""
        matches = [method for method in self.methods if method.settings == settings]
        return next(iter(matches or [method for method in self.methods if method.name == name]), None)


def load_studies(store: Store) -> list[StudyRuns]:
    groups = grouped(store.entries("runs"), study_key)
    metas = [runs[0].meta for runs in groups]
    facts = [
        {"rows": meta["data"]["rows"]["train"], "noise": f"{meta['data'].get('wrong', 0):.1%}"}
        | {"network": meta["names"]["model"], **meta["settings"]}
        for meta in metas
    ]
    names = distinct_names([meta["names"]["data"] for meta in metas], facts, [study_key(runs[0]) for runs in groups])
    studies = (_study(name, runs) for name, runs in zip(names, groups, strict=True))
    return sorted((study for study in studies if study.methods), key=lambda study: study.name)


def _study(name: str, runs: list[Entry]) -> StudyRuns:
    groups = grouped(runs, lambda run: digest(run.meta["method"]))
    settings = [group[0].meta["method"] for group in groups]
    names = distinct_names(
        [group[0].meta["names"]["method"] for group in groups], settings, list(map(digest, settings))
    )
    methods = []
    for label, group in zip(names, groups, strict=True):
        sound = [run for run in group if not run.meta["diverged"]]
        methods.append(MethodRuns(label, sound, len(group) - len(sound)))
    lost = [method.name for method in methods if not method.runs]
    return StudyRuns(study_key(runs[0]), name, [method for method in methods if method.runs], lost)


def grouped(runs: Iterable[Entry], key: Callable[[Entry], str]) -> list[list[Entry]]:
    groups = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.meta["seed"], run.key)):
        groups[key(run)].append(run)
    return list(groups.values())


def distinct_names(names: Sequence[str], settings: Sequence[dict[str, Any]], keys: Sequence[str]) -> list[str]:
    """Where a name is shared, add the first few settings that differ, and a key if those do not tell them apart."""
    flat, labels = [dict(_flatten(each)) for each in settings], []
    for name, own in zip(names, flat, strict=True):
        twins = [other for twin, other in zip(names, flat, strict=True) if twin == name]
        differing = [
            f"{path}={value}" for path, value in own.items() if any(other.get(path) != value for other in twins)
        ]
        labels.append(f"{name} ({', '.join(differing[:3])})" if differing else name)
    return [
        f"{label} [{key[:6]}]" if labels.count(label) > 1 else label for label, key in zip(labels, keys, strict=True)
    ]


def _flatten(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict) for item in value)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(item, f"{path}.{key}".lstrip("."))
    elif path.endswith("_target_"):
        yield path.removesuffix("._target_"), value.rpartition(".")[2]
    else:
        yield path, re.sub("^([0-9a-f]{6})[0-9a-f]{26}$", r"\1", str(value))  # A digest's start is enough.
