"""How to train: everything but which rows, and in what order."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Literal, Self

import torch
from pytorch_lightning import Trainer
from torch import Tensor, nn

from easyfirst.checks import nearest, one_of, positive_number, true_or_false, whole_number
from easyfirst.component import Component, describe
from easyfirst.messages import InputError

# Trainer flags that easyfirst sets itself, and the setting to use in the place of each.
OWN_FLAGS = {
    **dict.fromkeys(["max_epochs", "min_epochs", "max_time", "fast_dev_run"], "epochs"),
    **dict.fromkeys(["max_steps", "min_steps"], "updates"),
    **dict.fromkeys(["limit_train_batches", "overfit_batches"], "data.subset"),
    **dict.fromkeys(["devices", "num_nodes", "strategy", "use_distributed_sampler"], "devices"),
    **dict.fromkeys(["default_root_dir", "enable_checkpointing", "plugins", "barebones"], "store"),
    "reload_dataloaders_every_n_epochs": "pacing",
    "accelerator": "device",
    "callbacks": "callbacks",
    "logger": "logger",
    "precision": "precision",
}


@dataclass(frozen=True)
class Network:
    """A model, and what goes with it.

    Attributes:
        build: Returns a new `nn.Module`.
        encoder: For text: turns the texts into the numbers that the model reads.
        clip: The largest norm of its gradient.
        lr_scale: A factor on the optimiser's rate.
        gets_facts: Whether `build` is given the facts that it has parameters for, such as `shape`.
    """

    build: Component
    encoder: Component | None = None
    clip: float | None = None
    lr_scale: float = 1.0
    gets_facts: bool = True

    def __post_init__(self) -> None:
        positive_number(self.lr_scale, "model.lr_scale")
        if self.clip is not None:
            positive_number(self.clip, "model.clip")

    @property
    def description(self) -> dict[str, Any]:
        extras = {"encoder": describe(self.encoder), "clip": self.clip, "lr_scale": self.lr_scale}
        return self.build.description | extras


@dataclass(frozen=True)
class Recipe:
    """All the settings of training.

    Attributes:
        epochs: Vanilla's length. "auto" has a pilot run find it.
        loss: A function of outputs and targets, or a class that makes one. None is the task's plain loss.
        class_weights: "balanced", "sqrt", or a weight by class name. They enter the training loss alone.
        logit_adjustment: How far training offsets the classes' sizes. 0 is off, and "auto" goes by the metric.
        schedule: Given the share of the run that is done, returns a factor on the learning rate.
        augment: Changes each training batch's inputs.
        average: Whether to evaluate a running average of the weights.
        module: A subclass of `TrainingModule` to train in its place.
        trainer: Flags for Lightning's Trainer.
        callbacks: Lightning callbacks, by name. Each run gets its own.
        tunes_rate: Whether pilots have yet to choose the learning rate. They start from the optimiser's.
        untuned_rate: The optimiser's own, once they have chosen another or kept it.
    """

    model: Network
    optimizer: Component
    epochs: int | Literal["auto"]
    batch_size: int = 128
    loss: Component | None = None
    class_weights: str | Mapping[str, float] | None = None
    logit_adjustment: float | Literal["auto"] = "auto"
    schedule: Component | None = None
    augment: Component | None = None
    average: bool = False
    precision: str = "auto"
    module: Component | None = None
    trainer: Mapping[str, Any] = field(default_factory=dict)
    callbacks: Mapping[str, Component] = field(default_factory=dict)
    tunes_rate: bool = False
    untuned_rate: float | None = None

    def __post_init__(self) -> None:
        if self.epochs != "auto":
            whole_number(self.epochs, "epochs")
        if whole_number(self.batch_size, "batch_size") == 1:
            raise InputError("batch_size=1 leaves batch norm nothing to normalise. Use 2 or more.")
        true_or_false(self.average, "average")
        one_of(self.precision, "precision", ["auto", "bfloat16", "float32"])
        self._check_trainer_flags()
        if self.schedule and getattr(self.schedule.target, "__module__", None) == "torch.optim.lr_scheduler":
            raise InputError(
                "schedule= is a function from the share of the run done to a factor on the rate, such as "
                "lambda done: 1 - done. Build one of PyTorch's schedulers in the configure_optimizers of a module=."
            )
        if self.logit_adjustment not in ("auto", 0):
            positive_number(self.logit_adjustment, "logit_adjustment")
        if isinstance(self.class_weights, Mapping):  # A class may be given as a number, but its name is text.
            object.__setattr__(self, "class_weights", {str(name): each for name, each in self.class_weights.items()})

    @property
    def accumulation(self) -> int:
        """How many batches make one update."""
        return self.trainer.get("accumulate_grad_batches", 1)

    @property
    def description(self) -> dict[str, Any]:
        """JSON values that change when the recipe does."""
        settings = {each.name: getattr(self, each.name) for each in fields(self)}
        del settings["tunes_rate"], settings["untuned_rate"]  # A run is the same, whoever chose its rate.
        return describe(settings | {"model": self.model.description})

    @property
    def components(self) -> list[Component]:
        single = [self.model.build, self.model.encoder, self.optimizer, self.loss, self.schedule, self.augment]
        in_flags = [value for value in self.trainer.values() if isinstance(value, Component)]
        return [each for each in [*single, self.module, *self.callbacks.values(), *in_flags] if each is not None]

    def at_constant_rate(self) -> Self:
        """For training whose last epoch counts, and whose length is its own: scorers and fine-tuning."""
        return replace(self, schedule=None, average=False, callbacks={})

    def with_loss(self, loss: Component | None) -> Self:
        """With just this loss, whatever the classes' sizes."""
        return replace(self, loss=loss, class_weights=None, logit_adjustment=0)

    def with_rate(self, rate: float) -> Self:
        return replace(self, optimizer=self.optimizer.with_settings(lr=rate), tunes_rate=False)

    @property
    def rate(self) -> float:
        """The optimiser's learning rate, before the model's `lr_scale`."""
        default = self.optimizer.parameters["lr"].default if self.optimizer.takes("lr") else None
        return positive_number(self.optimizer.settings.get("lr", default), "optimizer.lr")

    def make_loss(self) -> Callable[[Tensor, Tensor], Tensor] | None:
        return self.loss.fresh() if self.loss else None

    def make_optimizer(self, module: nn.Module) -> torch.optim.Optimizer:
        """For every parameter of the module that is not frozen. One that is unfrozen later joins then."""
        build = self.optimizer.bound()
        settings: dict[str, Any] = {}
        if self.model.lr_scale != 1:
            settings["lr"] = self.rate * self.model.lr_scale
        unset = {name for name, option in inspect.signature(build).parameters.items() if option.default is None}
        if {"fused", "foreach"} <= unset and _can_be_fused(module):
            settings["fused"] = True  # One kernel for all the parameters, where torch has one
        parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
        try:
            optimizer = build(parameters, **settings)
        except (ValueError, TypeError) as error:
            raise InputError(f"The optimiser refuses the settings {build.keywords}: {error}") from error
        if frozen := [parameter for parameter in module.parameters() if not parameter.requires_grad]:
            optimizer.register_step_pre_hook(partial(_adopt_unfrozen, frozen))
        return optimizer

    def _check_trainer_flags(self) -> None:
        flags = set(inspect.signature(Trainer).parameters) - set(OWN_FLAGS)
        for flag in self.trainer:
            if flag in OWN_FLAGS:
                raise InputError(f"easyfirst sets trainer.{flag} itself. Use the setting {OWN_FLAGS[flag]}= for that.")
            if flag not in flags:
                raise InputError(f"Lightning's Trainer has no flag {flag}. {nearest(flag, flags, prefix='trainer.')}")
        whole_number(self.accumulation, "trainer.accumulate_grad_batches")
        if self.model.clip and "gradient_clip_val" in self.trainer:
            raise InputError("model.clip and trainer.gradient_clip_val both limit the gradient. Set only model.clip.")


def _can_be_fused(module: nn.Module) -> bool:
    """The fused kernels refuse sparse gradients and complex weights. On a CPU, SGD's leaves bfloat16 ones unchanged."""
    has_sparse_gradients = any(getattr(layer, "sparse", False) is True for layer in module.modules())
    return not has_sparse_gradients and all(each.dtype == torch.float32 for each in module.parameters())


def _adopt_unfrozen(frozen: list[nn.Parameter], optimizer: torch.optim.Optimizer, *_: Any) -> None:
    """Whoever unfroze a parameter may have given it to the optimiser already."""
    if unfrozen := [parameter for parameter in frozen if parameter.requires_grad]:
        known = {parameter for group in optimizer.param_groups for parameter in group["params"]}
        optimizer.param_groups[0]["params"] += [parameter for parameter in unfrozen if parameter not in known]
        frozen[:] = [parameter for parameter in frozen if not parameter.requires_grad]
