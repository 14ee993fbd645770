"""The losses that resist wrong labels, against worked examples and a plain loop."""

import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from easyfirst.component import Component
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.messages import InputError
from easyfirst.seeding import seed_everything
from easyfirst.training.robust import EarlyLearningLoss, GeneralisedCrossEntropy, PastChances

INPUTS = np.random.default_rng(0).normal(size=(37, 3)).astype(np.float32)
OUTPUTS, LABELS = torch.tensor([[0.25, 0.75], [0.64, 0.36]]).log(), torch.tensor([0, 0])


def linear():
    return nn.Linear(3, 2)


def test_generalised_cross_entropy_lies_between_the_cross_entropy_and_the_absolute_error():
    assert GeneralisedCrossEntropy(0.5)(OUTPUTS, LABELS) == pytest.approx(((1 - 0.5) + (1 - 0.8)) / 0.5 / 2)
    assert GeneralisedCrossEntropy(1)(OUTPUTS, LABELS) == pytest.approx((0.75 + 0.36) / 2)
    assert GeneralisedCrossEntropy(1e-3)(OUTPUTS, LABELS) == pytest.approx(
        cross_entropy(OUTPUTS, LABELS).item(), rel=2e-3
    )
    with pytest.raises(InputError, match="at most 1"):
        GeneralisedCrossEntropy(2)


def test_early_learning_regularisation_on_a_row_that_is_seen_twice():
    loss, label = EarlyLearningLoss(strength=3, momentum=0.7), LABELS[:1]
    memory = PastChances(EpochSampler(1), loss, classes=2)
    memory.on_train_batch_start(None, None, (None, label), 0)
    # The averages are (0.075, 0.225), and then (0.2445, 0.2655).
    assert loss(OUTPUTS[:1], label) == pytest.approx(-math.log(0.25) + 3 * math.log(1 - 0.1875))
    assert loss(OUTPUTS[1:], label) == pytest.approx(-math.log(0.64) + 3 * math.log(1 - 0.25206), abs=1e-6)
    with pytest.raises(InputError, match="whole batches"):
        loss(OUTPUTS, LABELS)
    memory.on_train_batch_end(None, None)
    assert loss(OUTPUTS, LABELS) == cross_entropy(OUTPUTS, LABELS)


def test_each_seed_of_a_cohort_follows_its_own_rows(train_members):
    optimizer = Component(torch.optim.SGD, {"lr": 0.3})
    runs = train_members(
        [4, 5], linear, INPUTS, 4, optimizer=optimizer, loss=Component(EarlyLearningLoss), validation=0
    )
    for run in runs:
        seed_everything(run.seed)
        model, averages = linear(), torch.zeros(len(INPUTS), 2)
        step = torch.optim.SGD(model.parameters(), 0.3)
        for epoch in range(4):
            for rows in torch.tensor(EpochSampler(len(INPUTS), run.seed).subset(epoch)).split(8):
                outputs = model(torch.from_numpy(INPUTS)[rows])
                averages[rows] = 0.7 * averages[rows] + 0.3 * outputs.softmax(1).detach()
                pull = torch.log(1 - (averages[rows] * outputs.softmax(1)).sum(1)).mean()
                (cross_entropy(outputs, rows % 2) + 3 * pull).backward()
                step.step()
                step.zero_grad()
        np.testing.assert_allclose(run.weights["weight"], model.weight.detach(), atol=1e-4)


@pytest.mark.parametrize("name", ["gce", "elr"])
def test_they_are_methods_by_name_for_classes_alone(name):
    import easyfirst

    rows, settings = (
        (INPUTS, np.arange(37) % 2),
        {"methods": [name], "epochs": 1, "lr": 0.1, "seeds": [0, 1], "folds": 2},
    )
    assert easyfirst.compare(linear, rows, **settings).table["role"].tolist() == ["baseline", "candidate"]
    with pytest.raises(InputError, match="task=classification"):
        easyfirst.compare(lambda: nn.Linear(3, 1), (INPUTS, INPUTS[:, 0]), **settings)
