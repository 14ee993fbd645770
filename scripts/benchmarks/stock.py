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
        self.accuracies = nn.ModuleList(Accuracy("multiclass", num_classes=classes) for _ in range(2))

    def training_step(self, batch, _):
        logits, accuracy = self.model(batch[0]), self.accuracies[self.training]
        loss = nn.functional.cross_entropy(logits, batch[1])
        accuracy(logits, batch[1])
        stage = "train" if self.training else "test"
        self.log_dict({f"{stage}_loss": loss, f"{stage}_accuracy": accuracy}, on_step=False, on_epoch=True)
        return loss

    validation_step = training_step

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def fit(model, data, batch_size, epochs, callbacks):
    """`data` is a `models.Sample`."""
    torch.backends.cudnn.benchmark = True
    rows = Rows(data.inputs, data.labels)
    workers = {"num_workers": min(8, os.cpu_count()), "persistent_workers": True, "pin_memory": True}
    loaders = [
        DataLoader(Subset(rows, split), batch_size, split is data.train, **workers if torch.cuda.is_available() else {})
        for split in (data.train, data.test)
    ]
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    trainer = Trainer(max_epochs=epochs, devices=1, callbacks=callbacks, num_sanity_val_steps=0, **quiet)
    trainer.fit(Classifier(Plain(model), int(data.labels.max()) + 1), *loaders)
