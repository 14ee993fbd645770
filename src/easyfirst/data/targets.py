"""A source's labels, read for a task: as classes, as numbers or as sets of labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.checks import one_of
from easyfirst.data import label_sets
from easyfirst.data.columns import find_column, origin
from easyfirst.data.corpus import CLASSIFICATION, MULTILABEL, REGRESSION, TASKS
from easyfirst.data.labels import (
    CHOOSE,
    declared_classes,
    is_missing,
    label_names,
    number_classes,
    read_labels,
    refuse_missing,
    untrained_note,
)
from easyfirst.data.numerals import decimal_marks, number_reading
from easyfirst.data.task_inference import inferred_task
from easyfirst.messages import InputError


@dataclass(frozen=True)
class Targets:
    labels: np.ndarray  # As `Corpus.labels` has them
    classes: list[str]
    notes: list[str]


def read_targets(
    tables: Mapping[str, pa.Table],
    indices: Mapping[str, np.ndarray],
    label_columns: Sequence[str],
    task: str | None,
    classes: Sequence[str] = (),
    numbers_classes: bool = True,
) -> Targets:
    """The labels of all the tables' rows. The training table comes first.

    Args:
        tables: A table for each split.
        indices: For each split, its rows' positions in the user's file.
        label_columns: One column, or a column of 0 and 1 for each label.
        task: One of TASKS. With None, it is inferred.
        classes: The classes that come first, in this order.
        numbers_classes: Whether 0, 1, 2 and so on, however many, are taken to be the numbers of classes.
    """
    if task is not None:
        one_of(task, "task", list(TASKS))
    if len(label_columns) > 1:
        if task not in (None, MULTILABEL):
            raise InputError(f"task={task} takes one data.label_column, not {len(label_columns)}. Name one.")
        return _several(label_sets.flags_of_columns(tables, indices, label_columns), len(tables["train"]))

    name, source = label_columns[0], origin(tables["train"])
    where = f"In {source}, {name!r}"
    declared = declared_classes(tables["train"], name)
    cells = [label_names(table[find_column(table, name, CHOOSE)]) for table in tables.values()]
    if label_sets.are_lists(cells[0]) and (task != CLASSIFICATION or _holds_lists(tables["train"], name)):
        if task not in (None, MULTILABEL):
            raise InputError(f"{where} holds lists, which task={task} cannot learn. Set task=multilabel.")
        for split, own in zip(tables, cells, strict=True):
            refuse_missing(tables[split], split, indices[split][(own == "").to_numpy(bool)], name)
        task = MULTILABEL
    elif task is None:
        task = CLASSIFICATION if declared or classes else inferred_task(tables["train"], name, numbers_classes)

    if task == REGRESSION:
        return _values(tables, indices, name)
    if task == MULTILABEL:
        for split, own in zip(tables, cells, strict=True):
            refuse_missing(tables[split], split, indices[split][(is_missing(own) & (own != "")).to_numpy(bool)], name)
        found = label_sets.flags_of_cells(pd.concat(cells, ignore_index=True), declared, where)
        return _several(found, len(tables["train"]))
    labels = read_labels(tables, indices, name)
    training = np.arange(len(labels)) < len(tables["train"])
    return Targets(*number_classes(labels, training, classes or declared, name, source))


def _holds_lists(table: pa.Table, name: str) -> bool:
    return bool(pa.types.is_nested(table[find_column(table, name, CHOOSE)].type))


def _several(found: label_sets.LabelSets, training_rows: int) -> Targets:
    flags, classes, notes = found
    if not flags[:training_rows].any():
        raise InputError("No training row has any label. Check that data.label_column names the labels.")
    untrained = np.flatnonzero(flags.any(axis=0) & ~flags[:training_rows].any(axis=0))
    return Targets(flags, classes, [*notes, *untrained_note([classes[number] for number in untrained])])


def _values(tables: Mapping[str, pa.Table], indices: Mapping[str, np.ndarray], name: str) -> Targets:
    columns = [table[find_column(table, name, CHOOSE)] for table in tables.values()]
    reading = number_reading(columns, decimal_marks(tables.values()), f"In {origin(tables['train'])}, {name!r}")
    parts = []
    for (split, table), column in zip(tables.items(), columns, strict=True):
        numbers = reading.read(column)
        if len(misfits := np.flatnonzero(numbers.misfits)):
            raise InputError(
                f"In {origin(table)}, row {indices[split][misfits[0]]} (from 0) has {column[misfits[0]].as_py()!r} for "
                f"{name!r}, and task=regression needs {reading}. Write every label in one way and in one unit, or set "
                "task=classification."
            )
        refuse_missing(table, split, indices[split][np.isnan(numbers.values)], name)
        parts.append(numbers.values)
    if parts[0].min() == parts[0].max():
        raise InputError(
            f"In {origin(tables['train'])}, {name!r} is {parts[0][0]:g} in every training row, so there is nothing "
            "to learn. Check that data.label_column names the labels."
        )
    notes = [f"The labels are read as {reading}."] if reading.unit or reading.thousands else []
    return Targets(np.concatenate(parts), [], notes)
