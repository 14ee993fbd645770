"""Reading the runs of store format 1, which recorded neither their code nor their roles.

They form studies of their own, so that no run of known code is ever averaged or compared with them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from easyfirst.digests import digest
from easyfirst.results.listing import Listing, Role, StudyFacts
from easyfirst.results.record import RunRecord
from easyfirst.store import Entry
from easyfirst.tasks.formula import ACCURACY

RELEASE = "0.3.0"


def is_format_1(run: Entry) -> bool:
    return "listing" not in run.meta


def records(runs: Sequence[Entry]) -> list[RunRecord]:
    listings = [_listing(run) for run in runs]
    distinct = list({listing.runs: listing for listing in listings}.values())
    found = []
    for run, listing in zip(runs, listings, strict=True):
        if listing.role == "candidate":
            others = [other for other in distinct if other.study.key == listing.study.key]
            twin = digest(listing.settings | {"hard_first": True})
            listing = replace(listing, controls=_controls(listing, others), reversed=twin)
        scores = 100.0 * (run.array("predictions") == run.array("labels"))
        found.append(RunRecord.open(run, listing, scores))
    return found


def _listing(run: Entry) -> Listing:
    meta, data = run.meta, run.meta["data"]
    study = StudyFacts(
        key=digest(data["key"], meta["settings"]),
        name=meta["names"]["data"],
        metric=ACCURACY,
        model=meta["names"]["model"],
        settings=meta["settings"],
        sizes=data["rows"],
        guessing_score=100 * float(np.bincount(run.array("labels")).max()) / data["rows"]["test"],
        data_key=data["key"],
        source=data["source"],
        splits=data["splits"],
        noise=data.get("labels"),
        wrong_labels=data.get("wrong", 0.0),
        release=RELEASE,
    )
    settings, key = meta["method"], digest(meta["method"])
    return Listing(study, key, digest(study.key, key), meta["names"]["method"], _role(settings), settings)


def _role(settings: dict[str, Any]) -> Role:
    if "ranking" not in settings:
        return "control" if settings["schedule"] else "baseline"
    return "control" if settings.get("hard_first") or _blind_ranking(settings) else "candidate"


def _blind_ranking(settings: dict[str, Any]) -> str | None:
    """The name of the method's ranking, if that knows nothing about the rows."""
    module, _, name = settings.get("ranking", {}).get("_target_", "").rpartition(".")
    return name if module == "easyfirst.ranking.baselines" and "dynamic" not in settings else None


def _controls(candidate: Listing, others: list[Listing]) -> dict[str, str]:
    """The uniform ranking at its pacing, and vanilla with a learning-rate schedule."""
    scheduled = {
        other.key: other.name for other in others if other.settings["schedule"] and "ranking" not in other.settings
    }
    if "pacing" not in candidate.settings:
        return scheduled
    uniform = {
        other.key: other.name
        for other in others
        if _blind_ranking(other.settings) == "uniform"
        and all(other.settings[name] == candidate.settings[name] for name in ("pacing", "schedule", "budget"))
    }
    return scheduled | (uniform or {"not trained": "the uniform ranking at its pacing"})
