"""From a source's tables to rows: headers, labels, split columns, groups, and splits with no labels."""

import pandas as pd
import pyarrow as pa
import pytest

from easyfirst.data.dataset import Data
from easyfirst.data.labels import class_numbers
from easyfirst.data.new_rows import new_texts
from easyfirst.data.noise import noisy_labels
from easyfirst.data.rows import read_rows
from easyfirst.data.texts import texts
from easyfirst.messages import InputError

PETS = pd.DataFrame({"text": [f"pet number {row}" for row in range(40)], "label": ["cat", "dog"] * 20})
HELD_OUT = pd.DataFrame({"text": [f"stray number {row}" for row in range(6)], "label": ["cat", "dog"] * 3})


@pytest.fixture
def read(tmp_path):
    """Saves files, given as frames or as text, and reads them as one source."""

    def save_and_read(files, **options):
        folder = tmp_path / "source"
        folder.mkdir(exist_ok=True)
        for name, content in (files if isinstance(files, dict) else {"pets.csv": files}).items():
            (folder / name).write_text(content if isinstance(content, str) else content.to_csv(index=False), "utf-8")
        return texts(str(folder), tmp_path, **options)

    return save_and_read


def test_unnamed_columns_are_harmless(read):
    corpus = read("text,label,,\npurr,cat,,\nwoof,dog,a note,another\n")
    assert corpus.column("text").tolist() == ["purr", "woof"] and corpus.classes == ["cat", "dog"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Our pets,,\n,,\ntext,label,id\npurr,cat,0\nwoof,dog,1\n", r"pets\.csv.*title above"),
        ("purr,cat\nwoof,dog\n", r"pets\.csv.*data\.columns=\[text,label\]"),
        ("purr; hiss,cat\nwoof; growl; bark,dog\n", r"pets\.csv.*data\.columns=\[text,label\]"),
        ("text,label,label\npurr,cat,dog\nwoof,dog,cat\n", "several columns are called 'label'"),
        ("text,label\npurr,cat\ntext,label\nwoof,dog\n", "row 1 .* repeats the header"),
        ("text,label\na,0\nb,1\nc,0\nd,1\nTotal,2\n", "totals"),
        ("text,label\n-,(stars)\na,0\nb,1\nc,0\nd,1\n", "holds numbers, but one row has '.stars.'"),
        ("text,label\n,cat\n,dog\n", "blank in every row"),
        ("text,label\n", "no rows"),
    ],
)
def test_a_table_with_a_wrong_header_or_a_stray_row_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        'purr; hiss,cat\n"woof, woof",dog\nmew,cat\nyap,dog\n',
        "purr; hiss\tcat\nwoof, woof\tdog\nmew\tcat\nyap\tdog\n",
        'Text,Label\npurr; hiss,cat\n"woof, woof",dog\nmew,cat\nyap,dog\n',
    ],
)
def test_columns_name_a_file_with_no_header(read, content):
    corpus = read(content, columns=["text", "label"])
    assert corpus.column("text").tolist() == ["purr; hiss", "woof, woof", "mew", "yap"]
    assert corpus.labels.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("files", "columns", "message"),
    [
        (PETS.set_axis(["Sound", "Animal"], axis=1), ["text", "label"], "seems to be a header"),
        (PETS, ["id", "text", "label"], "has 2 columns"),
        (PETS, "text", "must list every column"),
        ({"pets.jsonl": PETS.to_json(orient="records", lines=True)}, ["text", "label"], "names its own columns"),
    ],
)
def test_columns_that_do_not_fit_are_refused(read, files, columns, message):
    with pytest.raises(InputError, match=message):
        read(files, columns=columns)


def test_spellings_of_a_label_are_one_class_under_the_commonest():
    labels = ["guinea pig", "Guinea  Pig", "guinea pig", "DOG", "Dog", "Dog", "dog.", "ｄｏｇ"]
    rows = read_rows({"train": pa.table({"label": labels})})
    assert rows.classes == ["Dog", "guinea pig"] and rows.table["label"].to_pylist() == [1, 1, 1, 0, 0, 0, 0, 0]
    assert "'DOG'" in rows.notes[0]


def test_an_alphabet_keeps_its_capitals():
    letters = [*"abcdefghijklm", *"ABCDEFGHIJKLM"]
    classes = read_rows({"train": pa.table({"label": letters * 2})}).classes
    assert classes == sorted(letters)
    assert class_numbers(pd.Series(["a", "A"]), classes).tolist() == [13, 0]


def test_a_noise_file_matches_classes_in_any_case(read, tmp_path):
    data = Data.split(read(PETS), 0.1, 0.2)
    pd.DataFrame({"noisy": ["DOG", "Cat"] * 20}).to_csv(tmp_path / "noise.csv", index=False)
    assert (noisy_labels(data, 0, str(tmp_path / "noise.csv"), "noisy") == 1 - data.labels[data.train]).all()


@pytest.mark.parametrize(("name", "options"), [("Split", {}), ("part", {"split_column": "part"})])
def test_a_split_column_gives_the_splits_and_keeps_the_files_indices(read, name, options):
    corpus = read(PETS.assign(**{name: ["TEST"] * 6 + ["train"] * 30 + ["dev"] * 4}), **options)
    data, index = Data.split(corpus, 0.1, 0.2), corpus.column("index")
    assert index[data.test].tolist() == [0, 1, 2, 3, 4, 5] and index[data.validation].tolist() == [36, 37, 38, 39]
    assert corpus.column("text").tolist() == PETS["text"][index].tolist() and corpus.source_size() == 40


@pytest.mark.parametrize(
    ("values", "options"), [(["yes", "no"], {}), (["test", "test"], {}), (["train", "test"], {"split_column": False})]
)
def test_a_column_called_split_can_mean_something_else(read, values, options):
    assert set(read(PETS.assign(split=values * 20), **options).column("split")) == {0}


def test_a_split_column_that_is_unclear_is_refused(read):
    with pytest.raises(InputError, match=r"row 39 .* 'holdout'.*data\.split_column=false"):
        read({"train.csv": PETS.assign(split=["train"] * 39 + ["holdout"])})
    with pytest.raises(InputError, match=r"Both .*test\.csv and the column 'split'"):
        read({"train.csv": PETS.assign(split=["train"] * 30 + ["test"] * 10), "test.csv": HELD_OUT})


def test_every_row_needs_a_group(read):
    with pytest.raises(InputError, match=r"no 'owner', such as row 39"):
        read(PETS.assign(owner=["ann"] * 39 + [""]), group_column="owner")


@pytest.mark.parametrize("label", [None, -1, "", "?"])
def test_a_test_file_with_no_labels_is_named_and_test_rows_are_carved(read, label):
    test = HELD_OUT[["text"]] if label is None else HELD_OUT.assign(label=label)
    data = Data.split(read({"train.csv": PETS, "test.csv": test}), 0.1, 0.2)
    assert data.corpus.classes == ["cat", "dog"]
    assert (len(data.train), len(data.validation), len(data.test)) == (28, 4, 8)
    assert "test.csv have no labels" in data.notes[0]


def test_minus_one_can_be_a_class(read):
    files = {"train.csv": PETS.assign(label=[-1, 1] * 20), "test.csv": HELD_OUT.assign(label=[-1, 1] * 3)}
    corpus = read(files)
    assert corpus.classes == ["-1", "1"] and len(corpus.table) == 46 and not corpus.notes


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (HELD_OUT.rename(columns={"label": "animal"}), r"No column is called 'label' in .*test\.csv"),
        (HELD_OUT.assign(label=["cat", "dog", -1] * 2), r"test\.csv, 2 of the 6 test rows have no 'label'"),
    ],
)
def test_a_test_file_with_misplaced_or_missing_labels_is_refused(read, test, message):
    with pytest.raises(InputError, match=message):
        read({"train.csv": PETS, "test.csv": test})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train_fold0.csv": PETS[:20], "train_fold1.csv": PETS[20:]}, "folds"),
        ({"train_0.csv": PETS[:27], "train_1.csv": PETS[13:]}, "repeats 14 rows.*folds"),
        ({"train_10.csv": PETS[:10], "train_40.csv": PETS}, "repeats 10 rows"),
        ({"train_0.csv": PETS[:20], "train_1.csv": PETS[20:].rename(columns={"text": "body"})}, "same header"),
    ],
)
def test_files_that_are_no_shards_are_not_joined(read, files, message):
    with pytest.raises(InputError, match=message):
        read(files)


def test_shards_are_joined_in_the_order_of_their_numbers(read):
    corpus = read({"train_9.csv": PETS[:20], "train_10.csv": PETS[20:]})
    assert corpus.column("text").tolist() == PETS["text"].tolist()


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("one.csv", 'Text\n" purr, purr "\n""\n\nNA\n', {}),
        ("plain.csv", "text\npurr, purr\n\n \nNA\n\n", {}),
        ("two.csv", 'id,text\n0,"purr, purr"\n1,\n\n \n,\n3,NA\n', {}),
        ("bare.txt", "purr, purr\n\n\nNA\n", {"names": ["text"]}),
        ("lines.jsonl", '{"text": "purr, purr"}\n{"text": ""}\n\n{"text": null}\n{"text": "NA"}\n', {}),
    ],
)
def test_unlabelled_texts_keep_their_rows(tmp_path, name, content, options):
    (tmp_path / name).write_text(content)
    (column,) = new_texts(tmp_path / name, 1, options)
    assert column.to_pylist() == ["purr, purr", "", "", "NA"]
