"""The sampler, the rankings that are functions of arrays, and IRT; beside a plain way, where there is one."""

import time
from functools import partial

import numpy as np
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize
from torch.utils.data import WeightedRandomSampler

from easyfirst import CurriculumSampler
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
