"""A study's rows from Python objects: arrays, tensors and torch Datasets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.utils.data import ConcatDataset, IterableDataset

from easyfirst.component import Component
from easyfirst.data.batches import ArrayRows, DatasetRows, Rows
from easyfirst.data.collated import CollatedRows, Collation
from easyfirst.data.columns import examples
from easyfirst.data.corpus import SPLITS, TEST, TRAIN, Corpus, labelled_table
from easyfirst.data.inputs import Inputs, ModelInputs
from easyfirst.data.labels import Labels
from easyfirst.data.repeats import content_hashes
from easyfirst.messages import InputError
from easyfirst.seeding import seed_everything
from easyfirst.statistics.groups import checked_groups

READ_AGAIN = 100  # Rows of a Dataset, to see whether it is random
NOT_FINITE = "Row {} of {} has a NaN or an infinity among its inputs. Fill it in first."
DIFFER_IN_SHAPE = "The labels of {} differ in shape. For several labels, give a 0 or 1 for each class."
UNCHECKED = (
    "The Dataset of {} gives another input each time that a row is read, so copies of a training row among the other "
    "rows could not be looked for. The results hold only if there are none."
)


@dataclass(frozen=True)
class GivenRows:
    """One split, or several laid end to end.

    Attributes:
        inputs: An array, or a Dataset of (input, label).
        hashes: Of each row's input.
        shape: Of one input.
        columns: Their names, if the inputs were a DataFrame.
        is_random: Whether a Dataset transforms its rows at random.
        collation: For rows of any structure, which own_rows.py reads. They have no `shape`.
    """

    inputs: Any
    labels: np.ndarray
    hashes: np.ndarray
    shape: tuple[int, ...]
    columns: list[str] | None = None
    is_random: bool = False
    collation: Collation | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def on(self, device: torch.device) -> Rows:
        if self.collation:
            return CollatedRows(self.inputs, device, self.collation)
        kind = ArrayRows if isinstance(self.inputs, np.ndarray) else DatasetRows
        return kind(self.inputs, device)


class GivenInputs(Inputs):
    """Every model reads the rows just as they were given."""

    def __init__(self, rows: GivenRows, training_rows: np.ndarray) -> None:
        self.rows, self.training_rows = rows, training_rows

    def for_model(self, name: str, encoder: Component | None, device: torch.device) -> ModelInputs:
        rows = self.rows.on(device)
        if self.rows.collation:
            return ModelInputs(rows, {"collated": True}, key="collated")
        facts = {"shape": self.rows.shape, "floats": next(rows.batches(np.arange(1), 1)).is_floating_point()}
        facts |= {"columns": self.rows.columns}
        return ModelInputs(rows, facts, key=str(facts))

    def training_inputs(self) -> np.ndarray:
        if self.rows.collation:
            return np.fromiter((self.rows.inputs[row] for row in self.training_rows.tolist()), object)
        return next(self.rows.on(torch.device("cpu")).batches(self.training_rows, len(self.training_rows))).numpy()


def read_splits(splits: Mapping[str, Any]) -> dict[str, GivenRows]:
    """The columns of any DataFrames are matched by name with those of "train"."""
    train, read = splits["train"], {}
    for name, given in splits.items():
        if is_pair(given) and is_pair(train):
            inputs = with_columns(given[0], column_names(train[0]), f"The inputs of {name}")
            has_several_labels = isinstance(train[1], pd.DataFrame) and train[1].shape[1] > 1
            label_names = column_names(train[1]) if has_several_labels else None
            given = inputs, with_columns(given[1], label_names, f"The labels of {name}")
        read[name] = read_split(given, name)
    return read


def read_split(given: Any, name: str) -> GivenRows:
    """From `(X, y)`, or from a map-style Dataset of `(x, y)`."""
    if is_pair(given):
        shared_index(X=given[0], y=given[1])
        rows = _from_arrays(as_array(given[0]), label_array(given[1], name), name)
        rows = replace(rows, columns=column_names(given[0]))
    elif is_dataset(given):
        rows = _from_dataset(given, name)
    else:
        raise InputError(
            f"{name} must be (X, y), or a map-style Dataset of (x, y), not {type(given).__name__}. "
            "For a DataLoader, give its .dataset."
        )
    if rows.labels.ndim > 2:
        raise InputError(f"The labels of {name} have shape {rows.labels.shape}. Give [row], or [row, class].")
    return rows


def joined(splits: dict[str, GivenRows]) -> GivenRows:
    parts = list(splits.values())
    if len({part.shape for part in parts}) > 1:
        shapes = ", ".join(f"{part.shape} in {name}" for name, part in splits.items())
        raise InputError(f"All the inputs must have one shape, but they have {shapes}.")
    if len({part.labels.shape[1:] for part in parts}) > 1:
        shapes = ", ".join(f"{part.labels.shape} in {name}" for name, part in splits.items())
        raise InputError(f"The labels must have the same columns in every split, but their shapes are {shapes}.")
    inputs: Any
    if all(isinstance(part.inputs, np.ndarray) for part in parts):
        inputs = np.concatenate([part.inputs for part in parts])
    else:
        inputs = ConcatDataset([_as_dataset(part) for part in parts])
    labels, hashes = np.concatenate([part.labels for part in parts]), np.concatenate([part.hashes for part in parts])
    return GivenRows(inputs, labels, hashes, parts[0].shape, parts[0].columns)


def corpus_of(
    splits: dict[str, GivenRows],
    labels: np.ndarray,
    classes: Sequence[Any],
    score_repeats: bool,
    groups: Any = None,
    task: str = "",
    likeness: np.ndarray | None = None,
) -> Corpus:
    """`labels` are for all the splits' rows: places in `classes`, floats, or [row, class] of 0 and 1.

    `groups` are the user's, for the test rows, or for all if there are none. Without a `task`, the labels show which
    it is. `likeness` is equal for copies of one row, where their hashes may not be.
    """
    columns = {
        "split": np.concatenate([np.full(len(rows), SPLITS.index(name), np.uint8) for name, rows in splits.items()]),
        "index": np.concatenate([np.arange(len(rows)) for rows in splits.values()]),
        "hash": np.concatenate([rows.hashes for rows in splits.values()]),
    }
    if score_repeats:  # No row is then like any other.
        columns["likeness"] = np.arange(len(labels))
    elif likeness is not None:
        columns["likeness"] = likeness
    if groups is not None:
        columns["group"] = _groups(groups, columns["split"], TEST if "test" in splits else TRAIN)
    random = [name for name, rows in splits.items() if rows.is_random]
    is_unchecked = random and len(splits) > 1 and not score_repeats
    notes = (UNCHECKED.format(" and ".join(random)),) if is_unchecked else ()
    table = labelled_table(columns, Labels(task, labels, list(classes)))
    return Corpus(table, [str(name) for name in classes], notes=notes)


def _groups(given: Any, splits: np.ndarray, split: int) -> np.ndarray:
    """They are for one split. Any other row stands alone."""
    own_groups, is_grouped = checked_groups(given), splits == split
    if len(own_groups) != is_grouped.sum():
        rows = f"{is_grouped.sum():,} {SPLITS[split]} rows"
        raise InputError(f"groups= has {len(own_groups):,} values. Give one for each of the {rows}.")
    groups = len(splits) + np.arange(len(splits))
    groups[is_grouped] = own_groups
    return groups


def is_pair(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2


def is_dataset(given: Any) -> bool:
    """Whether `given[number]` is a row."""
    is_indexed = hasattr(given, "__getitem__") and hasattr(given, "__len__")
    return is_indexed and not isinstance(given, IterableDataset | Mapping | pd.DataFrame | str)


def _from_arrays(inputs: np.ndarray, labels: np.ndarray, name: str) -> GivenRows:
    if inputs.dtype.kind not in "biuf":
        raise InputError(f"The inputs of {name} must be numbers, and are of type {inputs.dtype}. Encode them first.")
    if inputs.ndim == 0 or labels.ndim == 0 or len(inputs) != len(labels) or not len(labels):
        raise InputError(
            f"{name} has inputs of shape {inputs.shape} and labels of shape {labels.shape}. Give one a row."
        )
    if inputs.dtype.kind == "f":
        inputs = inputs.astype(np.float32, copy=False)
        if not np.isfinite(inputs).all():
            row = np.flatnonzero(~np.isfinite(inputs.reshape(len(inputs), -1)).all(axis=1))[0]
            raise InputError(NOT_FINITE.format(row, name))
    return GivenRows(inputs, labels, content_hashes(row.tobytes() for row in inputs), inputs.shape[1:])


def _from_dataset(dataset: Any, name: str) -> GivenRows:
    """One pass finds the labels. It is seeded, so that the same transforms give the same hashes."""
    seed_everything(0, cuda=False)
    labels, shapes = [], set()

    def input_bytes(row: int) -> bytes:
        item = dataset[row]
        if not isinstance(item, tuple | list) or len(item) != 2 or not isinstance(item[0], torch.Tensor | np.ndarray):
            raise InputError(
                f"Each item of {name} must be (x, y), where x is a tensor or an array. Item {row} is not. For rows of "
                "another structure, give collate_fn=."
            )
        labels.append(as_array(item[1]))
        if labels[-1].shape != labels[0].shape:
            raise InputError(DIFFER_IN_SHAPE.format(name))
        shapes.add(tuple(item[0].shape))
        values = as_array(item[0])
        if not np.isfinite(values).all():
            raise InputError(NOT_FINITE.format(row, name))
        return values.tobytes()

    hashes = content_hashes(map(input_bytes, range(len(dataset))))
    if len(shapes) != 1:
        raise InputError(
            f"The inputs of {name} must have one shape, and have {sorted(shapes)[:3]}. Resize or pad them, or "
            "give collate_fn=."
        )
    again = content_hashes(as_array(dataset[row][0]).tobytes() for row in range(min(len(dataset), READ_AGAIN)))
    is_random = not np.array_equal(again, hashes[:READ_AGAIN])
    return GivenRows(dataset, label_array(np.stack(labels), name), hashes, shapes.pop(), is_random=is_random)


def _as_dataset(rows: GivenRows) -> Any:
    is_array = isinstance(rows.inputs, np.ndarray)
    return list(zip(rows.inputs, rows.labels, strict=True)) if is_array else rows.inputs


def label_array(given: Any, name: str) -> np.ndarray:
    """A single column is one label a row. Python objects, as in a pandas column of text, become text."""
    if isinstance(given, list | tuple | pd.Series) and len({np.shape(label) for label in given}) > 1:
        raise InputError(DIFFER_IN_SHAPE.format(name))
    labels = as_array(np.array(given, object) if isinstance(given, list | tuple) and _has_text(given) else given)
    is_missing = ~np.isfinite(labels) if labels.dtype.kind == "f" else pd.isna(labels)
    if labels.ndim and is_missing.any():
        row = np.argwhere(is_missing)[0, 0]
        raise InputError(f"Row {row} of {name} has the label {labels[row]}. Label it, or leave it out.")
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    return np.array(labels.tolist()) if labels.dtype == object else labels


def _has_text(values: Sequence[Any]) -> bool:
    """NumPy would then turn a NaN beside it into the text "nan"."""
    return any(isinstance(value, str) for value in values)


def as_array(values: Any) -> np.ndarray:
    """Of a tensor on any device, or of anything that NumPy takes. NumPy has no bfloat16."""
    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    return (values.float() if values.dtype == torch.bfloat16 else values).to_dense().numpy(force=True)


def column_names(values: Any) -> list[str] | None:
    """None for all but a DataFrame whose columns have been named."""
    is_named = isinstance(values, pd.DataFrame) and not isinstance(values.columns, pd.RangeIndex)
    return [str(name) for name in values.columns] if is_named else None


def with_columns(values: Any, wanted: Sequence[str] | None, what: str) -> Any:
    """A DataFrame with its columns in the wanted order. Where either side has no names, the order is trusted."""
    found = column_names(values)
    if wanted is None or found is None or found == list(wanted):
        return values
    if sorted(found) != sorted(wanted) or len(set(found)) < len(found):
        odd = sorted(set(found) ^ set(wanted)) or [name for name in found if found.count(name) > 1]
        raise InputError(
            f"{what} must have the training rows' columns, once each, and differ in {examples(odd, 10)}. Rename or "
            "drop those, or give .to_numpy() to match the columns by position."
        )
    return values.iloc[:, [found.index(name) for name in wanted]]


def shared_index(**arguments: Any) -> pd.Index | None:
    """The index of the first argument that comes from pandas. None if there is none, or if it only counts the rows.

    Rows are paired by position, so other indexes are refused. A fresh one, as scaling leaves, passes if no pairing by
    index is possible.
    """
    indexes = {name: each.index for name, each in arguments.items() if isinstance(each, pd.DataFrame | pd.Series)}
    if not indexes:
        return None
    (first, index), *others = indexes.items()
    for name, other in others:
        if len(other) != len(index) or other.equals(index):  # Another length has an error of its own.
            continue
        if index.isin(other).all() or not (_counts_rows(index) or _counts_rows(other)):
            raise InputError(
                f"{first} and {name} have different indexes, so their rows may not belong together. To match them by "
                f"index, give {name}.loc[{first}.index]. If they are in one order, give {name}.set_axis({first}.index)."
            )
    return None if _counts_rows(index) else index


def _counts_rows(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))
