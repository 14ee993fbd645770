"""The LightningModule that every run trains. Edit it freely: stored results notice, and are computed again.

The default loss and the metrics are in tasks/. The faster paths in fast/ call the very steps that are written here.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torchmetrics import MeanMetric

from easyfirst.data.collated import Collated
from easyfirst.tasks import Task
from easyfirst.training.averaging import WeightAverage
from easyfirst.training.calling import forward_outputs
from easyfirst.training.recipe import Recipe
from easyfirst.training.schedules import RunLength
from easyfirst.training.validation import ValidationScore


class TrainingModule(LightningModule):
    """One seed of one model."""

    def __init__(self, model: nn.Module, task: Task, recipe: Recipe) -> None:
        super().__init__()
        self.model = model
        self.average = WeightAverage() if recipe.average else None
        self.task = task
        self.recipe = recipe
        self.loss = recipe.make_loss() or task.loss
        self.augment = recipe.augment.fresh() if recipe.augment else nn.Identity()
        self.validation_loss = MeanMetric(nan_strategy="disable")
        self.validation_score = ValidationScore(task)
        self.run_length = RunLength()  # `fit` fills it in.
        self.memory_format = "contiguous_format"  # Images go channels-last, where the model allows it.

    def training_step(self, batch: tuple[Tensor, Tensor], batch_index: int) -> Any:
        inputs, targets = batch
        outputs = self(self.augment(inputs))
        loss = self.loss(outputs, targets)
        self.log("train_loss", loss, on_step=False, on_epoch=True, sync_dist=True)
        return loss

    def validation_step(self, batch: tuple[Tensor, Tensor], batch_index: int) -> None:
        inputs, targets = batch
        outputs = self(inputs)
        loss = self.task.loss(outputs, targets)
        self.validation_loss.update(loss.expand(len(targets)))  # Once for each row, since the last batch is smaller
        self.validation_score.update(outputs, targets)
        self.log("validation_loss", self.validation_loss)
        self.log(f"validation_{self.task.metric.name}", self.validation_score)  # This chooses the epoch that counts.

    def forward(self, inputs: Tensor | Collated) -> Tensor:
        """The outputs, shaped [row, output]."""
        if isinstance(inputs, Tensor) and inputs.ndim == 4:
            inputs = inputs.contiguous(memory_format=getattr(torch, self.memory_format))
        in_bfloat16 = self.recipe.precision == "bfloat16"
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=in_bfloat16, cache_enabled=False):
            outputs = self.call_model(inputs).float()
        return outputs[:, None] if outputs.ndim == 1 else outputs

    def call_model(self, inputs: Tensor | Collated) -> Tensor:
        return self.model(inputs) if isinstance(inputs, Tensor) else forward_outputs(self.model, inputs)

    def averaged(self) -> AbstractContextManager:
        """In here, the module has the running average of its weights, if it keeps one. It is evaluated so."""
        return self.average.swapped_in() if self.average else nullcontext()

    def configure_optimizers(self) -> Any:
        optimizer = self.recipe.make_optimizer(self)
        if self.recipe.schedule is None:
            return optimizer
        schedule = self.recipe.schedule.fresh()
        scheduler = LambdaLR(optimizer, lambda update: schedule(self.run_length.share_done(update)))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}
