"""Losses that resist wrong labels. They are the baselines that a cleaning or a curriculum is expected to meet."""

from collections.abc import Callable
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from easyfirst.checks import positive_number
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.curriculum.processes import gather
from easyfirst.messages import InputError

LEAST_CHANCE = 1e-4  # Keeps the logarithm finite


class GeneralisedCrossEntropy(nn.Module):
    """(1 - p^q) / q, where p is the label's probability (Zhang & Sabuncu, 2018). Near q = 0, it is the cross-entropy.

    >>> GeneralisedCrossEntropy(q=0.5)(torch.zeros(1, 4), torch.tensor([2])).item()
    1.0
    """

    def __init__(self, q: float = 0.7) -> None:
        super().__init__()
        self.q = positive_number(q, "loss.q")
        if q > 1:
            raise InputError(f"loss.q={q} must be above 0, and at most 1.")

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        log_chances = -cross_entropy(outputs, targets, reduction="none")
        return (1 - torch.exp(self.q * log_chances)).mean() / self.q


class EarlyLearningLoss(nn.Module):
    """Early-learning regularisation (Liu et al., 2020): the cross-entropy, plus strength x log(1 - p . t).

    A network learns the right labels before the wrong ones. So each row's probabilities p are drawn towards t, a
    running average of those that it has had so far. Outside a training step, it is the plain cross-entropy.
    """

    def __init__(self, strength: float = 3.0, momentum: float = 0.7) -> None:
        super().__init__()
        self.strength, self.momentum = positive_number(strength, "loss.strength"), momentum
        if not isinstance(momentum, int | float) or not 0 <= momentum < 1:
            raise InputError(f"loss.momentum={momentum} must be from 0 to under 1.")
        self.remember: Callable[[Tensor], Tensor] | None = None  # During a step, it takes p and returns t.

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        loss = cross_entropy(outputs, targets)
        if self.remember is None:
            return loss
        chances = outputs.softmax(dim=1).clamp(LEAST_CHANCE, 1 - LEAST_CHANCE)
        averages = self.remember((chances / chances.sum(dim=1, keepdim=True)).detach())
        return loss + self.strength * torch.log(1 - (averages * chances).sum(dim=1)).mean()


class PastChances(Callback):
    """Keeps each row's running average for an `EarlyLearningLoss`, which cannot tell which rows a batch holds."""

    def __init__(self, sampler: EpochSampler, loss: EarlyLearningLoss, classes: int) -> None:
        self.sampler, self.loss = sampler, loss
        self.averages = torch.zeros(sampler.rows, classes)
        self._batches: tuple[Tensor, ...] = ()  # The rows of each batch of this epoch
        self._rows = torch.arange(0)  # The present batch's

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, batch_idx: int) -> None:
        _, targets = batch
        if batch_idx == 0:
            self.averages = self.averages.to(targets.device)
            self._batches = torch.tensor(self.sampler.indices(), device=targets.device).split(len(targets))
        self._rows, self.loss.remember = self._batches[batch_idx], self._remember

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        self.loss.remember = None

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        """Under DDP, each process has seen only its own share of the rows."""
        own = torch.cat(self._batches)
        for rows, averages in gather((own.cpu(), self.averages[own].cpu())):
            self.averages[rows] = averages.to(self.averages.device)

    def state_dict(self) -> dict[str, Any]:
        return {"averages": self.averages}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.averages = state["averages"]

    def _remember(self, chances: Tensor) -> Tensor:
        if len(chances) != len(self._rows):
            raise InputError(
                "loss=elr follows each row through training, so it must be given whole batches. It cannot go with "
                "infobatch, or with a step that adds or removes rows."
            )
        averages = torch.lerp(chances, self.averages[self._rows], self.loss.momentum)
        self.averages[self._rows] = averages
        return averages
