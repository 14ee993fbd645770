"""A study's rows from Python objects: arrays, tensors and torch Datasets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch.utils.data import ConcatDataset, IterableDataset

from easyfirst.component import Component
from easyfirst.data.batches import ArrayRows, DatasetRows, Rows
from easyfirst.data.corpus import SPLITS, Corpus, label_array
from easyfirst.data.inputs import Inputs, ModelInputs
from easyfirst.data.repeats import content_hashes
from easyfirst.messages import InputError
from easyfirst.seeding import seed_everything


@dataclass(frozen=True)
class GivenRows:
    """One split, or several laid end to end.

    Attributes:
        inputs: An array, or a Dataset of (input, label).
        hashes: Of each row's input.
        shape: Of one input.
    """

    inputs: Any
    labels: np.ndarray
    hashes: np.ndarray
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.labels)

    def on(self, device: torch.device) -> Rows:
        kind = ArrayRows if isinstance(self.inputs, np.ndarray) else DatasetRows
        return kind(self.inputs, device)


class GivenInputs(Inputs):
    """Every model reads the rows just as they were given."""

    def __init__(self, rows: GivenRows, training_rows: np.ndarray) -> None:
        self.rows, self.training_rows = rows, training_rows

    def for_model(self, name: str, encoder: Component | None, device: torch.device) -> ModelInputs:
        rows = self.rows.on(device)
        facts = {"shape": self.rows.shape, "floats": next(rows.batches(np.arange(1), 1)).is_floating_point()}
        return ModelInputs(rows, facts, key=str(facts))

    def training_inputs(self) -> np.ndarray:
        return next(self.rows.on(torch.device("cpu")).batches(self.training_rows, len(self.training_rows))).numpy()


def read_split(given: Any, name: str) -> GivenRows:
    """From `(X, y)`, or from a map-style Dataset of `(x, y)`."""
    if isinstance(given, tuple | list) and len(given) == 2:
        rows = _from_arrays(_array(given[0]), _array(given[1]), name)
    elif hasattr(given, "__getitem__") and hasattr(given, "__len__") and not isinstance(given, IterableDataset):
        rows = _from_dataset(given, name)
    else:
        raise InputError(
            f"{name} must be (X, y), or a map-style Dataset of (x, y), not {type(given).__name__}. "
            "For a DataLoader, give its .dataset."
        )
    if rows.labels.ndim > 2:
        raise InputError(f"The labels of {name} have shape {rows.labels.shape}. Give [row], or [row, class].")
    if rows.labels.dtype.kind == "f" and not np.isfinite(rows.labels).all():
        row = np.argwhere(~np.isfinite(rows.labels))[0, 0]
        raise InputError(f"Row {row} of {name} has the label {rows.labels[row]}. Label it, or leave it out.")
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
    return GivenRows(inputs, labels, hashes, parts[0].shape)


def corpus_of(splits: dict[str, GivenRows], labels: np.ndarray, classes: Sequence[Any], score_repeats: bool) -> Corpus:
    """`labels` are for all the splits' rows: places in `classes`, floats, or [row, class] of 0 and 1."""
    columns = {
        "split": np.concatenate([np.full(len(rows), SPLITS.index(name), np.uint8) for name, rows in splits.items()]),
        "index": np.concatenate([np.arange(len(rows)) for rows in splits.values()]),
        "label": label_array(labels),
        "hash": np.concatenate([rows.hashes for rows in splits.values()]),
    }
    if score_repeats:  # No row is then like any other.
        columns["likeness"] = np.arange(len(labels))
    return Corpus(pa.table(columns), [str(name) for name in classes])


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
            raise InputError(f"Row {row} of {name} has a NaN or an infinity among its inputs. Fill it in first.")
    return GivenRows(inputs, _flat(labels), content_hashes(row.tobytes() for row in inputs), inputs.shape[1:])


def _from_dataset(dataset: Any, name: str) -> GivenRows:
    """One pass finds the labels. It is seeded, so that the same transforms give the same hashes."""
    seed_everything(0, cuda=False)
    labels, shapes = [], set()

    def input_bytes(row: int) -> bytes:
        item = dataset[row]
        if not isinstance(item, tuple | list) or len(item) != 2 or not isinstance(item[0], torch.Tensor | np.ndarray):
            raise InputError(f"Each item of {name} must be (x, y), where x is a tensor or an array. Item {row} is not.")
        labels.append(_array(item[1]))
        if labels[-1].shape != labels[0].shape:
            raise InputError(f"The labels of {name} differ in shape. For several labels, give a 0 or 1 for each class.")
        shapes.add(tuple(item[0].shape))
        return _array(item[0]).tobytes()

    hashes = content_hashes(map(input_bytes, range(len(dataset))))
    if len(shapes) != 1:
        raise InputError(
            f"The inputs of {name} must have one shape, and have {sorted(shapes)[:3]}. Resize or pad them."
        )
    return GivenRows(dataset, _flat(np.stack(labels)), hashes, shapes.pop())


def _as_dataset(rows: GivenRows) -> Any:
    is_array = isinstance(rows.inputs, np.ndarray)
    return list(zip(rows.inputs, rows.labels, strict=True)) if is_array else rows.inputs


def _flat(labels: np.ndarray) -> np.ndarray:
    """A single column is one label a row. Python objects, as in a pandas column of text, become text."""
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    return np.array(labels.tolist()) if labels.dtype == object else labels


def _array(values: Any) -> np.ndarray:
    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    values = values.detach().cpu()
    return (values.float() if values.dtype == torch.bfloat16 else values).numpy()
