"""On a GPU, and on a CPU with a stand-in that replays recorded operations on the same memory, as a CUDA graph does."""

from contextlib import contextmanager
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch import nn

from easyfirst.component import Component
from easyfirst.models.convnets import Student
from easyfirst.models.nse import NSE
from easyfirst.models.text import BagOfWords, BiGRU, BiLSTM, GloveConv
from easyfirst.training.augment import crop_flip
from easyfirst.training.fast.cohort import Cohort
from easyfirst.training.fast.graph import CohortGraph
from easyfirst.training.module import TrainingModule
from easyfirst.training.schedules import linear_decay

pytestmark = pytest.mark.slow

ROWS = 30  # Three full batches, and a short one
IMAGES = np.random.default_rng(0).integers(256, size=(ROWS, 4, 4, 3), dtype=np.uint8)
TOKENS = np.random.default_rng(0).integers(9, size=(ROWS, 2, 75))
VECTORS = np.random.default_rng(0).normal(size=(9, 4)).astype(np.float32)
student = partial(Student, (3, 4, 4), 2)
TEXT_MODELS = [
    partial(BagOfWords, 9, 2),
    partial(BiGRU, 9, 2),
    partial(BiLSTM, 9, (2, 75), 2),
    partial(GloveConv, VECTORS, (2, 75), 2),
    partial(NSE, VECTORS, (2, 75), 2),
]
ADAM = Component(torch.optim.Adam)
sgd = Component(torch.optim.SGD, {"lr": 0.05})  # Enough for a lost update to show
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    if request.param == "cpu":
        request.getfixturevalue("cuda_stand_in")
    return request.param


@pytest.fixture
def replays(monkeypatch):
    """For each replay, whether the graph took the optimiser's step too."""
    found, replay = [], CohortGraph.replay

    def spy(graph, *batch):
        found.append(all(gradient is None for _, gradient in graph.gradients))
        return replay(graph, *batch)

    monkeypatch.setattr(CohortGraph, "replay", spy)
    return found


@pytest.fixture
def trained(train_members, monkeypatch):
    """Two seeds' weights and histories."""
    start = Cohort.__init__

    def run(graph, build, device, inputs=IMAGES, optimizer=ADAM, **settings):
        def with_or_without_a_graph(cohort, *arguments):
            start(cohort, *arguments)
            cohort.wants_graph = graph

        monkeypatch.setattr(Cohort, "__init__", with_or_without_a_graph)
        runs = train_members([0, 1], build, inputs, epochs=2, device=device, optimizer=optimizer, **settings)
        assert runs[0].cost.updates == 8
        return [(run.weights, torch.tensor(run.history["train_loss"]), run.outputs) for run in runs]

    return run


@pytest.mark.parametrize(
    ("settings", "steps_inside"),
    [
        ({}, True),
        ({"clip": 0.1}, True),
        ({"precision": "bfloat16"}, True),
        ({"average": True}, True),
        ({"schedule": Component(linear_decay)}, False),
        ({"optimizer": Component(torch.optim.RMSprop)}, False),
    ],
)
def test_the_graphed_cohort_equals_the_eager_one(trained, device, replays, settings, steps_inside):
    torch.testing.assert_close(*(trained(graph, student, device, **settings) for graph in (True, False)))
    assert replays == [steps_inside] * 5


@needs_cuda
@pytest.mark.parametrize("build", TEXT_MODELS)
def test_graphed_text_models_equal_eager_ones(trained, replays, build):
    def without_dropout():
        model = build()
        for layer in model.modules():
            if isinstance(layer, nn.Dropout):
                layer.p = 0.0
        return model

    both = (trained(graph, without_dropout, "cuda", TOKENS, sgd) for graph in (True, False))
    torch.testing.assert_close(*both, atol=1e-4, rtol=1e-3)
    assert len(replays) == 5


@needs_cuda
def test_the_compiled_cohort_is_close_to_the_eager_one(trained, replays, capsys):
    both = (trained(graph, student, "cuda", optimizer=sgd, compile_rows=0) for graph in (True, False))
    torch.testing.assert_close(*both, atol=0.02, rtol=0.02)  # TF32's precision
    assert len(replays) == 5 and "without" not in capsys.readouterr().out


@pytest.mark.parametrize(("rows", "tried"), [(2 * 8 * 8, True), (2 * 8 * 8 + 1, False), (None, False)])
def test_only_long_jobs_are_compiled_and_a_failure_keeps_the_graph(
    trained, device, replays, monkeypatch, capsys, rows, tried
):
    monkeypatch.setattr(torch, "compile", lambda *_, **__: Mock(side_effect=RuntimeError("no compiler")))
    trained(True, student, device, compile_rows=rows)
    assert ("without torch.compile: no compiler" in capsys.readouterr().out) == tried and len(replays) == 5


def test_a_model_that_draws_on_the_host_is_not_captured(trained, device, replays, capsys):
    class Drawing(nn.Linear):
        def forward(self, x):
            return super().forward(x.flatten(1) * np.random.rand())

    trained(True, partial(Drawing, 48, 2), device)
    assert not replays and "without a CUDA graph: it draws random numbers" in capsys.readouterr().out


@needs_cuda
def test_a_model_that_waits_for_the_gpu_still_trains(trained, replays):
    class Waiting(nn.Linear):
        def forward(self, x):
            return super().forward(x.flatten(1) / x.max().item())

    torch.testing.assert_close(*(trained(graph, partial(Waiting, 48, 2), "cuda") for graph in (True, False)))
    assert not replays


@pytest.mark.parametrize("reads", [lambda module, _: module.current_epoch, lambda _, index: index % 2])
def test_a_step_that_reads_the_time_is_not_frozen_in_a_graph(trained, device, replays, capsys, reads):
    class Weighing(TrainingModule):
        def training_step(self, batch, batch_index):
            return super().training_step(batch, batch_index) * (1 + 5 * reads(self, batch_index))

    both = (trained(graph, student, device, optimizer=sgd, module=Component(Weighing)) for graph in (True, False))
    torch.testing.assert_close(*both)
    assert not replays and "without a CUDA graph" in capsys.readouterr().out


@needs_cuda
@pytest.mark.parametrize(("dropout", "augment"), [(0.5, None), (0.0, Component(crop_flip))])
def test_each_replay_draws_its_own_dropout_and_augmentation(trained, monkeypatch, dropout, augment):
    losses, replay = [], CohortGraph.replay

    def on_the_first_batch(graph, *_):
        results = replay(graph, graph.inputs, graph.targets)
        losses.append(results[0].output.item())
        return results

    def build():
        return nn.Sequential(nn.Flatten(), nn.Dropout(dropout), nn.Linear(48, 2))

    monkeypatch.setattr(CohortGraph, "replay", on_the_first_batch)
    trained(True, build, "cuda", optimizer=sgd.with_settings(lr=0.0), augment=augment)
    assert len(set(losses)) == 5


def test_no_gradient_node_of_an_earlier_step_lives_on_into_the_capture(trained, cuda_stand_in, monkeypatch):
    """Such a node belongs to the stream that it was born on, and using it would break a capture on a GPU."""
    births, capturing = [], []

    class Noting(TrainingModule):
        def training_step(self, batch, batch_index):
            loss = super().training_step(batch, batch_index)
            node = torch.autograd.graph.get_gradient_edge(self.model.weight).node
            note(node)
            return loss

    def note(node):
        born_in_capture = node.metadata.setdefault("in_capture", bool(capturing))
        if capturing:
            births.append(born_in_capture)

    @contextmanager
    def capture(graph):
        capturing.append(True)
        with graph.capturing():
            yield
        capturing.clear()

    cuda_stand_in.graph = capture
    trained(True, partial(nn.Linear, 48, 2), "cpu", IMAGES.reshape(ROWS, -1) / 255, module=Component(Noting))
    assert births == [True, True]


def test_training_goes_on_where_a_capture_fails(trained, cuda_stand_in, replays, capsys):
    @contextmanager
    def breaking_off(graph):
        with graph.capturing():
            yield
        raise RuntimeError("operation failed during capture")

    cuda_stand_in.graph = breaking_off
    torch.testing.assert_close(*(trained(graph, student, "cpu") for graph in (True, False)))
    assert not replays and "without a CUDA graph: operation failed" in capsys.readouterr().out
    cuda_stand_in.set_stream.assert_called_once_with(cuda_stand_in.current_stream())


@pytest.mark.parametrize("build", TEXT_MODELS)
def test_the_text_models_steps_are_seen_to_suit_a_graph(trained, monkeypatch, build):
    monkeypatch.setattr("easyfirst.training.fast.cohort.capture", asked := Mock(return_value=None))
    trained(True, build, "cpu", TOKENS, sgd)
    asked.assert_called_once()
