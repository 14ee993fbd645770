"""Columns that a model must not learn from: identifiers, and copies of the label.

Throughout, `values` has a column's number, or its category's number, for each training row. A gap is NaN.
"""

import re

import numpy as np
import pandas as pd

from easyfirst.data.columns import UNNAMED

ENOUGH_ROWS = 20  # With fewer, chance alone makes a column look like either.
FEW_VALUES = 20  # A column called type_id, with no more values than this, holds categories.
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_])|[a-z](Id|ID)$")
ROW_NAME = re.compile(r"(?i)(^|[\W_])(index|idx|key|no|nr|number|row|code)\.?$")  # But a price index is an amount.


def is_identifier(name: str, values: np.ndarray, is_category: bool) -> bool:
    """Whether a column names rows, or things such as patients. In a file sorted by label, that gives the label away."""
    filled = values[~np.isnan(values)]
    if (filled != filled.round()).any():
        return False
    distinct = len(pd.unique(filled))
    if ID_NAME.search(name.strip()) or name.strip() in UNNAMED:
        return distinct > min(FEW_VALUES, len(filled) / 2)
    if len(filled) < ENOUGH_ROWS or distinct < 0.95 * len(filled):
        return False
    if is_category or ROW_NAME.search(name.strip()):
        return True
    steps = np.diff(filled)
    counts_rows = np.ptp(filled) < 2 * len(filled)
    return bool(counts_rows or (steps > 0).all())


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
    label_sets = pd.util.hash_pandas_object(pd.DataFrame(labels), index=False).to_numpy()
    return _same_classes(codes, label_sets)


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
