"""A recipe together with the data and the machine that it runs on. It builds the modules, and runs them on rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from easyfirst.curriculum.modes import evaluating, start_training
from easyfirst.curriculum.processes import process_count, share_out
from easyfirst.data.batches import Rows
from easyfirst.data.collated import CollatedRows
from easyfirst.messages import InputError
from easyfirst.seeding import seed_everything
from easyfirst.tasks import Task
from easyfirst.training.building import new_module
from easyfirst.training.hardware import Machine, choose_precision
from easyfirst.training.housekeeping import share_buffers
from easyfirst.training.module import TrainingModule
from easyfirst.training.own_steps import OwnSteps
from easyfirst.training.recipe import Recipe
from easyfirst.training.weights import CHECKED_ROWS, Weights, left_unchanged, load_weights


@dataclass(frozen=True)
class Setup:
    """All that `fit` needs, but for which rows each model trains on.

    Attributes:
        inputs: Every row of the data set, of all its splits. Other code names rows by their place here.
        targets: For the same rows.
        facts: What the model's constructor may ask for by name, such as `shape`.
        offsets: [offset, class], of which the validation rows choose one to add to the outputs.
    """

    recipe: Recipe
    task: Task
    inputs: Rows
    targets: np.ndarray
    machine: Machine
    facts: Mapping[str, Any] = field(default_factory=dict)
    offsets: np.ndarray | None = None

    def __post_init__(self) -> None:
        batch_size, devices = self.recipe.batch_size, self.machine.devices
        if batch_size % devices or batch_size == devices:
            raise InputError(f"devices={devices} share out each batch. Make batch_size a larger multiple of that.")

    @cached_property
    def precision(self) -> str:
        recipe = self.recipe
        return choose_precision(recipe.precision, self.machine.device, self.inputs.pixels, recipe.model.build.target)

    @property
    def process_batch_size(self) -> int:
        """One process's share of a training batch."""
        return self.recipe.batch_size // self.machine.devices

    @property
    def evaluation_batch_size(self) -> int:
        """A GPU has room for larger batches when it keeps no gradients. A CPU is fastest within its cache."""
        return self.process_batch_size * (8 if self.machine.device.type == "cuda" else 1)

    def build_module(self, seed: int, weights: Weights | None = None) -> TrainingModule:
        """A new module on the device. Its starting weights follow from the seed, unless they are given."""
        module = new_module(replace(self.recipe, precision=self.precision), self.task, self.facts, seed)
        module.to(self.machine.device)
        seed_everything(seed)  # Lazy layers draw their weights when they first run.
        self._choose_memory_format(module)
        if weights is not None:
            load_weights(module, weights)
        if not isinstance(module, OwnSteps):  # A plain Trainer changes no layer's mode.
            start_training(module.model)  # Any other part, such as a teacher, stays in the mode that it was given.
        return module

    def outputs(self, module: TrainingModule, rows: np.ndarray) -> Tensor:
        """A module's outputs for some rows, on the CPU. Under DDP, each row goes to one process."""
        if process_count() == 1:
            return self.own_outputs(module, rows)
        with module.averaged():
            share_buffers(module)
            return torch.cat(share_out(lambda share: self._forward(module, share), rows))

    def own_outputs(self, module: TrainingModule, rows: np.ndarray) -> Tensor:
        """`outputs`, with no help from other processes."""
        with module.averaged():
            return self._forward(module, rows)

    def checked_inputs(self, rows: np.ndarray) -> Tensor:
        """A few of these rows. A stored run keeps its outputs for them, and must give those when it is loaded."""
        return next(self.inputs.batches(rows, CHECKED_ROWS))

    @torch.no_grad()
    def _forward(self, module: TrainingModule, rows: np.ndarray) -> Tensor:
        with evaluating(module):
            return torch.cat([module(batch) for batch in self.inputs.batches(rows, self.evaluation_batch_size)]).cpu()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"facts": {}}  # Another process is sent the models, and builds none.

    def _choose_memory_format(self, module: TrainingModule) -> None:
        """Channels-last makes convolutions 1.4 times as fast on a CPU, but `x.view(len(x), -1)` refuses it."""
        two_rows = np.arange(2) % len(self.inputs)
        with left_unchanged(module):
            self._check_shape(self.own_outputs(module, two_rows))
        if isinstance(self.inputs, CollatedRows) or next(self.inputs.batches(two_rows, 2)).ndim != 4:
            return
        try:
            _set_memory_format(module, "channels_last")
            with left_unchanged(module):
                self.own_outputs(module, two_rows)
        except RuntimeError:
            _set_memory_format(module, "contiguous_format")

    def _check_shape(self, outputs: Tensor) -> None:
        if outputs.shape != (2, self.task.output_size):
            raise InputError(
                f"The model gives shape {tuple(outputs.shape)} for 2 rows, but this {self.task.name} needs "
                f"{self.task.output_size} outputs a row. Give its constructor a `num_classes` parameter, which is "
                "filled in for it."
            )


def _set_memory_format(module: TrainingModule, name: str) -> None:
    module.memory_format = name  # By name, since a memory format does not pickle reliably for other processes
    module.model.to(memory_format=getattr(torch, name))  # type: ignore[call-overload]
