"""CIFT's results: each arm against its control, in a table and in the poster's plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from easyfirst.crowd.irt import Scale
from easyfirst.report.results import distinct_names, grouped
from easyfirst.report.statistics import Estimate, verdicts
from easyfirst.report.tables import formatted, intervals
from easyfirst.store import Entry, Store, digest

BINS = 15
METRICS = {  # name: (in words, +1 if more is better, format)
    "accuracy": ("accuracy on the crowd's held-out rows, %", 1, ".2f"),
    "cross_entropy": ("cross-entropy to the crowd, nats", -1, ".3f"),
    "calibration_error": ("expected calibration error, points", -1, ".2f"),
    "test_accuracy": ("test accuracy, %", 1, ".2f"),
    "train_accuracy": ("training accuracy, %", 1, ".2f"),
    "ability": ("ability on the held-out scale", 1, ".2f"),
}


def calibration_terms(confidence: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A number a row, whose mean is the expected calibration error over equal bins, so that it pairs like the rest."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return np.sign(np.bincount(bins, confidence - right))[bins] * (confidence - right)


def ability_terms(scale: Scale, right: np.ndarray) -> np.ndarray:
    """A number an item, whose mean is the ability: each item's pull on it, so that intervals count the items' luck."""
    found = scale.abilities(right)
    pulls = found.error**2 * scale.discrimination * (right - scale.probability(found.mean)[0])
    return found.mean + len(right) * (pulls - pulls.mean())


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


@dataclass
class Trial:
    """The arms that share a base model, a crowd and a way to fine-tune."""

    name: str
    entries: list[Entry]

    @property
    def meta(self) -> dict:
        return self.entries[0].meta

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each metric and arm. An arm that trains on the base rows again is held against none_again."""
        groups = grouped(self.entries, lambda arm: digest(arm.meta["arm"], arm.meta["phase"]))
        metas = [group[0].meta for group in groups]
        names = distinct_names(
            [m["arm"] for m in metas], [m["phase"] for m in metas], [group[0].key for group in groups]
        )
        controls = {
            meta["phase"].get("again"): name
            for name, meta in zip(names, metas, strict=True)
            if meta["arm"].startswith("none")
        }
        seeds = {
            name: {arm.meta["seed"]: measurements(arm) for arm in group if not arm.meta["diverged"]}
            for name, group in zip(names, groups, strict=True)
        }
        against = {
            name: controls.get(meta["phase"].get("again"), name) for name, meta in zip(names, metas, strict=True)
        }
        failed = {name: len(group) - len(seeds[name]) for name, group in zip(names, groups, strict=True)}
        order = sorted(names, key=lambda name: (against[name], name != against[name], name))
        found = {metric for arm in seeds.values() for terms in arm.values() for metric in terms}
        rows = [row for metric in METRICS if metric in found for row in _rows(metric, order, seeds, against)]
        table = pd.DataFrame(
            rows, columns=["metric", "arm", "seeds", "value", "control", "delta", "delta_low", "delta_high", "verdict"]
        )
        table.insert(0, "crowd", self.name)
        table.insert(1, "base_rows", self.meta["base_rows"])
        return table.assign(failed_seeds=table["arm"].map(failed))

    def readable(self) -> pd.DataFrame:
        parts = []
        for metric, rows in self.table.groupby("metric", sort=False):
            words, _, digits = METRICS[str(metric)]
            cells = {
                "metric": [words] + [""] * (len(rows) - 1),
                "arm": rows["arm"],
                "seeds": formatted(rows["seeds"], "{}")
                + formatted(rows["failed_seeds"].replace(0, np.nan), " ({:.0f} diverged)"),
                "value": formatted(rows["value"], f"{{:{digits}}}"),
                "change": formatted(rows["delta"], f"{{:+{digits}}}"),
                "95% interval": intervals(rows["delta_low"], rows["delta_high"], f"{{:+{digits}}}"),
                "verdict": rows["verdict"],
            }
            parts.append(pd.DataFrame(cells))
        return pd.concat(parts) if parts else pd.DataFrame({"metric": ["Every seed diverged."]})


def _rows(metric: str, arms: list[str], seeds: dict[str, dict], against: dict[str, str]) -> list[dict]:
    rows, changes = {}, {}
    for arm in arms:
        own, control = seeds[arm], seeds[against[arm]]
        value = np.mean([terms[metric].mean() for terms in own.values()] or np.nan)
        rows[arm] = {
            "metric": metric,
            "arm": arm,
            "seeds": len(own),
            "value": value,
            "control": against[arm],
            "verdict": "control",
        }
        if arm != against[arm]:
            ours, theirs = ({seed: terms[metric] for seed, terms in side.items()} for side in (own, control))
            changes[arm] = Estimate.paired(ours, theirs, step=100 * metric.endswith("accuracy"))
    for (arm, change), verdict in zip(
        changes.items(), verdicts(list(changes.values()), METRICS[metric][1]), strict=True
    ):
        rows[arm] |= dict(zip(("delta_low", "delta_high"), change.interval, strict=True)) | {
            "delta": change.mean,
            "verdict": verdict,
        }
    return list(rows.values())


def load_trials(store: Store) -> list[Trial]:
    groups = grouped(store.entries("arms"), lambda arm: arm.meta["trial"])
    metas = [group[0].meta for group in groups]
    names = [f"{meta['name']}, {meta['base_rows']:,} base rows" for meta in metas]
    names = distinct_names(names, [meta["design"] for meta in metas], [meta["trial"] for meta in metas])
    return sorted(
        map(Trial, names, groups), key=lambda trial: (trial.meta["name"], trial.meta["base_rows"], trial.name)
    )


def series(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    """The trials that differ only in their number of base rows, by a key."""
    found: dict[str, list[Trial]] = {}
    for trial in trials:
        found.setdefault(digest(trial.meta["source"], trial.meta["design"]), []).append(trial)
    return found


def base_size_figure(trials: Sequence[Trial]) -> Figure | None:
    """The poster's plots: each arm's accuracies and ability against the size of the base set."""
    table = pd.concat([trial.table for trial in trials])
    if table["base_rows"].nunique() < 2:
        return None
    metrics = [
        name for name in ("train_accuracy", "test_accuracy", "accuracy", "ability") if name in set(table["metric"])
    ]
    figure = Figure((9.5, 3 * -(-len(metrics) // 2)), layout="constrained")
    for place, metric in enumerate(metrics, 1):
        axes = figure.add_subplot(-(-len(metrics) // 2), 2, place, xscale="log", xlabel="base rows")
        axes.set_title(METRICS[metric][0], fontsize=9.5)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter("")
        for arm, rows in table[table["metric"] == metric].groupby("arm"):
            axes.plot(
                rows["base_rows"], rows["value"], "o--" if "_again" in str(arm) else "o-", markersize=3, label=arm
            )
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    return figure
