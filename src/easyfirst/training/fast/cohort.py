"""The LightningModule: independent models, trained side by side."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from easyfirst.curriculum.processes import process_count, share_out
from easyfirst.data.module import readable
from easyfirst.messages import InputError, say
from easyfirst.training.fast.graph import CohortGraph
from easyfirst.training.memory import check_memory
from easyfirst.training.recipe import Recipe

OPEN_ENDED = -1  # A number of updates that is not known beforehand, as Lightning writes it
_COMPILE: Any = {"dynamic": False, "options": {"deterministic": True}}  # Timing its kernels would change the rounding.


class Cohort(LightningModule):
    """One member for each seed. A batch is [member, row, ...]."""

    loss_sum: Tensor  # [member], over this epoch's rows
    outputs: Tensor  # [member, row, class], of the latest step

    def __init__(self, recipe: Recipe, seeds: Sequence[int]) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.recipe, self.seeds = recipe, seeds
        self.updates = 1  # The length of the run, for the schedule. `fit` sets it.
        self.members = nn.ModuleList()
        for seed in seeds:
            torch.manual_seed(seed)
            self.members.append(recipe.build().to(recipe.device))
            if len(self.members) == 1:  # Before the others are built
                torch.manual_seed(seed)
                rows = readable(next(recipe.inputs.batches(np.arange(4), 4))).contiguous()
                check_memory(self.members[0], rows, recipe, len(seeds))
        self.register_buffer("loss_sum", torch.zeros(len(seeds)), persistent=False)
        batch = min(recipe.batch_size, len(recipe.inputs.values) + 1)
        self.register_buffer("outputs", torch.zeros(len(seeds), batch, recipe.classes), persistent=False)
        self.to(recipe.device)
        try:
            self._try_layout("channels_last")  # Faster, by 1.4 times on a CPU
        except RuntimeError:  # The common `x.view(len(x), -1)` refuses it.
            self._try_layout("contiguous_format")
        self._graph: CohortGraph | None = None
        self._capturable = recipe.graph and recipe.device.type == "cuda" and recipe.ranks == 1

    def configure_optimizers(self) -> Any:
        # Optimisers treat each tensor on its own, so one for the cohort equals one for each member.
        build = self.recipe.optimizer
        unset = {name for name, option in inspect.signature(build).parameters.items() if option.default is None}
        fused = {"fused": True} if {"fused", "foreach"} <= unset else {}
        optimizer = build([parameter for parameter in self.parameters() if parameter.requires_grad], **fused)
        self._rates: list[Any] = [group.get("lr") for group in optimizer.param_groups]
        return optimizer

    def on_train_epoch_start(self) -> None:
        self.train()
        self.loss_sum.zero_()

    def on_train_end(self) -> None:
        self._graph = None  # Lightning's reference cycles would keep its memory until some later collection.
        self.zero_grad()

    def training_step(self, batch: tuple[Tensor, Tensor], batch_index: int) -> None:
        inputs, targets = batch
        optimizer: Any = self.optimizers()
        if self.recipe.schedule:
            for group, rate in zip(optimizer.param_groups, self._rates, strict=True):
                group["lr"] = rate * self.recipe.schedule(self._progress(batch_index))
        full = inputs.shape[1] == self.recipe.batch_size
        if full and self._capturable and self.global_step and not self._graph:  # The first step makes Adam's moments.
            self._capture(inputs, targets, optimizer.optimizer)
        if full and self._graph:
            self._graph.replay(inputs, targets)
        else:
            optimizer.zero_grad()
            for member, seed in enumerate(self.seeds):
                self._reseed(seed)
                self._backward(self._loss, member, inputs[member], targets[member])
        optimizer.step()

    def logits(self, rows: np.ndarray, member: int) -> Tensor:
        """A member's outputs for some rows of the corpus, in eval mode. Under DDP, each row goes to one rank."""
        if process_count() == 1:
            return self.own_logits(rows, member)
        for buffer in self.members[member].buffers():  # Batch norm's statistics differ by rank.
            torch.distributed.broadcast(buffer, 0)
        return torch.cat(share_out(lambda share: self.own_logits(share, member).cpu(), rows))

    @torch.no_grad()
    def own_logits(self, rows: np.ndarray, member: int) -> Tensor:
        """`logits`, with no help from other ranks."""
        model = self.members[member].eval()
        size = self.recipe.batch_size * (8 if self.device.type == "cuda" else 1)  # A CPU is fastest within its cache.
        batches = self.recipe.inputs.batches(rows, size // self.recipe.ranks)
        return torch.cat([self._forward(model, readable(batch)) for batch in batches])

    def weights(self, member: int) -> dict[str, np.ndarray]:
        state = self.members[member].state_dict()
        return {name: np.array(value.cpu().numpy(), order="C") for name, value in state.items()}

    def load_weights(self, member: int, weights: dict[str, np.ndarray]) -> None:
        self.members[member].load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})

    def _progress(self, batch_index: int) -> float:
        """The share of the updates that are done; or of the epochs, where their sizes are yet to be decided."""
        if self.updates != OPEN_ENDED:
            return self.global_step / self.updates
        return (self.current_epoch + batch_index / self.trainer.num_training_batches) / (self.trainer.max_epochs or 1)

    def _reseed(self, seed: int) -> None:
        """Outside a graph, a member's random draws depend neither on its companions nor on an interruption."""
        state = int(np.random.SeedSequence([seed, self.global_step, self.global_rank]).generate_state(1)[0])
        torch.default_generator.manual_seed(state)
        if self.device.type == "cuda" and not self._capturable:  # A graph's draws go on from the last seed.
            torch.cuda.manual_seed(state)

    def _try_layout(self, layout: str) -> None:
        """Run each member once, which also gives lazy layers their sizes, and check what comes out."""
        self._layout = layout  # By name, since a memory format does not pickle reliably for other ranks
        for member, seed in enumerate(self.seeds):
            torch.manual_seed(seed)
            shape = tuple(self.logits(np.arange(2), member).shape)
            if shape != (2, self.recipe.classes):
                raise InputError(
                    f"The model gives shape {shape} for 2 rows, not one logit for each of the {self.recipe.classes} "
                    "classes. Give its constructor a `num_classes` parameter, which is filled in for it."
                )
        self.to(memory_format=getattr(torch, layout))
        self.logits(np.arange(2), 0)

    def _forward(self, model: nn.Module, inputs: Tensor) -> Tensor:
        inputs = inputs.contiguous(memory_format=getattr(torch, self._layout)) if inputs.ndim == 4 else inputs
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.recipe.bfloat16, cache_enabled=False):
            return model(inputs).float()

    def _loss(self, model: nn.Module, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """A batch's loss, and its logits."""
        recipe, inputs = self.recipe, readable(inputs)
        logits = self._forward(model, recipe.augment(inputs) if recipe.augment else inputs)
        return recipe.loss(logits, targets), logits

    def _backward(self, loss_of: Callable, member: int, inputs: Tensor, targets: Tensor) -> None:
        model, recipe = self.members[member], self.recipe
        loss, logits = loss_of(model, inputs, targets)
        if recipe.ranks > 1:
            self.manual_backward(loss)  # Averages the ranks' gradients
        else:
            loss.backward()
        self.outputs[member, : len(targets)] = logits.detach()
        if recipe.clip:
            nn.utils.clip_grad_norm_(model.parameters(), recipe.clip)
        self.loss_sum[member].add_(loss.detach(), alpha=len(targets))

    def _capture(self, inputs: Tensor, targets: Tensor, optimizer: torch.optim.Optimizer) -> None:
        recipe, rows = self.recipe, max(self.updates, 0) * self.recipe.batch_size * len(self.seeds)
        repays = recipe.compile_rows is not None and rows >= recipe.compile_rows and inputs.dtype == torch.uint8
        steady = None if recipe.schedule else optimizer  # A graph would keep one learning rate.
        for compiled in (True, False) if repays else (False,):
            try:
                loss_of = torch.compile(self._loss, **_COMPILE) if compiled else self._loss
                self._graph = CohortGraph(self, partial(self._backward, loss_of), inputs, targets, steady)
                return
            except RuntimeError as error:
                reason = str(error).strip().partition("\n")[0]
                say(f"This model trains without {'torch.compile' if compiled else 'a CUDA graph'}: {reason}")
        self._capturable = False
