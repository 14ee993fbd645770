"""The Python API, on arrays, tensors and Datasets."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import mean_absolute_error
from torch import nn
from torch.utils.data import DataLoader, Dataset

import easyfirst
from easyfirst.messages import InputError
from easyfirst.report.summary import COLUMNS
from easyfirst.store import Store

RNG = np.random.default_rng(0)
X = RNG.normal(size=(500, 3))
CLASSES, PRICES = (X[:, 0] > 0).astype(int), 1e5 + 2e4 * X[:, 1] + 1e3 * RNG.normal(size=500)
QUICK = {"epochs": 4, "lr": 0.1, "batch_size": 32, "seeds": range(2)}


def two_outputs():
    return nn.Linear(3, 2)


def halves(inputs, labels):
    return (inputs[:300], labels[:300]), (inputs[300:], labels[300:])


def test_classification_gives_a_verdict_and_leaves_no_trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    state = torch.get_rng_state()
    result = easyfirst.compare(two_outputs, *halves(torch.tensor(X), torch.tensor(CLASSES)), **QUICK)
    assert not [path for path in Path().iterdir() if "torchinductor" not in path.name] and torch.equal(
        state, torch.get_rng_state()
    )

    table = result.table.set_index("method", drop=False)
    assert list(table) == COLUMNS and table["accuracy"].min() > 90
    assert set(table.index) == {
        "vanilla",
        "data_map_gcl_sawtooth",
        "data_map_gcl_sawtooth_shuffled",
        "uniform_pcl_sawtooth",
    }
    assert result.sentences[0] in str(result) and "<table" in result._repr_html_()
    assert "Data map" in result.save("out").read_text("utf-8")
    pd.testing.assert_series_equal(pd.read_csv("out/summary.csv")["value"], result.table["value"])


def test_regression_is_in_the_users_units_and_a_lower_error_helps(tmp_path):
    methods = {"crawling": {"lr": 1e-6}, "ranked": {"ranking": "cvst"}}
    train, test = halves(X, PRICES)
    settings = QUICK | {"epochs": 12, "seeds": range(5), "store": tmp_path, "methods": methods}
    table = easyfirst.compare(partial(nn.Linear, 3, 1), train, test, **settings).table.set_index("method")
    assert table["metric"]["vanilla"] == "mae" and table["value"]["vanilla"] == pytest.approx(800, rel=0.25)
    assert table["verdict"]["crawling"] == "hurts" and table["delta"]["crawling"] > 0 and table.index[-1] == "crawling"
    errors = [mean_absolute_error(test[1], easyfirst.load(tmp_path, seed=seed).predict(test[0])) for seed in range(5)]
    assert table["value"]["vanilla"] == pytest.approx(np.mean(errors), rel=1e-4)


class Jittered(Dataset):
    def __init__(self, inputs, labels):
        self.inputs, self.labels, self.first_rows = torch.tensor(inputs).float(), labels, []

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, row):
        jittered = self.inputs[row] + 0.01 * torch.randn(3) + 0.01 * np.random.rand()
        if row == 0:
            self.first_rows.append(tuple(jittered.tolist()))
        return jittered, self.labels[row]


def test_a_datasets_transforms_are_drawn_afresh_and_follow_the_seed(tmp_path):
    def weights_of_seed_1(seeds, store):
        train, test = Jittered(X[:100], CLASSES[:100]), (X[300:], CLASSES[300:])
        settings = QUICK | {"seeds": seeds, "store": tmp_path / store, "methods": ["vanilla"], "validation": 0}
        easyfirst.compare(two_outputs, train, test, **settings)
        assert len(set(train.first_rows)) >= 4 * len(seeds)
        return easyfirst.load(tmp_path / store, seed=1).model.state_dict()

    torch.testing.assert_close(weights_of_seed_1([0, 1], "together"), weights_of_seed_1([1], "alone"), rtol=0, atol=0)


def test_a_store_is_reused_only_for_the_same_function_values_and_rows(tmp_path):
    def new_runs(width, inputs=X):
        before = len(Store(tmp_path).entries("runs"))
        settings = QUICK | {"seeds": [0], "store": tmp_path, "methods": ["vanilla"]}
        easyfirst.compare(
            lambda: nn.Sequential(nn.Linear(3, width), nn.Linear(width, 2)), *halves(inputs, CLASSES), **settings
        )
        return len(Store(tmp_path).entries("runs")) - before

    assert [new_runs(4), new_runs(4), new_runs(5), new_runs(4, 2 * X)] == [1, 0, 1, 1]


def test_given_difficulties_follow_their_rows_when_validation_is_carved():
    seen = []

    def note_rows(inputs):
        seen.append(inputs[:, 2].numpy())
        return inputs

    mine = {"ranking": X[:300, 2], "algorithm": "gcl", "pacing": lambda epoch, epochs: 0.3, "augment": note_rows}
    easyfirst.compare(two_outputs, *halves(X, CLASSES), methods={"mine": mine}, controls=False, **QUICK)
    assert np.concatenate(seen).max() < np.quantile(X[:300, 2], 0.45)


@pytest.mark.parametrize(
    ("labels", "outputs", "ranking"), [(CLASSES, 2, "aum"), (CLASSES, 2, "st_cvst"), (PRICES, 1, None)]
)
def test_score_finds_a_spoiled_row(labels, outputs, ranking):
    row, spoiled = int(np.argmax(X[:, 0])), labels.copy()
    spoiled[row] = 0
    difficulty = easyfirst.score(lambda: nn.Linear(3, outputs), (X, spoiled), ranking, lr=0.1, batch_size=32)
    assert difficulty.shape == (500,) and difficulty.argmax() == row


def test_verdict_takes_any_scores():
    right = {
        name: RNG.random((5, 3000)) < chance for name, chance in {"vanilla": 0.7, "mine": 0.8, "shuffled": 0.8}.items()
    }
    result = easyfirst.verdict(right, controls={"mine": ["shuffled"]})
    row = result.table.set_index("method").loc["mine"]
    assert row["delta"] == pytest.approx(100 * (right["mine"].mean() - right["vanilla"].mean()))
    assert row["verdict"] == "helps" and "shuffled" in " ".join(result.sentences) and "Use mine" not in str(result)

    loss = RNG.exponential(size=(1, 1000)) + RNG.normal(0, 0.01, (3, 5, 1000))
    losses = {"base": loss[0], "same": loss[1], "<b>lower</b>": loss[2] - 0.2}
    losses["same"][0, 0] = np.nan
    result = easyfirst.verdict(losses, "base", higher_is_better=False, margin=0.05)
    assert result.table["verdict"].tolist() == ["baseline", "helps", "equivalent"]
    assert result.table["failed_seeds"].tolist() == [0, 0, 1] and "<b>lower" not in result._repr_html_()
    with tempfile.TemporaryDirectory() as folder:
        assert "<b>lower" not in Path(result.save(folder)).read_text("utf-8")


SHARED_MODEL = nn.Linear(3, 2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"make_model": nn.Linear(3, 2)}, "must be a function"),
        ({"make_model": lambda: SHARED_MODEL}, "the same weights each time"),
        ({"make_model": lambda: nn.Linear(3, 1)}, "an output for each class"),
        ({"train": (X, CLASSES[:10])}, "Give one a row"),
        ({"train": DataLoader([1, 2, 3])}, r"its \.dataset"),
        ({"train": (X[:300] * np.nan, CLASSES[:300])}, "Row 0 of train"),
        ({"test": (X[300:, :2], CLASSES[300:])}, "one shape"),
        ({"test": (X[:50], CLASSES[:50])}, "repeat a training row"),
        ({"epoch": 3}, "Did you mean epochs"),
        ({"methods": ["ecvts_pcl"]}, "Did you mean ecvst"),
        ({"methods": ["ug_pcl"]}, "counts words"),
        ({"methods": {"mine": {"pacing": "linear"}}}, "no ranking"),
        ({"methods": {"mine": {"ranking": np.ones(7)}}}, "train has 300 rows"),
        ({"methods": {"mine": {"ranking": lambda rows: rows}}}, "whichever of these"),
        ({"seeds": 3}, "must list whole numbers"),
        ({"schedule": torch.optim.lr_scheduler.StepLR}, "share of the run done"),
    ],
)
def test_a_mistake_is_named(changes, message):
    train, test = halves(X, CLASSES)
    with pytest.raises(InputError, match=message):
        easyfirst.compare(**{"make_model": two_outputs, "train": train, "test": test} | QUICK | changes)


def test_rankings_for_classes_are_refused_for_regression_and_means_are_no_scores():
    with pytest.raises(InputError, match="cvst"):
        easyfirst.score(lambda: nn.Linear(3, 1), (X, PRICES), "aum")
    with pytest.raises(InputError, match="not each seed's mean"):
        easyfirst.verdict({"vanilla": [0.7, 0.71], "mine": [0.8, 0.79]})
