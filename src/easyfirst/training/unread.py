"""A training step of the user's must use the loss, the augmentation and the schedule that were set."""

from collections.abc import Callable
from typing import Any

from pytorch_lightning import Callback, Trainer
from torch import nn

from easyfirst.messages import InputError

FIXES = {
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


class RefuseUnreadParts(Callback):
    """Watches the first epoch."""

    def __init__(self, module: Any) -> None:
        self.unread = {name for name in FIXES if getattr(module.recipe, name)}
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
            raise InputError(FIXES[max(self.unread)])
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
