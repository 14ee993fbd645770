"""One study's table, which is the rows of `summary.csv`, and what made its runs."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from easyfirst.data.exports import slug
from easyfirst.report.advice import Advice
from easyfirst.report.caveats import gain_seeds, own_interval
from easyfirst.results.record import RunRecord
from easyfirst.results.studies import MethodRuns
from easyfirst.results.verdict import Verdict
from easyfirst.statistics.folds import Folds
from easyfirst.tasks import TASKS
from easyfirst.tasks.formula import ACCURACY, Answers
from easyfirst.tasks.metrics import FORMULAS

COLUMNS = [
    *("data", "method", "seeds", "updates", "accuracy", "max_test_accuracy", "delta", "delta_low", "delta_high"),
    *("verdict", "baseline", "p_holm", "detectable", "accuracy_low", "accuracy_high", "macro_f1"),
    *("updates_to_baseline", "total_updates", "total_seconds", "failed_seeds", "published"),
    *("metric", "value", "value_low", "value_high", "role", "paired_seeds", "margin", "rate"),
    *("seed_numbers", "command", "commit", "versions"),  # `with_provenance` fills these in.
    "paired_seed_numbers",
]
NOT_VERSIONS = {"command", "commit", "device", "devices", "threads", "precision"}


@cache
def published() -> pd.DataFrame:
    """Table 1 of Kesgin & Amasyali (2022): the maximum on the test set, by method and data set."""
    with files("easyfirst.report").joinpath("published.csv").open() as file:
        return pd.read_csv(file, index_col="method")


def anchor(name: str, key: str) -> str:
    """Names a study in links, in file names and in LaTeX's labels. It stays the same when other studies are added."""
    return f"{slug(name)}-{slug(key)[:6]}"


class Summary:
    """What the report says of one study.

    `shown` names the methods to show beside the baseline; by default, all. Those left out still count in the
    correction for several comparisons, so choosing the rows never changes a verdict.
    """

    def __init__(self, verdict: Verdict, shown: Collection[str] | None = None) -> None:
        self.verdict, self.study, self.baseline = verdict, verdict.study, verdict.baseline
        self.facts, self.metric = verdict.study.facts, verdict.study.facts.metric
        self.methods = [
            method
            for method in verdict.methods
            if shown is None or method is self.baseline or {method.name, method.listing.name} & set(shown)
        ]
        self.anchor = anchor(self.facts.name, self.facts.key)
        self.advice = Advice(verdict, self.methods)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each method: the baseline, and then the rest from the best down.

        After COLUMNS come the settings in which studies or methods of one name differ.
        """
        rows = [self._row(method) for method in self.methods]
        settings = list(dict.fromkeys(name for row in rows for name in row if name not in COLUMNS))
        table = pd.DataFrame(rows, columns=COLUMNS + settings)
        if self.metric.is_percent:  # Two seeds can give an interval wider than what is possible.
            in_points = ["delta_low", "delta_high", "detectable"]
            table[in_points] = table[in_points].clip(-100, 100)
        if self.facts.name in (paper := published()):
            table["published"] = table["method"].map(paper[self.facts.name])
        return table

    @property
    def caption(self) -> str:
        facts = self.facts
        parts = [", ".join(f"{count:,} {split}" for split, count in facts.sizes.items() if count) + " rows"]
        if facts.folds:
            parts[0] += f", which are tested in {len(facts.folds)} folds"
        if facts.wrong_labels:
            splits = "training and validation" if facts.noise_validation else "training"
            parts.append(f"{facts.wrong_labels:.1%} of {splits} labels wrong")
        if facts.settings:
            epochs = facts.settings["epochs"]
            length = "1 epoch" if epochs == 1 else f"{epochs} epochs"
            parts += [f"model {facts.model}", f"vanilla's length is {length}"]
        return "; ".join(parts)

    def _row(self, method: MethodRuns) -> dict[str, Any]:
        low, high = own_interval(method.finished, self.metric, self.study.folds)
        row = {
            "data": self.study.name,
            "method": method.name,
            "role": "baseline" if method is self.baseline else method.listing.role,
            "seeds": len(method.finished),
            "failed_seeds": method.failed,
            "metric": self.metric.name,
            "value": method.means.mean(),
            "value_low": low,
            "value_high": high,
            "rate": method.listing.rate or np.nan,
        }
        if self.metric.name == "accuracy":
            row |= {"accuracy": row["value"], "accuracy_low": low, "accuracy_high": high}
        differing = {
            f"setting.{name}" if name in COLUMNS else name: value
            for name, value in (self.study.differences | method.differences).items()
        }
        return row | self._against_baseline(method) | self._from_records(method) | differing

    def _against_baseline(self, method: MethodRuns) -> dict[str, Any]:
        cells: dict[str, Any] = {"baseline": self.baseline.name if self.baseline else "", "verdict": "no verdict"}
        if method is self.baseline:
            return cells | {"verdict": "baseline", "delta": 0.0}
        if gain := self.verdict.gains.get(method.name):
            cells |= {"verdict": gain.verdict, "delta": gain.delta, "delta_low": gain.low, "delta_high": gain.high}
            cells |= {"p_holm": gain.p_holm, "detectable": gain.detectable, "paired_seeds": gain.seeds}
            cells["paired_seed_numbers"] = ", ".join(map(str, gain_seeds(self.verdict, method)))
            cells["margin"] = self.verdict.margin
        return cells

    def _from_records(self, method: MethodRuns) -> dict[str, Any]:
        """What only our own runs can tell. Scores that a user brought have no costs, and no curves."""
        if not method.runs:
            return {}
        costs = [*method.scorer_costs, *(run.cost for run in method.runs)]
        curves = method.curves(f"test_{self.metric.name}")
        cells: dict[str, Any] = {
            "updates": method.updates,
            "total_updates": sum(cost.updates for cost in costs),
            "total_seconds": sum(cost.seconds for cost in costs),
        }
        if self.baseline:
            ahead = self.metric.sign * (np.nanmean(curves, axis=0) - self.baseline.means.mean())
            reached = np.nanmean(method.curves("updates"), axis=0).round()[ahead >= -1e-4]
            cells["updates_to_baseline"] = reached[0] if len(reached) else np.nan
        if TASKS[self.facts.task].has_classes:
            cells |= _about_classes(method.runs, self.study.folds)
        return cells


def _about_classes(runs: list[RunRecord], folds: Folds) -> dict[str, Any]:
    """Accuracy and macro-F1, whatever the study's metric. They are of the epoch that the metric chose."""
    classes = 1 + max(int(max(run.labels.max(), run.predictions.max())) for run in runs)
    answers = [Answers(run.labels, run.predictions, classes) for run in runs]
    scores = {run.seed: FORMULAS["accuracy"].row_scores(each) for run, each in zip(runs, answers, strict=True)}
    low, high = own_interval(scores, ACCURACY, folds)
    return {
        "accuracy": np.mean([own.mean() for own in scores.values()]),
        "accuracy_low": low,
        "accuracy_high": high,
        "max_test_accuracy": np.mean([max(run.history["test_accuracy"]) for run in runs]),
        "macro_f1": np.mean([FORMULAS["macro_f1"].value(each) for each in answers]),
    }


def with_provenance(summary: Summary) -> pd.DataFrame:
    """The rows of `summary.csv`, each with what made its own method's runs."""
    found = [_recorded([method]) for method in summary.methods]
    columns = {"seed_numbers": "seeds", "command": "command", "commit": "commit", "versions": "versions"}
    return summary.table.assign(**{column: ["; ".join(own[fact]) for own in found] for column, fact in columns.items()})


def provenance(summary: Summary) -> dict[str, list[str]]:
    """The commands, seeds, commits, versions and hardware. Each has several values where the runs differ in it."""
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
