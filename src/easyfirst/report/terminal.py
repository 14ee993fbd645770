"""The report in a terminal."""

from collections.abc import Sequence

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from easyfirst.messages import console, say
from easyfirst.report.summary import Summary
from easyfirst.report.tables import PAPER_NOTE, paper_table, readable

STYLES = {"helps": "bold green", "hurts": "bold red"}
WIDE = 1000  # Tables are never squeezed: a cut number is worse than a long line.


def print_table(title: str, cells: pd.DataFrame) -> None:
    """A table too wide for the terminal is printed in parts, each with the first column."""
    console.print(f"\n{title}", style="bold")
    widths = {name: max([len(name), *map(len, cells[name])]) + 2 for name in cells}
    first, *rest = cells.columns
    parts = [[first]]
    for name in rest:
        if (
            console.is_terminal
            and len(parts[-1]) > 1
            and sum(widths[shown] for shown in [*parts[-1], name]) > console.width
        ):
            parts.append([first])
        parts[-1].append(name)
    for names in parts:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
        for name in names:
            table.add_column(Text(name), justify="left" if name in (first, "verdict") else "right", no_wrap=True)
        for row in cells[names].to_numpy():
            table.add_row(*(Text(cell, STYLES.get(cell, "")) for cell in row))
        for line in console.render_lines(table, console.options.update(width=WIDE), pad=False):
            console.print(Text.assemble(*((piece.text, piece.style or "") for piece in line)))
        console.print()


def print_summary(summary: Summary) -> None:
    say("\n" + "\n".join(summary.advice.sentences))
    if summary.methods:
        print_table(f"{summary.study.name}: {summary.caption}", readable(summary))


def summary_text(summary: Summary) -> str:
    return "\n".join([*summary.advice.sentences, "", readable(summary).to_string(index=False)])


def print_paper_table(summaries: Sequence[Summary]) -> None:
    if len(cells := paper_table(summaries)):
        print_table(PAPER_NOTE, cells)
