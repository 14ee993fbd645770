"""What a module holds that its `state_dict` does not show: a counter, a plain tensor, a generator, a list."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
import torchmetrics
from pytorch_lightning import LightningModule, Trainer
from torch import Tensor, nn

from easyfirst.fingerprints import LiveHasher, fingerprint

KEEPABLE = (bool, int, float, np.number, np.ndarray, Tensor)
# What easyfirst and Lightning put on a TrainingModule
OUR_OWN = {"average", "forward", "log", "recipe", "run_length", "starting_attributes", "task"}


def attributes(module: nn.Module) -> dict[str, Any]:
    """By dotted name: the numbers, arrays and tensors of all its layers, but for those in `state_dict`."""
    return {name: value for name, value in _everything(module) if isinstance(value, KEEPABLE)}


def note_starting_attributes(module: Any) -> None:
    module.starting_attributes = {name: _mark(value) for name, value in attributes(module).items()}


def changed_attributes(module: Any) -> dict[str, Any]:
    """Those that a new module of the same seed would not have."""
    start = module.starting_attributes
    return {name: value for name, value in attributes(module).items() if start.get(name) != _mark(value)}


def set_attributes(module: nn.Module, values: Mapping[str, Any], device: torch.device | None = None) -> None:
    for name, value in values.items():
        path, _, own_name = name.rpartition(".")
        setattr(module.get_submodule(path), own_name, value.to(device) if isinstance(value, Tensor) else value)


def tensors(module: nn.Module) -> list[Tensor]:
    """Its parameters, its buffers, and its attributes that are tensors. Sparse and lazy ones are left out."""
    loose = [value for value in attributes(module).values() if isinstance(value, Tensor)]
    found = [*module.parameters(), *module.buffers(), *loose]
    return [each for each in found if not nn.parameter.is_lazy(each) and each.layout == torch.strided]


@contextmanager
def left_unchanged(module: nn.Module) -> Iterator[None]:
    """For a trial pass. It must not count as a batch, or initialise a layer from its rows. Lazy layers stay built."""

    def slots() -> dict[str, Any]:
        return dict(_everything(module)) | buffer_slots(module)

    def layout() -> list[tuple[int, bool]]:
        return [(id(each), nn.parameter.is_lazy(each)) for each in module.parameters()]

    layout_before, slots_before = layout(), slots()
    saved = [(each, each.data, each.data.clone()) for each in tensors(module)]
    try:
        yield
    finally:
        if layout() == layout_before:
            for tensor, memory, values in saved:
                tensor.data = memory
                if not torch.equal(memory, values):  # Writing to an expanded tensor would fail.
                    memory.copy_(values)
            now = slots()
            set_attributes(module, {name: old for name, old in slots_before.items() if now.get(name) is not old})


def buffer_slots(module: nn.Module) -> dict[str, Tensor | None]:
    """`named_buffers`, with those that are None or are another's too."""
    layers = module.named_modules()
    return {f"{path}.{name}".lstrip("."): value for path, layer in layers for name, value in layer._buffers.items()}


def hidden_state(module: nn.Module) -> str:
    """A hash of all else that the module holds or refers to. No checkpoint could bring that back."""
    others = {name: value for name, value in _everything(module) if not isinstance(value, KEEPABLE)}
    layers = [(name, type(layer), layer.training) for name, layer in module.named_modules()]
    trains = [parameter.requires_grad for parameter in module.parameters()]
    return _StateHasher(module).hash([others, layers, trains])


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
