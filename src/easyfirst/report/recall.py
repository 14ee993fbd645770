"""Each class's recall under each method: a gain on the whole can hide a class that is lost."""

import numpy as np
import pandas as pd

from easyfirst.report.summary import Summary
from easyfirst.report.tables import methods_by_role
from easyfirst.study.record import RunRecord

FEW_ROWS = 30  # With fewer, a recall's 95% interval can reach past ±18 points.


def recall_rows(summary: Summary) -> pd.DataFrame:
    """The rows of `recall.csv`. It is empty for regression, and for scores without predictions."""
    rows = []
    for method in methods_by_role(summary):
        if not method.runs or not (names := _class_names(summary, method.runs[0])):
            continue
        counts = [_counts(run, len(names)) for run in method.runs]
        found = np.mean([own for own, _ in counts], axis=0)
        for name, own_found, size in zip(names, found, counts[0][1], strict=True):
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
