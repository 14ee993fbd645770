"""The callback that moves samplers through a Lightning run."""

import math
import warnings
from contextlib import nullcontext
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from torch.nn.modules.batchnorm import _BatchNorm

from easyfirst.curriculum import loaders
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.curriculum.modes import evaluating


class CurriculumCallback(Callback):
    """Tells its samplers the epoch, and makes Lightning measure each epoch's length afresh.

    The pacing runs over the Trainer's `max_epochs`, or over its `max_steps` where those end training sooner.
    `trainer.estimated_stepping_batches` gives the curriculum's true number of updates.

    Args:
        samplers: The samplers that the training loaders use.

    Example:
        >>> from torch.utils.data import DataLoader
        >>> from easyfirst import CurriculumSampler
        >>> sampler = CurriculumSampler([0.3, 0.1, 0.2])
        >>> loader = DataLoader(["hard", "easy", "middling"], sampler=sampler)
        >>> trainer = Trainer(max_epochs=3, callbacks=[CurriculumCallback(sampler)], logger=False)
    """

    def __init__(self, *samplers: EpochSampler) -> None:
        if not samplers or not all(isinstance(sampler, EpochSampler) for sampler in samplers):
            raise ValueError("The callback needs the loader's sampler. Write CurriculumCallback(sampler).")
        self.samplers = samplers
        self._first_epoch = 0
        self._epochs_begun = 0
        self._is_fitted_to_loaders = False

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage != "fit":
            return
        trainer.reload_dataloaders_every_n_epochs = 1  # type: ignore[attr-defined]
        for sampler in self.samplers:
            loaders.pace_over_max_epochs(trainer, sampler)
            sampler.has_callback = True
        self._epochs_begun = 0
        self._is_fitted_to_loaders = False
        self._start_at(trainer.current_epoch)
        loaders.replace_estimate(trainer, lambda: self._estimate_updates(trainer))

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._move_to(self._first_epoch, pl_module)  # Only now is the model restored, and on its device.

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._fit_to_loaders(trainer)

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._epochs_begun = trainer.current_epoch + 1
        loaders.check_wiring(loaders.train_loaders(trainer), self.samplers)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for sampler in self.samplers:
            loaders.check_was_read(loaders.train_loaders(trainer), sampler)
        # Lightning fixes an epoch's length before on_train_epoch_start, so that hook would be too late.
        self._move_to(trainer.current_epoch + 1, pl_module)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.num_training_batches == 0:  # Lightning then skips training, and our other hooks with it.
            for sampler in self.samplers:
                loaders.check_fills_a_batch(loaders.train_loaders(trainer), sampler)
        if self._epochs_begun == 0 or not trainer.is_global_zero:
            return
        if any(loaders.grows_after(sampler, self._epochs_begun) for sampler in self.samplers):
            warnings.warn(
                f"Training stopped after {self._epochs_begun} of the curriculum's {self.samplers[0].epochs} epochs, "
                "before the pacing had offered every row. Resume it, or lower max_epochs. "
                "Trainer(min_epochs=...) holds early stopping back.",
                stacklevel=1,
            )

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self._let_go(trainer)

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage == "fit":
            self._let_go(trainer)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint["curriculum"] = [sampler.state_dict() for sampler in self.samplers]

    def on_load_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if trainer.state.fn != "fit":
            return
        # The samplers' own epoch is one behind whenever another callback saved before our hook ran.
        loop = checkpoint["loops"]["fit_loop"]
        epochs, batches = loop["epoch_progress"]["current"], loop["epoch_loop.batch_progress"]
        if epochs["started"] > epochs["processed"]:
            raise ValueError(
                "This checkpoint was saved before its epoch ended, and Lightning cannot resume a curriculum from "
                "there. Resume from one saved at an epoch's end: ModelCheckpoint(save_on_train_epoch_end=True)."
            )
        # Under max_steps, Lightning would take the finished epoch up again, and then skip the next.
        for progress in loop["epoch_progress"].values():
            progress["completed"] = progress["processed"]
        batches["current"] = dict.fromkeys(batches["current"], 0)
        batches["is_last_batch"] = False
        for sampler, state in zip(self.samplers, checkpoint.get("curriculum", ()), strict=False):
            sampler.load_state_dict(state)
        self._start_at(epochs["processed"])

    def _start_at(self, epoch: int) -> None:
        self._first_epoch = epoch
        for sampler in self.samplers:
            sampler.epoch = epoch

    def _move_to(self, epoch: int, model: LightningModule) -> None:
        asks_model = any(sampler.asks_model for sampler in self.samplers)
        with evaluating(model) if asks_model else nullcontext():
            for sampler in self.samplers:
                sampler.set_epoch(epoch)

    def _let_go(self, trainer: Trainer) -> None:
        loaders.restore_estimate(trainer)
        for sampler in self.samplers:
            sampler.has_callback = False

    def _fit_to_loaders(self, trainer: Trainer) -> None:
        """Settle, once, what depends on the batch size: the lone last row, and the epochs that `max_steps` allows."""
        if self._is_fitted_to_loaders:
            return
        self._is_fitted_to_loaders = True
        train_loaders = loaders.train_loaders(trainer)
        loaders.check_wiring(train_loaders, self.samplers)
        sizes_before = [(sampler.epochs, len(sampler)) for sampler in self.samplers]
        loaders.pace_over_max_steps(trainer, self.samplers)
        has_batch_norm = any(isinstance(layer, _BatchNorm) for layer in trainer.lightning_module.modules())
        for sampler in self.samplers:
            loaders.check_fills_a_batch(train_loaders, sampler)
            batcher = loaders.batcher_of(train_loaders, sampler)
            if has_batch_norm and batcher is not None and not batcher.drop_last:
                sampler.batch_size = batcher.batch_size
        if sizes_before != [(sampler.epochs, len(sampler)) for sampler in self.samplers]:
            loaders.reload_loaders(trainer)

    def _estimate_updates(self, trainer: Trainer) -> float:
        """What `trainer.estimated_stepping_batches` gives. Models ask in `configure_optimizers`, before our hooks."""
        if trainer.train_dataloader is None:
            self._move_to(self._first_epoch, trainer.lightning_module)
            trainer.fit_loop.setup_data()
        if trainer.num_training_batches == math.inf:  # The loader has no length. This is Lightning's own answer.
            return trainer.max_steps
        self._fit_to_loaders(trainer)
        return loaders.total_updates(trainer, self.samplers)
