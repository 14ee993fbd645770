"""Numbers and several labels a row, and telling the task from the labels."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from easyfirst.data.corpus import Corpus
from easyfirst.data.dataset import Data
from easyfirst.data.images import images
from easyfirst.data.joins import lines_of
from easyfirst.data.noise import noisy_labels
from easyfirst.data.rows import read_rows
from easyfirst.data.texts import texts
from easyfirst.messages import InputError
from easyfirst.store import Store

SETS = [["joy"], ["joy", "fear"], ["anger"], ["fear"], []]
FLAGS = [[0, 0, 1], [0, 1, 1], [1, 0, 0], [0, 1, 0], [0, 0, 0]]  # Anger, fear and joy


def corpus_of(labels, **options):
    rows = read_rows({"train": pa.table({"label": labels})}, **options)
    return rows.corpus({"hash": np.arange(len(rows.table), dtype=np.uint64)})


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        ([1, 2, 3, 4, 5] * 9, "classification"),
        (["1.0", "5.0"] * 9, "classification"),
        ([*range(77)] * 3, "classification"),
        ([f"{code:03}" for code in range(5, 300, 7)] * 3, "classification"),
        (["tench, Tinca tinca", "goldfish, Carassius auratus", "hen"] * 3, "classification"),
        (["1.5", "2", "4.25"] * 3, "regression"),
        ([1000 * row**2 for row in range(5, 60)], "regression"),
        ([f"${1000 * row**2:,}.00" for row in range(5, 60)], "regression"),
        (["4,27", "4", "27", "0,4,27", "0"], "multilabel"),
        (["joy; fear", "joy", "fear"], "multilabel"),
    ],
)
def test_a_plain_task_is_inferred(labels, task):
    assert corpus_of(labels).task == task


@pytest.mark.parametrize(
    "labels",
    [[*range(18, 70)] * 9, ["3,5", "3", "5"] * 3, ["Salem, OR", "Portland, OR", "Austin, TX"] * 3],
    ids=["ages", "decimal commas", "towns"],
)
def test_an_unclear_task_is_refused_until_it_is_named(labels):
    with pytest.raises(InputError, match="Set task="):
        corpus_of(labels)
    assert corpus_of(labels, task="classification").task == "classification"


def test_the_named_task_decides_what_a_comma_means():
    assert corpus_of(["3,5", "-1", "5"], task="regression").labels.tolist() == [3.5, -1, 5]
    assert corpus_of(["3,5", "3", "5"], task="multilabel").labels.tolist() == [[1, 1], [1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("cell", "message"), [("tall", r"row 30 .* 'tall'"), ("NA", "no 'label': row 30"), ("", "row 30")]
)
def test_a_value_that_is_no_number_is_named(cell, message):
    with pytest.raises(InputError, match=message):
        corpus_of([*(f"{row}.5" for row in range(30)), cell])


@pytest.mark.parametrize("form", ["parquet", "jsonl", "bar", "comma", "python", "numpy", "columns"])
def test_every_form_of_several_labels_gives_the_same_flags(tmp_path, form):
    frame, file, column = pd.DataFrame({"text": list("abcde"), "label": SETS}), tmp_path / "a.csv", "label"
    written = {"bar": "|".join, "comma": ", ".join, "python": str, "numpy": lambda names: str(np.array(names))}
    if form == "parquet":
        frame.to_parquet(file := tmp_path / "a.parquet")
    elif form == "jsonl":
        frame.to_json(file := tmp_path / "a.jsonl", orient="records", lines=True)
    elif form == "columns":
        column = ["anger", "fear", "joy"]
        frame.join(pd.DataFrame(FLAGS, columns=column)).to_csv(file)
    else:
        frame.assign(label=frame["label"].map(written[form])).to_csv(file)
    corpus = texts(str(file), tmp_path, label_column=column)
    assert (corpus.task, corpus.classes, corpus.labels.tolist()) == ("multilabel", ["anger", "fear", "joy"], FLAGS)
    assert corpus.named(corpus.labels).tolist() == ["joy", "fear,joy", "anger", "fear", ""]


def test_lists_of_flags_and_lists_of_declared_numbers(tmp_path):
    assert corpus_of(FLAGS).labels.tolist() == FLAGS
    names = {"feature": {"names": ["anger", "fear", "joy"], "_type": "ClassLabel"}, "_type": "List"}
    table = pa.table({"text": list("abcde"), "label": [np.flatnonzero(flags) for flags in FLAGS]})
    described = {"huggingface": json.dumps({"info": {"features": {"label": names}}})}
    pq.write_table(table.replace_schema_metadata(described), tmp_path / "a.parquet")
    corpus = texts(str(tmp_path / "a.parquet"), tmp_path)
    assert (corpus.classes, corpus.labels.tolist()) == (["anger", "fear", "joy"], FLAGS)


def test_lists_and_columns_that_are_no_labels_are_refused():
    for labels, message in ([[0.2, 0.8], [0.5]], "fractions"), ([["a"], None, ["b"]], "row 1"):
        with pytest.raises(InputError, match=message):
            corpus_of(labels)
    with pytest.raises(InputError, match="task=multilabel"):
        corpus_of(SETS, task="classification")
    with pytest.raises(InputError, match=r"row 1 .* '2.5' for 'b'"):
        read_rows({"train": pa.table({"a": [0, 1], "b": [1, 2.5]})}, label_column=["a", "b"])


def test_several_labels_are_split_by_the_rarest_and_are_stored(tmp_path):
    labels = [["common", "rare"] if row % 20 == 0 else ["common"] for row in range(200)]
    entry = Store(tmp_path).cached("data", "key", corpus_of(labels).contents)
    data = Data.split(Corpus.open(entry), validation=0.1, test=0.2)
    assert [data.labels[rows, 1].sum() for rows in (data.train, data.validation, data.test)] == [7, 1, 2]
    assert data.strata.tolist() == [int(row % 20 == 0) for row in range(200)]
    changed = data.relabelled(1 - data.labels[data.train])
    assert changed.train_key != data.train_key and changed.key_of(data.test) == data.key_of(data.test)
    assert (changed.labels[data.train, 0] == 0).all()
    with pytest.raises(InputError, match="task=classification"):
        noisy_labels(data, 0.1, None, "noisy_label")


def test_pictures_take_numbers_and_several_labels(tmp_path):
    for row in range(5):
        Image.new("L", (4, 4), row).save(tmp_path / f"{row}.png")
    table = {"image": [f"{row}.png" for row in range(5)], "age": np.arange(5) / 2, "label": map(";".join, SETS)}
    pd.DataFrame({name: list(cells) for name, cells in table.items()}).to_csv(file := tmp_path / "a.csv")
    assert images(str(file), tmp_path, label_column="age").labels.tolist() == [0, 0.5, 1, 1.5, 2]
    assert images(str(file), tmp_path).labels.tolist() == FLAGS


def test_a_file_is_joined_to_rows_with_several_labels_only_in_their_order(tmp_path):
    corpus = corpus_of(SETS)
    data = Data(corpus, np.arange(5), np.arange(0), np.arange(0))
    for labels in corpus.named(corpus.labels).tolist(), ["|".join(names) for names in SETS]:
        assert lines_of(pa.table({"label": labels}), data, tmp_path).tolist() == [0, 1, 2, 3, 4]
        with pytest.raises(InputError, match="differ from the data's in 4 rows"):
            lines_of(pa.table({"label": labels[::-1]}), data, tmp_path)
    assert lines_of(pa.table({"index": [4, 3, 2, 1, 0]}), data, tmp_path).tolist() == [4, 3, 2, 1, 0]
