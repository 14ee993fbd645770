"""What the page shows of a study besides its scores: the difficulties, and example rows."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from easyfirst.data.dataset import Corpus, Data
from easyfirst.report.examples import extremes
from easyfirst.report.source_lines import SourceFile
from easyfirst.report.summary import Summary
from easyfirst.store import Entry, Store
from easyfirst.study.listing import StudyFacts

MAX_RANKINGS = 16


@dataclass(frozen=True)
class Details:
    """It holds copies, and so outlives a temporary store.

    Attributes:
        difficulties: By ranking, the best candidate's first.
        members: Where there is only one ranking, and it is an ensemble: its members' losses.
        data_map: From `dynamics.map_coordinates`, where some ranking recorded it.
        examples: Each class's easiest and hardest rows by the first ranking, if the store still holds the data.
    """

    difficulties: dict[str, np.ndarray] = field(default_factory=dict)
    members: dict[str, np.ndarray] = field(default_factory=dict)
    data_map: np.ndarray | None = None
    examples: list[dict] = field(default_factory=list)

    @classmethod
    def load(cls, store: Store, summary: Summary) -> Self:
        entries = _rankings(store, summary)
        if not entries:
            return cls()
        first = next(iter(entries.values()))
        difficulties = {name: np.array(entry.array("difficulty")) for name, entry in entries.items()}
        losses: Any = first.array("members")[:MAX_RANKINGS] if len(entries) == 1 and "members" in first else []
        members = {f"member {place}": np.array(loss) for place, loss in enumerate(losses) if np.ptp(loss)}
        data_map = next((np.array(entry.array("map")) for entry in entries.values() if "map" in entry), None)
        data = _reopen(store, summary.facts)
        examples = extremes(data, first.array("difficulty"), _source_file(summary)) if data else []
        return cls(difficulties, members, data_map, examples)


def _source_file(summary: Summary) -> SourceFile:
    """By the path that the latest run was given."""
    latest = max((run for method in summary.methods for run in method.runs), key=lambda run: run.finished)
    return SourceFile.of(latest.config.get("data", {}))


def _rankings(store: Store, summary: Summary) -> dict[str, Entry]:
    """Each method's first seed's, unless they are all the same and so order nothing."""
    entries: dict[str, Entry] = {}
    for method in sorted(summary.methods, key=lambda method: method.listing.role != "candidate"):
        key = method.runs[0].difficulty if method.runs else None
        entry = store.get("difficulties", key) if key else None
        if entry and np.ptp(entry.array("difficulty")):
            entries.setdefault(entry.meta["name"], entry)
    return dict(list(entries.items())[:MAX_RANKINGS])


def _reopen(store: Store, facts: StudyFacts) -> Data | None:
    """The study's rows, if the store still holds them, and they are still split as they were."""
    source = store.get("data", facts.source) if facts.source else None
    noise = store.get("labels", facts.noise) if facts.noise else None
    if source is None or (facts.noise and noise is None):
        return None
    try:
        data = Data.split(Corpus.open(source), **facts.splits)
        data = data.relabelled(noise.array("labels")) if noise else data
    except ValueError:  # An earlier release split them otherwise.
        return None
    return data if data.key == facts.data_key else None
