"""Samplers, the rankings that are functions of arrays, and IRT; beside a plain way, where there is one."""

import time
from functools import partial

import numpy as np
import torch
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize
from torch import nn
from torch.utils.data import DataLoader, RandomSampler, TensorDataset, WeightedRandomSampler

from easyfirst import CurriculumSampler, CurriculumStream
from easyfirst.crowd import irt
from easyfirst.data.words import tokenize
from easyfirst.ranking import dynamics, text
from easyfirst.ranking.probe import held_out_loss

RNG = np.random.default_rng(0)


def texts(rows):
    """Twenty words a row, Zipf-distributed."""
    return [" ".join(row) for row in np.char.add("w", (RNG.zipf(1.2, (rows, 20)) % 200_000).astype("U6")).tolist()]


def sampler(rows):
    difficulty = RNG.random(rows) + 0.01
    ours = CurriculumSampler(difficulty, RNG.integers(1000, size=rows), pacing=lambda *_: 2 / 3, epochs=1)
    return partial(list, ours), partial(list, WeightedRandomSampler(1 / difficulty, len(ours), replacement=False))


def stream_first_row(rows):
    difficulty, labels = RNG.random(rows) + 0.01, RNG.integers(1000, size=rows)
    return lambda: next(iter(CurriculumStream(difficulty, labels))), lambda: next(iter(RandomSampler(range(rows))))


def stream_epoch(rows):
    """All 30 rounds fall in this one epoch, which is the most work for a row."""
    ours = CurriculumStream(RNG.random(rows) + 0.01, RNG.integers(1000, size=rows))
    return partial(sum, ours), partial(sum, RandomSampler(range(rows)))


def small_training_step(batch_size=128):
    """The seconds for each row of a step of a small network, 784-512-10 with Adam."""
    model = nn.Sequential(nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 10))
    optimizer = torch.optim.Adam(model.parameters())
    rows = TensorDataset(torch.randn(100 * batch_size, 784), torch.randint(10, (100 * batch_size,)))

    def epoch():
        for inputs, labels in DataLoader(rows, batch_size):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs), labels).backward()
            optimizer.step()

    epoch()
    return seconds(epoch) / len(rows)


def text_rankings(rows):
    given = texts(rows)

    def ours():
        words = tokenize(given)
        return text.length(words), text.rarity(words), [text.entropy(words, n) for n in (1, 2, 3)]

    def with_scikit_learn():
        for n in 1, 2, 3:
            counts = CountVectorizer(ngram_range=(n, n)).fit_transform(given)
            share = counts.sum(0).A1 / counts.sum()
            yield counts @ (-share * np.log(share))

    return ours, lambda: list(with_scikit_learn())


def dynamics_rankings(rows):
    record = dynamics.Dynamics(*RNG.random((3, 3, 10, rows), np.float32) - 0.3)
    rankings = dynamics.aum, dynamics.data_map, dynamics.el2n, dynamics.forgetting, dynamics.first_learned
    return lambda: [ranking(record) for ranking in rankings], None


def probe_regression(rows):
    labels = RNG.integers(10, size=rows)
    features = normalize(RNG.normal(size=(rows, 512)) + 2 * np.eye(512)[labels]).astype(np.float32)
    plain = partial(cross_val_predict, LogisticRegression(C=10), features, labels, method="predict_log_proba")
    return partial(held_out_loss, features, labels), plain


def irt_fit(items):
    answers = RNG.random((100, items)) < expit(RNG.normal(size=(100, 1)) - RNG.normal(size=items))
    return partial(irt.fit, answers), None


USUAL_SIZES = {
    sampler: 1_000_000,
    stream_first_row: 1_000_000,
    stream_epoch: 1_000_000,
    text_rankings: 20_000,
    dynamics_rankings: 50_000,
    probe_regression: 5_000,
    irt_fit: 5_000,
}


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run():
    for prepare, usual in USUAL_SIZES.items():
        for size in usual, 10 * usual:
            ours, plain = (work and seconds(work) for work in prepare(size))
            beside = f"   plain {plain:6.2f} s   {plain / ours:4.1f}x" if plain else ""
            print(f"{prepare.__name__:18} {size:10,}   easyfirst {ours:6.2f} s{beside}", flush=True)
            if prepare is stream_epoch:
                print(
                    f"{'':32}That is {ours / size / small_training_step():.2%} of a small network's step.", flush=True
                )
