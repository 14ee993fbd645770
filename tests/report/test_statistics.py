import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from easyfirst.report.statistics import Estimate, holm, verdicts
from easyfirst.report.summary import macro_f1

SEEDS, ROWS = 5, 2000


def simulate(rng, gains, rows=ROWS, seed_spread=0.008, row_spread=0.15):
    """Each method's estimated gain over a baseline. A method has luck of its own in each seed and on each row."""
    shared = rng.uniform(0.3, 0.7, rows)

    def correct(gain):
        chance = (
            shared + gain / 100 + rng.normal(0, seed_spread, (SEEDS, 1)) + rng.uniform(-row_spread, row_spread, rows)
        )
        return 100.0 * (rng.random((SEEDS, rows)) < chance)

    baseline = correct(0)
    return [Estimate.of(correct(gain) - baseline) for gain in gains]


@pytest.mark.parametrize(("seed_spread", "row_spread"), [(0.008, 0.15), (0.02, 0.02), (0.002, 0.28)])
def test_intervals_cover_95_percent(seed_spread, row_spread):
    rng = np.random.default_rng(0)
    intervals = np.array([simulate(rng, [1], ROWS, seed_spread, row_spread)[0].interval for _ in range(1500)])
    assert 0.94 < np.mean((intervals[:, 0] < 1) & (intervals[:, 1] > 1)) < 0.98


def test_with_no_true_difference_few_studies_claim_any():
    rng = np.random.default_rng(1)
    assert np.mean([set(verdicts(simulate(rng, [0] * 6))) != {"inconclusive"} for _ in range(1000)]) < 0.055


def test_a_real_gain_of_3_points_is_found():
    rng = np.random.default_rng(2)
    found = [verdicts(simulate(rng, [3, -3], rows=10_000, seed_spread=0.004)) for _ in range(100)]
    assert found.count(["helps", "hurts"]) >= 90


def test_mean_squares_worked_out_by_hand():
    # Seed means 2 and 4, row means 0.5, 2.5 and 6: MS_seeds = 6, MS_rows = 15.5, MS_residual = 0.5.
    estimate = Estimate.of(np.array([[0, 1, 5], [1, 4, 7]]))
    bound = 6 / stats.chi2.ppf(0.1, 1)
    freedom = (bound + 15) ** 2 / (bound**2 / 1 + 15.5**2 / 2 + 0.5**2 / 2)
    assert (estimate.mean, estimate.error**2, estimate.freedom) == pytest.approx((3, 21 / 6, freedom))


def test_without_row_effects_it_is_the_paired_t_test():
    table = np.array([[3.0, -1], [0, 4], [7, 1], [1, 7]])
    test, estimate = stats.ttest_1samp(table.mean(1), 0), Estimate.of(table)
    assert (estimate.p, *estimate.interval) == pytest.approx((test.pvalue, *test.confidence_interval()))
    power = stats.nct.sf(stats.t.ppf(0.975, 3), 3, estimate.detectable() / estimate.error)
    assert power == pytest.approx(0.8, abs=0.02)


def test_one_seed_gives_no_verdict_and_tied_seeds_no_certainty():
    tables = np.ones((1, 9)), np.eye(2, 9), np.zeros((3, 9))
    assert verdicts([Estimate.of(table) for table in tables]) == ["no verdict", "inconclusive", "inconclusive"]


def test_two_seeds_that_agree_by_luck_confirm_nothing():
    table = np.zeros((2, 3000))
    table[0, :110], table[0, 110:200], table[1, 200:311], table[1, 311:401], table[:, -6:] = 100, -100, 100, -100, 100
    assert verdicts([Estimate.of(table)]) == ["inconclusive"]


def test_holm():
    np.testing.assert_allclose(holm([0.04, np.nan, 0.01, 0.03, 0.6]), [0.09, np.nan, 0.04, 0.09, 0.6])


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=30))
def test_macro_f1_is_scikit_learns(rows):
    labels, predictions = np.array(rows, np.uint8).T
    assert macro_f1(labels, predictions) == pytest.approx(100 * f1_score(labels, predictions, average="macro"))
