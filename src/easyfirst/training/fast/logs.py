"""What `self.log` does in a cohort, where each member needs figures of its own."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

Logged = dict[str, Tensor]


class MemberLog:
    """Stands in for one member's `LightningModule.log`, and gives what Lightning would give at the epoch's end."""

    def __init__(self) -> None:
        self.metrics: dict[str, Metric] = {}  # These keep their own sums.
        self._this_step: Logged = {}
        self._averaged: dict[str, bool | None] = {}
        self._sums: dict[str, Tensor] = {}
        self._rows: dict[str, int] = {}

    def __call__(self, name: str, value: Any, *_: Any, on_epoch: bool | None = None, **__: Any) -> None:
        if isinstance(value, Metric):
            self.metrics[name] = value
        else:
            self._this_step[name] = torch.as_tensor(value).detach()
            self._averaged[name] = on_epoch

    def take_step(self) -> Logged:
        """What was logged since the last call. Under a CUDA graph, each replay refills these same tensors."""
        logged, self._this_step = self._this_step, {}
        return logged

    def add(self, logged: Logged, rows: int, training: bool) -> None:
        """As in Lightning, a training step's figure is the last step's, unless it is logged `on_epoch`."""
        for name, value in logged.items():
            on_epoch = self._averaged[name]
            is_averaged = not training if on_epoch is None else on_epoch
            if name in self._sums and is_averaged:
                self._sums[name].add_(value, alpha=rows)
                self._rows[name] += rows
            else:
                self._sums[name] = value.float() * rows
                self._rows[name] = rows

    def finish_epoch(self) -> Logged:
        figures = {name: total / self._rows[name] for name, total in self._sums.items()}
        for name, metric in self.metrics.items():
            figures[name] = metric.compute()
            metric.reset()
        self._sums, self.metrics = {}, {}
        return figures
