"""Sharing work between the processes of a DDP run. With one process, these do nothing special."""

from typing import Any, TypeVar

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
