"""Judge a family of comparisons, at fixed seeds or at planned looks."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from easyfirst.messages import InputError
from easyfirst.statistics.estimates import Estimate, Pool, Variance
from easyfirst.statistics.folds import BySeed, Folds
from easyfirst.statistics.looks import is_futile
from easyfirst.statistics.verdicts import Judgement, Pair, Rules, no_verdict

__all__ = ["Judgement", "judge"]

Scores = Mapping[str, Mapping[int, np.ndarray | None]]
Runs = dict[str, dict[int, np.ndarray]]  # Checked scores, without the seeds that diverged.

# Few seeds can make an arm look noisier than it is, and so hide the luck of a draw. Only this share of its variance
# is taken off the redrawn arm's.
SURELY_NOISE = 0.5


def judge(
    scores: Scores,
    pairs: Sequence[Pair],
    *,
    higher_is_better: bool = True,
    margin: float | None = None,
    step: float = 0,
    groups: ArrayLike | None = None,
    folds: Sequence[int] = (),
    redrawn: Collection[Pair] = (),
    looks: Sequence[int] = (),
    fixed: Collection[str] = (),
) -> dict[Pair, Judgement]:
    """Judge each pair, so that the chance of any false claim in the family is about 5% at most.

    Args:
        scores: For each arm and seed, a score for each test row. A seed that diverged is None, or left out.
        pairs: The family, as (arm, the arm that it is compared with). Other arms in `scores` have no effect.
        higher_is_better: False for a score such as an error.
        margin: A difference shown to be smaller than this is "equivalent", unless it is confirmed.
        step: What one row can differ by, for scores that are all or nothing: 100 for accuracy in percent.
        groups: Each test row's group, such as its patient. By default the rows are independent.
        folds: The size of each test fold, where the seeds take turns at several. A seed's scores are then those of its
            own fold, and `groups` is for all the folds, laid end to end.
        redrawn: The pairs whose second arm draws at random, for each seed, what the first keeps for all its seeds:
            a ranking, or a choice of rows. The first must then beat the luck of a single draw.
        looks: The planned numbers of seeds. A look of n uses the seeds below n. A pair takes it once both arms
            have an entry for seed n - 1, so give None for a seed that diverged. By default, all seeds count at once.
        fixed: The arms whose seeds were listed, in a study that has looks. Their pairs take one look, at all seeds.

    >>> rng = np.random.default_rng(0)
    >>> chances = {"vanilla": 0.7, "mine": 0.8}
    >>> scores = {arm: dict(enumerate(100 * (rng.random((5, 2000)) < chances[arm]))) for arm in chances}
    >>> judge(scores, [("mine", "vanilla")], step=100)["mine", "vanilla"].verdict
    'helps'
    """
    _check_settings(margin, looks)
    pairs = list(dict.fromkeys(pairs))
    runs = _checked_runs(scores, pairs, folds)
    rows = next((len(row) for by_seed in runs.values() for row in by_seed.values()), 0)
    luck = _Luck(step, Folds.of(groups if rows else None, folds or [rows]), redrawn)

    planned = [pair for pair in pairs if looks and pair[0] not in fixed]
    at_once = [pair for pair in pairs if pair not in planned]
    estimates = luck.estimates(runs, at_once)
    rules = Rules(len(planned) + len(estimates), max(1, len(looks)), higher_is_better, margin)
    judgements = _replay(scores, runs, planned, rules, luck, looks)
    found = rules.apply(estimates, sum(judgement.confirmed for judgement in judgements.values()))
    for pair in at_once:
        judgements[pair] = replace(found.get(pair) or _unjudged(runs, pair), decided=True)
    return {pair: judgements[pair] for pair in pairs}


@dataclass(frozen=True)
class _Luck:
    """What is known of the luck in a study's scores. `judge` explains the fields."""

    step: float
    folds: Folds
    redrawn: Collection[Pair]

    def estimates(self, runs: Runs, pairs: Sequence[Pair]) -> dict[Pair, Estimate]:
        """The difference within each pair that has enough seeds and groups."""
        if not pairs:
            return {}
        folds, estimates = self.folds, {}
        pool = Pool.of({arm: folds.repeats(scores) for arm, scores in runs.items()})
        for pair in pairs:
            own, other = _on_shared_seeds(runs, pair)
            differences = {seed: own[seed] - other[seed] for seed in own}
            if not folds.can_estimate(differences):
                continue
            step = self.step or _apparent_step(_joined(own), _joined(other))
            step *= folds.rows_as_one({seed: own[seed] + other[seed] for seed in own})
            estimate = folds.estimate(differences, step, pool.shared_with(*pair, seeds=len(folds.repeats(own))))
            if pair in self.redrawn and len(folds) == 1:  # Otherwise each fold has drawn anew for both.
                estimate = _with_one_draws_luck(estimate, folds.tables(own)[0], folds.tables(other)[0])
            estimates[pair] = estimate
        return estimates


def _apparent_step(own: np.ndarray, other: np.ndarray) -> float:
    """Scores that mostly tie, as partial credit does, may differ by their whole range on a row that was not tested."""
    if np.mean(own == other) <= 0.5:
        return 0.0
    return float(max(own.max(), other.max(), 0) - min(own.min(), other.min(), 0))


def _with_one_draws_luck(estimate: Estimate, kept: np.ndarray, redrawn: np.ndarray) -> Estimate:
    """The draw is why the redrawn arm's seeds vary more. The other arm's seeds do not average that luck away."""
    seeds, of_a_seed = estimate.seeds, estimate.seed_variance.value
    excess = redrawn.mean(axis=1).var(ddof=1) - SURELY_NOISE * kept.mean(axis=1).var(ddof=1)
    of_a_draw = float(np.clip(excess, 0, of_a_seed))  # It is a part of what the differences vary by.
    return replace(estimate, seed_variance=Variance(of_a_seed + seeds * of_a_draw, seeds - 1))


def _replay(
    scores: Scores, runs: Runs, pairs: list[Pair], rules: Rules, luck: _Luck, looks: Sequence[int]
) -> dict[Pair, Judgement]:
    """Take the looks in order, each with only the runs that the plan had asked for by then."""
    judgements = {pair: _unjudged(runs, pair) for pair in pairs}
    seen: Runs = {}
    for look in looks:
        open_pairs = [pair for pair in pairs if not judgements[pair].decided]
        for arm in _arms(open_pairs):
            seen[arm] = {seed: row for seed, row in runs[arm].items() if seed < look}
        ready = [pair for pair in open_pairs if all(look - 1 in scores[arm] for arm in pair)]
        estimates = luck.estimates(seen, ready)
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


def _on_shared_seeds(runs: Runs, pair: Pair) -> tuple[BySeed, BySeed]:
    own, other = runs[pair[0]], runs[pair[1]]
    seeds = [seed for seed in own if seed in other]
    return {seed: own[seed] for seed in seeds}, {seed: other[seed] for seed in seeds}


def _joined(scores: BySeed) -> np.ndarray:
    return np.concatenate(list(scores.values()))


def _unjudged(runs: Runs, pair: Pair) -> Judgement:
    own, other = _on_shared_seeds(runs, pair)
    delta = float((_joined(own) - _joined(other)).mean()) if own else math.nan
    return no_verdict(delta, seeds=len(own), decided=False)


def _arms(pairs: Sequence[Pair]) -> list[str]:
    return sorted({arm for pair in pairs for arm in pair})


def _check_settings(margin: float | None, looks: Sequence[int]) -> None:
    if margin is not None and not 0 <= margin < math.inf:
        raise InputError(f"The margin is {margin}. Give a number of zero or more, in the unit of the scores.")
    if looks and (looks[0] < 2 or list(looks) != sorted(set(looks))):
        raise InputError(f"The looks are {list(looks)}. Give rising numbers of seeds, from 2 up, such as [4, 7, 10].")


def _checked_runs(scores: Scores, pairs: Sequence[Pair], folds: Sequence[int]) -> Runs:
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
            rows = folds[seed % len(folds)] if folds else rows
            if rows is not None and len(row) != rows:
                raise InputError(f"{name} has {len(row)} scores, and others have {rows}. Score the same test rows.")
            if not np.isfinite(row).all():
                raise InputError(f"{name} has a score that is NaN or infinite. Leave out a seed that diverged.")
            rows = len(row)
            runs[arm][seed] = row
    return runs
