"""Held-out scores from a network that is trained on the other folds."""

import numpy as np

from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.messages import InputError
from easyfirst.ranking.scorer import FIRST_SCORER_SEED
from easyfirst.store import Checkpoints
from easyfirst.training.cost import Cost
from easyfirst.training.datamodule import Member
from easyfirst.training.fit import fit
from easyfirst.training.setup import Setup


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
