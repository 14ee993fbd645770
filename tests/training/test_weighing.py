"""Row weights and soft labels in the one training step, against plain loops."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import easyfirst
from easyfirst.component import Component
from easyfirst.curriculum.cleaning import Cleaned
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.curriculum.pruning import infobatch
from easyfirst.messages import InputError
from easyfirst.seeding import seed_everything
from easyfirst.training.losses import WeightedCrossEntropy
from easyfirst.training.module import TrainingModule
from easyfirst.training.weighing import WeighingSampler

ROWS, EPOCHS, RATE = 37, 8, 0.3
INPUTS = np.random.default_rng(0).normal(size=(ROWS, 3)).astype(np.float32)
LABELS = torch.arange(ROWS) % 2


def linear():
    return nn.Linear(3, 2)


@pytest.fixture
def train(train_members):
    def run(samplers, **settings):
        optimizer = Component(torch.optim.SGD, {"lr": RATE})
        is_open = isinstance(samplers[0], WeighingSampler)
        return train_members(
            [], linear, INPUTS, EPOCHS, samplers, optimizer=optimizer, validation=0, open_ended=is_open, **settings
        )

    return run


def plain_loop(sampler, batch_loss, accumulation=1, after_epoch=lambda: None):
    seed_everything(sampler.seed)
    model = linear()
    optimizer = torch.optim.SGD(model.parameters(), RATE)
    sampler.batch_size = 8
    for epoch in range(EPOCHS):
        sampler.set_epoch(epoch)
        batches = torch.tensor(sampler.indices()).split(8)
        for place, rows in enumerate(batches, 1):
            (batch_loss(model(torch.from_numpy(INPUTS)[rows]), rows) / accumulation).backward()
            if place % accumulation == 0 or place == len(batches):
                optimizer.step()
                optimizer.zero_grad()
        after_epoch()
    return model.weight.detach().numpy()


@pytest.mark.parametrize("accumulation", [1, 2])
def test_infobatch_equals_a_loop_that_weighs_each_rows_loss(train, accumulation):
    trainer = {"accumulate_grad_batches": accumulation} if accumulation > 1 else {}
    settings = {"label_smoothing": 0.1, "weight": torch.tensor([0.5, 1.5])}
    loss = Component(WeightedCrossEntropy, settings)
    sampler = WeighingSampler(ROWS, infobatch, 5, EPOCHS)
    (run,) = train([sampler], trainer=trainer, loss=loss)

    twin, latest = WeighingSampler(ROWS, infobatch, 5, EPOCHS), np.ones(ROWS)

    def weighed(outputs, rows):
        losses = functional.cross_entropy(outputs, LABELS[rows], reduction="none", **settings)
        latest[rows] = losses.detach().numpy()
        return (torch.tensor(twin.weights(twin.epoch))[rows] * losses).mean()

    expected = plain_loop(twin, weighed, accumulation, lambda: np.copyto(twin.losses, latest))
    np.testing.assert_allclose(run.weights["weight"], expected, atol=1e-5)
    np.testing.assert_allclose(sampler.losses, latest, atol=1e-5)
    first, *pruned, last = run.history["rows"]
    assert first == last == ROWS > max(pruned)


class Mixup(TrainingModule):
    def training_step(self, batch, batch_index):
        inputs, targets = batch
        outputs = self(0.7 * inputs + 0.3 * inputs.flip(0))
        return 0.7 * self.loss(outputs, targets) + 0.3 * self.loss(outputs, targets.flip(0))


class OnlyLogsIt(TrainingModule):
    def training_step(self, batch, batch_index):
        inputs, targets = batch
        outputs = self(inputs)
        self.log("usual", self.loss(outputs, targets))
        return functional.multi_margin_loss(outputs, targets)


def branching(outputs, targets):
    loss = functional.cross_entropy(outputs, targets)
    return loss if loss.item() < 5 else loss.log()


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"module": Component(Mixup)}, "as mixup does"),
        ({"module": Component(OnlyLogsIt)}, "does not train on self.loss"),
        ({"loss": Component(nn.CrossEntropyLoss, {"reduction": "sum"})}, "not the plain mean"),
        ({"loss": Component(branching)}, "a row at a time"),
    ],
)
def test_what_cannot_be_weighed_is_refused(train, settings, reason):
    with pytest.raises(InputError, match=reason):
        train([WeighingSampler(ROWS, infobatch, 0, EPOCHS)], **settings)


@pytest.mark.parametrize("trainer", [{}, {"gradient_clip_val": 1e9}], ids=["cohort", "plain"])
def test_each_seed_learns_the_soft_labels_of_its_own_rows(train, trainer):
    chances = {seed: np.random.default_rng(seed).dirichlet([1, 1], 30).astype(np.float32) for seed in (2, 3)}
    samplers = [EpochSampler(30, seed, epochs=EPOCHS) for seed in chances]
    runs = train(samplers, trainer=trainer, targets=chances)
    for run, sampler in zip(runs, samplers, strict=True):

        def soft_loss(outputs, rows, own=chances[sampler.seed]):
            return -(torch.from_numpy(own)[rows] * outputs.log_softmax(1)).sum(1).mean()

        np.testing.assert_allclose(run.weights["weight"], plain_loop(sampler, soft_loss), atol=1e-5)


def test_a_cleanings_weights_follow_their_rows_and_its_control_deals_them_out(tmp_path):
    inputs = np.random.default_rng(0).normal(size=(400, 3))
    true = (inputs[:, 0] > 0).astype(int)
    given = np.where((inputs[:, 1] > -0.3) & (np.arange(400) < 300), 1 - true, true)

    def trust_the_right(inputs):
        return Cleaned(np.flatnonzero(inputs[:, 2] > -1), weights=7.0 * (inputs[:, 1] <= -0.3))

    rows, methods = (
        [(inputs[own], given[own]) for own in (slice(300), slice(300, None))],
        {"mine": {"clean": trust_the_right}},
    )
    settings = {"epochs": 10, "lr": 0.1, "batch_size": 32, "seeds": [0, 1], "validation": 0}
    scores = easyfirst.compare(linear, *rows, methods=methods, **settings).table.set_index("method")["value"]
    assert scores["mine"] > 85 and max(scores["vanilla"], scores["mine_random"]) < 60
