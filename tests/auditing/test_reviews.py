"""Reviews and votes, through `easyfirst.audit`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import f1_score

import easyfirst
from easyfirst.messages import InputError

NAMES = np.array(["ash", "elm", "oak"])


@pytest.fixture(scope="module")
def trees():
    """People call many an elm an ash, just where a model of their labels does too."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=1500)
    points = 3 * np.eye(3)[truth] + rng.normal(size=(1500, 3))
    labels = np.where((truth == 1) & (rng.random(1500) < softmax(points, axis=1)[:, 0] + 0.5), 0, truth)
    return points, NAMES[labels], NAMES[truth]


@pytest.fixture(scope="module")
def audit(trees):
    points, labels, _ = trees
    probabilities = softmax(points + np.array([1, -1, 0]), axis=1)
    return lambda **more: easyfirst.audit(labels=labels, probabilities=probabilities, **more)


@pytest.mark.slow
def test_reviews_measure_the_share_and_improve_the_flags(trees):
    points, labels, truth = trees
    before = easyfirst.audit(points, labels)
    rows = before.to_review(100)
    after = easyfirst.audit(points, labels, reviews=dict(zip(rows, truth[rows], strict=True)))
    low, high = after.share_interval
    assert before.share_interval is None and low < np.mean(labels != truth) < high < low + 0.2
    assert after.table["review_order"].equals(before.table["review_order"])
    assert after.to_review(50) == before.to_review(150)[100:]
    assert not after.table["flagged"][rows].any() and (after.table["suggested_label"][rows] == truth[rows]).all()
    f1 = [f1_score(labels != truth, each.table["probability_wrong"] > 0.5) for each in (before, after)]
    assert f1[1] > max(0.75, f1[0])


def test_rows_outside_the_sample_are_corrected_and_move_nothing_else(trees, audit):
    _, labels, truth = trees
    order = audit().to_review(1500)
    sample = {row: truth[row] for row in order[:60]}
    picked = {row: truth[row] for row in order[61:] if labels[row] != truth[row]}
    plain, more = audit(reviews=sample), audit(reviews=sample | picked)
    assert (more.share_wrong, more.share_interval) == (plain.share_wrong, plain.share_interval)
    assert more.table["suggested_label"][list(picked)].tolist() == list(picked.values())
    pd.testing.assert_frame_equal(more.table.drop(list(picked)), plain.table.drop(list(picked)))
    assert f"goes on at data row {order[60]:,}" in str(more) and audit(reviews=picked).share_interval is None


def test_cannot_tell_widens_the_interval_and_is_not_asked_again(trees, audit):
    rows = audit().to_review(100)
    sure = dict(zip(rows, trees[2][rows], strict=True))
    (low, high), unsure = audit(reviews=sure).share_interval, audit(reviews=sure | dict.fromkeys(rows[::5]))
    assert unsure.share_interval[0] <= low and unsure.share_interval[1] > high + 0.1
    assert not unsure.table["flagged"][rows].any() and set(unsure.to_review()).isdisjoint(rows)


def test_bad_reviews_are_refused(trees, audit):
    rows = np.array(audit().to_review(100))
    moved = dict(zip(rows, trees[2][rows - 50], strict=True))
    partly_moved = dict(zip(rows, trees[2][rows - (rows > 500)], strict=True))
    for reviews, message in [
        (partly_moved, "whose index is 1 less"),
        (moved, "only as often as chance"),
        ({1500: "ash"}, "no such train row"),
        ({-1: "ash"}, "no such train row"),
        ({3: "fir"}, "no class of the data"),
        ({"3": "ash"}, "positions"),
        ([3, 4], "must name a file"),
        (pd.Series({3: "ash"}), "be a dict"),  # Its index may be the rows' own, and not their positions.
    ]:
        with pytest.raises(InputError, match=message):
            audit(reviews=reviews)


def test_classes_that_are_written_as_numbers_stay_apart(tmp_path):
    probabilities = 0.1 + 0.8 * np.eye(2)[np.arange(40) % 2]
    result = easyfirst.audit(labels=["1", "1.0"] * 20, probabilities=probabilities, reviews={0: "1.0", 1: "1"})
    assert result.table["suggested_label"][:2].tolist() == ["1.0", "1"]
    (tmp_path / "saved.csv").write_text("index,label\n0,10\n1,7\n")
    result = easyfirst.audit(labels=["007", "010"] * 20, probabilities=probabilities, reviews=tmp_path / "saved.csv")
    assert result.table["suggested_label"][:2].tolist() == ["010", "007"]


def test_the_consensus_beats_the_majority_and_each_quality_is_in_its_interval():
    rng = np.random.default_rng(0)
    truth, qualities = rng.integers(3, size=2000), {"a": 0.95, "b": 0.8, "c": 0.6, "d": 0.34}
    probabilities = softmax(1.5 * np.eye(3)[truth] + rng.normal(size=(2000, 3)), axis=1)
    cast = {
        name: np.where(rng.random(2000) < quality, truth, (truth + rng.integers(1, 3, 2000)) % 3)
        for name, quality in qualities.items()
    }
    is_blank = rng.random((2000, 4)) < [0.4, 0.4, 0, 0.4]
    result = easyfirst.audit(votes=pd.DataFrame(cast).mask(is_blank), probabilities=probabilities)
    table, annotators = result.table, result.annotators.set_index("annotator")
    assert np.mean(table["suggested_label"] == truth) > np.mean(table["label"] == truth) + 0.1
    assert list(annotators.index) == list("dcba") and annotators["votes"]["c"] == 2000
    for name, quality in qualities.items():
        assert annotators["right_low"][name] - 0.01 < quality < annotators["right_high"][name] + 0.01


@pytest.mark.slow
def test_wrong_labels_among_classes_far_apart_are_found():
    rng = np.random.default_rng(0)
    truth = rng.integers(12, size=600)
    labels = np.where(np.arange(600) < 30, (truth + 5) % 12, truth)
    table = easyfirst.audit(np.eye(12)[truth] + rng.normal(size=(600, 12)) / 10, labels).table
    assert np.flatnonzero(table["flagged"]).tolist() == list(range(30))
