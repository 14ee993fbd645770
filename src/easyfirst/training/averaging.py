"""A running average of a model's weights. It smooths out the last updates' noise, as a decaying rate does.

There is no second model. The average is swapped into the one that trains, for as long as that is evaluated.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _NormBase

SLOWEST = 1 / 500  # The average reaches back over a tenth of the updates so far, and over 500 at most.


def averaging_rate(updates: int) -> float:
    """How far the average moves towards the model, after this many updates."""
    return max(SLOWEST, 9 / (9 + updates))


class WeightAverage(Callback):
    """Follows the weights that train, and batch norm's statistics. Any other buffer, such as a mask, stays as it is."""

    def __init__(self) -> None:
        self.averages: dict[str, Tensor] = {}
        self._owners: dict[str, tuple[nn.Module, str]] = {}  # A step may put a new tensor in the place of the old.
        self._updates = 0
        self._rate_due = 0.0

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, batch_idx: int) -> None:
        self._catch_up()
        self._updates = trainer.global_step
        if batch_idx == 0:  # A part may have been unfrozen or added since the last epoch.
            self._follow(module)

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        if trainer.global_step > self._updates:  # Otherwise gradients are still accumulating.
            self._rate_due = averaging_rate(trainer.global_step)

    @contextmanager
    def swapped_in(self) -> Iterator[None]:
        """The values are copied, so that tied weights stay tied, and a CUDA graph finds them where they were."""
        self._catch_up()
        trained = {name: self._live(name).detach().clone() for name in self._owners}
        self._put(self.averages)
        try:
            yield
        finally:
            self._put(trained)

    def state_dict(self) -> dict[str, Any]:
        self._catch_up()
        return {"averages": self.averages}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.averages = state["averages"]

    @torch.no_grad()
    def _catch_up(self) -> None:
        """Take in the last update. That waits until now, since a later hook may yet have clamped the weights."""
        if self._rate_due:
            averages = [self.averages[name] for name in self._owners]
            weights = [self._live(name).to(self.averages[name].dtype) for name in self._owners]
            torch._foreach_lerp_(averages, weights, self._rate_due)
            self._rate_due = 0.0

    def _follow(self, module: nn.Module) -> None:
        self._owners = {}
        for name, weight in [*module.named_parameters(), *module.named_buffers()]:
            path, _, own_name = name.rpartition(".")
            layer = module.get_submodule(path)
            is_statistic = isinstance(layer, _NormBase) and weight.is_floating_point()
            if nn.parameter.is_lazy(weight) or not (weight.requires_grad or is_statistic or name in self.averages):
                continue
            if name not in self.averages or self.averages[name].shape != weight.shape:
                precise = torch.promote_types(weight.dtype, torch.float32)  # Half precision would lose small steps.
                self.averages[name] = weight.detach().to(precise, copy=True)
            self.averages[name] = self.averages[name].to(weight.device)
            self._owners[name] = layer, own_name

    def _live(self, name: str) -> Tensor:
        return getattr(*self._owners[name])

    @torch.no_grad()
    def _put(self, values: dict[str, Tensor]) -> None:
        for name in self._owners:
            self._live(name).copy_(values[name])
