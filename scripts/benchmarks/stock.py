"""The same work as one would first write it: one model, a DataLoader over rows, float32, and PyTorch's own layers."""

import os

import torch
from pytorch_lightning import LightningModule, Trainer
from torch import nn
from torch.utils.data import DataLoader, Dataset, Subset
from torchmetrics import Accuracy

from benchmarks.plain import Plain


class Rows(Dataset):
    def __init__(self, inputs, labels):
        self.inputs, self.labels = torch.from_numpy(inputs), torch.from_numpy(labels)

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, row):
        x = self.inputs[row]
        return x.permute(2, 0, 1).contiguous() / 255 if x.dtype == torch.uint8 else x.long(), self.labels[row]


class Classifier(LightningModule):
    def __init__(self, model, classes):
        super().__init__()
        self.model = model
        self.accuracy = Accuracy("multiclass", num_classes=classes)

    def training_step(self, batch, _):
        loss = nn.functional.cross_entropy(self.model(batch[0]), batch[1])
        self.log("train_loss", loss, on_step=False, on_epoch=True)
        return loss

    def validation_step(self, batch, _):
        logits = self.model(batch[0])
        self.accuracy.update(logits, batch[1])
        self.log_dict({"test_loss": nn.functional.cross_entropy(logits, batch[1]), "test_accuracy": self.accuracy})

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def fit(model, data, batch_size, epochs, callbacks):
    """`data` is a `models.Sample`."""
    torch.backends.cudnn.benchmark = True
    rows = Rows(data.inputs, data.labels)
    workers = {"num_workers": min(8, os.cpu_count()), "persistent_workers": True, "pin_memory": True}
    workers["multiprocessing_context"] = "fork"  # The usual one, which this spawned process would not choose
    loaders = [
        DataLoader(Subset(rows, split), batch_size, split is data.train, **workers if torch.cuda.is_available() else {})
        for split in (data.train, data.test)
    ]
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    trainer = Trainer(max_epochs=epochs, devices=1, callbacks=callbacks, num_sanity_val_steps=0, **quiet)
    trainer.fit(Classifier(Plain(model), int(data.labels.max()) + 1), *loaders)
