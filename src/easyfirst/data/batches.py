"""Batches of rows, in the form that a model reads, from an array or from a torch Dataset."""

import mmap
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from easyfirst.seeding import seed_everything, seed_from

if TYPE_CHECKING:
    from easyfirst.data.encoders.compact import OneHot, Ragged


class Rows(ABC):
    """Every row of a data set, ready to be taken in batches on a device."""

    def __init__(self, values: Any, device: torch.device, pixels: bool = False) -> None:
        self.values, self.device = values, device
        self.pixels = pixels  # The values are uint8 pictures, shaped [row, height, width, channel].

    def __len__(self) -> int:
        return len(self.values)

    @abstractmethod
    def batches(self, rows: np.ndarray, size: int, seeds: Sequence[int] = (0,)) -> Iterator[Tensor]:
        """`rows` is [row], or [member, row] for several models at once. `seeds` has one seed for each member."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Under DDP, another process maps the same file, and uses its own device."""
        is_mapped = isinstance(getattr(self.values, "base", None), mmap.mmap)
        return _reopen, (type(self), self.values.filename if is_mapped else self.values, self.device.type, self.pixels)

    def _ready(self, batch: Tensor) -> Tensor:
        """Pictures become floats in [0, 1], shaped [row, channel, height, width]. Numbers take torch's usual types."""
        batch = batch.to(self.device)
        if self.pixels:
            return batch.movedim(-1, -3) / 255
        if batch.is_floating_point():
            return batch.float()
        return batch if batch.dtype in (torch.uint8, torch.bool) else batch.long()


class ArrayRows(Rows):
    """A batch is one indexing operation. The array lives on the device if it fits, and streams from its file if not."""

    def __init__(self, values: np.ndarray, device: torch.device, pixels: bool = False) -> None:
        super().__init__(values, device, pixels)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")  # Batches are copies.
            self.tensor = torch.from_numpy(values)
        if device.type == "cuda" and values.nbytes < torch.cuda.mem_get_info(device)[0] / 2:
            self.tensor = self.tensor.to(device)

    def batches(self, rows: np.ndarray, size: int, seeds: Sequence[int] = (0,)) -> Iterator[Tensor]:
        for index in torch.tensor(rows, device=self.tensor.device).split(size, dim=-1):
            yield self._ready(self.tensor.index_select(0, index.flatten()).unflatten(0, index.shape))


class CompactRows(Rows):
    """Rows that are stored without their zeros. Each batch is filled out as it is taken."""

    values: "Ragged | OneHot"

    def batches(self, rows: np.ndarray, size: int, seeds: Sequence[int] = (0,)) -> Iterator[Tensor]:
        for start in range(0, rows.shape[-1], size):
            yield self._ready(torch.from_numpy(self.values[rows[..., start : start + size]]))


class DatasetRows(Rows):
    """A map-style Dataset of (input, label). It is read afresh for each batch, so its random transforms stay random.

    Those draws follow from the member's seed, so that a run repeats exactly, whichever others train beside it.
    """

    def batches(self, rows: np.ndarray, size: int, seeds: Sequence[int] = (0,)) -> Iterator[Tensor]:
        for start in range(0, rows.shape[-1], size):
            chosen = np.atleast_2d(rows[..., start : start + size])
            members = [self._read(own, seed_from(seed, start)) for own, seed in zip(chosen, seeds, strict=True)]
            yield self._ready(torch.stack(members) if rows.ndim == 2 else members[0])

    def _read(self, rows: np.ndarray, seed: int) -> Tensor:
        seed_everything(seed, cuda=False)
        return torch.stack([torch.as_tensor(self.values[row][0]) for row in rows.tolist()])


def rows_of(values: "np.ndarray | Ragged | OneHot", device: torch.device, pixels: bool = False) -> Rows:
    return ArrayRows(values, device, pixels) if isinstance(values, np.ndarray) else CompactRows(values, device)


def _reopen(kind: type[Rows], values: Any, device_type: str, pixels: bool) -> Rows:
    device = torch.device("cuda", torch.cuda.current_device()) if device_type == "cuda" else torch.device("cpu")
    is_file_name = isinstance(values, str | PathLike)
    return kind(np.load(values, mmap_mode="r") if is_file_name else values, device, pixels)
