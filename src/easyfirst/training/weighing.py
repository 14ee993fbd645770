"""Weights on the rows' losses. They act through the module's `loss`, so the one training step stays as it is."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor, nn

from easyfirst.curriculum.epochs import DRAW, EpochSampler
from easyfirst.curriculum.processes import gather
from easyfirst.messages import InputError
from easyfirst.training.datamodule import Member
from easyfirst.training.own_steps import OwnSteps
from easyfirst.training.recipe import Recipe
from easyfirst.training.robust import EarlyLearningLoss

Loss = Callable[[Tensor, Tensor], Tensor]
Rule = Callable[[np.ndarray, int, int, np.random.Generator], np.ndarray]  # (losses, epoch, epochs, rng) -> weights

CANNOT_WEIGH = "This method weighs each row's loss, and cannot here: {}. Change that, or choose another method."


class WeighingSampler(EpochSampler):
    """In each epoch, yields the rows to which `rule` gives a weight above 0."""

    def __init__(self, rows: int, rule: Rule, seed: int, epochs: int) -> None:
        super().__init__(rows, seed, epochs=epochs)
        self.rule = rule
        self.losses = np.ones(rows)  # Each row's latest unweighted loss. They change only between epochs.

    @property
    def knows_sizes(self) -> bool:
        return False

    def weights(self, epoch: int) -> np.ndarray:
        return self.rule(self.losses, epoch, self.known_epochs(), self._rng(DRAW, epoch))

    def subset(self, epoch: int) -> np.ndarray:
        order = super().subset(epoch)
        return order[self.weights(epoch)[order] > 0]

    def size(self, epoch: int) -> int:
        return int(np.count_nonzero(self.weights(epoch)))

    def state_dict(self) -> dict[str, Any]:
        return {"losses": self.losses}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.losses = np.array(state["losses"])

    def prepare(self, member: Member) -> None:
        _weigh(member, self.weights, self)


def require_row_weights(recipe: Recipe) -> None:
    if recipe.module and recipe.module.target is OwnSteps:
        raise InputError(CANNOT_WEIGH.format("the model is a LightningModule, and computes its own loss"))
    if recipe.loss and recipe.loss.target is EarlyLearningLoss:
        raise InputError(CANNOT_WEIGH.format("the loss elr needs whole batches"))


def weigh_rows(member: Member, weights: np.ndarray) -> None:
    """By the same weights in every epoch. They are scaled to a mean of 1, so that the learning rate keeps its sense."""
    if isinstance(member.sampler, WeighingSampler):
        raise InputError(CANNOT_WEIGH.format("both its cleaning and its selection give weights"))
    _weigh(member, partial(_in_any_epoch, weights / (weights.mean() or 1)))


def _in_any_epoch(weights: np.ndarray, epoch: int) -> np.ndarray:
    return weights


def _weigh(member: Member, weights: Callable[[int], np.ndarray], learner: WeighingSampler | None = None) -> None:
    loss = WeighedLoss(member.module.loss)
    member.module.loss = loss
    member.observers.append(Weigher(member.sampler, weights, loss, learner))
    member.suits_a_graph = False  # A graph would replay one batch's weights.


class WeighedLoss(nn.Module):
    """Stands in for a module's `loss`. During a training step, it gives the batch's mean of weight x row's loss."""

    def __init__(self, plain: Loss) -> None:
        super().__init__()
        self.plain = plain
        self.weights: Tensor | None = None  # Of the present batch's rows. None outside a training step.
        self.targets = torch.empty(0)  # The present batch's
        self.trained_on: Tensor | None = None  # Its rows' unweighted losses, once a gradient has passed through them
        self.is_checked = False

    def forward(self, outputs: Tensor, targets: Tensor, *arguments: Any, **settings: Any) -> Tensor:
        if self.weights is None:
            return self.plain(outputs, targets, *arguments, **settings)
        if arguments or settings or not torch.equal(targets, self.targets):
            reason = "the training step gives self.loss something other than the batch's own targets, as mixup does"
            raise InputError(CANNOT_WEIGH.format(reason))
        losses = self._row_losses(outputs, targets)
        if losses.requires_grad:
            values = losses.detach()
            losses.register_hook(lambda _: setattr(self, "trained_on", values))
        return (self.weights * losses).mean()

    def _row_losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """A row's loss is that of a batch which holds it alone."""
        try:
            losses = torch.vmap(self.plain)(outputs[:, None], targets[:, None])
        except (RuntimeError, ValueError) as error:
            reason = f"torch.vmap cannot take the loss a row at a time ({str(error).partition('. ')[0]})"
            raise InputError(CANNOT_WEIGH.format(reason)) from error
        if not self.is_checked:
            whole = self.plain(outputs.detach(), targets)
            is_the_mean = torch.allclose(losses.mean(), whole, rtol=1e-3, atol=1e-6, equal_nan=True)
            if losses.ndim != 1 or not is_the_mean:
                raise InputError(CANNOT_WEIGH.format("the loss of a batch is not the plain mean of its rows' losses"))
        return losses


class Weigher(Callback):
    """Gives the loss each batch's weights, and gives any `learner` the losses of the rows that were trained on."""

    def __init__(
        self,
        sampler: EpochSampler,
        weights: Callable[[int], np.ndarray],
        loss: WeighedLoss,
        learner: WeighingSampler | None,
    ) -> None:
        self.sampler, self.weights, self.loss, self.learner = sampler, weights, loss, learner
        self._rows = np.arange(0)
        self._weights: tuple[Tensor, ...] = ()
        self._losses: list[Tensor] = []

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, batch_idx: int) -> None:
        _, targets = batch
        if batch_idx == 0:
            self._rows = self.sampler.indices()
            weights = self.weights(self.sampler.epoch)[self._rows]
            self._weights = torch.tensor(weights, dtype=torch.float32, device=targets.device).split(len(targets))
        self.loss.weights, self.loss.targets = self._weights[batch_idx], targets

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        if self.loss.trained_on is None:
            raise InputError(CANNOT_WEIGH.format("the training step does not train on self.loss(outputs, targets)"))
        self._losses.append(self.loss.trained_on)
        self.loss.weights = self.loss.trained_on = None

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        own_losses = torch.cat(self._losses).cpu().numpy()
        self._losses = []
        self.loss.is_checked = True  # A whole epoch's batches have shown that the loss is a mean.
        if self.learner is not None:
            for rows, losses in gather((self._rows[: len(own_losses)], own_losses)):
                self.learner.losses[rows] = losses
