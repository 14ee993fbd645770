"""The report in Markdown and in LaTeX. The LaTeX tables fit an article's page, and need only the booktabs package."""

import math
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from string import ascii_uppercase

import numpy as np
import pandas as pd

from easyfirst.report import glossary, tables
from easyfirst.report.descriptions import describe
from easyfirst.report.summary import Summary, provenance_lines

# Sizes are in ems of \footnotesize type, for the article class: its text is the narrowest in common use.
TEXT_WIDTH, COLUMN_GAP, LETTER_WIDTH = 39.0, 0.7, 0.56
OTHER_WIDTHS = dict.fromkeys(" .,filjt()", 0.34) | dict.fromkeys("+-±mw" + ascii_uppercase, 0.82)
NARROWEST_NAMES, NARROWEST_COLUMN = 8, 6
SCRIPT_SIZE = 0.95  # Of an em in \scriptsize type, which is small but wide
LONG_WORD = 12  # Characters
LINES_IN_A_TABLE = 42
TABLES_BETWEEN_PAGE_BREAKS = 12  # LaTeX can hold back only so many floats.

SPECIAL = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
SPECIAL |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
SPECIAL |= {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "≈": r"$\approx$"}
SPECIAL |= {character: "\\" + character for character in "&%$#_{}"}


def markdown_study(summary: Summary) -> str:
    blocks = [f"## {escape_markdown(summary.study.name)}", *map(escape_markdown, summary.advice.sentences)]
    if summary.methods:
        blocks += [
            _pipe_table(tables.main_table(summary)),
            escape_markdown(f"{summary.caption}. {glossary.short_key(summary)}"),
        ]
        for cells in tables.against_controls(summary), tables.other_measures(summary):
            if cells.shape[1] > 1:
                blocks.append(_pipe_table(cells))
        methods = [f"{method.name}: {describe(summary, method)}" for method in tables.methods_by_role(summary)]
        blocks += ["### Methods", _bullets(methods), "### How it was made", _bullets(provenance_lines(summary))]
    return "\n\n".join(blocks) + "\n"


def markdown_table(title: str, cells: pd.DataFrame) -> str:
    return f"## {escape_markdown(title)}\n\n{_pipe_table(cells)}\n"


def escape_markdown(text: str) -> str:
    """An underscore inside a word is harmless, and is left alone so that names can be read."""
    return re.sub(r"[\\`*\[\]<>|&$~!#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _pipe_table(cells: pd.DataFrame) -> str:
    if cells.index.name:
        cells = cells.reset_index()
    lines = [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]
    return "\n".join(f"| {' | '.join(map(escape_markdown, line))} |" for line in lines)


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {escape_markdown(item)}" for item in items)


def latex_table(label: str, caption: str, cells: pd.DataFrame, comments: Sequence[str] = ()) -> list[str]:
    """One float; or several, where the rows would overrun a page. The names take the width that the figures leave."""
    figures = sum(max(map(_width, [name, *cells[name]])) + COLUMN_GAP for name in cells.columns[1:])
    names_width = max(NARROWEST_NAMES, TEXT_WIDTH - figures)
    is_under_a_heading = ~cells.index.duplicated() & bool(cells.index.name)
    lines = 1 + cells.iloc[:, 0].map(_width).to_numpy() / names_width + 2 * is_under_a_heading
    remarks = "".join(f"% {' '.join(comment.split())}\n" for comment in comments)
    parts = [part for _, part in cells.groupby(lines.cumsum() // LINES_IN_A_TABLE)]
    floats = [remarks + _float(label, _breakable(caption), parts[0], figures)]
    for number, part in enumerate(parts[1:], start=2):
        floats.append(_float(f"{label}-{number}", rf"Table~\ref{{tab:{label}}}, continued.", part, figures))
    return floats


def latex_grid(label: str, caption: str, cells: pd.DataFrame) -> list[str]:
    """For cells of two lines, under long names. One float, unless that would overrun the page's width or height."""
    lines = [line for cell in cells.iloc[:, 1:].to_numpy().ravel() for line in cell.splitlines()]
    width = max([NARROWEST_COLUMN, *map(_width, lines)])
    most_columns = max(1, int((TEXT_WIDTH / SCRIPT_SIZE - NARROWEST_NAMES) // (width + COLUMN_GAP)))
    floats: list[str] = []
    for columns in np.array_split(np.arange(1, cells.shape[1]), math.ceil((cells.shape[1] - 1) / most_columns)):
        names_width = TEXT_WIDTH / SCRIPT_SIZE - len(columns) * (width + COLUMN_GAP)
        heights = np.maximum(2, np.ceil(cells.iloc[:, 0].map(_width) / names_width)) + 0.5
        layout = rf"p{{\dimexpr\textwidth-{len(columns) * (width + COLUMN_GAP):.1f}em\relax}}"
        layout += f"p{{{width:.1f}em}}" * len(columns)
        for _, part in cells.iloc[:, [0, *columns]].groupby(heights.cumsum() // LINES_IN_A_TABLE):
            body = [_grid_row(part.columns, _breakable), r"\midrule"]
            body += [rf"{_grid_row(row, _figure)} \addlinespace[2pt]" for row in part.to_numpy()]
            own_label = f"{label}-{len(floats) + 1}" if floats else label
            own_caption = rf"Table~\ref{{tab:{label}}}, continued." if floats else _breakable(caption)
            floats.append(_framed(own_label, own_caption, "scriptsize", layout, body))
    return floats


def _grid_row(cells: Iterable[str], write: Callable[[str], str]) -> str:
    name, *others = cells
    columns = [r"\raggedleft " + r"\\{}".join(map(write, cell.splitlines())) for cell in others]
    return " & ".join([rf"\raggedright {_breakable(name)}", *columns]) + r" \tabularnewline"


def latex_file(floats: Sequence[str]) -> str:
    blocks = ["% Needs \\usepackage{booktabs}.\n"]
    for number, table in enumerate(floats):
        if number and number % TABLES_BETWEEN_PAGE_BREAKS == 0:
            blocks.append("\\clearpage\n")
        blocks.append(table)
    return "\n".join(blocks)


def escape_latex(text: str) -> str:
    return "".join(SPECIAL.get(character, character) for character in " ".join(text.split()))


def _float(label: str, caption: str, cells: pd.DataFrame, figures: float) -> str:
    """`Styler.to_latex` can write neither a table of a set width nor a heading across it."""
    size = "footnotesize"
    if figures > TEXT_WIDTH - NARROWEST_NAMES:  # The figures leave the names too little room.
        size = "scriptsize" if figures < 1.1 * TEXT_WIDTH - NARROWEST_NAMES else "tiny"
    columns = rf"p{{\dimexpr\textwidth-{figures:.1f}em\relax}}"
    columns += "".join("l" if name == "verdict" else "r" for name in cells.columns[1:])
    lines = [_latex_row(list(cells.columns))]
    for heading, rows in tables.groups(cells):
        lines.append(r"\midrule")
        if heading:  # It may be as wide as the table, and takes no width from the gaps between the columns.
            words = rf"\rlap{{\parbox[t]{{\textwidth}}{{\raggedright\itshape {_breakable(heading)}\strut}}}}"
            lines.append(rf"\multicolumn{{{cells.shape[1]}}}{{@{{}}l}}{{{words}}} \\")
        lines += map(_latex_row, rows)
    return _framed(label, caption, size, columns, lines)


def _framed(label: str, caption: str, size: str, columns: str, body: list[str]) -> str:
    opening = [
        r"\begin{table*}[htbp]",
        r"\setlength{\belowcaptionskip}{4pt}",
        rf"\caption{{{caption}}}",
        rf"\label{{tab:{label}}}",
        rf"\{size}\setlength{{\tabcolsep}}{{0pt}}",
        rf"\begin{{tabular*}}{{\textwidth}}{{@{{\extracolsep{{\fill}}}}{columns}@{{}}}}",
        r"\toprule",
    ]
    return "\n".join([*opening, *body, r"\bottomrule", r"\end{tabular*}", r"\end{table*}", ""])


def _latex_row(cells: list[str]) -> str:
    name = rf"\raggedright\hangindent=1em {_breakable(cells[0])}"
    return " & ".join([name, *map(_figure, cells[1:])]) + r" \tabularnewline"


def _figure(cell: str) -> str:
    return re.sub(r"(?<!\w)-(?=\d)", "$-$", escape_latex(cell))


def _breakable(text: str) -> str:
    """TeX breaks lines only at spaces. This lets it break a long name after each sign, and an endless one anywhere."""
    words = []
    for word in text.split():
        pieces = re.findall(r"[^\W_]+[\W_]?|[\W_]", word) if len(word) > LONG_WORD else [word]
        if max(map(len, pieces)) > 2 * LONG_WORD:
            pieces = textwrap.wrap(word, LONG_WORD // 2)
        words.append(r"\allowbreak{}".join(map(escape_latex, pieces)))
    return " ".join(words)


def _width(text: str) -> float:
    return sum(OTHER_WIDTHS.get(character, LETTER_WIDTH) for character in text)
