"""Building a run's module, so that it shares nothing with any other run's."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import nn
from torch.utils.weak import WeakIdKeyDictionary

from easyfirst.messages import InputError
from easyfirst.seeding import seed_everything
from easyfirst.tasks import Task
from easyfirst.training.module import TrainingModule
from easyfirst.training.own_steps import OwnSteps, has_own_steps
from easyfirst.training.recipe import Network, Recipe
from easyfirst.training.weights import attributes, buffer_slots, note_starting_attributes, set_attributes, tensors

_in_use = WeakIdKeyDictionary()  # The tensors, and the layers with buffers, of every model built so far


def new_module(recipe: Recipe, task: Task, facts: Mapping[str, Any], seed: int) -> TrainingModule:
    """All that it draws at random follows from the seed, whether or not its `state_dict` shows that."""
    seed_everything(seed)
    model = build_model(recipe.model, {"num_classes": task.output_size, **facts})
    if has_own_steps(model) and not facts.get("collated"):
        raise InputError(
            f"{type(model).__name__} is a LightningModule, and here its own steps would be skipped. Give it to "
            "easyfirst.compare in Python. Or return the network inside it, and put the step in a subclass of "
            "TrainingModule, given as module=."
        )
    kind = OwnSteps if has_own_steps(model) else recipe.module or TrainingModule  # Its scorers keep its steps too.
    module = kind(model, task, recipe)
    of_the_model = set(model.modules())
    others = [layer for layer in module.modules() if layer.training and layer not in of_the_model]
    _claim(others, "The module, the loss or the augmentation")  # A teacher in eval mode may serve every run.
    note_starting_attributes(module)
    return module


def build_model(network: Network, facts: Mapping[str, Any]) -> nn.Module:
    """The constructor gets each of the facts that it has a parameter for."""
    build = network.build
    wanted = [name for name in facts if network.gets_facts and build.takes(name) and name not in build.settings]
    model = build(**{name: facts[name] for name in wanted})
    if not isinstance(model, nn.Module):
        raise InputError(f"{build.name} must return an nn.Module, not {type(model).__name__}.")
    _claim(model.modules(), f"The model's function, {build.name},")
    _copy_memory(model)
    return model


def _claim(layers: Iterable[nn.Module], name: str) -> None:
    layers = list(layers)
    parts: list[Any] = [weight for layer in layers for weight in layer.parameters(recurse=False)]
    parts += [layer for layer in layers if list(layer.buffers(recurse=False))]
    if any(part in _in_use for part in parts):
        raise InputError(
            f"{name} gives the same weights each time, or a part with the same weights, so the runs would train one "
            "another's. Build every part inside it, or use copy.deepcopy."
        )
    for part in parts:
        _in_use[part] = None


def _copy_memory(model: nn.Module) -> None:
    """`nn.Embedding.from_pretrained(vectors)`, among others, would train the user's own `vectors`.

    The tensors are copied in one go, so those that share memory within the model still do.
    """
    for name, value in (attributes(model) | buffer_slots(model)).items():
        if isinstance(value, torch.Tensor) and value in _in_use:  # The user's own, which an earlier model was given
            set_attributes(model, {name: value.detach()})
    owned = tensors(model)
    for tensor, memory in zip(owned, copy.deepcopy([tensor.data for tensor in owned]), strict=True):
        tensor.data = memory
        _in_use[tensor] = None
