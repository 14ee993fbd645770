"""What a run keeps of its trained module, and the check that a module rebuilt from it is the same one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from easyfirst.curriculum.modes import evaluating
from easyfirst.seeding import generators_restored, seed_everything
from easyfirst.training.attributes import changed_attributes, set_attributes
from easyfirst.training.module import TrainingModule

Weights = dict[str, np.ndarray]

# The model's own weights have their plain names. These start the names of the rest.
MODULES_OWN = "_module."  # A weight that a subclass of TrainingModule keeps outside the model
ATTRIBUTES = {"_tensor.": torch.tensor, "_array.": np.array, "_number.": np.ndarray.item}  # And how each is read back

ONLY_FOR_TRAINING = ("loss.", "augment.")
CHECKED_ROWS = 4


def weights_of(module: TrainingModule) -> Weights:
    """A copy of all that the module has learned, as it predicts with it."""
    with module.averaged():
        values = module.model.state_dict() | {MODULES_OWN + name: each for name, each in _modules_own(module).items()}
        weights = {name: _array(value) for name, value in values.items() if isinstance(value, Tensor)}
    for name, value in changed_attributes(module).items():
        if not name.startswith(ONLY_FOR_TRAINING):
            kind = "_tensor." if isinstance(value, Tensor) else "_array." if np.ndim(value) else "_number."
            weights[kind + name] = _array(value)
    return weights


def load_weights(module: TrainingModule, weights: Mapping[str, np.ndarray]) -> None:
    """The module must be new, and built from the seed of the one that trained."""
    state = {name: value for name, value in module.state_dict().items() if not _is_models_tensor(name, value)}
    buffers = {f"{path}.{name}" for path, layer in module.named_modules() for name in layer._buffers}
    for stored_name, value in weights.items():
        first_word, _, name = stored_name.partition(".")
        if read := ATTRIBUTES.get(f"{first_word}."):
            set_attributes(module, {name: read(value)})  # type: ignore[operator]
            continue
        name = name if stored_name.startswith(MODULES_OWN) else f"model.{stored_name}"
        if name in buffers:  # Training may have given it another shape, or its first value.
            _make_room(module, name, torch.tensor(value))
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
    rounding = (0.05 if in_bfloat16 else 0.005) * np.abs(stored).max()
    chance = 3 * np.abs(stored[0] - stored[1]).max()
    return stored.shape == found.shape and np.allclose(found, stored, rtol=0, atol=rounding + chance)


def _make_room(module: TrainingModule, name: str, stored: Tensor) -> None:
    present = module.get_buffer(name)
    if present is None or (not is_lazy(present) and present.shape != stored.shape):
        set_attributes(module, {name: stored})


def _modules_own(module: TrainingModule) -> dict[str, Any]:
    elsewhere = ("model.", *ONLY_FOR_TRAINING)
    return {name: each for name, each in module.state_dict().items() if not name.startswith(elsewhere)}


def _is_models_tensor(name: str, value: Any) -> bool:
    return name.startswith("model.") and isinstance(value, Tensor)


def _array(value: Any) -> np.ndarray:
    if isinstance(value, Tensor):
        value = value.detach().cpu()
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    return np.array(value, order="C")
