"""What a subclass of the user's takes over from Lightning, and so what easyfirst can no longer take for granted."""

import inspect
from collections.abc import Callable
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from torch import nn
from torch.optim import Optimizer

from easyfirst.component import Component
from easyfirst.messages import InputError
from easyfirst.store.code import is_users
from easyfirst.training.module import TrainingModule
from easyfirst.training.own_steps import OwnSteps

STEPS = {"forward", "training_step", "validation_step"}
OWN_OPTIMIZER = "with a module whose configure_optimizers does not use self.recipe. Set it there, or call super()"
UNREAD_PARTS = {
    "loss": (
        "The training step never calls self.loss, so it would skip loss=, class_weights= or the logit adjustment for "
        "uneven classes. Call self.loss(outputs, targets) in it; or leave the first two unset, and set "
        "logit_adjustment=0."
    ),
    "augment": (
        "The training step never calls self.augment, so it would skip augment=. Call self.augment(inputs) in it, or "
        "turn the augmentation off for this method."
    ),
}


def own_methods(kind: type, base: type = LightningModule) -> list[tuple[str, Any]]:
    """Those that the class, or any of its bases, adds to `base` or overrides."""
    own_classes = [each for each in kind.__mro__ if each not in base.__mro__]
    members = [(name, member) for each in own_classes for name, member in vars(each).items()]
    return [(name, inspect.unwrap(member)) for name, member in members if inspect.isfunction(member)]


def own_hooks(kind: type, base: type = LightningModule) -> set[str]:
    return {name for name, _ in own_methods(kind, base) if hasattr(base, name) and not name.startswith("_")}


def ignores_the_optimizer(module: Component | None) -> bool:
    """Whether the recipe's optimiser, rate and schedule would go unread."""
    if module is None or not inspect.isclass(module.target):
        return False
    if module.target is OwnSteps:
        return True
    methods = own_methods(module.target, TrainingModule)
    names_used = {
        name for own, method in methods if own not in ("__init__", *STEPS) for name in method.__code__.co_names
    }
    is_overridden = any(name == "configure_optimizers" for name, _ in methods)
    return is_overridden and names_used.isdisjoint(["recipe", "configure_optimizers"])


def can_be_resumed(part: LightningModule | Callback | Optimizer) -> bool:
    """A hook of the user's may do anything, and a resumed run would skip it or repeat it.

    So it is trusted only if its class saves a state, which shows that it was written with resuming in mind.
    """
    kind = type(part)
    if isinstance(part, LightningModule):
        hooks = own_hooks(kind, TrainingModule)
        return hooks <= STEPS or "on_save_checkpoint" in hooks
    base = Callback if isinstance(part, Callback) else Optimizer
    return not is_users(kind.__module__) or "state_dict" in own_hooks(kind, base)


class RefuseUnreadParts(Callback):
    """A step of the user's must use the loss, the augmentation and the schedule. This watches the first epoch."""

    def __init__(self, module: Any) -> None:
        self.unread = {name for name in UNREAD_PARTS if getattr(module.recipe, name)}
        self._watched = {}
        for name in self.unread:
            if not isinstance(getattr(module, name), nn.Module):
                setattr(module, name, _Function(getattr(module, name)))
            self._watched[getattr(module, name)] = name
        self._hooks: list[Any] = []

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        if trainer.current_epoch == 0 and not self._hooks:
            self._hooks = [part.register_forward_pre_hook(self._note) for part in self._watched]

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        for hook in self._hooks:
            hook.remove()
        if trainer.current_epoch == 0 and self.unread:
            raise InputError(UNREAD_PARTS[max(self.unread)])
        schedules = [each.scheduler for each in trainer.lr_scheduler_configs if each.interval == "step"]
        if not module.automatic_optimization and any(each.last_epoch == 0 for each in schedules):
            raise InputError(
                "The training step optimises by hand, and never steps the schedule, so the rate would stay as it is. "
                "Call self.lr_schedulers().step() after each update, or set schedule to constant."
            )

    def _note(self, part: nn.Module, _: Any) -> None:
        self.unread.discard(self._watched[part])


class _Function(nn.Module):
    """Only a module can be given a hook."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *arguments: Any, **settings: Any) -> Any:
        return self.function(*arguments, **settings)
