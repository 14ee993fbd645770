import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from easyfirst import CurriculumSampler
from easyfirst.curriculum.selection import log_easiness


@given(st.lists(st.integers(1, 40), min_size=1, max_size=6), st.floats(0.01, 1), st.sampled_from(["gcl", "pcl"]))
def test_a_subset_has_no_repeats_and_keeps_the_class_proportions(sizes, fraction, algorithm):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    difficulty = np.random.default_rng(0).integers(1, 4, len(labels))
    sampler = CurriculumSampler(difficulty, labels, algorithm, lambda *_: fraction, epochs=1)
    rows = list(sampler)
    counts = np.bincount(labels[rows], minlength=len(sizes))
    assert len(rows) == len(set(rows)) == len(sampler)
    assert (counts >= 1).all() and (abs(counts - fraction * np.array(sizes)) < 1 + 1e-9).all()


@pytest.mark.parametrize(("hard_first", "expected"), [(False, {1, 5}), (True, {2, 3})])
def test_gcl_takes_an_end_of_each_class(hard_first, expected):
    sampler = CurriculumSampler([2, 1, 3, 30, 20, 10], list("aaabbb"), "gcl", hard_first=hard_first, epochs=3)
    assert set(sampler) == expected


@pytest.mark.parametrize("hard_first", [False, True])
def test_pcl_draws_as_numpy_choice_does(hard_first):
    difficulty, draws = np.array([0.1, 0.2, 0.5, 1, 2, 8]), 4000
    sampler = CurriculumSampler(difficulty, pacing=lambda *_: 0.5, hard_first=hard_first, epochs=draws)
    weights, rng = difficulty if hard_first else 1 / difficulty, np.random.default_rng(0)
    ours = np.bincount(np.concatenate([sampler.subset(epoch) for epoch in range(draws)]))
    theirs = np.bincount(
        np.concatenate([rng.choice(6, 3, replace=False, p=weights / weights.sum()) for _ in range(draws)])
    )
    np.testing.assert_allclose(ours / draws, theirs / draws, atol=0.03)


def test_scores_that_are_not_all_positive_weigh_by_rank():
    difficulty = np.array([-3.0, 0, 0, 7, 2])
    np.testing.assert_allclose(np.exp(log_easiness(difficulty)), rankdata(-difficulty))


def test_the_seed_breaks_ties_and_gcl_keeps_its_rows():
    samplers = [CurriculumSampler(np.ones(300), algorithm="gcl", seed=seed, epochs=6) for seed in (0, 1)]
    first, second, later = (set(samplers[0].subset(epoch)) for epoch in range(3))
    assert first == second < later
    assert first != set(samplers[1].subset(0)) and 100 < np.mean(list(first)) < 200


def test_a_seed_fixes_the_order_whatever_the_method():
    difficulty = torch.rand(90, requires_grad=True) + 1
    order = CurriculumSampler(difficulty, pacing="full", epochs=3).subset(0)
    for algorithm in ("gcl", "pcl"):
        subset = CurriculumSampler(difficulty, algorithm=algorithm, epochs=3).subset(0)
        assert list(subset) == [row for row in order if row in subset]


def test_ranks_share_out_one_subset(monkeypatch):
    sampler, shares = CurriculumSampler(np.arange(1, 31), epochs=3), []
    whole = set(sampler)
    monkeypatch.setattr("easyfirst.curriculum.epochs.process_count", lambda: 4)
    for rank in range(4):
        monkeypatch.setattr("easyfirst.curriculum.epochs.process_rank", lambda rank=rank: rank)
        sampler.set_epoch(0)
        shares.append(list(sampler))
    assert {len(share) for share in shares} == {3} and set().union(*shares) == whole


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([1, np.nan],), "row 1"), (([],), "one number a row"), (([1, 2], [0]), "labels"), (([1], None, "x"), "gcl, pcl")],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        CurriculumSampler(*arguments)
