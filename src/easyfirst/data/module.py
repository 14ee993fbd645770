"""The DataModule: a cohort's batches, each made by one indexing operation."""

import mmap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor

from easyfirst.curriculum.callback import CurriculumCallback
from easyfirst.curriculum.sampler import CurriculumSampler


class Rows:
    """An array that gives up rows on a device. It lives there if it fits, and streams from its file if not."""

    def __init__(self, array: np.ndarray, device: torch.device) -> None:
        self.device, self.values, self._array = device, torch.from_numpy(array), array
        if device.type == "cuda" and array.nbytes < torch.cuda.mem_get_info(device)[0] / 2:
            self.values = self.values.to(device)

    def batches(self, rows: np.ndarray, size: int) -> Iterator[Tensor]:
        """`rows` is [row] or [member, row]."""
        for index in torch.from_numpy(rows).to(self.values.device).split(size, dim=-1):
            yield self.values.index_select(0, index.flatten()).unflatten(0, index.shape).to(self.device)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another rank maps the same file, and uses its own device."""
        array: Any = self._array
        return _reopen, (array.filename if isinstance(array.base, mmap.mmap) else array, self.device.type)


def _reopen(source: Any, kind: str) -> Rows:
    device = torch.device(kind, torch.cuda.current_device()) if kind == "cuda" else torch.device(kind)
    return Rows(source if isinstance(source, np.ndarray) else np.load(source, mmap_mode="c"), device)


def readable(inputs: Tensor) -> Tensor:
    """Images become channels-last floats in [0, 1]. Tokens become int64."""
    return inputs.permute(0, 3, 1, 2) / 255 if inputs.dtype == torch.uint8 else inputs.long()


class CohortData(LightningDataModule):
    """Batches shaped [member, row, ...]. Member m trains on `pools[m]`, in the order that `samplers[m]` gives."""

    def __init__(
        self,
        inputs: Rows,
        targets: Rows,
        pools: Sequence[np.ndarray],
        samplers: Sequence[CurriculumSampler],
        batch_size: int,
    ) -> None:
        super().__init__()
        self.inputs, self.targets, self.batch_size = inputs, targets, batch_size
        self.pools, self.samplers = pools, samplers
        self.callback = CurriculumCallback(*samplers)
        for sampler in samplers:
            sampler.batch_size = batch_size

    def train_dataloader(self) -> "_Epoch":
        return _Epoch(self)


class _Epoch:
    def __init__(self, data: CohortData) -> None:
        self.data = data

    def __len__(self) -> int:
        return -(-len(self.data.samplers[0]) // self.data.batch_size)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        data = self.data
        rows = np.stack([pool[sampler.indices()] for pool, sampler in zip(data.pools, data.samplers, strict=True)])
        batches = (source.batches(rows, data.batch_size) for source in (data.inputs, data.targets))
        yield from zip(*batches, strict=True)
