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
    widths = {name: min(max(map(cell_len, [name, *cells[name]])), width // 2) for name in cells}
    first, *rest = cells.columns
    indent = GAP if cells.index.name else ""
    widths[first] = max(map(cell_len, [first, *(indent + name for name in cells[first])]))
    rule = "-" if console.options.ascii_only else "─"
    parts: list[list[str]] = [[]]
    for name in rest:
        needed = min(NARROWEST_NAMES, widths[first]) + sum(len(GAP) + widths[each] for each in [*parts[-1], name])
        if parts[-1] and needed > width:
            parts.append([])
        parts[-1].append(name)

    for number, names in enumerate(parts):
        others = sum(len(GAP) + widths[name] for name in names)
        own_widths = {first: max(1, min(widths[first], width - others))} | {name: widths[name] for name in names}
        if number:
            yield Text()
        yield from _row_lines([first, *names], own_widths, width)
        yield Text(rule * (own_widths[first] + others), "dim")
        for heading, rows in tables.groups(cells[[first, *names]]):
            yield from (Text(line, "bold") for line in chop_cells(heading or "", width))
            for row in rows:
                yield from _row_lines([indent + row[0], *row[1:]], own_widths, width)


def _row_lines(row: list[str], widths: dict[str, int], width: int) -> Iterator[Text]:
    """A name that is too long for its column stands on a line of its own, above its figures."""
    first = next(iter(widths))
    if cell_len(row[0]) > widths[first]:
        yield from map(Text, chop_cells(row[0], width))
        row = ["", *row[1:]]
    pieces = [chop_cells(cell, size) or [""] for cell, size in zip(row, widths.values(), strict=True)]
    for depth in range(max(map(len, pieces))):
        texts = []
        for name, own in zip(widths, pieces, strict=True):
            piece = own[depth] if depth < len(own) else ""
            text = Text(piece, STYLES.get(piece, "") if name == "verdict" else "")
            text.align("left" if name == first or name in LEFT_ALIGNED else "right", widths[name])
            texts.append(text)
        line = Text(GAP).join(texts)
        line.rstrip()
        yield line
