"""Several people's labels for a row: a column for each annotator, or one vote a line with a column that says whose.

A corpus keeps the first in columns called vote:NAME, and the second in a column called annotator.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import TEXT, examples, find_column, matching_columns, origin
from easyfirst.data.corpus import Corpus
from easyfirst.data.labels import class_numbers, classes_of, declared_classes, is_missing, label_key, label_names
from easyfirst.messages import InputError

NO_VOTE = -1
PREFIX = "vote:"
DASHES = {"-", "--", "\N{EN DASH}", "\N{EM DASH}"}


@dataclass(frozen=True)
class Votes:
    """The votes on some rows. Rows that are lines about one thing are one item; otherwise each row is an item.

    Attributes:
        items: For each vote, the number of its item. `annotators` and `classes` have one for each vote too.
        names: Of the annotators.
    """

    item_of_row: np.ndarray
    items: np.ndarray
    annotators: np.ndarray
    classes: np.ndarray
    names: list[str]
    class_count: int

    @classmethod
    def of(cls, corpus: Corpus, rows: np.ndarray) -> Self | None:
        """None if these rows have none."""
        table = corpus.table
        if "annotator" in table.column_names:
            item_of_row = item_numbers(corpus, rows)
            annotators, names = pd.factorize(corpus.column("annotator")[rows])
            return cls(item_of_row, item_of_row, annotators, corpus.labels[rows], list(names), len(corpus.classes))
        columns = [name for name in table.column_names if name.startswith(PREFIX)]
        columns = [name for name in columns if (corpus.column(name)[rows] != NO_VOTE).any()]
        if not columns:
            return None
        cast = np.stack([corpus.column(name)[rows] for name in columns], axis=1)
        items, annotators = np.nonzero(cast != NO_VOTE)
        names = [name.removeprefix(PREFIX) for name in columns]
        return cls(np.arange(len(rows)), items, annotators, cast[items, annotators], names, len(corpus.classes))

    @cached_property
    def counts(self) -> np.ndarray:
        """[row, class]: the votes on the row's item."""
        counts = np.zeros((self.item_of_row.max() + 1, self.class_count), np.float32)
        np.add.at(counts, (self.items, self.classes), 1)
        return counts[self.item_of_row]


def item_numbers(corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """With one vote a line: the same number for those of these rows that are about one thing."""
    about = pd.DataFrame({"input": corpus.column("hash"), "together": corpus.together}).iloc[rows]
    return about.groupby(["input", "together"], sort=False).ngroup().to_numpy()


def shares(counts: np.ndarray) -> np.ndarray:
    """The crowd's distribution, from [row, class] counts."""
    return counts / counts.sum(1, keepdims=True)


def vote_numbers(votes: pd.Series, classes: Sequence[str], voter: str, source: object) -> np.ndarray:
    """Each vote's class, or NO_VOTE for a blank."""
    numbers = class_numbers(votes, classes)
    if len(unknown := np.flatnonzero((numbers < 0) & (votes != ""))):
        raise InputError(
            f"In {source}, row {unknown[0]} (from 0) has the vote {votes[unknown[0]]!r} for {voter!r}. "
            f"A vote is empty, or one of the labels: {examples(classes, 20)}."
        )
    return numbers


def with_majorities(
    tables: Mapping[str, pa.Table], voters: Sequence[str], label_column: str
) -> tuple[dict[str, pa.Table], list[str]]:
    """The tables, of which any without labels gets each row's commonest vote; and every class, voted for or given."""
    found = {find_column(tables["train"], voter, "Correct data.vote_columns.") for voter in voters}
    if len(found) < max(2, len(voters)):
        raise InputError("data.vote_columns must list two different columns or more, such as [ann,bob,eve].")
    declared = _declared(tables, label_column)
    cells = [_cells(table, name, declared) for table in tables.values() for name in {*voters, label_column}]
    every = pd.concat(cells, ignore_index=True)
    classes, _ = classes_of(every[every != ""].value_counts(), declared)
    labels = set(_cells(tables["train"], label_column, declared))
    if (dashes := DASHES.intersection(classes) - labels) and "+" not in classes:
        raise InputError(f"Some votes are {min(dashes)!r}. If that means no vote, leave them blank. If not, rename it.")

    labelled = dict(tables)
    for split, table in tables.items():
        if matching_columns(table, label_column) or not any(matching_columns(table, voter) for voter in voters):
            continue
        counts = np.zeros((len(table), len(classes)))
        for voter in voters:
            numbers = vote_numbers(_cells(table, voter, declared), classes, voter, origin(table))
            counts[np.flatnonzero(numbers != NO_VOTE), numbers[numbers != NO_VOTE]] += 1
        if not counts.any():  # Such as a contest's test rows
            continue
        if len(unvoted := np.flatnonzero(~counts.any(axis=1))):
            raise InputError(f"In {origin(table)}, row {unvoted[0]} (from 0) has no vote. Give it one, or remove it.")
        counts += np.random.default_rng(0).random(counts.shape) / 2  # No class and no annotator wins every tie.
        labelled[split] = table.append_column(label_column, pa.array(np.array(classes)[counts.argmax(axis=1)], TEXT))
    return labelled, classes


def vote_columns(
    tables: Mapping[str, pa.Table], voters: Sequence[str], classes: Sequence[str], label_column: str
) -> dict[str, np.ndarray]:
    """As a corpus keeps them. A table that lacks an annotator's column has no votes of theirs."""
    columns, declared = {}, _declared(tables, label_column)
    for voter in voters:
        parts = [vote_numbers(_cells(each, voter, declared), classes, voter, origin(each)) for each in tables.values()]
        columns[PREFIX + voter] = np.concatenate(parts)
    return columns


def annotators(tables: Mapping[str, pa.Table], column: str) -> np.ndarray:
    """Each line's, by the first spelling of their name. A table without the column is all by one, called its split."""
    parts = []
    for split, table in tables.items():
        if split != "train" and not matching_columns(table, column):
            parts.append(pd.Series([f"({split} labels)"] * len(table), dtype="string"))
            continue
        names = label_names(table[find_column(table, column, "Choose one with data.annotator_column=NAME.")])
        if (names == "").any():
            raise InputError(f"In {origin(table)}, a row has no {column!r}. Say who gave each label.")
        parts.append(names)
    every = pd.concat(parts, ignore_index=True)
    return every.groupby(label_key(every)).transform("first").to_numpy(object)


def _declared(tables: Mapping[str, pa.Table], label_column: str) -> list[str]:
    return declared_classes(tables["train"], label_column) if matching_columns(tables["train"], label_column) else []


def _cells(table: pa.Table, column: str, declared: Sequence[str]) -> pd.Series:
    """As text, and blank where there is no vote. Where the labels' classes are declared, a number stands for one."""
    if not matching_columns(table, column):
        return pd.Series([""] * len(table), dtype="string")
    cells = label_names(table[find_column(table, column, "")])
    cells = cells.mask(is_missing(cells) | (cells == str(NO_VOTE)) & bool(declared), "")
    return cells.replace({str(number): name for number, name in enumerate(declared) if str(number) not in declared})
