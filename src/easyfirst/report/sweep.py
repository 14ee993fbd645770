"""A sweep at a glance: one grid, with a row for each combination of settings and a column for each method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import pandas as pd

from easyfirst.report.phrases import number_writer
from easyfirst.report.summary import Summary
from easyfirst.report.tables import methods_by_role


class Cell(TypedDict):
    score: str
    difference: str
    verdict: str


class Row(TypedDict):
    """`cells` is by the method's name. A name has several only where no setting tells its methods apart."""

    data: str
    metric: str
    anchor: str
    settings: dict[str, str]
    cells: dict[str, list[Cell]]


@dataclass(frozen=True)
class Grid:
    settings: list[str]
    methods: list[str]
    rows: list[Row]


def sweep_rows(summary: Summary) -> list[Row]:
    """There are none unless the study, or one of its methods, shares a name with another that has other settings."""
    if not summary.study.differences and not any(method.differences for method in summary.methods):
        return []
    results = summary.table.set_index("method")
    rows: dict[tuple, Row] = {}
    for method in methods_by_role(summary):
        settings = summary.study.differences | method.differences
        empty = Row(
            data=summary.facts.name, metric=summary.metric.name, anchor=summary.anchor, settings=settings, cells={}
        )
        row = rows.setdefault(tuple(settings.items()), empty)
        row["cells"].setdefault(method.listing.name, []).append(_cell(summary, results.loc[method.name]))
    return list(rows.values())


def sweep_grid(rows: Sequence[Row]) -> Grid | None:
    if not rows:
        return None
    names = list(dict.fromkeys(name for row in rows for name in row["settings"]))
    in_order = sorted(rows, key=lambda row: _order(row, names))
    return Grid(names, list(dict.fromkeys(method for row in in_order for method in row["cells"])), in_order)


def _cell(summary: Summary, result: pd.Series) -> Cell:
    has_difference = result["verdict"] != "baseline" and pd.notna(result["delta"])
    difference = number_writer(summary.verdict, signed=True)(result["delta"]) if has_difference else ""
    score = number_writer(summary.verdict)(result["value"])
    return Cell(score=score, difference=difference, verdict=result["verdict"])


def _order(row: Row, names: list[str]) -> list:
    """Numbers sort as numbers, so that 9 comes before 10."""
    order: list = [row["data"]]
    for name in names:
        text = row["settings"].get(name, "")
        try:
            order.append((1, float(text.removesuffix("%")), ""))
        except ValueError:
            order.append((0, 0.0, text))
    return order
