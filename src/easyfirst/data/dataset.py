"""A data set in memory: every row in one table, and splits as lists of row numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import xxhash

from easyfirst.data.splits import SEED, carve, sample
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.store import Contents, Entry

SPLITS = ("train", "validation", "test")


def content_hashes(inputs: Iterable[bytes]) -> np.ndarray:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, inputs), np.uint64)


@dataclass(frozen=True)
class Corpus:
    """What a reader makes of a source.

    `table` has a row for each example: `split` (its place in SPLITS), `index` (its position in the user's file or
    split), `label` (its place in `classes`), `hash` (of its input), and `text` or, where known, `file`.
    A sentence pair has `second` too, and may have an `id`.
    """

    table: pa.Table
    classes: list[str]
    images: np.ndarray | None = None  # uint8 [row, height, width, channel]
    linked: bool = False  # The source is a table whose `file`s lie outside it
    notes: tuple[str, ...] = ()  # What the reader decided that every result must mention

    def column(self, name: str) -> np.ndarray:
        return self.table[name].to_numpy()

    @property
    def texts(self) -> list[pa.ChunkedArray]:
        """One column for text, two for sentence pairs, and none for images."""
        return [self.table[name] for name in ("text", "second") if name in self.table.column_names]

    def overview(self) -> str:
        """What was read, so that a misreading shows at once."""
        split, hashes = self.column("split"), self.column("hash")
        sizes = ", ".join(f"{count:,} {name}" for name, count in zip(SPLITS, np.bincount(split), strict=False) if count)
        names = ", ".join(map(repr, self.classes[:10])) + ", ..." * (len(self.classes) > 10)
        repeats = np.isin(hashes[split > 0], hashes[split == 0]).sum()
        warning = f" {repeats:,} of its validation and test rows repeat a training row." * bool(repeats)
        return f"Its rows are {sizes}, in {len(self.classes):,} classes: {names}.{warning}"

    def contents(self) -> Contents:
        return {"classes": self.classes, "notes": list(self.notes)}, {"rows": self.table} | (
            {} if self.images is None else {"images": self.images}
        )

    @classmethod
    def open(cls, entry: Entry) -> Self:
        images = entry.array("images") if "images" in entry else None
        return cls(entry.table("rows"), entry.meta["classes"], images, notes=tuple(entry.meta.get("notes", ())))


@dataclass(frozen=True)
class Data:
    """A corpus with its splits settled. `validation` may be empty."""

    corpus: Corpus
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @classmethod
    def split(cls, corpus: Corpus, validation: float, test: float, subset: int | None = None) -> Self:
        """Carve the splits that the source lacks out of its training rows. Identical inputs stay together."""
        if not all(isinstance(share, int | float) for share in (validation, test)) or not (
            0 <= validation < 1 and 0 < test < 1 - validation
        ):
            raise InputError(
                f"data.validation={validation} and data.test={test} must be shares of the rows that add up to less "
                "than 1, and data.test must be above 0."
            )
        split, labels, hashes = corpus.column("split").copy(), corpus.column("label"), corpus.column("hash")
        left = 1.0
        for name, share in ("test", test), ("validation", validation):
            code, pool = SPLITS.index(name), np.flatnonzero(split == 0)
            if share and code not in split:
                split[pool[carve(labels[pool], hashes[pool], share / left, SEED + code)]] = code
                left -= share
        data = cls(corpus, *(np.flatnonzero(split == code) for code in range(len(SPLITS))))
        if len(data.train) < 4 or len(data.test) < 2 or (validation and not len(data.validation)):
            raise InputError(
                f"Too few distinct rows: {len(data.train)} for training, {len(data.validation)} for validation and "
                f"{len(data.test)} for testing, in {len(corpus.classes):,} classes. Add rows (a class needs two to "
                "be tested at all), or check that data.label_column names the labels."
            )
        return data.limited(subset)

    def limited(self, subset: int | None) -> Self:
        """With only this many training rows. Smaller subsets lie within larger ones."""
        if subset is None:
            return self
        if not isinstance(subset, int) or not 4 <= subset <= len(self.train):
            raise InputError(f"data.subset={subset} must be a number of rows, from 4 to all {len(self.train):,}.")
        return replace(self, train=self.train[sample(self.labels[self.train], subset)])

    def relabelled(self, labels: np.ndarray) -> Self:
        """With these labels for the training rows."""
        table, column = self.corpus.table, self.labels.copy()
        column[self.train] = labels
        table = table.set_column(table.column_names.index("label"), "label", pa.array(column))
        return replace(self, corpus=replace(self.corpus, table=table))

    def other_than(self, rows: np.ndarray, banned: np.ndarray) -> np.ndarray:
        """`rows`, less those whose input is that of a banned row."""
        hashes = self.corpus.column("hash")
        return rows[~np.isin(hashes[rows], hashes[banned])]

    @cached_property
    def labels(self) -> np.ndarray:
        return self.corpus.column("label").astype(np.int64)

    @cached_property
    def train_key(self) -> str:
        """All that a difficulty may depend on."""
        return self.key_of(self.train)

    @cached_property
    def key(self) -> str:
        return digest(self.train_key, self.key_of(self.validation), self.key_of(self.test))

    def key_of(self, rows: np.ndarray) -> str:
        shape = None if self.corpus.images is None else self.corpus.images.shape[1:]
        return digest(self.corpus.column("hash")[rows], self.labels[rows], len(self.corpus.classes), shape)
