"""The report as lines of text, for a terminal or for `print`."""

import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd
from rich.cells import cell_len, chop_cells
from rich.text import Text

from easyfirst.messages import console
from easyfirst.report import glossary, tables
from easyfirst.report.summary import Summary

WIDTH = 100
NARROWEST_NAMES = 16  # The room that the first column always gets
GAP = "  "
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
        yield from _table_lines(tables.main_table(summary), width)
        if len(controls := tables.against_controls(summary)):
            yield from [Text(), Text("Each candidate against its controls", "bold")]
            yield from _table_lines(controls, width)
        yield Text()
        key = f"{summary.caption}. {glossary.short_key(summary)}"
        yield from (Text(line, "dim") for line in textwrap.wrap(key, width))
    yield from map(Text, advice.notes)


def _table_lines(cells: pd.DataFrame, width: int) -> Iterator[Text]:
    """Columns that do not fit follow in another part, with the first column again.

    Rich's own tables would break a long name or a number in the middle, and it could then not be copied.
    """
    first, *rest = cells.columns
    indent = GAP if cells.index.name else ""
    longest_name = max(map(cell_len, [first, *(indent + name for name in cells[first])]))
    parts: list[dict[str, int]] = [{}]  # Each has the width of each of its columns.
    for name in rest:
        own = max(map(cell_len, [name, *cells[name]]))
        if parts[-1] and min(NARROWEST_NAMES, longest_name) + _room(parts[-1] | {name: own}) > width:
            parts.append({})
        parts[-1][name] = own

    for number, part in enumerate(parts):
        widths = {first: max(1, min(longest_name, width - _room(part)))} | part
        if number:
            yield Text()
        yield from _row_lines(list(widths), widths, width)
        yield Text(("-" if console.options.ascii_only else "─") * min(width, widths[first] + _room(part)), "dim")
        for heading, rows in tables.groups(cells[list(widths)]):
            yield from (Text(line, "bold") for line in chop_cells(heading or "", width))
            for name, *figures in rows:
                yield from _row_lines([indent + name, *figures], widths, width)


def _room(widths: dict[str, int]) -> int:
    """What these columns take, each with the gap before it."""
    return sum(len(GAP) + own for own in widths.values())


def _row_lines(row: list[str], widths: dict[str, int], width: int) -> Iterator[Text]:
    """A name that is too long for its column stands on a line of its own, above its figures."""
    first = next(iter(widths))
    if cell_len(row[0]) > widths[first]:
        yield from map(Text, chop_cells(row[0], width))
        row = ["", *row[1:]]
    texts = []
    for name, cell in zip(widths, row, strict=True):
        text = Text(cell, STYLES.get(cell, "") if name == "verdict" else "")
        text.align("left" if name == first or name in LEFT_ALIGNED else "right", widths[name])
        texts.append(text)
    line = Text(GAP).join(texts)
    line.rstrip()
    yield line
