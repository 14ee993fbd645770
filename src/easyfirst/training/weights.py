"""What a run keeps of its trained module, and the check that a module rebuilt from it is the same one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from easyfirst.curriculum.modes import evaluating
from easyfirst.seeding import generators_restored, seed_everything
from easyfirst.training.attributes import buffer_slots, changed_attributes, set_attributes
from easyfirst.training.module import TrainingModule

Weights = dict[str, np.ndarray]

# The model's own weights have their plain names. These start the names of the rest.
MODULES_OWN = "_module."  # A weight that a subclass of TrainingModule keeps outside the model
ATTRIBUTES = {"_tensor.": torch.tensor, "_array.": np.array, "_number.": np.ndarray.item}  # And how each is read back

ONLY_FOR_TRAINING = ("loss.", "augment.")
CHECKED_ROWS = 4
LARGE = 20  # An output beyond this, such as a masked one, must not excuse a change in the others.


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
