"""Telling the task from the training rows' labels. Where it is not plain, the user must say."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.checks import one_of
from easyfirst.data.columns import find_column, origin
from easyfirst.data.labels import (
    CHOOSE,
    SEPARATORS,
    LabelColumns,
    Labels,
    are_lists,
    label_names,
    separator_in,
    split_cells,
)
from easyfirst.data.readers.numerals import are_slips, decimal_marks, number_reading
from easyfirst.messages import InputError, say
from easyfirst.tasks import TASKS, Classification, Multilabel, Regression, Task

FEW = 20  # Up to this many whole numbers are classes, as ratings are.
MANY = 1_000  # More whole numbers than this are amounts, unless they number classes.


def read_columns(columns: LabelColumns, task: str | None, numbers_classes: bool = True) -> Labels:
    """The labels in a user's file.

    Args:
        columns: Where they are.
        task: One of TASKS. With None, it is inferred.
        numbers_classes: Whether 0, 1, 2 and so on, however many, are taken to be the numbers of classes.
    """
    if task is not None:
        return replace(TASKS[one_of(task, "task", TASKS)].read(columns), task=task)
    if len(columns.names) > 1 or are_lists(columns.cells["train"]):
        return Multilabel.read(columns)
    if columns.declared or columns.first_classes:
        return Classification.read(columns)
    return _task_of_column(columns.tables["train"], columns.name, numbers_classes).read(columns)


def read_array(given: np.ndarray, outputs: int, task: str | None) -> Labels:
    """The labels given in Python, for a model with this many outputs. With no `task`, those two say which."""
    if task is not None:
        return TASKS[one_of(task, "task", TASKS)].from_array(given, outputs)
    if given.ndim == 2:
        if np.isin(given, [0, 1]).all() and (given.sum(axis=1) == 1).all():
            raise InputError(
                "Every row has just one of its labels set, so they look one-hot. Give y.argmax(1) for one class a "
                "row, or say task='multilabel'."
            )
        return Multilabel.from_array(given, outputs)
    if outputs > 1:
        return Classification.from_array(given, outputs)
    if len(np.unique(given)) == 2:
        raise InputError(
            "The labels have two values, and the model has one output. Give it an output for each class, or say "
            "task='regression'."
        )
    return Regression.from_array(given, outputs)


def _task_of_column(table: pa.Table, label_column: str, numbers_classes: bool = True) -> type[Task]:
    """The task of a column that holds no lists.

    >>> _task_of_column(pa.table({"stars": [1, 5, 4, 5]}), "stars").name
    'classification'
    >>> _task_of_column(pa.table({"score": [1.0, 4.5, 3.2]}), "score").name
    'regression'
    >>> _task_of_column(pa.table({"mood": ["joy", "fear", "joy|fear"]}), "mood").name
    'multilabel'
    """
    column = find_column(table, label_column, CHOOSE)
    where = f"In {origin(table)}, {column!r}"
    labels = label_names(table[column])
    distinct = pd.Series(labels[labels != ""].unique())
    numbers = number_reading([table[column]], decimal_marks([table]), where).read(table[column])
    values = numbers.values[~np.isnan(numbers.values)]

    # A few words among numbers are slips, which are reported once the labels are read. A separator is no slip.
    words = labels[numbers.misfits]
    have_units = len(words) > 0 and words.str.contains(r"[^\d\s,;|]").all() and words.str.contains(r"\d").all()
    if have_units and are_slips(table[column].filter(numbers.misfits), values):
        return Regression  # Amounts in two units, such as $800 K and $1.2 M, are no classes.
    if not len(values) or len(words) > len(values) / 10 or separator_in(words):
        return _task_of_names(distinct, where)
    with_comma = distinct[distinct.str.fullmatch(r"\d+,(\d\d?|\d{4,})")]
    if len(with_comma) and decimal_marks([table.drop_columns(column)]) != {","}:
        raise InputError(
            f"{where} has labels such as {with_comma.iloc[0]!r}, which may be a number with a decimal comma, or two "
            "labels. Set task=regression or task=multilabel."
        )
    if (values != values.round()).any():
        return Regression
    if distinct.str.fullmatch(r"0\d+").any():  # Codes, such as 007
        return Classification
    return _task_of_whole_numbers(values, where, numbers_classes)


def _task_of_whole_numbers(values: np.ndarray, where: str, numbers_classes: bool) -> type[Task]:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= FEW:
        return Classification
    low, high = distinct[0], distinct[-1]
    counts_up = low <= 1 and len(distinct) >= 0.9 * (high - low + 1)  # A sample may lack a few of its classes.
    if counts_up and numbers_classes and low >= -1:
        say(f"{where} is read as {len(distinct):,} numbered classes. If it is an amount, set task=regression.")
        return Classification
    # An amount has a thin tail, of values that only one row has.
    has_tail = (counts == 1).mean() >= 0.2
    if not counts_up and (has_tail or len(distinct) > MANY):
        return Regression
    raise InputError(
        f"{where} has {len(distinct):,} distinct whole numbers, from {low:,.0f} to {high:,.0f}, which may be amounts "
        "or the codes of classes. Set task=regression or task=classification."
    )


def _task_of_names(distinct: pd.Series, where: str) -> type[Task]:
    """Names with a separator are several labels if their parts are labels too, and one if few names share a part."""
    if separator_in(distinct) is None:
        return Classification
    lists = split_cells(distinct.str.replace(f"[{SEPARATORS}]", SEPARATORS[0], regex=True))
    alone = {parts[0] for parts in lists if len(parts) == 1}
    joined = pd.Series([part for parts in lists if len(parts) > 1 for part in set(parts)], dtype="string")
    if len(joined) and joined.isin(alone).mean() > 0.5:
        return Multilabel
    if not len(joined) or joined.duplicated(keep=False).mean() < 0.25:
        return Classification
    example = next(name for name, parts in zip(distinct, lists, strict=True) if len(parts) > 1)
    raise InputError(
        f"{where} has labels such as {example!r}, which may be one class or several labels. Set task=classification "
        "or task=multilabel."
    )
