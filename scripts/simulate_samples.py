"""How often what a reviewed sample shows is wrong, on simulated data whose truth is known.

python scripts/simulate_samples.py
"""

from types import SimpleNamespace

import numpy as np
from scipy.special import expit

from easyfirst.auditing.noise import LabelAudit
from easyfirst.data.reviews import Reviews
from easyfirst.results.listing import JudgingRules, Listing, StudyFacts
from easyfirst.results.studies import MethodRuns, StudyRuns
from easyfirst.results.verdict import Verdict
from easyfirst.tasks.formula import ACCURACY

ROWS, CLASSES, SEEDS, TRIALS = 2000, 4, 4, 1000


def share_is_covered(rng, centre, hidden, reviews):
    """`centre` sets the share of wrong labels. The audit's chances are too low by `hidden`, in log odds."""
    odds = centre + 2 * rng.normal(size=ROWS)
    is_wrong, chances = rng.random(ROWS) < expit(odds), expit(odds - hidden + rng.normal(size=ROWS))
    soft_labels, answers = np.stack([1 - chances, chances], axis=1), Reviews.none(ROWS)
    audit = LabelAudit(np.zeros(ROWS, int), soft_labels, np.eye(2), 1, False, soft_labels, reviews=answers)
    rows = audit.sample.order[:reviews]
    answers.answers[rows] = is_wrong[rows]
    _, low, high = audit.measured_share()
    return low <= is_wrong.mean() <= high


def reviewed_verdict(rng, gain, reviews, unsure=0.0):
    """Of a cleaning whose true gain is `gain` points. The test labels repeat the baseline's usual errors."""
    truth = rng.integers(CLASSES, size=ROWS)
    errors = (truth + rng.integers(1, CLASSES, ROWS)) % CLASSES
    shares = [0.06 + gain / 200, 0.06 - gain / 200, 0.1, 0.78]  # Who errs: the baseline, the cleaning, both or neither
    kind = rng.choice(4, ROWS, p=shares)
    labels = np.where((kind == 0) & (rng.random(ROWS) < 0.8), errors, truth)
    facts = StudyFacts("simulated", "simulated", ACCURACY)

    def method(name, role, own_kind):
        listing, runs = Listing(facts, name, name, name, role, doubts_test_labels=role == "candidate"), []
        for seed in range(SEEDS):
            is_wrong = np.isin(kind, [own_kind, 2]) ^ (rng.random(ROWS) < rng.uniform(0.005, 0.02))
            predictions = np.where(is_wrong, errors, truth)
            runs.append(SimpleNamespace(seed=seed, predictions=predictions, labels=labels, code={}))
        return MethodRuns(name, listing, {run.seed: 100.0 * (run.predictions == labels) for run in runs}, runs)

    methods = [method("vanilla", "baseline", 0), method("relabel", "candidate", 1)]
    rows = Verdict(StudyRuns("simulated", facts, methods), methods[0]).disputes.order[:reviews]
    answers = np.where(rng.random(len(rows)) < unsure, -1, truth[rows])
    rules = JudgingRules(test_reviews=tuple(zip(rows.tolist(), answers.tolist(), strict=True)))
    return Verdict(StudyRuns("simulated", facts, methods, rules=rules), methods[0]).gains["relabel"]


def main():
    rng = np.random.default_rng(0)
    for centre, hidden in (-5.5, 0), (-2.2, 0), (-2.2, 4), (-0.6, 2):
        covered = [np.mean([share_is_covered(rng, centre, hidden, n) for _ in range(TRIALS)]) for n in (20, 100, 400)]
        share = expit(centre + 2 * rng.normal(size=10**6)).mean()
        print(f"{share:.0%} wrong, hidden by {hidden}: 20, 100 and 400 reviews cover", *(f"{c:.1%}" for c in covered))
    for gain, reviews, unsure in (0, 20, 0), (0, 100, 0), (0, 100, 0.2), (0, 400, 0), (4.8, 100, 0):
        verdicts = np.array([reviewed_verdict(rng, gain, reviews, unsure).verdict for _ in range(TRIALS)])
        claims = f"helps {np.mean(verdicts == 'helps'):.1%}, hurts {np.mean(verdicts == 'hurts'):.1%}"
        print(f"a true gain of {gain}, {reviews} reviews, {unsure:.0%} unsure: {claims}")


if __name__ == "__main__":
    main()
