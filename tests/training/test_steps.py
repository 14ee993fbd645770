"""Pacing by step, under easyfirst's own `fit`."""

import numpy as np
import pytest
import torch

from easyfirst.curriculum.steps import StepSampler
from easyfirst.data.batches import ArrayRows


@pytest.mark.parametrize("flags", [{}, {"gradient_clip_val": 5.0}], ids=["cohort", "plain_trainer"])
@pytest.mark.parametrize(("epochs", "updates"), [(1, 6), (2, 9)])
def test_a_run_of_few_epochs_is_still_a_curriculum(train_members, monkeypatch, flags, epochs, updates):
    drawn, batches = [], ArrayRows.batches

    def recording(self, rows, size, *rest):
        if size == 8 and rest:  # Only the training inputs are read with seeds.
            drawn.extend(np.atleast_2d(rows))
        return batches(self, rows, size, *rest)

    def sampler(seed):
        return StepSampler(np.arange(1, 49), pacing="staircase", seed=seed, epochs=epochs, paced_epochs=updates / 6)

    monkeypatch.setattr(ArrayRows, "batches", recording)
    inputs = np.random.default_rng(0).normal(size=(48, 3)).astype(np.float32)
    options = {"samplers": [sampler(0), sampler(1)], "max_updates": updates, "trainer": flags}
    runs = train_members([0, 1], lambda: torch.nn.Linear(3, 2), inputs, epochs, **options)

    assert [run.cost.updates for run in runs] == [updates, updates]
    wanted = [sampler(seed).subset(epoch).tolist() for seed in range(2) for epoch in range(epochs)]
    assert sorted(rows.tolist() for rows in drawn if len(rows) == 48) == sorted(wanted)
    thirds = np.split(np.concatenate(wanted[:epochs])[: updates * 8], 3)
    assert thirds[0].max() == 15 and thirds[1].max() == 31 and thirds[2].max() > 31
