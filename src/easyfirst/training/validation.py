"""The study's metric, in the form that Lightning logs."""

import torch
import torchmetrics
from torch import Tensor
from torchmetrics.utilities import dim_zero_cat

from easyfirst.tasks import Task


class ValidationScore(torchmetrics.Metric):
    """Keeps every batch until the epoch ends, since a metric such as macro-F1 is no mean over batches."""

    full_state_update = False
    outputs: list[Tensor]
    targets: list[Tensor]

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task
        self.add_state("outputs", default=[], dist_reduce_fx="cat")
        self.add_state("targets", default=[], dist_reduce_fx="cat")

    def update(self, outputs: Tensor, targets: Tensor) -> None:
        self.outputs.append(outputs)
        self.targets.append(targets)

    def compute(self) -> Tensor:
        outputs, targets = dim_zero_cat(self.outputs).cpu(), dim_zero_cat(self.targets).cpu()
        return torch.tensor(self.task.score(outputs, self.task.labels(targets)), device=self.device)
