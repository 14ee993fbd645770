"""How often the verdicts are right, in simulated studies whose truth is known. docs/statistics.md has the results.

python scripts/simulate_verdicts.py                             # every table
python scripts/simulate_verdicts.py --studies 200               # roughly
python scripts/simulate_verdicts.py --studies 10000 --rows 1    # the first row of each, closely
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from easyfirst.statistics.judging import judge
from easyfirst.statistics.looks import LOOKS

PLANS = (2, 3, 5, 10, "auto")
SEEDS = max(10, LOOKS[-1])


# Each kind of scores is drawn as an [arm, seed, test row] array. Arm 0 is the baseline, and its gain is zero.


def normal_scores(rng, gains, noisy_arm=None, times=3, by_seed=0.35, by_row=0.15, residual=0.30, rows=300):
    """The three kinds of luck are given as standard deviations of one run's mean score, in points."""
    arms = len(gains)
    seed_luck = rng.normal(0, by_seed, (arms, SEEDS, 1))
    if noisy_arm is not None:
        seed_luck[noisy_arm] *= times
    row_luck = rng.normal(0, by_row * np.sqrt(rows), (arms, 1, rows))
    other_luck = rng.normal(0, residual * np.sqrt(rows), (arms, SEEDS, rows))
    return gains[:, None, None] + seed_luck + row_luck + other_luck


def right_or_wrong(rng, gains, accuracy=98, rows=360, tied=False):
    """Rows are mostly hard for every arm alike. With `tied`, all the seeds of an arm give the same answers."""
    arms = len(gains)
    hardness = rng.normal(0, np.sqrt(0.8), rows)
    for_arm = rng.normal(0, np.sqrt(0.1), (arms, 1, rows))
    for_seed = rng.normal(0, np.sqrt(0.1), (arms, 1 if tied else SEEDS, rows))
    ability = ndtri((accuracy + gains) / 100)  # The three variances sum to 1, so this gives the accuracy exactly.
    is_right = hardness + for_arm + for_seed < ability[:, None, None]
    return np.broadcast_to(100.0 * is_right, (arms, SEEDS, rows))


def skewed_scores(rng, gains, rows=300):
    """Minus a lognormal error. The baseline's mean error is 100, so a gain is in percent of it."""
    arms = len(gains)
    factors = [(1.0, rows), (0.2, (arms, 1, rows)), (0.01, (arms, SEEDS, 1)), (0.3, (arms, SEEDS, rows))]
    errors = 100 - gains[:, None, None]
    for spread, shape in factors:
        errors = errors * rng.lognormal(-(spread**2) / 2, spread, shape)  # Each factor has a mean of 1.
    return -errors


def lopsided_scores(rng, gains):
    """As skewed_scores, but the baseline has a few huge errors, so the differences are skewed too."""
    scores = skewed_scores(rng, gains)
    scores[0] *= rng.lognormal(-0.5, 1, scores.shape[2])
    return scores


def grouped_scores(rng, gains, groups):
    """Right or wrong, at 80%. Nine tenths of a row's luck are its group's."""
    arms, count = len(gains), groups.max() + 1
    of_group = rng.normal(0, np.sqrt(0.6), count) + rng.normal(0, np.sqrt(0.3), (arms, 1, count))
    of_row = rng.normal(0, np.sqrt(0.1), (arms, SEEDS, len(groups)))
    return 100.0 * (of_group[:, :, groups] + of_row < ndtri((80 + gains) / 100)[:, None, None])


def one_draw_or_many(rng, gains):
    """Arm 0 draws a ranking for each seed, and the others keep one. A draw's luck is twice a seed's own."""
    scores = normal_scores(rng, gains)
    scores[0] += rng.normal(0, 0.7, (SEEDS, 1))
    scores[1:] += rng.normal(0, 0.7, (len(gains) - 1, 1, 1))
    return scores


# What is counted in a study, from each method's judgement and true gain.


def confirmed(judgements, gains):
    """The first method is the one with a gain."""
    return judgements[0].verdict == "helps"


def equivalent(judgements, gains):
    return judgements[0].verdict == "equivalent"


def false_claim(judgements, gains):
    for judgement, gain in zip(judgements, gains, strict=True):
        if (judgement.verdict == "helps" and gain <= 0) or (judgement.verdict == "hurts" and gain >= 0):
            return True
    return False


def any_equivalent(judgements, gains):
    return any(judgement.verdict == "equivalent" for judgement in judgements)


def any_missed(judgements, gains):
    return any(not judgement.low <= gain <= judgement.high for judgement, gain in zip(judgements, gains, strict=True))


@dataclass(frozen=True)
class Case:
    gains: list[float]  # Each method's true gain over the baseline.
    counted: Callable
    draw: Callable = normal_scores
    margin: float = 1
    step: float = 0
    groups: np.ndarray | None = None
    is_redrawn: bool = False  # Whether the baseline draws for each seed what the methods draw once


def in_groups(sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    return Case([0], false_claim, partial(grouped_scores, groups=groups), step=100, groups=groups)


noisy_baseline = partial(normal_scores, noisy_arm=0)
noisy_method = partial(normal_scores, noisy_arm=6)
wild_method = partial(normal_scores, noisy_arm=6, times=10)
noisy_baseline_alone = partial(noisy_baseline, by_row=0, residual=0)
mostly_rows = partial(normal_scores, by_row=0.5)
tied_seeds = partial(right_or_wrong, tied=True)
ONE_GAINS = [1.5, 0, 0, 0, 0, 0]

TABLES = {
    "a true gain is confirmed": {
        "1.5 points": Case(ONE_GAINS, confirmed),
        "1 point": Case([1, 0, 0, 0, 0, 0], confirmed),
        "1.5 points, a single comparison": Case([1.5], confirmed),
        "1.5 points, 17 comparisons": Case([1.5] + [0] * 16, confirmed),
        "1.5 points, another method 10 times as noisy": Case(ONE_GAINS, confirmed, wild_method),
    },
    "any false `helps` or `hurts`": {
        "no true difference": Case([0] * 6, false_claim),
        "three of the six gain 3 points": Case([3, 3, 3, 0, 0, 0], false_claim),
        "one method 3 times as noisy": Case([0] * 6, false_claim, noisy_method),
        "the baseline 3 times as noisy": Case([0] * 6, false_claim, noisy_baseline),
        "the same, with no luck but the seeds'": Case([0] * 6, false_claim, noisy_baseline_alone),
        "one method 10 times as noisy": Case([0] * 6, false_claim, wild_method),
        "a rows' effect of 0.5": Case([0] * 6, false_claim, mostly_rows),
        "a single comparison": Case([0], false_claim),
        "17 comparisons": Case([0] * 17, false_claim),
        "17 comparisons, the baseline 3 times as noisy": Case([0] * 17, false_claim, noisy_baseline),
        "360 rows at 98%": Case([0] * 6, false_claim, right_or_wrong, step=100),
        "360 rows at 98%, seeds that tie exactly": Case([0] * 6, false_claim, tied_seeds, step=100),
        "a skewed error": Case([0] * 6, false_claim, skewed_scores, margin=5),
        "the same, with a heavier tail in the baseline": Case([0] * 6, false_claim, lopsided_scores, margin=5),
        "a single comparison, 200 groups of 5 rows": in_groups([5] * 200),
        "a single comparison, 25 groups of 40": in_groups([40] * 25),
        "a single comparison, 100 groups of 1 to 199": in_groups(200 // np.arange(1, 101) - 1),
        "a ranking of noise against its shuffled control": Case([0], false_claim, one_draw_or_many, is_redrawn=True),
    },
    "any false `equivalent`, at the margin's edge": {
        "a margin of 1": Case([-1] * 6, any_equivalent),
        "a margin of 1, a single comparison": Case([-1], any_equivalent),
        "a margin of 2, the baseline 3 times as noisy": Case([-2] * 6, any_equivalent, noisy_baseline, margin=2),
        "360 rows at 98%, a margin of 2": Case([-2] * 6, any_equivalent, right_or_wrong, margin=2, step=100),
        "a skewed error, a margin of 10%": Case([-10] * 6, any_equivalent, skewed_scores, margin=10),
    },
    "an equal method is found `equivalent`": {
        "a margin of 1": Case([0] * 6, equivalent),
        "a margin of 1, a single comparison": Case([0], equivalent),
        "a margin of 2": Case([0] * 6, equivalent, margin=2),
    },
    "any interval misses the truth": {
        "gains of 0, 0, 0.5, 1, 1.5 and 2": Case([0, 0, 0.5, 1, 1.5, 2], any_missed),
    },
}


def simulate(case, studies, seed, plans=PLANS):
    """The percentage of studies counted under each plan, and the mean number of seeds that "auto" gave an arm."""
    rng = np.random.default_rng(seed)
    arms = [str(number) for number in range(len(case.gains) + 1)]
    pairs = [(arm, arms[0]) for arm in arms[1:]]
    settings = {"margin": case.margin, "step": case.step, "groups": case.groups}
    settings["redrawn"] = pairs if case.is_redrawn else []
    counts = dict.fromkeys(plans, 0)
    seeds_used = 0.0
    for _ in range(studies):
        tables = case.draw(rng, np.array([0, *case.gains]))
        for plan in plans:
            # A pair keeps the judgement of the look that decided it, so "auto" may be given every seed at once.
            seeds, looks = (LOOKS[-1], LOOKS) if plan == "auto" else (plan, ())
            scores = {arm: dict(enumerate(table[:seeds])) for arm, table in zip(arms, tables, strict=True)}
            judgements = list(judge(scores, pairs, looks=looks, **settings).values())
            counts[plan] += case.counted(judgements, case.gains)
            if plan == "auto":
                used = [judgement.seeds for judgement in judgements]
                baseline_used = max(used)
                seeds_used += np.mean([baseline_used, *used])
    return {plan: 100 * count / studies for plan, count in counts.items()}, seeds_used / studies


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=2000, help="how many studies to simulate for each row")
    parser.add_argument("--seed", type=int, default=2027, help="the simulation's own seed")
    parser.add_argument("--rows", type=int, help="simulate only this many rows of each table")
    options = parser.parse_args()
    for title, cases in TABLES.items():
        print(f"\n| {title} | 2 seeds | 3 | 5 | 10 | auto | auto's seeds |\n|---|---|---|---|---|---|---|")
        for number, (name, case) in enumerate(list(cases.items())[: options.rows]):
            rates, seeds_used = simulate(case, options.studies, seed=[options.seed, number])
            cells = [f"{value:.1f}" for value in (*rates.values(), seeds_used)]
            print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
