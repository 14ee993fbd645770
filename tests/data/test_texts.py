import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from easyfirst.data import encoders
from easyfirst.data.texts import hotel, news20, reuters, texts
from easyfirst.data.words import tokenize
from easyfirst.messages import InputError

CLEAN = 'text,label\n"Fine, he said; ""fine""",10\nNA,2\n"two\nlines",-1\ncafé,2\n'
FRAME = pd.DataFrame({"text": ['Fine, he said; "fine"', "NA", "two\nlines", "café"], "label": [10, 2, -1, 2]})
SAVED = {
    "clean.csv": CLEAN.encode(),
    "semicolons.csv": FRAME.to_csv(sep=";", index=False).encode(),
    "tabs.TSV": FRAME.to_csv(sep="\t", index=False).encode(),
    "priced.csv": FRAME.assign(**{"price, USD": 1}).to_csv(sep=";", index=False).encode(),
    "mark.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode(),
    "header.csv": CLEAN.replace("text,label", " TEXT , Label").encode(),
    "empty-rows.csv": ("\n,\n" + CLEAN.replace("NA,2\n", "\nNA,2\n,\n") + "\n\n").encode(),
    "floats.csv": FRAME.astype({"label": float}).to_csv().encode(),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True).replace("\n", "\n\n").encode(),
    "list.json": FRAME.to_json(orient="records", indent=1).encode(),
    "columns.parquet": FRAME.to_parquet(),
}


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content)
    return texts(str(tmp_path / name), tmp_path, **options)


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name):
    corpus = read(tmp_path, name, SAVED[name])
    assert corpus.classes == ["-1", "2", "10"]
    rows = corpus.table.select(["index", "label", "text"]).to_pydict()
    assert rows == {"index": [0, 1, 2, 3], "label": [2, 1, 0, 1], "text": FRAME["text"].tolist()}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (("My reviews\n" + CLEAN).encode(), "title above"),
        (("My reviews,\n" + CLEAN).encode(), "title above"),
        (CLEAN.encode("utf-16"), "encoding"),
        (CLEAN.encode("cp1252"), "encoding"),
        (b"body,label\na,1\nb,2\n", "'body', 'label'.*data.text_column"),
        (b"text,label\na,1\nb,\nc,2\n", "no 'label': row 1"),
        (b"text,label\na,1\nb,2\nc,#N/A\n", "no 'label': row 2"),
        (b"text,label\na,b,1\nc,2\n", "needs quotes"),
        (b"text,label\na,1\nb,1\n", "1 distinct"),
        (b'text\tlabel\n"a\t1\nb\t2\n5"\t1\nc\t2\n', "swallows the next 2 rows"),
        (b"", "empty"),
    ],
)
def test_a_table_that_cannot_be_read_gets_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "bad.csv", content)


def test_the_fixes_that_errors_name_work(tmp_path):
    assert read(tmp_path, "a.csv", CLEAN.encode("utf-16"), encoding="utf-16").column("text")[3] == "café"
    assert read(tmp_path, "a.tsv", b'text\tlabel\n"a\t1\nb" c\t2\n', quotes=False).column("text").tolist() == [
        '"a',
        'b" c',
    ]


def test_folds_are_not_taken_for_shards(tmp_path):
    for name in "fold0/train.csv", "fold1/train.csv":
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(CLEAN)
    with pytest.raises(InputError, match="several files for train"):
        texts(str(tmp_path), tmp_path)


def test_news20_drops_headers_and_nothing_else(tmp_path):
    posts = ["From: a\nSubject: b\n\nbody\n\nmore", "no header\n\nhere"]
    pd.DataFrame({"text": posts, "label": [0, 1]}).to_parquet(tmp_path / "train.parquet")
    assert news20(str(tmp_path / "train.parquet"), tmp_path).column("text").tolist() == ["body\n\nmore", posts[1]]


def test_hotel_reads_the_hubs_layout(tmp_path):
    predictions = [[{"label": rating, "score": 1.0}] for rating in "52"]
    pd.DataFrame({"text": ["a", "b"], "prediction": predictions}).to_parquet(tmp_path / "train.parquet")
    corpus = hotel(str(tmp_path / "train.parquet"), tmp_path)
    assert [corpus.classes[label] for label in corpus.column("label")] == ["5", "2"]


def test_reuters_opens_no_pickle_but_the_known_one(tmp_path):
    np.savez(tmp_path / "reuters.npz", x=np.array([[1], [1, 2]], object), y=[0, 1])
    (tmp_path / "reuters_word_index.json").write_text(json.dumps({"a": 1, "b": 2}))
    with pytest.raises(InputError, match="not Keras's file"):
        reuters(str(tmp_path), tmp_path)


WORDS, TRAIN = tokenize(["b a b c", "b a", "z z z z a", ""]), np.array([0, 1])


def test_only_training_rows_choose_the_vocabulary():
    assert encoders.sequence(WORDS, TRAIN, size=4, length=3).inputs.tolist() == [
        [2, 3, 2],
        [2, 3, 0],
        [1, 1, 1],
        [0, 0, 0],
    ]
    assert encoders.bag(WORDS, TRAIN, size=9).inputs.tolist() == [[2, 3, 4], [2, 3, 0], [1, 3, 0], [0, 0, 0]]


def test_glove_comes_from_a_file_of_any_width_or_its_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.6B.zip", "w") as archive:
        archive.writestr("glove.6B.2d.txt", "a 1 2\nz 5 6\nb 3 4\n")
    for path in tmp_path / "glove.6B.zip", tmp_path / "glove.6B-unzipped" / "glove.6B.2d.txt":
        encoded = encoders.glove(WORDS, TRAIN, tmp_path, str(path), "6B.2d", size=9, length=5, pad_left=True)
        assert encoded.vectors[encoded.inputs[0]].tolist() == [[0, 0], [3, 4], [1, 2], [3, 4], [0, 0]]


def test_glove_never_falls_back_to_random_vectors(tmp_path):
    (tmp_path / "other.txt").write_text("unrelated 1 2\n")
    for path in None, str(tmp_path / "missing.txt"), str(tmp_path / "other.txt"):
        with pytest.raises(InputError, match=r"glove\.path"):
            encoders.glove(WORDS, TRAIN, tmp_path, path, "6B.2d", size=9, length=5)


def test_a_column_of_ids_is_no_label_and_no_text(tmp_path, capsys):
    ids = "text,label\n" + "".join(f"some words,{row}\n" for row in range(30))
    with pytest.raises(InputError, match="holds no classes"):
        read(tmp_path, "a.csv", ids.encode())
    read(tmp_path, "b.csv", ("text,label\n" + "".join(f"{row},{row % 2}\n" for row in range(30))).encode())
    assert "only numbers" in capsys.readouterr().out
