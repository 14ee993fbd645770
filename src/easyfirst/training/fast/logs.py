"""What `self.log` does in a cohort, where each member needs figures of its own."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torchmetrics import Metric

from easyfirst.checks import one_of

Logged = dict[str, Tensor]
# Lightning has these, and the mean.
REDUCTIONS: dict[str, Any] = {"sum": torch.add, "max": torch.maximum, "min": torch.minimum}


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
