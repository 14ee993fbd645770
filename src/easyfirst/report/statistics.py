"""How sure we can be of a difference. docs/statistics.md gives the reasoning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import chdtri, stdtr, stdtrit

ALPHA, POWER = 0.05, 0.8


@dataclass(frozen=True)
class Estimate:
    """A mean, with a standard error that counts the luck of both the seeds and the test rows."""

    mean: float
    error: float  # NaN with one seed
    freedom: float

    @classmethod
    def of(cls, table: np.ndarray) -> Self:
        """From a [seed, test row] table, by its two-way analysis of variance and Satterthwaite's freedom."""
        table = np.asarray(table, np.float64)
        (seeds, rows), mean = table.shape, float(table.mean())
        if seeds < 2 or rows < 2:
            return cls(mean, np.nan, np.nan)
        by_seed, by_row = table.mean(1, keepdims=True), table.mean(0, keepdims=True)
        freedoms = np.array([seeds - 1, rows - 1, (seeds - 1) * (rows - 1)])
        effects = by_seed - mean, by_row - mean, table - by_seed - by_row + mean
        squares = np.array([table.size * np.mean(effect**2) for effect in effects]) / freedoms
        if squares[1] <= squares[2]:  # The rows' share cannot be negative.
            source = 0 if squares[0] > 1e-9 * squares[2] else 2  # Seeds that tie by chance do not make us certain.
            return cls(mean, float(np.sqrt(squares[source] / table.size)), int(freedoms[source]))
        error = np.sqrt((squares[0] + squares[1] - squares[2]) / table.size)
        # Seeds that agree by luck would also claim more freedom: with five, up to 9% of null studies then make a
        # claim. So the freedom is worked out with the seeds' mean square at its upper 90% bound, starting from the
        # residual's if that is more: the seeds' expectation includes it.
        squares[0] = max(squares[0], squares[2]) * freedoms[0] / chdtri(freedoms[0], 0.9)
        freedom = (squares[0] + squares[1] - squares[2]) ** 2 / (squares**2 / freedoms).sum()
        return cls(mean, float(error), max(1.0, freedom))

    @classmethod
    def paired(cls, method: Mapping[int, np.ndarray], baseline: Mapping[int, np.ndarray], step: float = 0) -> Self:
        """The difference of two methods' figures for each test row, by seed, over the seeds that both have.

        `step` is what one row can differ by, for a figure that is all or nothing.
        """
        shared = np.array([method[seed] - baseline[seed] for seed in method if seed in baseline])
        estimate = cls.of(shared) if len(shared) else cls(np.nan, np.nan, np.nan)
        if estimate.error == 0 and step:  # N rows that never differ rule out only more than 3 in N.
            return cls(estimate.mean, 1.5 * step / shared.shape[1], shared.shape[1] - 1)
        return estimate

    @property
    def interval(self) -> tuple[float, float]:
        margin = stdtrit(self.freedom, 1 - ALPHA / 2) * self.error
        return self.mean - margin, self.mean + margin

    @property
    def p(self) -> float:
        """Two-sided, against a true mean of zero."""
        if self.error == 0:
            return float(self.mean == 0)
        return float(2 * stdtr(self.freedom, -abs(self.mean) / self.error))

    def detectable(self, comparisons: int = 1) -> float:
        """The smallest true difference that this many seeds and rows would confirm four times in five."""
        return float((stdtrit(self.freedom, 1 - ALPHA / 2 / comparisons) + stdtrit(self.freedom, POWER)) * self.error)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's adjusted p-values. A NaN is no test, and stays NaN."""
    p = np.asarray(p_values, np.float64)
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def verdicts(gains: Sequence[Estimate], better: int = 1) -> list[str]:
    """With no true gain or loss among them, the chance of any "helps" or "hurts" is 5%. `better` is a sign."""
    return [
        "no verdict"
        if np.isnan(p)
        else "inconclusive"
        if p >= ALPHA
        else "helps"
        if better * gain.mean > 0
        else "hurts"
        for gain, p in zip(gains, holm([gain.p for gain in gains]), strict=True)
    ]


def judged(gains: Mapping[str, Estimate], better: int = 1) -> dict[str, dict[str, Any]]:
    """A family of comparisons, as a table's cells."""
    estimates = list(gains.values())
    family = zip(gains.items(), verdicts(estimates, better), holm([gain.p for gain in estimates]), strict=True)
    return {
        name: {
            "delta": gain.mean,
            "delta_low": gain.interval[0],
            "delta_high": gain.interval[1],
            "verdict": verdict,
            "p_holm": p,
            "detectable": gain.detectable(len(gains)),
        }
        for (name, gain), verdict, p in family
    }
