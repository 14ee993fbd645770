"""Readers for text: a user's own table, and the paper's four data sets."""

import hashlib
import json
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from easyfirst.data.columns import find_column, strings
from easyfirst.data.dataset import Corpus, content_hashes
from easyfirst.data.files import TIMEOUT, is_url, local_copy, unreachable
from easyfirst.data.rows import read_rows
from easyfirst.data.sources import read_splits
from easyfirst.messages import InputError, say

REUTERS_SHA256 = "d6586e694ee56d7a4e65172e12b3e987c03096cb01eab99753921ef915959916"


def texts(
    path: str,
    scratch: Path,
    text_column: str = "text",
    label_column: str = "label",
    encoding: str = "utf-8-sig",
    quotes: bool = True,
    splits: list[str] | None = None,
) -> Corpus:
    """`splits` names the source's splits to use; by default, all of them."""
    found = read_splits(path, scratch, encoding=encoding, quotes=quotes)
    kept = {name: table for name, table in found.items() if name in (splits or found) or name == "train"}
    return text_corpus(kept, {"text": text_column}, label_column)


def text_corpus(
    splits: Mapping[str, pa.Table], columns: Mapping[str, str], label_column: str, classes: Sequence[str] = ()
) -> Corpus:
    """`columns` maps `text`, and for pairs `second` and `id`, to the source's names for them."""
    source = read_rows(splits, label_column=label_column, classes=classes)
    table, names, splits = source.table, source.classes, source.splits
    fix = "Choose one with data.text_column=NAME."
    cells = {
        ours: pd.concat([strings(rows[find_column(rows, theirs, fix)]) for rows in splits.values()], ignore_index=True)
        for ours, theirs in columns.items()
    }
    if cells["text"].str.fullmatch(r"[\d.,-]*").all():
        say(f"{columns['text']!r} holds only numbers. Does data.text_column name the texts?")
    inputs = cells["text"] + "\0" + cells["second"] if "second" in cells else cells["text"]
    for name, values in {**cells, "hash": content_hashes(text.encode() for text in inputs.tolist())}.items():
        table = table.append_column(name, pa.array(values))
    return Corpus(table, names)


def news20(path: str | None, scratch: Path) -> Corpus:
    """The by-date split, from scikit-learn unless `path` is given, without each post's header."""
    splits = read_splits(path, scratch) if path else _fetch_news20(scratch)
    for split, table in splits.items():
        column = find_column(table, "text", "Rename the posts' column to text.")
        bodies = pc.replace_substring_regex(table[column], r"(?s)\A[\w-]+: .*?\n\n", "", max_replacements=1)
        splits[split] = table.set_column(table.column_names.index(column), column, bodies)
    return text_corpus(splits, {"text": "text"}, "label_text" if "label_text" in table.column_names else "label")


def _fetch_news20(scratch: Path) -> dict[str, pa.Table]:
    from sklearn.datasets import fetch_20newsgroups

    patience = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT)  # scikit-learn sets none.
    try:
        sets = {split: fetch_20newsgroups(data_home=scratch, subset=split, n_retries=1) for split in ("train", "test")}
    except OSError as error:
        raise unreachable("20 Newsgroups through scikit-learn", error) from error
    finally:
        socket.setdefaulttimeout(patience)
    return {
        split: pa.table({"text": posts.data, "label": np.array(posts.target_names)[posts.target]})
        for split, posts in sets.items()
    }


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
    table, cut = table.take(np.random.RandomState(113).permutation(len(table))), int(0.8 * len(table))
    return text_corpus({"train": table[:cut], "test": table[cut:]}, {"text": "text"}, "label")


def hotel(path: str, scratch: Path) -> Corpus:
    """The original CSV, or the Hub's copy, which keeps the rating as the first of a list of predictions."""
    table = read_splits(path, scratch)["train"]
    if "prediction" in table.column_names:
        table = pa.table(
            {"Review": table["text"], "Rating": pc.list_element(table["prediction"], 0).combine_chunks().field("label")}
        )
    corpus = text_corpus({"train": table}, {"text": "Review"}, "Rating")
    if not set(corpus.classes) <= set("12345"):
        raise InputError(
            f"The ratings in {path} are {corpus.classes[:8]}, not 1 to 5. "
            "Get the CSV from zenodo.org/record/1219899, and give data.path=FILE."
        )
    return corpus
