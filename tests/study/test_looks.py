"""What `seeds=auto` trains, and when. The judgements are scripted, so that each test takes one known path."""

from dataclasses import replace

import numpy as np
import pytest
from torch import nn

import easyfirst
from easyfirst.results import verdict
from easyfirst.study import compare

X = np.random.default_rng(0).normal(size=(80, 2))
Y = (X[:, 0] > 0).astype(int)
OURS = {"ranking": X[:40, 1], "pacing": "linear"}


def make_model():
    return nn.Linear(2, 2)


def trained_seeds(store, **methods):
    rows = (X[:40], Y[:40]), (X[40:], Y[40:])
    table = easyfirst.compare(make_model, *rows, methods=methods, epochs=1, store=store).table
    return dict(zip(table["method"], table["seeds"], strict=True))


@pytest.fixture
def script(monkeypatch):
    """Takes a function of a method's name, its seeds and the family's size. That gives a verdict, or None."""
    judge = verdict.judge

    def follow(rule):
        def scripted(scores, pairs, **settings):
            found = judge(scores, pairs, **settings)
            for name, other in pairs:
                word = rule(name, len(scores[name]), len(pairs)) if other == "vanilla" else "helps"
                found[name, other] = replace(found[name, other], verdict=word or "inconclusive", decided=bool(word))
            return found

        monkeypatch.setattr(verdict, "judge", scripted)

    return follow


def test_a_job_that_is_given_again_takes_the_steps_of_an_unbroken_one(script, tmp_path, monkeypatch, capsys):
    script(lambda name, seeds, family: "helps" if seeds >= 7 else None)
    train_methods = compare.train_methods

    def stop_at_the_control(study, methods, seeds):
        if any(method.role == "control" for method in methods):
            raise KeyboardInterrupt
        return train_methods(study, methods, seeds)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(compare, "train_methods", stop_at_the_control)
        trained_seeds(tmp_path, ours=OURS)
    capsys.readouterr()
    assert trained_seeds(tmp_path, ours=OURS) == {"vanilla": 7, "ours": 7, "uniform_pcl_linear": 7, "ours_shuffled": 7}
    resumed = capsys.readouterr().out
    trained_seeds(tmp_path, ours=OURS)
    assert capsys.readouterr().out == resumed and "7 seeds" in resumed


def test_a_candidate_that_a_late_control_reopens_gets_its_seeds(script):
    def rule(name, seeds, family):
        if name == "narrow":  # Four seeds suffice only while there are few comparisons.
            return "hurts" if family == 2 or seeds == 10 else None
        return "helps" if seeds == 10 else None

    script(rule)
    assert trained_seeds(None, ours=OURS, narrow={"lr": 1e-6})["narrow"] == 10


def test_seeds_may_be_an_array():
    rows = (X[:40], Y[:40]), (X[40:], Y[40:])
    table = easyfirst.compare(make_model, *rows, methods=["vanilla"], epochs=1, seeds=np.arange(2)).table
    assert table["seeds"].tolist() == [2]
