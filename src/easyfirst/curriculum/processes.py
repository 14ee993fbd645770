"""Sharing work between the processes of a DDP run. All of it also works with a single process."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch.distributed as dist

Value = TypeVar("Value")


def process_rank() -> int:
    """This process's number, counted from 0."""
    return dist.get_rank() if _is_distributed() else 0


def process_count() -> int:
    """How many processes train together."""
    return dist.get_world_size() if _is_distributed() else 1


def gather(value: Value) -> list[Value]:
    """Every process's value, in the order of their ranks. All the processes must call it."""
    values: list[Any] = [value] * process_count()
    if process_count() > 1:
        dist.all_gather_object(values, value)
    return values


def share_out(work: Callable[[np.ndarray], Value], rows: np.ndarray) -> list[Value]:
    """Each process does `work` on its share of the rows, and all get every result, in the rows' order."""
    share = np.array_split(rows, process_count())[process_rank()]
    result = work(share) if len(share) > 0 else None  # There may be fewer rows than processes.
    return [each for each in gather(result) if each is not None]


def _is_distributed() -> bool:
    return dist.is_available() and dist.is_initialized()
