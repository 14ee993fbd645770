"""A running average of a model's weights. It smooths out the last updates' noise, as a decaying rate does."""

from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from torch import nn

SLOWEST = 1 / 500  # The average reaches back over a tenth of the updates so far, and over 500 at most.


def averaging_rate(updates: int) -> float:
    """How far the average moves towards the model, after this many updates."""
    return max(SLOWEST, 9 / (9 + updates))


class WeightAverage(Callback):
    """After each update, moves the module's `averaged_model` towards its `model`, batch norm's statistics too."""

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._updates = trainer.global_step
        floats, whole_numbers = _changing_tensors(module.model)
        weights, averages = module.model.state_dict(), module.averaged_model.state_dict()
        self._weights, self._averages = [weights[name] for name in floats], [averages[name] for name in floats]
        self._model_counts = [weights[name] for name in whole_numbers]
        self._counts = [averages[name] for name in whole_numbers]

    @torch.no_grad()
    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        if trainer.global_step == self._updates:  # Gradients are still accumulating.
            return
        self._updates = trainer.global_step
        torch._foreach_lerp_(self._averages, self._weights, averaging_rate(self._updates))
        if self._counts:
            torch._foreach_copy_(self._counts, self._model_counts)


def _changing_tensors(model: nn.Module) -> tuple[list[str], list[str]]:
    """By name: the floats, which are averaged, and the whole numbers, which are copied. Frozen weights are neither."""
    saved = model.state_dict()
    names = [name for name, parameter in model.named_parameters() if parameter.requires_grad]
    names += [name for name, _ in model.named_buffers() if name in saved]
    floats = [name for name in names if saved[name].is_floating_point()]
    return floats, [name for name in names if name not in floats]
