"""A further phase of training, from stored weights: what CIFT does after its base model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.store import Checkpoints, Contents, Entry, Part
from easyfirst.training.cost import Cost
from easyfirst.training.datamodule import Member
from easyfirst.training.fit import fit
from easyfirst.training.setup import Setup
from easyfirst.training.weights import weights_of


def mse(logits: Tensor, shares: Tensor) -> Tensor:
    return mse_loss(logits.softmax(1), shares)


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {"cce": cross_entropy, "mse": mse, "soft": cross_entropy}


@dataclass(frozen=True)
class Phase:
    setup: Setup  # Its targets are labels, or the crowd's shares shaped [row, class].
    rows: np.ndarray
    epochs: int  # 0 only evaluates.
    settings: dict[str, Any]  # All that the above depend on


def train_phase(
    phase: Phase, parents: Sequence[Entry], evaluated: Mapping[str, np.ndarray], title: str, checkpoints: Checkpoints
) -> Iterator[Contents]:
    """Go on from each parent with a new optimiser. Yield the last epoch's weights, and their log-probabilities."""
    setup, members = phase.setup, []
    for parent in parents:
        seed = parent.meta["seed"]
        sampler = EpochSampler(len(phase.rows), seed, epochs=phase.epochs)
        members.append(Member(setup.build_module(seed, parent.weights()), phase.rows, sampler))
    costs = fit(setup, members, title, checkpoints) if phase.epochs else [Cost(0, 0.0)] * len(members)
    for member, cost in zip(members, costs, strict=True):
        outputs = {name: setup.outputs(member.module, rows).log_softmax(1).numpy() for name, rows in evaluated.items()}
        diverged = any(np.isnan(values).any() for values in outputs.values())
        parts: dict[str, Part] = {**outputs, "weights": weights_of(member.module)}
        yield {"seed": member.sampler.seed, "cost": asdict(cost), "diverged": diverged}, parts
