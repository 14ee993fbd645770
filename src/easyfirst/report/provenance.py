"""What made a study's runs: the commands, seeds, commits and versions. Older runs recorded only some of these."""

from collections.abc import Iterable, Sequence

import pandas as pd

from easyfirst.report.summary import Summary
from easyfirst.study.results import MethodRuns

NOT_VERSIONS = {"command", "commit", "device", "devices", "threads", "precision"}


def with_provenance(summary: Summary) -> pd.DataFrame:
    """The rows of `summary.csv`, each with what made its own method's runs."""
    found = [_recorded([method]) for method in summary.methods]
    columns = {"seed_numbers": "seeds", "command": "command", "commit": "commit", "versions": "versions"}
    return summary.table.assign(**{column: ["; ".join(own[fact]) for own in found] for column, fact in columns.items()})


def provenance(summary: Summary) -> dict[str, list[str]]:
    """Each fact has several values where the runs differ in it."""
    return {fact: values or ["not recorded"] for fact, values in _recorded(summary.methods).items()}


def provenance_lines(summary: Summary) -> list[str]:
    return [f"{fact}: {value}" for fact, values in provenance(summary).items() for value in values]


def _recorded(methods: Sequence[MethodRuns]) -> dict[str, list[str]]:
    environments = [run.environment for method in methods for run in method.runs]
    return {
        "command": _distinct(environment.get("command") for environment in environments),
        "seeds": _seeds(methods),
        "commit": _distinct(environment.get("commit") for environment in environments),
        "versions": _distinct(map(_versions, environments)),
        "hardware": _distinct(map(_hardware, environments)),
    }


def _seeds(methods: Sequence[MethodRuns]) -> list[str]:
    """They are given method by method only where the methods differ."""
    names_by_seeds: dict[str, list[str]] = {}
    for method in methods:
        seeds = [f"{seed} (diverged)" if scores is None else str(seed) for seed, scores in method.scores.items()]
        names_by_seeds.setdefault(", ".join(seeds), []).append(method.name)
    if len(names_by_seeds) == 1:
        return list(names_by_seeds)
    return [f"{seeds} for {', '.join(names)}" for seeds, names in names_by_seeds.items()]


def _versions(environment: dict) -> str:
    return ", ".join(f"{name} {version}" for name, version in environment.items() if name not in NOT_VERSIONS)


def _hardware(environment: dict) -> str | None:
    if "device" not in environment:
        return None
    return f"{environment['devices']} × {environment['device']}, in {environment['precision']}"


def _distinct(values: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(value for value in values if value))
