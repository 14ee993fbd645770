"""Regression, several labels a row, metrics and uneven classes, through the Python API and the commands."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.utils.class_weight import compute_class_weight
from torch import nn
from torch.nn import functional

import easyfirst as api
from easyfirst.component import Component
from easyfirst.data.dataset import Corpus, Data
from easyfirst.messages import InputError
from easyfirst.store import Store
from easyfirst.study import catalogue
from easyfirst.study.metric_choice import MetricChoice, best_guess, scoring_notes
from easyfirst.tasks import Classification, Multilabel, Regression
from easyfirst.tasks.inference import read_array
from easyfirst.tasks.metrics import FORMULAS
from easyfirst.training.losses import logit_adjustment, with_fitted_loss
from easyfirst.training.recipe import Network, Recipe
from easyfirst.training.recorder import epoch_parts
from easyfirst.training.runs import _row_scores

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 3))
FLAGS = (X + 0.3 * RNG.normal(size=X.shape) > [0, 0.5, 1]).astype(int)
RARE = np.where(X[:, 0] + 2 * RNG.normal(size=600) > 3.2, "ill", "well")
QUICK = {"epochs": 4, "lr": 0.1, "batch_size": 64, "seeds": range(2), "methods": ["vanilla"]}
RECIPE = Recipe(Network(Component(nn.Identity)), Component(torch.optim.Adam), epochs=1)


def compared(labels, outputs, **settings):
    train, test = (X[:300], labels[:300]), (X[300:], labels[300:])
    return api.compare(partial(nn.Linear, 3, outputs), train, test, **QUICK | settings)


def data_of(labels, classes=(), validation=True):
    """Each split has all of the rows."""
    rows = np.arange(len(labels))
    return Data(
        Corpus(pa.table({"label": labels, "hash": rows}), list(classes)), rows, rows if validation else rows[:0], rows
    )


def test_several_labels_a_row_are_compared_and_predicted(tmp_path):
    table = compared(FLAGS, 3, lr=0.3, methods={"crawling": {"lr": 1e-6}}, store=tmp_path).table.set_index("method")
    predicted = [api.load(tmp_path, seed=seed).table(X[300:]) for seed in range(2)]
    flags = [np.column_stack([each["prediction"].str.contains(name) for name in "012"]) for each in predicted]
    macro_f1 = 100 * np.mean([metrics.f1_score(FLAGS[300:], each, average="macro") for each in flags])
    accuracy = 100 * np.mean([metrics.accuracy_score(FLAGS[300:], each) for each in flags])
    assert table["metric"]["vanilla"] == "macro_f1" and macro_f1 > 70
    assert table.loc["vanilla", ["value", "macro_f1", "accuracy"]].tolist() == pytest.approx(
        [macro_f1, macro_f1, accuracy]
    )
    assert table["delta"]["crawling"] == pytest.approx(table["value"]["crawling"] - macro_f1)
    chances, is_given = predicted[0]["probability_2"], flags[0][:, 2]
    assert chances[~is_given].max() < chances[is_given].min() < 0.5  # The rarest class needs less than one half.


def test_rare_labels_among_several_are_found_by_default():
    noisy = X + np.random.default_rng(1).normal(size=X.shape)
    rare = (noisy[:, :3] > 2).astype(int)
    methods = {"plain": {"logit_adjustment": 0}}
    table = compared(rare, 3, lr=0.3, methods=methods, task="multilabel").table.set_index("method")
    assert table["value"]["vanilla"] > table["value"]["plain"] + 3


@pytest.mark.parametrize(("labels", "outputs"), [(FLAGS.copy(), 3), (X[:, 0].copy(), 1)])
def test_the_default_ranking_finds_a_wrong_label_in_any_task(labels, outputs):
    row = X[:, 0].argmax()
    labels[row] = 1 - labels[row]
    difficulty = api.score(partial(nn.Linear, 3, outputs), (X, labels), epochs=9, lr=0.1, batch_size=64)
    assert difficulty.argmax() == row


@pytest.mark.parametrize("task", [Multilabel(list("abc")), Regression(0.0, 1.0), Classification(list("abc"))])
def test_a_rows_confidence_follows_from_its_loss(task):
    labels = {"multilabel": FLAGS, "regression": X[:, 0], "classification": FLAGS.sum(axis=1) % 3}[task.name]
    outputs, targets = torch.tensor(X[::-1, : task.output_size].copy()).float(), task.targets(labels)
    error_chance, margin, _ = task.observe(outputs, torch.from_numpy(targets)).numpy()
    assessment = task.assess(outputs, targets)
    assert 1 - error_chance == pytest.approx(np.exp(-assessment.loss), abs=1e-6)
    assert ((margin > 0) == assessment.correct).all()
    per_output = assessment.loss.mean() / (3 if task.name == "multilabel" else 1)
    assert task.loss(outputs, torch.from_numpy(targets)).item() == pytest.approx(per_output, rel=1e-5)


def test_uneven_classes_get_a_metric_that_sees_them_and_a_model_that_finds_them():
    result, blind = compared(RARE, 2), compared(RARE, 2, metric="accuracy")
    assert result.table["metric"][0] == "balanced_accuracy" and result.table["value"][0] > 60
    assert blind.table["accuracy"][0] > result.table["accuracy"][0]
    assert all(words in str(result) for words in ["uneven", "logit_adjustment=0", "too few"])
    assert "logit_adjustment" not in str(blind)


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_an_own_metric_chooses_the_epoch_in_its_own_direction(tmp_path, higher_is_better):
    def worst_error(labels, predictions):
        return np.abs(labels - predictions).max()

    settings = {"metric": worst_error, "higher_is_better": higher_is_better, "seeds": [0], "store": tmp_path}
    table = compared(50 * X[:, 0], 1, lr=0.03, **settings).table
    history = Store(tmp_path).entries("runs")[0].meta["history"]
    epoch = (np.argmax if higher_is_better else np.argmin)(history["validation_worst_error"])
    assert epoch == (0 if higher_is_better else 3)
    assert table["value"][0] == pytest.approx(history["test_worst_error"][epoch])
    assert table["metric"][0] == "worst_error" and np.isnan(table["accuracy"][0])


def test_outputs_of_two_epochs_are_never_ranked_against_each_other():
    labels = X[:, 0]
    data, task = data_of(labels, validation=False), Regression(0.0, 1.0, FORMULAS["spearman"])
    outputs = labels[:, None].copy()
    outputs[epoch_parts(data)[0]] *= 0.1  # An early epoch's, in the right order
    assert spearmanr(labels, outputs).statistic < 0.95
    assert _row_scores(task, data, torch.tensor(outputs)).mean() == pytest.approx(1)
    assert "within each half" in scoring_notes(task, data)[0]


def test_the_guess_follows_the_metric():
    rare, skewed = data_of((np.arange(100) < 5).astype(int), "ab"), data_of(np.array([0.0, 0, 0, 0, 10]))

    def guess(data, metric):
        return best_guess(MetricChoice(metric).task(data, data.corpus.classes)[0], data)

    scores = [guess(rare, name)[1] for name in ("accuracy", "balanced_accuracy", "macro_f1", "auroc", "log_loss")]
    entropy = -0.05 * np.log(0.05) - 0.95 * np.log(0.95)
    assert scores == pytest.approx([95, 50, 50 * 190 / 195, 50, entropy])
    assert guess(skewed, "mae") == ("the median", pytest.approx(2))
    assert guess(skewed, "rmse") == ("the mean", pytest.approx(4))


def test_class_weights_and_logit_adjustment_are_as_defined():
    labels = (RARE == "well").astype(int)
    task, outputs, targets = Classification(["ill", "well"]), torch.tensor(X[:, :2]).float(), torch.tensor(labels)

    def loss(**settings):
        return with_fitted_loss(replace(RECIPE, **settings), task, labels).make_loss()(outputs, targets).item()

    plain = functional.cross_entropy(outputs, targets, reduction="none").numpy()
    balanced = compute_class_weight("balanced", classes=np.arange(2), y=labels)
    assert loss(class_weights="balanced") == pytest.approx(np.mean(balanced[labels] * plain), rel=1e-5)
    assert loss(class_weights={"ill": 7}) == pytest.approx(np.mean(np.where(labels, 1, 7) * plain), rel=1e-5)
    adjusted = functional.cross_entropy(outputs + torch.bincount(targets).log(), targets).item()
    assert loss(logit_adjustment=1) == pytest.approx(adjusted, rel=1e-5)
    assert with_fitted_loss(RECIPE, task, labels) is RECIPE

    several = with_fitted_loss(replace(RECIPE, class_weights="sqrt"), Multilabel(list("abc")), FLAGS).make_loss()
    assert several.pos_weight.numpy() ** 2 == pytest.approx(1 / FLAGS.mean(axis=0) - 1, rel=1e-5)


@pytest.mark.parametrize(
    ("labels", "outputs", "settings", "message"),
    [
        (X[:, 0], 1, {"metric": "auroc"}, "mae, rmse, spearman"),
        (X[:, 0], 1, {"class_weights": "balanced"}, "is for task=classification or multilabel"),
        (FLAGS, 3, {"loss": functional.cross_entropy}, "for task=classification"),
        (FLAGS, 3, {"methods": ["aum_gcl"]}, "choose from: cvst, cvtl, data_map"),
        (FLAGS, 2, {}, "3 columns"),
        (np.eye(2)[FLAGS[:, 0]], 2, {}, "one-hot"),
        (X, 3, {}, "a 0 or a 1"),
        (RARE, 2, {"metric": "macro-f1"}, "Did you mean macro_f1"),
        (RARE, 2, {"metric": metrics.f1_score}, "higher_is_better"),
        (RARE, 2, {"class_weights": {"il": 2}}, "Did you mean ill"),
        (np.arange(600) < 200, 2, {"metric": "auroc"}, "undefined on the 300 test rows"),
        (np.arange(600) < 200, 2, {"metric": metrics.recall_score, "higher_is_better": True}, "undefined on the 300"),
        (np.where(np.arange(600) % 599, np.arange(600) % 2, 2), 3, {"metric": "auroc", "validation": 0}, "no row of"),
    ],
)
def test_what_has_no_meaning_is_refused(labels, outputs, settings, message):
    with pytest.raises(InputError, match=message):
        compared(labels, outputs, **settings)


@pytest.mark.parametrize(
    ("given", "outputs", "task", "classes", "values"),
    [
        (["b", "a", "b"], 2, "classification", ["a", "b"], [1, 0, 1]),
        ([0.0, 2.0, 2.0], 3, "classification", [0, 1, 2], [0, 2, 2]),
        ([5, 7, 9], 1, "regression", [], [5, 7, 9]),
        ([[True, True], [False, True]], 2, "multilabel", [0, 1], [[1, 1], [0, 1]]),
    ],
)
def test_an_array_and_the_models_outputs_tell_the_task(given, outputs, task, classes, values):
    for asked in None, task:
        labels = read_array(np.array(given), outputs, asked)
        assert (labels.task, labels.classes, labels.values.tolist()) == (task, classes, values)


def test_the_default_adjustment_follows_the_metric_and_the_model():
    labels, task = (RARE == "well").astype(int), Classification(["ill", "well"], FORMULAS["balanced_accuracy"])
    encoder = Component.from_settings(catalogue.settings_of("model", "ngrams")["encoder"], "model.encoder")
    of_ngrams = replace(RECIPE, model=replace(RECIPE.model, encoder=encoder))
    assert [logit_adjustment(recipe, task, labels) for recipe in (RECIPE, of_ngrams)] == [1, 2]
    assert logit_adjustment(replace(RECIPE, class_weights="sqrt"), task, labels) == 0
    assert logit_adjustment(RECIPE, task, FLAGS[:, 0]) == 0


def test_the_commands_do_regression_by_a_metric_whose_code_is_in_the_keys(easyfirst):
    texts = [f"{'good ' * (row % 2)}{'very ' * (row % 3 == 0)}n{row}" for row in range(120)]
    stars = [1 + 2 * (row % 2) + (row % 3 == 0) for row in range(120)]
    pd.DataFrame({"text": texts, "label": stars}).to_csv("stars.csv", index=False)
    Path("my_metric.py").write_text("def gap(labels, predictions):\n    return abs(labels - predictions).max()")
    job = "data=text", "data.path=stars.csv", "task=regression", "epochs=2", "seeds=[0]"

    assert " gap" in easyfirst("train", *job, "metric=my_metric.gap", "higher_is_better=false")
    (run,) = Store("store").entries("runs")
    assert "my_metric.py" in run.meta["code"]
    assert run.meta["environment"]["command"].startswith("easyfirst train data=text data.path=stars.csv task=")
    assert "'seeds=[0]'" in run.meta["environment"]["command"]

    easyfirst("score", *job, "ranking=el2n", "out=rows.csv")
    rows = pd.read_csv("rows.csv")
    assert rows["label"].tolist() == [stars[index] for index in rows["index"]]
    assert "label smoothing" in easyfirst("train", *job, "loss.label_smoothing=0.1", fails=True)
    assert "task=classification" in easyfirst("train", "task=multilabel", fails=True)
