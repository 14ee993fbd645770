"""Fine-tuning a transformer on texts of mixed length, beside a stock loop that pads each batch to its longest text."""

import logging
import tempfile
import time
from functools import partial

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from benchmarks.models import DEVICE, Sample, fresh_process
from easyfirst.component import Component
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.data.batches import ArrayRows
from easyfirst.models.pretrained import Transformer, extra, load
from easyfirst.tasks import Classification
from easyfirst.training.datamodule import Member
from easyfirst.training.fit import fit
from easyfirst.training.hardware import Machine
from easyfirst.training.recipe import Network, Recipe
from easyfirst.training.recorder import Recorder
from easyfirst.training.setup import Setup

CLASSES, EPOCHS, LONGEST, RATE, VOCABULARY = 10, 2, 128, 5e-5, 30_522
TRAIN_ROWS, TEST_ROWS = 640, 128
BATCH_SIZES = 32, 128  # The usual one for fine-tuning, and easyfirst's default
MEDIAN_TOKENS, SPREAD = 14, 0.5  # Lengths are log-normal, and close to those of Banking77's questions.


def run():
    data = random_texts()
    with tempfile.TemporaryDirectory() as folder, fresh_process() as theirs, fresh_process() as ours:
        save_small_encoder(folder)
        for batch_size in BATCH_SIZES:
            slow = theirs.submit(stock_rate, folder, data, batch_size).result()
            fast = ours.submit(our_rate, folder, data, batch_size).result()
            rates = f"stock {slow:7,.0f} rows/s   easyfirst {fast:7,.0f} rows/s   {fast / slow:4.1f}x"
            print(f"transformers, batches of {batch_size:3}   {rates}", flush=True)


def random_texts():
    """Token numbers, padded on the right with -1."""
    rng = np.random.default_rng(0)
    rows = TRAIN_ROWS + TEST_ROWS
    lengths = rng.lognormal(np.log(MEDIAN_TOKENS), SPREAD, (rows, 1))
    tokens = rng.integers(1, VOCABULARY, (rows, LONGEST))
    tokens[np.arange(LONGEST) >= lengths] = -1
    return Sample(tokens, rng.integers(CLASSES, size=rows), np.arange(TRAIN_ROWS), np.arange(TRAIN_ROWS, rows))


def save_small_encoder(folder):
    """It has BERT-mini's shape and random weights, so nothing is downloaded."""
    transformers = extra("transformers")
    transformers.logging.disable_progress_bar()
    shape = {"hidden_size": 256, "num_hidden_layers": 4, "num_attention_heads": 4, "intermediate_size": 1024}
    transformers.BertModel(transformers.BertConfig(vocab_size=VOCABULARY, **shape)).save_pretrained(folder)


def our_rate(path, data, batch_size):
    """Training rows a second, through `fit`, with the test rows predicted after each epoch."""
    logging.disable(logging.WARNING)
    classes = int(data.labels.max()) + 1
    network = Network(Component(partial(Transformer, path, classes)))
    optimizer = Component(partial(torch.optim.Adam, lr=RATE))
    recipe = Recipe(network, optimizer, EPOCHS, batch_size, precision="float32")
    task = Classification(list(range(classes)))
    setup = Setup(recipe, task, ArrayRows(data.inputs, DEVICE), data.labels, Machine(DEVICE))
    epoch_ends = []
    recorder = Recorder(setup, data, 0, follow=lambda *_: epoch_ends.append(time.perf_counter()))
    sampler = EpochSampler(len(data.train), 0, epochs=EPOCHS)
    fit(setup, [Member(setup.build_module(0), data.train, sampler, [recorder])], "")
    return _rate_after_first_epoch(data, epoch_ends)


def stock_rate(path, data, batch_size):
    """The same work in plain PyTorch. Its Adam is fused, as ours is and as the Hugging Face Trainer's is."""
    torch.manual_seed(0)
    model = load("AutoModelForSequenceClassification", path, num_labels=int(data.labels.max()) + 1).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=RATE, fused=True)
    epoch_ends = []
    for _ in range(EPOCHS):
        model.train()
        for batch in _loader(data, data.train, batch_size, shuffle=True):
            optimizer.zero_grad()
            model(**batch).loss.backward()
            optimizer.step()
        model.eval()
        with torch.no_grad():
            for batch in _loader(data, data.test, batch_size, shuffle=False):
                model(**batch).logits.cpu()
        epoch_ends.append(time.perf_counter())
    return _rate_after_first_epoch(data, epoch_ends)


def _loader(data, rows, batch_size, shuffle):
    texts = [torch.tensor(tokens[tokens >= 0]) for tokens in data.inputs[rows]]
    examples = list(zip(texts, data.labels[rows].tolist(), strict=True))
    return DataLoader(examples, batch_size, shuffle=shuffle, collate_fn=_padded_to_longest)


def _padded_to_longest(examples):
    texts, labels = zip(*examples, strict=True)
    ids = pad_sequence(texts, batch_first=True).long().to(DEVICE)
    return {"input_ids": ids, "attention_mask": (ids > 0).long(), "labels": torch.tensor(labels, device=DEVICE)}


def _rate_after_first_epoch(data, epoch_ends):
    return len(data.train) / np.diff(epoch_ends).mean()
