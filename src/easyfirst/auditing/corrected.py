"""The user's data with an audit's labels: a copy of their table, or for class folders a list of moves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.auditing.noise import LabelAudit
from easyfirst.data.columns import holds_bytes, matching_columns, origin
from easyfirst.data.corpus import Corpus
from easyfirst.data.exports import check_csv_name, write_csv
from easyfirst.data.labels import class_numbers
from easyfirst.data.rewriting import can_rewrite, rewrite
from easyfirst.messages import InputError, counted
from easyfirst.outputs import write_file


@dataclass(frozen=True)
class Correction:
    """Making one refuses what could not be written.

    Attributes:
        tables: The user's, by split, as they were read. None for pictures in class folders.
        settings: The reader's.
        with_suggestions: Whether the rows that nobody reviewed take their suggested labels.
    """

    file: Path
    corpus: Corpus
    tables: Mapping[str, pa.Table] | None
    settings: Mapping[str, Any]
    with_suggestions: bool

    def __post_init__(self) -> None:
        if self.tables and len(self.tables) > 1:
            raise InputError("corrected= copies one table, and the data has several. Name one with data.path=.")
        if not self._is_rewritten:
            check_csv_name(self.file)
            if self.tables and any(map(holds_bytes, self.tables["train"].columns)):
                raise InputError("CSV cannot hold these pictures. Give one Parquet file, and corrected=NAME.parquet.")

    def write(self, audit: LabelAudit, inputs: Sequence[Path]) -> str:
        """Returns a sentence on what was written."""
        is_reviewed = audit.reviews.has_label if audit.reviews else audit.is_reviewed
        is_suggested = audit.flagged & self.with_suggestions
        if audit.votes and self.with_suggestions:
            is_suggested = ~audit.is_reviewed
        labels = np.where(is_reviewed | is_suggested, audit.suggested, audit.labels)
        is_changed = labels != audit.labels
        applied = f"{counted(int(np.sum(is_changed & is_reviewed)), 'label')} changed by the reviews"
        if self.with_suggestions:
            applied += f", and {np.sum(is_changed & is_suggested):,} by the audit's suggestions"
        else:
            applied += " alone. suggestions=true applies the audit's suggestions too"
        if self.tables is None:
            file = write_csv(self._moves(labels), self.file, inputs)
            return f"Wrote {file}, which lists the files to move, for {applied}. No file has been moved."
        return f"Wrote {self._write_table(self.tables['train'], labels, inputs)}, your table with {applied}."

    @property
    def _label_columns(self) -> list[str]:
        """One; or none, for class folders and for a table of votes alone."""
        return matching_columns(self.tables["train"], self.settings["label_column"]) if self.tables else []

    @property
    def _is_rewritten(self) -> bool:
        """Otherwise, the copy is a CSV file of ours."""
        return bool(self.tables and self._label_columns and can_rewrite(self.tables["train"], self.file))

    def _write_table(self, table: pa.Table, labels: np.ndarray, inputs: Sequence[Path]) -> Path:
        in_file_order = np.argsort(self.corpus.column("index"))
        old, new = self.corpus.labels[in_file_order], labels[in_file_order]
        if not self._label_columns:
            frame = table.to_pandas(integer_object_nulls=True)
            frame[self.settings["label_column"]] = np.array(self.corpus.classes)[new]
            return write_csv(frame, self.file, inputs)
        (column,) = self._label_columns
        copies = self._copies(old, new, origin(table))
        if self._is_rewritten:
            return write_file(self.file, partial(rewrite, table, column, copies, self.settings), inputs)
        frame = table.to_pandas(integer_object_nulls=True)
        frame[column] = frame[column].to_numpy()[[copies.get(row, row) for row in range(len(frame))]]
        return write_csv(frame, self.file, inputs)

    def _copies(self, old: np.ndarray, new: np.ndarray, source: str) -> dict[int, int]:
        """For each changed row, a row that has its new class. That shows how the user writes the class."""
        classes, first_rows = np.unique(old, return_index=True)
        if len(lacking := np.setdiff1d(new, classes)):
            name = self.corpus.classes[lacking[0]]
            raise InputError(f"No row of {source} has the label {name!r}, to show how it is written. Give it to one.")
        changed = np.flatnonzero(old != new)
        return dict(zip(changed.tolist(), first_rows[np.searchsorted(classes, new[changed])].tolist(), strict=True))

    def _moves(self, labels: np.ndarray) -> pd.DataFrame:
        """No move would replace a file."""
        old, files = self.corpus.labels, self.corpus.column("file")
        taken, moves = {file.casefold() for file in files}, []

        def class_folder(row: int) -> tuple[list[str], int]:
            """The parts of the row's path, and the place among them of its class's folder."""
            parts = list(PurePosixPath(files[row]).parts)
            named = class_numbers(pd.Series(parts[:-1], dtype="string"), self.corpus.classes)
            return parts, int(np.argmax(named == old[row]))

        for row, model in self._copies(old, labels, "the data").items():
            (parts, place), (models_parts, models_place) = class_folder(row), class_folder(model)
            parts[place] = models_parts[models_place]
            target = PurePosixPath(*parts)
            while str(target).casefold() in taken:
                target = target.with_stem(f"{target.stem}_moved")
            taken.add(str(target).casefold())
            moves.append((files[row], str(target), self.corpus.classes[old[row]], self.corpus.classes[labels[row]]))
        return pd.DataFrame(moves, columns=["file", "move_to", "label", "new_label"])
