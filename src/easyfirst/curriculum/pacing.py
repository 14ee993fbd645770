"""Pacing: the fraction of the rows that an epoch uses, as a function of (epoch, epochs). Epochs count from 0."""

import math
from collections.abc import Callable, Sequence

from easyfirst.curriculum.errors import SettingError

Pacing = Callable[[int, int], float]

CYCLE = (0.25, 0.5, 1.0, 0.5)
SAWTOOTH = (0.25, 1.0, 0.5, 0.5)
START, UNTIL = 0.2, 0.8  # A growing pacing goes from this fraction to 1, by this point in training.


def full(epoch: int, epochs: int) -> float:
    """Every row, always."""
    return 1.0


def staircase(epoch: int, epochs: int, stages: int = 3) -> float:
    """A third, two thirds, then all of the rows. Spare epochs go to later stages, so the last epoch sees every row."""
    return math.ceil((epoch + 1) * stages / epochs) / stages


def cyclical(epoch: int, epochs: int, fractions: Sequence[float] = CYCLE) -> float:
    """Repeat `fractions`. Accuracy peaks on the first of them, so train for whole cycles and one epoch more."""
    return fractions[epoch % len(fractions)]


def sawtooth(epoch: int, epochs: int, fractions: Sequence[float] = SAWTOOTH) -> float:
    """The cyclical sizes in another order. Accuracy gains most after a full epoch, so both halves come there."""
    return cyclical(epoch, epochs, fractions)


def whole_cycles(epochs: int, fractions: Sequence[float] = CYCLE, share: float = 2 / 3) -> int:
    """How many cyclical epochs come nearest to `share` of the updates in `epochs` full ones, and end on a peak."""
    cycles = max(1, round(epochs * share / sum(fractions)))
    return cycles * len(fractions) + 1


# The six families of Wu et al. (2021).


def linear(epoch: int, epochs: int, start: float = START, until: float = UNTIL) -> float:
    return _grow(epoch, epochs, start, until, lambda t: t)


def root(epoch: int, epochs: int, start: float = START, until: float = UNTIL) -> float:
    return _grow(epoch, epochs, start, until, math.sqrt)


def quadratic(epoch: int, epochs: int, start: float = START, until: float = UNTIL) -> float:
    return _grow(epoch, epochs, start, until, lambda t: t**2)


def exponential(epoch: int, epochs: int, start: float = START, until: float = UNTIL) -> float:
    return _grow(epoch, epochs, start, until, lambda t: math.expm1(10 * t) / math.expm1(10))


def logarithmic(epoch: int, epochs: int, start: float = START, until: float = UNTIL) -> float:
    return _grow(epoch, epochs, start, until, lambda t: 1 + math.log(t + math.exp(-10)) / 10)


def step(epoch: int, epochs: int, start: float = START, until: float = UNTIL) -> float:
    return _grow(epoch, epochs, start, until, math.floor)


def warmup(epoch: int, epochs: int, start: float = 0.05, until: float = UNTIL) -> float:
    """A few rows again and again, and then all of them."""
    return step(epoch, epochs, start, until)


def _grow(epoch: int, epochs: int, start: float, until: float, shape: Callable[[float], float]) -> float:
    """Grow from `start` to 1. `shape` maps the share of time gone to the share of that growth, both from 0 to 1."""
    if not (0 < start <= 1 and 0 < until <= 1):
        raise SettingError(f"start={start} and until={until} must each be a fraction in (0, 1].")
    end = round(until * (epochs - 1), 9)  # So that 0.7 x 10 is epoch 7
    if epoch >= end:
        return 1.0
    return min(1.0, start + (1 - start) * shape(epoch / end))


PACINGS: dict[str, Pacing] = {
    pacing.__name__: pacing
    for pacing in (full, staircase, cyclical, sawtooth, linear, root, quadratic, exponential, logarithmic, step, warmup)
}
