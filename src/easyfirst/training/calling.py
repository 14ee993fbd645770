"""Getting a model's outputs for a batch that the user's `collate_fn` made."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pytorch_lightning.utilities import move_data_to_device
from torch import Tensor, nn

from easyfirst.data.collated import LABEL_NAMES, Collated, Key, entries
from easyfirst.messages import InputError

HOW_TO_CALL = (
    "forward gets the batch's entries that its parameters name, or a tuple's leading items. With a parameter called "
    "batch, it gets the whole batch. A LightningModule may instead have a predict_step that returns the logits."
)


def forward_outputs(model: nn.Module, inputs: Collated) -> Tensor:
    return call_forward(model, move_data_to_device(inputs.batch, inputs.device), inputs.label_entries)


def call_forward(model: nn.Module, batch: Any, label_entries: Sequence[Key]) -> Tensor:
    by_place, by_name = forward_arguments(model.forward, batch, label_entries)
    return logits_in(model(*by_place, **by_name))


def forward_arguments(
    forward: Callable[..., Any], batch: Any, label_entries: Sequence[Key]
) -> tuple[list[Any], dict[str, Any]]:
    """Those to give by place, and those to give by name. It gets the labels only if it cannot do without them.

    >>> forward_arguments(lambda words, labels=None: 0, {"id": 7, "words": [3, 4], "labels": 1}, ["labels"])
    ([], {'words': [3, 4]})
    >>> forward_arguments(lambda words, length: 0, ([3, 4], 1, 2), [1])
    ([[3, 4], 2], {})
    """
    parameters = inspect.signature(forward).parameters
    kinds = {each.kind for each in parameters.values()}
    named = {
        name: each for name, each in parameters.items() if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    required = [name for name, each in named.items() if each.default is each.empty]
    for_inputs = [name for name in named if name not in LABEL_NAMES]
    inputs = {name: value for name, value in entries(batch).items() if name not in label_entries or name in required}
    if for_inputs[:1] == ["batch"] or not inputs:
        return [batch], {}

    if isinstance(batch, tuple | list):
        items = list(inputs.values())
        if len(items) == 1 and isinstance(items[0], Mapping):  # As a tokenizer's output is
            fits = inspect.Parameter.VAR_KEYWORD in kinds or not named.keys().isdisjoint(items[0])
            return forward_arguments(forward, items[0], []) if fits else (items, {})
        items = list(batch) if len(required) > len(items) else items
        takes_any = inspect.Parameter.VAR_POSITIONAL in kinds
        return items if takes_any else items[: max(len(required), len(for_inputs))], {}

    if inspect.Parameter.VAR_KEYWORD in kinds and inputs.keys() >= set(required):
        return [], inputs
    by_name = {name: value for name, value in inputs.items() if name in named}
    if not by_name:
        return list(inputs.values()) if len(inputs) == 1 else [batch], {}
    unread = [name for name, value in inputs.items() if name not in by_name and isinstance(value, Tensor)]
    unfilled = [name for name in for_inputs if name not in by_name and named[name].default is None]
    if unread and unfilled:
        raise InputError(
            f"forward has no parameter for the batch's {unread[0]!r}, and the batch has no entry for forward's "
            f"{unfilled[0]!r}, so the model might be scored without an input that it needs. {HOW_TO_CALL}"
        )
    return [], by_name


def logits_in(result: Any) -> Tensor:
    logits = result.get("logits") if isinstance(result, Mapping) else getattr(result, "logits", result)
    if not isinstance(logits, Tensor) or not logits.is_floating_point():
        found = f"a tensor of {logits.dtype}" if isinstance(logits, Tensor) else f"a {type(result).__name__}"
        raise InputError(
            f"The model gives {found}. Its forward, or its predict_step if it has one, must return the logits: as a "
            "tensor of floats, or as `logits` in a dict or an object."
        )
    return logits
