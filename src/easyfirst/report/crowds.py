"""CIFT's results: each arm against its control, in a table and in the poster's plots."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from easyfirst.crowd.irt import Scale
from easyfirst.digests import digest
from easyfirst.report.charts import BROKEN_LINES, COLOURS, Line, LineChart, padded
from easyfirst.report.tables import formatted, intervals, seeds
from easyfirst.results.differences import differences, distinct_names
from easyfirst.results.studies import grouped
from easyfirst.statistics.judging import judge
from easyfirst.store import Entry, Store

METRICS = {  # name: (in words, +1 if more is better, format)
    "accuracy": ("accuracy on the crowd's held-out rows, %", 1, ".2f"),
    "cross_entropy": ("cross-entropy to the crowd, nats", -1, ".3f"),
    "calibration_error": ("expected calibration error, points", -1, ".2f"),
    "test_accuracy": ("test accuracy, %", 1, ".2f"),
    "train_accuracy": ("training accuracy, %", 1, ".2f"),
    "ability": ("ability on the held-out scale", 1, ".2f"),
}
PLOTTED = ("train_accuracy", "test_accuracy", "accuracy", "ability")
DELTAS = ("delta", "delta_low", "delta_high")
COLUMNS = [
    *("crowd", "base_rows", "metric", "arm", "seeds", "value"),
    *("control", "delta", "delta_low", "delta_high", "verdict", "p_holm", "failed_seeds"),
]

BINS = 15


def measurements(arm: Entry) -> dict[str, np.ndarray]:
    """For each metric, the terms that it is the mean of."""
    right = {name: arm.array(name).argmax(1) == arm.array(f"{name}_labels") for name in ("crowd", "test", "train")}
    log_probabilities, items = arm.array("crowd").astype(np.float64), arm.array("items")
    terms = {
        "accuracy": 100.0 * right["crowd"],
        "cross_entropy": -(arm.array("crowd_shares") * log_probabilities).sum(1),
        "calibration_error": 100 * calibration_terms(np.exp(log_probabilities.max(1)), right["crowd"]),
        "train_accuracy": 100.0 * right["train"],
    }
    if not np.array_equal(arm.array("test_labels"), arm.array("crowd_labels")):  # Else they are the same rows.
        terms["test_accuracy"] = 100.0 * right["test"]
    return terms | ({"ability": ability_terms(Scale(*items), right["crowd"])} if items.size else {})


class Arm:
    def __init__(self, name: str, entries: list[Entry]) -> None:
        self.name, self.is_control = name, entries[0].meta["arm"].startswith("none")
        self.again: int = entries[0].meta["phase"].get("again", 0)
        self.seeds = {entry.meta["seed"]: measurements(entry) for entry in entries if not entry.meta["diverged"]}
        self.failed = len(entries) - len(self.seeds)

    def terms(self, metric: str) -> dict[int, np.ndarray]:
        return {seed: measured[metric] for seed, measured in self.seeds.items()}


@dataclass
class Trial:
    """The arms that share a base model, a crowd and a way to fine-tune."""

    name: str
    entries: list[Entry]

    @property
    def meta(self) -> dict:
        return self.entries[0].meta

    @cached_property
    def arms(self) -> list[Arm]:
        """Each control, followed by the arms that it is the control of."""
        groups = list(grouped(self.entries, lambda entry: digest(entry.meta["arm"], entry.meta["phase"])).values())
        labels, phases = ([group[0].meta[field] for group in groups] for field in ("arm", "phase"))
        names = distinct_names(labels, differences(labels, phases), [group[0].key for group in groups])
        return sorted(map(Arm, names, groups), key=lambda arm: (arm.again, not arm.is_control, arm.name))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each metric and arm."""
        measured = {metric for arm in self.arms for terms in arm.seeds.values() for metric in terms}
        rows = [row for metric in METRICS if metric in measured for row in self._rows(metric)]
        return pd.DataFrame(rows, columns=COLUMNS).assign(crowd=self.name, base_rows=self.meta["base_rows"])

    def main_table(self) -> pd.DataFrame:
        parts = []
        for metric, rows in self.table.groupby("metric", sort=False):
            words, _, digits = METRICS[str(metric)]
            change, low, high = (formatted(rows[name], f"{{:+{digits}}}") for name in DELTAS)
            cells = {
                "arm": rows["arm"],
                "seeds": seeds(rows),
                "value": formatted(rows["value"], f"{{:{digits}}}"),
                "change": change,
                "interval": intervals(low, high),
                "verdict": rows["verdict"],
            }
            parts.append(pd.DataFrame(cells).set_axis(pd.Index([words] * len(rows), name="measure")))
        return pd.concat(parts) if parts else pd.DataFrame({"arm": ["Every seed diverged."]})

    def _rows(self, metric: str) -> Iterator[dict]:
        controls = {arm.again: arm.name for arm in self.arms if arm.is_control}
        pairs = [(arm.name, controls[arm.again]) for arm in self.arms if not arm.is_control and arm.again in controls]
        groups = {"test_accuracy": "test_groups", "train_accuracy": "train_groups"}.get(metric, "crowd_groups")
        judgements = judge(
            {arm.name: arm.terms(metric) for arm in self.arms},
            pairs,
            higher_is_better=METRICS[metric][1] > 0,
            step=100 if metric.endswith("accuracy") else 0,
            groups=self.entries[0].array(groups) if groups in self.entries[0] else None,
        )
        for arm in self.arms:
            control = controls.get(arm.again, arm.name)
            value = np.mean([terms.mean() for terms in arm.terms(metric).values()] or np.nan)
            row = {"metric": metric, "arm": arm.name, "seeds": len(arm.seeds), "failed_seeds": arm.failed}
            row |= {"value": value, "control": control, "verdict": "control" if arm.is_control else "no verdict"}
            if change := judgements.get((arm.name, control)):
                row |= {"delta": change.delta, "delta_low": change.low, "delta_high": change.high}
                row |= {"verdict": change.verdict, "p_holm": change.p_holm}
            yield row


def load_trials(store: Store, current_code: Mapping[str, dict] | None = None) -> list[Trial]:
    """Each trial has the arms of its newest code, unless `current_code` gives another for its key."""
    groups = []
    for key, arms in grouped(store.entries("arms"), lambda arm: arm.meta["trial"]).items():
        newest = max(arms, key=lambda arm: arm.meta.get("finished", 0)).meta.get("code")
        code = (current_code or {}).get(key, newest)
        same_code = [arm for arm in arms if arm.meta.get("code") == code]
        trusts_any_code = not same_code or "reuse" in (code or {})
        groups.append(sorted(arms if trusts_any_code else same_code, key=lambda arm: arm.meta["seed"]))
    metas = [group[0].meta for group in groups]
    names = [f"{meta['name']}, {meta['base_rows']:,} base rows" for meta in metas]
    differing = differences(names, [meta["design"] for meta in metas])
    trials = map(Trial, distinct_names(names, differing, [meta["trial"] for meta in metas]), groups)
    return sorted(trials, key=lambda trial: (trial.meta["name"], trial.meta["base_rows"], trial.name))


def series(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    """The trials that differ only in their number of base rows, by a key."""
    found: dict[str, list[Trial]] = {}
    for trial in trials:
        found.setdefault(digest(trial.meta["source"], trial.meta["design"]), []).append(trial)
    return found


def base_size_charts(trials: Sequence[Trial]) -> list[LineChart]:
    """The poster's plots: each arm's accuracies and ability against the size of the base set."""
    table = pd.concat([trial.table for trial in trials]).sort_values("base_rows", kind="stable")
    if table["base_rows"].nunique() < 2:
        return []
    first_phases = sorted({arm.replace("_again", "") for arm in table["arm"]})
    charts = []
    for metric in [name for name in PLOTTED if name in set(table["metric"])]:
        measured, lines = table[table["metric"] == metric].dropna(subset="value"), []
        for arm, rows in measured.groupby("arm"):
            name = str(arm)
            colour = COLOURS[first_phases.index(name.replace("_again", "")) % len(COLOURS)]
            dashes = BROKEN_LINES["dashed" if "_again" in name else "solid"]
            lines.append(Line(name, colour, dashes, rows["base_rows"].to_numpy(float), rows["value"].to_numpy(float)))
        limits = padded(measured["value"].to_numpy(float))
        charts.append(LineChart("base rows", METRICS[metric][0], lines, limits, log_x=True))
    return charts


def calibration_terms(confidence: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A number a row, whose mean is the expected calibration error over equal bins."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    gaps = confidence - right
    sign_of_bin = np.sign(np.bincount(bins, gaps))  # A bin's error is the absolute value of the sum of its gaps.
    return sign_of_bin[bins] * gaps


def ability_terms(scale: Scale, right: np.ndarray) -> np.ndarray:
    """A number an item, whose mean is the ability: each item's pull on it, so that intervals count the items' luck."""
    found = scale.abilities(right)
    pulls = found.error**2 * scale.discrimination * (right - scale.probability(found.mean)[0])
    return found.mean + len(right) * (pulls - pulls.mean())
