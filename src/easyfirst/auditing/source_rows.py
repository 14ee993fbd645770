"""The rows as the user's own files have them, with the columns that no model reads."""

import json
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst import code
from easyfirst.component import Component
from easyfirst.data import features, images, texts
from easyfirst.data.columns import holds_bytes, matching_columns, origin
from easyfirst.data.corpus import SPLITS, Corpus
from easyfirst.data.picture_sources import open_source
from easyfirst.data.sources import read_splits
from easyfirst.keys import Keys
from easyfirst.store import Contents, Entry


@dataclass(frozen=True)
class SourceColumns:
    """What the source says of each row of a corpus, besides its label.

    Attributes:
        frame: A row for each of the corpus's, in its order.
        files: For each split that came from a file: the reader's settings, with that file as their `path`.
    """

    frame: pd.DataFrame
    files: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


def columns_in_corpus(corpus: Corpus) -> SourceColumns:
    """For rows that came from no table of the user's."""
    table = corpus.table
    names = [name for name in ("id", "text", "second", "file") if name in table.column_names]
    present = [name for name in names if table[name].null_count < len(table)]
    return SourceColumns(pd.DataFrame({name: table[name].to_pandas() for name in present}, range(len(table))))


def columns_in_source(keys: Keys, reader: Component, source: Entry, corpus: Corpus) -> SourceColumns:
    """The corpus keeps only what a model reads, so the source is read once more."""
    if reader.target not in (texts.texts, features.table, images.images):
        return columns_in_corpus(corpus)

    def read(scratch: Path) -> Contents:
        tables = _read_tables(reader, scratch)
        label_column = reader.settings.get("label_column", "label")
        files = {split: Path(origin(table)).name for split, table in tables.items()}
        return {"files": files}, {split: _other_columns(table, label_column) for split, table in tables.items()}

    entry = keys.store.cached_with_scratch("data", keys.key("data", code.reach([__name__]), source.key), read)
    frames, files = [], {}
    for number, split in enumerate(SPLITS):
        rows = np.flatnonzero(corpus.column("split") == number)
        if len(rows):
            home = split if split in entry else "train"  # A split column puts every split in the training table.
            whole = entry.table(home).to_pandas(integer_object_nulls=True)
            frames.append(whole.reindex(corpus.column("index")[rows]).set_axis(rows))
            files[split] = {**reader.settings, "path": _place(reader, entry.meta["files"][home])}
    frame = pd.concat(frames).sort_index()

    picture_names = columns_in_corpus(corpus).frame.get("file")
    if picture_names is not None and not any(frame[name].tolist() == picture_names.tolist() for name in frame):
        frame[free_name("file", frame.columns)] = picture_names
    return SourceColumns(frame, files)


def without_earlier_audit(frame: pd.DataFrame, index: np.ndarray) -> pd.DataFrame:
    """The user's own columns, where the source is an audit's table. Its `index` stays if the rows have moved since."""
    if not {"probability_wrong", "flagged"} <= set(frame):
        return frame
    earlier = ["suggested_label", "alternative_label", "probability_wrong", "flagged"]
    if "index" in frame and np.array_equal(pd.to_numeric(frame["index"], errors="coerce"), index):
        earlier.append("index")
    return frame.drop(columns=earlier, errors="ignore")


def free_name(name: str, taken: Container[str]) -> str:
    """`name`, or if another column has it, such as our own `index`, then `source_index`."""
    while name in taken:
        name = f"source_{name}"
    return name


def _read_tables(reader: Component, scratch: Path) -> dict[str, pa.Table]:
    settings = reader.settings
    path, columns = str(settings["path"]), settings.get("columns")
    if reader.target is images.images:
        image_column, label_column = settings.get("image_column", "image"), settings.get("label_column", "label")
        return open_source(path, scratch, str(image_column), str(label_column), columns).tables
    options = {name: settings[name] for name in ("encoding", "quotes") if name in settings}
    return read_splits(path, scratch, only=settings.get("splits"), names=columns, **options)


def _place(reader: Component, name: str) -> str:
    """The file of this name, where the source is a folder that holds it."""
    path = Path(str(reader.settings["path"])).expanduser()
    return str(path / name if (path / name).is_file() else path)


def _other_columns(table: pa.Table, label_column: str) -> pa.Table:
    """Lists become JSON. Bytes, such as a picture's, are left out."""
    labels = matching_columns(table, label_column)
    kept: dict[str, Any] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in labels or holds_bytes(column):
            continue
        if pa.types.is_nested(column.type):
            cells = [None if cell is None else json.dumps(cell, default=str) for cell in column.to_pylist()]
            column = pa.array(cells, pa.large_string())
        kept[free_name(name, kept)] = column
    return pa.table(kept)
