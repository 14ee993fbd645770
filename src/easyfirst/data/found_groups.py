"""Finding the column that says which patient, author or the like a row is from, where the user names none.

Throughout, `values` has a column's number, or its category's number, for each row. A gap is NaN.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.cells import as_categories, values_of
from easyfirst.data.columns import column_list, examples, is_plain, matching_columns, strings
from easyfirst.data.corpus import TEST, TRAIN, VALIDATION, Corpus
from easyfirst.data.giveaways import FEW_VALUES, ID_NAME, IN_SETTINGS, Fixes, copies_label
from easyfirst.data.repeats import label_codes, linked_sets
from easyfirst.data.rows import SourceRows

PERSON = re.compile(
    r"(?i)((?P<studied>patient|subject|participant)|person|user|customer|client|speaker|author|writer|reviewer"
    r"|respondent)[\W_]*"
    r"(?P<numbered>id|no\.?|nr|number|code|key|name)?"
)
TOPIC = re.compile(r"(?i)subject[\W_]*(name)?")  # In words, that is a lesson's or an email's.
CODE = r"(\D*\d\S*)?"  # 7, S07, or a gap
FEW_PEOPLE = 5  # Fewer could not fill three splits.
# How much rows of one value differ, as a share of how much any two rows do
ALIKE, NEARLY_EQUAL = 0.8, 0.1
EVIDENCE = 15  # Chance must give at least this many pairs that differ, or their absence shows nothing.


def _spread(values: np.ndarray, is_category: bool, labels: np.ndarray) -> tuple[float, float]:
    """How much the labels of rows of one value differ, and those of adjacent values. For any two rows it is 1.

    It leaves out the gaps, and any value that so many rows have that it may stand in for one, as 0 often does.
    """
    rng, codes = np.random.default_rng(0), _codes(values)
    shuffled = rng.permutation(np.flatnonzero(codes >= 0))
    keys = rng.permutation(len(codes))[codes] if is_category else values  # Categories have no order.
    ordered = shuffled[np.argsort(keys[shuffled], kind="stable")]
    same = np.diff(keys[ordered]) == 0  # Whether each row has the value of the next

    trait = pd.Series(labels).rank().to_numpy() if labels.dtype.kind == "f" else label_codes(labels)
    usual = _steps(trait[shuffled])
    if same.all() or same.sum() * np.mean(usual > 0) < EVIDENCE:
        return 1, 1
    steps = _steps(trait[ordered])
    return steps[same].mean() / usual.mean(), steps[~same].mean() / usual.mean()


def sets_the_label(values: np.ndarray, is_category: bool, labels: np.ndarray) -> bool:
    """Whether each of many values has a label of its own. With a measurement, adjacent values have similar ones."""
    if not FEW_VALUES < len(pd.unique(values)) <= len(values) - EVIDENCE:
        return False
    within, between = _spread(values, is_category, labels)
    return within < NEARLY_EQUAL and between > 0.5


def source_note(names: Sequence[str], fixes: Fixes) -> str:
    """For columns that set the label. A car's model, which sets its price, looks like a patient, who has a disease."""
    return (
        f"Rows with one value of {examples(names, 30)} have much the same label. If they come from one source that "
        f"new rows will not share, such as a patient or an author, the scores are too high: {fixes.group}."
    )


def named_groups(rows: SourceRows, skipped: Collection[str]) -> dict[str, np.ndarray]:
    """The values of each of the source's columns whose name shows that it holds groups."""
    labels, source, found = Corpus(rows.table, rows.classes).labels, rows.splits["train"], {}
    for name in source.column_names:
        is_named = PERSON.fullmatch(name.strip()) or ID_NAME.search(name.strip())
        values = _source_values(rows, name) if is_named and name not in skipped else None
        if values is not None and _holds_groups(name.strip(), source[name], values, labels):
            found[name] = values
    return found


def _holds_groups(name: str, training: pa.ChunkedArray, values: np.ndarray, labels: np.ndarray) -> bool:
    """A person's rows always form a group, and a shop_id's if their labels are alike. The training rows come first."""
    filled = values[~np.isnan(values)]
    distinct = len(pd.unique(filled))
    if distinct == len(filled) or copies_label(values, True, labels):
        return False
    if person := PERSON.fullmatch(name):
        if strings(training).str.fullmatch(CODE).all():
            return distinct >= FEW_PEOPLE
        return not TOPIC.fullmatch(name) and (distinct >= FEW_PEOPLE if person["numbered"] else distinct > FEW_VALUES)
    return distinct > FEW_VALUES and _spread(values[: len(training)], True, labels[: len(training)])[0] < ALIKE


def with_named_groups(
    rows: SourceRows, label_column: object, text_columns: Sequence[str], *about_votes: object
) -> SourceRows:
    """For texts and pictures. Pairs that share a text form a group too, if that text alone decides the label."""
    source, labels = rows.splits["train"], Corpus(rows.table, rows.classes).labels
    given = [*column_list(label_column, "data.label_column"), *text_columns]
    given += [name for names in about_votes for name in column_list(names, "data.vote_columns")]
    skipped = {column for name in given for column in matching_columns(source, name)}
    found = named_groups(rows, skipped)
    if len(text_columns) == 2:
        found |= _setting_the_label(rows, text_columns, labels)
    table, used, notes = with_groups(rows.table, found)
    others = [] if used else [name for name in source.column_names if name not in skipped and name not in found]
    if telling := list(_setting_the_label(rows, others, labels)):
        notes.append(source_note(telling, IN_SETTINGS))
    return replace(rows, table=table, notes=(*rows.notes, *notes))


def _setting_the_label(rows: SourceRows, names: Sequence[str], labels: np.ndarray) -> dict[str, np.ndarray]:
    """The values of each of these columns that sets the label, and is no mere copy of it."""
    training, found = slice(len(rows.splits["train"])), {}
    for name in names:
        values = _source_values(rows, name)
        if values is None or copies_label(values, True, labels):
            continue
        if sets_the_label(values[training], True, labels[training]):
            found[name] = values
    return found


def with_groups(
    table: pa.Table, found: Mapping[str, np.ndarray], fixes: Fixes = IN_SETTINGS
) -> tuple[pa.Table, list[str], list[str]]:
    """A corpus's table with a `group` that joins the rows that share a value; the columns that it used; and notes."""
    groups, notes = np.arange(len(table)), []
    used: list[str] = []
    for name, values in found.items():
        codes, person = _codes(values), PERSON.fullmatch(name.strip())
        linked = linked_sets(groups, np.where(codes < 0, len(codes) + np.arange(len(codes)), codes))
        if used and (linked.max() < FEW_VALUES or np.bincount(linked).max() > len(linked) / 4):
            notes.append(
                f"The values of {name!r} cut across the groups, so the results hold only for values that training "
                "has seen."
            )
        elif _crosses_splits(linked, table["split"].to_numpy()) and not (person and person["studied"]):
            notes.append(
                f"Your splits share the values of {name!r}, so the results hold only for values that training has "
                f"seen. To score new ones alone, {fixes.group}."
            )
        else:
            groups = linked
            used.append(name)
    if not used:
        return table, used, notes
    grouped = (
        f"Rows with the same {' or '.join(map(repr, used[:3]))} seem to come from one source, so each of the "
        f"{groups.max() + 1:,} groups stays in one split. {fixes.regroup}"
    )
    return table.append_column("group", pa.array(groups)), used, [grouped, *notes]


def _crosses_splits(groups: np.ndarray, split: np.ndarray) -> bool:
    """Whether most rows of a supplied split would go unscored, as they would in a split by date."""
    pairs = (TEST, TRAIN), (VALIDATION, TRAIN), (VALIDATION, TEST)
    shared = [np.isin(groups[split == own], groups[split == other]) for own, other in pairs]
    return any(mask.sum() > len(mask) / 2 for mask in shared)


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


def _steps(trait: np.ndarray) -> np.ndarray:
    """How much each row differs from the next. Ranks are floats, and classes are whole numbers."""
    return np.diff(trait) ** 2 if trait.dtype.kind == "f" else np.diff(trait) != 0
