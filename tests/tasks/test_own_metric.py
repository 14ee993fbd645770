"""scikit-learn's metrics get the class, and the kind of prediction, that they ask for."""

from functools import partial

import numpy as np
import pytest
import torch
from sklearn import metrics

import easyfirst
from easyfirst.component import Component
from easyfirst.messages import InputError
from easyfirst.tasks import Classification, Regression
from easyfirst.tasks.own_metric import OwnFormula

LABELS = (np.arange(60) % 4 > 0).astype(int)  # The first class is the rarer.
OUTPUTS = torch.from_numpy(np.eye(2)[LABELS] + np.random.default_rng(0).normal(size=(60, 2)))
PROBABILITIES = OUTPUTS.softmax(dim=1).numpy()


def formula(function, classes, **settings):
    return OwnFormula.of(Component(function, settings, function.__name__), True, Classification(classes), LABELS)


def score(function, classes, outputs=OUTPUTS, **settings):
    return Classification(classes, formula(function, classes, **settings)).score(outputs, LABELS)


@pytest.mark.parametrize(
    ("classes", "settings", "positive"),
    [
        (["1", "2"], {}, 0),
        (["0", "1"], {}, 1),
        (["False", "True"], {}, 1),
        (["ill", "well"], {}, 0),
        (["ill", "well"], {"pos_label": "well"}, 1),
    ],
)
def test_the_positive_class_gets_its_own_probabilities(classes, settings, positive):
    is_positive = np.equal(LABELS, positive)
    precision = metrics.average_precision_score(is_positive, PROBABILITIES[:, positive])
    assert score(metrics.average_precision_score, classes, **settings) == pytest.approx(precision)
    f1 = metrics.f1_score(is_positive, PROBABILITIES[:, positive] > 0.5)
    assert score(metrics.f1_score, classes, **settings) == pytest.approx(f1)


def test_a_positive_class_that_was_chosen_for_the_user_is_said():
    assert "'ill'" in formula(metrics.f1_score, ["ill", "well"]).notes[0]
    assert not formula(metrics.f1_score, ["ill", "well"], average="macro").notes
    with pytest.raises(InputError, match="'ill' or 'well'"):
        formula(metrics.f1_score, ["ill", "well"], pos_label="sick")


def test_log_loss_gets_probabilities_whatever_it_calls_them():
    def log_loss(y_true, y_pred, labels=None):
        return metrics.log_loss(y_true, y_pred, labels=labels)

    log_loss.__module__ = metrics.log_loss.__module__  # As before scikit-learn 1.9
    expected = pytest.approx(-np.log(PROBABILITIES[np.arange(60), LABELS]).mean())
    assert score(log_loss, ["b", "a"]) == expected
    never_third = torch.cat([OUTPUTS, torch.full((60, 1), -50.0)], dim=1)
    assert score(metrics.log_loss, ["b", "a", "c"], never_third) == expected


@pytest.mark.parametrize(
    ("function", "compares_rows"),
    [
        (metrics.log_loss, False),
        (metrics.brier_score_loss, False),
        (metrics.roc_auc_score, True),
        (metrics.average_precision_score, True),
        (lambda labels, y_score: labels[y_score > y_score[labels == 0].max()].sum() / labels.sum(), True),
        (metrics.mean_absolute_error, False),
        (metrics.median_absolute_error, True),
        (lambda labels, predictions: np.corrcoef(labels, predictions)[0, 1], True),
    ],
)
def test_a_trial_shows_whether_a_metric_compares_rows(function, compares_rows):
    found = formula(function, [0, 1])
    if not found.reads_probabilities:
        found = OwnFormula.of(Component(function), True, Regression(0.0, 1.0), OUTPUTS[:, 0].numpy())
    assert found.compares_rows == compares_rows


def compared(metric, classes, **settings):
    """The last class has two training rows, one test row, and no validation row."""
    rng = np.random.default_rng(0)

    def split(rare):
        labels = np.where(np.arange(60) < rare, classes - 1, np.arange(60) % (classes - 1))
        return rng.normal(size=(60, 3)), labels

    train, test = split(2), split(1)
    settings = {"validation": split(0), "higher_is_better": False, "methods": ["vanilla"], **settings}
    model = partial(torch.nn.Linear, 3, classes)
    return easyfirst.compare(model, train, test, metric=metric, epochs=1, seeds=[0], **settings).table["value"][0]


@pytest.mark.parametrize("settings", [{}, {"validation": 0}])
@pytest.mark.parametrize(("metric", "classes"), [(metrics.top_k_accuracy_score, 4), (metrics.brier_score_loss, 2)])
def test_a_metric_of_probabilities_needs_no_row_of_a_rare_class(metric, classes, settings):
    assert 0 < compared(metric, classes, **settings) < 1


def test_an_own_log_loss_without_validation_rows_is_the_shipped_one():
    shipped = compared("log_loss", 3, validation=0)
    assert compared(metrics.log_loss, 3, validation=0) == pytest.approx(shipped)


@pytest.mark.filterwarnings("ignore:Only one class")
@pytest.mark.parametrize(
    ("metric", "settings"),
    [
        (partial(metrics.roc_auc_score, multi_class="ovr"), {}),
        (metrics.average_precision_score, {}),
        (lambda labels, y_prob: metrics.log_loss(labels, y_prob), {"validation": 0}),
    ],
)
def test_a_metric_that_needs_every_class_is_refused_with_the_one_that_lacks(metric, settings):
    with pytest.raises(InputError, match="none of which has the label '3'"):
        compared(metric, 4, **settings)
