"""scikit-learn's metrics get the class, and the kind of prediction, that they ask for."""

import numpy as np
import pytest
import torch
from sklearn import metrics

from easyfirst.component import Component
from easyfirst.messages import InputError
from easyfirst.own_metric import OwnFormula
from easyfirst.tasks import Classification

LABELS = (np.arange(60) % 4 > 0).astype(int)  # The first class is the rarer.
OUTPUTS = torch.from_numpy(np.eye(2)[LABELS] + np.random.default_rng(0).normal(size=(60, 2)))
PROBABILITIES = OUTPUTS.softmax(dim=1).numpy()


def formula(function, classes, **settings):
    return OwnFormula.of(Component(function, settings, function.__name__), True, "classification", classes, LABELS)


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
