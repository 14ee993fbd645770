"""Fitting training to the machine: whether the memory holds it, and how many workers of one thread share it.

Threads inside an operation wait for each other at every step. That wastes much of a small model's time, and nearly all
of it when other programs want the cores too. Separate models never wait for each other.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from rich.filesize import decimal
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from easyfirst import limits
from easyfirst.curriculum.modes import evaluating
from easyfirst.data.batches import DatasetRows
from easyfirst.data.collated import CollatedRows
from easyfirst.messages import InputError
from easyfirst.training.module import TrainingModule
from easyfirst.training.setup import Setup
from easyfirst.training.weights import left_unchanged
from easyfirst.workers import can_fork

MOST_WEIGHTS = 10_000_000  # Outside its embeddings. A larger model's operations are long enough to share out.
WORKERS_OWN_BYTES = 300_000_000
MEMORY_MARGIN = 3  # A factor on the lower bound of a model's memory, for its copies and checkpoints


class Placement(NamedTuple):
    """The number of workers never changes a result, since a model has one thread in each case but the first.

    Attributes:
        workers: 0 is the job's own process, with all its threads. 1 is that process, with one thread.
        workers_at_the_end: How many may share the cores when the last jobs run.
    """

    workers: int
    workers_at_the_end: int = 0


def place(setup: Setup) -> Placement:
    machine = setup.machine
    has_gpu = torch.cuda.is_available()  # Autograd then refuses to run in a forked process, even on the CPU.
    if machine.workers == 0 or has_gpu or machine.devices > 1 or not can_fork():
        return Placement(0)
    if machine.workers != "auto":
        return Placement(machine.workers, machine.workers)
    if torch.get_num_threads() == 1 or not _is_safe_to_fork(setup):
        return Placement(0)

    with one_thread():
        module = setup.build_module(seed=0)
        needs = memory_needs(setup, module)
    if _weights_outside_embeddings(module.model) > MOST_WEIGHTS:
        return Placement(0)
    cores = min(limits.allowed_cores(), torch.get_num_threads())
    memory_allows = max(1, limits.spare_memory() // (MEMORY_MARGIN * sum(needs) + WORKERS_OWN_BYTES))
    # More workers than cores must not spill onto cores that the user has asked us to leave alone.
    at_the_end = 2 * cores - 1 if cores == limits.machines_cores() else cores
    return Placement(min(cores, memory_allows), min(at_the_end, memory_allows))


@contextmanager
def one_thread() -> Iterator[None]:
    """For torch and for NumPy. A process that is forked in here inherits it."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)


def _is_safe_to_fork(setup: Setup) -> bool:
    """A Dataset may hold an open file, which two processes would misread.

    A callback, or a training step from a script or a notebook, may fill a list that the user means to read.
    """
    recipe = setup.recipe
    has_a_scripts_step = recipe.module is not None and recipe.module.fingerprint is not None
    return not (isinstance(setup.inputs, DatasetRows) or recipe.callbacks or has_a_scripts_step)


def _weights_outside_embeddings(model: nn.Module) -> int:
    layers = [layer for layer in model.modules() if not isinstance(layer, nn.Embedding | nn.EmbeddingBag)]
    return sum(weight.numel() for layer in layers for weight in layer.parameters(recurse=False))


class Needs(NamedTuple):
    """Lower bounds, in bytes."""

    model: int
    batch: int


def memory_needs(setup: Setup, module: TrainingModule) -> Needs:
    # A weight that trains has a gradient and a momentum too.
    model_bytes = sum(each.nbytes * (3 if each.requires_grad else 1) for each in module.model.parameters())
    if isinstance(setup.inputs, CollatedRows):  # A few rows say little about a ragged batch.
        return Needs(model_bytes, 0)
    four_rows = next(setup.inputs.batches(np.arange(4), 4)).contiguous()
    batch_size = min(setup.process_batch_size, len(setup.inputs))
    with evaluating(module), left_unchanged(module):
        two_rows_bytes = _kept_for_backward(module.model, four_rows) - _kept_for_backward(module.model, four_rows[:2])
    batch_bytes = batch_size * two_rows_bytes // (4 if setup.precision == "bfloat16" else 2)
    return Needs(model_bytes, batch_bytes)


def check_memory(setup: Setup, module: TrainingModule, members: int) -> bool:
    """The estimate is a lower bound, so nothing that fits is refused.

    Returns whether there is room for a CUDA graph too, which holds every member's batch at once.
    """
    needs, device = memory_needs(setup, module), setup.machine.device
    needed = members * needs.model + needs.batch
    total = torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else limits.total_memory()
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
