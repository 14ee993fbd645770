"""Rankings by a trained model's loss: st, cvst, tl, cvtl, and their ensembles."""

import numpy as np

from easyfirst.ranking.ensemble import ensemble
from easyfirst.ranking.scorer import Scorer


def single(scorer: Scorer, seeds: list[int], cross_validated: bool) -> np.ndarray:
    """The run with seed i is ranked by member i, so that error bars include the scorer's luck."""
    return scorer.losses(seeds, cross_validated)


def ensembled(scorer: Scorer, members: int, cross_validated: bool) -> np.ndarray:
    return ensemble(list(scorer.losses(range(members), cross_validated)))
