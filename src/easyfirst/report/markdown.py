"""`summary.md`: each study's advice and tables, with what made them."""

import re
from collections.abc import Iterable

import pandas as pd

from easyfirst.report import glossary, tables
from easyfirst.report.descriptions import describe
from easyfirst.report.provenance import provenance_lines
from easyfirst.report.summary import Summary


def markdown_study(summary: Summary) -> str:
    blocks = [f"## {escape(summary.study.name)}", *map(escape, summary.advice.sentences)]
    if summary.methods:
        blocks += [_table(tables.readable(summary)), escape(f"{summary.caption}. {glossary.short_key(summary)}")]
        for cells in tables.against_controls(summary), tables.other_measures(summary):
            if cells.shape[1] > 1:
                blocks.append(_table(cells))
        methods = [f"{method.name}: {describe(summary, method)}" for method in tables.methods_by_role(summary)]
        blocks += ["### Methods", _list(methods), "### How it was made", _list(provenance_lines(summary))]
    return "\n\n".join(blocks) + "\n"


def markdown_table(title: str, cells: pd.DataFrame) -> str:
    return f"## {escape(title)}\n\n{_table(cells)}\n"


def escape(text: str) -> str:
    """An underscore inside a word is harmless, and is left alone so that names can be read."""
    return re.sub(r"[\\`*\[\]<>|&$~!#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _table(cells: pd.DataFrame) -> str:
    if cells.index.name:
        cells = cells.reset_index()
    lines = [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]
    return "\n".join(f"| {' | '.join(map(escape, line))} |" for line in lines)


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {escape(item)}" for item in items)
