"""Awkward models and steps, each through every way of training, against one short loop in plain PyTorch."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback
from torch import nn
from torch.nn.functional import cross_entropy

import easyfirst
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.training.fast.cohort import Cohort
from easyfirst.training.module import TrainingModule
from easyfirst.training.recorder import Recorder

pytestmark = pytest.mark.slow

X = torch.randn(88, 4, generator=torch.Generator().manual_seed(0)) + 1
Y = (X[:, 0] > X[:, 1]).long()
TRAIN, VALIDATION, TEST = ((X[rows], Y[rows]) for rows in (slice(40), slice(40, 64), slice(64, None)))
EPOCHS, BATCH_SIZE, RATE, SEEDS = 3, 8, 0.05, [0, 1]
START = torch.randn(4, 4, generator=torch.Generator().manual_seed(1))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Linear(4, 4), nn.Linear(4, 2)

    def forward(self, x):
        return self.last(self.hidden(x).tanh())

    def hidden(self, x):
        return self.first(x)


class ReassignedWeight(Net):
    def hidden(self, x):
        self.first.weight.data = self.first.weight.data.clamp(-0.4, 0.4)
        return self.first(x)


class ClampedInPlace(Net):
    def hidden(self, x):
        if self.training:
            self.first.weight.data.mul_(0.95)
        return self.first(x)


class ReassignedBuffer(Net):
    def __init__(self):
        super().__init__()
        self.register_buffer("centre", None)

    def hidden(self, x):
        if self.training:
            self.centre = x.mean(0) if self.centre is None else (self.centre + x.mean(0)) / 2
        return self.first(x if self.centre is None else x - self.centre)


class ChangingAttributes(Net):
    def __init__(self):
        super().__init__()
        self.centre, self.sharpness = torch.zeros(4), 1.0

    def hidden(self, x):
        if self.training:
            self.centre, self.sharpness = (self.centre + x.mean(0)) / 2, self.sharpness + 0.1
        return self.sharpness * self.first(x - self.centre)


class Tied(Net):
    def __init__(self):
        super().__init__()
        self.second = nn.Linear(4, 4)
        self.second.weight = self.first.weight

    def hidden(self, x):
        return self.second(self.first(x).tanh())


class OnTheUsersMemory(Net):
    def __init__(self):
        super().__init__()
        self.first.weight = nn.Parameter(START)


class RandomAttributes(Net):
    def __init__(self):
        super().__init__()
        self.register_buffer("mixing", torch.randn(4, 4), persistent=False)
        self.order = torch.randperm(4).tolist()

    def hidden(self, x):
        return self.first(x[:, self.order] @ self.mixing)


class Masked(Net):
    def __init__(self):
        super().__init__()
        self.register_buffer("mask", torch.tensor([0, 0, 0, -torch.inf]))

    def hidden(self, x):
        return self.first(x) + self.mask


class Normalised(Net):
    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.BatchNorm1d(4), nn.utils.parametrizations.weight_norm(nn.Linear(4, 4)))


class CachingForEvaluation(Net):
    """As timm's attention layers do."""

    def __init__(self):
        super().__init__()
        self.cache = {}

    def train(self, mode=True):
        if mode:
            self.cache = {}
        return super().train(mode)

    def hidden(self, x):
        weight = self.first.weight if self.training else self.cache.setdefault("weight", self.first.weight + 0)
        return x @ weight.T


class OwnGenerator(Net):
    def __init__(self):
        super().__init__()
        self.rng = np.random.default_rng(5)

    def hidden(self, x):
        return self.first(x * self.rng.uniform(0.5, 1.5) if self.training else x)


class InitialisedByItsFirstBatch(Net):
    def __init__(self):
        super().__init__()
        self.centre, self.is_ready = nn.Parameter(torch.zeros(4)), False

    def hidden(self, x):
        if not self.is_ready:
            self.centre.data, self.is_ready = x.mean(0), True
        return self.first(x - self.centre)


class ChangingItsInputs(Net):
    def __init__(self):
        super().__init__()
        self.register_buffer("centre", torch.zeros(4))
        self.statistics = [self.centre]

    def hidden(self, x):
        if self.training:
            self.statistics[0].lerp_(x.mean(0), 0.5)
        return self.first(x.sub_(self.centre))


class Frozen(Net):
    def __init__(self):
        super().__init__()
        self.first.requires_grad_(False)


def unfreeze(model, epoch):
    if epoch == 1:
        model.first.requires_grad_(True)


class Unfreezing(Callback):
    def on_train_epoch_start(self, trainer, module):
        unfreeze(module.model, trainer.current_epoch)


class WarmingLoss(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale, self.calls = nn.Parameter(torch.ones(())), 0

    def forward(self, outputs, targets):
        self.calls += 1
        return cross_entropy(self.scale * outputs, targets, label_smoothing=1 / self.calls)


class FadingShift:
    def __init__(self):
        self.shift = 1.0

    def __call__(self, inputs):
        self.shift *= 0.8
        return inputs + self.shift


class OwnForward(TrainingModule):
    def forward(self, inputs):
        return self.model(inputs - 1)


@dataclass(frozen=True)
class Animal:
    make_model: Callable
    loss: Callable | None = None
    augment: Callable | None = None
    module: type | None = None
    callback: type | None = None
    suits_a_graph: bool = False


ZOO = {
    "plain": Animal(Net, suits_a_graph=True),
    "reassigned_weight": Animal(ReassignedWeight),
    "weight_changed_in_place": Animal(ClampedInPlace, suits_a_graph=True),
    "reassigned_buffer": Animal(ReassignedBuffer),
    "changing_attributes": Animal(ChangingAttributes),
    "tied": Animal(Tied, suits_a_graph=True),
    "shared_memory": Animal(OnTheUsersMemory, suits_a_graph=True),
    "random_attributes": Animal(RandomAttributes, suits_a_graph=True),
    "infinite_buffer": Animal(Masked, suits_a_graph=True),
    "normalised": Animal(Normalised, suits_a_graph=True),
    "cache": Animal(CachingForEvaluation, suits_a_graph=True),
    "own_generator": Animal(OwnGenerator),
    "first_batch": Animal(InitialisedByItsFirstBatch),
    "in_place": Animal(ChangingItsInputs, suits_a_graph=True),
    "frozen": Animal(Frozen, suits_a_graph=True),
    "unfrozen": Animal(Frozen, callback=Unfreezing),
    "stateful_loss": Animal(Net, loss=WarmingLoss()),
    "stateful_augment": Animal(Net, augment=FadingShift()),
    "own_forward": Animal(Net, module=OwnForward, suits_a_graph=True),
}


@cache
def reference(name, seed):
    """The averaged model's outputs for the validation and the test rows, after each epoch."""
    animal = ZOO[name]
    torch.manual_seed(seed)
    model = copy.deepcopy(animal.make_model())
    loss, augment = copy.deepcopy((animal.loss or nn.CrossEntropyLoss(), animal.augment or nn.Identity()))
    shift = 1 if animal.module else 0
    optimizer = torch.optim.Adam([*model.parameters(), *loss.parameters()], RATE)
    averaged = dict(model.named_parameters()) | {key: each for key, each in model.named_buffers() if "running" in key}
    means = {key: each.detach().clone() for key, each in averaged.items()}
    outputs, updates = [], 0
    for epoch in range(EPOCHS):
        if animal.callback:
            unfreeze(model, epoch)
        for rows in torch.from_numpy(EpochSampler(40, seed, epochs=EPOCHS).subset(epoch)).split(BATCH_SIZE):
            optimizer.zero_grad()
            loss(model(augment(X[rows]) - shift), Y[rows]).backward()
            optimizer.step()
            updates += 1
            for key, each in averaged.items():
                means[key] += (each.detach() - means[key]) * 9 / (9 + updates)
        twin = copy.deepcopy(model)
        for key, mean in means.items():
            twin.state_dict()[key].copy_(mean)
        outputs.append(twin.eval()(X[40:] - shift).detach())
    return outputs


def train(name, **settings):
    animal = ZOO[name]
    parts = {"loss": animal.loss, "augment": animal.augment, "module": animal.module}
    parts["callbacks"] = [animal.callback] if animal.callback else []
    recipe = {"epochs": EPOCHS, "batch_size": BATCH_SIZE, "lr": RATE, "schedule": "constant", "device": "cpu"}
    study = {"methods": ["vanilla"], "seeds": SEEDS, "validation": VALIDATION, "workers": 0}
    result = easyfirst.compare(animal.make_model, TRAIN, TEST, **parts | recipe | study | settings)
    return result._summary.methods[0].runs


def assert_like_the_reference(name, runs):
    assert [run.seed for run in runs] == SEEDS
    for run in runs:
        for split, rows in ("validation", slice(24)), ("test", slice(24, None)):
            losses = [cross_entropy(outputs[rows], Y[40:][rows]).item() for outputs in reference(name, run.seed)]
            assert run.history[f"{split}_loss"] == pytest.approx(losses, rel=1e-4)


@pytest.mark.parametrize("name", ZOO)
@pytest.mark.parametrize(
    "way", [{}, {"workers": 2}, {"trainer": {"log_every_n_steps": 50}}], ids=["cohort", "workers", "plain_trainer"]
)
def test_training(name, way):
    assert_like_the_reference(name, train(name, **way))


@pytest.mark.parametrize("name", ZOO)
def test_the_graphs_stand_in(name, cuda_stand_in, monkeypatch):
    start = Cohort.__init__

    def wanting_a_graph(cohort, *arguments):
        start(cohort, *arguments)
        cohort.wants_graph = True

    monkeypatch.setattr(Cohort, "__init__", wanting_a_graph)
    assert_like_the_reference(name, train(name))
    assert cuda_stand_in.Stream.called == ZOO[name].suits_a_graph


@pytest.mark.parametrize("name", ZOO)
def test_resuming_and_loading(name, tmp_path, monkeypatch, capsys):
    record_epoch = Recorder.on_train_epoch_end

    def stopping_in_the_last_epoch(recorder, trainer, module):
        if trainer.current_epoch == EPOCHS - 1:
            raise TimeoutError
        record_epoch(recorder, trainer, module)

    monkeypatch.setattr("easyfirst.training.checkpoints.MAX_SHARE", np.inf)  # Every epoch is saved.
    with monkeypatch.context() as patch, pytest.raises(TimeoutError):
        patch.setattr(Recorder, "on_train_epoch_end", stopping_in_the_last_epoch)
        train(name, store=tmp_path)
    runs = train(name, store=tmp_path)
    assert_like_the_reference(name, runs)
    starts_again = name in ("own_generator", "stateful_augment", "reassigned_buffer", "unfrozen")
    assert ("going on from a checkpoint" in capsys.readouterr().out) != starts_again

    animal = ZOO[name]
    loaded = easyfirst.load(tmp_path, seed=1, device="cpu", make_model=animal.make_model, module=animal.module)
    scores = runs[1].history["validation_accuracy"]
    best_epoch = np.flatnonzero(scores == np.max(scores))[-1]
    torch.testing.assert_close(loaded.module(X[40:].clone()), reference(name, 1)[best_epoch], atol=1e-4, rtol=1e-4)
