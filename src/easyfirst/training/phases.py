"""A further phase of training, from stored weights: what CIFT does after its base model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from easyfirst.store import Checkpoints, Contents, Entry, Part
from easyfirst.training.fast.cohort import Cohort
from easyfirst.training.fit import Cost, fit, shuffler
from easyfirst.training.recipe import Recipe


@dataclass(frozen=True)
class Phase:
    recipe: Recipe
    rows: np.ndarray
    targets: np.ndarray  # For every row of the corpus: labels, or [row, class] shares
    epochs: int  # 0 only evaluates
    settings: dict[str, Any]  # All that the above depend on


def train_phase(
    phase: Phase, parents: Sequence[Entry], evaluated: Mapping[str, np.ndarray], title: str, checkpoints: Checkpoints
) -> Iterator[Contents]:
    """Go on from each parent with a new optimiser. Yield the last epoch's weights, and their log-probabilities."""
    seeds = [parent.meta["seed"] for parent in parents]
    cohort, cost = Cohort(phase.recipe, seeds), Cost(0, 0.0)
    for member, parent in enumerate(parents):
        cohort.load_weights(member, parent.weights())
    if phase.epochs:
        samplers = [shuffler(len(phase.rows), seed, phase.epochs) for seed in seeds]
        cost = fit(cohort, phase.targets, [phase.rows] * len(seeds), samplers, title, checkpoints)
    for member, seed in enumerate(seeds):
        outputs = {name: cohort.logits(rows, member).log_softmax(1).cpu().numpy() for name, rows in evaluated.items()}
        diverged = any(np.isnan(values).any() for values in outputs.values())
        parts: dict[str, Part] = {**outputs, "weights": cohort.weights(member)}
        yield {"seed": seed, "cost": asdict(cost), "diverged": diverged}, parts
