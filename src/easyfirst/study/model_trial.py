"""Trying a user's `make_model` on two rows, before anything trains."""

from typing import Any

import torch
from torch import Tensor, nn

from easyfirst.component import Component
from easyfirst.messages import InputError
from easyfirst.training.building import build_model
from easyfirst.training.recipe import Network


@torch.no_grad()
def output_size(make_model: Any, two_rows: Tensor) -> int:
    if isinstance(make_model, nn.Module) or not callable(make_model):
        raise InputError("make_model must be a function that returns a new model, such as lambda: MyNet().")
    model = build_model(Network(Component(make_model, name="make_model")), facts={})
    try:
        outputs = model.cpu().eval()(two_rows)
    except RuntimeError as error:
        raise InputError(
            f"The model cannot read a batch of shape {tuple(two_rows.shape)} and type {two_rows.dtype}: {error}. "
            "Change the model, or the inputs: whole numbers stay whole unless you convert them."
        ) from error
    if not isinstance(outputs, Tensor) or outputs.ndim not in (1, 2):
        found = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
        raise InputError(f"The model must return a tensor shaped [row, output], and returns {found}.")
    return outputs.shape[1] if outputs.ndim == 2 else 1
