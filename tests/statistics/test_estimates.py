import doctest

import numpy as np
import pytest
from scipy import stats

from easyfirst.statistics import folds, judging
from easyfirst.statistics.estimates import Estimate, Pool
from easyfirst.statistics.folds import mean_interval


@pytest.mark.parametrize("module", [folds, judging])
def test_the_examples_run(module):
    results = doctest.testmod(module)
    assert results.attempted and not results.failed


def test_mean_squares_worked_out_by_hand():
    # Seed means 2 and 4, row means 0.5, 2.5 and 6: MS_seeds = 6, MS_rows = 15.5, MS_residual = 0.5.
    estimate = Estimate.of(np.array([[0, 1, 5], [1, 4, 7]]))
    freedom = (10 * 6 + 3.25 * 15) ** 2 / ((10 * 6) ** 2 / 1 + (3.25 * 15) ** 2 / 2)
    assert (estimate.mean, estimate.error**2, estimate.freedom) == pytest.approx((3, 21 / 6, freedom))


def test_without_row_effects_it_is_the_t_test_over_seeds():
    table = np.array([[2.0, 0], [1, 3], [5, 3], [3, 5]])
    test, estimate = stats.ttest_1samp(table.mean(1), 0), Estimate.of(table)
    assert (estimate.p, *mean_interval(table)) == pytest.approx((test.pvalue, *test.confidence_interval()))
    power = stats.nct.sf(stats.t.ppf(0.975, 3), 3, estimate.detectable(0.05) / estimate.error)
    assert power == pytest.approx(0.8, abs=0.02)


def test_with_identical_seeds_it_is_the_t_test_over_rows():
    row = np.random.default_rng(0).normal(0.3, 1, 40)
    assert mean_interval(np.tile(row, (3, 1))) == pytest.approx(stats.ttest_1samp(row, 0).confidence_interval())


@pytest.mark.parametrize("shape", [(1, 9), (3, 1), (0,)])
def test_one_seed_or_one_row_gives_no_interval(shape):
    assert np.isnan(mean_interval(np.ones(shape))).all()


@pytest.mark.parametrize(("by_seed", "by_row"), [(0.03, 0.4), (0.1, 0.05), (0.005, 0.8)])
def test_intervals_cover_95_percent(by_seed, by_row):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(2000):
        table = 1 + rng.normal(0, by_seed, (5, 1)) + rng.normal(0, by_row, 200) + rng.normal(0, 1, (5, 200))
        low, high = mean_interval(table)
        covered.append(low < 1 < high)
    assert 0.94 < np.mean(covered) < 0.99


@pytest.mark.parametrize("differing", range(3, 13))
def test_a_few_differing_rows_are_no_surer_than_in_the_exact_sign_test(differing):
    table = np.zeros((3, 360))
    table[:, :differing] = 100
    assert Estimate.of(table, step=100).p >= stats.binomtest(differing, differing).pvalue


def test_rows_that_never_differ_leave_the_doubt_of_the_exact_binomial_bound():
    exact = 100 * stats.binomtest(0, 360).proportion_ci().high
    assert exact < mean_interval(np.zeros((3, 360)), step=100)[1] < 1.1 * exact


def pool_of(table):
    return Pool.of({str(arm): dict(enumerate(means)) for arm, means in enumerate(table)})


def test_the_pool_is_the_residual_of_a_randomised_block_analysis():
    rng = np.random.default_rng(0)
    table = rng.normal(0, 1, (7, 5)) + rng.normal(0, 9, (7, 1)) + rng.normal(0, 9, 5)
    design = np.hstack([np.repeat(np.eye(7), 5, axis=0), np.tile(np.eye(5), (7, 1))])
    residuals = table.ravel() - design @ np.linalg.lstsq(design, table.ravel())[0]
    pool = pool_of(table)
    assert (pool.variance.value, pool.variance.freedom) == pytest.approx((2 * (residuals**2).sum() / 24, 24))
    assert pool.shared_with("1", "0", seeds=5).freedom == 12


def test_wild_arms_are_left_out_of_the_pool():
    table = np.random.default_rng(0).normal(0, 1, (7, 4))
    table[5, 0] = table[6, 2] = -60
    pool = pool_of(table)
    assert pool == pool_of(table[:5])
    assert pool.shared_with("6", "0", seeds=4) is None


def test_three_arms_are_too_few_to_pool():
    assert pool_of(np.random.default_rng(0).normal(0, 1, (3, 5))).shared_with("1", "0", seeds=5) is None
