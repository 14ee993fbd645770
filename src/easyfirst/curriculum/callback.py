"""The callback that moves samplers through a Lightning run."""

from collections.abc import Sized
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils.data import DataLoader, DistributedSampler, RandomSampler, SequentialSampler

from easyfirst.curriculum.epochs import EpochSampler


class CurriculumCallback(Callback):
    """Tells its samplers the epoch, and makes Lightning measure each epoch's length afresh."""

    def __init__(self, *samplers: EpochSampler) -> None:
        self.samplers, self._first_epoch = samplers, 0

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage != "fit":
            return
        if trainer.max_epochs is None or trainer.max_epochs < 0:
            raise ValueError("A curriculum is paced over a known number of epochs. Set Trainer(max_epochs=...).")
        trainer.reload_dataloaders_every_n_epochs = 1  # type: ignore[attr-defined]
        for sampler in self.samplers:
            sampler.epochs = trainer.max_epochs
        self._start_at(trainer.current_epoch)

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._move_to(self._first_epoch, pl_module)  # Only now is the model restored, and on its device.

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        loader: Any = trainer.train_dataloader
        batch_norm = any(isinstance(layer, _BatchNorm) for layer in pl_module.modules())
        for sampler in self.samplers:
            _check_wiring(loader, sampler)
            if batch_norm and getattr(loader, "sampler", None) is sampler and not loader.drop_last:
                sampler.batch_size = loader.batch_size

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Lightning fixes an epoch's length before on_train_epoch_start, so that hook would be too late.
        self._move_to(trainer.current_epoch + 1, pl_module)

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
        batches |= {"current": dict.fromkeys(batches["current"], 0), "is_last_batch": False}
        for sampler, state in zip(self.samplers, checkpoint.get("curriculum", ()), strict=False):
            sampler.load_state_dict(state)
        self._start_at(epochs["processed"])

    def _start_at(self, epoch: int) -> None:
        self._first_epoch = epoch
        for sampler in self.samplers:
            sampler.epoch = epoch

    def _move_to(self, epoch: int, model: LightningModule) -> None:
        modes = {layer: layer.training for layer in model.modules()}
        if any(sampler.asks_model for sampler in self.samplers):  # It runs the model.
            model.eval()
        for sampler in self.samplers:
            sampler.set_epoch(epoch)
        for layer, training in modes.items():
            layer.training = training


def _check_wiring(loader: Any, sampler: EpochSampler) -> None:
    """Only what is surely wrong: a user's own sampler or data set may consult ours."""
    if not (isinstance(loader, DataLoader) and isinstance(loader.dataset, Sized)):
        return
    rows, ranked = len(loader.dataset), sampler.rows
    if loader.sampler is sampler and rows != ranked:
        raise ValueError(f"There are {ranked:,} difficulties, but the loader has {rows:,} rows. Give one for each row.")
    stock = type(loader.sampler) in (RandomSampler, SequentialSampler, DistributedSampler) and loader.batch_size
    if stock and rows == ranked > sampler.size(sampler.epoch):
        raise ValueError("The loader does not use the curriculum. Give it sampler=sampler, in place of shuffle=True.")
