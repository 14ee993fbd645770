"""How a study's scores and differences are written. Its sentences, tables and charts all round alike."""

import math
from collections.abc import Callable

from easyfirst.study.verdict import Verdict


def decimals(verdict: Verdict) -> int | None:
    """One number of decimals for a whole study: four digits of the smallest score, and two of the narrowest interval.

    None where the scores are so small or so large that they need an exponent.
    """
    if verdict.study.facts.metric.is_percent:
        return 2
    score = min((abs(method.means.mean()) for method in verdict.methods), default=0)
    if not 1e-4 < score < 1e9:
        return None
    widths = [gain.high - gain.low for gain in verdict.gains.values() if gain.high > gain.low]
    for_score = 3 - math.floor(math.log10(score))
    for_interval = 1 - math.floor(math.log10(min(widths))) if widths and math.isfinite(min(widths)) else 0
    return max(0, for_score, min(for_interval, for_score + 3))


def number_writer(verdict: Verdict, signed: bool = False) -> Callable[[float], str]:
    """Writes a score or a difference. A missing one is empty."""
    places, sign = decimals(verdict), "+" if signed else ""
    pattern = f"{sign}.4g" if places is None else f"{sign},.{places}f"
    return lambda value: "" if math.isnan(value) else format(value, pattern)
