"""An audit's findings in the user's own terms: class names, places in the file, and the file's other columns."""

import json
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import f1_score, roc_auc_score

from easyfirst.auditing.noise import LabelAudit
from easyfirst.component import Component
from easyfirst.data import features, images, texts
from easyfirst.data.columns import holds_bytes, matching_columns, origin
from easyfirst.data.corpus import SPLITS, Corpus
from easyfirst.data.giveaways import AUDIT_COLUMNS
from easyfirst.data.readers.picture_sources import PictureSource, open_source
from easyfirst.data.readers.sources import read_splits
from easyfirst.data.reviews import Reviews, reviewed_labels
from easyfirst.data.row_keys import row_keys
from easyfirst.store import Contents, Entry, code
from easyfirst.store.keys import Keys

READERS = (texts.texts, features.table, images.images)  # Those of a user's own files


@dataclass(frozen=True)
class Findings:
    """The audit of every row of a corpus. Its tables are indexed by the rows' places in the corpus.

    Attributes:
        name: What to call the data.
        classes: The user's own value for each class.
        scorer: What gave the scores, in words.
        columns: What the source says of each row, besides its label.
        files: The name of each split's file, where it has one.
        clean_labels: Every row's label before any was made wrong on purpose.
        own_index: What pandas calls each row, where the user's rows have an index other than 0, 1, 2 and so on.
    """

    name: str
    corpus: Corpus
    classes: Sequence[Any]
    audit: LabelAudit
    scorer: str
    columns: pd.DataFrame
    files: Mapping[str, str] = field(default_factory=dict)
    clean_labels: np.ndarray | None = None
    own_index: pd.Index | None = None

    @cached_property
    def own_columns(self) -> pd.DataFrame:
        """`columns`, less those that an earlier audit added. Its `index` stays if the rows have moved since."""
        frame, index = self.columns, self.corpus.column("index")
        if not {"probability_wrong", "flagged"} <= set(frame):
            return frame
        earlier = [*AUDIT_COLUMNS, "flagged", *(["reviewed_label"] if "review_order" in frame else [])]
        if "index" in frame and np.array_equal(pd.to_numeric(frame["index"], errors="coerce"), index):
            earlier.append("index")
        return frame.drop(columns=earlier, errors="ignore")

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every row, in the order of the user's file, or of one file after another."""
        audit, index, names = self.audit, self.corpus.column("index"), np.array(self.classes)
        columns = {
            "index": index,
            "label": names[audit.labels],
            "suggested_label": names[audit.suggested],
            "alternative_label": names[audit.alternative],
            "probability_wrong": audit.probability_wrong,
            "flagged": audit.flagged,
            "review_order": audit.sample.places,
            "reviewed_label": reviewed_labels(audit.reviews or Reviews.none(len(index)), self.corpus.classes),
            "row_key": row_keys(self.corpus, np.arange(len(index))),
        }
        if not self.corpus.is_one_file:
            columns["split"] = np.array(SPLITS)[self.corpus.column("split")]
        if self.clean_labels is not None:
            columns["clean_label"] = names[self.clean_labels]
        others = self.own_columns
        for name in others:
            own_name = free_name(name, [*columns, *others]) if name in columns else name
            columns[own_name] = others[name]
        table = pd.DataFrame(columns)
        return table.sort_values("index") if self.corpus.is_one_file else table

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """`label`, `suggested_label`, and how many flagged `rows` have that pair. The commonest come first."""
        changed = self.table[self.table["flagged"] & (self.table["label"] != self.table["suggested_label"])]
        counts = changed.groupby(["label", "suggested_label"]).size()
        return counts.sort_values(ascending=False, kind="stable").reset_index(name="rows")

    @cached_property
    def conflicts(self) -> list[np.ndarray]:
        """Each set of rows that are copies of one another, and do not all have one label. Votes may well differ."""
        if "annotator" in self.corpus.table.column_names:
            return []
        rows = self.table.index
        copies = pd.DataFrame({"input": self.corpus.input_ids[rows], "label": self.audit.labels[rows]}, rows)
        differing = copies[copies.groupby("input")["label"].transform("nunique") > 1]
        return [each.index.to_numpy() for _, each in differing.groupby("input", sort=False)]

    @cached_property
    def against_clean_labels(self) -> dict[str, float] | None:
        """How well the audit found the labels that were made wrong on purpose. Those that a reviewer changed count."""
        if self.clean_labels is None:
            return None
        is_wrong = self.audit.labels != self.clean_labels
        if is_wrong.all() or not is_wrong.any():
            return None
        return {
            "share": float(is_wrong.mean()),
            "f1": f1_score(is_wrong, self.audit.probability_wrong > 0.5),
            "auroc": roc_auc_score(is_wrong, self.audit.probability_wrong),
        }


def columns_in_corpus(corpus: Corpus) -> pd.DataFrame:
    """For rows that came from no table of the user's."""
    table = corpus.table
    names = [name for name in ("id", "text", "second", "file") if name in table.column_names]
    present = [name for name in names if table[name].null_count < len(table)]
    return pd.DataFrame({name: table[name].to_pandas() for name in present}, range(len(table)))


def columns_in_source(
    keys: Keys, reader: Component, source: Entry, corpus: Corpus
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The `columns` and `files` of `Findings`. A corpus keeps only what a model reads, so the source is read again."""
    if reader.target not in READERS:
        return columns_in_corpus(corpus), {}

    def read(scratch: Path) -> Contents:
        tables = read_source(reader, scratch).tables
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
            files[split] = entry.meta["files"][home]
    frame = pd.concat(frames).sort_index()

    picture_names = columns_in_corpus(corpus).get("file")
    if picture_names is not None and not any(frame[name].tolist() == picture_names.tolist() for name in frame):
        frame[free_name("file", frame.columns)] = picture_names
    return frame, files


def free_name(name: str, taken: Container[str]) -> str:
    """`name`, or if another column has it, such as our own `index`, then `source_index`."""
    while name in taken:
        name = f"source_{name}"
    return name


def read_source(reader: Component, scratch: Path) -> PictureSource:
    """The user's tables as they stand, for one of READERS. Texts and cells have no `root` of their own."""
    settings = reader.settings
    path, columns = str(settings["path"]), settings.get("columns")
    if reader.target is images.images:
        image_column, label_column = settings.get("image_column", "image"), settings.get("label_column", "label")
        return open_source(path, scratch, str(image_column), str(label_column), columns)
    options = {name: settings[name] for name in ("encoding", "quotes") if name in settings}
    return PictureSource(read_splits(path, scratch, only=settings.get("splits"), names=columns, **options), scratch)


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
