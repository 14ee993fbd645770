"""Finding the column that says which patient, author or the like a row is from, where the user names none.

Throughout, `values` has a column's number, or its category's number, for each row. A gap is NaN.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.cells import as_categories, is_category, values_of
from easyfirst.data.columns import column_list, examples, is_plain, matching_columns
from easyfirst.data.corpus import Corpus
from easyfirst.data.giveaways import FEW_VALUES, ID_NAME, copies_label
from easyfirst.data.repeats import linked_sets
from easyfirst.data.row_copies import label_codes
from easyfirst.data.rows import SourceRows

PERSON = re.compile(
    r"(?i)(patient|subject|participant|person|user|customer|client|speaker|author)[\W_]*"
    r"(?P<numbered>id|no\.?|nr|number|code|key|name)?"
)
FEW_PEOPLE = 5  # Fewer could not fill three splits.
# How much rows of one value differ, as a share of how much any two rows do
ALIKE, NEARLY_EQUAL = 0.8, 0.1
EVIDENCE = 15  # Chance must give at least this many pairs that differ, or their absence shows nothing.
MEASUREMENTS = 30  # The most other columns to look at


@dataclass(frozen=True)
class Neighbours:
    """Rows in the order of one column, so that each is next to a row with its own value, or with the nearest one."""

    shuffled: np.ndarray
    ordered: np.ndarray
    same: np.ndarray  # Whether each of `ordered` has the value of the next

    @classmethod
    def by(cls, values: np.ndarray, is_category: bool) -> Self:
        """Leaves out the gaps, and any value that so many rows have that it may stand in for one, as 0 often does."""
        rng, codes = np.random.default_rng(0), _codes(values)
        shuffled = rng.permutation(np.flatnonzero(codes >= 0))
        keys = rng.permutation(len(codes))[codes] if is_category else values  # Categories have no order.
        ordered = shuffled[np.argsort(keys[shuffled], kind="stable")]
        return cls(shuffled, ordered, np.diff(keys[ordered]) == 0)

    def spread(self, trait: np.ndarray) -> tuple[float, float]:
        """How much rows of one value differ in `trait`, and rows of adjacent values. For any two rows it is 1."""
        usual = _steps(trait[self.shuffled])
        if self.same.all() or self.same.sum() * np.mean(usual > 0) < EVIDENCE:
            return 1, 1
        steps = _steps(trait[self.ordered])
        return steps[self.same].mean() / usual.mean(), steps[~self.same].mean() / usual.mean()

    def jumps(self, trait: np.ndarray) -> bool:
        """Whether each value has a `trait` of its own. With a measurement, adjacent values would have similar ones."""
        within, between = self.spread(trait)
        return within < NEARLY_EQUAL and between > 0.5


def marks_groups(cells: pa.Table, names: Sequence[str], labels: np.ndarray) -> list[str]:
    """Those of these columns that behave as a patient's number does, whatever they are called."""
    found, label = [], _trait(labels)
    numbers = [name for name in cells.column_names if not is_category(cells[name])][:MEASUREMENTS]
    for name in names:
        values = values_of(cells[name])
        if not FEW_VALUES < len(pd.unique(values)) <= len(values) - EVIDENCE:
            continue
        neighbours = Neighbours.by(values, is_category(cells[name]))
        if neighbours.jumps(label):
            found.append(name)
        elif neighbours.spread(label)[0] < ALIKE:
            # One patient's measurements are close. Those that are exactly equal may be facts about a town or a product.
            others = [_trait(values_of(cells[other])) for other in numbers if other != name]
            close = sum(neighbours.jumps(other) and neighbours.spread(other)[0] > 0 for other in others)
            if close >= 3 and close > len(others) / 2:
                found.append(name)
    return found


def named_groups(rows: SourceRows, skipped: Collection[str]) -> dict[str, np.ndarray]:
    """The values of each of the source's columns whose name shows that it holds groups."""
    labels, found = Corpus(rows.table, rows.classes).labels, {}
    for name in rows.splits["train"].column_names:
        is_named = PERSON.fullmatch(name.strip()) or ID_NAME.search(name.strip())
        values = _source_values(rows, name) if is_named and name not in skipped else None
        if values is not None and names_groups(name, values, labels, len(rows.splits["train"])):
            found[name] = values
    return found


def names_groups(name: str, values: np.ndarray, labels: np.ndarray, training: int) -> bool:
    """A person's rows always form a group, and a shop_id's if their labels are alike. `training` rows come first."""
    filled = values[~np.isnan(values)]
    distinct = len(pd.unique(filled))
    if distinct == len(filled) or copies_label(values, True, labels):
        return False
    if person := PERSON.fullmatch(name.strip()):
        return distinct >= FEW_PEOPLE if person["numbered"] else distinct > FEW_VALUES
    if not ID_NAME.search(name.strip()) or distinct <= FEW_VALUES:
        return False
    return Neighbours.by(values[:training], is_category=True).spread(_trait(labels[:training]))[0] < ALIKE


def with_named_groups(rows: SourceRows, label_column: object, text_columns: Sequence[str] = ()) -> SourceRows:
    """For texts and pictures. Pairs that share a text form a group too, if that text alone decides the label."""
    source, labels = rows.splits["train"], Corpus(rows.table, rows.classes).labels
    given = [*column_list(label_column, "data.label_column"), *text_columns]
    found = named_groups(rows, {column for name in given for column in matching_columns(source, name)})
    for name in text_columns if len(text_columns) == 2 else ():
        values = _source_values(rows, name)
        if values is None or len(pd.unique(values)) <= FEW_VALUES or copies_label(values, True, labels):
            continue
        if Neighbours.by(values[: len(source)], is_category=True).jumps(_trait(labels[: len(source)])):
            found[name] = values
    table, notes = with_groups(rows.table, found)
    return replace(rows, table=table, notes=(*rows.notes, *notes))


def with_groups(table: pa.Table, found: Mapping[str, np.ndarray]) -> tuple[pa.Table, list[str]]:
    """A corpus's table with a `group` that joins the rows that share a value in any of the columns; and notes."""
    groups = np.arange(len(table))
    used: list[str] = []
    crossed = []
    for name, values in found.items():
        codes = _codes(values)
        linked = linked_sets(groups, np.where(codes < 0, len(codes) + np.arange(len(codes)), codes))
        if used and (linked.max() < FEW_VALUES or np.bincount(linked).max() > len(linked) / 4):
            crossed.append(name)
        else:
            groups = linked
            used.append(name)
    if not used:
        return table, []
    notes = [
        f"Rows with the same {' or '.join(map(repr, used[:3]))} seem to come from one source, so each of the "
        f"{groups.max() + 1:,} groups stays in one split. data.group_column names another column, or false for none."
    ]
    if crossed:
        notes.append(
            f"The values of {examples(crossed)} cut across those groups, so the results hold only for values that "
            "training has seen."
        )
    return table.append_column("group", pa.array(groups)), notes


def _source_values(rows: SourceRows, name: str) -> np.ndarray | None:
    """None unless every split has one plain column of this name."""
    parts = []
    for own in rows.splits.values():
        matching = matching_columns(own, name)
        if len(matching) != 1 or not is_plain(own[matching[0]]):
            return None
        parts.append(own[matching[0]])
    return values_of(as_categories(parts))


def _codes(values: np.ndarray) -> np.ndarray:
    """A number for each value. It is -1 for a gap, and for one of many values that a quarter of the rows have."""
    codes, distinct = pd.factorize(values)
    if len(distinct) > FEW_VALUES:
        codes[np.bincount(codes + 1)[codes + 1] > len(codes) / 4] = -1
    return codes


def _trait(values: np.ndarray) -> np.ndarray:
    """Classes as whole numbers, and amounts as their ranks, which are floats."""
    if values.dtype.kind == "f":
        return pd.Series(values).rank(na_option="top").to_numpy()
    return label_codes(values)


def _steps(trait: np.ndarray) -> np.ndarray:
    """How much each row differs from the next."""
    return np.diff(trait) ** 2 if trait.dtype.kind == "f" else np.diff(trait) != 0
