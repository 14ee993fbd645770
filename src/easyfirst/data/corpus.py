"""What a reader makes of a source: every row in one table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.cells import about_cells
from easyfirst.data.labels import Labels
from easyfirst.data.repeats import BLANK, linked_sets, text_likeness
from easyfirst.store import Contents, Entry, Part
from easyfirst.tasks import TASKS, Classification, Multilabel, Regression, Task

if TYPE_CHECKING:
    from easyfirst.data.pixels import Originals

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(len(SPLITS))


def label_array(labels: np.ndarray) -> pa.Array:
    """Labels as a corpus's table holds them: class numbers, floats, or [row, class] of 0 and 1."""
    if labels.ndim == 1:
        return pa.array(labels)
    return pa.FixedSizeListArray.from_arrays(labels.ravel(), labels.shape[1])


def labelled_table(columns: Mapping[str, Any], labels: Labels) -> pa.Table:
    """A corpus's table. It names its task, so that the name goes wherever the labels do."""
    return pa.table({**columns, "label": label_array(labels.values)}, metadata={"task": labels.task})


@dataclass(frozen=True)
class Corpus:
    """What a reader makes of a source.

    `table` has a row for each example: `split` (its place in SPLITS), `index` (its position in the user's file or
    split), `label` (its place in `classes`), `hash` (of its input), and `text` or, where known, `file`.
    A sentence pair has `second` too, and may have an `id`. Rows with one `group` stay on one side of every split.
    Texts may have their `likeness` ready. For regression, `classes` is empty and `label` is a float.
    With several labels a row, `label` has a 0 or a 1 for each of `classes`: see `label_array`.

    For data=table, `cells` has the columns that a model learns from, under the user's names, in the order of `table`.
    A column holds floats or, for categories, dictionary-coded text. A gap is null.
    """

    table: pa.Table
    classes: list[str]
    images: np.ndarray | None = None  # uint8 [row, height, width, channel]
    notes: tuple[str, ...] = ()  # What the reader decided that every result must mention
    cells: pa.Table | None = None
    originals: "Originals | None" = None  # Where `images` came from, if that is known. The store does not keep them.

    @property
    def task(self) -> str:
        """One of TASKS. Where the table names none, its labels show which."""
        if named := (self.table.schema.metadata or {}).get(b"task"):
            return named.decode()
        if pa.types.is_fixed_size_list(self.table["label"].type):
            return Multilabel.name
        return Classification.name if self.classes else Regression.name

    @property
    def task_type(self) -> type[Task]:
        return TASKS[self.task]

    def column(self, name: str) -> np.ndarray:
        return self.table[name].to_numpy()

    @property
    def texts(self) -> list[pa.ChunkedArray]:
        """One column for text, two for sentence pairs, and none for images or a table."""
        return [self.table[name] for name in ("text", "second") if name in self.table.column_names]

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's class number, or its value; or with several labels a row, [row, class] of 0 and 1."""
        column, label_type = self.table["label"], self.task_type.label_type
        if pa.types.is_fixed_size_list(column.type):
            return column.combine_chunks().flatten().to_numpy().astype(label_type).reshape(-1, column.type.list_size)
        return column.to_numpy().astype(label_type)

    def named(self, labels: np.ndarray) -> np.ndarray:
        """Labels as the user knows them: class names, values, or each row's class names joined by commas."""
        return self.task_type.named(labels, self.classes)

    def class_sizes(self, rows: np.ndarray) -> np.ndarray:
        """How many of these rows have each class."""
        return self.task_type.class_sizes(self.labels[rows], len(self.classes))

    def strata(self, rows: np.ndarray) -> np.ndarray:
        """Every row's class number; or, going by these rows, its quantile bin or its rarest label."""
        return self.task_type.strata(self.labels, self.labels[rows])

    def cells_of(self, rows: np.ndarray) -> pd.DataFrame:
        """For data=table: these rows' numbers and categories, under the user's column names."""
        assert self.cells is not None, "Only a corpus of data=table has cells."
        frame = self.cells.take(rows).to_pandas()
        return frame.astype(dict.fromkeys(frame.select_dtypes("category"), "string"))

    @cached_property
    def groups(self) -> np.ndarray | None:
        return self.column("group") if "group" in self.table.column_names else None

    @cached_property
    def blank(self) -> np.ndarray:
        """A mask of the rows that have no text, in a corpus of texts."""
        return self._likeness == BLANK if self.texts else np.zeros(len(self.table), bool)

    @cached_property
    def input_ids(self) -> np.ndarray:
        """A number for each row, equal for rows with the same input."""
        return self._numbered(self._likeness)

    @cached_property
    def repeat_ids(self) -> np.ndarray:
        """As `input_ids`, but a pair in the other order is a repeat too: its label may differ, and yet gives a clue."""
        return self._numbered(self._likeness >> 1) if len(self.texts) == 2 else self.input_ids

    def _numbered(self, likeness: np.ndarray) -> np.ndarray:
        """A blank text gives nothing away, and so repeats no other."""
        ids = pd.factorize(likeness)[0]
        ids[self.blank] = len(ids) + np.arange(self.blank.sum())
        return ids

    @cached_property
    def together(self) -> np.ndarray:
        """A number for each row, equal for rows that a split must not part: repeats, and rows of one group."""
        if self.groups is None:
            return self.repeat_ids
        sets = linked_sets(self.repeat_ids, self.groups)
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
        return np.isin(self.repeat_ids[rows], self.repeat_ids[others])

    def shares_group(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """For each of `rows`, whether one of `others` is in its group."""
        if self.groups is None:
            return np.zeros(len(rows), bool)
        return np.isin(self.groups[rows], self.groups[others])

    @cached_property
    def is_one_file(self) -> bool:
        """Otherwise each split has a file of its own, and `index` starts again in each."""
        return pd.Index(self.column("index")).is_unique

    def source_size(self, split: str = "train") -> int:
        """How many rows the table that gave this split has: with a split column, those of every split."""
        index = self.column("index")
        own = index if self.is_one_file else index[self.column("split") == SPLITS.index(split)]
        return int(own.max(initial=-1)) + 1

    def overview(self) -> str:
        """What was read, so that a misreading shows at once."""
        split = self.column("split")
        sizes = ", ".join(f"{count:,} {name}" for name, count in zip(SPLITS, np.bincount(split), strict=False) if count)
        sentences = [f"As given, its rows are {sizes}, {self.task_type.about(self.labels, self.classes)}."]
        if self.cells is not None:
            sentences += about_cells(self.cells)
        if self.groups is not None:
            sentences.append(f"They are in {len(np.unique(self.groups)):,} groups.")
        if repeats := self.repeats(np.flatnonzero(split != TRAIN), np.flatnonzero(split == TRAIN)).sum():
            sentences.append(f"{repeats:,} of its validation and test rows repeat a training row.")
        return " ".join([*sentences, *self.notes])

    def contents(self) -> Contents:
        parts: dict[str, Part] = {"rows": self.table}
        if self.images is not None:
            parts["images"] = self.images
        if self.cells is not None:
            parts["cells"] = self.cells
        return {"classes": self.classes, "notes": list(self.notes)}, parts

    @classmethod
    def open(cls, entry: Entry) -> Self:
        images = entry.array("images") if "images" in entry else None
        cells = entry.table("cells") if "cells" in entry else None
        return cls(entry.table("rows"), entry.meta["classes"], images, tuple(entry.meta.get("notes", ())), cells)
