"""Training one method's seeds, and what each leaves behind."""

import math
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

from easyfirst.curriculum.assessment import Assessment
from easyfirst.data.dataset import Data
from easyfirst.store import Checkpoints
from easyfirst.tasks import Task
from easyfirst.training.cost import Cost
from easyfirst.training.datamodule import Member
from easyfirst.training.fit import fit
from easyfirst.training.recorder import Follower, History, Recorder, scored_together
from easyfirst.training.setup import Setup
from easyfirst.training.weights import Weights


@dataclass(frozen=True)
class TrainedRun:
    """One seed. The arrays are for the test rows, at the epoch that counts."""

    seed: int
    history: History
    cost: Cost
    outputs: np.ndarray
    predictions: np.ndarray
    scores: np.ndarray
    weights: Weights
    offset: np.ndarray  # What the validation rows chose to add to the outputs
    check: np.ndarray  # What a module with these weights gives for a few rows

    @property
    def diverged(self) -> bool:
        losses = self.history["test_loss"] + self.history.get("train_loss", [])
        return not all(map(math.isfinite, [*losses, self.scores.mean()]))


def train_runs(
    setup: Setup,
    data: Data,
    members: Sequence[Member],
    title: str,
    checkpoints: Checkpoints | None = None,
    follow: Follower | None = None,
    max_updates: int | None = None,
    open_ended: bool = False,
) -> list[TrainedRun]:
    """Train the members, and score each on the test rows. `fit` explains most of the arguments."""
    recorders = [Recorder(setup, data, member.sampler.seed, follow) for member in members]
    for member, recorder in zip(members, recorders, strict=True):
        member.observers.append(recorder)
        if member.sampler.asks_model:
            member.sampler.assess = partial(_assess, setup, member)  # type: ignore[attr-defined]
    costs = fit(
        setup, members, title, checkpoints, validation=data.validation, max_updates=max_updates, open_ended=open_ended
    )

    runs = []
    for member, recorder, cost in zip(members, recorders, costs, strict=True):
        outputs = torch.from_numpy(recorder.outputs)
        run = TrainedRun(
            seed=member.sampler.seed,
            history=recorder.history,
            cost=cost,
            outputs=recorder.outputs,
            predictions=setup.task.predictions(outputs),
            scores=_row_scores(setup.task, data, outputs),
            weights=recorder.weights,
            offset=recorder.offset,
            check=recorder.check,
        )
        runs.append(run)
    return runs


def environment(setup: Setup) -> dict[str, Any]:
    return {
        "python": platform.python_version(),
        **{package: version(package) for package in ("easyfirst", "torch", "pytorch-lightning", "numpy")},
        "device": setup.machine.name,
        "devices": setup.machine.devices,
        "threads": torch.get_num_threads(),
        "precision": setup.precision,
    }


def _row_scores(task: Task, data: Data, outputs: torch.Tensor) -> np.ndarray:
    scores, labels = np.empty(len(data.test)), data.labels[data.test]
    for part in scored_together(task, data):
        scores[part] = task.row_scores(outputs[part], labels[part], data.corpus.together[data.test][part])
    return scores


def _assess(setup: Setup, member: Member, places: np.ndarray) -> Assessment:
    """For a dynamic ranking: how the model does now on some of its rows, by the labels that it learns."""
    rows = member.rows[places]
    targets = setup.targets[rows] if member.targets is None else member.targets[places]
    if targets.ndim > setup.targets.ndim:  # Soft labels
        targets = targets.argmax(axis=1)
    return setup.task.assess(setup.own_outputs(member.module, rows), targets)
