"""`ImageLayers` equals `nn.Sequential`, whatever its layers are. Only float32 and bfloat16 go through oneDNN."""

from copy import deepcopy
from unittest.mock import patch

import pytest
import torch
from benchmarks.plain import Plain
from torch import nn
from torch.func import functional_call

from easyfirst.models.convnets import Student, Teacher
from easyfirst.models.fast import onednn_has_type
from easyfirst.models.fast.onednn import ImageLayers
from easyfirst.models.layers import BatchNorm

IMAGES = torch.rand(6, 2, 9, 11, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def as_if_the_shortcut_paid(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")


def hooked(layer):
    layer.register_forward_hook(lambda _, inputs, output: output.flip(1))
    return layer


def changed(layer, **attributes):
    for name, value in attributes.items():
        setattr(layer, name, value)
    return layer


CHANGES = {  # A place among the usual layers, and the layer to put there
    "none": (3, nn.ReLU),
    "in_place": (3, lambda: nn.ReLU(inplace=True)),
    "unknown": (3, nn.Tanh),
    "hook": (3, lambda: hooked(nn.ReLU())),
    "no_bias": (0, lambda: nn.Conv2d(2, 4, 3, bias=False)),
    "strided": (0, lambda: nn.Conv2d(2, 4, (2, 3), stride=(1, 2), padding=(2, 1), dilation=(2, 1))),
    "same": (0, lambda: nn.Conv2d(2, 4, 3, padding="same")),
    "circular": (0, lambda: nn.Conv2d(2, 4, 3, padding=1, padding_mode="circular")),
    "groups": (0, lambda: nn.Conv2d(2, 4, 3, groups=2)),
    "frozen": (0, lambda: nn.Conv2d(2, 4, 3).requires_grad_(False)),
    "fixed_statistics": (1, lambda: BatchNorm(4).eval()),
    "plain_mean": (1, lambda: changed(BatchNorm(4), momentum=None)),
    "untracked": (1, lambda: changed(BatchNorm(4), track_running_stats=False)),
    "no_scale": (1, lambda: changed(BatchNorm(4), weight=None, bias=None)),
    "overlapping": (2, lambda: nn.MaxPool2d(3, stride=(1, 2))),
    "padded_pool": (2, lambda: nn.MaxPool2d(3, 2, padding=1, ceil_mode=True)),
    "dilated_pool": (2, lambda: nn.MaxPool2d(2, dilation=2)),
}


def ours_and_plain(change="none"):
    torch.manual_seed(0)
    layers = [nn.Conv2d(2, 4, 3), BatchNorm(4), nn.MaxPool2d(2), nn.ReLU(), nn.Conv2d(4, 3, 2), nn.Flatten()]
    nn.init.normal_(layers[1].weight)
    place, build = CHANGES[change]
    layers[place] = build()
    return ImageLayers(*layers), nn.Sequential(*deepcopy(layers))


def train_then_predict(model, images, second_order=False):
    images = images.clone().requires_grad_()
    sources = [images, *(each for each in model.parameters() if each.requires_grad)]
    outputs = model(images)
    gradients = torch.autograd.grad(outputs.sin().mean(), sources, create_graph=second_order)
    if second_order:
        gradients = torch.autograd.grad(sum(each.square().sum() for each in gradients), sources)
    with torch.no_grad():
        return outputs, gradients, list(model.buffers()), model.eval()(images)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("second_order", [False, True])
def test_outputs_gradients_and_statistics_are_the_plain_ones(change, second_order):
    ours, plain = (train_then_predict(model, IMAGES, second_order) for model in ours_and_plain(change))
    # A bias before batch norm has a gradient of zero, which is all rounding error. Second derivatives enlarge that.
    torch.testing.assert_close(ours, plain, atol=2e-4 if second_order else 1e-5, rtol=1e-4)


@pytest.mark.parametrize("family", [Student, Teacher])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_the_image_models_equal_the_plain_ones(family, layout):
    torch.manual_seed(0)
    model = family(IMAGES.shape[1:], 3)
    for layer in model.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = 0
    plain = train_then_predict(Plain(deepcopy(model)), IMAGES)
    ours = train_then_predict(model.to(memory_format=layout), IMAGES.contiguous(memory_format=layout))
    torch.testing.assert_close(ours, plain, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("second_order", [False, True])
def test_bfloat16_is_close_to_float32(second_order):
    ours, plain = ours_and_plain("overlapping")
    with torch.autocast("cpu", torch.bfloat16):
        coarse = ours(IMAGES)
    assert coarse.dtype == torch.bfloat16
    gradients = [
        torch.autograd.grad(outputs.sum(), model[0].weight, create_graph=second_order)[0].flatten()
        for model, outputs in [(ours, coarse), (plain, plain(IMAGES))]
    ]
    assert torch.cosine_similarity(*gradients, dim=0) > 0.98


def test_a_gradient_passes_through_a_step_of_training():
    """As in meta-learning, where the layers run on weights that are not their own."""

    def gradient(model):
        weights = dict(model.named_parameters())
        for _ in range(2):
            loss = functional_call(model, weights, IMAGES).sin().mean()
            slopes = torch.autograd.grad(loss, list(weights.values()), create_graph=True)
            weights = {name: weights[name] - slope for name, slope in zip(weights, slopes, strict=True)}
        return torch.autograd.grad(functional_call(model, weights, IMAGES).sin().mean(), list(model.parameters()))

    torch.testing.assert_close(*map(gradient, ours_and_plain()), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("broken", ["images", "weights"])
def test_a_value_that_is_not_a_number_reaches_the_outputs(broken):
    """Otherwise a run that has diverged would go unnoticed."""
    model, _ = ours_and_plain()
    images = IMAGES.clone()
    values = images if broken == "images" else model[0].weight.detach()
    values[0, 0, 0, 0] = torch.nan
    assert model(images).isnan().any()


@pytest.mark.skipif(not onednn_has_type(torch.float32), reason="oneDNN cannot train on this processor")
@pytest.mark.parametrize("family", [Student, Teacher])
def test_our_own_models_take_the_shortcut(family):
    with patch.object(nn.Conv2d, "forward", side_effect=AssertionError):
        train_then_predict(family(IMAGES.shape[1:], 3), IMAGES)
