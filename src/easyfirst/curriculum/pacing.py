"""Pacing: the fraction of the rows that an epoch uses, as a function of (epoch, epochs). Epochs count from 0."""

from collections.abc import Callable, Sequence

Pacing = Callable[[int, int], float]

CYCLE = (0.25, 0.5, 1.0, 0.5)


def full(epoch: int, epochs: int) -> float:
    """Every row, always."""
    return 1.0


def staircase(epoch: int, epochs: int, stages: int = 3) -> float:
    """A third, two thirds, then all of the rows. Spare epochs go to later stages, so the last epoch sees every row."""
    return -(-(epoch + 1) * stages // epochs) / stages


def cyclical(epoch: int, epochs: int, fractions: Sequence[float] = CYCLE) -> float:
    """Repeat `fractions`. Accuracy peaks on the first of them, so train for whole cycles and one epoch more."""
    return fractions[epoch % len(fractions)]


def whole_cycles(epochs: int, fractions: Sequence[float] = CYCLE, share: float = 2 / 3) -> int:
    """How many cyclical epochs come nearest to `share` of the updates in `epochs` full ones, and end on a peak."""
    return len(fractions) * max(1, round(epochs * share / sum(fractions))) + 1


PACINGS: dict[str, Pacing] = {"full": full, "staircase": staircase, "cyclical": cyclical}
