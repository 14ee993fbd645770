"""Luck that the spread of the differences does not show: rows that seldom differ, one ranking, and earlier looks."""

import numpy as np
import pytest
from scipy import stats

from easyfirst.api.verdict import results_of
from easyfirst.results.verdict import Verdict
from easyfirst.statistics.judging import judge

PAIR = "mine", "other"


def judged(mine, other, **settings):
    return judge({"mine": dict(enumerate(mine)), "other": dict(enumerate(other))}, [PAIR], **settings)[PAIR]


@pytest.mark.parametrize("differing", [0, 2, 9])
def test_partial_credit_is_judged_as_cautiously_as_accuracy(differing):
    other = np.tile(np.r_[np.ones(37), 0.25, 0.5, 0.75], (4, 1))
    mine = np.where(np.arange(40) < differing, 0, other)
    partial, whole = judged(mine, other, margin=0.01), judged(mine.round(), other.round(), margin=0.01, step=1)
    assert (partial.low, partial.high, partial.verdict) == (
        pytest.approx(whole.low),
        pytest.approx(whole.high),
        whole.verdict,
    )
    assert partial.verdict != "equivalent"


def test_scores_that_differ_on_every_row_get_the_paired_t_test():
    rng = np.random.default_rng(0)
    other = rng.lognormal(size=50)
    mine = other + rng.normal(0.01, 0.02, 50)
    gain = judged(np.tile(mine, (3, 1)), np.tile(other, (3, 1)))
    assert (gain.low, gain.high) == pytest.approx(stats.ttest_rel(mine, other).confidence_interval())


def test_one_ranking_must_stand_out_among_the_shuffled_ones():
    """Where the ranking is the only luck, the interval is the one that predicts a new draw from the earlier ones."""
    draws = np.random.default_rng(0).normal(size=8)
    gain = judged(np.full((8, 2), 1.5), np.tile(draws[:, None], 2), redrawn=[PAIR])
    reach = stats.t.ppf(0.975, 7) * draws.std(ddof=1) * np.sqrt(1 + 1 / 8)
    assert (gain.low, gain.high) == pytest.approx((1.5 - draws.mean() - reach, 1.5 - draws.mean() + reach))


@pytest.mark.parametrize("seed_luck", [0, 1])
def test_a_ranking_of_noise_seldom_differs_from_its_shuffled_control(seed_luck):
    rng, claims = np.random.default_rng(0), []
    for _ in range(250):
        rankings = {"vanilla": 0, "mine": rng.normal(), "shuffled": rng.normal(size=(10, 1))}
        scores = {name: luck + seed_luck * rng.normal(size=(10, 1)) + np.zeros(2) for name, luck in rankings.items()}
        verdict = Verdict.against("vanilla", results_of(scores, "vanilla", {"mine": ["shuffled"]}, True, None, "noise"))
        claims.append(verdict.against_controls["mine", "shuffled"].confirmed)
    assert np.mean(claims) < 0.08


def test_listed_seeds_in_a_study_with_looks_take_one_look_at_its_share_of_the_errors():
    mine, other = np.random.default_rng(0).normal(size=(2, 12, 30))
    alone, among_looks = judged(mine + 0.2, other), judged(mine + 0.2, other, looks=(4, 7, 10), fixed=["mine"])
    assert among_looks.seeds == 12 and among_looks.decided
    assert among_looks.p_holm == pytest.approx(3 * alone.p_holm)
