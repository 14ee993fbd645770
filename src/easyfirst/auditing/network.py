"""Held-out scores from a network that is trained on the other folds."""

import math

import numpy as np
from torch import Tensor

from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.messages import InputError
from easyfirst.ranking.scorer import FIRST_SCORER_SEED
from easyfirst.store import Checkpoints
from easyfirst.training.augment import crop_flip
from easyfirst.training.cost import Cost
from easyfirst.training.datamodule import Member
from easyfirst.training.fit import fit
from easyfirst.training.setup import Setup

EPOCHS = 15
LEAST_UPDATES = 300


def enough_epochs(rows: int, batch_size: int) -> int:
    """How long the audit's own networks train. An epoch of few rows has too few updates to learn from."""
    updates_an_epoch = math.ceil(rows / batch_size)
    return max(EPOCHS, math.ceil(LEAST_UPDATES / updates_an_epoch))


def small_shift(images: Tensor) -> Tensor:
    """It keeps a network from learning wrong labels by heart. Nothing is mirrored, since that changes some classes."""
    return crop_flip(images, shift=min(images.shape[2:]) // 16, flip=False)


def network_scores(
    setup: Setup, train: np.ndarray, held: np.ndarray, fold: int, checkpoints: Checkpoints
) -> tuple[np.ndarray, Cost]:
    """The outputs [held row, class] of a network that is trained on the `train` rows, and what it took."""
    assert isinstance(setup.recipe.epochs, int)
    seed = FIRST_SCORER_SEED + fold
    member = Member(setup.build_module(seed), train, EpochSampler(len(train), seed, epochs=setup.recipe.epochs))
    (cost,) = fit(setup, [member], f"Auditing fold {fold + 1}", checkpoints)
    scores = setup.outputs(member.module, held).numpy()
    if not np.isfinite(scores).all():
        checkpoints.clear()
        raise InputError("A model of the audit diverged, so its scores mean nothing. Try a lower optimizer.lr.")
    return scores, cost
