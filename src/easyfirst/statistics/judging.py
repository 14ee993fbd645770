"""Judge a family of comparisons, at fixed seeds or at planned looks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from easyfirst.messages import InputError
from easyfirst.statistics.estimates import Estimate
from easyfirst.statistics.looks import is_futile
from easyfirst.statistics.pooling import Pool
from easyfirst.statistics.verdicts import Judgement, Pair, Rules, no_verdict

__all__ = ["Judgement", "judge"]

Scores = Mapping[str, Mapping[int, np.ndarray | None]]
Runs = dict[str, dict[int, np.ndarray]]  # Checked scores, without the seeds that diverged.


def judge(
    scores: Scores,
    pairs: Sequence[Pair],
    *,
    higher_is_better: bool = True,
    margin: float | None = None,
    step: float = 0,
    looks: Sequence[int] = (),
) -> dict[Pair, Judgement]:
    """Judge each pair, so that the chance of any false claim in the family is about 5% at most.

    Args:
        scores: For each arm and seed, a score for each test row. A seed that diverged is None, or left out.
        pairs: The family, as (arm, the arm that it is compared with). Other arms in `scores` have no effect.
        higher_is_better: False for a score such as an error.
        margin: A difference shown to be smaller than this is "equivalent", unless it is confirmed.
        step: What one row can differ by, for scores that are all or nothing: 100 for accuracy in percent.
        looks: The planned numbers of seeds. A look of n uses the seeds below n. A pair takes it once both arms
            have an entry for seed n - 1, so give None for a seed that diverged. By default, all seeds count at once.

    >>> rng = np.random.default_rng(0)
    >>> chances = {"vanilla": 0.7, "mine": 0.8}
    >>> scores = {arm: dict(enumerate(100 * (rng.random((5, 2000)) < chances[arm]))) for arm in chances}
    >>> judge(scores, [("mine", "vanilla")], step=100)["mine", "vanilla"].verdict
    'helps'
    """
    _check_settings(margin, looks)
    pairs = list(dict.fromkeys(pairs))
    runs = _checked_runs(scores, pairs)
    if looks:
        rules = Rules(len(pairs), len(looks), higher_is_better, margin)
        return _replay(scores, runs, pairs, rules, step, looks)
    estimates = _estimates(runs, pairs, step)
    judgements = Rules(len(estimates), 1, higher_is_better, margin).apply(estimates)
    return {pair: replace(judgements.get(pair) or _unjudged(runs, pair), decided=True) for pair in pairs}


def _replay(
    scores: Scores, runs: Runs, pairs: list[Pair], rules: Rules, step: float, looks: Sequence[int]
) -> dict[Pair, Judgement]:
    """Take the looks in order, each with only the runs that the plan had asked for by then."""
    judgements = {pair: _unjudged(runs, pair) for pair in pairs}
    seen: Runs = {}
    for look in looks:
        open_pairs = [pair for pair in pairs if not judgements[pair].decided]
        for arm in _arms(open_pairs):
            seen[arm] = {seed: row for seed, row in runs[arm].items() if seed < look}
        ready = [pair for pair in open_pairs if all(look - 1 in scores[arm] for arm in pair)]
        estimates = _estimates(seen, ready, step)
        confirmed = sum(judgement.confirmed for judgement in judgements.values())
        found = rules.apply(estimates, confirmed)

        more_seeds = looks[-1] - look
        for pair in ready:
            judgement = found.get(pair) or _unjudged(seen, pair)
            if more_seeds == 0:
                judgement = replace(judgement, decided=True)
            elif judgement.verdict == "inconclusive":
                judgement = replace(judgement, decided=is_futile(estimates[pair], rules, more_seeds))
            judgements[pair] = judgement
    return judgements


def _estimates(runs: Runs, pairs: Sequence[Pair], step: float) -> dict[Pair, Estimate]:
    """The difference within each pair that has at least two seeds and two rows."""
    if not pairs:
        return {}
    pool = Pool.of({arm: {seed: row.sum() / len(row) for seed, row in runs[arm].items()} for arm in runs})
    estimates = {}
    for arm, other in pairs:
        table = _differences(runs, (arm, other))
        if min(table.shape) >= 2:
            estimates[arm, other] = Estimate.of(table, step, pool.shared_with(arm, other, seeds=len(table)))
    return estimates


def _differences(runs: Runs, pair: Pair) -> np.ndarray:
    """The [seed, test row] table of one arm minus the other, over the seeds that both have."""
    arm, other = runs[pair[0]], runs[pair[1]]
    return np.array([arm[seed] - other[seed] for seed in arm if seed in other])


def _unjudged(runs: Runs, pair: Pair) -> Judgement:
    table = _differences(runs, pair)
    delta = float(table.mean()) if table.size else math.nan
    return no_verdict(delta, seeds=len(table), decided=False)


def _arms(pairs: Sequence[Pair]) -> list[str]:
    return sorted({arm for pair in pairs for arm in pair})


def _check_settings(margin: float | None, looks: Sequence[int]) -> None:
    if margin is not None and not 0 <= margin < math.inf:
        raise InputError(f"The margin is {margin}. Give a number of zero or more, in the unit of the scores.")
    if looks and (looks[0] < 2 or list(looks) != sorted(set(looks))):
        raise InputError(f"The looks are {list(looks)}. Give rising numbers of seeds, from 2 up, such as [4, 7, 10].")


def _checked_runs(scores: Scores, pairs: Sequence[Pair]) -> Runs:
    runs: Runs = {}
    rows = None
    for arm in _arms(pairs):
        if arm not in scores:
            raise InputError(f"There are no scores for {arm!r}. Choose from: {', '.join(scores)}.")
        runs[arm] = {}
        for seed in sorted(scores[arm]):
            if scores[arm][seed] is None:
                continue
            row = np.asarray(scores[arm][seed], np.float64)
            name = f"Seed {seed} of {arm!r}"
            if row.ndim != 1 or row.size == 0:
                raise InputError(f"{name} has scores of shape {row.shape}. Give one score for each test row.")
            if rows is not None and len(row) != rows:
                raise InputError(f"{name} has {len(row)} scores, and others have {rows}. Score the same test rows.")
            if not np.isfinite(row).all():
                raise InputError(f"{name} has a score that is NaN or infinite. Leave out a seed that diverged.")
            rows = len(row)
            runs[arm][seed] = row
    return runs
