import numpy as np
import pytest
import torch
from torch import nn

from easyfirst.models.convnets import Student, Teacher
from easyfirst.models.keras import BatchNorm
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


@pytest.mark.parametrize("updates", [1, 5, 400])
def test_batch_norm_forgets_its_starting_values(updates):
    batch, layer = 5 + 3 * torch.randn(64, 2, generator=torch.Generator().manual_seed(0)), BatchNorm(2)
    for _ in range(updates):
        layer(batch)
    expected = (batch - batch.mean(0)) / (batch.var(0) + 1e-3).sqrt()
    torch.testing.assert_close(layer.eval()(batch), expected, atol=1e-3, rtol=1e-3)


def test_weights_start_as_in_keras():
    model = BiLSTM(1000, (20,), 2)
    dense, recurrent = model.layers[4], model.lstm.weight_hh_l0
    assert dense.weight.abs().max().item() == pytest.approx((6 / sum(dense.weight.shape)) ** 0.5, rel=0.01)
    assert model.embed.weight.abs().max().item() == pytest.approx(0.05, rel=0.01) and not dense.bias.any()
    torch.testing.assert_close(recurrent.T @ recurrent, torch.eye(76))


def test_the_compact_bag_equals_a_dense_layer_on_the_binary_bag():
    model = BagOfWords(6, 3)
    dense = torch.tensor([[0.0, 1, 0, 0, 1, 1], [0, 0, 0, 0, 0, 0]])
    torch.testing.assert_close(
        model(torch.tensor([[1, 4, 5], [0, 0, 0]])), model.layers(dense @ model.weight + model.bias)
    )


@pytest.mark.parametrize("tokens", [[[3]], [[0, 0]], [[1, 2, 3], [4, 0, 0]], [[1, 0, 2, 0, 0, 0], [3, 0, 0, 0, 0, 0]]])
def test_the_fast_gru_has_pytorchs_outputs_and_gradients(tokens):
    model, tokens = BiGRU(5, 2).double().eval(), torch.tensor(tokens)
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=0.3)
    ours, theirs = model(tokens), model.layers(model.gru(model.embed(tokens))[0].mean(1))
    torch.testing.assert_close(ours, theirs)
    weights = torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(y, list(model.parameters()), weights) for y in (ours, theirs)))
