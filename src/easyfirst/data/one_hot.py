"""A table's features, stored without the zeros of its categories."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np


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
