"""Trying a user's `make_model` on two rows, before anything trains."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.seeding import seed_everything


class Trial(NamedTuple):
    """`behaviour` hashes a seeded model's weights and outputs, and so shows a changed file of weights too."""

    output_size: int
    behaviour: str


@torch.no_grad()
def try_model(make_model: Any, two_rows: Tensor) -> Trial:
    if isinstance(make_model, nn.Module) or not callable(make_model):
        raise InputError("make_model must be a function that returns a new model, such as lambda: MyNet().")
    other = make_model()
    seed_everything(0)
    model = make_model()
    if not isinstance(model, nn.Module):
        raise InputError(f"make_model must return an nn.Module, not {type(model).__name__}.")
    if _tensor_ids(model) & _tensor_ids(other):
        raise InputError(
            "make_model returns the same weights each time, or a part with the same weights, so the runs would train "
            "one another's. Build every part inside it, or use copy.deepcopy."
        )
    outputs = _outputs(model.cpu().eval(), two_rows)
    weights = [tensor.float().numpy() for tensor in model.state_dict().values() if isinstance(tensor, Tensor)]
    rounded = outputs.bfloat16().float().numpy()  # Another processor may round the last digits otherwise.
    return Trial(outputs.shape[1] if outputs.ndim == 2 else 1, digest(*weights, rounded))


def _outputs(model: nn.Module, two_rows: Tensor) -> Tensor:
    try:
        outputs = model(two_rows)
    except RuntimeError as error:
        raise InputError(
            f"The model cannot read a batch of shape {tuple(two_rows.shape)} and type {two_rows.dtype}: {error}. "
            "Change the model, or the inputs: whole numbers stay whole unless you convert them."
        ) from error
    if not isinstance(outputs, Tensor) or outputs.ndim not in (1, 2):
        found = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
        raise InputError(f"The model must return a tensor shaped [row, output], and returns {found}.")
    return outputs


def _tensor_ids(model: nn.Module) -> set[int]:
    return {id(tensor) for tensor in [*model.parameters(), *model.buffers()]}
