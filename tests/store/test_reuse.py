"""A stored run of the user's code is reused only while that code does what it did."""

import importlib
import os
import sys

import numpy as np
import pytest
from torch import nn

import easyfirst
from easyfirst.store import Store, code

X = np.random.default_rng(0).normal(size=(120, 3))
Y = (X[:, 0] > 0).astype(int)
MODULE = """
import threading

import numpy as np
from torch import nn

SETTINGS = {"dropout": 0.0, "last_share": 1.0, "unread": 0}
LOCK = threading.Lock()

def make_model():
    with LOCK:
        return nn.Sequential(nn.Dropout(SETTINGS["dropout"]), nn.Linear(3, 2))

def pacing(epoch, epochs):
    return SETTINGS["last_share"] if epoch == epochs - 1 else 0.5

def from_a_file(inputs):
    return inputs * float(open("scale.txt").read())

def unseeded(inputs):
    return inputs * np.random.default_rng().uniform(0.5, 1.5)
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_parts.py").write_text(MODULE)
    (tmp_path / "own_plots.py").write_text("COLOUR = 'red'")
    yield importlib.import_module("own_parts")
    for name in "own_parts", "own_plots":
        sys.modules.pop(name, None)
        code._sources.pop(name, None)


def runs_trained(make_model, **settings):
    before = len(Store("store").entries("runs"))
    usual = {"methods": ["vanilla"], "epochs": 3, "seeds": [0], "controls": False, "workers": 0, "store": "store"}
    easyfirst.compare(make_model, (X[:80], Y[:80]), (X[80:], Y[80:]), **usual | settings)
    return len(Store("store").entries("runs")) - before


@pytest.mark.parametrize("through_a_lambda", [False, True])
def test_a_value_that_is_set_at_run_time_counts_and_an_unrelated_import_does_not(own, through_a_lambda):
    make_model = (lambda: own.make_model()) if through_a_lambda else own.make_model
    assert runs_trained(make_model) == 1
    importlib.import_module("own_plots")
    assert runs_trained(make_model) == 0
    own.SETTINGS["dropout"] = 0.9
    assert runs_trained(make_model) == 1
    own.SETTINGS["dropout"] = 0.0
    assert runs_trained(make_model) == 0


def test_a_value_that_acts_only_late_in_training_counts(own):
    methods = {"paced": {"ranking": X[:80, 1], "pacing": own.pacing}}
    assert runs_trained(lambda: nn.Linear(3, 2), methods=methods) == 2
    own.SETTINGS["last_share"] = 0.6
    assert runs_trained(lambda: nn.Linear(3, 2), methods=methods) == 1


def test_a_function_that_was_patched_in_place_counts(own):
    """IPython's autoreload does that."""
    assert runs_trained(own.make_model, schedule=lambda done: own.pacing(done, 9)) == 1
    own.pacing.__code__ = (lambda epoch, epochs: 0.1).__code__
    assert runs_trained(own.make_model, schedule=lambda done: own.pacing(done, 9)) == 1


def test_a_file_that_the_code_reads_counts(own, tmp_path, capsys):
    for scale, expected in ("1", 1), ("1.0", 0), ("2", 1), ("1", 0):
        (tmp_path / "scale.txt").write_text(scale)
        assert runs_trained(own.make_model, augment=own.from_a_file) == expected
    assert "has changed in what the first updates give" in " ".join(capsys.readouterr().out.split())


def test_code_that_never_repeats_itself_is_still_reused(own):
    assert [runs_trained(own.make_model, augment=own.unseeded) for _ in range(2)] == [1, 0]


def test_a_fingerprint_is_the_same_in_every_process(process):
    script = """
import functools, torch
from easyfirst.store.fingerprints import fingerprint
NAMES, START = {"a", "b", "c"}, torch.arange(3.0)
@functools.cache
def start():
    return START
class Net(torch.nn.Linear):
    def forward(self, x):
        return x + start() if x in {"d", "e", "f"} else NAMES
before = fingerprint(Net)
START += 1
print(before, fingerprint(Net))
"""
    started = [process("-c", script, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"]
    one, other = (each.communicate()[0].split() for each in started)
    assert one == other and len(set(one)) == 2


def test_a_file_that_a_ranking_names_counts(own):
    for sign in 1, -1:
        np.save("hard.npy", sign * X[:80, 1])
        found = easyfirst.score(own.make_model, (X[:80], Y[:80]), lambda: np.load("hard.npy"), store="store")
        np.testing.assert_array_equal(found, sign * X[:80, 1])
