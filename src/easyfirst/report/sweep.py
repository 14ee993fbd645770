"""A sweep at a glance: one grid, with a row for each combination of settings and a column for each method."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from easyfirst.report.summary import Summary
from easyfirst.report.tables import methods_by_role, number_writer


@dataclass(frozen=True)
class Cell:
    score: str
    difference: str
    verdict: str


@dataclass
class Row:
    """`cells` is by the method's name. A name has several only where no setting tells its methods apart."""

    summary: Summary
    settings: dict[str, str]
    cells: dict[str, list[Cell]] = field(default_factory=dict)


@dataclass(frozen=True)
class Grid:
    settings: list[str]
    methods: list[str]
    rows: list[Row]


def sweep_grid(summaries: Sequence[Summary]) -> Grid | None:
    """None unless some studies, or some methods, share a name and differ in their settings."""
    rows: dict[tuple, Row] = {}
    for summary in filter(_is_swept, summaries):
        results = summary.table.set_index("method")
        for method in methods_by_role(summary):
            settings = summary.study.differences | method.differences
            row = rows.setdefault((summary.facts.key, *settings.items()), Row(summary, settings))
            row.cells.setdefault(method.listing.name, []).append(_cell(summary, results.loc[method.name]))
    if not rows:
        return None
    names = list(dict.fromkeys(name for row in rows.values() for name in row.settings))
    in_order = sorted(rows.values(), key=lambda row: _order(row, names))
    return Grid(names, list(dict.fromkeys(method for row in in_order for method in row.cells)), in_order)


def _is_swept(summary: Summary) -> bool:
    return bool(summary.study.differences) or any(method.differences for method in summary.methods)


def _cell(summary: Summary, result: pd.Series) -> Cell:
    has_difference = result["verdict"] != "baseline" and pd.notna(result["delta"])
    difference = number_writer(summary, signed=True)(result["delta"]) if has_difference else ""
    return Cell(number_writer(summary)(result["value"]), difference, result["verdict"])


def _order(row: Row, names: list[str]) -> list:
    """Numbers sort as numbers, so that 9 comes before 10."""
    order: list = [row.summary.facts.name]
    for name in names:
        text = row.settings.get(name, "")
        try:
            order.append((1, float(text.removesuffix("%")), ""))
        except ValueError:
            order.append((0, 0.0, text))
    return order
