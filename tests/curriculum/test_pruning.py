"""Selections and cleanings, against worked examples."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from easyfirst.curriculum.cleaning import drop_at_random, drop_flagged, soften_flagged
from easyfirst.curriculum.errors import SettingError
from easyfirst.curriculum.pruning import at_random, ccs, hardest, infobatch, k_center, kept_count

rng = np.random.default_rng

# Cut into four ranges of width 1, these give strata of 20, 2, 0 and 8 rows.
DIFFICULTY = np.concatenate([np.linspace(0, 0.9, 20), [1.0, 1.5], np.linspace(3.2, 4, 8)])


def by_stratum(rows):
    return np.histogram(DIFFICULTY[rows], [0, 1, 2, 3, 4])[0].tolist()


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (12, [5, 2, 0, 5]),  # 0 of 12 // 4; 2 of 12 // 3; 10 // 2; and the 5 left
        (13, [6, 2, 0, 5]),  # The odd row goes to the largest.
        (22, [12, 2, 0, 8]),  # The hardest stratum is used up too.
        (3, [1, 1, 0, 1]),
    ],
)
def test_ccs_shares_its_budget_from_the_smallest_stratum_up(count, expected):
    assert by_stratum(ccs(DIFFICULTY, count, rng(0), strata=4, drop_hardest=0)) == expected


def test_ccs_drops_the_hardest_before_it_cuts_the_strata():
    """Without the 8 hardest, the range is 0 to 1.5, and its two halves hold 16 and 6 rows."""
    kept = DIFFICULTY[ccs(DIFFICULTY, 14, rng(0), strata=2, drop_hardest=8 / 30)]
    assert np.histogram(kept, [0, 0.75, 1.5, 4.1])[0].tolist() == [8, 5, 1] and kept.max() == 1.5


def test_ccs_by_default_drops_three_tenths_to_keep_one_and_none_to_keep_half():
    difficulty = np.arange(1000.0)
    assert max(ccs(difficulty, 100, rng(seed)).max() for seed in range(40)) == 699
    assert max(ccs(difficulty, 500, rng(seed)).max() for seed in range(40)) == 999
    with pytest.raises(SettingError, match=r"from 0 to 0\.5"):
        ccs(difficulty, 500, rng(0), drop_hardest=0.6)


@given(st.lists(st.integers(0, 9), min_size=2, max_size=60), st.floats(0.01, 0.99), st.integers(1, 60))
def test_every_selection_keeps_as_many_different_rows(levels, keep, strata):
    difficulty, labels = np.array(levels, float) ** 3, np.arange(len(levels)) % 3
    count = kept_count(labels, keep)
    selections = ccs(difficulty, count, rng(0), strata), hardest(difficulty, labels, keep, rng(0))
    for rows in *selections, at_random(labels, keep, rng(0)):
        assert len(rows) == len(set(rows)) == count


def test_the_hardest_and_the_random_rows_keep_the_classes_shares():
    labels, difficulty = np.array([0, 0, 0, 0, 1, 1]), np.array([9.0, 7, 8, 6, 1, 2])
    assert hardest(difficulty, labels, 0.5, rng(0)).tolist() == [0, 2, 5]
    draws = [at_random(labels, 0.5, rng(seed)) for seed in range(200)]
    assert all(labels[rows].tolist() == [0, 0, 1] for rows in draws)
    assert np.bincount(np.concatenate(draws)) / 200 == pytest.approx([0.5] * 6, abs=0.11)


def test_infobatch_keeps_half_of_the_rows_under_the_mean_at_twice_the_weight():
    losses = np.array([1.0, 9, 2, 4, 1, 2, 9])  # The mean is 4, and the row that has it is not under it.
    draws = np.array([infobatch(losses, 6, 8, rng(seed)) for seed in range(400)])
    assert (draws[:, [1, 3, 6]] == 1).all() and (np.sort(draws[:, [0, 2, 4, 5]]) == [0, 0, 2, 2]).all()
    assert draws.mean(axis=0) == pytest.approx(np.ones(7), abs=0.15)
    assert sorted(infobatch(losses, 0, 8, rng(0), prune=0.75)) == [0, 0, 0, 1, 1, 1, 4]


def test_infobatch_uses_every_row_at_first_and_in_the_last_eighth():
    assert (infobatch(np.ones(9), 0, 8, rng(0)) == 1).all()
    assert (infobatch(np.arange(9.0), 7, 8, rng(0)) == 1).all()


def test_cleanings():
    labels, flagged = np.array([0, 1, 1]), np.array([False, True, False])
    chances = np.array([[0.6, 0.4], [0.75, 0.25], [0.1, 0.9]])
    assert drop_flagged(flagged).rows.tolist() == [0, 2]
    rows, targets, *_ = soften_flagged(labels, flagged, chances)
    assert rows.tolist() == [0, 1, 2] and targets.tolist() == [[1, 0], [0.75, 0.25], [0, 1]]
    assert {tuple(drop_at_random(flagged, rng(seed)).rows) for seed in range(30)} == {(0, 1), (0, 2), (1, 2)}


def test_k_center_takes_the_farthest_row_each_time():
    places, found = np.array([0.0, 1, 2, 10, 11, 30]), set()
    for seed in range(40):
        kept = k_center(places[:, None], np.zeros(6, int), 0.5, np.random.default_rng(seed))
        found.add(tuple(places[kept]))
    assert found == {(0, 11, 30), (1, 11, 30), (2, 11, 30), (0, 10, 30)}  # By the row that it starts from


@given(st.integers(0, 99))
def test_k_center_covers_each_class_within_twice_the_best_radius(seed):
    rng, labels = np.random.default_rng(seed), np.arange(16) % 2
    points = rng.integers(0, 3, (16, 2)).astype(np.float32)  # With copies
    kept = k_center(points, labels, 3 / 8, rng)
    assert len(set(kept)) == 6
    for label in 0, 1:
        distances = cdist(points[labels == label], points)
        best = min(distances[:, own].min(axis=1).max() for own in combinations(np.flatnonzero(labels == label), 3))
        assert distances[:, kept[labels[kept] == label]].min(axis=1).max() <= 2 * best + 1e-6
