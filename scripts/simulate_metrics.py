"""How often the 95% intervals of metrics that are no mean of rows hold the truth. docs/results.md has the results.

    python scripts/simulate_metrics.py [STUDIES]

Each study has two methods of five seeds, on one new test set. The truth is measured on a million rows.
"""

import sys
from dataclasses import replace

import numpy as np
import torch

from easyfirst.statistics.folds import mean_interval
from easyfirst.tasks import Classification, Regression, Task
from easyfirst.tasks.metrics import FORMULAS

SEEDS = 5
SKILLS = (1.5, 2.0)  # How far each method's outputs lean towards the truth
CASES = [  # The metric, the test rows, and the classes' shares
    ("macro_f1", 500, [0.6, 0.3, 0.1]),
    ("macro_f1", 400, [0.95, 0.05]),
    ("balanced_accuracy", 400, [0.95, 0.05]),
    ("auroc", 400, [0.95, 0.05]),
    ("rmse", 200, []),
    ("spearman", 100, []),
]


def simulate(
    shares: list[float], rows: int, seeds: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[list[torch.Tensor]]]:
    """The labels, and each method's outputs for each seed. A row has luck for all, for a method, and for one run."""
    labels = rng.choice(len(shares), rows, p=shares) if shares else rng.normal(size=rows)
    signal = np.eye(len(shares))[labels] if shares else labels[:, None] / 2
    shared = 0.8 * rng.normal(size=signal.shape) + (np.log(shares) / 2 if shares else 0)
    methods = []
    for skill in SKILLS:
        own = skill * signal + shared + 0.3 * rng.normal(size=signal.shape)
        methods.append([torch.from_numpy(own + 0.5 * rng.normal(size=signal.shape)) for _ in range(seeds)])
    return labels, methods


def coverage(task: Task, rows: int, shares: list[float], studies: int) -> np.ndarray:
    """In percent: for the first method's score, and for the difference between the two."""
    rng = np.random.default_rng(0)
    labels, methods = simulate(shares, 1_000_000, 1, rng)
    first, second = (task.score(outputs, labels) for (outputs,) in methods)
    covered = []
    for _ in range(studies):
        labels, methods = simulate(shares, rows, SEEDS, rng)
        one, other = (np.array([task.row_scores(outputs, labels) for outputs in runs]) for runs in methods)
        step = task.formula.metric_for(labels, task.output_size).step
        low, high = mean_interval(one, step)
        low_gain, high_gain = mean_interval(other - one, step)
        covered.append([low < first < high, low_gain < second - first < high_gain])
    return 100 * np.mean(covered, axis=0)


def main(studies: int) -> None:
    print("| metric | test rows | classes' shares | a method's score | a difference |\n|---|---|---|---|---|")
    for name, rows, shares in CASES:
        task = Classification(list(range(len(shares)))) if shares else Regression(0.0, 1.0)
        own, difference = coverage(replace(task, formula=FORMULAS[name]), rows, shares, studies)
        print(f"| `{name}` | {rows} | {', '.join(map(str, shares))} | {own:.1f} | {difference:.1f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
