"""Trying the user's model on a few rows, so that a misfit is refused before anything trains."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from easyfirst.component import Component
from easyfirst.data.batches import Rows
from easyfirst.data.collated import Collated, CollatedRows, entries
from easyfirst.messages import InputError
from easyfirst.seeding import seed_everything
from easyfirst.training.building import build_model
from easyfirst.training.calling import HOW_TO_CALL, forward_outputs
from easyfirst.training.own_steps import check_own_steps, has_own_steps, predicted
from easyfirst.training.recipe import Network

TWO_ROWS = np.zeros(2, int)


def new_model(make_model: Any) -> nn.Module:
    if isinstance(make_model, nn.Module) or not callable(make_model):
        raise InputError("make_model must be a function that returns a new model, such as lambda: MyNet().")
    model = build_model(Network(Component(make_model, name="make_model")), facts={})
    if has_own_steps(model):
        check_own_steps(model)
    return model.cpu().eval()


@torch.no_grad()
def count_outputs(model: nn.Module, rows: Rows) -> int:
    """How many it gives for a row."""
    outputs = _try_own_batch(model, rows) if isinstance(rows, CollatedRows) else _try_tensor(model, rows)
    if not isinstance(outputs, Tensor) or outputs.ndim not in (1, 2) or len(outputs) != len(TWO_ROWS):
        found = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
        raise InputError(f"The model must return a tensor shaped [row, output], and returns {found} for 2 rows.")
    return outputs.shape[1] if outputs.ndim == 2 else 1


def _try_tensor(model: nn.Module, rows: Rows) -> Any:
    two_rows = next(rows.batches(TWO_ROWS, 2))
    try:
        return model(two_rows)
    except RuntimeError as error:
        raise InputError(
            f"The model cannot read a batch of shape {tuple(two_rows.shape)} and type {two_rows.dtype}: {error}. "
            "Change the model, or the inputs: whole numbers stay whole unless you convert them."
        ) from error


def _try_own_batch(model: nn.Module, rows: CollatedRows) -> Tensor:
    """The same two rows, with one label and then with another."""
    one, other = (next(rows.labelled_batches(TWO_ROWS, 2, 0, rows.decoy_rows[[place] * 2])) for place in (0, -1))
    are_names = rows.collation.labels.dtype.kind not in "biuf"
    is_numbered = any(isinstance(entries(one)[name], Tensor) for name in rows.label_entries)
    if has_own_steps(model) and are_names and not is_numbered:
        raise InputError(
            "The batch holds the labels as names, so it is not clear which output is for which class. Put each row's "
            "class number in the row."
        )
    inputs = [Collated(batch, rows.label_entries, rows.device).clone() for batch in (one, one, other)]
    first, again, relabelled = (_outputs(model, each) for each in inputs)
    if torch.equal(first, again) and not torch.allclose(first, relabelled, rtol=1e-4, atol=1e-6):
        raise InputError(
            "The model's outputs for a row change with its label, so they cannot be scored. Keep the label out of the "
            "inputs, or give the LightningModule a predict_step that does without it."
        )
    return first


def _outputs(model: nn.Module, inputs: Collated) -> Tensor:
    seed_everything(0)
    try:
        return predicted(model, inputs) if has_own_steps(model) else forward_outputs(model, inputs)
    except InputError:
        raise
    except Exception as error:  # The user's code may raise any kind.
        raise InputError(
            f"The model, as make_model returns it, cannot read a batch with the entries {list(entries(inputs.batch))} "
            f"({type(error).__name__}: {error}). {HOW_TO_CALL}"
        ) from error
