"""How to train: everything but which rows, and in what order."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from easyfirst.data.module import Rows


@dataclass(frozen=True)
class Recipe:
    build: Callable[[], nn.Module]
    inputs: Rows  # Every row of the corpus, in the form that the model reads
    classes: int
    optimizer: Callable[..., torch.optim.Optimizer]
    batch_size: int
    bfloat16: bool = False
    schedule: Callable[[float], float] | None = None  # Share of the updates done -> factor on the learning rate
    augment: Callable[[Tensor], Tensor] | None = None
    loss: Callable[[Tensor, Tensor], Tensor] = nn.functional.cross_entropy
    clip: float | None = None  # The largest gradient norm
    graph: bool = True  # On CUDA, try to capture the cohort in a graph

    @property
    def device(self) -> torch.device:
        return self.inputs.device
