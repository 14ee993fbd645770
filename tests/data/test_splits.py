import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from easyfirst.data.dataset import Corpus, Data
from easyfirst.data.splits import carve, folds, sample
from easyfirst.data.texts import texts
from easyfirst.messages import InputError
from easyfirst.tasks import Regression

class_sizes = st.lists(st.integers(1, 60), min_size=1, max_size=8)


@given(class_sizes, st.integers(0, 99))
def test_halves_divide_every_class(sizes, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    first, second = folds(labels, 2, seed)
    assert sorted([*first, *second]) == list(range(len(labels))) and len(first) - len(second) == len(labels) % 2
    assert (abs(2 * np.bincount(labels[first], minlength=len(sizes)) - sizes) <= 1).all()


@given(class_sizes, st.floats(0.05, 0.5))
def test_carving_is_stratified_and_leaves_each_class_a_row(sizes, share):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    taken = np.bincount(labels[carve(labels, np.arange(len(labels)), share)], minlength=len(sizes))
    assert (taken < sizes).all() and (abs(taken - share * np.array(sizes)) <= 1 + 1e-9).all()


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 25)), min_size=1, max_size=80))
def test_identical_inputs_stay_on_one_side_whatever_their_labels(rows):
    labels, groups = np.array(rows).T
    taken = carve(labels, groups, 0.3)
    assert not set(groups[taken]) & set(groups[~taken])


def test_a_subset_is_stratified_and_inside_a_larger_one():
    labels = np.repeat([0, 1], [300, 100])
    small, large = sample(labels, 40), sample(labels, 100)
    assert np.bincount(labels[small]).tolist() == [30, 10] and set(small) < set(large)


def test_missing_splits_are_carved_as_shares_of_the_whole(reviews, tmp_path):
    data = Data.split(texts(str(reviews), tmp_path), 0.1, 0.2)
    assert (len(data.train), len(data.validation), len(data.test)) == (140, 20, 40)


def test_too_few_rows_get_a_reason(tmp_path):
    (tmp_path / "tiny.csv").write_text("text,label\na,x\nb,y\nc,x\n")
    with pytest.raises(InputError, match="Too few distinct rows"):
        Data.split(texts(str(tmp_path / "tiny.csv"), tmp_path), 0.1, 0.2)


def test_distinct_rows_are_carved_as_stored_runs_expect():
    taken = carve(np.arange(40) ** 2 % 7, np.arange(40), 0.2, seed=2)
    assert np.flatnonzero(taken).tolist() == [3, 7, 12, 22, 23, 24, 32, 34]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1, max_size=80), st.floats(0.05, 0.9))
def test_each_class_keeps_a_row_however_its_groups_mix(rows, share):
    labels, groups = np.array(rows).T
    assert set(labels[~carve(labels, groups, share)]) == set(labels)


def test_float_labels_are_split_by_their_quantiles():
    prices = np.random.default_rng(0).lognormal(size=500)
    rows = np.arange(500)
    table = pa.table({"split": np.zeros(500, np.uint8), "index": rows, "label": prices, "hash": rows.astype(np.uint64)})
    data = Data.split(Corpus(table, []), 0.1, 0.2)
    decile = prices.argsort().argsort() // 50
    assert data.labels.dtype == np.float64 and (data.labels == prices).all() and not data.notes
    assert np.bincount(decile[data.test]).tolist() == [10] * 10
    assert np.bincount(data.strata[data.limited(100).train]).tolist() == [10] * 10


def test_tied_labels_share_a_stratum():
    labels = np.array([0.0] * 85 + list(range(1, 16)))
    assert np.bincount(Regression.strata(labels, labels)).tolist() == [85, 5, 10]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 25)), min_size=1, max_size=80), st.integers(1, 99))
def test_folds_keep_groups_whole_and_have_the_same_sizes_for_every_seed(rows, seed):
    labels, groups = np.array([*rows, (0, 26)]).T
    first, second = folds(labels, 2, seed, groups)
    assert len(first) and len(second) and not set(groups[first]) & set(groups[second])
    assert [len(first), len(second)] == [len(fold) for fold in folds(labels, 2, 0, groups)]


def test_folds_share_out_a_rare_classs_groups():
    labels, groups = np.repeat([0, 0, 1, 1], [50, 10, 6, 3]), np.repeat([0, 1, 2, 3], [50, 10, 6, 3])
    assert all(set(labels[rows]) == {0, 1} for rows in folds(labels, 2, groups=groups))


def test_a_number_of_validation_rows_is_refused_in_pythons_words_too(reviews, tmp_path):
    with pytest.raises(InputError, match=r"^validation=100 must be a share.*validation=0\.1 in Python"):
        Data.split(texts(str(reviews), tmp_path), 100, -49.5)
