"""The plan of `seeds=auto`: when to look at the results, and when more seeds would be wasted."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from easyfirst.messages import InputError
from easyfirst.statistics.estimates import Estimate, Variance
from easyfirst.statistics.verdicts import Rules

LOOKS = (4, 7, 10)  # The numbers of seeds at which the results are judged.
HOPE = 0.1  # A pair stops early when the chance of reaching a verdict by the last look seems under this.
MAX_SEED = 500_000_000  # Scorers' seeds are made from these, and must stay below 2**32.


def checked_seeds(seeds: Any) -> list[int]:
    listed = list(seeds) if isinstance(seeds, list | tuple | range | np.ndarray) else []
    are_whole = all(isinstance(seed, int | np.integer) and not isinstance(seed, bool) for seed in listed)
    if not listed or not are_whole or not 0 <= min(listed) <= max(listed) <= MAX_SEED:
        raise InputError(f"seeds={seeds} must list whole numbers from 0 to 500 million, such as seeds=[0,1,2].")
    return list(dict.fromkeys(map(int, listed)))


def are_whole_turns(seeds: Sequence[int], folds: int) -> bool:
    return len(seeds) == folds * len({seed // folds for seed in seeds})


def seed_stages(seeds: Any, folds: int = 1) -> tuple[tuple[int, ...], list[Sequence[int]]]:
    """The looks that "auto" plans, and the seeds of each. A list of seeds is one stage, and has no looks.

    The seeds take whole turns at any folds.

    >>> seed_stages("auto", folds=5)
    ((5, 10), [range(0, 5), range(0, 10)])
    """
    if isinstance(seeds, str) and seeds == "auto":
        looks: tuple[int, ...] = LOOKS
        if folds > 1:
            looks = tuple(sorted({folds * math.ceil(look / folds) for look in (LOOKS[0], LOOKS[-1])}))
        return looks, [range(look) for look in looks]
    listed = checked_seeds(seeds)
    if not are_whole_turns(listed, folds):
        raise InputError(
            f"With folds={folds}, the seeds take turns at the folds, so list whole turns, such as "
            f"seeds={list(range(folds))}. Or leave seeds= out."
        )
    return (), [sorted(listed) if folds > 1 else listed]


def is_futile(estimate: Estimate, rules: Rules, more_seeds: int) -> bool:
    """Whether the seeds still to come are unlikely to move the mean to where it would get a verdict."""
    seed = estimate.seed_variance
    final_seeds = estimate.seeds + more_seeds
    final_freedom = seed.freedom * (final_seeds - 1) / (estimate.seeds - 1)
    final = replace(estimate, seeds=final_seeds, seed_variance=Variance(seed.value, final_freedom))

    drift = math.sqrt(seed.value / estimate.seeds - seed.value / final_seeds)
    reach = stdtrit(seed.freedom, 1 - HOPE) * drift
    size = abs(estimate.mean)
    if size + reach > final.half_width(rules.alpha):
        return False
    if rules.margin is None:
        return True
    nearest_to_zero = max(0.0, size - reach)
    return bool(nearest_to_zero + final.half_width(rules.equivalence_alpha) >= rules.margin)
