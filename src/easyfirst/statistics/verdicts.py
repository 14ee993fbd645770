"""From the estimates of a family of comparisons to their verdicts, each with an interval that agrees with it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from easyfirst.statistics.estimates import ALPHA, Estimate

Pair = tuple[str, str]
Outcome = Literal["helps", "hurts", "equivalent", "inconclusive", "no verdict"]


@dataclass(frozen=True)
class Judgement:
    """What the scores say about one arm against another. With "no verdict", all but `delta` and `seeds` is NaN."""

    delta: float  # The arm's mean score minus the other's, in the scores' own unit and sign.
    low: float
    high: float
    p_holm: float  # Corrected for the family and the looks. It is under 0.05 for "helps" and "hurts" alone.
    detectable: float  # The smallest true difference that would be confirmed four times in five.
    seeds: int  # How many seeds the judgement rests on.
    verdict: Outcome
    decided: bool  # False while the plan of looks wants more seeds for this pair.

    @property
    def confirmed(self) -> bool:
        return self.verdict in ("helps", "hurts")


def no_verdict(delta: float, seeds: int, decided: bool) -> Judgement:
    return Judgement(delta, math.nan, math.nan, math.nan, math.nan, seeds, "no verdict", decided)


def holm(p_values: Mapping[Pair, float], tests: int) -> dict[Pair, tuple[float, int]]:
    """Holm's correction for a family of `tests`, of which some may have no p-value yet.

    Returns each pair's corrected p-value, and how many tests shared the error rate at its step.
    """
    corrected = {}
    highest = 0.0
    for pair in sorted(p_values, key=lambda pair: p_values[pair]):
        sharing = tests - sum(p < p_values[pair] for p in p_values.values())
        highest = max(highest, min(1.0, sharing * p_values[pair]))
        corrected[pair] = (highest, sharing)
    return corrected


@dataclass(frozen=True)
class Rules:
    """How one family of comparisons is judged."""

    comparisons: int
    looks: int  # Each look gets an equal share of the error rate. Fixed seeds are one look.
    higher_is_better: bool
    margin: float | None

    @property
    def alpha(self) -> float:
        """One comparison's share of the error rate at one look."""
        return ALPHA / self.looks / self.comparisons

    @property
    def equivalence_alpha(self) -> float:
        """The level of the interval that must lie within the margin.

        A true difference is past only one end of the margin, so each one-sided test may use the whole share.
        A single comparison forgoes that, so that no printed interval is narrower than a 95% one.
        """
        return min(2 * self.alpha, ALPHA)

    def apply(self, estimates: Mapping[Pair, Estimate], already_confirmed: int = 0) -> dict[Pair, Judgement]:
        """Judge the estimates of one look. Pairs confirmed at earlier looks have passed their share on."""
        p_values = {pair: self.looks * estimate.p for pair, estimate in estimates.items()}
        corrected = holm(p_values, tests=self.comparisons - already_confirmed)
        return {pair: self._judgement(estimate, *corrected[pair]) for pair, estimate in estimates.items()}

    def _judgement(self, estimate: Estimate, p_holm: float, sharing: int) -> Judgement:
        verdict: Outcome
        if p_holm < ALPHA:
            is_higher = estimate.mean > 0
            verdict = "helps" if is_higher == self.higher_is_better else "hurts"
            low, high = estimate.interval(ALPHA / self.looks / sharing)
        elif self._within_margin(estimate):
            verdict = "equivalent"
            low, high = estimate.interval(self.equivalence_alpha)
            low, high = min(low, 0.0), max(high, 0.0)  # Zero has not been ruled out.
        else:
            verdict = "inconclusive"
            low, high = estimate.interval(self.alpha)
        detectable = estimate.detectable(self.alpha)
        decided = verdict != "inconclusive"
        return Judgement(estimate.mean, low, high, p_holm, detectable, estimate.seeds, verdict, decided)

    def _within_margin(self, estimate: Estimate) -> bool:
        if self.margin is None:
            return False
        return abs(estimate.mean) + estimate.half_width(self.equivalence_alpha) < self.margin
