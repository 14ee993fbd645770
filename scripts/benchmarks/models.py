"""Training rows a second, evaluation included, on random data of the paper's shapes."""

import logging
import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from pytorch_lightning import Callback

from benchmarks import stock
from easyfirst.component import Component
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.data.batches import ArrayRows
from easyfirst.models.convnets import Student, Teacher
from easyfirst.models.nse import NSE
from easyfirst.models.text import BagOfWords, BiGRU, BiLSTM, GloveConv
from easyfirst.relay import Relay
from easyfirst.tasks import Classification
from easyfirst.training.datamodule import Member
from easyfirst.training.fast.placement import one_thread, place
from easyfirst.training.fit import fit
from easyfirst.training.hardware import Machine, choose_device, choose_precision
from easyfirst.training.recipe import Network, Recipe
from easyfirst.training.recorder import Recorder
from easyfirst.training.setup import Setup
from easyfirst.workers import run_in_workers

DEVICE = choose_device("auto")
BATCH, CLASSES, SEEDS, WORDS, EPOCHS = 128, 10, 5, 10_000, 4
USUAL_ROWS, GPU_BATCHES = 50_000, 200
VECTORS = np.random.default_rng(0).normal(0, 0.4, (WORDS, 300)).astype(np.float32)
VECTORS[0] = 0  # Padding


class Model(NamedTuple):
    build: partial
    shape: tuple[int, ...]
    words: int | None  # The median row's, in the model's data set. The rest is padding.
    batches: int  # In an epoch, on a CPU


MODELS = {
    "student": Model(partial(Student, (3, 32, 32), CLASSES), (32, 32, 3), None, 8),
    "teacher": Model(partial(Teacher, (3, 32, 32), CLASSES), (32, 32, 3), None, 2),
    "bag": Model(partial(BagOfWords, WORDS, CLASSES), (600,), 60, 40),
    "glove_conv": Model(partial(GloveConv, VECTORS[:, :100].copy(), (200,), CLASSES), (200,), 170, 8),
    "gru": Model(partial(BiGRU, WORDS, CLASSES), (100,), 10, 10),
    "lstm": Model(partial(BiLSTM, 49_536, (350,), CLASSES), (350,), 77, 1),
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

    @property
    def strata(self):
        return self.labels


def sample(model, rows, times=1):
    rng, trained = np.random.default_rng(0), BATCH * (GPU_BATCHES if DEVICE.type == "cuda" else times * model.batches)
    if model.words:
        inputs = (WORDS ** rng.random((rows, *model.shape), np.float32)).astype(np.int16)  # Zipf's law
        inputs *= np.arange(model.shape[-1]) < model.words * rng.lognormal(0, 0.5, (*inputs.shape[:-1], 1))
        inputs = inputs[..., ::-1].copy() if len(model.shape) == 2 else inputs  # Pairs are padded on the left.
    else:
        inputs = rng.integers(256, size=(rows, *model.shape), dtype=np.uint8)
    chosen = rng.choice(rows, trained + trained // 5, replace=False)
    return Sample(inputs, rng.integers(CLASSES, size=rows), chosen[:trained], chosen[trained:])


class Clock(Callback):
    """When each epoch ended, and when Lightning began its validation."""

    def __init__(self):
        self.ends, self.validations = [], []

    def on_validation_start(self, *_):
        self.validations.append(_now())

    def on_train_epoch_end(self, *_):
        self.ends.append(_now())


def _now():
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def our_setup(model, data, precision="auto", compiled=False):
    precision = choose_precision(precision, DEVICE, images=not model.words, model=model.build.func)
    recipe = Recipe(Network(Component(model.build)), Component(torch.optim.Adam), EPOCHS, BATCH, precision=precision)
    inputs, task = ArrayRows(data.inputs, DEVICE, pixels=not model.words), Classification(list(range(CLASSES)))
    return Setup(recipe, task, inputs, data.labels, Machine(DEVICE, compile_rows=0 if compiled else None))


def fit_ours(setup, data, seeds):
    """Returns the rows a second, summed over the seeds, in the median epoch after the first."""
    members, clock = [], Clock()
    for seed in seeds:
        sampler = EpochSampler(len(data.train), seed, epochs=EPOCHS)
        members.append(Member(setup.build_module(seed), data.train, sampler, [Recorder(setup, data, seed)]))
    members[-1].observers.append(clock)
    fit(setup, members, "")
    return len(data.train) * len(members) / np.median(np.diff(clock.ends))


def our_rates(model, rows, precision, compiled):
    """By the number of workers: as many as a job would have, and one. 0 is a cohort in this process."""
    setup = our_setup(model, sample(model, rows), precision, compiled)
    workers = place(setup).workers
    if workers == 0:
        return {0: fit_ours(setup, sample(model, rows), range(SEEDS))}
    data = sample(model, rows, times=SEEDS)
    return {count: _rate_of_workers(our_setup(model, data, precision), data, count) for count in (workers, 1)}


def _rate_of_workers(setup, data, count):
    """Each trains one seed, and all train at once."""
    rates = []
    note = Relay(rates.append)
    jobs = [lambda seed=seed: note(fit_ours(setup, data, [seed])) for seed in range(count)]
    with one_thread():
        run_in_workers(jobs, count, count)
    return sum(rates)


def stock_seconds(model, rows=USUAL_ROWS):
    """To train on a row, and to predict one, after the first epoch. It takes as many batches as one of our workers."""
    _quieten()
    data, clock = sample(model, rows, times=SEEDS), Clock()
    stock.fit(model.build(), data, BATCH, EPOCHS, [clock])
    predicting = np.median(np.subtract(clock.ends, clock.validations)[1:])
    return (np.median(np.diff(clock.ends)) - predicting) / len(data.train), predicting / len(data.test)


def fresh_process():
    """Ours changes process-wide settings, which stock must not enjoy."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run(names, precision="auto"):
    with fresh_process() as theirs, fresh_process() as ours:
        for name, rows in product(names, (USUAL_ROWS, 10 * USUAL_ROWS)):
            model = MODELS[name]
            slow = 1 / np.dot(theirs.submit(stock_seconds, model, rows).result(), [1, 1 / 5])
            for compiled in [False, True] if DEVICE.type == "cuda" and not model.words else [False]:
                rates = ours.submit(our_rates, model, rows, precision, compiled).result()
                workers = max(rates)
                fast = rates[workers]
                line = f"{name:10} {rows:7,} rows   stock {slow:9,.0f} rows/s   easyfirst {fast:9,.0f} rows/s"
                line += f"   {fast / slow:4.1f}x"
                if workers > 1:
                    line += f"   {workers} workers, at {fast / workers / rates[1]:.2f} of linear"
                print(f"{line}   compiled" if compiled else line, flush=True)


def profile(names):
    for name in names:
        data = sample(MODELS[name], USUAL_ROWS)
        with one_thread(), torch.profiler.profile() as profiler:
            fit_ours(our_setup(MODELS[name], data), data, [0])
        clock = "self_device_time_total" if DEVICE.type == "cuda" else "self_cpu_time_total"
        times = sorted(((getattr(event, clock), event.key) for event in profiler.key_averages()), reverse=True)
        total = sum(spent for spent, _ in times)
        print(f"{name}: " + ", ".join(f"{key} {spent / total:.0%}" for spent, key in times[:8]), flush=True)


def hardware(precision):
    device = torch.cuda.get_device_name() if DEVICE.type == "cuda" else f"CPU, {torch.get_num_threads()} cores"
    return f"{device}, images in {choose_precision(precision, DEVICE, images=True)}"


def _quieten():
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
