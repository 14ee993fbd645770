"""Texts, pairs and pictures that are given in Python, and what `encoder=` makes of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from PIL import Image
from torch import nn

from easyfirst.data.columns import TEXT
from easyfirst.data.corpus import TRAIN, Corpus
from easyfirst.data.dataset import Data
from easyfirst.data.encoders.frozen import Pretrained, stored_features
from easyfirst.data.images import decode_all
from easyfirst.data.new_images import in_memory
from easyfirst.data.pixels import Originals, is_picture
from easyfirst.data.repeats import content_hashes, text_hashes
from easyfirst.messages import InputError
from easyfirst.models.head import Head
from easyfirst.store.keys import Keys
from easyfirst.study.arrays import column_names, is_pair, joined, read_splits, shared_index, with_columns
from easyfirst.tasks import Regression
from easyfirst.tasks.inference import FEW

KINDS = "a list of texts, of pairs of texts, or of pictures: paths, PIL images or uint8 arrays"


def read_inputs(items: list[Any]) -> Corpus | None:
    """A corpus with no labels, of texts, pairs, or pictures as paths or PIL images. None for anything else."""
    if all(isinstance(item, Path | Image.Image) or (isinstance(item, str) and is_picture(item)) for item in items):
        return _pictures(items)
    if any(isinstance(item, str) for item in items):
        return _texts([[item] for item in items])
    is_sequence = isinstance(items[0], tuple | list | np.ndarray) and np.ndim(items[0]) == 1
    if not is_sequence or not any(isinstance(text, str) for text in items[0]):
        return None
    if len(items[0]) != 2:
        raise InputError(f"A row has one text or a pair, and row 0 has {len(items[0])}. Join the others to those.")
    return _texts(items)


def with_inputs(corpus: Corpus, inputs: Corpus) -> Corpus:
    """The splits, labels and groups of the one, and the texts or the pictures of the other."""
    columns = {name: each.table[name] for each in (corpus, inputs) for name in each.table.column_names}
    table = pa.table(columns | {"split": corpus.table["split"]}, metadata=corpus.table.schema.metadata)
    return replace(corpus, table=table, images=inputs.images, originals=inputs.originals)


@dataclass(frozen=True)
class EncodedRows:
    """All the splits of one call.

    Attributes:
        inputs: Laid end to end.
        splits: Each as `(features, y)`.
        columns: Their names, if the inputs were a DataFrame.
    """

    inputs: Corpus
    splits: dict[str, tuple[np.ndarray, Any]]
    columns: list[str] | None

    @classmethod
    def read(cls, splits: Mapping[str, Any], pretrained: Pretrained, keys: Keys, device: torch.device) -> Self:
        columns = column_names(splits["train"][0]) if is_pair(splits["train"]) else None
        by_split = {name: _items(given, name, columns) for name, given in splits.items()}
        # The labels are checked now, since encoding may take minutes.
        read_splits({name: (np.zeros(len(by_split[name])), labels) for name, (_, labels) in splits.items()})
        items = [item for own in by_split.values() for item in own]
        inputs = read_inputs(items) or _pictures(items)
        data = Data(inputs, np.arange(len(items)), np.arange(0), np.arange(0))
        features = stored_features(keys, data, pretrained, device).copy_of("features")
        parts = np.split(features, np.cumsum([len(own) for own in by_split.values()])[:-1])
        return cls(inputs, {name: (own, splits[name][1]) for name, own in zip(splits, parts, strict=True)}, columns)

    def make_head(self, task: str | None) -> Callable[[], nn.Module]:
        rows = joined(read_splits(self.splits))
        return partial(Head, shape=rows.shape, num_classes=_output_size(rows.labels, task))


def _items(given: Any, name: str, columns: list[str] | None) -> list[Any]:
    if not is_pair(given) or isinstance(given[0], str | Path) or not hasattr(given[0], "__len__"):
        raise InputError(f"With encoder=, {name} must be (X, y), where X is {KINDS}.")
    inputs, labels = given
    shared_index(X=inputs, y=labels)
    if isinstance(inputs, pd.DataFrame):
        inputs = with_columns(inputs, columns, f"The inputs of {name}")
        inputs = inputs.to_numpy() if inputs.shape[1] > 1 else inputs.iloc[:, 0]
    return list(inputs)


def _texts(rows: list[Any]) -> Corpus:
    for number, row in enumerate(rows):
        if not hasattr(row, "__len__") or len(row) != len(rows[0]) or not all(isinstance(text, str) for text in row):
            item = row[0] if len(rows[0]) == 1 else row
            raise InputError(f"Row {number} of the inputs is {item!r:.60}, among texts. Give every row its text.")
    texts = [[text.strip() for text in column] for column in zip(*rows, strict=True)]  # As a file's are
    columns = {name: pa.array(each, TEXT) for name, each in zip(("text", "second"), texts, strict=False)}
    return Corpus(pa.table({"split": np.full(len(rows), TRAIN, np.uint8), "hash": text_hashes(texts), **columns}), [])


def _pictures(items: list[Any]) -> Corpus:
    """It has small copies, as that of `data=image` does. An encoder reads the originals."""
    pictures = list(in_memory(items))
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        mapped, image_format = decode_all(pictures.__iter__, None, Path(scratch))
        pixels = np.array(mapped)
    columns = {
        "split": np.full(len(items), TRAIN, np.uint8),
        "hash": content_hashes(image.tobytes() for image in pixels),
        "file": pa.array([picture.name for picture in pictures], pa.string()),
    }
    originals = Originals(image_format, lambda rows, _: (pictures[row] for row in rows))
    return Corpus(pa.table(columns), [], pixels, originals=originals)


def _output_size(labels: np.ndarray, task: str | None) -> int:
    """With no model to tell the task by, fractions are for regression, and a few whole numbers are classes."""
    if labels.ndim == 2:
        return labels.shape[1]
    has_fractions = labels.dtype.kind == "f" and (labels % 1 != 0).any()
    if task == Regression.name or (task is None and has_fractions):
        return 1
    classes = np.unique(labels)
    may_be_amounts = labels.dtype.kind in "iuf" and len(classes) > FEW and (classes != np.arange(len(classes))).any()
    if task is None and may_be_amounts:
        raise InputError(
            f"The labels are {len(classes):,} different whole numbers, which may be amounts or classes. Say "
            "task='regression', or task='classification'."
        )
    return len(classes)
