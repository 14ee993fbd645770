"""What a subclass of the user's takes over from Lightning, and so what easyfirst can no longer take for granted."""

import inspect
from typing import Any

from pytorch_lightning import Callback, LightningModule
from torch.optim import Optimizer

from easyfirst.code import is_users
from easyfirst.component import Component
from easyfirst.training.module import TrainingModule

STEPS = {"forward", "training_step", "validation_step"}
OWN_OPTIMIZER = "with a module whose configure_optimizers does not use self.recipe. Set it there, or call super()"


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
