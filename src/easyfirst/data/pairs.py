"""Readers for sentence pairs: SNLI and SICK, with their labels in one order."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from easyfirst.data.columns import find_column, matching_columns, strings
from easyfirst.data.corpus import Corpus
from easyfirst.data.readers.files import local_copy
from easyfirst.data.readers.sources import SPLIT_NAMES, files_by_split, read_splits
from easyfirst.data.readers.tables import read_table
from easyfirst.data.texts import text_corpus
from easyfirst.messages import InputError

CLASSES = ["entailment", "neutral", "contradiction"]
SICK_COLUMNS = ["pair_ID", "sentence_A", "sentence_B", "relatedness_score", "entailment_judgment"]


def snli(path: str, scratch: Path) -> Corpus:
    """The official JSON Lines, or the Hub's copy, which has no pair ids. Pairs with no gold label are dropped."""
    official = path.endswith(".zip") or any(Path(path).rglob("*.jsonl*"))  # It holds each split as .txt too.
    splits = read_splits(path, scratch, members="*.jsonl*" if official else "*")
    if matching_columns(splits["train"], "premise"):
        columns, label = {"text": "premise", "second": "hypothesis"}, "label"
    else:
        columns, label = {"text": "sentence1", "second": "sentence2", "id": "pairID"}, "gold_label"
    labels = {
        split: strings(table[find_column(table, label, "This is not SNLI's layout.")])
        for split, table in splits.items()
    }
    kept = {split: np.flatnonzero(~values.isin(["-", "-1"])) for split, values in labels.items()}
    corpus = _pairs({split: splits[split].take(rows) for split, rows in kept.items()}, columns, label)
    index = pa.array(np.concatenate(list(kept.values())))  # Dropping a pair moves no other pair's index.
    return replace(corpus, table=corpus.table.set_column(corpus.table.column_names.index("index"), "index", index))


def sick(path: str, scratch: Path, setting: str = "data.path") -> Corpus:
    """SemEval's three files, with or without headers, or the one file of the full release."""
    local = local_copy(path, scratch, "SICK*.txt", setting)
    files = files_by_split(local, "SICK*") if local.is_dir() else {"train": [local]}
    splits: dict[str, pa.Table] = {}
    for split, (file, *others) in files.items():
        if others:
            raise InputError(f"SICK has one file for {split}, but {local} has {file.name} and others. Keep one.")
        table = _sick_table(file)
        if named := matching_columns(table, "SemEval_set"):
            own = strings(table[named[0]]).str.lower().map(SPLIT_NAMES)
            splits |= {name: table.take(np.flatnonzero(own == name)) for name in own.dropna().unique()}
        else:
            splits[split] = table
    if "train" not in splits:
        raise InputError(f"{path} has no training pairs. Give {setting}= SICK's full release.")
    return _pairs(splits, {"text": "sentence_A", "second": "sentence_B", "id": "pair_ID"}, "label")


def _sick_table(file: Path) -> pa.Table:
    """One of SICK's files, with its labels in a column called label."""
    table = read_table(file, quotes=False)
    if not matching_columns(table, "sentence_A"):
        table = read_table(file, quotes=False, names=SICK_COLUMNS)
    name = "entailment_label" if matching_columns(table, "entailment_label") else "entailment_judgment"
    return table.append_column("label", table[find_column(table, name, "This is not SICK's layout.")])


def _pairs(splits: dict[str, pa.Table], columns: dict[str, str], label: str) -> Corpus:
    corpus = text_corpus(splits, columns, label, CLASSES)
    if corpus.classes != CLASSES:
        raise InputError(f"A pair has the label {corpus.classes[-1]!r}. The labels must be {', '.join(CLASSES)}.")
    return corpus
