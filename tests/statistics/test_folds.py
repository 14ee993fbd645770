"""Seeds that take turns at test folds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from easyfirst.messages import InputError
from easyfirst.statistics.folds import Folds
from easyfirst.statistics.judging import judge
from easyfirst.statistics.looks import seed_stages
from scripts.simulate_folds import CASES, false_claims

FIVE = Folds.of(None, [40] * 5)


def test_where_the_folds_differ_far_more_than_their_rows_it_is_a_t_test_of_their_means():
    rng = np.random.default_rng(0)
    scores = {seed: 3.0 * (seed % 5) ** 2 + rng.normal(0, 0.01, 40) for seed in range(10)}
    means = [(scores[fold] + scores[fold + 5]).mean() / 2 for fold in range(5)]
    assert FIVE.interval(scores) == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval(), rel=1e-3)


def test_where_the_folds_agree_it_is_a_t_test_of_all_their_rows():
    rows = np.random.default_rng(0).normal(size=(5, 40))
    rows -= rows.mean(axis=1, keepdims=True)
    error = np.sqrt(rows.var(axis=1, ddof=1).mean() / 200)
    assert FIVE.interval(dict(enumerate(rows)))[1] == pytest.approx(stats.t.ppf(0.975, 195) * error, rel=1e-3)


@given(st.integers(0, 99), st.integers(2, 4))
def test_copies_within_a_group_change_no_interval(seed, copies):
    scores = dict(enumerate(100.0 * (np.random.default_rng(seed).random((5, 40)) < 0.8)))
    copied = {seed: np.repeat(row, copies) for seed, row in scores.items()}
    grouped = Folds.of(np.repeat(np.tile(np.arange(40), 5), copies), [40 * copies] * 5)
    assert grouped.interval(copied, step=100) == pytest.approx(FIVE.interval(scores, step=100), rel=1e-3)


def test_a_fold_that_diverged_is_left_out_and_one_fold_alone_gives_no_verdict():
    rng, sizes = np.random.default_rng(0), [30, 31, 32]
    arms = {
        name: {seed: rng.normal(mean, 1, sizes[seed % 3]) for seed in range(6)} for name, mean in [("a", 9), ("b", 0)]
    }
    arms["a"] |= {1: None, 4: None}
    (found,) = judge(arms, [("a", "b")], folds=sizes).values()
    expected = np.mean([(arms["a"][seed] - arms["b"][seed]).mean() for seed in (0, 2, 3, 5)])
    assert (found.verdict, found.seeds, found.delta) == ("helps", 4, pytest.approx(expected))
    arms["a"] |= {2: None, 5: None}
    assert judge(arms, [("a", "b")], folds=sizes)["a", "b"].verdict == "no verdict"


def test_seeds_take_whole_turns():
    assert [seed_stages("auto", folds)[0] for folds in (2, 3, 10, 12)] == [(4, 10), (6, 12), (10,), (12,)]
    assert seed_stages([11, 10, 12, 14, 13], 5) == ((), [[10, 11, 12, 13, 14]])
    for seeds in [0, 1, 2], [1, 2, 3, 4, 5]:
        with pytest.raises(InputError, match="whole turns"):
            seed_stages(seeds, 5)


def test_a_rankings_luck_makes_few_false_claims():
    """An interval that went by the rows alone would make them in a third of the studies."""
    assert max(false_claims(CASES["a ranking's luck, twice the rows'"], methods=1, studies=300)) < 12
