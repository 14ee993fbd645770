"""Pacing by step: which rows come when."""

from collections import Counter
from functools import partial
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from easyfirst import CurriculumSampler, CurriculumStream
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.curriculum.pacing import PACINGS
from easyfirst.curriculum.selection import gcl, pcl
from easyfirst.curriculum.steps import StepSampler

DIFFICULTY = np.random.default_rng(0).permutation(300) + 1.0


def read(stream, epoch, **options):
    stream.set_epoch(epoch, **options)
    return list(stream)


@pytest.mark.filterwarnings("ignore:This run repeats some rows")
@given(
    rows=st.integers(1, 60),
    epochs=st.integers(1, 3),
    rounds=st.integers(1, 12),
    pacing=st.sampled_from(sorted(PACINGS)),
    algorithm=st.sampled_from(["gcl", "pcl"]),
    hard_first=st.booleans(),
)
def test_draws_come_from_the_samplers_subsets_and_repeat_only_when_those_are_used_up(
    rows, epochs, rounds, pacing, algorithm, hard_first
):
    settings = DIFFICULTY[:rows], np.arange(rows) % 2, algorithm, pacing, 3
    stream = CurriculumStream(*settings, epochs, rounds, hard_first=hard_first)
    rounds = min(rounds, rows * epochs)
    by_epoch = CurriculumSampler(*settings, epochs=rounds, hard_first=hard_first)
    offers = [set(by_epoch.subset(number)) for number in range(rounds)]
    ends = [(number + 1) * rows * epochs // rounds for number in range(rounds)]
    for epoch in range(epochs):
        drawn, seen = read(stream, epoch), set()
        assert len(drawn) == len(stream) == rows
        for position, row in enumerate(drawn, start=epoch * rows):
            offered = offers[np.searchsorted(ends, position, side="right")]
            assert row in offered
            assert row not in seen or offered <= seen
            seen.add(row)


@pytest.mark.parametrize("pacing", ["linear", "root", "staircase"])
@pytest.mark.parametrize("rows", [100, 299, 300])
def test_one_epoch_is_a_reordering_from_easy_to_hard(pacing, rows):
    order = list(CurriculumStream(DIFFICULTY[:rows], pacing=pacing))
    assert sorted(order) == list(range(rows))
    first, last = DIFFICULTY[order[: rows // 5]], DIFFICULTY[order[-rows // 5 :]]
    assert first.mean() + 60 < last.mean()


@given(
    difficulty=st.lists(st.sampled_from([-1, 0, 0.3, 0.1 + 0.2, 2, 7]), min_size=2, max_size=30),
    algorithm=st.sampled_from([gcl, pcl]),
    hard_first=st.booleans(),
    by_rank=st.booleans(),
)
def test_the_shortcuts_for_our_algorithms_change_no_row(difficulty, algorithm, hard_first, by_rank):
    def rows(algorithm):
        labels = np.arange(len(difficulty)) % 2
        return list(CurriculumStream(difficulty, labels, algorithm, hard_first=hard_first, by_rank=by_rank))

    assert rows(algorithm) == rows(partial(algorithm))


def test_repeats_take_turns():
    with pytest.warns(UserWarning, match="never draws 279 others"):
        counts = Counter(CurriculumStream(DIFFICULTY, pacing=lambda *_: 0.07))
    assert len(counts) == 21 and set(counts.values()) == {14, 15}


def test_a_round_draws_evenly_from_what_it_offers():
    firsts = [next(iter(CurriculumStream(np.arange(1, 21), seed=seed))) for seed in range(400)]
    assert set(firsts) == {0, 1, 2, 3} and min(Counter(firsts).values()) > 70


def test_the_full_pacing_is_the_plain_shuffle():
    stream = CurriculumStream(DIFFICULTY, pacing="full", seed=4, epochs=2)
    assert read(stream, 1) == EpochSampler(300, seed=4).subset(1).tolist()


def test_rows_depend_on_the_seed_and_the_position_alone():
    def new(seed=0):
        return CurriculumStream(DIFFICULTY, algorithm="pcl", seed=seed, epochs=3)

    stream = new()
    unbroken = [read(stream, epoch) for epoch in range(3)]
    assert read(new(), 2) == unbroken[2] != read(new(seed=1), 2)
    resumed = new()
    assert read(resumed, 1, start=110) == unbroken[1][110:] and len(resumed) == 300
    assert read(resumed, 2) == unbroken[2]
    assert StepSampler(DIFFICULTY, algorithm="pcl", epochs=3).subset(1).tolist() == unbroken[1]

    stream.set_epoch(1)
    rows = iter(stream)
    before = [next(rows) for _ in range(17)]
    restored = new()
    restored.load_state_dict(stream.state_dict())
    assert before + read(restored, 1) == unbroken[1]


def test_a_fractional_run_ends_its_pacing_in_time():
    stream = CurriculumStream(DIFFICULTY, pacing="staircase", epochs=1.5)
    shares = [stream.share_on_offer(position) for position in (0, 149, 150, 299, 300, 449, 599)]
    assert shares == pytest.approx(np.array([1, 1, 2, 2, 3, 3, 3]) / 3)


def test_a_loop_that_forgets_set_epoch_or_runs_on_is_told():
    stream = CurriculumStream(DIFFICULTY, epochs=2)
    list(stream)
    with pytest.raises(RuntimeError, match="set_epoch"):
        list(stream)
    with pytest.warns(UserWarning, match="give it epochs="):
        assert sorted(read(stream, 2)) == list(range(300))


@pytest.mark.parametrize("taken", [300, 256])
def test_a_stream_of_one_epoch_does_not_repeat_its_order_unasked(taken):
    stream = CurriculumStream(DIFFICULTY)
    next(iter(stream))  # A look at the first batch is no pass.
    first = list(islice(stream, taken))
    with pytest.raises(RuntimeError, match="set_epoch"):
        list(stream)
    assert read(stream, 0)[:taken] == first


@pytest.mark.parametrize(("pacing", "epochs"), [("linear", 1.25), ("sawtooth", 1), ("staircase", 1.25)])
def test_rows_that_a_run_never_draws_are_counted_aloud(pacing, epochs):
    stream, resumed = (CurriculumStream(DIFFICULTY, pacing=pacing, epochs=epochs) for _ in range(2))
    with pytest.warns(UserWarning) as said:
        drawn = [row for epoch in range(stream.epochs) for row in read(stream, epoch)]
        read(resumed, stream.epochs - 1)
    missed = 300 - len(set(drawn[: round(300 * epochs)]))
    assert len(said) == 2 and all(f"never draws {missed} others" in str(each.message) for each in said)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("pacing", "epochs"), [("linear", 1), ("staircase", 3), ("full", 0.5)])
def test_a_run_that_draws_as_many_rows_as_it_can_is_quiet(pacing, epochs):
    stream = CurriculumStream(DIFFICULTY, pacing=pacing, epochs=epochs)
    assert len(set(read(stream, stream.epochs - 1))) == 300 and stream.rows_left_out() == 0


@pytest.mark.parametrize("names", [np.arange(45), np.arange(1, 46), 1000 + 37 * np.arange(45)])
def test_many_small_classes_each_keep_their_share(names):
    labels = np.repeat(names, 3)[2:]  # The first class has a single row.
    sampler = CurriculumSampler(np.arange(len(labels)) + 1, labels, "gcl", "staircase", epochs=3)
    assert sorted(labels[sampler.subset(0)]) == names.tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epochs": 0}, "epochs=0"),
        ({"epochs": "2"}, "epochs=2"),
        ({"rounds": 2.5}, "rounds=2.5"),
        ({"pacing": lambda *_: 0}, "for round 0"),
        ({"labels": [0, 1]}, "300 difficulties"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        list(CurriculumStream(DIFFICULTY, **settings))
