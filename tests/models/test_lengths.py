"""A transformer gives the same outputs and gradients in groups as on the whole padded batch, from fewer tokens."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from easyfirst.models.fast.padding import GROUP_COST, group_sizes
from easyfirst.models.pretrained import Transformer

LENGTHS = torch.tensor([3, 100, 4, 40, 2, 5, 38, 3, 4, 41])
SEPARATOR = 2
SIZES = {"vocab_size": 20, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.5}


def texts():
    """Each ends with the separator, and is padded with -1."""
    places = torch.arange(110)
    tokens = torch.randint(3, 20, (len(LENGTHS), len(places)), generator=torch.Generator().manual_seed(0))
    tokens[places == LENGTHS[:, None] - 1] = SEPARATOR
    return tokens.where(places < LENGTHS[:, None], -1)


def saved_model(family, folder):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, pad_token_id=1, **SIZES)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "gpt2"])
def test_groups_give_the_padded_batchs_outputs_and_gradients(family, tmp_path):
    model = Transformer(saved_model(family, tmp_path), num_classes=3).double().eval()
    tokens = texts()
    plain = model.network(tokens.where(tokens >= 0, 1), attention_mask=(tokens >= 0).long()).logits
    shapes = []
    model.network.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    ours = model(tokens)
    assert shapes == [(6, 5), (3, 41), (1, 100)]
    torch.testing.assert_close(ours, plain)
    weights = torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(y, list(model.parameters()), weights) for y in (ours, plain)))


@given(st.lists(st.integers(0, 512), min_size=1, max_size=64))
def test_the_groups_hold_every_row_and_never_cost_more_than_one_group(lengths):
    lengths = torch.tensor(sorted(lengths))
    groups = lengths.split(group_sizes(lengths))
    cost = sum(GROUP_COST + len(group) * group.max() for group in groups)
    assert cost <= GROUP_COST + len(lengths) * lengths.max()
