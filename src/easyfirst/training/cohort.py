"""The LightningModule: independent models, trained side by side."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from easyfirst.messages import InputError, say
from easyfirst.training.graph import CohortGraph
from easyfirst.training.recipe import Recipe


class Cohort(LightningModule):
    """One member for each seed. A batch is [member, row, ...]."""

    loss_sum: Tensor

    def __init__(self, recipe: Recipe, seeds: Sequence[int]) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.recipe, self.seeds = recipe, seeds
        self.updates = 1  # The length of the run, for the schedule. `fit` sets it.
        self.members = nn.ModuleList()
        for seed in seeds:
            torch.manual_seed(seed)
            self.members.append(recipe.build())
        self.register_buffer("loss_sum", torch.zeros(len(seeds)), persistent=False)  # Over this epoch's rows
        self.to(recipe.device)
        try:
            self._try_layout(torch.channels_last)  # Faster, by 1.4 times on a CPU
        except RuntimeError:  # The common `x.view(len(x), -1)` refuses it.
            self._try_layout(torch.contiguous_format)
        self._graph: CohortGraph | None = None
        self._capturable = recipe.graph and recipe.device.type == "cuda"

    def configure_optimizers(self) -> Any:
        # Optimisers treat each tensor on its own, so one for the cohort equals one for each member.
        build, schedule = self.recipe.optimizer, self.recipe.schedule
        unset = {name for name, option in inspect.signature(build).parameters.items() if option.default is None}
        fused = {"fused": True} if {"fused", "foreach"} <= unset else {}
        optimizer = build([parameter for parameter in self.parameters() if parameter.requires_grad], **fused)
        if schedule is None:
            return optimizer
        return [optimizer], [torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: schedule(step / self.updates))]

    def on_train_epoch_start(self) -> None:
        self.train()
        self.loss_sum.zero_()

    def on_train_end(self) -> None:
        self._graph = None  # Lightning's reference cycles would keep its memory until some later collection.
        self.zero_grad()

    def training_step(self, batch: tuple[Tensor, Tensor], batch_index: int) -> None:
        inputs, targets = batch
        optimizer: Any = self.optimizers()
        if inputs.shape[1] == self.recipe.batch_size and (graph := self._captured(inputs, targets)):
            graph.replay(inputs, targets)
        else:
            optimizer.zero_grad()
            for member, seed in enumerate(self.seeds):
                # A member's dropout and augmentation do not depend on its companions.
                state = np.random.SeedSequence([seed, self.global_step]).generate_state(1)
                torch.default_generator.manual_seed(int(state[0]))
                self._backward(member, inputs[member], targets[member])
        optimizer.step()
        if scheduler := self.lr_schedulers():
            scheduler.step()  # type: ignore[union-attr]

    @torch.no_grad()
    def logits(self, rows: np.ndarray, member: int) -> Tensor:
        """A member's outputs for some rows of the corpus, in eval mode."""
        model = self.members[member].eval()
        size = self.recipe.batch_size * (8 if self.device.type == "cuda" else 1)  # A CPU is fastest within its cache.
        return torch.cat([self._forward(model, _readable(batch)) for batch in self.recipe.inputs.batches(rows, size)])

    def weights(self, member: int) -> dict[str, np.ndarray]:
        state = self.members[member].state_dict()
        return {name: np.array(value.cpu().numpy(), order="C") for name, value in state.items()}

    def load_weights(self, member: int, weights: dict[str, np.ndarray]) -> None:
        self.members[member].load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})

    def _try_layout(self, layout: torch.memory_format) -> None:
        """Run each member once, which also gives lazy layers their sizes, and check what comes out."""
        self._layout = layout
        for member, seed in enumerate(self.seeds):
            torch.manual_seed(seed)
            shape = tuple(self.logits(np.arange(2), member).shape)
            if shape != (2, self.recipe.classes):
                raise InputError(
                    f"The model gives shape {shape} for 2 rows, not one logit for each of the {self.recipe.classes} "
                    "classes. Give its constructor a `num_classes` parameter, which is filled in for it."
                )
        self.to(memory_format=layout)
        self.logits(np.arange(2), 0)

    def _forward(self, model: nn.Module, inputs: Tensor) -> Tensor:
        inputs = inputs.contiguous(memory_format=self._layout) if inputs.ndim == 4 else inputs
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.recipe.bfloat16, cache_enabled=False):
            return model(inputs).float()

    def _backward(self, member: int, inputs: Tensor, targets: Tensor) -> None:
        model, recipe, inputs = self.members[member], self.recipe, _readable(inputs)
        loss = recipe.loss(self._forward(model, recipe.augment(inputs) if recipe.augment else inputs), targets)
        loss.backward()
        if recipe.clip:
            nn.utils.clip_grad_norm_(model.parameters(), recipe.clip)
        self.loss_sum[member].add_(loss.detach(), alpha=len(targets))

    def _captured(self, inputs: Tensor, targets: Tensor) -> CohortGraph | None:
        if self._capturable and self._graph is None:
            try:
                self._graph = CohortGraph(self, self._backward, inputs, targets)
            except RuntimeError as error:
                self._capturable = False
                say(f"This model trains without a CUDA graph: {str(error).splitlines()[0]}")
        return self._graph


def _readable(inputs: Tensor) -> Tensor:
    """Images become channels-last floats in [0, 1]. Tokens become int64."""
    return inputs.permute(0, 3, 1, 2) / 255 if inputs.dtype == torch.uint8 else inputs.long()
