"""Whether a study's seeds take turns at several test folds, and the rows of each."""

from dataclasses import replace
from typing import Any

import numpy as np

from easyfirst.data.corpus import TEST
from easyfirst.messages import InputError
from easyfirst.statistics.folds import SMALL
from easyfirst.study.metric_choice import MetricChoice
from easyfirst.study.source import StudyData

USUAL_FOLDS, MOST_FOLDS = 5, 20
MOST_UNEVEN = 1.25  # The largest fold over the smallest, where folds were not asked for


def checked_folds(count: Any) -> int:
    if type(count) is not int or not 1 <= count <= MOST_FOLDS:
        raise InputError(f"folds={count} must be a whole number from 2 to {MOST_FOLDS}, or 1 for a single test split.")
    return count


def in_folds(rows: StudyData, count: Any, metric: MetricChoice) -> list[StudyData]:
    """The rows, split anew for each fold. With "auto", that is done for a small source that divides well."""
    if count != "auto":
        return [rows] if checked_folds(count) == 1 else _split(rows, count)
    corpus = rows.data.corpus
    if len(corpus.table) > SMALL or TEST in corpus.column("split"):
        return [rows]
    try:
        folds = _split(rows, USUAL_FOLDS)
        metric.tasks([each.data for each in folds], corpus.classes)
    except InputError:  # Some fold has too few groups, or lacks a class that the metric needs.
        return [rows]
    sizes = [len(each.data.test) for each in folds]
    has_several_groups = all(np.ptp(corpus.together[each.data.test]) for each in folds)
    return folds if has_several_groups and max(sizes) <= MOST_UNEVEN * min(sizes) else [rows]


def _split(rows: StudyData, count: int) -> list[StudyData]:
    splits = replace(rows.splits, folds=count)
    return [replace(rows, data=data, splits=splits) for data in splits.of_each_fold(rows.data.corpus)]
