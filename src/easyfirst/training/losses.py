"""The loss that a recipe asks for, fitted to the task and to how common each class is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from easyfirst.checks import one_of, positive_number
from easyfirst.component import Component
from easyfirst.data.dataset import Data
from easyfirst.messages import InputError
from easyfirst.seeding import generators_restored, seed_everything
from easyfirst.tasks.task import Task, TaskWithClasses
from easyfirst.training.recipe import Recipe
from easyfirst.training.robust import EarlyLearningLoss, GeneralisedCrossEntropy

CROSS_ENTROPY = (functional.cross_entropy, nn.CrossEntropyLoss)
POWERS = {"balanced": 1.0, "sqrt": 0.5}  # Of the weights that would even the classes out
# What logit_adjustment=auto is for uneven classes. F1 also counts a rare class's false alarms, so it goes halfway.
ADJUSTMENTS = {"balanced_accuracy": 1.0, "macro_f1": 0.5}
FOR_NGRAMS = 2  # A factor on those. A model of n-grams soon knows the rare rows by heart, and then finds few new ones.
OFFSETS = np.linspace(-1, 1, 17)  # In the units of the strength
FEWEST_RARE_ROWS = 5  # Among the validation rows. Fewer would choose an offset that gives up on the rare classes.


class WeightedCrossEntropy(nn.CrossEntropyLoss):
    """The mean of the rows' weighted losses.

    PyTorch's own divides by the batch's total weight, so a rare row would count for less in a batch with others.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.reduction = "none"

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return super().forward(outputs, targets).mean()


class AdjustedLoss(nn.Module):
    """Logit adjustment (Menon et al., 2021). Training adds to each logit what its class gains by being common.

    The model need not learn that itself, so its own outputs are those for classes of one size. Unlike class weights,
    it still acts once a network fits its training rows, though less strongly.
    """

    shift: Tensor

    def __init__(self, recipe: Recipe, task: Task, shift: Tensor) -> None:
        super().__init__()
        self.loss = recipe.make_loss() or task.loss
        self.register_buffer("shift", shift)

    def forward(self, outputs: Tensor, targets: Tensor, *arguments: Any, **settings: Any) -> Tensor:
        return self.loss(outputs + self.shift, targets, *arguments, **settings)


def with_fitted_loss(recipe: Recipe, task: Task, training_labels: np.ndarray) -> Recipe:
    """The recipe, with any class weights and logit adjustment built into its loss."""
    if _is_cross_entropy(recipe) and not task.has_one_class:
        raise InputError(
            f"The cross-entropy and its label smoothing are for task=classification, and this is task={task.name}. "
            "Leave the loss unset, and the task's own is used."
        )
    if recipe.loss and recipe.loss.target in (GeneralisedCrossEntropy, EarlyLearningLoss) and not task.has_one_class:
        raise InputError(f"The losses gce and elr are for task=classification, and this is task={task.name}.")
    if recipe.module is None and _reduction(recipe.loss) == "none":
        raise InputError("The loss must give one number for a batch. Remove its reduction='none'.")
    if recipe.loss and recipe.loss.is_users and _remembers_calls(recipe, task, training_labels):
        raise InputError(
            f"The loss {recipe.loss.name} gives another value each time, even from one seed, so the runs would share "
            "its counter or its generator. Make it an nn.Module that holds those: each run then gets its own copy."
        )
    strength = logit_adjustment(recipe, task, training_labels)
    if recipe.class_weights is None and not strength:
        return recipe
    if not isinstance(task, TaskWithClasses):
        setting = "logit_adjustment" if strength else "class_weights"
        raise InputError(f"{setting}= is for task=classification or multilabel, and this is task={task.name}.")
    evening = task.evening_weights(training_labels)
    if recipe.class_weights is not None:
        recipe = replace(recipe, loss=_weighted_loss(recipe, task, evening))
    if strength:
        shift = torch.tensor(-strength * np.log(evening), dtype=torch.float32)
        recipe = replace(recipe, loss=Component(AdjustedLoss, {"recipe": recipe, "task": task, "shift": shift}))
    return recipe


def logit_shift(fitted: Recipe) -> list[float] | None:
    """What the loss of `with_fitted_loss` adds to the outputs. Only with it do they give the classes' true chances."""
    if fitted.loss is None or fitted.loss.target is not AdjustedLoss:
        return None
    return fitted.loss.settings["shift"].tolist()


def logit_adjustment(recipe: Recipe, task: Task, training_labels: np.ndarray, has_validation: bool = False) -> float:
    """Its strength. "auto" leaves alone a user who has weighed the classes, by a setting or in a loss of their own."""
    if recipe.logit_adjustment != "auto":
        return recipe.logit_adjustment
    if not task.is_uneven(training_labels) or recipe.class_weights is not None or _weighs_classes(recipe, task):
        return 0.0
    if not task.has_one_class and has_validation and task.metric.name in ("macro_f1", "micro_f1"):
        return 1.0  # A new model then starts at each label's share, and need not learn that. An offset does the rest.
    reads_ngrams = recipe.model.encoder is not None and recipe.model.encoder.name == "ngrams"
    return ADJUSTMENTS.get(task.metric.name, 0.0) * (FOR_NGRAMS if reads_ngrams and task.has_one_class else 1)


def offsets(recipe: Recipe, task: Task, data: Data) -> np.ndarray | None:
    """[offset, class]: with logit_adjustment=auto, the validation rows choose one of these to add to the outputs.

    How far to favour the rare classes depends on how well the model knows its training rows by heart, which no fixed
    strength can tell.
    """
    labels = data.labels[data.train]
    is_open = recipe.logit_adjustment == "auto" and len(data.validation) > 0
    if not is_open or not logit_adjustment(recipe, task, labels, True):
        return None
    assert isinstance(task, TaskWithClasses)
    evening = task.evening_weights(labels)
    if task.has_one_class and np.sum(evening[data.labels[data.validation]] > 1) < FEWEST_RARE_ROWS:
        return None
    return np.outer(OFFSETS, np.log(evening)).astype(np.float32)


@torch.no_grad()
def tried_loss(recipe: Recipe, task: Task, outputs: Tensor, targets: Tensor) -> Tensor:
    """What a new copy of the recipe's loss gives. No run's state or random draws are touched."""
    with generators_restored():
        seed_everything(0)
        loss = recipe.make_loss() or task.loss
        held = [*loss.parameters(), *loss.buffers()] if isinstance(loss, nn.Module) else []
        device = held[0].device if held else outputs.device
        return loss(outputs.to(device), targets.to(device))


def _remembers_calls(recipe: Recipe, task: Task, training_labels: np.ndarray) -> bool:
    targets = torch.from_numpy(task.targets(training_labels[:32]))
    outputs = torch.randn(len(targets), task.output_size, generator=torch.Generator().manual_seed(0))
    try:
        first, second = (tried_loss(recipe, task, outputs.clone(), targets.clone()) for _ in range(2))
        return not torch.allclose(first, second, rtol=1e-6, equal_nan=True)
    except Exception:  # It needs a real step, as one that reads the model's activations does.
        return False


def _weighs_classes(recipe: Recipe, task: Task) -> bool:
    """Whether the loss changes when the classes change places; or, with several labels a row, when yes and no do."""
    if recipe.loss is None:
        return False
    generator = torch.Generator().manual_seed(0)
    outputs = torch.randn(32, task.output_size, generator=generator)
    if not task.has_one_class:
        targets = (torch.rand(outputs.shape, generator=generator) < 0.3).float()
        swapped = -outputs, 1 - targets
    else:
        targets = torch.randint(task.output_size, (len(outputs),), generator=generator)
        swapped = outputs.roll(1, dims=1), (targets + 1) % task.output_size
    try:
        return not torch.allclose(tried_loss(recipe, task, outputs, targets), tried_loss(recipe, task, *swapped))
    except Exception:  # It needs a real step, or is called in its own way.
        return True


def _reduction(loss: Component | None) -> Any:
    return loss and loss.settings.get("reduction", getattr(loss.target, "reduction", None))


def _is_cross_entropy(recipe: Recipe) -> bool:
    return recipe.loss is not None and recipe.loss.target in CROSS_ENTROPY


def _weighted_loss(recipe: Recipe, task: TaskWithClasses, evening: np.ndarray) -> Component:
    if recipe.loss is not None and not _is_cross_entropy(recipe):
        raise InputError(f"class_weights= weighs the default loss. {recipe.loss.name} must weigh the classes itself.")
    weights = torch.tensor(_weights(recipe.class_weights, task.classes, evening), dtype=torch.float32)
    if not task.has_one_class:
        return Component(nn.BCEWithLogitsLoss, {"pos_weight": weights})
    settings = recipe.loss.settings if recipe.loss else {}
    return Component(WeightedCrossEntropy, {**settings, "weight": weights})


def _weights(wanted: Any, classes: Sequence[Any], evening: np.ndarray) -> np.ndarray:
    names = [str(name) for name in classes]
    if isinstance(wanted, Mapping):
        weights = np.ones(len(names))
        for name, weight in wanted.items():
            place = names.index(one_of(name, "class", names))
            weights[place] = positive_number(weight, f"class_weights.{name}")
        return weights
    if not isinstance(wanted, str) or wanted not in POWERS:
        raise InputError(
            f"class_weights={wanted} must be balanced, sqrt, or weights by class, such as {{{names[-1]}: 5}}."
        )
    return evening ** POWERS[wanted]
