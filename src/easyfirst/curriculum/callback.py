"""The callback that moves samplers through a Lightning run."""

from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from torch.nn.modules.batchnorm import _BatchNorm

from easyfirst.curriculum.sampler import CurriculumSampler


class CurriculumCallback(Callback):
    """Tells its samplers the epoch, and makes Lightning measure each epoch's length afresh."""

    def __init__(self, *samplers: CurriculumSampler) -> None:
        self.samplers = samplers

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage != "fit":
            return
        if trainer.max_epochs is None or trainer.max_epochs < 0:
            raise ValueError("A curriculum is paced over a known number of epochs. Set Trainer(max_epochs=...).")
        trainer.reload_dataloaders_every_n_epochs = 1  # type: ignore[attr-defined]
        for sampler in self.samplers:
            sampler.epochs = trainer.max_epochs
        self._move_to(trainer.current_epoch)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        loader: Any = trainer.train_dataloader
        if any(isinstance(layer, _BatchNorm) for layer in pl_module.modules()):
            for sampler in self.samplers:
                if getattr(loader, "sampler", None) is sampler and not loader.drop_last:
                    sampler.batch_size = loader.batch_size

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Lightning fixes an epoch's length before on_train_epoch_start, so that hook would be too late.
        self._move_to(trainer.current_epoch + 1)

    def on_load_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if trainer.state.fn != "fit":
            return
        # State of our own would be stale whenever another callback saved before our hook ran.
        epochs = checkpoint["loops"]["fit_loop"]["epoch_progress"]["current"]
        if epochs["started"] > epochs["processed"]:
            raise ValueError(
                "This checkpoint was saved before its epoch ended, and Lightning cannot resume a curriculum from "
                "there. Resume from one saved at an epoch's end: ModelCheckpoint(save_on_train_epoch_end=True)."
            )
        self._move_to(epochs["processed"])

    def _move_to(self, epoch: int) -> None:
        for sampler in self.samplers:
            sampler.set_epoch(epoch)
