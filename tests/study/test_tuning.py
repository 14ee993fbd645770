"""The search for a rate and a length, the offset for rare classes, and the linear model beside vanilla."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from torch import nn

import easyfirst
from easyfirst.results.record import RunRecord
from easyfirst.store import Store
from easyfirst.training import pilot

rng = np.random.default_rng(0)
X = rng.normal(size=(900, 8)).astype(np.float32)
Y = X[:, :4].argmax(axis=1)
TRAIN, VALIDATION, TEST = ((X[rows], Y[rows]) for rows in np.split(np.arange(900), [300, 600]))


def linear():
    return nn.Linear(8, 4)


def compared(make_model=linear, train=TRAIN, test=TEST, **settings):
    usual = {"methods": {"clipped": {"clip": 9.0}}, "seeds": [0, 1], "validation": VALIDATION, "workers": 0}
    return easyfirst.compare(make_model, train, test, device="cpu", **usual | settings)


def by_method(result, column):
    return result.table.set_index("method")[column]


def test_a_rate_that_is_too_low_is_raised_and_one_that_is_given_is_kept():
    tuned, given = compared(epochs=5), compared(epochs=5, lr=0.001)
    assert by_method(tuned, "rate")["vanilla"] >= 0.03
    assert by_method(tuned, "value")["vanilla"] > 80 > 50 > by_method(given, "value")["vanilla"]
    assert by_method(given, "rate").isna().all()


def test_few_validation_rows_still_show_that_a_run_is_too_slow():
    few = VALIDATION[0][:5], VALIDATION[1][:5]
    assert by_method(compared(epochs=5, validation=few), "value")["vanilla"] > 75


def test_the_test_rows_have_no_say(tmp_path):
    compared(epochs=3, store=tmp_path / "true")
    compared(epochs=3, store=tmp_path / "wrong", test=(TEST[0], np.roll(TEST[1], 1)))
    weights = [
        {(run.listing.name, run.seed): run.entry.files["weights.safetensors"] for run in map(RunRecord.open, entries)}
        for entries in (Store(tmp_path / name).entries("runs") for name in ("true", "wrong"))
    ]
    assert weights[0] == weights[1] and len(weights[0]) == 4


def test_a_shorter_run_may_take_a_higher_rate_but_none_that_vanilla_could_not_try(monkeypatch):
    settings = {"epochs": 30, "methods": {"short": {"epochs": 2}}, "controls": False}
    rates = by_method(compared(**settings), "rate")
    assert rates["short"] > rates["vanilla"]
    monkeypatch.setattr("easyfirst.study.tuning.MOST_STEPS", 1)
    monkeypatch.setattr("easyfirst.study.runs.MOST_STEPS", 1)
    assert by_method(compared(**settings), "rate").tolist() == [0.003, 0.003]


def test_validation_rows_without_the_rare_class_choose_no_offset(tmp_path):
    is_rare = (X[:, 0] > 1.5).astype(int)
    common = np.flatnonzero(is_rare[300:600] == 0) + 300
    train, validation, test = ((X[rows], is_rare[rows]) for rows in (slice(300), common, slice(600, None)))
    compared(lambda: nn.Linear(8, 2), train, test, validation=validation, epochs=9, lr=0.1, store=tmp_path)
    assert all(run.meta["offset"] is None and run.meta["logit_shift"] for run in Store(tmp_path).entries("runs"))


@pytest.mark.parametrize(("average", "epochs"), [(True, 8), (False, 12)])
def test_the_length_is_a_multiple_of_the_pilots_peak(monkeypatch, average, epochs):
    """The outputs are those of a model that grows surer of the right class for four epochs, and then less sure."""
    watch = pilot.PeakWatcher.on_train_epoch_end

    def scripted(watcher, trainer, module):
        outputs = torch.eye(4)[watcher.labels] / (1 + abs(trainer.current_epoch - 3))
        with monkeypatch.context() as patch:
            patch.setattr(type(watcher.pilots_setup), "outputs", lambda *_: outputs)
            watch(watcher, trainer, module)

    monkeypatch.setattr(pilot.PeakWatcher, "on_train_epoch_end", scripted)
    assert by_method(compared(lr=0.01, average=average), "updates")["vanilla"] == 3 * epochs


def test_a_weak_baseline_is_named_first_beside_scikit_learns_score():
    result = compared(epochs=1, lr=0.02, seeds=range(4))
    scaler = StandardScaler().fit(TRAIN[0])
    models = [LogisticRegression(C=C).fit(scaler.transform(TRAIN[0]), TRAIN[1]) for C in (0.003, 0.03, 0.3, 3)]
    best = max(models, key=lambda model: model.score(scaler.transform(VALIDATION[0]), VALIDATION[1]))
    (sentence,) = (each for each in result.sentences if "that of a tuned linear model is" in each)
    assert float(sentence.split()[-1].rstrip(".")) == pytest.approx(
        100 * best.score(scaler.transform(TEST[0]), TEST[1]), abs=0.7
    )
    warnings = result.sentences[: next(place for place, each in enumerate(result.sentences) if "Keep" in each)]
    assert warnings[-1].startswith("A tuned linear model beats vanilla")
    assert "linear model beats" not in str(compared(epochs=30, lr=0.3))


def test_a_stored_run_predicts_with_the_offset_that_it_was_scored_with(tmp_path):
    labels = (X[:, :3] + rng.normal(size=(900, 3)) > 2).astype(int)
    train, validation, test = ((X[rows], labels[rows]) for rows in np.split(np.arange(900), [300, 600]))
    compared(lambda: nn.Linear(8, 3), train, test, validation=validation, epochs=4, lr=0.1, store=tmp_path)
    model = easyfirst.load(tmp_path, make_model=lambda: nn.Linear(8, 3))
    stored = model.record.entry
    assert np.any(stored.meta["offset"])
    expected = [",".join(map(str, np.flatnonzero(row))) for row in stored.array("predictions")]
    assert [each.replace(" ", "") for each in model.predict(test[0])] == expected
