import numpy as np
import pytest
import torch
from benchmarks.plain import Plain
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from easyfirst.models.convnets import Student, Teacher
from easyfirst.models.fast.dropout import Dropout
from easyfirst.models.nse import NSE
from easyfirst.models.text import BagOfWords, BiGRU, BiLSTM, GloveConv

IMAGES = torch.rand(2, 3, 32, 32)


@pytest.mark.parametrize(
    ("build", "inputs", "parameters", "classes"),
    [
        (lambda: Student((3, 32, 32), 10), IMAGES, 123_018, 10),
        (lambda: Teacher((3, 32, 32), 10), IMAGES, 551_722, 10),
        (lambda: GloveConv(np.ones((20_000, 100), np.float32), (200,), 20), torch.ones(2, 200).long(), 247_316, 20),
        (lambda: BagOfWords(10_000, 46), torch.ones(2, 1).long(), 647_214, 46),
        (lambda: BiGRU(10_000, 2), torch.ones(2, 100).long(), 141_950, 2),
        (lambda: BiLSTM(49_536, (350,), 5), torch.ones(2, 350).long(), 2_312_485, 5),
    ],
)
def test_sizes_are_the_papers(build, inputs, parameters, classes):
    model = build()
    assert sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad) == parameters
    assert model(inputs).shape == (2, classes)


@pytest.mark.parametrize("family", [Student, Teacher])
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 8, 8), (3, 17, 41), (1, 28, 28)])
def test_image_models_take_any_size(family, shape):
    assert family(shape, 4)(torch.rand(2, *shape)).shape == (2, 4)


def test_weights_start_as_in_keras():
    model = BiLSTM(1000, (20,), 2)
    dense, recurrent = model.layers[4], model.lstm.weight_hh_l0
    assert dense.weight.abs().max().item() == pytest.approx((6 / sum(dense.weight.shape)) ** 0.5, rel=0.01)
    assert model.embed.weight.abs().max().item() == pytest.approx(0.05, rel=0.01) and not dense.bias.any()
    torch.testing.assert_close(recurrent.T @ recurrent, torch.eye(76))


VECTORS = np.random.default_rng(0).normal(size=(6, 4)) * np.arange(6)[:, None]
TEXT_MODELS = {
    "bag": lambda _: BagOfWords(6, 3),
    "gru": lambda _: BiGRU(6, 3),
    "lstm": lambda shape: BiLSTM(6, shape, 3),
    "glove_conv": lambda shape: GloveConv(VECTORS, shape, 3),
    "nse": lambda shape: NSE(VECTORS, shape, 3),
}


def assert_same_as_plain(model, inputs):
    torch.manual_seed(0)
    for parameter in (parameters := [each for each in model.double().eval().parameters() if each.requires_grad]):
        nn.init.normal_(parameter, std=0.2)
    ours, theirs = model(inputs), Plain(model).eval()(inputs)
    torch.testing.assert_close(ours, theirs)
    weights = torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(y, parameters, weights) for y in (ours, theirs)))


@pytest.mark.parametrize("name", TEXT_MODELS)
@settings(max_examples=12)
@given(st.lists(st.tuples(*[st.integers(0, 20)] * 2), min_size=1, max_size=5), st.integers(4, 20))
def test_text_models_have_the_plain_layers_outputs_and_gradients(name, spans, length):
    """Each row has words within its span, and padding on either side."""
    if name == "glove_conv":
        length += GloveConv.SHORTEST
    tokens, places = np.random.default_rng(0).integers(6, size=(len(spans), length)), np.arange(length)
    tokens *= np.array([(start <= places) & (places < length - end) for start, end in spans])
    if name == "bag":
        tokens = np.array([np.arange(6) * np.isin(np.arange(6), row) for row in tokens])
    tokens = np.stack([tokens, tokens[::-1]], 1) if name == "nse" else tokens
    assert_same_as_plain(TEXT_MODELS[name](tokens.shape[1:]), torch.from_numpy(tokens))


@pytest.mark.parametrize("tokens", [[[3]], [[0, 0]], [[1, 2, 3], [4, 0, 0]], [[1, 0, 2, 0, 0, 0], [3, 0, 0, 0, 0, 0]]])
def test_the_gru_takes_short_rows_and_holes(tokens):
    assert_same_as_plain(BiGRU(5, 2), torch.tensor(tokens))


def test_the_compact_bag_equals_a_dense_layer_on_the_binary_bag():
    model = BagOfWords(6, 3)
    dense = torch.tensor([[0.0, 1, 0, 0, 1, 1], [0, 0, 0, 0, 0, 0]])
    torch.testing.assert_close(
        model(torch.tensor([[1, 4, 5], [0, 0, 0]])), model.layers(dense @ model.weight + model.bias)
    )


def test_the_lstm_has_pytorchs_gradients_in_float32_too():
    """Only float32 goes through oneDNN."""
    torch.manual_seed(0)
    model = BiLSTM(6, (20,), 3).eval()
    tokens = torch.randint(1, 6, (5, 20)) * (torch.arange(20) < torch.tensor([[0], [3], [9], [9], [20]]))
    parameters = [each for each in model.parameters() if each.requires_grad]
    outputs = model(tokens), Plain(model).eval()(tokens)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), parameters) for y in outputs))


def test_the_student_equals_one_with_relu_before_pooling():
    assert_same_as_plain(Student((3, 32, 32), 2), IMAGES.double())


@pytest.mark.parametrize("p", [0.0, 0.3, 0.5, 1.0])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(p, layout):
    torch.manual_seed(0)
    ones = torch.ones(101, 7, 15, 15).contiguous(memory_format=layout)
    kept, again = Dropout(p)(ones), Dropout(p)(ones)
    assert (kept == 0).float().mean().item() == pytest.approx(p, abs=0.005) and kept.stride() == ones.stride()
    assert kept.mean().item() == pytest.approx(float(p < 1), abs=0.01) and Dropout(p).eval()(ones).equal(ones)
    for other in again, *(kept.roll(1, axis) for axis in range(4)):
        assert (kept + other == 0).float().mean().item() == pytest.approx(p**2, abs=0.005)


@pytest.mark.parametrize("name", TEXT_MODELS)
def test_text_models_train_in_bfloat16(name):
    tokens = torch.randint(6, (3, 2, 75), generator=torch.Generator().manual_seed(0))
    torch.manual_seed(0)
    model = TEXT_MODELS[name]((2, 75)).float()
    with torch.autocast("cpu", torch.bfloat16):
        coarse = model.eval()(tokens)
    exact = model(tokens)
    torch.testing.assert_close(coarse.float(), exact, atol=0.3, rtol=0.1)
    parameters = [each for each in model.parameters() if each.requires_grad]
    for ours, theirs in zip(*(torch.autograd.grad(y.sum(), parameters) for y in (coarse, exact)), strict=True):
        assert (ours - theirs).norm() <= 0.5 * theirs.norm()
