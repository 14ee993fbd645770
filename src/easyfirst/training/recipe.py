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
    compile_rows: int | None = None  # Compile a graphed image model whose cohort trains on this many rows
    ranks: int = 1  # How many devices share each batch, under DDP

    @property
    def device(self) -> torch.device:
        return self.inputs.device

    @property
    def devices(self) -> list[torch.device]:
        """Of all the ranks. GPUs come in aligned blocks, so that any rank can tell the first from its own."""
        if self.device.type != "cuda":
            return [self.device] * self.ranks
        first = (self.device.index or 0) // self.ranks * self.ranks
        return [torch.device("cuda", first + rank) for rank in range(self.ranks)]

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"build": None}  # Another rank is sent the models, and builds none.
