"""The report as lines of text, for a terminal or for `print`."""

import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from easyfirst.messages import console
from easyfirst.report import glossary, tables
from easyfirst.report.summary import Summary

WIDTH = 100
NARROWEST_NAMES = 16  # The room that the first column always gets
GAP = 2  # Between two columns
LEFT_ALIGNED = {"verdict", "method"}
STYLES = {"helps": "bold green", "hurts": "bold red", "equivalent": "blue"}


def print_summary(summary: Summary) -> None:
    _print([Text(), *_summary_lines(summary, _width())])


def summary_text(summary: Summary) -> str:
    return "\n".join(line.plain for line in _summary_lines(summary, WIDTH))


def print_table(title: str, cells: pd.DataFrame) -> None:
    _print([Text(), Text(title, "bold"), *_table_lines(cells, _width()), Text()])


def print_paper_table(summaries: Sequence[Summary]) -> None:
    if len(cells := tables.paper_table([tables.paper_column(summary) for summary in summaries])):
        print_table(textwrap.fill(glossary.PAPER_NOTE, _width()), cells)


def _width() -> int:
    return min(WIDTH, console.width) if console.is_terminal else WIDTH


def _print(lines: Sequence[Text]) -> None:
    console.print(Text("\n").join(lines))


def _summary_lines(summary: Summary, width: int) -> Iterator[Text]:
    """Each sentence of advice is one line, which the terminal wraps, so that it can be searched for and copied."""
    advice = summary.advice
    yield Text(summary.study.name, "bold underline")
    yield from (Text(f"Warning: {warning}", "bold yellow") for warning in advice.warnings)
    yield Text(advice.recommendation[0], "bold")
    yield from map(Text, advice.recommendation[1:])
    if summary.methods:
        yield Text()
        yield from _table_lines(tables.readable(summary), width)
        if len(controls := tables.against_controls(summary)):
            yield from [Text(), Text("Each candidate against its controls", "bold")]
            yield from _table_lines(controls, width)
        yield Text()
        key = f"{summary.caption}. {glossary.short_key(summary)}"
        yield from (Text(line, "dim") for line in textwrap.wrap(key, width))
    yield from map(Text, advice.notes)


def _table_lines(cells: pd.DataFrame, width: int) -> Iterator[Text]:
    """No number is ever cut. Columns that do not fit follow in another part, with the first column again."""
    first, *rest = cells.columns
    widths = {name: min(max(map(cell_len, [name, *cells[name]])), width // 2) for name in rest}
    parts: list[dict[str, int]] = [{}]
    for name, own in widths.items():
        if parts[-1] and NARROWEST_NAMES + sum(GAP + each for each in [*parts[-1].values(), own]) > width:
            parts.append({})
        parts[-1][name] = own
    for number, part in enumerate(parts):
        if number:
            yield Text()
        table = _table(cells[[first, *part]], part)
        for segments in console.render_lines(table, console.options.update_width(width), pad=False):
            line = Text.assemble(*[(segment.text, segment.style or "") for segment in segments])
            line.rstrip()
            yield line


def _table(cells: pd.DataFrame, widths: dict[str, int]) -> Table:
    """`widths` are those of the columns after the first, which takes the room that they leave."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False, header_style="")
    table.add_column(Text(cells.columns[0]), overflow="fold")
    for name, width in widths.items():
        table.add_column(Text(name), justify="left" if name in LEFT_ALIGNED else "right", width=width, overflow="fold")
    for heading, rows in tables.groups(cells):
        if heading:
            table.add_row(Text(heading, "bold"))
        for name, *figures in rows:
            indented = Padding(Text(name), (0, 0, 0, GAP if heading else 0), expand=False)
            table.add_row(indented, *[Text(cell, STYLES.get(cell, "")) for cell in figures])
    return table
