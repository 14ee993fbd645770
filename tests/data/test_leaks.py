"""No scored row is given away by a training row, and notes say what a score leaves out."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from easyfirst.data.dataset import Corpus, Data
from easyfirst.data.repeats import text_likeness
from easyfirst.data.rows import read_rows
from easyfirst.data.texts import with_texts
from easyfirst.messages import InputError
from easyfirst.store import Store


def numbered(start, stop, **others):
    """Distinct texts of two even classes."""
    rows = range(start, stop)
    return {"text": [f"note {row}" for row in rows], "label": ["ab"[row % 2] for row in rows], **others}


def corpus_of(**splits):
    tables = {split: pa.table(columns) for split, columns in splits.items()}
    group_column = "group" if "group" in splits["train"] else None
    return with_texts(read_rows(tables, group_column=group_column), {"text": "text"})


def alike(first, second):
    one, other = text_likeness([pa.chunked_array([[first, second]])])
    return one == other


@pytest.mark.parametrize(
    "pair",
    [
        ("the soup was cold", "The Soup Was Cold."),
        ("don't go", "DO N’T  GO!!"),
        ("well-made (mostly): yes", "well made, mostly... yes"),
        ("Straße 5", "STRASSE ５"),
        ("很好。", "很好"),
        ("Fine :)", "fine:)"),
    ],
)
def test_texts_that_differ_in_case_punctuation_or_spacing_are_alike(pair):
    assert alike(*pair)


@pytest.mark.parametrize(
    "pair",
    [
        ("fine :)", "fine :("),
        ("fine :-)", "fine"),
        ("fine 🙂", "fine 🙁"),
        ("???", "!!!"),
        ("1.5 stars", "15 stars"),
        ("it is -3", "it is 3"),
        ("C++", "C#"),
        ("कल", "काल"),
    ],
)
def test_texts_that_say_different_things_are_not_alike(pair):
    assert not alike(*pair)


def test_a_pair_is_alike_only_sentence_by_sentence():
    columns = [pa.chunked_array([["a b", "A b.", "a"]]), pa.chunked_array([["c", "C", "b c"]])]
    first, second, third = text_likeness(columns)
    assert first == second != third


def test_recased_copies_stay_on_one_side():
    rows = numbered(0, 100)
    copies = [f"{text.upper()}!" for text in rows["text"]]
    data = Data.split(corpus_of(train={"text": rows["text"] + copies, "label": rows["label"] * 2}), 0.1, 0.2)
    sides = [set(rows % 100) for rows in (data.train, data.validation, data.test)]
    assert [len(side) for side in sides] == [70, 10, 20] and len(set.union(*sides)) == 100
    assert data.other_than(np.array([100, 101]), np.array([0])).tolist() == [101]


@pytest.mark.parametrize("validation", [0, 0.3])
def test_supplied_test_rows_that_repeat_training_rows_are_not_scored(validation):
    corpus = corpus_of(train=numbered(0, 40), test=numbered(30, 60))
    data = Data.split(corpus, validation, 0.2)
    assert corpus.column("text")[data.test].tolist() == numbered(40, 60)["text"]
    assert len(data.train) + len(data.validation) == 40
    assert data.notes == ("10 of the 30 test rows are not scored, because they repeat a training row.",)
    assert data.limited(10).relabelled(np.zeros(10, int)).notes == data.notes


def test_validation_rows_repeat_neither_training_nor_test_rows():
    corpus = corpus_of(train=numbered(0, 40), validation=numbered(36, 52), test=numbered(50, 60))
    data = Data.split(corpus, 0.1, 0.2)
    assert corpus.column("text")[data.validation].tolist() == numbered(40, 50)["text"]
    assert len(data.test) == 10 and len(data.notes) == 2


def test_a_test_split_inside_the_training_split_is_refused():
    with pytest.raises(InputError, match="All 10 test rows repeat a training row"):
        Data.split(corpus_of(train=numbered(0, 40), test=numbered(0, 10)), 0.1, 0.2)


@given(st.integers(3, 40), st.integers(0, 99))
def test_a_group_stays_on_one_side(count, seed):
    groups = np.random.default_rng(seed).permutation(400) % count
    data = Data.split(corpus_of(train=numbered(0, 400, group=groups)), 0.1, 0.2)
    sides = [set(groups[rows]) for rows in (data.train, data.validation, data.test)]
    assert all(sides) and sum(map(len, sides)) == count
    assert abs(len(data.test) - 80) <= 400 / count + 1


def test_speakers_who_each_say_every_class_give_the_share_asked():
    rows = numbered(0, 200, group=np.arange(200) // 20)
    rows["label"] = [(row + row // 20) % 10 for row in range(200)]  # Each speaker starts with another class.
    data = Data.split(corpus_of(train=rows), 0.1, 0.2)
    assert np.bincount(data.labels[data.test]).tolist() == [4] * 10 and len(data.validation) == 20
    assert "40 test rows hold only 2 independent groups" in data.notes[0]


def test_a_text_that_every_group_has_does_not_stop_the_split():
    rows = numbered(0, 200, group=np.arange(200) // 10)
    rows["text"][::10] = ["ok"] * 20
    data = Data.split(corpus_of(train=rows), 0, 0.2)
    assert len(data.test) == 36 and "4 of the 40 test rows are not scored" in data.notes[0]
    assert not set(rows["group"][data.test]) & set(rows["group"][data.train])


def test_supplied_test_rows_of_a_training_group_are_not_scored():
    train, test = numbered(0, 40, group=np.arange(40) // 4), numbered(40, 52, group=[9.0] * 4 + [10.0] * 8)
    data = Data.split(corpus_of(train=train, test=test), 0, 0.2)
    assert data.test.tolist() == list(range(44, 52)) and "share a group" in data.notes[0]
    assert data.other_than(np.arange(8), np.array([0])).tolist() == [4, 5, 6, 7]


def test_too_few_groups_are_refused():
    with pytest.raises(InputError, match=r"2 groups are too few.*data\.group_column"):
        Data.split(corpus_of(train=numbered(0, 40, group=np.arange(40) // 20)), 0.1, 0.2)


@pytest.mark.parametrize("filler", ["", "no comment"])
def test_a_text_that_both_classes_have_leaves_the_test_classes_even(filler):
    rows = numbered(0, 200)
    rows["text"][100:] = [filler] * 100
    data = Data.split(corpus_of(train=rows), 0.1, 0.2)
    assert np.bincount(data.labels[data.test]).tolist() == [20, 20]
    assert any("100 of the 200 texts are blank" in note for note in data.notes) == (filler == "")


@pytest.mark.parametrize(
    ("replies", "tested", "note"),
    [(["none", "nothing"], [20, 50], "70 test rows hold only 21 distinct"), (["none"] * 2, [20], "label 'b'")],
)
def test_a_class_of_repeats_is_tested_or_named(replies, tested, note):
    rows = {"text": numbered(0, 100)["text"] + replies * 50, "label": ["a"] * 100 + ["b"] * 100}
    data = Data.split(corpus_of(train=rows), 0.1, 0.2)
    assert np.bincount(data.labels[data.test]).tolist() == tested and note in data.notes[0]
    assert set(data.labels[data.train]) == {0, 1}


def test_a_stored_corpus_keeps_its_notes_and_needs_no_likeness(tmp_path):
    corpus = corpus_of(train=numbered(0, 40), validation={"text": ["a"]}, test=numbered(30, 60))
    expected, store = Data.split(corpus, 0.1, 0.2), Store(tmp_path)
    assert Data.split(Corpus.open(store.cached("data", "1" * 32, corpus.contents)), 0.1, 0.2).notes == expected.notes
    bare = {"classes": corpus.classes}, {"rows": corpus.table.drop_columns("likeness")}
    assert Data.split(Corpus.open(store.cached("data", "2" * 32, lambda: bare)), 0.1, 0.2).key == expected.key


def test_a_pair_in_the_other_order_is_a_repeat_but_not_the_same_input():
    pairs = pa.table({"one": ["a", "B", "a", "b"], "two": ["b", "a", "c", "b"], "label": list("xyxy")})
    corpus = with_texts(read_rows({"train": pairs}), {"text": "one", "second": "two"})
    assert corpus.together.tolist() == [0, 0, 1, 2] and corpus.input_ids.tolist() == [0, 1, 2, 3]


def test_the_keys_follow_the_grouping_and_not_the_groups_names():
    def keys(training_groups, test_groups):
        corpus = corpus_of(train=numbered(0, 40, group=training_groups), test=numbered(40, 60, group=test_groups))
        data = Data.split(corpus, 0, 0.2)
        return data.train_key, data.key, data.rows_key

    rows, tested = np.arange(40), np.arange(100, 120)
    alone, in_training, in_test = keys(rows, tested), keys(rows // 2, tested), keys(rows, tested // 2)
    assert alone[0] == in_test[0] != in_training[0] and len({alone[1], in_training[1], in_test[1]}) == 3
    assert alone[1] == in_training[2] == in_test[2] and keys(-(rows // 2), tested + 50) == in_training


def test_a_class_that_only_the_test_rows_have_is_named_once():
    corpus = corpus_of(train=numbered(0, 40), test=numbered(40, 46) | {"label": list("ababcc")})
    for each in corpus, Corpus(corpus.table, corpus.classes):  # Arrays from Python come with no reader's notes.
        assert Data.split(each, 0, 0.2).notes == ("No training row has the label 'c', so no model will get it right.",)
