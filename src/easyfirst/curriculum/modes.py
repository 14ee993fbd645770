"""Which of a model's layers are in training mode."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn


def start_training(module: nn.Module) -> None:
    """Pretrained models load in eval mode, and must leave it. A part that is frozen and in eval mode stays so."""
    frozen = [part for part in module.modules() if not part.training and _is_frozen(part)]
    module.train()
    for part in frozen:
        part.eval()


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Afterwards each layer has its own mode again."""
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        module.train(modes[0][1])  # A layer may undo here what it did for eval mode, such as merging its weights.
        for part, was_training in modes:
            part.training = was_training


def _is_frozen(part: nn.Module) -> bool:
    parameters = list(part.parameters())
    return bool(parameters) and not any(parameter.requires_grad for parameter in parameters)
