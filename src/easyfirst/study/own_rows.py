"""A study's rows from Python objects of any structure, which a `collate_fn` batches."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils.data import ConcatDataset, TensorDataset

from easyfirst.data.batches import ArrayRows
from easyfirst.data.collated import Collated, CollatedRows, Collation, Key, entries, find_label, with_label
from easyfirst.data.repeats import content_hashes
from easyfirst.messages import InputError
from easyfirst.seeding import seed_everything
from easyfirst.store.fingerprints import fingerprint
from easyfirst.study.arrays import (
    READ_AGAIN,
    GivenRows,
    as_array,
    is_dataset,
    is_pair,
    label_array,
    read_splits,
    shared_index,
)
from easyfirst.training.calling import forward_arguments
from easyfirst.training.overrides import own_hooks

IDENTIFIERS = ("id", "idx", "index")  # Entries in which a row and its copy may differ


def has_dict_rows(given: Any) -> bool:
    return is_dataset(given) and not is_pair(given) and len(given) > 0 and isinstance(given[0], Mapping)


def read_own_rows(
    splits: Mapping[str, Any], collate_fn: Callable[..., Any], label_key: Key | None
) -> tuple[dict[str, GivenRows], GivenRows]:
    """Each split, and all of them laid end to end."""
    arrays = {name: given for name, given in splits.items() if is_pair(given) and _are_numbers(given[0])}
    datasets = dict(splits)
    if "train" in arrays:
        datasets |= {name: _as_tensors(rows) for name, rows in read_splits(arrays).items()}
    read, as_given = {}, []
    for name, given in datasets.items():
        read[name], own_labels = _read(_dataset(given, name), name, label_key)
        as_given += own_labels

    parts = list(read.values())
    labels, hashes = label_array(_stacked(as_given), "the rows"), np.concatenate([part.hashes for part in parts])
    collation = Collation(collate_fn, label_key, as_given, labels)
    return read, GivenRows(ConcatDataset([part.inputs for part in parts]), labels, hashes, (), collation=collation)


def likeness(rows: CollatedRows, model: nn.Module) -> np.ndarray:
    """Equal for rows of which the model reads the same, whatever else they hold. Each is batched by itself."""

    def read_of(inputs: Collated) -> Any:
        if "predict_step" not in own_hooks(type(model)):
            by_place, by_name = forward_arguments(model.forward, inputs.batch, inputs.label_entries)
            if not any(each is inputs.batch for each in by_place):
                return [by_place, by_name]
        return {name: value for name, value in entries(inputs.batch).items() if name not in IDENTIFIERS}

    return content_hashes(_bytes(read_of(next(rows.batches(np.array([row]), 1)))) for row in range(len(rows)))


def _are_numbers(inputs: Any) -> bool:
    return isinstance(inputs, np.ndarray | Tensor | pd.DataFrame) and as_array(inputs).dtype.kind in "biuf"


def _as_tensors(rows: GivenRows) -> Any:
    """With the types that any other model gets. Names stay as they are."""

    def tensor(values: np.ndarray) -> Tensor:
        return next(ArrayRows(values, torch.device("cpu")).batches(np.arange(len(rows)), len(rows)))

    if rows.labels.dtype.kind not in "biuf":
        return tensor(rows.inputs), rows.labels.tolist()
    return TensorDataset(tensor(rows.inputs), tensor(rows.labels))


def _dataset(given: Any, name: str) -> Any:
    if is_pair(given):
        shared_index(X=given[0], y=given[1])
        inputs = given[0].to_dict("records") if isinstance(given[0], pd.DataFrame) else given[0]
        labels = given[1].to_numpy() if isinstance(given[1], pd.DataFrame) else given[1]
        if len(inputs) != len(labels):
            raise InputError(f"{name} has {len(inputs):,} inputs and {len(labels):,} labels. Give one a row.")
        given = list(zip(inputs, labels, strict=True))
    if not is_dataset(given) or not len(given):
        raise InputError(
            f"{name} must be (X, y), or a list or a map-style Dataset with some rows, and is a {type(given).__name__}. "
            "For a DataLoader, give its .dataset; for a DataFrame, its .to_dict('records')."
        )
    return given


def _read(dataset: Any, name: str, label_key: Key | None) -> tuple[GivenRows, list[Any]]:
    """Also the labels, as the rows hold them. The pass is seeded, so that the same transforms give the same hashes."""
    seed_everything(0, cuda=False)
    labels = []

    def input_bytes(place: int) -> bytes:
        row = dataset[place]
        key = find_label(row, label_key)
        label = entries(row)[key]
        labels.append(label.clone() if isinstance(label, Tensor) else copy.deepcopy(label))
        return _bytes(entries(with_label(row, key, None)))

    hashes = content_hashes(map(input_bytes, range(len(dataset))))
    again = content_hashes(map(input_bytes, range(min(len(dataset), READ_AGAIN))))
    labels, labels_again = labels[: len(dataset)], labels[len(dataset) :]
    array = label_array(_stacked(labels), name)
    if _bytes(labels_again) != _bytes(labels[:READ_AGAIN]):
        raise InputError(f"A row of {name} has another label each time that it is read. Give each row one label.")
    return GivenRows(dataset, array, hashes, (), is_random=not np.array_equal(again, hashes[:READ_AGAIN])), labels


def _stacked(labels: list[Any]) -> Any:
    arrays = [as_array(label) for label in labels]
    if len({each.shape for each in arrays}) > 1 or arrays[0].ndim > 1:
        raise InputError(
            "A row's label must be one class, one number, or a 0 or 1 for each class, and these differ in shape or "
            "have more dimensions. If the label is another entry, give label_key=. For a label on each token, use "
            "compare_runs."
        )
    return np.stack(arrays) if arrays[0].ndim else [each.item() for each in arrays]


def _bytes(value: Any) -> bytes:
    """Equal for equal contents. `fingerprint` alone would be slow."""
    if value is None or isinstance(value, str | bytes | int | float):
        return repr(value).encode()
    if isinstance(value, Mapping):
        return _bytes(sorted(value.items(), key=lambda item: str(item[0])))
    if isinstance(value, list | tuple):
        return b"[" + b",".join(map(_bytes, value)) + b"]"
    if isinstance(value, Tensor) or hasattr(value, "__array_interface__"):  # A PIL image has that too.
        array = as_array(value)
        return (
            _bytes(array.tolist())
            if array.dtype == object
            else f"{array.dtype}{array.shape}".encode() + array.tobytes()
        )
    return fingerprint(value).encode()
