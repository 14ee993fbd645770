"""A study's tables as people read them.

Each is a DataFrame of text. Where its index has a name, that holds the heading under which each row stands.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from easyfirst.report.caveats import on_seeds
from easyfirst.report.glossary import ROLES, difference_name
from easyfirst.report.phrases import number_writer, scoring_cost, waiting_controls
from easyfirst.report.summary import Summary, published
from easyfirst.results.record import RunRecord
from easyfirst.results.studies import MethodRuns

CONTROL_COLUMNS = [
    *("data", "candidate", "control", "delta", "delta_low", "delta_high"),
    *("verdict", "p_holm", "paired_seeds"),
]
FEW_ROWS = 30  # With fewer, a recall's 95% interval can reach past ±18 points.


def role_heading(summary: Summary, method: MethodRuns) -> str:
    if method is summary.baseline:
        return "Baseline"
    return "Candidates" if method.listing.role == "candidate" else "Controls"


def methods_by_role(summary: Summary) -> list[MethodRuns]:
    """The baseline, the candidates and the controls, each from the best down."""
    return sorted(summary.methods, key=lambda method: list(ROLES).index(role_heading(summary, method)))


def rows_by_role(summary: Summary) -> pd.DataFrame:
    """The rows of `summary.csv`, as numbers, in the order of `methods_by_role`."""
    methods = methods_by_role(summary)
    rows = summary.table.iloc[[summary.methods.index(method) for method in methods]]
    return rows.set_axis(pd.Index([role_heading(summary, method) for method in methods], name="role"))


def main_table(summary: Summary) -> pd.DataFrame:
    """The main table, which is narrow enough for a terminal and for an article."""
    rows = rows_by_role(summary)
    cells = {
        "method": rows["method"],
        "seeds": seeds(rows),
        summary.metric.name: _scores(summary, rows),
        **_comparison(summary, rows),
        "on seeds": pd.Series([on_seeds(summary.verdict, method) for method in methods_by_role(summary)], rows.index),
        "updates": formatted(rows["updates"], "{:,.0f}"),
    }
    return _without_empty_columns(cells)


def other_measures(summary: Summary) -> pd.DataFrame:
    rows = rows_by_role(summary)
    detectable = rows["detectable"].where(rows["verdict"] == "inconclusive")
    cells = {
        "method": rows["method"],
        "detectable": _shown(summary, detectable),
        "accuracy": formatted(rows["accuracy"].where(rows["metric"] != "accuracy"), "{:.2f}"),
        "macro-F1": formatted(rows["macro_f1"].where(rows["metric"] != "macro_f1"), "{:.2f}"),
        "max on test": formatted(rows["max_test_accuracy"], "{:.2f}"),
        "to baseline": formatted(rows["updates_to_baseline"], "{:,.0f}"),
        "cost": formatted(pd.Series(map(_seconds, methods_by_role(summary)), rows.index), "{:,.1f} s"),
    }
    return _without_empty_columns(cells)


def control_rows(summary: Summary, with_waiting: bool = False) -> pd.DataFrame:
    """Each candidate against each of its controls, as numbers. Only `controls.csv` lists those that wait for a gain."""
    verdict, rows = summary.verdict, []
    for candidate in [each for each in verdict.candidates if each in summary.methods]:
        names = {"data": summary.study.name, "candidate": candidate.name}
        for control in verdict.controls(candidate):
            row: dict = names | {"control": control.name, "verdict": "no verdict"}
            if found := verdict.against_controls.get((candidate.name, control.name)):
                row |= {"delta": found.delta, "delta_low": found.low, "delta_high": found.high}
                row |= {"verdict": found.verdict, "p_holm": found.p_holm, "paired_seeds": found.seeds}
            rows.append(row)
        if with_waiting or not waiting_controls(verdict, candidate):
            rows += [names | {"control": name, "verdict": "not run"} for name in verdict.missing_controls(candidate)]
    table = pd.DataFrame(rows, columns=CONTROL_COLUMNS)
    if summary.metric.is_percent:  # Two seeds can give an interval wider than what is possible.
        table[["delta_low", "delta_high"]] = table[["delta_low", "delta_high"]].astype(float).clip(-100, 100)
    return table


def against_controls(summary: Summary) -> pd.DataFrame:
    rows = control_rows(summary).set_index("candidate")
    cells = {"comparison": formatted(rows["control"], "against {}"), "seeds": formatted(rows["paired_seeds"], "{:.0f}")}
    return _without_empty_columns(cells | _comparison(summary, rows))


def paper_column(summary: Summary) -> dict[str, list[str]]:
    """The study's cells in `paper_table`, by their heading. Empty unless it has that paper's data and methods."""
    paper, data = published(), summary.facts.name
    if data not in paper or not summary.table["method"].isin(paper.index).any():
        return {}
    ours = formatted(summary.table.set_index("method")["max_test_accuracy"].reindex(paper.index), "{:.2f}")
    cells = ours.replace("", "not run") + " / " + formatted(paper[data], "{:.2f}")
    return {f"{summary.study.name}, {summary.facts.sizes['train']:,} rows": cells.tolist()}


def paper_table(paper_columns: Sequence[dict[str, list[str]]]) -> pd.DataFrame:
    """Table 1 of Kesgin & Amasyali (2022), with a column for each study of one of its data sets."""
    columns = {heading: cells for column in paper_columns for heading, cells in column.items()}
    return pd.DataFrame(columns, published().index).reset_index() if columns else pd.DataFrame()


def groups(cells: pd.DataFrame) -> list[tuple[str | None, list[list[str]]]]:
    """Each heading with its rows. A table without headings is one group, headed None."""
    found: dict[str | None, list[list[str]]] = {}
    for heading, row in zip(cells.index, cells.to_numpy().tolist(), strict=True):
        found.setdefault(heading if cells.index.name else None, []).append(row)
    return list(found.items())


def formatted(values: pd.Series, pattern: str) -> pd.Series:
    texts = ["" if pd.isna(value) else pattern.format(value) for value in values]
    return pd.Series(texts, values.index, dtype=str)


def intervals(low: pd.Series, high: pd.Series) -> pd.Series:
    """From the two ends, as text."""
    return pd.Series([f"{start} to {end}" if start else "" for start, end in zip(low, high, strict=True)], low.index)


def seeds(rows: pd.DataFrame) -> pd.Series:
    """Such as "5", or "4 of 5" where one diverged."""
    counts = zip(rows["seeds"], rows["failed_seeds"], strict=True)
    return pd.Series([f"{sound} of {sound + failed}" if failed else str(sound) for sound, failed in counts], rows.index)


def spread(method: MethodRuns) -> float:
    """The standard deviation of the seeds' scores. NaN for one seed."""
    return float(np.std(method.means, ddof=1)) if len(method.means) > 1 else np.nan


def _scores(summary: Summary, rows: pd.DataFrame) -> pd.Series:
    write = number_writer(summary.verdict)
    texts = []
    for mean, method in zip(rows["value"], methods_by_role(summary), strict=True):
        deviation = write(spread(method))
        texts.append(f"{write(mean)} ± {deviation}" if deviation else write(mean))
    return pd.Series(texts, rows.index, dtype=str)


def _seconds(method: MethodRuns) -> float:
    """Of one run, with the scoring of its rows."""
    if not method.runs:
        return np.nan
    return float(np.mean([run.cost.seconds for run in method.runs])) + scoring_cost(method).seconds


def _comparison(summary: Summary, rows: pd.DataFrame) -> dict[str, pd.Series]:
    delta = rows["delta"].where(rows["verdict"] != "baseline")
    low, high = (_shown(summary, rows[end], signed=True) for end in ("delta_low", "delta_high"))
    return {
        difference_name(summary): _shown(summary, delta, signed=True),
        "interval": intervals(low, high),
        "verdict": rows["verdict"],
    }


def _shown(summary: Summary, values: pd.Series, signed: bool = False) -> pd.Series:
    return pd.Series(list(map(number_writer(summary.verdict, signed), values)), values.index, dtype=str)


def _without_empty_columns(cells: dict[str, pd.Series]) -> pd.DataFrame:
    index = next(iter(cells.values())).index
    return pd.DataFrame({name: list(column) for name, column in cells.items() if any(column)}, index)


def recall_rows(summary: Summary) -> pd.DataFrame:
    """The rows of `recall.csv`: a gain on the whole can hide a class that is lost.

    It is empty for regression, and for scores without predictions.
    """
    rows = []
    for method in methods_by_role(summary):
        if not method.runs or not (names := _class_names(summary, method.runs[0])):
            continue
        by_fold = [np.mean([_counts(run, len(names)) for run in runs], axis=0) for runs in method.runs_by_fold if runs]
        for name, own_found, size in zip(names, *np.sum(by_fold, axis=0), strict=True):
            recall = 100 * own_found / size if size else np.nan
            rows.append((summary.study.name, method.name, name, int(size), recall, bool(size < FEW_ROWS)))
    return pd.DataFrame(rows, columns=["data", "method", "class", "test_rows", "recall", "too_few_rows"])


def recall_grid(rows: pd.DataFrame) -> dict | None:
    """For the page: a row for each class, with each method's recall and how far that is from the first method's."""
    if rows.empty:
        return None
    methods = list(rows["method"].unique())
    recalls = rows["recall"].to_numpy().reshape(len(methods), -1).T
    first = rows[rows["method"] == methods[0]].to_dict("records")
    classes = [
        own | {"cells": list(zip(recall, recall - recall[0], strict=True))}
        for own, recall in zip(first, recalls, strict=True)
    ]
    return {"methods": methods, "classes": classes, "few": FEW_ROWS}


def _class_names(summary: Summary, run: RunRecord) -> list[str]:
    if summary.facts.release:  # It did not record the names.
        return [f"class {number}" for number in range(int(run.labels.max()) + 1)]
    return [str(name) for name in summary.facts.classes]


def _counts(run: RunRecord, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """For each class: how many of its test rows were found, and how many there are."""
    if run.labels.ndim == 2:  # Several labels a row
        return ((run.labels > 0) & (run.predictions > 0)).sum(axis=0), (run.labels > 0).sum(axis=0)
    right = run.labels == run.predictions
    return np.bincount(run.labels[right], minlength=classes), np.bincount(run.labels, minlength=classes)
