"""The cohort: several seeds trained side by side under one Trainer, each by its own module's own steps.

It gives the same results as a plain Trainer for each seed, with a fraction of Lightning's work for each step.
"""

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.utilities.memory import recursive_detach
from torch import Tensor, nn
from torch.optim import LBFGS, Optimizer
from torch.optim.lr_scheduler import LambdaLR
from torchmetrics import Metric

from easyfirst.checks import one_of
from easyfirst.data.collated import CollatedRows
from easyfirst.training.datamodule import Member
from easyfirst.training.fast.graph import CohortGraph, Logged, Places, StepResult, capture, go_without_a_graph
from easyfirst.training.housekeeping import seed_evaluation, seed_step
from easyfirst.training.module import TrainingModule
from easyfirst.training.overrides import STEPS, own_hooks, own_methods
from easyfirst.training.setup import Setup
from easyfirst.training.weights import hidden_state

CALLED_BY_THE_COHORT = {*STEPS, "configure_optimizers"}
SHARED_BY_THE_COHORT = {"trainer", "optimizers", "lr_schedulers", "logger", "loggers"}  # A member has none of its own.
# What `self.log` may reduce by, beside the mean
REDUCTIONS: dict[str, Any] = {"sum": torch.add, "max": torch.maximum, "min": torch.minimum}


def suits_a_cohort(setup: Setup) -> bool:
    """Whether training needs nothing from Lightning but the module's steps and its optimiser."""
    recipe = setup.recipe
    if recipe.trainer or recipe.callbacks or setup.machine.devices > 1 or isinstance(setup.inputs, CollatedRows):
        return False
    module = recipe.module.target if recipe.module else TrainingModule
    if not inspect.isclass(module):
        return False
    attributes_used = {name for _, method in own_methods(module) for name in method.__code__.co_names}
    return own_hooks(module) <= CALLED_BY_THE_COHORT and attributes_used.isdisjoint(SHARED_BY_THE_COHORT)


def has_plain_optimizer(module: TrainingModule) -> bool:
    """One optimiser, stepped once a batch, with no schedule or one that is a function of the update."""
    if not module.automatic_optimization:
        return False
    try:
        optimizer, scheduler = _optimizer_and_scheduler(module.configure_optimizers())
    except RuntimeError:  # It asks for its Trainer.
        return False
    is_plain = isinstance(optimizer, Optimizer) and not isinstance(optimizer, LBFGS)
    return is_plain and (scheduler is None or type(scheduler) is LambdaLR)


class Cohort(LightningModule):
    """A training batch is shaped [member, row, ...]. A validation batch is the same for all the members."""

    def __init__(self, setup: Setup, members: Sequence[Member], planned_updates: int | None) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.members: Any = nn.ModuleList(member.module for member in members)
        self.seeds = [member.sampler.seed for member in members]
        self.logs = [MemberLog() for _ in members]
        self.latest_outputs: list[Any] = []  # What each member's training step returned
        self.clip, self.batch_size = setup.recipe.model.clip, setup.recipe.batch_size
        self.graph: CohortGraph | None = None
        self.is_proven = False  # Whether a step was seen to change nothing that a graph would freeze
        machine = setup.machine
        suits_a_graph = all(member.suits_a_graph for member in members)
        self.wants_graph = machine.cuda_graph and machine.device.type == "cuda" and suits_a_graph
        rows = (planned_updates or 0) * self.batch_size * len(members)
        self.wants_compiling = setup.inputs.pixels and machine.compile_rows is not None and rows >= machine.compile_rows

    def setup(self, stage: str) -> None:
        for member in self.members:
            member.trainer = self.trainer  # So that its steps can read `current_epoch` and `global_step`

    def configure_optimizers(self) -> Any:
        pairs = [_optimizer_and_scheduler(member.configure_optimizers()) for member in self.members]
        self.member_optimizers = [optimizer for optimizer, _ in pairs]
        self.member_schedulers = [scheduler for _, scheduler in pairs if scheduler is not None]
        return self.member_optimizers, self.member_schedulers

    def on_train_start(self) -> None:
        for member, log in zip(self.members, self.logs, strict=True):
            member.log = log
        # Lightning counts an update for each step of an optimiser that it has wrapped, so only one is wrapped.
        wrapped: Any = self.optimizers()
        first = wrapped[0] if isinstance(wrapped, list) else wrapped
        self._steppers = [*self.member_optimizers[1:], first]

    def on_train_end(self) -> None:
        self.graph = None  # Lightning's reference cycles would keep its memory until some later collection.
        self.zero_grad()

    def training_step(self, batch: tuple[Tensor, Tensor], batch_index: int) -> None:
        inputs, targets = batch
        if self.graph is not None and batch_index == 0 and self.graph.places != Places(self.members):
            go_without_a_graph("one of its tensors or numbers was replaced between two epochs")
            self.graph, self.wants_graph = None, False
        # The first update also makes Adam's moments, which a graph needs.
        if self.wants_graph and self.graph is None and self.is_proven and targets.shape[1] == self.batch_size:
            self.graph = capture(self, inputs, targets)
            self.wants_graph = self.graph is not None
        if self.graph is not None and inputs.shape == self.graph.inputs.shape:
            results = self.graph.replay(inputs, targets)
        elif self.wants_graph and not self.is_proven:
            results = self._watched_steps(inputs, targets, batch_index)
        else:
            results = self._eager_steps(inputs, targets, batch_index)
        for optimizer in self._steppers:
            optimizer.step()
        for scheduler in self.member_schedulers:
            scheduler.step()
        for log, result in zip(self.logs, results, strict=True):
            log.add(result.logged, targets.shape[1], training=True)
        self.latest_outputs = [result.output for result in results]

    def _eager_steps(self, inputs: Tensor, targets: Tensor, batch_index: int) -> list[StepResult]:
        results = []
        for place, seed in enumerate(self.seeds):
            seed_step(self.trainer, seed, batch_index, cuda=self.graph is None)  # A graph's draws go on.
            results.append(self.member_step(place, inputs[place], targets[place], batch_index))
        return results

    def _watched_steps(self, inputs: Tensor, targets: Tensor, batch_index: int) -> list[StepResult]:
        """A replay runs no Python. So a step that counts, reassigns or has its own generator gets no graph."""
        places, state = Places(self.members), hidden_state(self.members)
        results = self._eager_steps(inputs, targets, batch_index)
        self.is_proven = self.wants_graph = places == Places(self.members) and state == hidden_state(self.members)
        if not self.is_proven:
            go_without_a_graph("its step changes a Python value or replaces a tensor, which a graph would freeze")
        return results

    def member_step(self, place: int, inputs: Tensor, targets: Tensor, batch_index: Any) -> StepResult:
        """One member's forward and backward pass."""
        member = self.members[place]
        self.member_optimizers[place].zero_grad()
        output = member.training_step((inputs, targets), batch_index)
        loss = output["loss"] if isinstance(output, dict) else output
        if loss is not None:  # Lightning skips a batch for which the step returns nothing.
            loss.backward()
        if self.clip:
            nn.utils.clip_grad_norm_(member.parameters(), self.clip)
        # A loss that lived on would keep its gradient nodes, on this stream, and they would break a later capture.
        return StepResult(recursive_detach(output), self.logs[place].take_step())

    def validation_step(self, batch: tuple[Tensor, Tensor], batch_index: int) -> None:
        for member, log, seed in zip(self.members, self.logs, self.seeds, strict=True):
            seed_evaluation(self.trainer, seed, batch_index)
            member.validation_step(tuple(each.clone() for each in batch), batch_index)  # It may change them in place.
            log.add(log.take_step(), len(batch[1]), training=False)


class EachMember(Checkpoint):
    """Shows each member to its own observers, as a plain Trainer would show it."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.members = members

    def on_train_start(self, trainer: Trainer, cohort: Any) -> None:
        for member in self.members:
            for observer in member.observers:
                observer.on_train_start(trainer, member.module)

    def on_train_batch_start(self, trainer: Trainer, cohort: Any, batch: Any, batch_idx: int) -> None:
        inputs, targets = batch
        for place, member in enumerate(self.members):
            own_batch = inputs[place], targets[place]
            for observer in member.observers:
                observer.on_train_batch_start(trainer, member.module, own_batch, batch_idx)

    def on_train_batch_end(self, trainer: Trainer, cohort: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        inputs, targets = batch
        for place, member in enumerate(self.members):
            own_batch = inputs[place], targets[place]
            for observer in member.observers:
                observer.on_train_batch_end(trainer, member.module, cohort.latest_outputs[place], own_batch, batch_idx)

    def on_train_epoch_end(self, trainer: Trainer, cohort: Any) -> None:
        for member, log in zip(self.members, cohort.logs, strict=True):
            trainer.callback_metrics.clear()
            trainer.callback_metrics.update(log.finish_epoch())
            for observer in member.observers:
                observer.on_train_epoch_end(trainer, member.module)

    def state_dict(self) -> dict[str, Any]:
        return {"observers": [observer.state_dict() for observer in self._observers()]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for observer, own_state in zip(self._observers(), state["observers"], strict=True):
            observer.load_state_dict(own_state)

    def _observers(self) -> list[Callback]:
        return [observer for member in self.members for observer in member.observers]


def _optimizer_and_scheduler(configured: Any) -> tuple[Any, Any]:
    """From what `configure_optimizers` returns. Any form but our own module's two comes back as it is."""
    if isinstance(configured, dict) and configured.keys() == {"optimizer", "lr_scheduler"}:
        schedule = configured["lr_scheduler"]
        if isinstance(schedule, dict) and schedule == {"scheduler": schedule.get("scheduler"), "interval": "step"}:
            return configured["optimizer"], schedule["scheduler"]
    return configured, None


class _Way(NamedTuple):
    """How one figure was logged."""

    on_epoch: bool | None
    reduction: str
    rows: int | None


class MemberLog:
    """Stands in for one member's `LightningModule.log`, and gives what Lightning would give at the epoch's end."""

    def __init__(self) -> None:
        self.metrics: dict[str, Metric] = {}  # These keep their own sums.
        self._this_step: Logged = {}
        self._ways: dict[str, _Way] = {}
        self._totals: dict[str, Tensor] = {}
        self._weights: dict[str, int] = {}

    def __call__(
        self,
        name: str,
        value: Any,
        prog_bar: bool = False,
        logger: bool | None = None,
        on_step: bool | None = None,
        on_epoch: bool | None = None,
        reduce_fx: Any = "mean",
        batch_size: int | None = None,
        **_: Any,
    ) -> None:
        if isinstance(value, Metric):
            self.metrics[name] = value
        else:
            self._this_step[name] = torch.as_tensor(value).detach()
            self._ways[name] = _Way(on_epoch, _reduction(reduce_fx), batch_size)

    def take_step(self) -> Logged:
        """What was logged since the last call. Under a CUDA graph, each replay refills these same tensors."""
        logged, self._this_step = self._this_step, {}
        return logged

    def add(self, logged: Logged, rows: int, training: bool) -> None:
        """As in Lightning, a training step's figure is the last step's, unless it is logged `on_epoch`."""
        for name, value in logged.items():
            way = self._ways[name]
            weight = (way.rows or rows) if way.reduction == "mean" else 1
            over_the_epoch = not training if way.on_epoch is None else way.on_epoch
            if name not in self._totals or not over_the_epoch:
                self._totals[name], self._weights[name] = value.float() * weight, weight
            elif way.reduction == "mean":
                self._totals[name].add_(value, alpha=weight)
                self._weights[name] += weight
            else:
                self._totals[name] = REDUCTIONS[way.reduction](self._totals[name], value)

    def finish_epoch(self) -> Logged:
        figures = {name: total / self._weights[name] for name, total in self._totals.items()}
        for name, metric in self.metrics.items():
            figures[name] = metric.compute()
            metric.reset()
        self._totals, self.metrics = {}, {}
        return figures


def _reduction(reduce_fx: Any) -> str:
    """From its name, or from torch's function of that name."""
    name = getattr(reduce_fx, "__name__", str(reduce_fx)).lower()
    return "mean" if name == "avg" else one_of(name, "reduce_fx", ["mean", *REDUCTIONS])
