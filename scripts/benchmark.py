"""Training speed of easyfirst beside stock Lightning, on random data of the paper's shapes.

python scripts/benchmark.py [student teacher bag gru lstm]

Stock is one model, a DataLoader over rows, float32, plain PyTorch layers, and a logged loss and accuracy. Ours is a
cohort of five. Each runs in a process of its own, and is timed over its second and third epochs, without evaluation.
"""

import logging
import multiprocessing
import os
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchmetrics import Accuracy

from easyfirst.data.module import Rows
from easyfirst.models.convnets import Student, Teacher
from easyfirst.models.text import BagOfWords, BiGRU, BiLSTM
from easyfirst.training.cohort import Cohort
from easyfirst.training.fit import fit, shuffler
from easyfirst.training.hardware import choose_device, tune_process, use_bfloat16
from easyfirst.training.recipe import Recipe

DEVICE = choose_device("auto")
BATCH, CLASSES, SEEDS, WORDS = 128, 10, 5, 10_000
IMAGE = (32, 32, 3)
MODELS = {  # name: (ours, a row's shape, batches an epoch on a CPU)
    "student": (partial(Student, (3, 32, 32), CLASSES), IMAGE, 20),
    "teacher": (partial(Teacher, (3, 32, 32), CLASSES), IMAGE, 4),
    "bag": (partial(BagOfWords, WORDS, CLASSES), (75,), 80),
    "gru": (partial(BiGRU, WORDS, CLASSES), (100,), 20),
    "lstm": (partial(BiLSTM, WORDS, (350,), CLASSES), (350,), 3),
}


class StockGRU(BiGRU):
    def forward(self, tokens):
        return self.layers(self.gru(self.embed(tokens))[0].mean(1))


def stock_model(name):
    """The same network, as one would first write it."""
    if name == "bag":
        return nn.Sequential(nn.Linear(WORDS, 64), *BagOfWords(WORDS, CLASSES).layers)
    if name == "gru":
        return StockGRU(WORDS, CLASSES)
    model = MODELS[name][0]()
    if name == "student":  # ReLU before pooling
        for place in (3, 7):
            model[place], model[place + 1] = model[place + 1], model[place]
    return model


class StockRows(Dataset):
    def __init__(self, name, inputs, labels):
        self.name, self.inputs, self.labels = name, torch.from_numpy(inputs), torch.from_numpy(labels)

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, row):
        x = self.inputs[row]
        if self.name == "bag":
            x = torch.zeros(WORDS).index_fill_(0, x, 1)
        return (x.permute(2, 0, 1).contiguous() / 255 if x.dtype == torch.uint8 else x), self.labels[row]


class Stock(LightningModule):
    def __init__(self, model):
        super().__init__()
        self.model, self.accuracy = model, Accuracy("multiclass", num_classes=CLASSES)

    def training_step(self, batch, _):
        logits = self.model(batch[0])
        loss = nn.functional.cross_entropy(logits, batch[1])
        self.accuracy(logits, batch[1])
        self.log_dict({"loss": loss, "accuracy": self.accuracy}, on_step=False, on_epoch=True)
        return loss

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


class Clock(Callback):
    def __init__(self):
        self.times = []

    def on_train_epoch_end(self, *_):
        if DEVICE.type == "cuda":
            torch.cuda.synchronize()
        self.times.append(time.perf_counter())


def rows_per_second(name, ours):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    build, shape, batches = MODELS[name]
    cuda, rng, clock = DEVICE.type == "cuda", np.random.default_rng(0), Clock()
    rows = BATCH * (200 if cuda else batches)
    inputs = (
        rng.integers(256, size=(rows, *shape), dtype=np.uint8)
        if shape == IMAGE
        else rng.integers(1, WORDS, (rows, *shape))
    )
    labels = rng.integers(CLASSES, size=rows)
    if ours:
        tune_process()
        bfloat16 = use_bfloat16("auto", DEVICE, shape == IMAGE)
        recipe = Recipe(build, Rows(inputs, DEVICE), CLASSES, torch.optim.Adam, BATCH, bfloat16)
        samplers = [shuffler(rows, seed, 3) for seed in range(SEEDS)]
        fit(Cohort(recipe, range(SEEDS)), labels, [np.arange(rows)] * SEEDS, samplers, name, callbacks=[clock])
    else:
        torch.backends.cudnn.benchmark = True
        workers = {"num_workers": min(8, os.cpu_count()), "persistent_workers": True, "pin_memory": True}
        loader = DataLoader(StockRows(name, inputs, labels), BATCH, shuffle=True, **(workers if cuda else {}))
        quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
        Trainer(max_epochs=3, devices=1, callbacks=[clock], **quiet).fit(Stock(stock_model(name)), loader)
    return 2 * rows * (SEEDS if ours else 1) / (clock.times[2] - clock.times[0])


if __name__ == "__main__":
    print(f"{DEVICE.type}, {torch.get_num_threads()} threads, bfloat16: {use_bfloat16('auto', DEVICE, True)}")
    for model in sys.argv[1:] or MODELS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
            stock, cohort = fresh.map(rows_per_second, [model] * 2, [False, True])
        print(
            f"{model:8} stock {stock:9,.0f} rows/s   easyfirst {cohort:9,.0f} rows/s   {cohort / stock:4.1f}x",
            flush=True,
        )
