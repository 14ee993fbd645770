"""Each shortcut equals the plain line in its docstring, whatever the layers are, and runs where it is meant to."""

from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from easyfirst.models.fast.dropout import Dropout
from easyfirst.models.fast.gru import mean_gru_output
from easyfirst.models.fast.padding import lstm_over_tokens, lstm_over_vectors
from easyfirst.models.fast.sums import as_image, convolve_tokens
from easyfirst.models.layers import FrozenEmbedding
from easyfirst.models.nse import NSE
from easyfirst.models.text import BiGRU, BiLSTM, GloveConv

pytestmark = pytest.mark.filterwarnings("ignore:dropout option adds", "ignore:Using padding='same'", "ignore:Full back")

WORDS, WIDTH, STEPS = 5, 4, 9
VECTORS = np.random.default_rng(0).normal(size=(WORDS, WIDTH)) * np.arange(WORDS)[:, None]


class Positioned(nn.Embedding):
    def forward(self, tokens):
        return super().forward(tokens) + torch.arange(tokens.shape[-1])[:, None]


class Offset(nn.Module):
    """Padded places hold the same vector, but each has a gradient of its own."""

    def __init__(self):
        super().__init__()
        self.offsets = nn.Parameter(torch.zeros(4, STEPS, WIDTH))

    def forward(self, x):
        return x + self.offsets[: len(x)]


EMBEDDINGS = {
    "table": lambda: nn.Embedding(WORDS, WIDTH),
    "frozen": lambda: FrozenEmbedding(VECTORS),
    "padding_idx": lambda: nn.Embedding(WORDS, WIDTH, padding_idx=0),
    "max_norm": lambda: nn.Embedding(WORDS, WIDTH, max_norm=0.5),
    "by_frequency": lambda: nn.Embedding(WORDS, WIDTH, scale_grad_by_freq=True),
    "sparse": lambda: nn.Embedding(WORDS, WIDTH, sparse=True),
    "dropout": lambda: nn.Sequential(nn.Embedding(WORDS, WIDTH), nn.Dropout(0.5)),
    "frozen_dropout": lambda: nn.Sequential(FrozenEmbedding(VECTORS), nn.Dropout(0.5)),
    "positions": lambda: Positioned(WORDS, WIDTH),
    "own_gradients": lambda: nn.Sequential(FrozenEmbedding(VECTORS), Offset()),
}


def noisy(value):
    """A tensor, or the first of a tuple, with each element scaled at random."""
    if isinstance(value, tuple):
        return noisy(value[0]), *value[1:]
    return value * torch.rand(value.shape) if value is not None and value.is_floating_point() else value


def tamper(layer, how, stack):
    """Makes calling the layer do more than its class's `forward`."""
    forward = layer.forward
    if how == "subclass":
        layer.__class__ = type("Own", (type(layer),), {"forward": lambda _, x: noisy(forward(x))})
    elif how == "patch":
        layer.forward = lambda x: noisy(forward(x))
    elif how == "hook":
        layer.register_forward_hook(lambda _, inputs, output: noisy(output))
    elif how == "pre_hook":
        layer.register_forward_pre_hook(lambda _, inputs: noisy(inputs))
    elif how == "backward_hook":
        layer.register_full_backward_hook(lambda _, gradients, __: noisy(gradients) if gradients else None)
    elif how == "backward_pre_hook":
        layer.register_full_backward_pre_hook(lambda _, gradients: noisy(gradients))
    elif how == "global_hook":
        register = nn.modules.module.register_module_forward_hook
        stack.enter_context(register(lambda module, _, output: noisy(output) if module is layer else None))


TAMPERINGS = ["subclass", "patch", "hook", "pre_hook", "backward_hook", "backward_pre_hook", "global_hook"]
RECURRENT = {"num_layers": [2, 3], "bidirectional": [False], "bias": [False], "batch_first": [False], "dropout": [0.5]}
CONVOLUTION = {
    "kernel_size": [(1, 1), (1, 2)],
    "padding": [(0, 1), (1, 0), "same", "valid"],
    "stride": [(1, 2)],
    "dilation": [(1, 2)],
    "groups": [2],
    "bias": [False],
    "padding_mode": ["circular"],
}


def recurrent(kind):
    return lambda **options: kind(WIDTH, 3, **{"bidirectional": True, "batch_first": True} | options)


def convolution(**options):
    if options.get("padding") == "same":
        options.pop("stride", None)
    return nn.Sequential(nn.Conv2d(WIDTH, 2, **{"kernel_size": (1, 3)} | options), nn.Tanh())


def plain_lstm(lstm, embed, tokens):
    return lstm(embed(tokens))[0]


# How to build the layer, its unusual options, the shortcut, and the plain line
SHORTCUTS = {
    "gru": (recurrent(nn.GRU), RECURRENT, mean_gru_output, lambda gru, embed, x: gru(embed(x))[0].mean(1)),
    "lstm": (recurrent(nn.LSTM), RECURRENT | {"proj_size": [2]}, lstm_over_tokens, plain_lstm),
    "lstm_vectors": (
        recurrent(nn.LSTM),
        RECURRENT | {"proj_size": [2]},
        lambda lstm, embed, x: lstm_over_vectors(lstm, embed(x)),
        plain_lstm,
    ),
    "convolution": (convolution, CONVOLUTION, convolve_tokens, lambda layers, embed, x: layers(as_image(embed(x)))),
}


def changes_of(name):
    """Every single way of departing from the layers that the shortcut is for."""
    options = [(option, value) for option, values in SHORTCUTS[name][1].items() for value in values]
    tampered = [(part, how) for part in ("tamper_layer", "tamper_first", "tamper_embed") for how in TAMPERINGS]
    return options + tampered + [("embed", kind) for kind in EMBEDDINGS]


def padded_tokens(spans):
    """Each row has words within its span, and padding on either side."""
    places = torch.arange(STEPS)
    present = torch.stack([(left <= places) & (places < STEPS - right) for left, right in spans])
    return torch.randint(WORDS, present.shape, generator=torch.Generator().manual_seed(0)) * present


TOKENS = padded_tokens([(0, 5), (3, 2), (4, 3), (9, 2)])


def outputs_and_gradients(name, function, changes, tokens, second_order=False):
    torch.manual_seed(0)
    options = dict(changes)
    embed = EMBEDDINGS[options.pop("embed", "frozen" if name == "lstm_vectors" else "table")]().double()
    tamperings = [options.pop(part, None) for part in ("tamper_layer", "tamper_first", "tamper_embed")]
    layer = SHORTCUTS[name][0](**options).double()
    parameters = [*layer.parameters(), *embed.parameters()]
    with ExitStack() as stack:
        for part, how in zip([layer, next(layer.children(), layer), embed], tamperings, strict=True):
            tamper(part, how, stack)
        outputs = function(layer, embed, tokens)
        gradients = torch.autograd.grad(outputs, parameters, torch.randn(outputs.shape), create_graph=second_order)
    if second_order:
        gradients = torch.autograd.grad(sum(gradient.square().sum() for gradient in gradients), parameters)
    return outputs, gradients


def assert_same_as_plain(name, changes, tokens, **options):
    ours, plain = (outputs_and_gradients(name, line, changes, tokens, **options) for line in SHORTCUTS[name][2:])
    torch.testing.assert_close(ours, plain, msg=lambda message: f"{changes}: {message}")


@pytest.mark.parametrize("name", SHORTCUTS)
def test_each_single_change_gives_the_plain_outputs_and_gradients(name):
    for change in changes_of(name):
        assert_same_as_plain(name, [change], TOKENS)


@pytest.mark.parametrize("name", SHORTCUTS)
@settings(max_examples=60)
@given(st.data(), st.lists(st.tuples(st.integers(0, STEPS), st.integers(0, STEPS)), min_size=1, max_size=4))
def test_any_options_give_the_plain_outputs_and_gradients(name, data, spans):
    options = {option: st.sampled_from(values) for option, values in SHORTCUTS[name][1].items()}
    changes = list(data.draw(st.fixed_dictionaries({}, optional=options)).items())[: data.draw(st.integers(0, 7))]
    changes += data.draw(st.lists(st.sampled_from(changes_of(name)), max_size=2))
    assert_same_as_plain(name, changes, padded_tokens(spans))


@pytest.mark.parametrize("name", SHORTCUTS)
def test_a_penalty_on_the_gradients_has_the_plain_gradients(name):
    assert_same_as_plain(name, [], TOKENS, second_order=True)


@pytest.mark.parametrize("name", SHORTCUTS)
def test_torch_func_gives_autograds_gradients(name):
    build, _, shortcut, plain = SHORTCUTS[name]
    layer = build().double()
    embed = FrozenEmbedding(VECTORS)

    def gradient(function):
        return torch.func.grad(lambda table: function(layer, lambda x: table[x], TOKENS).sum())(embed.vectors)

    torch.testing.assert_close(gradient(shortcut), gradient(plain))


def test_a_layer_after_the_convolution_may_work_in_place():
    layers = nn.Sequential(nn.Conv2d(WIDTH, 2, (1, 3)), nn.ReLU(inplace=True))
    embed = nn.Embedding(WORDS, WIDTH)
    outputs = convolve_tokens(layers, embed, TOKENS), layers(as_image(embed(TOKENS)))
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), embed.weight) for y in outputs))


@pytest.mark.parametrize(
    ("build", "replaced", "calls"),
    [
        (lambda: BiGRU(WORDS, 2), nn.GRU, 0),
        (lambda: BiLSTM(WORDS, (2, 75), 2), nn.LSTM, 0),
        (lambda: NSE(VECTORS, (2, 75), 2), nn.LSTM, 0),
        (lambda: GloveConv(VECTORS, (2, 75), 2), nn.Conv2d, 2),  # Of its three convolutions
    ],
)
def test_our_own_models_take_the_shortcuts(build, replaced, calls):
    with patch.object(replaced, "forward", autospec=True, side_effect=replaced.forward) as forward:
        build().float()(torch.randint(WORDS, (3, 2, 75)))
    assert forward.call_count == calls


def test_a_changed_lstm_still_runs_under_bfloat16():
    lstm = nn.LSTM(WIDTH, 3, num_layers=2, batch_first=True)
    embed = nn.Sequential(nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WIDTH))
    with torch.autocast("cpu", torch.bfloat16):
        coarse = lstm_over_tokens(lstm, embed, TOKENS)
    torch.testing.assert_close(coarse.float(), plain_lstm(lstm, embed, TOKENS), atol=0.05, rtol=0)


def test_dropout_in_place_changes_its_input():
    x = torch.ones(1000)
    assert Dropout(0.5, inplace=True)(x) is x
    assert set(x.tolist()) == {0, 2}


@pytest.mark.parametrize("view", [lambda x: x[:, ::2], lambda x: x[:1].expand(50, -1), lambda x: x.T, lambda x: x[:0]])
def test_dropout_takes_any_view_and_its_gradient_is_its_mask(view):
    x = view(torch.ones(50, 40, requires_grad=True))
    kept = Dropout(0.5)(x)
    torch.testing.assert_close(torch.autograd.grad(kept.sum(), x)[0], kept)
    assert len(kept.detach().unique(dim=0)) == len(kept) if len(x) else kept.shape == x.shape
