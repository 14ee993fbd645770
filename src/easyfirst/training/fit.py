"""The one function that trains: runs, scorers, the pilot and fine-tuning all go through `fit`."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pytorch_lightning import Callback, LightningModule, Trainer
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
from easyfirst.training.datamodule import Member, PreparesMember, TrainingData
from easyfirst.training.fast.cohort import Cohort, EachMember, has_plain_optimizer, suits_a_cohort
from easyfirst.training.fast.distributed import OwnRanks, on_each
from easyfirst.training.hardware import announce, tuned_process
from easyfirst.training.housekeeping import KeepSignals, SeedEachStep, ValidateAsTested, interruptible, quiet_lightning
from easyfirst.training.length import RunLength
from easyfirst.training.memory import check_memory
from easyfirst.training.progress import ReportProgress
from easyfirst.training.setup import Setup
from easyfirst.training.unread import RefuseUnreadParts

NO_ROWS = np.arange(0)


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
    planned = None
    if not open_ended:
        planned = max_updates or count_updates(
            members[0].sampler, setup.process_batch_size, setup.recipe.accumulation, processes=setup.machine.devices
        )
    as_cohort = suits_a_cohort(setup) and has_plain_optimizer(members[0].module)
    job = _Job(setup, members, title, checkpoints, validation, planned, max_updates, as_cohort)
    with tuned_process(), quiet_lightning(), interruptible():
        if as_cohort or len(members) == 1:
            return [job.run()] * len(members)
        # A checkpoint holds one Trainer's state, so members that train one after another cannot share it.
        return [replace(job, members=[member], checkpoints=None).run() for member in members]


def cohort_size(setup: Setup) -> int:
    """How many members to give `fit` at a time."""
    return setup.machine.cohort_size if suits_a_cohort(setup) else 1


@dataclass
class _Job:
    """One `Trainer.fit`."""

    setup: Setup
    members: Sequence[Member]
    title: str
    checkpoints: Checkpoints | None
    validation: np.ndarray
    planned_updates: int | None
    max_updates: int | None
    as_cohort: bool

    def run(self) -> Cost:
        machine = self.setup.machine
        storage = StoreIO(self.checkpoints) if self.checkpoints else None
        if storage and storage.latest:
            say(f"{self.title}: going on from a checkpoint, after epoch {storage.latest.meta['epochs']}.")
        if machine.devices == 1:
            cost = self._fit(storage)
        else:
            self.members[0].module.cpu()  # Each process moves its copy to its own device.
            cost = on_each(machine.all_devices, partial(self._fit, storage))
        for member in self.members:
            member.module.to(machine.device)  # Lightning moves it to the CPU when it is done.
        return cost

    def _fit(self, storage: StoreIO | None) -> Cost:
        length, modules = RunLength(self.planned_updates), [member.module for member in self.members]
        for each in modules:
            each.run_length = length
        saver = Saver(modules, enabled=storage is not None)
        module, callbacks = self._as_cohort() if self.as_cohort else self._as_plain_module()
        callbacks.insert(0, ValidateAsTested(modules))
        callbacks += [length, CurriculumCallback(*(member.sampler for member in self.members)), KeepSignals(), saver]
        if process_rank() == 0:
            callbacks.append(ReportProgress(length))
        data = TrainingData(self.setup, self.members, self.validation, self.max_updates, self.as_cohort)
        latest = storage.latest.folder if storage and storage.latest else None
        try:
            trainer = Trainer(
                callbacks=callbacks, plugins=[OwnRanks(), *([storage] if storage else [])], **self._flags()
            )
            trainer.fit(module, datamodule=data, ckpt_path=latest)
        except MisconfigurationException as error:
            raise InputError(f"Lightning refuses these trainer or callbacks settings. {error}") from error
        except RuntimeError as error:
            if str(error).startswith("Early stopping conditioned on metric"):
                raise InputError(str(error)) from error
            raise
        return Cost(trainer.global_step, saver.seconds / len(self.members))

    def _as_cohort(self) -> tuple[LightningModule, list[Callback]]:
        return Cohort(self.setup, self.members, self.planned_updates), [EachMember(self.members)]

    def _as_plain_module(self) -> tuple[LightningModule, list[Callback]]:
        (member,) = self.members
        users_callbacks = [make_callback() for make_callback in self.setup.recipe.callbacks.values()]
        return member.module, [SeedEachStep(member.sampler.seed), *users_callbacks, *member.observers]

    def _flags(self) -> dict[str, Any]:
        recipe, machine = self.setup.recipe, self.setup.machine
        # Under Slurm, Lightning resumes from any hpc_ckpt_*.ckpt in its root folder, so that must be our own.
        root = self.checkpoints.store.root if self.checkpoints else Path(tempfile.gettempdir(), "easyfirst")
        flags: dict[str, Any] = {
            "max_epochs": self.members[0].sampler.epochs,
            "accelerator": machine.device.type,
            "devices": machine.devices,
            "default_root_dir": root / "logs" / "lightning",
            "logger": False if self.as_cohort else DummyLogger(),  # The run's history takes all that is logged.
            "enable_model_summary": False,
            "enable_progress_bar": False,
            "inference_mode": False,
            "num_sanity_val_steps": 0,
        }
        if machine.device.type == "cuda":
            flags["devices"] = [device.index or 0 for device in machine.all_devices]
        if machine.devices > 1:
            flags["strategy"] = DDPStrategy(find_unused_parameters=True, broadcast_buffers=False)
        if not self.as_cohort:
            flags["gradient_clip_val"] = recipe.model.clip
        flags |= {name: value() if isinstance(value, Component) else value for name, value in recipe.trainer.items()}
        if not len(self.validation):
            flags["limit_val_batches"] = 0
        return flags
