"""Inputs that are stored without their zeros. A batch of them is filled out as it is taken."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np


@dataclass(frozen=True, eq=False)
class Ragged:
    """Stands in for a zero-padded array, in which one very long row would make every row as long.

    Args:
        values: The numbers of all the rows, end to end.
        starts: Where each row begins in `values`. It is shaped [row], or [row, sentence] for pairs.
        lengths: How many numbers each row has. It is shaped like `starts`.

    >>> ragged = Ragged(np.array([5, 6, 7, 8, 9, 4]), starts=np.array([0, 1, 3]), lengths=np.array([1, 2, 3]))
    >>> ragged.shape
    (3, 3)
    >>> ragged[np.array([1, 0])].tolist()
    [[6, 7], [5, 0]]
    """

    values: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The shape that it would have if it were padded to its widest row."""
        return (*self.lengths.shape, _widest(self.lengths))

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        """The chosen rows, padded with zeros to the widest of them. `rows` may have any shape."""
        lengths = self.lengths[rows]
        width = _widest(lengths)
        padded = np.zeros((*lengths.shape, width), self.dtype)

        # Each row is one run of numbers to copy, so the work grows with the numbers and not with the padding.
        counts = lengths.ravel()
        numbers_before = np.cumsum(counts) - counts
        steps = np.arange(counts.sum())
        sources = steps + np.repeat(self.starts[rows].ravel() - numbers_before, counts)
        targets = steps + np.repeat(np.arange(len(counts)) * width - numbers_before, counts)
        padded.ravel()[targets] = self.values[sources]
        return padded


def _widest(lengths: np.ndarray) -> int:
    """At least 1, since many layers refuse an input with no columns."""
    return int(lengths.max(initial=1))


@dataclass(frozen=True, eq=False)
class OneHot:
    """Stands in for an array of floats [row, feature], in which each category would have a column of 0 and 1.

    Args:
        dense: The first features of every row.
        places: For each row and each column of categories, which feature is 1; or NONE.
        width: How many features there are.

    >>> OneHot(np.array([[0.5], [2.0]]), places=np.array([[2], [OneHot.NONE]]), width=3)[:].tolist()
    [[0.5, 0.0, 1.0], [2.0, 0.0, 0.0]]
    """

    NONE: ClassVar[int] = -1

    dense: np.ndarray
    places: np.ndarray
    width: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), self.width)

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        """The chosen rows in full. `rows` may have any shape."""
        dense = self.dense[rows]
        full = np.zeros((*dense.shape[:-1], self.width + 1), np.float32)  # NONE lands in a spare last column.
        full[..., : dense.shape[-1]] = dense
        np.put_along_axis(full, self.places[rows], 1, axis=-1)
        return np.ascontiguousarray(full[..., :-1])
