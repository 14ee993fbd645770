"""The loss that a recipe asks for, fitted to the task: class weights, and what has no meaning for it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from easyfirst.answers import class_sizes
from easyfirst.checks import one_of, positive_number
from easyfirst.component import Component
from easyfirst.messages import InputError
from easyfirst.tasks import Classification, Multilabel, Task
from easyfirst.training.recipe import Recipe

CROSS_ENTROPY = (functional.cross_entropy, nn.CrossEntropyLoss)
POWERS = {"balanced": 1.0, "sqrt": 0.5}  # Of the weights that would even the classes out


class WeightedCrossEntropy(nn.CrossEntropyLoss):
    """The mean of the rows' weighted losses.

    PyTorch's own divides by the batch's total weight, so a rare row would count for less in a batch with others.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings | {"reduction": "none"})

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return super().forward(outputs, targets).mean()


def with_fitted_loss(recipe: Recipe, task: Task, training_labels: np.ndarray) -> Recipe:
    """The recipe, with any class weights built into its loss."""
    is_cross_entropy = recipe.loss is not None and recipe.loss.target in CROSS_ENTROPY
    if is_cross_entropy and not isinstance(task, Classification):
        raise InputError(
            f"The cross-entropy and its label smoothing are for task=classification, and this is task={task.name}. "
            "Leave the loss unset, and the task's own is used."
        )
    if recipe.class_weights is None:
        return recipe
    if not isinstance(task, Classification | Multilabel):
        raise InputError(f"class_weights= is for task=classification or multilabel, and this is task={task.name}.")
    if recipe.loss is not None and not is_cross_entropy:
        raise InputError(f"class_weights= weighs the default loss. {recipe.loss.name} must weigh the classes itself.")
    weights = torch.tensor(_weights(recipe.class_weights, task.classes, training_labels), dtype=torch.float32)
    if isinstance(task, Multilabel):
        return replace(recipe, loss=Component(nn.BCEWithLogitsLoss, {"pos_weight": weights}))
    settings = recipe.loss.settings if recipe.loss else {}
    return replace(recipe, loss=Component(WeightedCrossEntropy, {**settings, "weight": weights}))


def _weights(wanted: Any, classes: Sequence[Any], labels: np.ndarray) -> np.ndarray:
    names = [str(name) for name in classes]
    if isinstance(wanted, Mapping):
        weights = np.ones(len(names))
        for name, weight in wanted.items():
            place = names.index(one_of(str(name), "class", names))
            weights[place] = positive_number(weight, f"class_weights.{name}")
        return weights
    if not isinstance(wanted, str) or wanted not in POWERS:
        raise InputError(
            f"class_weights={wanted} must be balanced, sqrt, or weights by class, such as {{{names[-1]}: 5}}."
        )
    return _evening_weights(labels, len(names)) ** POWERS[wanted]


def _evening_weights(labels: np.ndarray, classes: int) -> np.ndarray:
    """Each class then weighs as much as any other; or, with several labels a row, as much as its absence."""
    sizes = class_sizes(labels, classes).clip(1)
    if labels.ndim == 1:
        return len(labels) / (classes * sizes)
    return (len(labels) - sizes).clip(1) / sizes
