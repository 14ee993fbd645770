"""Rows of any structure, and the batches that the user's `collate_fn` makes of them.

A batch whose outputs we read is made from rows with decoy labels, so a row's own label cannot reach its outputs. Every
batch must give its labels back in order, which shows that no row was moved or dropped.
"""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from easyfirst.data.batches import DatasetRows
from easyfirst.messages import InputError
from easyfirst.seeding import generators_restored, seed_everything, seed_from

Key = str | int

LABEL_NAMES = ("label", "labels", "target", "targets", "y")
MOST_DECOYS = 16
PROBED_ROWS = 24  # So many that no other entry of a batch equals its labels by chance
LABELS_LOST = (
    "The batch that collate_fn makes does not hold its rows' labels in the rows' order, so outputs could be matched "
    "with the wrong labels. It must not sort, drop or mix rows: for a packed sequence, say enforce_sorted=False. Nor "
    "may it change the labels: put the final ones in the rows. If the label is elsewhere in a row, give label_key=."
)


def entries(value: Any) -> dict[Any, Any]:
    """The parts of a row or of a batch: by key, by place or by attribute."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple | list):
        return dict(enumerate(value))
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    return dict(getattr(value, "__dict__", {}))


def find_label(row: Any, label_key: Key | None) -> Key:
    """Which of the row's `entries` is its label.

    >>> find_label(("a text", 3, 1), None), find_label({"text": "a text", "y": 1}, None)
    (2, 'y')
    """
    names = list(entries(row))
    if not isinstance(row, tuple | list):
        found = [name for name in names if name in (LABEL_NAMES if label_key is None else [label_key])]
    elif label_key is None:
        found = names[-1:]
    else:
        found = [place for place in names if label_key in (place, place - len(names))]
    if len(found) != 1:
        raise InputError(
            f"A row is a {type(row).__name__} with the entries {names[:10]}, and it is not clear which is its label. "
            "Give the label's key or place as label_key=."
        )
    return found[0]


def with_label(row: Any, key: Key, label: Any) -> Any:
    """A copy. The user's own row is left as it is."""
    if isinstance(row, tuple | list):
        items = [label if place == key else item for place, item in enumerate(row)]
        return row._make(items) if hasattr(row, "_make") else type(row)(items)
    changed: Any = copy.copy(row)
    if isinstance(row, Mapping):
        changed[key] = label
    else:
        object.__setattr__(changed, str(key), label)  # A dataclass may be frozen.
    return changed


@dataclass(frozen=True)
class Collation:
    """How to batch a study's rows.

    Attributes:
        function: The user's `collate_fn`.
        label_key: The user's, if any.
        as_given: Each row's label, as the row holds it.
        labels: The same, as an array.
        datamodule: The user's, if the rows came from one.
    """

    function: Callable[[list[Any]], Any]
    label_key: Key | None
    as_given: Sequence[Any]
    labels: np.ndarray
    datamodule: Any = None

    @cached_property
    def class_numbers(self) -> np.ndarray:
        """Each label's place among the sorted ones. The function may put these in the batch, in place of names."""
        return np.unique(self.labels, axis=0, return_inverse=True)[1].ravel()


class Collated:
    """A batch of the user's, with decoys for labels. It is still on the CPU, and a model reads it on `device`."""

    def __init__(self, batch: Any, label_entries: Sequence[Key], device: torch.device) -> None:
        self.batch, self.label_entries, self.device = batch, label_entries, device

    def clone(self) -> "Collated":
        return copy.deepcopy(self)


class CollatedRows(DatasetRows):
    """Reading and collating are seeded as a plain Dataset's reading is, and leave the model's own draws alone."""

    def __init__(self, values: Any, device: torch.device, collation: Collation) -> None:
        super().__init__(values, device)
        self.collation = collation
        first_of_each_label = np.unique(collation.class_numbers, return_index=True)[1]
        self.decoy_rows = np.sort(first_of_each_label)[:MOST_DECOYS]
        rows, decoys = np.arange(PROBED_ROWS) % len(self), self._decoys(PROBED_ROWS)
        probe = entries(self._collate(rows, decoys, seed=0))
        self.label_entries = [name for name, value in probe.items() if self._holds_labels(value, decoys)]
        if not self.label_entries:
            raise InputError(LABELS_LOST)

    def batches(self, rows: np.ndarray, size: int, seeds: Sequence[int] = (0,)) -> Iterator[Any]:
        """Of `Collated`."""
        for batch in self.labelled_batches(rows, size, seeds[0], np.resize(self._decoys(size), len(rows))):
            yield Collated(batch, self.label_entries, self.device)

    def labelled_batches(self, rows: np.ndarray, size: int, seed: int, labelled_as: np.ndarray) -> Iterator[Any]:
        """Just as the function makes them. Each row has the label of the row at its place in `labelled_as`."""
        for start in range(0, len(rows), size):
            label_rows = labelled_as[start : start + size]
            batch = self._collate(rows[start : start + size], label_rows, seed_from(seed, start))
            found = entries(batch)
            if not any(self._holds_labels(found.get(name), label_rows) for name in self.label_entries):
                raise InputError(LABELS_LOST)
            yield batch

    def _decoys(self, count: int) -> np.ndarray:
        """The rows whose labels stand in for a batch's. They have no pattern that a reordering could keep."""
        places = np.concatenate([[0, 1], np.random.default_rng(0).integers(MOST_DECOYS, size=count)])
        return self.decoy_rows[places[:count] % len(self.decoy_rows)]

    def _collate(self, rows: np.ndarray, label_rows: np.ndarray, seed: int) -> Any:
        collation, items = self.collation, []
        with generators_restored():
            seed_everything(seed, cuda=False)
            for row, label_row in zip(rows.tolist(), label_rows.tolist(), strict=True):
                item, label = self.values[row], copy.deepcopy(collation.as_given[label_row])
                items.append(with_label(item, find_label(item, collation.label_key), label))
            try:
                return collation.function(items)
            except Exception as error:  # The user's function may raise any kind.
                raise InputError(
                    f"The rows cannot be batched ({type(error).__name__}: {error}). Give a collate_fn= that makes a "
                    "batch of a list of rows."
                ) from error

    def _holds_labels(self, value: Any, label_rows: np.ndarray) -> bool:
        """Whether it, or a part of it, is these rows' labels."""
        is_flat = isinstance(value, list | tuple) and all(map(np.isscalar, value))
        if not is_flat and not isinstance(value, Tensor | np.ndarray):
            is_nested = isinstance(value, Mapping | list | tuple) or is_dataclass(value)
            return is_nested and any(self._holds_labels(part, label_rows) for part in entries(value).values())
        forms = self.collation.labels[label_rows], self.collation.class_numbers[label_rows]
        return any(_are_equal(value, form) for form in forms)


def _are_equal(value: Any, labels: np.ndarray) -> bool:
    """But for their type, and for a dimension of size 1."""
    if np.prod(np.shape(value)) != labels.size:
        return False
    found = value.detach().cpu().double().numpy() if isinstance(value, Tensor) else np.asarray(value)
    if found.dtype.kind in "biuf" and labels.dtype.kind in "biuf":
        return np.allclose(found.ravel(), labels.ravel(), rtol=1e-6, atol=0)
    return found.ravel().tolist() == labels.ravel().tolist()
