"""Training rows a second, evaluation included, on random data of the paper's shapes."""

import logging
import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from pytorch_lightning import Callback

from benchmarks import stock
from easyfirst.data.module import Rows
from easyfirst.models.convnets import Student, Teacher
from easyfirst.models.nse import NSE
from easyfirst.models.text import BagOfWords, BiGRU, BiLSTM, GloveConv
from easyfirst.training.cohort import Cohort
from easyfirst.training.evaluation import Evaluation
from easyfirst.training.fit import fit, shuffler
from easyfirst.training.hardware import choose_device, tune_process, use_bfloat16
from easyfirst.training.recipe import Recipe

DEVICE = choose_device("auto")
BATCH, CLASSES, SEEDS, WORDS, EPOCHS = 128, 10, 5, 10_000, 3
USUAL_ROWS, GPU_BATCHES = 50_000, 200
VECTORS = np.random.default_rng(0).normal(0, 0.4, (WORDS, 300)).astype(np.float32)


class Model(NamedTuple):
    build: partial
    shape: tuple[int, ...]
    words: int | None  # The median row's, in the model's data set. The rest is padding.
    batches: int  # In an epoch, on a CPU


MODELS = {
    "student": Model(partial(Student, (3, 32, 32), CLASSES), (32, 32, 3), None, 10),
    "teacher": Model(partial(Teacher, (3, 32, 32), CLASSES), (32, 32, 3), None, 2),
    "bag": Model(partial(BagOfWords, WORDS, CLASSES), (600,), 60, 40),
    "glove_conv": Model(partial(GloveConv, VECTORS[:, :100].copy(), (200,), CLASSES), (200,), 170, 5),
    "gru": Model(partial(BiGRU, WORDS, CLASSES), (100,), 10, 10),
    "lstm": Model(partial(BiLSTM, 49_536, (350,), CLASSES), (350,), 77, 2),
    "nse": Model(partial(NSE, VECTORS, (2, 32), CLASSES), (2, 32), 10, 1),
}
DIGITS = {  # For the whole sweep's comparison
    f"digits {kind.__name__.lower()}": Model(partial(kind, (1, 8, 8), CLASSES), (8, 8, 1), None, 10)
    for kind in (Student, Teacher)
}


class Sample(NamedTuple):
    """A fixed number of rows to train and test on, scattered through a data set of any size."""

    inputs: np.ndarray
    labels: np.ndarray
    train: np.ndarray
    test: np.ndarray
    validation: np.ndarray = np.arange(0)


def sample(model, rows):
    rng, trained = np.random.default_rng(0), BATCH * (GPU_BATCHES if DEVICE.type == "cuda" else model.batches)
    if model.words:
        inputs = rng.integers(1, WORDS, (rows, *model.shape), dtype=np.int16)
        inputs *= np.arange(model.shape[-1]) < model.words * rng.lognormal(0, 0.5, (*inputs.shape[:-1], 1))
    else:
        inputs = rng.integers(256, size=(rows, *model.shape), dtype=np.uint8)
    chosen = rng.choice(rows, trained + trained // 5, replace=False)
    return Sample(inputs, rng.integers(CLASSES, size=rows), chosen[:trained], chosen[trained:])


class Clock(Callback):
    def __init__(self):
        self.times = []

    def on_train_epoch_end(self, *_):
        if DEVICE.type == "cuda":
            torch.cuda.synchronize()
        self.times.append(time.perf_counter())


def fit_ours(model, data, seeds, callbacks):
    tune_process()
    bfloat16 = use_bfloat16("auto", DEVICE, images=not model.words)
    cohort = Cohort(Recipe(model.build, Rows(data.inputs, DEVICE), CLASSES, torch.optim.Adam, BATCH, bfloat16), seeds)
    samplers = [shuffler(len(data.train), seed, EPOCHS) for seed in seeds]
    fit(
        cohort,
        data.labels,
        [data.train] * len(seeds),
        samplers,
        "",
        callbacks=[Evaluation(data, len(seeds)), *callbacks],
    )


def rows_per_second(model, rows, ours):
    """Summed over the seeds, and after the first epoch."""
    _quieten()
    data, clock = sample(model, rows), Clock()
    if ours:
        fit_ours(model, data, range(SEEDS), [clock])
    else:
        stock.fit(model.build(), data, BATCH, EPOCHS, [clock])
    return len(data.train) * (SEEDS if ours else 1) / np.diff(clock.times).mean()


def fresh_process():
    """Ours changes process-wide settings, which stock must not enjoy."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run(names):
    with fresh_process() as theirs, fresh_process() as ours:
        for name in names:
            for rows in USUAL_ROWS, 10 * USUAL_ROWS:
                slow, fast = (
                    pool.submit(rows_per_second, MODELS[name], rows, pool is ours).result() for pool in (theirs, ours)
                )
                rates = f"stock {slow:9,.0f} rows/s   easyfirst {fast:9,.0f} rows/s"
                print(f"{name:10} {rows:7,} rows   {rates}   {fast / slow:4.1f}x", flush=True)


def profile(names):
    _quieten()
    for name in names:
        data = sample(MODELS[name], USUAL_ROWS)
        with torch.profiler.profile() as profiler:
            fit_ours(MODELS[name], data, [0], [])
        clock = "self_device_time_total" if DEVICE.type == "cuda" else "self_cpu_time_total"
        times = sorted(((getattr(event, clock), event.key) for event in profiler.key_averages()), reverse=True)
        total = sum(spent for spent, _ in times)
        print(f"{name}: " + ", ".join(f"{key} {spent / total:.0%}" for spent, key in times[:8]), flush=True)


def hardware():
    device = torch.cuda.get_device_name() if DEVICE.type == "cuda" else f"CPU, {torch.get_num_threads()} threads"
    return f"{device}, bfloat16: {use_bfloat16('auto', DEVICE, images=True)}"


def _quieten():
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
