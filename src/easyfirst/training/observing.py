"""Following a run whose Trainer has the user's own LightningModule, and the user's own batches."""

import math
from collections.abc import Callable, Sized
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule, Trainer
from pytorch_lightning.callbacks import Checkpoint

from easyfirst.curriculum.loaders import replace_estimate
from easyfirst.messages import InputError
from easyfirst.training.datamodule import Member
from easyfirst.training.setup import Setup


class SeenDataModule(LightningDataModule):
    """What the user's module finds as `trainer.datamodule`: their own one's attributes, and an epoch's mean length."""

    def __init__(self, own: Any, batches: Callable[[], int]) -> None:
        super().__init__()
        self._own, self._batches = own, batches
        self._hparams = getattr(own, "hparams", self.hparams)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_own"), name)

    def train_dataloader(self) -> Sized:
        return range(self._batches())


class ObserveOwnSteps(Checkpoint):
    """Shows a member's observers what our own module would show them, and tells the user's how long the run is.

    It is a `Checkpoint` so that Lightning calls it last, when the module has logged its figures.
    """

    def __init__(self, setup: Setup, member: Member, validation: np.ndarray, planned_updates: int | None) -> None:
        self.run_setup, self.member = setup, member
        self.validation_rows, self.planned_updates = validation, planned_updates
        self._rows_left = 0  # In this epoch

    def setup(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        replace_estimate(trainer, lambda: self._updates(trainer))
        own = self.run_setup.inputs.collation.datamodule  # type: ignore[attr-defined]
        trainer.datamodule = SeenDataModule(own, lambda: self._mean_batches(trainer))  # type: ignore[attr-defined]

    def on_train_epoch_start(self, trainer: Trainer, _: Any) -> None:
        self._rows_left = len(self.member.sampler)

    def on_train_batch_end(self, trainer: Trainer, _: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        """In place of the targets, the observers get something of their length."""
        rows = min(self._rows_left, self.run_setup.process_batch_size)
        self._rows_left -= rows
        for observer in self.member.observers:
            observer.on_train_batch_end(trainer, self.member.module, outputs, (batch, range(rows)), batch_idx)

    def on_train_epoch_end(self, trainer: Trainer, _: Any) -> None:
        """The module may log other figures under our names. Its scheduler still reads its own."""
        figures = trainer.callback_metrics
        its_own = dict(figures)
        figures.update(self._validation_figures())
        for observer in self.member.observers:
            observer.on_train_epoch_end(trainer, self.member.module)
        figures.clear()
        figures.update(its_own)

    def _validation_figures(self) -> dict[str, torch.Tensor]:
        if not len(self.validation_rows):
            return {}
        setup, task = self.run_setup, self.run_setup.task
        outputs = setup.outputs(self.member.module, self.validation_rows)
        targets = torch.from_numpy(setup.targets[self.validation_rows])
        score = torch.tensor(task.score(outputs, task.labels(targets)))
        return {"validation_loss": task.loss(outputs, targets), f"validation_{task.metric.name}": score}

    def _mean_batches(self, trainer: Trainer) -> int:
        """Times `max_epochs`, it is the run's length, or a little more."""
        assert trainer.max_epochs
        return math.ceil(self._updates(trainer) / trainer.max_epochs) * trainer.accumulate_grad_batches

    def _updates(self, trainer: Trainer) -> int:
        if self.planned_updates is None:
            raise InputError(
                "This method sizes each epoch as it goes, so trainer.estimated_stepping_batches is unknown. Step the "
                "module's schedule by epoch, or choose another method."
            )
        trainer.fit_loop.setup_data()  # As Lightning's own does, so that `num_training_batches` is known too
        return self.planned_updates
