"""Screening a table for leaks: the columns to leave out, the rows that are copies, and the rows that form groups."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.cells import is_category, values_of
from easyfirst.data.columns import examples
from easyfirst.data.corpus import TRAIN, Corpus
from easyfirst.data.found_groups import marks_groups, named_groups, with_groups
from easyfirst.data.giveaways import (
    copies_label,
    counts_up,
    exported_columns,
    is_identifier,
    marks_a_class,
    orders_classes,
)
from easyfirst.data.row_copies import label_codes, row_hashes, row_likeness
from easyfirst.data.rows import SourceRows
from easyfirst.messages import InputError

COPY = "each is a copy of the label"
MARK = "each gives the label away, by being filled or blank for one class alone"
EXPORTED, NESTED = "easyfirst added them to its export", "they hold lists or bytes"
IDENTIFIER = "each is an identifier, or has another text in nearly every row"


def screened(corpus: Corpus, kept: Collection[str], groups: Mapping[str, np.ndarray] | None) -> Corpus:
    """The corpus with only the cells to learn from, with `hash` and `likeness`, and with a note for each decision.

    Args:
        corpus: Its `cells` have all the columns that could be read.
        kept: The columns to learn from, whatever they look like.
        groups: The columns whose names show that they hold groups: see `named_groups`. With None, none are looked for.
    """
    assert corpus.cells is not None
    training = np.flatnonzero(corpus.column("split") == TRAIN)
    cells = corpus.cells.select(_filled_columns(corpus.cells, training))
    doubted = [name for name in cells.column_names if name not in kept]
    causes = _causes(cells.select(doubted), corpus.labels, training)
    causes |= {name: IDENTIFIER for name in doubted if name in (groups or ()) and name not in causes}
    cells = cells.drop_columns(list(causes))
    hashes, likeness = _copies(cells, corpus.labels)

    # Copies make an identifier repeat, and any column look like a group's. So the rest goes by one row of each.
    is_copy = pd.DataFrame({"input": likeness, "label": label_codes(corpus.labels)}).iloc[training].duplicated()
    originals = training[~is_copy.to_numpy()]
    doubted = [name for name in doubted if name not in causes]
    more = _causes(cells.select(doubted), corpus.labels, originals, only_identifiers=True) if is_copy.any() else {}
    found = dict(groups or {})
    if groups is not None:
        marking = marks_groups(cells.take(originals), doubted, corpus.labels[originals])
        identifiers = [name for name in marking if _names_things(cells[name], corpus.labels)]
        more |= dict.fromkeys(identifiers, IDENTIFIER)
        found |= {name: values_of(cells[name]) for name in identifiers}
        if marking and not found:  # A measurement, such as a patient's height, stands in. It is still learned from.
            finest = max(marking, key=lambda name: len(cells[name].unique()))
            found[finest] = values_of(cells[finest])
    if more:
        cells = cells.drop_columns(list(more))
        hashes, likeness = _copies(cells, corpus.labels)

    table = corpus.table.append_column("hash", pa.array(hashes)).append_column("likeness", pa.array(likeness))
    table, group_notes = with_groups(table, found)
    remaining = cells.select([name for name in doubted if name not in more]).take(training)
    column_notes = [*left_out_notes(causes | more), *_telling_notes(remaining, corpus.labels[training])]
    notes = (*corpus.notes, *column_notes, *group_notes)
    return replace(corpus, table=table, cells=cells, notes=notes)


def screened_frame(corpus: Corpus) -> Corpus:
    """`screened`, for cells that came from a DataFrame, and not through a reader."""
    assert corpus.cells is not None
    exported = exported_columns(corpus.cells.column_names)
    cells, groups = corpus.cells.drop_columns(exported), None
    if corpus.groups is None:
        groups = named_groups(SourceRows(corpus.table, corpus.classes, {"train": cells}, ()), skipped=())
    notes = (*corpus.notes, *left_out_notes(dict.fromkeys(exported, EXPORTED)))
    corpus = screened(replace(corpus, cells=cells, notes=notes), (), groups)
    if corpus.cells is None or not corpus.cells.num_columns:
        raise InputError(" ".join(["The inputs have no column to learn from.", *corpus.notes]))
    return corpus


def left_out_notes(causes: Mapping[str, str]) -> list[str]:
    """A sentence for each cause, given each column's."""
    notes = []
    for cause in dict.fromkeys(causes.values()):
        names = examples([name for name in causes if causes[name] == cause], 30)
        way_back = "" if cause in (EXPORTED, NESTED) else " To learn from one, name it in data.kept_columns."
        notes.append(f"These columns are not learned from, because {cause}: {names}.{way_back}")
    return notes


def _filled_columns(cells: pa.Table, rows: np.ndarray) -> list[str]:
    return [name for name in cells.column_names if not np.isnan(values_of(cells[name])[rows]).all()]


def _causes(cells: pa.Table, labels: np.ndarray, rows: np.ndarray, only_identifiers: bool = False) -> dict[str, str]:
    """Why each of the columns that must be left out is, going by these rows."""
    causes, labels = {}, labels[rows]
    for name in cells.column_names:
        values, has_categories = values_of(cells[name])[rows], is_category(cells[name])
        if not only_identifiers and copies_label(values, has_categories, labels):
            causes[name] = COPY
        elif not only_identifiers and marks_a_class(values, has_categories, labels):
            causes[name] = MARK
        elif is_identifier(name, values, has_categories, labels):
            causes[name] = IDENTIFIER
    return causes


def _names_things(column: pa.ChunkedArray, labels: np.ndarray) -> bool:
    return is_category(column) or counts_up(values_of(column)) or orders_classes(values_of(column), labels)


def _copies(cells: pa.Table, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's hash and likeness."""
    if not cells.num_columns:
        return np.arange(len(labels)), np.arange(len(labels))
    hashes = row_hashes(cells)
    return hashes, row_likeness(cells, hashes, labels)


def _telling_notes(cells: pa.Table, labels: np.ndarray) -> list[str]:
    """Nothing shows whether such a column is a serial number, or the measurement by which the labels were given."""
    numbers = [name for name in cells.column_names if not is_category(cells[name])]
    telling = [name for name in numbers if orders_classes(values_of(cells[name]), labels)]
    note = (
        f"Each of these columns tells the classes apart by itself: {examples(telling, 30)}. If one is a serial number, "
        "or is known only once the label is, name it in data.ignored_columns."
    )
    return [note] if telling else []
