"""Intervals for test rows that come in groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from sklearn.metrics import accuracy_score

from easyfirst.api.verdict import results_of
from easyfirst.component import Component
from easyfirst.messages import InputError
from easyfirst.results.verdict import Verdict
from easyfirst.statistics.estimates import Estimate
from easyfirst.statistics.folds import mean_interval
from easyfirst.statistics.groups import Groups, group_numbers
from easyfirst.statistics.judging import judge
from easyfirst.tasks import Classification
from easyfirst.tasks.formula import Answers
from easyfirst.tasks.metrics import FORMULAS
from easyfirst.tasks.own_metric import OwnFormula

PAIR = "mine", "vanilla"


def judged(mine, vanilla, **settings):
    return judge({"mine": dict(enumerate(mine)), "vanilla": dict(enumerate(vanilla))}, [PAIR], **settings)[PAIR]


def test_equal_groups_give_the_t_test_over_their_means():
    scores = np.random.default_rng(0).normal(0.3, 1, (12, 5))
    interval = mean_interval(np.tile(scores.T.ravel(), (3, 1)), groups=np.tile(np.arange(12), 5))
    assert interval == pytest.approx(stats.ttest_1samp(scores.mean(axis=1), 0).confidence_interval())


def test_unequal_groups_give_the_jackknife_that_leaves_out_each():
    rng = np.random.default_rng(0)
    names, scores = rng.permutation(np.repeat(np.arange(6), [1, 1, 2, 5, 9, 20])), rng.normal(size=38)
    moves = [scores[names != name].mean() - scores.mean() for name in range(6)]
    estimate = Estimate.of(np.tile(scores, (2, 1)), groups=Groups.of(names, 38))
    assert (estimate.mean, estimate.error**2) == pytest.approx((scores.mean(), np.square(moves).sum() * 5 / 6))


@pytest.mark.parametrize("differing", [0, 3, 30])
def test_copies_of_the_test_rows_add_no_certainty(differing):
    vanilla = np.tile(100.0 * (np.arange(90) % 3 > 0), (4, 1))
    mine = np.where(np.arange(90) < differing, 100, vanilla)
    copied = judged(mine.repeat(7, axis=1), vanilla.repeat(7, axis=1), step=100, groups=np.arange(90).repeat(7))
    once = judged(mine, vanilla, step=100)
    assert (copied.low, copied.high, copied.p_holm) == pytest.approx((once.low, once.high, once.p_holm))


@pytest.mark.parametrize("sizes", [[20] * 15, 100 // np.arange(1, 41), [150] + [2] * 75], ids=["equal", "zipf", "one"])
def test_false_claims_are_rare_with_groups_of_any_sizes(sizes):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    claims = []
    for _ in range(300):
        tables = rng.normal(size=(2, 1, len(sizes)))[:, :, groups] + rng.normal(size=(2, 4, len(groups)))
        claims.append([judged(*tables, groups=each).confirmed for each in (groups, None)])
    with_groups, without = np.mean(claims, axis=0)
    assert with_groups < 0.08 and without > 0.3


def test_a_gain_in_every_one_of_a_few_large_groups_is_confirmed():
    rng, groups = np.random.default_rng(0), np.arange(2000) % 10
    chances = rng.uniform(0.7, 0.8, 10)[groups]
    mine, vanilla = (100.0 * (rng.random((5, 2000)) < chances + gain) for gain in (0.04, 0))
    assert judged(mine, vanilla, step=100, groups=groups).verdict == "helps"


def test_two_groups_that_agree_by_luck_prove_little():
    rng, groups = np.random.default_rng(0), np.arange(1000) % 2

    def claim():
        luck, suits = rng.random(1000), rng.normal(0, 0.03, 2)[groups]
        draws = np.where(rng.random((2, 5, 1000)) < 0.1, rng.random((2, 5, 1000)), luck)
        return judged(100.0 * (draws[0] < 0.8 + suits), 100.0 * (draws[1] < 0.8 - suits), step=100, groups=groups)

    assert np.mean([claim().confirmed for _ in range(1000)]) < 0.08


@pytest.mark.parametrize("sick", [1, 2])
@pytest.mark.parametrize("name", ["balanced_accuracy", "auroc"])
def test_a_class_of_one_or_two_patients_gives_few_false_claims(name, sick):
    rng, groups, formula = np.random.default_rng(0), np.arange(600) % 20, FORMULAS[name]
    labels = (groups < sick).astype(int)

    def scores():
        chances = 1 / (1 + np.exp(1 - 2 * labels + rng.normal(0, 0.7, 20)[groups] + rng.normal(0, 0.7, 600)))
        answers = Answers(labels, (chances > 0.5).astype(int), 2, np.column_stack([1 - chances, chances]))
        return np.tile(formula.grouped_row_scores(answers, groups), (5, 1))

    step = formula.metric_for(labels, 2).step
    assert np.mean([judged(scores(), scores(), step=step, groups=groups).confirmed for _ in range(60)]) < 0.06


def test_an_own_accuracy_gives_grouped_rows_the_built_in_scores():
    rng, groups = np.random.default_rng(0), np.arange(400) % 10
    labels = rng.integers(0, 3, 400)
    answers = Answers(labels, np.where(rng.random(400) < 0.7, labels, 0), 3)
    own = OwnFormula.of(Component(accuracy_score), True, Classification([0, 1, 2]), labels)
    assert own.grouped_row_scores(answers, groups) == pytest.approx(1.0 * (answers.predictions == labels))


@pytest.mark.parametrize(("name", "distinct"), [("spearman", 60), ("spearman", 700), ("rmse", 60), ("macro_f1", 300)])
def test_copies_do_not_narrow_a_metric_that_is_no_mean_of_rows(name, distinct):
    rng, formula = np.random.default_rng(0), FORMULAS[name]
    labels = rng.integers(0, 4, distinct)
    answers = Answers(labels, np.where(rng.random(distinct) < 0.6, labels, rng.integers(0, 4, distinct)), 4)
    groups = np.tile(np.arange(distinct), 6)
    copied = formula.grouped_row_scores(answers[groups], groups)
    expected = mean_interval(np.tile(formula.row_scores(answers), (2, 1)))
    interval = mean_interval(np.tile(copied, (2, 1)), groups=groups)
    assert interval == pytest.approx(expected, abs=0.02 * np.ptp(expected))


@pytest.mark.parametrize(
    "names", [["b", None, "b", None], pd.Series([7, np.nan, 7, np.nan]), torch.tensor([5, 6, 5, 7])]
)
def test_groups_may_be_any_names_and_a_missing_one_stands_alone(names):
    assert group_numbers(names).tolist() == [0, 1, 0, 2]


def test_given_scores_are_judged_by_their_groups():
    scores = {"vanilla": np.zeros((3, 80)), "mine": np.tile(np.arange(80) < 20, (3, 1))}
    results = results_of(scores, "vanilla", {}, True, None, "scores", groups=np.repeat(list("abcdefgh"), 10))
    verdict = Verdict.against("vanilla", results)
    assert verdict.gains["mine"].verdict == "inconclusive"
    assert replace(verdict, study=replace(verdict.study, groups=None)).gains["mine"].verdict == "helps"
    for groups, message in ([1, 2], "2 values for 80"), (["a"] * 80, "one group"), ("patient", "shape"):
        with pytest.raises(InputError, match=message):
            results_of(scores, "vanilla", {}, True, None, "scores", groups=groups)


def test_one_group_gives_no_verdict():
    assert judged(np.ones((3, 9)), np.zeros((3, 9)), groups=np.zeros(9)).verdict == "no verdict"
