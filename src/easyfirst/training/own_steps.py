"""A LightningModule of the user's, which trains by its own steps and optimiser.

The Trainer is given that very module. The rest of easyfirst sees it through `OwnSteps`, which only reads its outputs.
"""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.utilities.model_helpers import is_overridden
from torch import Tensor, nn
from torch.nn import functional

from easyfirst.data.collated import Collated
from easyfirst.messages import InputError
from easyfirst.seeding import generators_restored
from easyfirst.tasks import Regression
from easyfirst.training.calling import call_forward, logits_in
from easyfirst.training.housekeeping import quiet_lightning
from easyfirst.training.module import TrainingModule

MANY_OUTPUTS = 30
LIGHTNINGS_STEPS = ("training_step", "configure_optimizers")
# Outputs are read before and during training, without these. Each might have changed them.
SKIPPED_HOOKS = (
    "configure_model",
    "on_predict_model_eval",
    "on_predict_start",
    "on_predict_epoch_start",
    "on_predict_batch_start",
)


class OwnSteps(TrainingModule):
    """Its `model` is the user's module. None of the steps that it inherits is called."""

    def call_model(self, inputs: Any) -> Tensor:
        outputs = predicted(self.model, inputs).float()
        if isinstance(self.task, Regression):  # It has learned the labels in their own units.
            return (outputs - self.task.mean) / self.task.scale
        _refuse_probabilities(outputs)
        if self.task.has_one_class and outputs.numel() == len(outputs):  # One logit, for the second of two classes
            return functional.pad(outputs.reshape(-1, 1), (1, 0))
        return outputs


def _refuse_probabilities(outputs: Tensor) -> None:
    """So many logits, so far apart, would not all lie from 0 to 1."""
    low, high = outputs.aminmax()
    if outputs.numel() >= MANY_OUTPUTS and low >= 0 and high <= 1 and high - low > 0.5:
        raise InputError(
            "The model's outputs all lie from 0 to 1, so they seem to be probabilities. Its predict_step, or its "
            "forward if it has none, must return the logits: leave out the sigmoid or the softmax."
        )


def has_own_steps(model: nn.Module) -> bool:
    """By the names, since the packages `lightning` and `pytorch_lightning` each have a class of their own."""
    own_classes = [kind for kind in type(model).__mro__ if kind.__name__ != LightningModule.__name__]
    is_lightning = len(own_classes) < len(type(model).__mro__)
    return is_lightning and any(step in vars(kind) for kind in own_classes for step in LIGHTNINGS_STEPS)


def check_own_steps(model: nn.Module) -> None:
    name = type(model).__name__
    if not isinstance(model, LightningModule):
        raise InputError(
            f"{name} is built on the package lightning, and easyfirst's Trainer is from pytorch_lightning. They have "
            "the same code: write `import pytorch_lightning as L` in place of `import lightning as L`."
        )
    for step in LIGHTNINGS_STEPS:
        if not is_overridden(step, model):
            raise InputError(f"{name} has no {step}. Give it both {' and '.join(LIGHTNINGS_STEPS)}, or neither.")
    for hook in SKIPPED_HOOKS:
        if is_overridden(hook, model):
            raise InputError(f"{name}.{hook} would be skipped. Do its work in __init__, or in predict_step.")


def predicted(model: Any, inputs: Collated) -> Tensor:
    """The logits, with the hooks that Lightning calls on a batch."""
    with _predicting(model):
        batch = model.on_before_batch_transfer(inputs.batch, 0)
        batch = model.transfer_batch_to_device(batch, inputs.device, 0)
        batch = model.on_after_batch_transfer(batch, 0)
        if not is_overridden("predict_step", model):
            return call_forward(model, batch, inputs.label_entries)
        takes_an_index = len(inspect.signature(model.predict_step).parameters) > 1
        return logits_in(model.predict_step(batch, 0) if takes_an_index else model.predict_step(batch))


@contextmanager
def _predicting(model: LightningModule) -> Iterator[None]:
    """A hook may ask `self.trainer.training` before it augments a batch."""
    attached = model._trainer
    trainer = attached or _idle_trainer()
    stage = trainer.state.stage
    model.trainer, trainer.predicting = trainer, True
    try:
        yield
    finally:
        model.trainer, trainer.state.stage = attached, stage


@cache
def _idle_trainer() -> Trainer:
    with quiet_lightning(), generators_restored():
        return Trainer(accelerator="cpu", barebones=True)
