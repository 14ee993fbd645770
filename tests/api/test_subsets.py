"""`compare_runs` on subsets of the rows."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch

import easyfirst
from easyfirst.curriculum.stream import SubsetStream

ROWS = 120
DIFFICULTY = np.random.default_rng(0).permutation(ROWS) + 1.0
LABELS = np.arange(ROWS) % 4 == 0
IS_BAD = np.arange(ROWS) < 24


def drawn_by(*arguments, seeds=(0, 1), **settings):
    """The table, and the rows of each run in the order of training."""
    drawn = []

    def run(stream, seed):
        drawn.append(list(stream))
        return [1.5, 2.5]

    return easyfirst.compare_runs(run, *arguments, seeds=seeds, **settings).table, drawn


def spoiled(stream, seed):
    """A loss that grows with the share of bad rows among the draws."""
    return 1 + IS_BAD[list(stream)].mean() + np.random.default_rng(seed).normal(0, 0.01, 50)


@pytest.mark.filterwarnings("error")
def test_a_subsets_stream_has_vanillas_length_and_its_rows_take_turns():
    stream, orders = SubsetStream(np.arange(ROWS) >= 70, seed=3, epochs=2), []
    for epoch in range(2):
        stream.set_epoch(epoch)
        orders.append(list(stream))
        assert len(stream) == len(orders[-1]) == ROWS
        assert sorted(orders[-1][:50]) == sorted(orders[-1][50:100]) == list(range(70, ROWS))
        assert len(set(orders[-1][100:])) == 20
    assert orders[0] != orders[1]


def test_each_share_has_a_stratified_control_that_is_drawn_anew():
    table, drawn = drawn_by(DIFFICULTY, LABELS, keep=[0.2, 0.5], selection="hardest")
    roles = dict(zip(table["method"], table["role"], strict=True))
    assert roles["hardest_keep_20"] == "candidate" and roles["random_keep_50"] == "control" and len(roles) == 5
    assert {len(rows) for rows in drawn} == {ROWS}

    _, _, hardest, _, at_random = map(set, drawn[:5])
    is_hard = [DIFFICULTY[row] > np.median(DIFFICULTY[LABELS[row] == LABELS]) for row in range(ROWS)]
    assert hardest == set(drawn[7]) == set(np.flatnonzero(is_hard))
    assert at_random != set(drawn[9])
    assert Counter(LABELS[list(at_random)]) == {True: 15, False: 45}


def test_the_selection_is_ccs_or_a_function_of_your_own():
    table, drawn = drawn_by(np.arange(ROWS) >= 110, keep=0.5, controls=False)
    assert set(table["method"]) == {"vanilla", "ccs_keep_50"}
    assert set(range(110, ROWS)) < set(drawn[1]) and len(set(drawn[1])) == 60  # A rare level is kept whole.

    def easiest(difficulty, count):
        return difficulty.argsort()[:count]

    table, drawn = drawn_by(DIFFICULTY, keep=0.1, selection=easiest)
    assert "easiest_keep_10" in set(table["method"]) and set(DIFFICULTY[drawn[1]]) == set(range(1, 13))


@pytest.mark.parametrize(
    "settings",
    [
        {"methods": {"mine": range(24, ROWS)}, "train_rows": np.int64(ROWS)},
        {"methods": {"mine": torch.arange(24, ROWS).flip(0)}, "difficulty": DIFFICULTY},
        {"methods": {"mine": list(range(24, ROWS))}, "labels": LABELS},
        {"methods": {"mine": ~IS_BAD}},
    ],
)
def test_ways_to_give_your_own_rows(settings):
    _, (vanilla, mine, at_random) = drawn_by(seeds=[0], **settings)
    assert sorted(vanilla) == list(range(ROWS)) and set(mine) == set(range(24, ROWS)) and len(set(at_random)) == 96


def test_the_control_has_as_many_rows_even_with_more_classes_than_that():
    _, (_, mine, at_random) = drawn_by(labels=np.arange(ROWS) % 10, methods={"mine": range(7)}, seeds=[0])
    assert len(set(mine)) == len(set(at_random)) == 7


def test_the_advice_says_whether_dropping_helps():
    result = easyfirst.compare_runs(spoiled, methods={"mine": ~IS_BAD}, higher_is_better=False, seeds=range(8))
    assert result.table.set_index("method")["delta"]["mine"] == pytest.approx(-0.2)
    assert result.sentences[0].startswith("Use mine: it has a lower, better score than vanilla, by 0.200")
    text = " ".join(result.sentences)
    assert "The choice of rows by mine beats a random 80%" in text and "every method takes as many updates" in text


def test_the_advice_says_whether_a_share_is_enough():
    def run(stream, seed):  # Under 50 different rows are too few.
        return 1 + (len(set(stream)) < 50) + np.random.default_rng([seed, *stream.subset(0)]).normal(0, 0.01, 50)

    text = " ".join(easyfirst.compare_runs(run, DIFFICULTY, keep=[0.2, 0.5], higher_is_better=False).sentences)
    assert "the smallest share that is shown to be enough is 50%" in text
    assert "20% of the training rows is not enough" in text


def test_auto_adds_seeds_only_to_the_subsets_that_are_undecided():
    def run(stream, seed):
        change = {20: -9, 30: [1, 0, 2, 0.5, 1, 1, 1, 1, 1, 1][seed]}.get(len(set(stream)), 0)
        return np.linspace(2, 3, 40) + change

    result = easyfirst.compare_runs(run, methods={"a": range(20), "b": range(30)}, train_rows=ROWS, controls=False)
    seeds = result.table.set_index("method")["seeds"]
    assert seeds["a"] == 4 < seeds["b"]
    assert "These controls were not run: random_keep_25." in result.sentences


def test_other_rows_under_the_same_name_share_no_runs(tmp_path):
    def trained(**settings):
        return [set(rows) for rows in drawn_by(DIFFICULTY, seeds=[0], store=tmp_path, reuse=True, **settings)[1]]

    assert len(trained(methods={"mine": range(60)})) == 3
    assert trained(methods={"mine": np.arange(ROWS) < 60}) == []
    assert trained(methods={"mine": range(1, 61)}) == [set(range(1, 61))]
    assert [len(rows) for rows in trained(methods={"mine": range(60)}, labels=LABELS)] == [60]  # The control
    twice = [trained(keep=0.5, selection=lambda count: torch.randperm(ROWS)[:count]) for _ in range(2)]
    assert [len(runs) for runs in twice] == [1, 0]  # It is seeded, so it draws the same rows again.
    for start in 2, 3:
        chosen = range(start, start + 60)
        assert trained(keep=0.5, selection=lambda chosen=chosen: chosen) == [set(chosen)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": {"mine": [1, 2]}, "difficulty": None}, "train_rows=len"),
        ({"methods": {"mine": IS_BAD[1:]}}, "120 by difficulty, 119 by methods"),
        ({"methods": {"mine": [1, 2, 2]}}, "row 2 more than once"),
        ({"methods": {"mine": IS_BAD.astype(int)}}, "mask of bools"),
        ({"methods": {"mine": [1, -1]}}, "row -1"),
        ({"methods": {"mine": [1, 120]}}, "row 120"),
        ({"methods": {"mine": [1.0, 2.0]}}, "list of row numbers"),
        ({"methods": {"mine": []}}, "keeps 0 of"),
        ({"methods": {"mine": range(ROWS)}}, "drop some"),
        ({"methods": {"vanilla": [1, 2]}}, "name 'vanilla'"),
        ({"methods": ["aum_gcl"]}, "must be a dict"),
        ({"keep": 50}, "between 0 and 1"),
        ({"keep": []}, "between 0 and 1"),
        ({"keep": 0.001}, "leaves 1 of"),
        ({"keep": 0.5, "difficulty": None, "train_rows": ROWS}, "Give difficulty="),
        ({"keep": 0.5, "selection": "infobatch"}, "ccs, hardest, random"),
        ({"keep": 0.5, "selection": lambda features: 1 / 0}, "argument: 'features'"),
        ({"keep": 0.5, "selection": lambda: [1, 2]}, "must return 60 rows"),
        ({"keep": 0.5, "pacing": "root"}, "pacing= is for a curriculum"),
        ({"keep": 0.5, "controls": ["hard_first"]}, "true or false"),
        ({"keep": 0.5, "epochs": 0}, "epochs=0"),
        ({"selection": "hardest"}, "keep=0.5"),
        ({"train_rows": ROWS}, "train_rows="),
        ({"difficulty": None}, "Give a difficulty"),
    ],
)
def test_mistakes_are_named_before_anything_trains(settings, message):
    with pytest.raises(ValueError, match=message):
        easyfirst.compare_runs(lambda stream, seed: 1 / 0, **({"difficulty": DIFFICULTY} | settings))


def test_a_mask_in_another_order_than_the_difficulties_is_refused():
    difficulty = pd.Series(DIFFICULTY)
    with pytest.raises(ValueError, match="different indexes"):
        drawn_by(difficulty, methods={"easy": difficulty.sort_values() < 50})
