"""Each metric against scikit-learn or SciPy, and the rows' scores that give it an interval."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import special, stats
from sklearn import metrics

from easyfirst.component import Component
from easyfirst.messages import InputError
from easyfirst.statistics.folds import mean_interval
from easyfirst.tasks import Classification, Multilabel, Regression
from easyfirst.tasks.formula import Answers, Formula
from easyfirst.tasks.metrics import FORMULAS
from easyfirst.tasks.own_metric import OwnFormula


def in_percent(function, **settings):
    return lambda labels, said: 100 * function(labels, said, **settings)


def auroc(labels, probabilities):
    if labels.ndim == 1 and probabilities.shape[1] == 2:
        probabilities = probabilities[:, 1]
    return 100 * metrics.roc_auc_score(labels, probabilities, multi_class="ovr")


def log_loss(labels, probabilities):
    if labels.ndim == 2:
        return metrics.log_loss(labels.ravel(), probabilities.ravel())
    return metrics.log_loss(labels, probabilities)


REFERENCES = {
    "accuracy": in_percent(metrics.accuracy_score),
    "balanced_accuracy": in_percent(metrics.balanced_accuracy_score),
    "macro_f1": in_percent(metrics.f1_score, average="macro"),
    "micro_f1": in_percent(metrics.f1_score, average="micro"),
    "auroc": auroc,
    "log_loss": log_loss,
    "mae": metrics.mean_absolute_error,
    "rmse": metrics.root_mean_squared_error,
    "spearman": lambda labels, predictions: stats.spearmanr(labels, predictions).statistic,
}


def example(kind, rows=60):
    """A task, and a fair model's outputs and the labels. The outputs are rounded, so that some tie."""
    rng = np.random.default_rng(0)
    if kind == "regression":
        labels = rng.integers(1, 6, rows) * 100.0
        outputs = ((labels - 300) / 140 + rng.normal(size=rows))[:, None]
        return Regression(300.0, 140.0), torch.tensor(outputs.round(1)), labels
    if kind == "multilabel":
        labels = (rng.random((rows, 3)) < [0.5, 0.3, 0.15]).astype(np.int8)
        outputs = 2 * labels - 1 + rng.normal(size=labels.shape)
        return Multilabel(list("abc")), torch.tensor(outputs.round()), labels
    shares = [0.8, 0.2] if kind == "two classes" else [0.6, 0.25, 0.15]
    labels = rng.choice(len(shares), rows, p=shares)
    outputs = np.eye(len(shares))[labels] + rng.normal(size=(rows, len(shares)))
    return Classification(list("abc")[: len(shares)]), torch.tensor(outputs.round(1)), labels


KINDS = ["two classes", "three classes", "multilabel", "regression"]
CASES = [(kind, name) for kind in KINDS for name in FORMULAS if example(kind)[0].suits(FORMULAS[name])]


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_a_metric_equals_the_librarys_and_its_rows_scores_are_the_jackknifes(kind, name):
    task, outputs, labels = example(kind)
    task = replace(task, formula=FORMULAS[name])
    if kind == "regression":
        said = 300 + 140 * outputs.numpy()[:, 0]
    elif task.formula.reads_probabilities:
        said = task.probabilities(outputs)  # The same roundings, so that the same rows tie
        plain = special.expit(outputs.numpy()) if kind == "multilabel" else special.softmax(outputs.numpy(), axis=1)
        assert said == pytest.approx(plain)
    else:
        said = outputs.numpy() > 0 if kind == "multilabel" else outputs.numpy().argmax(axis=1)
    expected = REFERENCES[name](labels, said)
    assert task.score(outputs, labels) == pytest.approx(expected)

    rows = np.arange(len(labels))
    without = np.array([task.score(outputs[rows != row], labels[rows != row]) for row in rows])
    assert task.row_scores(outputs, labels) == pytest.approx(expected + (len(rows) - 1) * (without.mean() - without))
    assert np.isnan(task.score(outputs * np.nan, labels))


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("name", ["macro_f1", "balanced_accuracy"])
def test_classes_that_are_absent_or_have_one_row_count_as_in_scikit_learn(name):
    answers = Answers(np.array([0, 0, 0, 1, 1, 2, 3]), np.array([0, 0, 4, 1, 0, 2, 1]), classes=6)
    formula = FORMULAS[name]
    assert formula.value(answers) == pytest.approx(REFERENCES[name](answers.labels, answers.predictions))
    assert formula.row_scores(answers) == pytest.approx(Formula.row_scores(formula, answers))


def test_leaving_out_groups_gives_the_standard_error_of_leaving_out_rows():
    task, outputs, labels = example("three classes", rows=2_345)
    answers, formula = task.answers(outputs, labels), FORMULAS["macro_f1"]
    by_row, by_group = formula.row_scores(answers), Formula.row_scores(formula, answers)
    assert by_group.mean() == pytest.approx(by_row.mean())
    assert by_group.std() == pytest.approx(by_row.std(), rel=0.15)


def test_a_rare_classs_row_is_a_larger_step():
    assert FORMULAS["macro_f1"].metric_for(np.arange(100) % 4, 4).step == pytest.approx(100)
    rare = (np.arange(100) < 5).astype(int)
    assert FORMULAS["balanced_accuracy"].metric_for(rare, 2).step == pytest.approx(
        100 * np.sqrt(0.05 * 10**2 + 0.95 / 1.9**2)
    )


def test_an_own_metric_of_right_and_wrong_answers_has_the_step_of_its_shipped_twin():
    labels = np.repeat([0, 1, 2], [240, 50, 10])
    for name, function in ("accuracy", metrics.accuracy_score), ("balanced_accuracy", metrics.balanced_accuracy_score):
        step = own(function, list("abc")).metric_for(labels, 3).step
        assert 100 * step == pytest.approx(FORMULAS[name].metric_for(labels, 3).step)
    assert own(metrics.r2_score, []).metric_for(labels, 1).step == 0


def test_an_own_metric_of_probabilities_has_a_step_only_if_it_goes_by_their_order():
    labels = np.repeat([0, 1], [280, 20])
    step = own(metrics.roc_auc_score, [0, 1]).metric_for(labels, 2).step
    assert 100 * step == pytest.approx(FORMULAS["auroc"].metric_for(labels, 2).step)
    for smooth in (
        own(metrics.log_loss, [0, 1]),
        own(metrics.brier_score_loss, [0, 1], pos_label=1),
        FORMULAS["log_loss"],
    ):
        assert smooth.metric_for(labels, 2).step == 0


def simulated_runs(name, rows, rng, seeds=5):
    """Each seed's answers for the same rows. Some rows are hard for every seed."""
    if name == "spearman":
        labels = rng.normal(size=rows)
        shared = labels + rng.normal(size=rows)
        return [Answers(labels, shared + 0.5 * rng.normal(size=rows)) for _ in range(seeds)]
    labels = rng.choice(3, rows, p=[0.6, 0.3, 0.1])
    shared = 2 * np.eye(3)[labels] + rng.normal(size=(rows, 3))
    return [Answers(labels, (shared + 0.5 * rng.normal(size=(rows, 3))).argmax(axis=1), 3) for _ in range(seeds)]


@pytest.mark.parametrize(("name", "rows", "seeds"), [("macro_f1", 500, 5), ("spearman", 30, 4)])
def test_the_interval_covers_the_true_score_about_95_times_in_100(name, rows, seeds):
    rng, formula = np.random.default_rng(0), FORMULAS[name]
    truth = formula.value(simulated_runs(name, 200_000, rng, 1)[0])
    covered = []
    for _ in range(200):
        table = np.array([formula.row_scores(answers) for answers in simulated_runs(name, rows, rng, seeds)])
        low, high = mean_interval(table, formula.metric.step)
        covered.append(low < truth < high)
    assert 0.91 < np.mean(covered) < 0.995


def own(function, classes, **settings):
    task = Classification(classes) if classes else Regression(0.0, 1.0)
    labels = np.arange(20) % (len(classes) or 20)
    return OwnFormula.of(Component(function, settings, function.__name__), True, task, labels)


def test_an_own_function_gets_the_users_names_and_probabilities_as_scikit_learn_wants_them():
    task, outputs, labels = example("two classes")
    predictions = outputs.argmax(dim=1).numpy()

    def score(function, classes, **settings):
        return Classification(classes, own(function, classes, **settings)).score(outputs, labels)

    assert score(metrics.f1_score, ["ham", "spam"], pos_label="spam") == metrics.f1_score(labels, predictions)
    assert score(metrics.f1_score, ["1", "7"]) == metrics.f1_score(labels, predictions, pos_label=0)
    area = pytest.approx(auroc(labels, task.probabilities(outputs)) / 100, abs=0.01)
    assert score(metrics.roc_auc_score, ["zebra", "ant"]) == area
    assert score(metrics.roc_auc_score, ["ant", "zebra"]) == area
    assert own(metrics.log_loss, ["a", "b"]).metric.name == "own_log_loss"
    with pytest.raises(InputError, match="return one number"):
        score(metrics.f1_score, ["a", "b"], average=None)
    with pytest.raises(InputError, match="no probabilities"):
        own(metrics.roc_auc_score, [])
