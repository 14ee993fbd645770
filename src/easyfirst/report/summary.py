"""One study's table, and its verdict in words."""

from functools import cached_property
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from easyfirst.report.results import MethodRuns, StudyRuns
from easyfirst.report.statistics import Estimate, judged, verdicts

COLUMNS = [
    *("data", "method", "seeds", "updates", "accuracy", "max_test_accuracy", "delta", "delta_low", "delta_high"),
    *("verdict", "baseline", "p_holm", "detectable", "accuracy_low", "accuracy_high", "macro_f1"),
    *("updates_to_baseline", "total_updates", "total_seconds", "failed_seeds", "published"),
]


def published() -> pd.DataFrame:
    """Table 1 of Kesgin & Amasyali (2022): the maximum on the test set, by method and data set."""
    with files("easyfirst.report").joinpath("published.csv").open() as file:
        return pd.read_csv(file, index_col="method")


def gain(method: MethodRuns, baseline: MethodRuns) -> Estimate:
    """In points of accuracy, over the seeds that both have."""
    return Estimate.paired(method.correct, baseline.correct, step=100)


def macro_f1(labels: np.ndarray, predictions: np.ndarray) -> float:
    """Over the classes that are in the test set or predicted, as scikit-learn takes it."""
    appearances = np.bincount(np.concatenate([labels, predictions]))
    hits = np.bincount(labels[labels == predictions], minlength=len(appearances))
    return float(np.mean(200 * hits[appearances > 0] / appearances[appearances > 0]))


def is_curriculum(method: MethodRuns) -> bool:
    settings = method.settings
    return "ranking" in settings and not _blind(settings) and not settings.get("hard_first")


def _blind(settings: dict[str, Any]) -> str:
    """The name of the method's ranking, if that knows nothing about the rows."""
    module, _, name = settings["ranking"].get("_target_", "").rpartition(".")
    return name if module.endswith(".baselines") and "dynamic" not in settings else ""


def controls_for(curriculum: MethodRuns, methods: list[MethodRuns]) -> list[MethodRuns]:
    """The uniform ranking at its pacing, its own hard-first twin, and vanilla with a learning-rate schedule."""
    own = curriculum.settings

    def is_control(other: dict[str, Any]) -> bool:
        if "ranking" not in other:
            return bool(other["schedule"])
        paced_alike = all(other.get(name) == own.get(name) for name in ("pacing", "schedule", "budget"))
        return other == own | {"hard_first": True} or (paced_alike and _blind(other) == "uniform")

    return [method for method in methods if is_control(method.settings)]


class Summary:
    def __init__(self, study: StudyRuns, baseline: MethodRuns | None) -> None:
        self.study, self.baseline = study, baseline
        self.methods = sorted(
            study.methods, key=lambda method: (method is not baseline, -method.accuracies.mean(), method.name)
        )
        self.curricula = [method for method in self.methods if is_curriculum(method) and method is not baseline]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each method: the baseline, then the rest from the best down."""
        rows, paper = {method.name: self._row(method) for method in self.methods}, published()
        if self.baseline:
            rows[self.baseline.name] |= {"verdict": "baseline", "delta": 0.0}
            gains = {method.name: gain(method, self.baseline) for method in self.methods[1:]}
            rows |= {name: rows[name] | cells for name, cells in judged(gains).items()}
        table, bounded = pd.DataFrame(rows.values(), columns=COLUMNS), ["delta_low", "delta_high", "detectable"]
        table[bounded] = table[bounded].clip(-100, 100)  # Two seeds can give an interval wider than what is possible.
        if (data := self.study.meta["names"]["data"]) in paper:
            table["published"] = table["method"].map(paper[data])
        return table

    @property
    def caption(self) -> str:
        meta = self.study.meta
        rows = ", ".join(f"{count:,} {split}" for split, count in meta["data"]["rows"].items() if count)
        rows += " rows" + (f"; {wrong:.1%} of training labels wrong" if (wrong := meta["data"].get("wrong")) else "")
        return f"{rows}; model {meta['names']['model']}; vanilla's length is {meta['settings']['epochs']} epochs"

    @cached_property
    def sentences(self) -> list[str]:
        """The verdict first."""
        lost = [
            f"{m.failed} of the seeds of {m.name} diverged, and count in no figure." for m in self.methods if m.failed
        ]
        lost += [f"Every seed of {name} diverged." for name in self.study.lost]
        if not self.baseline:
            return ["No verdict: the baseline has not been trained with these settings.", *lost]
        if not self.curricula:
            return ["No verdict: no curriculum has been trained with these settings.", *lost]
        rows = self.table.set_index("method").loc[[method.name for method in self.curricula]]
        if (rows["verdict"] == "no verdict").all():
            return ["No verdict: one seed cannot tell a gain from luck. Use more, such as seeds=[0,1,2,3,4].", *lost]
        # A confirmed gain comes before a larger one that is not.
        order = ["helps", "inconclusive", "hurts", "no verdict"]
        best = min(self.curricula, key=lambda method: order.index(rows["verdict"][method.name]))
        row = rows.loc[best.name]
        interval = f"95% interval {row.delta_low:+.2f} to {row.delta_high:+.2f}"
        size = f"{row.delta:+.2f} points against {self.baseline.name} ({interval})"
        reach = f"could have confirmed a gain of about {row.detectable:.1f} points or more"
        if row.detectable > 100 - self.baseline.accuracies.mean():
            reach = "are too few to confirm any gain that is still possible; more seeds would narrow the interval"
        than = "" if self.baseline.name == "vanilla" else f", compared with {self.baseline.name}"
        opening = {
            "helps": [f"A curriculum helps{than}.", f"The best, {best.name}, gives {size}."],
            "hurts": [f"The curricula hurt{than}.", f"Even the best, {best.name}, gives {size}."],
            "inconclusive": [
                f"Inconclusive: no curriculum is shown to help{than}.",
                f"The best, {best.name}, gives {size}. These seeds and test rows {reach}.",
            ],
        }
        return [*opening[row.verdict], self._against_controls(best), *lost]

    def _against_controls(self, best: MethodRuns) -> str:
        # The best was picked by these same test rows, so every curriculum's comparisons count in the correction.
        pairs = [(method, control) for method in self.curricula for control in controls_for(method, self.methods)]
        found = zip(pairs, verdicts([gain(*pair) for pair in pairs]), strict=True)
        outcomes = {control.name: verdict for (method, control), verdict in found if method is best}
        if not outcomes:
            return "Its controls have not been trained; `easyfirst compare` trains them."
        if set(outcomes.values()) == {"helps"}:
            return f"It beats its controls: {', '.join(outcomes)}."
        verbs = {
            "helps": "beats",
            "hurts": "loses to",
            "inconclusive": "cannot be told from",
            "no verdict": "shares too few seeds with",
        }
        groups = {verb: [name for name in outcomes if outcomes[name] == verdict] for verdict, verb in verbs.items()}
        details = "; ".join(f"it {verb} {', '.join(names)}" for verb, names in groups.items() if names)
        return f"It is not shown to beat all its controls: {details}."

    def _row(self, method: MethodRuns) -> dict[str, Any]:
        scorers = {key: cost for run in method.runs for key, cost in run.meta["scorers"].items()}
        costs = [*scorers.values(), *(run.meta["cost"] for run in method.runs)]
        low, high = np.clip(Estimate.of(np.array(list(method.correct.values()))).interval, 0, 100)
        target = self.baseline.accuracies.mean() if self.baseline else np.inf
        reached = method.curves("updates").mean(0).round()[method.curves("test_accuracy").mean(0) >= target - 1e-4]
        return {
            "data": self.study.name,
            "method": method.name,
            "seeds": len(method.runs),
            "updates": method.updates,
            "accuracy": method.accuracies.mean(),
            "accuracy_low": low,
            "accuracy_high": high,
            "max_test_accuracy": method.max_test_accuracy,
            "macro_f1": np.mean([macro_f1(run.array("labels"), run.array("predictions")) for run in method.runs]),
            "verdict": "no verdict",
            "baseline": self.baseline.name if self.baseline else "",
            "updates_to_baseline": reached[0] if len(reached) else np.nan,
            "total_updates": sum(cost["updates"] for cost in costs),
            "total_seconds": sum(cost["seconds"] for cost in costs),
            "failed_seeds": method.failed,
        }
