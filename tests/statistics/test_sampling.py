import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from easyfirst.statistics.sampling import Sample, wilson
from scripts.simulate_samples import reviewed_verdict, share_is_covered


@given(st.integers(1, 300), st.integers(0, 99))
def test_any_start_of_the_order_stands_for_all_the_rows(rows, seed):
    sample = Sample.by_doubt(np.random.default_rng(seed).random(rows) ** 4)
    assert sorted(sample.order) == list(range(rows)) and (sample.places[sample.order] == 1 + np.arange(rows)).all()
    for count in 10, 37, rows:
        assert sample.weights(sample.order[:count]).sum() == pytest.approx(rows)


def test_a_sample_ends_at_its_first_gap_and_a_whole_one_is_exact():
    sample, is_marked = Sample.by_doubt(np.linspace(0, 1, 200)), np.arange(200) % 5 == 0
    assert sample.taken(sample.places != 31).tolist() == sample.order[:30].tolist()
    assert sample.share(sample.order, is_marked[sample.order]) == pytest.approx((0.2, 0.2, 0.2))


@pytest.mark.parametrize("marked", [0, 7, 50])
def test_wilsons_interval_is_scipys(marked):
    assert wilson(marked / 50, 1 / 50) == pytest.approx(binomtest(marked, 50).proportion_ci(method="wilson"))


@pytest.mark.parametrize(("centre", "hidden"), [(-5.5, 0), (-2.2, 4), (-0.6, 2)])
def test_the_shares_interval_holds_the_truth(centre, hidden):
    rng = np.random.default_rng(1)
    assert np.mean([share_is_covered(rng, centre, hidden, reviews=100) for _ in range(300)]) >= 0.92


def test_reviewed_test_rows_make_few_false_claims_and_find_a_gain_that_the_labels_reverse():
    rng = np.random.default_rng(1)
    assert np.mean([reviewed_verdict(rng, gain=0, reviews=100).confirmed for _ in range(200)]) <= 0.07
    found = [reviewed_verdict(rng, gain=4.8, reviews=100) for _ in range(100)]
    assert np.mean([each.delta for each in found]) == pytest.approx(4.8, abs=0.4)
    assert np.mean([each.verdict == "helps" for each in found]) > 0.8
    unreviewed = reviewed_verdict(rng, gain=4.8, reviews=0)
    assert unreviewed.delta < -3 and unreviewed.verdict == "no verdict"
