"""What a module holds that its `state_dict` does not show: a counter, a plain tensor, a generator, a list."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import torch
import torchmetrics
from pytorch_lightning import LightningModule, Trainer
from torch import Tensor, nn

from easyfirst.fingerprints import LiveHasher, fingerprint

KEEPABLE = (bool, int, float, np.number, np.ndarray, Tensor)
OUR_OWN = {"average", "log", "recipe", "run_length", "starting_attributes", "task"}  # Of a TrainingModule


def attributes(module: nn.Module) -> dict[str, Any]:
    """By dotted name: the numbers, arrays and tensors of all its layers, but for those in `state_dict`."""
    return {name: value for name, value in _everything(module) if isinstance(value, KEEPABLE)}


def note_starting_attributes(module: Any) -> None:
    module.starting_attributes = {name: _mark(value) for name, value in attributes(module).items()}


def changed_attributes(module: Any) -> dict[str, Any]:
    """Those that a new module of the same seed would not have."""
    start = module.starting_attributes
    return {name: value for name, value in attributes(module).items() if start.get(name) != _mark(value)}


def set_attributes(module: LightningModule, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        path, _, own_name = name.rpartition(".")
        setattr(module.get_submodule(path), own_name, value.to(module.device) if isinstance(value, Tensor) else value)


def tensors(module: nn.Module) -> list[Tensor]:
    """Its parameters, its buffers, and its attributes that are tensors."""
    loose = [value for value in attributes(module).values() if isinstance(value, Tensor)]
    return [each for each in [*module.parameters(), *module.buffers(), *loose] if not nn.parameter.is_lazy(each)]


def hidden_state(module: nn.Module, helpers: Iterable[Any] = ()) -> str:
    """A hash of all else that the module and its helpers hold or refer to. No checkpoint could bring that back."""
    others = {name: value for name, value in _everything(module) if not isinstance(value, KEEPABLE)}
    layers = [(name, type(layer), layer.training) for name, layer in module.named_modules()]
    trains = [parameter.requires_grad for parameter in module.parameters()]
    return _StateHasher(module).hash([others, layers, trains, list(helpers)])


class _StateHasher(LiveHasher):
    """An attribute may point back to a layer, a weight or the Trainer. Those change, and a checkpoint has them."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self._kept = {id(each) for each in [*module.modules(), *tensors(module)]}

    def stand_in(self, value: Any) -> Any:
        is_kept = id(value) in self._kept or isinstance(value, Trainer | torch.optim.Optimizer)
        return "kept" if is_kept else super().stand_in(value)


def _everything(module: nn.Module) -> Iterator[tuple[str, Any]]:
    for path, layer in module.named_modules():
        if isinstance(layer, torchmetrics.Metric):  # It starts afresh in each epoch.
            continue
        usual = _usual_names(isinstance(layer, LightningModule))
        own = {name: value for name, value in vars(layer).items() if name not in usual}
        own |= {name: layer._buffers.get(name) for name in sorted(layer._non_persistent_buffers_set)}
        for name, value in own.items():
            yield f"{path}.{name}" if path else name, value


@cache
def _usual_names(of_lightning_module: bool) -> set[str]:
    return {*vars(LightningModule()), *OUR_OWN} if of_lightning_module else set(vars(nn.Module()))


def _mark(value: Any) -> str:
    """Equal for equal values, on any device."""
    return fingerprint(value) if isinstance(value, Tensor | np.ndarray) else repr(value)
