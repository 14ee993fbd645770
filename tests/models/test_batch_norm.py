from copy import deepcopy

import pytest
import torch
from torch.optim.swa_utils import update_bn

from easyfirst.models.layers import BatchNorm

BATCH = 5 + 3 * torch.randn(64, 2, generator=torch.Generator().manual_seed(0))
NORMALISED = (BATCH - BATCH.mean(0)) / (BATCH.var(0) + 1e-3).sqrt()


def assert_knows_the_batch(layer):
    torch.testing.assert_close(layer.eval()(BATCH), NORMALISED, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("momentum", [0.01, 0.1, None])
@pytest.mark.parametrize("updates", [1, 5, 400])
def test_it_forgets_its_starting_values(updates, momentum):
    layer = BatchNorm(2)
    layer.momentum = momentum
    for _ in range(updates):
        layer(BATCH)
    assert_knows_the_batch(layer)


def test_before_any_update_it_uses_its_starting_values():
    torch.testing.assert_close(BatchNorm(2).eval()(BATCH), BATCH / 1.001**0.5)


@pytest.mark.parametrize("updates", [3, 200])
def test_an_average_of_its_states_forgets_them_too(updates):
    layer = BatchNorm(2)
    average = deepcopy(layer)
    for _ in range(updates):
        layer(BATCH)
        for averaged, latest in zip(average.buffers(), layer.buffers(), strict=True):
            if latest.is_floating_point():
                averaged.lerp_(latest, 0.05)
            else:
                averaged.copy_(latest)
    assert_knows_the_batch(average)


def test_its_statistics_can_be_measured_afresh():
    layer = BatchNorm(2)
    layer(-BATCH)
    update_bn([BATCH], layer)
    assert_knows_the_batch(layer)
    layer.reset_running_stats()
    layer.train()(BATCH)
    assert_knows_the_batch(layer)


def test_the_share_is_saved_with_the_statistics():
    layer = BatchNorm(2)
    layer(BATCH)
    loaded = BatchNorm(2)
    loaded.load_state_dict(layer.state_dict())
    assert_knows_the_batch(loaded)
