"""Sharing work between the processes of a DDP run. With one process, these do nothing special."""

from collections.abc import Callable
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import torch.distributed as dist

Value = TypeVar("Value")


def ranks() -> tuple[int, int]:
    """This process's rank, and how many there are."""
    return (dist.get_rank(), dist.get_world_size()) if dist.is_available() and dist.is_initialized() else (0, 1)


def gathered(value: Value) -> list[Value]:
    """Every rank's value, in the ranks' order."""
    values: list[Any] = [value] * ranks()[1]
    if len(values) > 1:
        dist.all_gather_object(values, value)
    return values


def shared_out(work: Callable[[np.ndarray], Value], rows: np.ndarray) -> list[Value]:
    """Each rank does `work` on its share of the rows, and all get every result, in the rows' order."""
    rank, count = ranks()
    share = np.array_split(rows, count)[rank]
    return list(chain(*gathered([work(share)] if len(share) else [])))
