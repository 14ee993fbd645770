"""One `Trainer.fit` for a cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.strategies import DDPStrategy

from easyfirst.curriculum.processes import process_rank
from easyfirst.curriculum.sampler import CurriculumSampler
from easyfirst.data.module import CohortData, Rows
from easyfirst.messages import say
from easyfirst.store import Checkpoints
from easyfirst.training.checkpoints import KeepSignals, Saver, StoreIO
from easyfirst.training.fast.cohort import OPEN_ENDED, Cohort
from easyfirst.training.fast.distributed import OwnRanks, on_each
from easyfirst.training.progress import UpdateBar


@dataclass(frozen=True)
class Cost:
    """What one member took."""

    updates: int
    seconds: float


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
    checkpoints: Checkpoints | None = None,
    *,
    max_updates: int | None = None,
    callbacks: Sequence[Callback] = (),
) -> Cost:
    """Train member m on the corpus's rows `pools[m]`, as `samplers[m]` orders them, for the samplers' epochs.

    It goes on from the latest of `checkpoints`. `max_updates` is OPEN_ENDED where a dynamic ranking sizes the epochs.
    """
    recipe = cohort.recipe
    cohort.updates = max_updates or count_updates(samplers[0], recipe.batch_size)
    storage = StoreIO(checkpoints) if checkpoints else None
    if storage and storage.latest:
        say(f"{title}: going on from a checkpoint, after epoch {storage.latest.meta['epochs']}.")
    work = partial(_fit, cohort, targets, pools, samplers, title, storage, callbacks)
    if recipe.ranks > 1:
        cohort.cpu()  # Each rank moves its copy to its own device.
    cost = on_each(recipe.devices, work) if recipe.ranks > 1 else work()
    cohort.to(recipe.device)  # Lightning moves it to the CPU when it is done.
    return cost


def _fit(
    cohort: Cohort,
    targets: np.ndarray,
    pools: Sequence[np.ndarray],
    samplers: Sequence[CurriculumSampler],
    title: str,
    storage: StoreIO | None,
    callbacks: Sequence[Callback],
) -> Cost:
    recipe, saver = cohort.recipe, Saver(enabled=storage is not None)
    data = CohortData(recipe.inputs, Rows(targets, recipe.device), pools, samplers, recipe.batch_size // recipe.ranks)
    bar = UpdateBar(title, None if cohort.updates == OPEN_ENDED else cohort.updates)
    trainer = Trainer(
        accelerator=recipe.device.type,
        devices=[device.index for device in recipe.devices] if recipe.device.type == "cuda" else recipe.ranks,
        # Each rank keeps its own sums and outputs in buffers. `Cohort.logits` shares the models' own.
        strategy=DDPStrategy(find_unused_parameters=True, broadcast_buffers=False) if recipe.ranks > 1 else "auto",
        max_epochs=samplers[0].epochs,
        max_steps=cohort.updates,
        callbacks=[*callbacks, data.callback, saver, KeepSignals(), *([bar] if process_rank() == 0 else [])],
        logger=False,
        plugins=[OwnRanks(), *([storage] if storage else [])],
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    )
    trainer.fit(
        cohort.train(), datamodule=data, ckpt_path=storage.latest.folder if storage and storage.latest else None
    )
    return Cost(trainer.global_step, saver.seconds / len(samplers))
