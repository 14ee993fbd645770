"""Small callbacks and contexts that make a Trainer repeatable, quiet, and safe to stop."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from easyfirst.curriculum.modes import evaluating
from easyfirst.curriculum.processes import process_count
from easyfirst.seeding import seed_everything, seed_from
from easyfirst.training.module import TrainingModule

LIGHTNINGS_ADVICE = [  # Warnings about choices that easyfirst has made on purpose
    ".*LeafSpec",
    "GPU available but not used",
    "Experiment logs directory",
    "Synchronization debug mode",
    "The `srun` command",
    "You're resuming from",
    "The number of training batches",
    "You passed in a `val_dataloader`",
    "You have overridden .* in `LightningModule`",
    "Training stopped after",  # The verdict says so.
    r"Found \d+ module\(s\) in eval mode",
    "Detected call of `lr_scheduler.step",
]


def seed_step(trainer: Trainer, seed: int, batch_index: int, cuda: bool = True) -> None:
    """A step's random draws then depend neither on the seeds that train beside it, nor on an interruption."""
    place_in_update = batch_index % trainer.accumulate_grad_batches
    seed_everything(seed_from(seed, trainer.global_step, trainer.global_rank, place_in_update), cuda)


def seed_evaluation(trainer: Trainer, seed: int, batch_index: int) -> None:
    """The same, for a model that draws random numbers as it predicts. A CUDA graph's draws must go on."""
    seed_everything(seed_from(seed, trainer.global_step, trainer.global_rank, batch_index, 1), cuda=False)


class SeedEachStep(Callback):
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        seed_step(trainer, self.seed, batch_idx)

    def on_validation_batch_start(self, trainer: Trainer, module: Any, batch: Any, batch_idx: int, *_: Any) -> None:
        seed_evaluation(trainer, self.seed, batch_idx)


def share_buffers(module: TrainingModule) -> None:
    """Under DDP, batch norm's statistics differ between the processes. All evaluate with the first one's."""
    if process_count() > 1:
        for buffer in module.buffers():
            torch.distributed.broadcast(buffer, 0)


class ValidateAsTested(Callback):
    """The validation rows see each module just as the test rows do: averaged, and with the first process's buffers.

    That lasts only from the first batch to the last, so that a hook before or after can change the weights that train.
    """

    def __init__(self, modules: Sequence[TrainingModule]) -> None:
        self.modules = modules

    def on_validation_batch_start(self, trainer: Trainer, pl_module: Any, batch: Any, batch_idx: int, *_: Any) -> None:
        if batch_idx > 0:
            return
        self._undo = ExitStack()
        for module in self.modules:
            self._undo.callback(module.eval)
            module.train()  # Lightning has set eval mode, for which a layer may have cached the weights as they were.
            self._undo.enter_context(module.averaged())
            share_buffers(module)
            self._undo.enter_context(evaluating(module))

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int, *_: Any
    ) -> None:
        if batch_idx + 1 == trainer.num_val_batches[0]:
            self._undo.close()

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for module in self.modules:
            module.train()  # Lightning puts each layer's mode back, but without this call.


class KeepSignals(Callback):
    """Leaves SIGTERM to the process. Lightning would exit with status 0, and before submitit could requeue the job."""

    def __init__(self) -> None:
        self._handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._handler or signal.SIG_DFL)


@contextmanager
def quiet_lightning() -> Iterator[None]:
    loggers = [logging.getLogger(package) for package in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            for message in LIGHTNINGS_ADVICE:
                warnings.filterwarnings("ignore", message)
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def interruptible() -> Iterator[None]:
    """Lightning turns Ctrl-C into an exit, and ignores Ctrl-C from then on. In a notebook, neither will do."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, handler)
        raise KeyboardInterrupt from None
