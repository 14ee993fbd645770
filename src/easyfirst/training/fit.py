"""One `Trainer.fit` for a cohort."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment

from easyfirst.curriculum.sampler import CurriculumSampler
from easyfirst.data.module import CohortData, Rows
from easyfirst.training.cohort import Cohort
from easyfirst.training.progress import UpdateBar

Member = TypeVar("Member")


@dataclass(frozen=True)
class Cost:
    """What one member took."""

    updates: int
    seconds: float


def cohorts(members: Sequence[Member], size: int) -> list[Sequence[Member]]:
    return [members[start : start + size] for start in range(0, len(members), size)]


def shuffler(rows: int, seed: int, epochs: int) -> CurriculumSampler:
    """No curriculum: every row in every epoch, in the order that a curriculum with this seed would use."""
    return CurriculumSampler(np.ones(rows), pacing="full", seed=seed, epochs=epochs)


def count_updates(sampler: CurriculumSampler, batch_size: int) -> int:
    return sum(-(-sampler.size(epoch) // batch_size) for epoch in range(sampler.epochs or 0))


def fit(
    cohort: Cohort,
    targets: np.ndarray,
    pools: Sequence[np.ndarray],
    samplers: Sequence[CurriculumSampler],
    title: str,
    *,
    max_updates: int | None = None,
    callbacks: Sequence[Callback] = (),
) -> Cost:
    """Train member m on the corpus's rows `pools[m]`, as `samplers[m]` orders them, for the samplers' epochs."""
    recipe, started = cohort.recipe, time.perf_counter()
    data = CohortData(recipe.inputs, Rows(targets, recipe.device), pools, samplers, recipe.batch_size)
    cohort.updates = max_updates or count_updates(samplers[0], recipe.batch_size)
    trainer = Trainer(
        accelerator=recipe.device.type,
        devices=1,
        max_epochs=samplers[0].epochs,
        max_steps=cohort.updates,
        callbacks=[*callbacks, data.callback, UpdateBar(title, cohort.updates)],
        logger=False,
        plugins=[LightningEnvironment()],  # One process, whatever cluster it runs on
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    )
    trainer.fit(cohort.train(), datamodule=data)
    cohort.to(recipe.device)  # Lightning moves it to the CPU when it is done.
    return Cost(trainer.global_step, (time.perf_counter() - started) / len(samplers))
