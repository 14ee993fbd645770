"""Columns that a model must not learn from: identifiers, the label in disguise, and what our own exports add.

Throughout, `values` has a column's number, or its category's number, for each training row. A gap is NaN.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from easyfirst.data.columns import UNNAMED
from easyfirst.data.repeats import label_codes

ENOUGH_ROWS = 20  # With fewer, chance alone makes a column look like either.
FEW_VALUES = 20  # A column called type_id, with no more values than this, holds categories.
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_])|[a-z](Id|ID)$")
ROW_NAME = re.compile(r"(?i)(^|[\W_])(index|idx|key|no|nr|number|row|code|ticket)\.?$")  # Only if all are distinct
SCALE_NAME = re.compile(r"(?i)(^|[\W_])(year|month|week|day|hour|time|age|rank)s?([\W_]|$)")  # These count up too.
AUDIT_COLUMNS = {"suggested_label", "alternative_label", "probability_wrong", "review_order", "row_key"}


@dataclass(frozen=True)
class Fixes:
    """How a user overrules a decision about a column: by settings in a command, or by arguments in Python.

    These end the notes. All but `ignore` and `group` are whole sentences.
    """

    keep: str
    retype: str
    texts: str
    ignore: str
    group: str
    regroup: str
    uncopy: str


IN_SETTINGS = Fixes(
    keep="To learn from one, name it in data.kept_columns.",
    retype="Or name the column in data.categorical_columns or data.ignored_columns.",
    texts="For texts, use data=text.",
    ignore="name it in data.ignored_columns",
    group="name the column in data.group_column",
    regroup="data.group_column names another column, or false for none.",
    uncopy="If they are not, name the dates in data.kept_columns.",
)
IN_PYTHON = Fixes(
    keep="To learn from every column, give an array of numbers, such as pd.get_dummies(inputs).to_numpy(float).",
    retype='Or convert the column with astype("category"), or drop it.',
    texts="For texts, give their column alone.",
    ignore="drop it from the DataFrame",
    group="give the column as groups=",
    regroup="groups= gives other groups, or a number for each row for none.",
    uncopy="If they are not, give the dates as numbers.",
)


def exported_columns(names: Sequence[str]) -> list[str]:
    """Those of a file's columns that `audit`, `score` or `predict` added. They were worked out from the labels.

    A plain name, such as `difficulty`, counts only where it stands as its export has it.

    >>> exported_columns(["index", "label", "difficulty", "slope"]), exported_columns(["difficulty", "index", "label"])
    (['index', 'difficulty'], [])
    """
    header, added, index, label = f",{','.join(names)},", [], "index", "label,"
    if (AUDIT_COLUMNS - {"row_key"}) & set(names):
        # An audit puts source_ before any column that it finds under one of its own names, such as an earlier audit's.
        prefix = "(source_)*" if "source_probability_wrong" in names else ""
        plain = "index", "label", "flagged", "reviewed_label", "clean_label"
        added += [prefix + name for name in (*AUDIT_COLUMNS, *plain)]
        index, label = "source_index", ""
    if f",{index},{label}difficulty," in header:
        added += [index, "clean_label", r"difficulty(_seed_\d+)?"]
    if f",{index},prediction," in header:
        added += [index, "prediction", "probability_.+"]
    return [name for name in names if any(re.fullmatch(pattern, name) for pattern in added)]


def is_identifier(name: str, values: np.ndarray, is_category: bool, labels: np.ndarray) -> bool:
    """Whether a column names rows, or things such as patients. In a file sorted by label, that gives the label away."""
    filled = values[~np.isnan(values)]
    if (filled != filled.round()).any():
        return False
    distinct = len(pd.unique(filled))
    if ID_NAME.search(name.strip()) or name.strip() in UNNAMED:
        return distinct > min(FEW_VALUES, len(filled) / 2)
    if len(filled) < ENOUGH_ROWS or distinct < 0.95 * len(filled):
        return False
    if is_category:
        return True
    if SCALE_NAME.search(name):
        return False
    counts_rows = np.ptp(filled) < 2 * distinct
    steps = np.diff(filled)
    is_sorted = max(np.mean(steps >= 0), np.mean(steps <= 0)) >= 0.98
    return bool(ROW_NAME.search(name.strip()) or counts_rows or (is_sorted and orders_classes(values, labels)))


def orders_classes(values: np.ndarray, labels: np.ndarray, is_date: bool = False) -> bool:
    """Whether the classes lie in a few unbroken runs, once the rows are sorted by a column of many numbers.

    A few dates will do, and the runs may be more broken, since one day's rows have no order.
    """
    few, broken = (2, 0.15) if is_date else (FEW_VALUES, 0.03)
    filled = np.flatnonzero(~np.isnan(values))
    if labels.dtype.kind == "f" or len(pd.unique(values[filled])) <= few:
        return False
    shuffled = np.random.default_rng(0).permutation(filled)  # The file's order must not break the ties.
    classes = label_codes(labels)[shuffled]
    changes = np.count_nonzero(np.diff(classes[np.argsort(values[shuffled], kind="stable")]))
    by_chance = np.count_nonzero(np.diff(classes))
    return bool(by_chance >= ENOUGH_ROWS and changes <= max(classes.max(), broken * by_chance) < by_chance / 4)


def marks_a_class(values: np.ndarray, is_category: bool, labels: np.ndarray) -> bool:
    """Whether a column is filled for one class alone, or for all but one, as the day on which a customer left is."""
    if labels.dtype.kind == "f":
        return False
    empty = np.isnan(values)
    if is_category and not empty.any() and values.max() >= FEW_VALUES / 2:
        empty = values == np.bincount(values.astype(int)).argmax()  # A word such as "never" stands in for the gaps.
    if not empty.any():
        return False
    return _only_in_one_class(~empty, labels, least=0.25) or _only_in_one_class(empty, labels, least=0.9)


def _only_in_one_class(marked: np.ndarray, labels: np.ndarray, least: float) -> bool:
    """Whether the `marked` rows are at least this share of a class, and next to none of the others."""
    if labels.ndim == 2:
        inside = labels[:, labels[marked].sum(axis=0).argmax()] > 0
    else:
        inside = labels == np.bincount(labels[marked]).argmax()
    share, strays = marked[inside].mean(), np.count_nonzero(marked & ~inside)
    by_chance = share * np.count_nonzero(~inside)  # The strays, if the other classes were marked as often
    enough = min(marked.sum(), by_chance) >= ENOUGH_ROWS / 2
    return bool(enough and share >= least and strays <= 0.02 * min(marked.sum(), by_chance))


def copies_label(values: np.ndarray, is_category: bool, labels: np.ndarray) -> bool:
    """Whether a column is the label in other words, or in other units. `labels` are as `Corpus.labels` has them."""
    filled = ~np.isnan(values)
    if filled.sum() < max(ENOUGH_ROWS, len(values) / 2):
        return False
    values, labels = values[filled], labels[filled]
    if labels.dtype.kind == "f":
        return not is_category and _same_amounts(values, labels)
    codes = pd.factorize(values)[0]
    if labels.ndim == 1:
        return _same_classes(codes, labels)
    if codes.max() == 1 and any(_same_classes(codes, flags) for flags in labels.T):
        return True
    return _same_classes(codes, label_codes(labels))


def _same_classes(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether each class has a value of its own, in nearly all of its rows. A few labels may have been corrected."""
    classes, names = pd.factorize(labels)
    if not 2 <= len(names) <= codes.max() + 1 <= 2 * len(names):
        return False
    counts = pd.DataFrame({"class": classes, "code": codes}).value_counts()
    usual = counts[~counts.index.get_level_values("class").duplicated()]  # The commonest code of each class
    shares = usual.to_numpy() / np.bincount(classes)[usual.index.get_level_values("class")]
    return bool(usual.index.get_level_values("code").is_unique and shares.mean() >= 0.99)


def _same_amounts(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the two are nearly always equal, or never disagree on the order of two rows, as a logarithm does not."""
    telling = labels != np.median(labels)  # Two columns that are both mostly zero are not copies for that.
    if telling.any() and np.mean(values[telling] == labels[telling]) >= 0.95:
        return True
    distinct_labels = len(pd.unique(labels))
    if distinct_labels < 3 or len(pd.unique(values)) < min(10, distinct_labels):
        return False
    return _rise_together(values, labels) or _rise_together(values, -labels)


def _rise_together(values: np.ndarray, labels: np.ndarray) -> bool:
    by_value = labels[np.lexsort((labels, values))]
    return bool((np.diff(by_value) >= 0).all())
