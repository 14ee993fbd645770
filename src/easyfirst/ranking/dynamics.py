"""Rankings from how training went for each row. They all read one record, and are means over its members."""

from typing import NamedTuple

import numpy as np

from easyfirst.messages import InputError

TINY = 1e-7  # Keeps a difficulty above zero, so that PCL can weigh a row by its reciprocal


class Dynamics(NamedTuple):
    """What a model made of each row as it came to train on it. Each is [member, epoch, row].

    The comments are for one class a row. `Task.observe` computes them for each task.
    """

    error_chance: np.ndarray  # 1 minus the true class's probability, which float32 would round to 1
    margin: np.ndarray  # The true logit minus the largest other
    error: np.ndarray  # The norm of softmax minus one-hot

    @property
    def correct(self) -> np.ndarray:
        return self.margin > 0


def el2n(dynamics: Dynamics, at: float = 0.2) -> np.ndarray:
    """Paul et al. (2021): the error's norm, in the first epoch to start `at` this share of the way through or later."""
    if not (isinstance(at, int | float) and 0 <= at <= 1):
        raise InputError(f"ranking.at={at} must be a share of the scorer's epochs, from 0 to 1.")
    epochs = dynamics.error.shape[1]
    return dynamics.error[:, min(int(np.ceil(round(at * epochs, 9))), epochs - 1)].mean(0).clip(TINY)


def forgetting(dynamics: Dynamics) -> np.ndarray:
    """Toneva et al. (2019): how often a row turns from right to wrong. One that is never right counts every epoch."""
    correct = dynamics.correct
    turns = (correct[:, :-1] & ~correct[:, 1:]).sum(1)
    return np.where(correct.any(1), turns, correct.shape[1]).mean(0)


def aum(dynamics: Dynamics) -> np.ndarray:
    """Pleiss et al. (2020): the mean margin, negated."""
    return -dynamics.margin.mean((0, 1), np.float64)


def first_learned(dynamics: Dynamics) -> np.ndarray:
    """Wu et al. (2021): the first epoch, counting from 1, from which a row stays right; one past the last if none."""
    stays = np.logical_and.accumulate(dynamics.correct[:, ::-1], axis=1)
    return (stays.shape[1] + 1 - stays.sum(1)).mean(0)


def data_map(dynamics: Dynamics, by: str = "confidence") -> np.ndarray:
    """Swayamdipta et al. (2020): 1 minus the confidence, or the variability."""
    if by not in ("confidence", "variability"):
        raise InputError(f"There is no ranking.by={by}. Choose confidence or variability.")
    confidence, variability, _ = map_coordinates(dynamics)
    return (1 - confidence if by == "confidence" else variability).clip(TINY)


def map_coordinates(dynamics: Dynamics) -> np.ndarray:
    """[confidence, variability, correctness]: over the epochs, the true class's mean probability, its standard
    deviation, and the share right."""
    error_chance = dynamics.error_chance
    return np.stack(
        [1 - error_chance.mean((0, 1), np.float64), error_chance.std(1).mean(0), dynamics.correct.mean((0, 1))]
    )
