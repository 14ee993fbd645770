"""Every row is a test row, and nothing of a fold sees its own."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from torch import nn

import easyfirst as api
from easyfirst.cli import build
from easyfirst.messages import InputError
from easyfirst.results.studies import load_studies
from easyfirst.store import Store

RNG = np.random.default_rng(0)
X = RNG.normal(size=(203, 3))
Y = (X[:, 0] + RNG.normal(0, 0.5, len(X)) > 0).astype(int)
QUICK = {"epochs": 3, "lr": 0.1, "batch_size": 32, "workers": 0}


def linear():
    return nn.Linear(3, 2)


@pytest.fixture
def folds_of(job_config, tmp_path):
    def folds(table, *settings, count="auto"):
        table.to_csv(tmp_path / "rows.csv", index=False)
        config = job_config("data=table", f"data.path={tmp_path / 'rows.csv'}", *settings)
        return build.study(config, folds=count).folds

    return folds


def frame(**columns):
    return pd.DataFrame(X, columns=["a", "b", "c"]).assign(**{"label": Y} | columns)


def test_each_row_is_tested_once_and_no_fold_parts_a_group(folds_of):
    patients = np.arange(len(X)) // 3
    folds = [fold.data for fold in folds_of(frame(patient=patients), "data.group_column=patient")]
    assert sorted(np.concatenate([data.test for data in folds])) == list(range(len(X)))
    for data in folds:
        splits = [set(patients[rows]) for rows in (data.train, data.validation, data.test)]
        assert sum(map(len, splits)) == len(set().union(*splits)) == patients.max() + 1
        assert len(data.validation) == pytest.approx(0.1 * len(X), abs=4)


def test_an_encoder_and_a_regressions_scale_are_fitted_to_their_own_fold(folds_of):
    for fold in folds_of(frame(label=X[:, 1] * 7.5 + X[:, 2])):
        train = fold.data.train
        assert fold.task.targets(fold.data.labels[train]).mean() == pytest.approx(0, abs=1e-5)
        features = next(fold.model_inputs(fold.recipe.model).rows.batches(train, len(train)))
        assert features[:, :3].mean(dim=0).abs().max() < 0.01


def test_the_default_keeps_one_split_where_folds_would_not_do(folds_of, monkeypatch):
    own_split = frame(split=np.where(np.arange(len(X)) < 150, "train", "test"))
    assert len(folds_of(own_split)) == 1
    assert len(folds_of(frame(label=np.where(np.arange(len(X)) < 3, 2, Y)))) == 1  # Some folds would lack a class.
    assert len(folds_of(frame(site=np.arange(len(X)).clip(120) // 8), "data.group_column=site")) == 1
    assert len(folds_of(frame(site=np.arange(len(X)).clip(40) // 4), "data.group_column=site")) == 1  # A fold of one
    with pytest.raises(InputError, match="some have no row of '2'"):
        folds_of(frame(label=np.where(np.arange(len(X)) < 3, 2, Y)), count=5)
    with pytest.raises(InputError, match="test rows of its own"):
        folds_of(own_split, count=5)
    with pytest.raises(InputError, match="whole number from 2"):
        folds_of(frame(), count=2.5)
    monkeypatch.setattr("easyfirst.study.folds.SMALL", len(X) - 1)
    assert len(folds_of(frame())) == 1


def test_a_ranking_sees_no_test_row_and_the_scores_are_the_stored_models(tmp_path):
    seen = []

    def by_size(inputs):
        seen.append(inputs)
        return np.abs(inputs[:, 0])

    methods = {"mine": {"ranking": by_size, "algorithm": "gcl"}, "given": {"ranking": np.abs(X[:, 1])}}
    result = api.compare(linear, (X, Y), methods=methods, seeds=range(5), controls=False, store=tmp_path, **QUICK)
    untrained = [~np.isin(X[:, 0].astype(np.float32), inputs[:, 0]) for inputs in seen]
    (study,) = load_studies(Store(tmp_path))
    tested = np.split(result._test_index, np.cumsum(study.facts.folds[:-1]))
    assert len(seen) == 5 and all(mask[rows].all() for mask, rows in zip(untrained, tested, strict=True))

    models = [api.load(tmp_path, "mine", seed, make_model=linear) for seed in range(5)]
    right = [model.predict(X[rows]) == Y[rows] for model, rows in zip(models, tested, strict=True)]
    table = result.table.set_index("method")
    assert table["value"]["mine"] == pytest.approx(100 * np.mean([own.mean() for own in right]))
    assert table["delta"]["mine"] == pytest.approx(table["value"]["mine"] - table["value"]["vanilla"])
    assert "on 203 test rows" in str(result) and "given has your difficulties in every fold" in str(result)
    recalls = pd.read_csv(result.save(tmp_path / "page").with_name("recall.csv")).query("method == 'mine'")
    assert recalls["test_rows"].tolist() == np.bincount(Y).tolist()
    assert np.average(recalls["recall"], weights=np.bincount(Y)) == pytest.approx(100 * np.concatenate(right).mean())


def test_a_few_groups_get_a_verdict_from_the_folds_alone():
    methods = {"crawling": {"lr": 1e-7}}
    result = api.compare(linear, (X, Y), groups=np.arange(len(X)) % 5, methods=methods, seeds=range(5), **QUICK)
    assert result.table["delta_low"].notna()[1]


def test_test_rows_and_folds_are_not_both_taken():
    with pytest.raises(InputError, match="Give no test="):
        api.compare(linear, (X[:100], Y[:100]), (X[100:], Y[100:]), folds=5)


def test_each_folds_control_matches_its_own_updates_and_a_second_job_trains_nothing(easyfirst):
    frame(c=X[:, 2].clip(min=0)).to_csv("rows.csv", index=False)
    job = (
        "compare",
        "data=table",
        "data.path=rows.csv",
        "methods=[nonzero_gcl]",
        "folds=3",
        "seeds=[0,1,2]",
        "optimizer.lr=0.01",
        "batch_size=32",
    )
    output = easyfirst(*job)
    (study,) = load_studies(Store("store"))
    updates = {method.name: [run.cost.updates for run in method.runs] for method in study.methods}
    assert len(set(updates["vanilla"])) > 1 and updates["nonzero_gcl_plain"] == updates["nonzero_gcl"]
    assert (
        "take turns at 3 test folds" in output
        and "The easiest and hardest" in Path("store/report/index.html").read_text()
    )
    runs = sorted(Path("store/runs").iterdir())
    assert easyfirst(*job).partition("\n\nrows\n")[2] == output.partition("\n\nrows\n")[2] != ""
    assert runs == sorted(Path("store/runs").iterdir())
    easyfirst("train", *job[1:3], *job[6:], "seeds=[7]")
    easyfirst("predict", "input=rows.csv", "method=vanilla", "seed=7", "out=predicted.csv")
    assert "does nothing with folds=3" in easyfirst(*job, "data.test=0.3", fails=True)


def test_reviews_of_test_rows_settle_a_doubt_and_train_nothing(tmp_path):
    inputs = np.random.default_rng(1).normal(size=(600, 3))
    true = (inputs[:, 0] > 0).astype(int)
    inputs[:, 0] += 2 * true - 1
    given = np.where((inputs[:, 1] > 0.5) & (true == 1) & (np.arange(600) % 3 > 0), 0, true)
    given[::8] = 1 - given[::8]
    settings = {
        "methods": ["drop_flagged"],
        "folds": 2,
        "seeds": range(2),
        "controls": False,
        "store": tmp_path,
        **QUICK,
    }
    asked = api.compare(linear, (inputs, given), **settings).to_review(600)
    runs = sorted((tmp_path / "runs").iterdir())
    result = api.compare(linear, (inputs, given), test_reviews={row: true[row] for row in asked}, **settings)
    assert asked and runs == sorted((tmp_path / "runs").iterdir())

    gains = []
    for seed, rows in enumerate(np.split(result._test_index, 2)):
        own, plain = (api.load(tmp_path, name, seed, make_model=linear) for name in ("drop_flagged", "vanilla"))
        gains.append(
            np.mean(own.predict(inputs[rows]) == true[rows]) - np.mean(plain.predict(inputs[rows]) == true[rows])
        )
    assert result.table.set_index("method")["delta"]["drop_flagged"] == pytest.approx(100 * np.mean(gains))
