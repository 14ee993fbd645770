"""Votes, difficulties and noisy labels land on their own rows, or are refused."""

import numpy as np
import pandas as pd
import pytest

from easyfirst.crowd import sets
from easyfirst.crowd.votes import read_votes
from easyfirst.data.dataset import Data
from easyfirst.data.images import images
from easyfirst.data.noise import noisy_labels
from easyfirst.data.texts import texts
from easyfirst.messages import InputError
from easyfirst.ranking import file as difficulties
from easyfirst.ranking.crowd import vote_entropy


def load(path, **settings):
    return Data.split(texts(str(path), path.parent, **settings), validation=0.1, test=0.2)


@pytest.fixture
def data(reviews):
    return load(reviews)


@pytest.fixture
def lines(reviews):
    """A line for each review. Ann and Cy give its label, and Bo errs on every fourth."""
    rows = pd.read_csv(reviews).rename_axis("index").reset_index()
    other = rows["label"].map({"good": "bad", "bad": "good"})
    bo = rows["label"].mask(rows.index % 4 == 0, other)
    return rows.assign(ann=rows["label"], bo=bo, cy=rows["label"], difficulty=(rows.index % 4 == 0).astype(float))


# Each reader's columns, and whether it finds that Bo erred on each training row
READERS = {
    "votes": (["ann", "bo", "cy"], lambda path, data: vote_entropy(data, {}, path, ["ann", "bo", "cy"]) > 0),
    "noise": (["bo"], lambda path, data: noisy_labels(data, 0, path, "bo") != data.labels[data.train]),
    "file": (["difficulty"], lambda path, data: difficulties.read(path, data) > 0),
}


def join(reader, table, keys, data, folder):
    columns, read = READERS[reader]
    table[[*keys, *columns]].to_csv(folder / "lines.csv", index=False)
    return read(str(folder / "lines.csv"), data)


@pytest.mark.parametrize("reader", READERS)
def test_right_joins_are_accepted(reader, lines, data, tmp_path):
    expected = data.corpus.column("index")[data.train] % 4 == 0
    shuffled = lines.sample(frac=1, random_state=0)
    edited = lines.assign(text=lines["text"].str.upper().mask(lines.index == 5, "corrected"))
    for table, keys in (lines, []), (edited, ["text"]), (shuffled, ["index"]), (shuffled, ["index", "text", "label"]):
        np.testing.assert_array_equal(join(reader, table, keys, data, tmp_path), expected)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("key", ["text", "sentence", "label", "id"])
def test_sorted_lines_are_refused_by_any_column_that_shows_it(reader, key, lines, data, tmp_path):
    table = lines.assign(sentence=lines["text"], id=lines["index"]).sort_values("label")
    with pytest.raises(InputError, match="order"):
        join(reader, table, [key], data, tmp_path)


@pytest.mark.parametrize("reader", ["votes", "noise"])
def test_sorted_classes_are_refused_with_nothing_else_to_show_it(reader, lines, data, tmp_path):
    with pytest.raises(InputError, match="chance gives"):
        join(reader, lines.sort_values("label"), [], data, tmp_path)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("kept", [199, 200])
def test_an_index_from_one_is_refused(reader, kept, lines, reviews, tmp_path):
    pd.read_csv(reviews).assign(split=["test"] * 20 + ["train"] * 180).to_csv(reviews, index=False)
    with pytest.raises(InputError, match="subtract 1"):
        join(reader, lines.assign(index=lines["index"] + 1)[:kept], ["index"], load(reviews), tmp_path)


def test_votes_on_some_rows_show_where_their_index_starts(lines, data, tmp_path):
    file = tmp_path / "votes.csv"
    for some in lines[1:], lines[7::3]:
        some[["index", "ann"]].to_csv(file, index=False)
        assert read_votes(file, data.corpus, columns=["ann"])[0].tolist() == some["index"].tolist()
    some.assign(index=some["index"] + 1)[["index", "ann"]][:-1].to_csv(file, index=False)
    with pytest.raises(InputError, match="subtract 1"):
        read_votes(file, data.corpus, columns=["ann"])


@pytest.mark.parametrize("reader", READERS)
def test_lines_are_for_the_whole_of_a_file_with_a_split_column(reader, lines, reviews, tmp_path):
    pd.read_csv(reviews).assign(split=["train", "test"] * 100).to_csv(reviews, index=False)
    data = load(reviews)
    expected = data.corpus.column("index")[data.train] % 4 == 0
    np.testing.assert_array_equal(join(reader, lines, [], data, tmp_path), expected)


def test_votes_beside_the_datas_tables_keep_their_index(lines, reviews, tmp_path):
    folder = tmp_path / "set"
    folder.mkdir()
    reviews.rename(folder / "train.csv")
    lines[["index", "text", "ann"]][::-1].to_csv(folder / "votes.csv", index=False)
    corpus = load(folder).corpus
    rows, counts = read_votes(folder / "votes.csv", corpus, "train", ["ann"], {"path": folder, "text_column": "text"})
    np.testing.assert_array_equal(counts.argmax(1), corpus.labels[rows])


def test_file_names_show_a_wrong_order_of_pictures(pictures, tmp_path):
    data = Data.split(images(str(pictures), tmp_path), validation=0, test=0.2)
    table = pd.DataFrame({"path": [f"C:\\photos\\{name}" for name in data.corpus.column("file")], "difficulty": 1})
    assert join("file", table, ["path"], data, tmp_path).all()
    with pytest.raises(InputError, match="another 'path'"):
        join("file", pd.concat([table[30:], table[:30]]), ["path"], data, tmp_path)  # The classes change places.


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("index,Vote\n2,bad\n0,good\n0,BAD\n0,good", None),
        ("index,bad,good\n0,1,2\n1,0,0\n2,1,", None),
        ("index,a,b,c\n0,good,bad,Good\n1,,,\n2,,bad,", list("abc")),
    ],
)
def test_votes_and_counts_read_alike(data, tmp_path, text, columns):
    (tmp_path / "votes.csv").write_text(text)
    rows, counts = read_votes(tmp_path / "votes.csv", data.corpus, columns=columns)
    assert (rows.tolist(), counts.tolist()) == ([0, 2], [[1, 2], [1, 0]])


def test_cifar10h_counts_the_test_rows_that_are_not_scored(reviews, tmp_path):
    rows = pd.read_csv(reviews)
    pd.concat([rows[:100].assign(split="train"), rows[90:].assign(split="test")]).to_csv(reviews, index=False)
    data = load(reviews)
    np.save(tmp_path / "counts.npy", np.eye(2)[data.labels[100:]])
    crowd = sets.cifar10h(data, str(tmp_path / "counts.npy"), tmp_path)
    assert len(data.test) == 100 and len(crowd.tuned) + len(crowd.evaluated) == 110
    np.testing.assert_array_equal(crowd.evaluated_counts.argmax(1), data.labels[crowd.evaluated])


def test_a_group_is_fine_tuned_on_or_evaluated_and_never_both(lines, reviews, tmp_path):
    parts = ["train"] * 160 + ["test"] * 40
    pd.read_csv(reviews).assign(author=lines["index"] // 4, split=parts).to_csv(reviews, index=False)
    lines[["index", "ann"]][:160].to_csv(tmp_path / "votes.csv", index=False)
    data = load(reviews, group_column="author")
    crowd = sets.table(data, {}, str(tmp_path / "votes.csv"), columns=["ann"])
    assert len(crowd.evaluated) > 40 and not data.corpus.shares_group(crowd.tuned, crowd.evaluated).any()
