import os
import sys

import numpy as np
import pytest
from torch import nn

import easyfirst
from easyfirst.cli.errors import explain
from easyfirst.tasks.formula import ACCURACY, Metric


def test_a_pipe_that_lacks_a_letter_gets_its_escape(process):
    program = r"from easyfirst.messages import say; say('label \u732b')"
    running = process("-c", program, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert running.communicate()[0].strip() == r"label \u732b"


@pytest.mark.parametrize(
    ("metric", "numbers", "shown"),
    [
        (Metric("mae", False), (44.8612, 0.62834), "44.86 ± 0.63 mae"),
        (Metric("mae", False), (123456.7, 890.1), "123457 ± 890 mae"),
        (Metric("r2"), (-0.012346, 0.0004), "-0.01235 ± 0.00040 r2"),
        (Metric("mae", False), (0.0,), "0.00 mae"),
        (Metric("macro_f1", unit="points"), (8.2, 1.284), "8.20 ± 1.28% macro_f1"),
        (ACCURACY, (91.091,), "91.09%"),
    ],
)
def test_a_mean_and_its_spread_share_their_decimals_and_their_unit(metric, numbers, shown):
    assert metric.show_with_unit(*numbers) == shown


def test_compare_counts_in_the_singular_and_says_each_thing_once(capsys):
    X = np.random.default_rng(0).normal(size=(120, 2))
    y = (X[:, 0] > 0).astype(int)
    methods = {"mine": {"ranking": X[:80, 1]}, "longer": {"epochs": "auto"}}
    rows = (X[:80], y[:80]), (X[80:], y[80:])
    easyfirst.compare(lambda: nn.Linear(2, 2), *rows, methods=methods, epochs=1, lr=1.0, seeds=[0], controls=False)
    shown = capsys.readouterr().out
    assert "1 seed of 1 update\n" in shown and "Scoring" not in shown and shown.count("epochs=auto") == 1


def test_a_torchvision_that_cannot_be_imported_is_explained(tmp_path, monkeypatch):
    (tmp_path / "torchvision.py").write_text("raise RuntimeError('operator torchvision::nms does not exist')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torchvision", raising=False)
    with pytest.raises(RuntimeError) as caught:
        import torchvision  # noqa: F401
    wrapped = ImportError("Could not import a model.")
    wrapped.__cause__ = caught.value
    for message in explain(caught.value), explain(wrapped):
        assert "does not match torch" in message and "pip uninstall torchvision" in message and "\n" not in message
    assert "does not match" not in explain(RuntimeError("A fault of my own, with torchvision."))
