"""What a reader makes of a source: every row in one table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import examples
from easyfirst.data.repeats import BLANK, linked_sets, text_likeness
from easyfirst.store import Contents, Entry

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(len(SPLITS))


@dataclass(frozen=True)
class Corpus:
    """What a reader makes of a source.

    `table` has a row for each example: `split` (its place in SPLITS), `index` (its position in the user's file or
    split), `label` (its place in `classes`), `hash` (of its input), and `text` or, where known, `file`.
    A sentence pair has `second` too, and may have an `id`. Rows with one `group` stay on one side of every split.
    Texts may have their `likeness` ready. For regression, `classes` is empty and `label` is a float.
    """

    table: pa.Table
    classes: list[str]
    images: np.ndarray | None = None  # uint8 [row, height, width, channel]
    notes: tuple[str, ...] = ()  # What the reader decided that every result must mention

    def column(self, name: str) -> np.ndarray:
        return self.table[name].to_numpy()

    @property
    def texts(self) -> list[pa.ChunkedArray]:
        """One column for text, two for sentence pairs, and none for images."""
        return [self.table[name] for name in ("text", "second") if name in self.table.column_names]

    @cached_property
    def labels(self) -> np.ndarray:
        return self.column("label").astype(np.int64 if self.classes else np.float64)

    @cached_property
    def groups(self) -> np.ndarray | None:
        return self.column("group") if "group" in self.table.column_names else None

    @cached_property
    def blank(self) -> np.ndarray:
        """A mask of the rows that have no text, in a corpus of texts."""
        return self._likeness == BLANK if self.texts else np.zeros(len(self.table), bool)

    @cached_property
    def input_ids(self) -> np.ndarray:
        """A number for each row, equal for repeats. A blank text gives nothing away, and so repeats no other."""
        ids = pd.factorize(self._likeness)[0]
        ids[self.blank] = len(ids) + np.arange(self.blank.sum())
        return ids

    @cached_property
    def together(self) -> np.ndarray:
        """A number for each row, equal for rows that a split must not part: repeats, and rows of one group."""
        if self.groups is None:
            return self.input_ids
        sets = linked_sets(self.input_ids, self.groups)
        # A text that every author writes, such as "ok", joins all the groups, and would leave nothing to test on.
        # Then the groups alone are kept whole, and `Data.split` leaves the repeats unscored.
        return self.groups if np.bincount(sets).max() > len(sets) / 2 else sets

    @cached_property
    def _likeness(self) -> np.ndarray:
        if "likeness" in self.table.column_names:
            return self.column("likeness")
        return text_likeness(self.texts) if self.texts else self.column("hash")

    def repeats(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """For each of `rows`, whether it repeats one of `others`."""
        return np.isin(self.input_ids[rows], self.input_ids[others])

    def shares_group(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """For each of `rows`, whether one of `others` is in its group."""
        if self.groups is None:
            return np.zeros(len(rows), bool)
        return np.isin(self.groups[rows], self.groups[others])

    def source_size(self, split: str = "train") -> int:
        """How many rows the table that gave this split has: with a split column, those of every split."""
        index = self.column("index")
        one_table = pd.Index(index).is_unique
        own = index if one_table else index[self.column("split") == SPLITS.index(split)]
        return int(own.max(initial=-1)) + 1

    def overview(self) -> str:
        """What was read, so that a misreading shows at once."""
        split = self.column("split")
        sizes = ", ".join(f"{count:,} {name}" for name, count in zip(SPLITS, np.bincount(split), strict=False) if count)
        sentences = [f"Its rows are {sizes}."]
        if self.classes:
            sentences = [f"Its rows are {sizes}, in {len(self.classes):,} classes: {examples(self.classes, 10)}."]
        if self.groups is not None:
            sentences.append(f"They are in {len(np.unique(self.groups)):,} groups.")
        if repeats := self.repeats(np.flatnonzero(split != TRAIN), np.flatnonzero(split == TRAIN)).sum():
            sentences.append(f"{repeats:,} of its validation and test rows repeat a training row.")
        return " ".join([*sentences, *self.notes])

    def contents(self) -> Contents:
        images = {} if self.images is None else {"images": self.images}
        return {"classes": self.classes, "notes": list(self.notes)}, {"rows": self.table, **images}

    @classmethod
    def open(cls, entry: Entry) -> Self:
        images = entry.array("images") if "images" in entry else None
        return cls(entry.table("rows"), entry.meta["classes"], images, notes=tuple(entry.meta.get("notes", ())))
