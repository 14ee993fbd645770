"""How often a verdict across five test folds is wrong. docs/statistics.md has the results.

python scripts/simulate_folds.py              # made-up scores
python scripts/simulate_folds.py letter.csv   # real models, on small samples of a large table with a `label` column
"""

import sys

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from easyfirst.data.splits import folds
from easyfirst.statistics.judging import judge

FOLDS, SEEDS, FOLD_ROWS = 5, 10, 100
PLANS = {"5 seeds": (5, ()), "10 seeds": (10, ()), "auto": (10, (5, 10))}

# The standard deviation that each kind of luck gives one run's mean: the rows', the fold's own, the seed's, the rest
CASES = {
    "the rows' luck alone": (1, 0, 0, 0.5),
    "the seeds' luck alone": (0, 0, 1, 0.1),
    "a ranking's luck, as large as the rows'": (1, 1, 0, 0.5),
    "a ranking's luck, twice the rows'": (1, 2, 0, 0.5),
    "all kinds alike": (1, 1, 1, 1),
}


def made_up_arm(rng, by_row, by_fold, by_seed, residual):
    of_folds = rng.normal(0, by_fold, (FOLDS, 1)) + rng.normal(0, by_row * FOLD_ROWS**0.5, (FOLDS, FOLD_ROWS))
    of_seeds = rng.normal(0, by_seed, (SEEDS, 1)) + rng.normal(0, residual * FOLD_ROWS**0.5, (SEEDS, FOLD_ROWS))
    return {seed: of_folds[seed % FOLDS] + of_seeds[seed] for seed in range(SEEDS)}


def judged(arms, plan, sizes, step=0):
    seeds, looks = PLANS[plan]
    scores = {str(number): {seed: arm[seed] for seed in range(seeds)} for number, arm in enumerate(arms)}
    pairs = [(name, "0") for name in list(scores)[1:]]
    return list(judge(scores, pairs, step=step, folds=sizes, looks=looks).values())


def false_claims(luck, methods, studies, seed=2027):
    """Percent of studies, for each plan. No method truly differs from the baseline."""
    rng, counts = np.random.default_rng(seed), dict.fromkeys(PLANS, 0)
    for _ in range(studies):
        arms = [made_up_arm(rng, *luck) for _ in range(1 + methods)]
        for plan in PLANS:
            counts[plan] += any(each.confirmed for each in judged(arms, plan, [FOLD_ROWS] * FOLDS))
    return [100 * count / studies for count in counts.values()]


def misses(inputs, labels, models, rows, studies=300):
    """Percent of samples whose interval misses the true difference, which the table's other rows measure."""
    rng, count = np.random.default_rng(2027), 0
    for _ in range(studies):
        sample, others = np.split(rng.permutation(len(labels))[: rows + 4000], [rows])
        tests, arms, truth = [sample[own] for own in folds(labels[sample], FOLDS)], [{}, {}], np.zeros(2)
        for fold, test in enumerate(tests):
            train = np.setdiff1d(sample, test)
            for place, model in enumerate(models):
                model.fit(inputs[train], labels[train])
                arms[place][fold] = 100.0 * (model.predict(inputs[test]) == labels[test])
                truth[place] += 100 * model.score(inputs[others], labels[others]) / FOLDS
        (found,) = judged(arms, "5 seeds", list(map(len, tests)), step=100)
        count += not found.low <= truth[1] - truth[0] <= found.high
    return 100 * count / studies


def main():
    if len(sys.argv) == 1:
        for name, luck in CASES.items():
            rates = [rate for methods in (1, 6) for rate in false_claims(luck, methods, studies=2000)]
            print("|", " | ".join([name, *(f"{rate:.1f}" for rate in rates)]), "|", flush=True)
        return
    table = pd.read_csv(sys.argv[1])
    inputs, labels = table.drop(columns="label").to_numpy(float), pd.factorize(table["label"])[0]
    for rival in KNeighborsClassifier(1), DecisionTreeClassifier(random_state=0):
        rates = [misses(inputs, labels, [LinearDiscriminantAnalysis(), rival], rows) for rows in (300, 1500)]
        print("|", " | ".join([type(rival).__name__, *(f"{rate:.1f}" for rate in rates)]), "|", flush=True)


if __name__ == "__main__":
    main()
