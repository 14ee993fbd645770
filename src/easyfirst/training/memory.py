"""Refusing, before it starts, training that the device's memory cannot hold."""

from typing import NamedTuple

import numpy as np
import torch
from rich.filesize import decimal
from torch import Tensor, nn

from easyfirst.curriculum.modes import evaluating
from easyfirst.limits import total_memory
from easyfirst.messages import InputError
from easyfirst.training.attributes import left_unchanged
from easyfirst.training.module import TrainingModule
from easyfirst.training.setup import Setup


class Needs(NamedTuple):
    """Lower bounds, in bytes."""

    model: int
    batch: int


def memory_needs(setup: Setup, module: TrainingModule) -> Needs:
    four_rows = next(setup.inputs.batches(np.arange(4), 4)).contiguous()
    batch_size = min(setup.process_batch_size, len(setup.inputs))
    with evaluating(module), left_unchanged(module):
        two_rows_bytes = _kept_for_backward(module.model, four_rows) - _kept_for_backward(module.model, four_rows[:2])
    batch_bytes = batch_size * two_rows_bytes // (4 if setup.precision == "bfloat16" else 2)
    # A weight that trains has a gradient and a momentum too.
    model_bytes = sum(each.nbytes * (3 if each.requires_grad else 1) for each in module.model.parameters())
    return Needs(model_bytes, batch_bytes)


def check_memory(setup: Setup, module: TrainingModule, members: int) -> bool:
    """The estimate is a lower bound, so nothing that fits is refused.

    Returns whether there is room for a CUDA graph too, which holds every member's batch at once.
    """
    needs, device = memory_needs(setup, module), setup.machine.device
    needed = members * needs.model + needs.batch
    total = torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else total_memory()
    if needed > total:
        holder = "GPU" if device.type == "cuda" else "machine"
        models = "the model" if members == 1 else f"each of {members} models"
        raise InputError(
            f"Training needs over {decimal(needed)}, and the {holder} has {decimal(total)}: "
            f"{decimal(needs.model)} for {models}, and {decimal(needs.batch)} for a batch. "
            "Lower cohort_size, batch_size, or the inputs' size (data.size, model.encoder.length)."
        )
    return members * (needs.model + needs.batch) <= total


def _kept_for_backward(model: nn.Module, rows: Tensor) -> int:
    sizes = {}

    def note(tensor: Tensor) -> Tensor:
        if tensor.layout == torch.strided:
            sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        model(rows.clone())
    return sum(sizes.values())
