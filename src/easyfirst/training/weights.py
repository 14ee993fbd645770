"""All that a module holds, what a run keeps of that, and the check that a module rebuilt from it is the same one.

An attribute is what its `state_dict` does not show: a counter, a plain tensor, a generator, a list.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
import torchmetrics
from pytorch_lightning import LightningModule, Trainer
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from easyfirst.curriculum.modes import evaluating
from easyfirst.seeding import generators_restored, seed_everything
from easyfirst.store.fingerprints import LiveHasher, fingerprint
from easyfirst.training.module import TrainingModule

Weights = dict[str, np.ndarray]

# The model's own weights have their plain names. These start the names of the rest.
MODULES_OWN = "_module."  # A weight that a subclass of TrainingModule keeps outside the model
ATTRIBUTES = {"_tensor.": torch.tensor, "_array.": np.array, "_number.": np.ndarray.item}  # And how each is read back

ONLY_FOR_TRAINING = ("loss.", "augment.")
CHECKED_ROWS = 4
LARGE = 20  # An output beyond this, such as a masked one, must not excuse a change in the others.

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
    return [each for each in found if not is_lazy(each) and _is_dense(each)]


@contextmanager
def left_unchanged(module: nn.Module) -> Iterator[None]:
    """For a trial pass. It must not count as a batch, or initialise a layer from its rows. Lazy layers stay built."""

    def slots() -> dict[str, Any]:
        return dict(_everything(module)) | buffer_slots(module)

    def layout() -> list[tuple[int, bool]]:
        return [(id(each), is_lazy(each)) for each in module.parameters()]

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


def weights_of(module: TrainingModule) -> Weights:
    """A copy of all that the module has learned, as it predicts with it."""
    with module.averaged():
        values = module.model.state_dict() | {MODULES_OWN + name: each for name, each in _modules_own(module).items()}
        weights = {name: _array(value) for name, value in values.items() if _is_dense(value)}
        for name, value in changed_attributes(module).items():
            if not name.startswith(ONLY_FOR_TRAINING):
                kind = "_tensor." if isinstance(value, Tensor) else "_array." if np.ndim(value) else "_number."
                weights[kind + name] = _array(value)
    return weights


def load_weights(module: TrainingModule, weights: Mapping[str, np.ndarray]) -> None:
    """The module must be new, and built from the seed of the one that trained."""
    state, buffers = module.state_dict(), buffer_slots(module)
    for name in [name for name, value in state.items() if name.startswith("model.") and _is_dense(value)]:
        del state[name]  # These must come from the stored weights.
    for stored_name, value in weights.items():
        first_word, _, name = stored_name.partition(".")
        if read := ATTRIBUTES.get(f"{first_word}."):
            set_attributes(module, {name: read(value)}, module.device)  # type: ignore[operator]
            continue
        name = name if stored_name.startswith(MODULES_OWN) else f"model.{stored_name}"
        if name in buffers and not _has_shape(buffers[name], value.shape):
            set_attributes(module, {name: torch.tensor(value)}, module.device)
        if not name.startswith(ONLY_FOR_TRAINING):
            state[name] = torch.tensor(value)
    module.load_state_dict(state)


@torch.no_grad()
def check_outputs(module: TrainingModule, inputs: Tensor) -> np.ndarray:
    """[2, row, output]: two passes, which differ if the model draws random numbers when it predicts."""
    with generators_restored(), module.averaged(), evaluating(module):
        seed_everything(0)
        return torch.stack([module(inputs.clone()) for _ in range(2)]).float().cpu().numpy()


def are_same_outputs(stored: np.ndarray, found: np.ndarray, in_bfloat16: bool) -> bool:
    """Of `check_outputs`. Another device rounds otherwise, and draws other random numbers."""
    stored, found = np.clip(stored, -LARGE, LARGE), np.clip(found, -LARGE, LARGE)
    rounding = (0.05 if in_bfloat16 else 0.005) * np.abs(stored).max()
    chance = 3 * np.abs(stored[0] - stored[1]).max()
    return stored.shape == found.shape and np.allclose(found, stored, rtol=0, atol=rounding + chance)


def _has_shape(buffer: Tensor | None, shape: tuple[int, ...]) -> bool:
    """Training may have given a buffer another shape, or its first value. A lazy one takes any."""
    return buffer is not None and (is_lazy(buffer) or buffer.shape == shape)


def _modules_own(module: TrainingModule) -> dict[str, Any]:
    elsewhere = ("model.", *ONLY_FOR_TRAINING)
    return {name: each for name, each in module.state_dict().items() if not name.startswith(elsewhere)}


def _is_dense(value: Any) -> bool:
    """A sparse tensor, or a layer's extra state, is not kept. A new model must bring its own."""
    return isinstance(value, Tensor) and value.layout == torch.strided


def _array(value: Any) -> np.ndarray:
    if isinstance(value, Tensor):
        value = value.detach().cpu()
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    return np.array(value, order="C")
