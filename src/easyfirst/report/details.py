"""What the page shows of a study besides its scores: the difficulties, and example rows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from easyfirst.data.dataset import Corpus, Data
from easyfirst.digests import digest
from easyfirst.report.examples import extremes, ranked_rows
from easyfirst.report.summary import Summary
from easyfirst.results.listing import StudyFacts
from easyfirst.results.record import RunRecord
from easyfirst.results.studies import MethodRuns
from easyfirst.store import Entry, Store

MAX_RANKINGS = 16


@dataclass(frozen=True)
class Details:
    """It holds copies, and so outlives a temporary store.

    Attributes:
        difficulties: By ranking, the best candidate's first.
        members: Where there is only one ranking, and it is an ensemble: its members' losses.
        data_map: From `dynamics.map_coordinates`, where some ranking recorded it.
        examples: Each class's easiest and hardest rows by the first ranking, if the store still holds the data.
        row_tables: The tables of training rows that are written beside the page, by name.
        whose_flags: A sentence that says which method and seed the table of flagged rows is of.
    """

    difficulties: dict[str, np.ndarray] = field(default_factory=dict)
    members: dict[str, np.ndarray] = field(default_factory=dict)
    data_map: np.ndarray | None = None
    examples: list[dict] = field(default_factory=list)
    row_tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    whose_flags: str = ""


@dataclass(frozen=True)
class StoredDetails:
    """What a study's `Details` are read from. Finding that is quick, and reading it is not.

    Attributes:
        rankings: The difficulties, by ranking.
        corpus: The study's rows, if the store still holds them.
        noise: The labels that were made wrong on purpose, if any were and the store still holds them.
        source: The name of the file or folder that the latest run was given, if any.
        audited: The method whose first seed's audit is among the rankings, if there is one.
    """

    facts: StudyFacts
    rankings: dict[str, Entry]
    corpus: Entry | None
    noise: Entry | None
    source: str
    audited: MethodRuns | None = None

    @classmethod
    def find(cls, store: Store, summary: Summary) -> Self:
        facts, rankings = summary.facts, _rankings(store, summary)
        if not rankings:
            return cls(facts, {}, None, None, "")
        corpus = store.get("data", facts.source) if facts.source else None
        noise = store.get("labels", facts.noise) if facts.noise else None
        latest = max((run for method in summary.methods for run in method.runs), key=lambda run: run.finished)
        source = Path(str(latest.config.get("data", {}).get("path") or "")).name
        audit = _audit(rankings)
        audited = next(
            (each for each in _candidates_first(summary) if audit and audit.key in _evidence(each.runs[0])), None
        )
        return cls(facts, rankings, corpus, noise, source, audited)

    @property
    def key(self) -> str:
        """It changes whenever `load` would give something else."""
        entries = [*self.rankings.values(), self.corpus, self.noise]
        return digest([entry and entry.checksum for entry in entries], self.source)

    def load(self) -> Details:
        entries = list(self.rankings.values())
        if not entries:
            return Details()
        first = entries[0]
        difficulties = {name: entry.copy_of("difficulty") for name, entry in self.rankings.items()}
        losses: Any = first.array("members")[:MAX_RANKINGS] if len(entries) == 1 and "members" in first else []
        members = {f"member {place}": np.array(loss) for place, loss in enumerate(losses) if np.ptp(loss)}
        data_map = next((entry.copy_of("map") for entry in entries if "map" in entry), None)
        data = self._data()
        examples = extremes(data, first.array("difficulty"), self.source) if data else []
        whose_flags = _whose_flags(self.audited) if self.audited else ""
        return Details(difficulties, members, data_map, examples, self._row_tables(data, difficulties), whose_flags)

    def _row_tables(self, data: Data | None, difficulties: dict[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        """Without the data, only an audit's own record says which rows it is about."""
        tables = {}
        if audit := _audit(self.rankings):
            if data:
                tables["flagged"] = _flagged(ranked_rows(data, audit.copy_of("difficulty")), audit)
            elif "index" in audit:
                rows = pd.DataFrame({part: audit.copy_of(part) for part in ("index", "difficulty")})
                tables["flagged"] = _flagged(rows, audit)
        if data:
            rows = ranked_rows(data, np.zeros(len(data.train))).filter(["index", "label", "file"])
            tables["difficulties"] = rows.assign(**{f"difficulty_{name}": own for name, own in difficulties.items()})
        return tables

    def _data(self) -> Data | None:
        """The study's rows, if the store still holds them, and they are still split as they were."""
        if self.corpus is None or (self.facts.noise and self.noise is None):
            return None
        try:
            data = Data.split(Corpus.open(self.corpus), **self.facts.splits)
            data = data.with_noise(self.noise) if self.noise else data
        except ValueError:  # An earlier release split them otherwise.
            return None
        return data if self.facts.data_key in (data.key, data.rows_key) else None


def _audit(rankings: dict[str, Entry]) -> Entry | None:
    return next((entry for entry in rankings.values() if "flagged" in entry), None)


def _whose_flags(method: MethodRuns) -> str:
    if method.listing.study.folds:
        return f"They are the flags of {method.name} on the first fold. Each fold has an audit of its own."
    if len({run.audit for run in method.runs}) > 1:
        return (
            f"They are the flags of seed {method.runs[0].seed} of {method.name}. Each other seed has an audit of its "
            "own, which flags as many rows, but not quite the same ones."
        )
    return f"They are the flags behind every run of {method.name}."


def _candidates_first(summary: Summary) -> list[MethodRuns]:
    """The methods that were trained. Only the first fold's training rows are shown."""
    trained = [method for method in summary.methods if method.runs_by_fold[0]]
    return sorted(trained, key=lambda method: method.listing.role != "candidate")


def _flagged(rows: pd.DataFrame, audit: Entry) -> pd.DataFrame:
    flagged = rows[audit.copy_of("flagged")].sort_values("difficulty", ascending=False, kind="stable")
    return flagged.rename(columns={"difficulty": "probability_wrong"})


def _rankings(store: Store, summary: Summary) -> dict[str, Entry]:
    """Each method's first seed's, unless they are all the same and so order nothing."""
    entries: dict[str, Entry] = {}
    for method in _candidates_first(summary):
        for key in _evidence(method.runs_by_fold[0][0]):
            entry = store.get("difficulties", key)
            if entry and np.ptp(entry.copy_of("difficulty")):
                entries.setdefault(entry.meta["name"], entry)
    return dict(list(entries.items())[:MAX_RANKINGS])


def _evidence(run: RunRecord) -> list[str]:
    """The keys of its difficulties and of its audit."""
    return [key for key in (run.difficulty, run.audit) if key]
