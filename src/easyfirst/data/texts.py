"""Readers for text: a user's own table, and the paper's four data sets."""

import hashlib
import json
import socket
from collections.abc import Iterable, Mapping, Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from easyfirst.data.columns import TEXT, column_list, find_column, origin, strings
from easyfirst.data.corpus import Corpus
from easyfirst.data.found_groups import with_named_groups
from easyfirst.data.readers.files import PATIENCE, is_url, local_copy
from easyfirst.data.readers.sources import read_splits
from easyfirst.data.repeats import text_hashes, text_likeness
from easyfirst.data.rows import SourceRows, read_rows
from easyfirst.messages import InputError, say
from easyfirst.tasks import Classification

REUTERS_SHA256 = "d6586e694ee56d7a4e65172e12b3e987c03096cb01eab99753921ef915959916"


def texts(
    path: str,
    scratch: Path,
    text_column: str | list[str] = "text",
    label_column: str | list[str] = "label",
    encoding: str = "utf-8-sig",
    quotes: bool = True,
    splits: list[str] | None = None,
    split_column: str | bool | None = None,
    group_column: str | bool | None = None,
    columns: list[str] | None = None,
    task: str | None = None,
    vote_columns: list[str] | None = None,
    annotator_column: str | None = None,
) -> Corpus:
    """A user's own texts, or pairs of texts if `text_column` lists two.

    `splits` names the source's splits to use, by default all. `read_rows` has the rest.
    """
    names = column_list(text_column, "data.text_column")
    if len(set(names)) not in (1, 2) or len(set(names)) < len(names):
        raise InputError(
            f"data.text_column={text_column} must name one column, or two for pairs, as in [first,second]."
        )
    options: dict[str, Any] = {"encoding": encoding, "quotes": quotes, "only": splits}
    options |= {"vote_columns": vote_columns, "annotator_column": annotator_column}
    rows = read_rows(path, scratch, label_column, split_column, group_column, columns, task=task, **options)
    if group_column is None:
        rows = with_named_groups(rows, label_column, names, annotator_column, vote_columns)
    return with_texts(rows, dict(zip(("text", "second"), names, strict=False)))


def text_corpus(
    splits: Mapping[str, pa.Table],
    columns: Mapping[str, str],
    label_column: str | Sequence[str],
    classes: Sequence[str] = (),
    task: str | None = Classification.name,
) -> Corpus:
    """The corpus of a data set whose tables are at hand, one for each split. See `with_texts` for `columns`."""
    return with_texts(read_rows(splits, label_column=label_column, classes=classes, task=task), columns)


def with_texts(rows: SourceRows, columns: Mapping[str, str]) -> Corpus:
    """`columns` maps `text`, and for pairs `second` and `id`, to the source's names for them."""
    fix = "Choose one with data.text_column=NAME."
    cells = {ours: _cells(rows.splits.values(), theirs, fix) for ours, theirs in columns.items()}
    source = origin(rows.splits["train"])
    for name in "text", "second":
        if name in cells and pc.all(pc.equal(cells[name], "")).as_py():
            raise InputError(f"In {source}, {columns[name]!r} is blank in every row. {fix}")
    if pc.all(pc.match_substring_regex(cells["text"], r"^[\d.,-]*$")).as_py():
        say(f"{columns['text']!r} holds only numbers. Does data.text_column name the texts?")
    inputs = [cells[name] for name in ("text", "second") if name in cells]
    hashes = text_hashes([column.to_pylist() for column in inputs])
    return rows.corpus({**cells, "hash": hashes, "likeness": text_likeness(inputs)})


def _cells(tables: Iterable[pa.Table], name: str, fix: str) -> pa.ChunkedArray:
    """The column `name` of all the tables, as stripped text."""
    cells = pd.concat([strings(table[find_column(table, name, fix)]) for table in tables])
    return pa.chunked_array([pa.array(cells.tolist(), TEXT)])


def news20(path: str | None, scratch: Path) -> Corpus:
    """The by-date split, from scikit-learn unless `path` is given, without each post's header."""
    splits = read_splits(path, scratch) if path else _fetch_news20()
    for split, table in splits.items():
        column = find_column(table, "text", "Rename the posts' column to text.")
        bodies = pc.replace_substring_regex(table[column], r"(?s)\A[\w-]+: .*?\n\n", "", max_replacements=1)
        splits[split] = table.set_column(table.column_names.index(column), column, bodies)
    label_column = "label_text" if "label_text" in splits["train"].column_names else "label"
    return text_corpus(splits, {"text": "text"}, label_column)


def _fetch_news20() -> dict[str, pa.Table]:
    from sklearn.datasets import fetch_20newsgroups

    patience = socket.getdefaulttimeout()
    socket.setdefaulttimeout(PATIENCE)  # scikit-learn sets none.
    try:
        tables = {}
        for split in "train", "test":
            posts = fetch_20newsgroups(subset=split, n_retries=1)
            tables[split] = pa.table({"text": posts.data, "label": np.array(posts.target_names)[posts.target]})
        return tables
    except (OSError, HTTPException) as error:
        raise InputError(
            f"Cannot get 20 Newsgroups through scikit-learn ({error}). data.path=SetFit/20_newsgroups reads a copy "
            "on the Hugging Face Hub, whose posts lack their quotations too, so that its accuracies differ. Or give "
            "data.path= a folder with train and test tables of text and label."
        ) from error
    finally:
        socket.setdefaulttimeout(patience)


def reuters(path: str, scratch: Path) -> Corpus:
    """Keras's files, in the folder or at the URL `path`, with Keras's split. Word numbers go back to being words."""
    folder = path if is_url(path) or not path.endswith(".npz") else str(Path(path).parent)
    arrays, index = (local_copy(f"{folder}/{name}", scratch) for name in ("reuters.npz", "reuters_word_index.json"))
    if hashlib.sha256(arrays.read_bytes()).hexdigest() != REUTERS_SHA256:
        raise InputError(
            f"{folder}/reuters.npz is not Keras's file, and opening its pickles could run code. Get it anew."
        )
    with np.load(arrays, allow_pickle=True) as source:
        words = {number: word for word, number in json.loads(index.read_bytes()).items()}
        table = pa.table({"text": [" ".join(map(words.__getitem__, row)) for row in source["x"]], "label": source["y"]})
    table = table.take(np.random.RandomState(113).permutation(len(table)))
    cut = int(0.8 * len(table))
    return text_corpus({"train": table[:cut], "test": table[cut:]}, {"text": "text"}, "label")


def hotel(path: str, scratch: Path) -> Corpus:
    """The original CSV, or the Hub's copy, which keeps the rating as the first of a list of predictions."""
    table = read_splits(path, scratch)["train"]
    if "prediction" in table.column_names:
        first_predictions = pc.list_element(table["prediction"], 0).combine_chunks()
        table = pa.table({"Review": table["text"], "Rating": first_predictions.field("label")})
    corpus = text_corpus({"train": table}, {"text": "Review"}, "Rating")
    if not set(corpus.classes) <= set("12345"):
        raise InputError(
            f"The ratings in {path} are {corpus.classes[:8]}, not 1 to 5. "
            "Get the CSV from zenodo.org/record/1219899, and give data.path=FILE."
        )
    return corpus
