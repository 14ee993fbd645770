"""The one function that trains: runs, scorers, the pilot and fine-tuning all go through `fit`.

It builds a Lightning Trainer, which calls the `training_step` in module.py for each batch.
"""

import math
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers.logger import DummyLogger
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from easyfirst.component import Component
from easyfirst.curriculum.callback import CurriculumCallback
from easyfirst.curriculum.epochs import count_updates
from easyfirst.curriculum.processes import process_rank
from easyfirst.messages import InputError, say
from easyfirst.store import Checkpoints
from easyfirst.training.checkpoints import Saver, StoreIO
from easyfirst.training.cost import Cost
from easyfirst.training.datamodule import Member, OwnBatches, PreparesMember, TrainingData
from easyfirst.training.fast.cohort import Cohort, EachMember, has_plain_optimizer, suits_a_cohort
from easyfirst.training.fast.distributed import OwnRanks, on_each
from easyfirst.training.fast.placement import check_memory
from easyfirst.training.hardware import announce, tuned_process
from easyfirst.training.housekeeping import KeepSignals, SeedEachStep, ValidateAsTested, interruptible, quiet_lightning
from easyfirst.training.observing import ObserveOwnSteps
from easyfirst.training.overrides import RefuseUnreadParts
from easyfirst.training.own_steps import OwnSteps
from easyfirst.training.progress import ReportProgress
from easyfirst.training.robust import EarlyLearningLoss, PastChances
from easyfirst.training.schedules import RunLength
from easyfirst.training.setup import Setup

NO_ROWS = np.arange(0)
STAND_INS = 256  # Training rows for a module's own `validation_step`, where there are no validation rows


def fit(
    setup: Setup,
    members: Sequence[Member],
    title: str,
    checkpoints: Checkpoints | None = None,
    *,
    validation: np.ndarray = NO_ROWS,
    max_updates: int | None = None,
    open_ended: bool = False,
) -> list[Cost]:
    """Train each member for its sampler's epochs, and return what each took.

    The members train side by side as a cohort. Where a cohort could not do all that is asked, such as a Trainer flag
    or a callback, each trains under a plain Trainer.

    Args:
        setup: The recipe, the data and the machine.
        members: Their samplers must give epochs of the same sizes.
        title: For messages.
        checkpoints: Training goes on from the latest of these, and adds to them.
        validation: The rows for the module's `validation_step`.
        max_updates: Cuts the last epoch short, at this number of updates.
        open_ended: Whether a dynamic ranking decides each epoch's size as it goes.
    """
    announce(setup.machine.name, setup.precision)
    _prepare(setup, members)
    planned_updates = None
    if not open_ended:
        planned_updates = max_updates or count_updates(
            members[0].sampler, setup.process_batch_size, setup.recipe.accumulation, processes=setup.machine.devices
        )
    as_cohort = suits_a_cohort(setup) and has_plain_optimizer(members[0].module)
    groups = [members] if as_cohort else [[member] for member in members]
    # A checkpoint holds one Trainer's state, so members that train one after another cannot share it.
    can_resume = len(groups) == 1 and not isinstance(members[0].module, OwnSteps)  # Own hooks may do anything.
    storage = StoreIO(checkpoints) if checkpoints and can_resume else None
    if storage and storage.latest:
        say(f"{title}: going on from a checkpoint, after epoch {storage.latest.meta['epochs']}.")

    costs = []
    with quiet_lightning(), interruptible():
        for group in groups:
            train = partial(_train, setup, group, as_cohort, validation, planned_updates, max_updates, storage)
            if setup.machine.devices == 1:
                cost = train()
            else:
                group[0].module.cpu()  # Each process moves its copy to its own device.
                cost = on_each(setup.machine.all_devices, train)
            for member in group:
                member.module.to(setup.machine.device)  # Lightning moves it to the CPU when it is done.
                costs.append(cost)
    return costs


def cohort_size(setup: Setup) -> int:
    """How many members to give `fit` at a time."""
    return setup.machine.cohort_size if suits_a_cohort(setup) else 1


def _prepare(setup: Setup, members: Sequence[Member]) -> None:
    """Check that the members fit in memory, and give each the observers that its recipe needs."""
    has_room_for_a_graph = check_memory(setup, members[0].module, len(members))
    for member in members:
        member.sampler.batch_size = setup.process_batch_size
        member.suits_a_graph &= has_room_for_a_graph
        if member.module.average:
            member.observers.insert(0, member.module.average)
        if setup.recipe.module:
            member.observers.append(RefuseUnreadParts(member.module))
        if isinstance(member.sampler, PreparesMember):
            member.sampler.prepare(member)
        for loss in member.module.modules():
            if isinstance(loss, EarlyLearningLoss):
                member.observers.append(PastChances(member.sampler, loss, setup.task.output_size))
                member.suits_a_graph = False  # A graph would replay one batch's rows.


def _train(
    setup: Setup,
    members: Sequence[Member],
    as_cohort: bool,
    validation: np.ndarray,
    planned_updates: int | None,
    max_updates: int | None,
    storage: StoreIO | None,
) -> Cost:
    """One `Trainer.fit`, of a cohort or of a single member. Under DDP, every process runs this."""
    length, modules = RunLength(planned_updates), [member.module for member in members]
    for each in modules:
        each.run_length = length
    saver = Saver(modules, enabled=storage is not None)

    module: Any
    callbacks: list[Callback]
    member, has_own_steps = members[0], isinstance(modules[0], OwnSteps)
    users_callbacks = [make_callback() for make_callback in setup.recipe.callbacks.values()]
    data = TrainingData(setup, members, validation, max_updates, as_cohort)
    flags = _trainer_flags(setup, as_cohort, storage)
    if as_cohort:
        module = Cohort(setup, members, planned_updates)  # Its step calls each member's own `training_step` in turn.
        callbacks = [ValidateAsTested(modules), EachMember(members)]
    elif has_own_steps:
        module = member.module.model
        callbacks = [*users_callbacks, ObserveOwnSteps(setup, member, validation, planned_updates)]
        flags["precision"] = "bf16-mixed" if setup.precision == "bfloat16" else None
        if not len(validation):  # As for a scorer. Its scheduler may wait for a figure, but it must not stop early.
            validation = member.rows[:: math.ceil(len(member.rows) / STAND_INS)]
            flags["min_epochs"] = member.sampler.epochs
        data = OwnBatches(setup, member, validation, max_updates)
    else:
        module = member.module
        callbacks = [ValidateAsTested(modules), SeedEachStep(member.sampler.seed), *users_callbacks, *member.observers]
    callbacks += [length, CurriculumCallback(*(member.sampler for member in members)), KeepSignals(), saver]
    if process_rank() == 0:
        callbacks.append(ReportProgress(length))

    latest = storage.latest.folder if storage and storage.latest else None
    try:
        if not len(validation):
            flags["limit_val_batches"] = 0
        with tuned_process():
            trainer = Trainer(max_epochs=members[0].sampler.epochs, callbacks=callbacks, **flags)
            if has_own_steps:  # Its `trainer.datamodule` is left free for a `SeenDataModule`. It saves no checkpoints.
                trainer.fit(module, data.train_dataloader(), data.val_dataloader())
            else:
                trainer.fit(module, datamodule=data, ckpt_path=latest)
    except MisconfigurationException as error:
        raise InputError(f"Lightning refuses these trainer or callbacks settings. {error}") from error
    except RuntimeError as error:
        if isinstance(error.__context__, KeyboardInterrupt):  # Lightning cannot tidy up after one between two epochs.
            raise KeyboardInterrupt from None
        if str(error).startswith("Early stopping conditioned on metric"):
            raise InputError(str(error)) from error
        raise
    # A module with several optimisers takes several of Lightning's steps for one batch.
    updates = trainer.fit_loop.epoch_loop._batches_that_stepped if has_own_steps else trainer.global_step
    return Cost(updates, saver.seconds / len(members))


def _trainer_flags(setup: Setup, as_cohort: bool, storage: StoreIO | None) -> dict[str, Any]:
    """Our own, and over them the user's."""
    recipe, machine = setup.recipe, setup.machine
    # Under Slurm, Lightning resumes from any hpc_ckpt_*.ckpt in its root folder, so that must be our own.
    root = storage.checkpoints.store.root if storage else Path(tempfile.gettempdir(), "easyfirst")
    flags: dict[str, Any] = {
        "accelerator": machine.device.type,
        "devices": machine.devices,
        "plugins": [OwnRanks(), storage] if storage else [OwnRanks()],
        "default_root_dir": root / "logs" / "lightning",
        "logger": False if as_cohort else DummyLogger(),  # The run's history takes all that is logged.
        "gradient_clip_val": None if as_cohort else recipe.model.clip,  # A cohort clips each member by itself.
        "enable_model_summary": False,
        "enable_progress_bar": False,
        "inference_mode": False,
        "num_sanity_val_steps": 0,
    }
    if machine.device.type == "cuda":
        flags["devices"] = [device.index or 0 for device in machine.all_devices]
    if machine.devices > 1:
        flags["strategy"] = DDPStrategy(find_unused_parameters=True, broadcast_buffers=False)
    return flags | {name: value() if isinstance(value, Component) else value for name, value in recipe.trainer.items()}
