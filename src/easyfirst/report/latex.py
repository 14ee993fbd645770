"""`summary.tex`: tables that fit an article's page, and need only the booktabs package."""

import math
import re
from collections.abc import Sequence
from string import ascii_uppercase

import pandas as pd

from easyfirst.report import tables

# Sizes are in ems of \footnotesize type, for the article class: its text is the narrowest in common use.
TEXT_WIDTH, COLUMN_GAP, LETTER_WIDTH = 39.0, 0.7, 0.56
OTHER_WIDTHS = dict.fromkeys(" .,filjt()", 0.34) | dict.fromkeys("+-±mw" + ascii_uppercase, 0.82)
OTHER_WIDTHS |= dict.fromkeys("MW%@", 1.1)
NARROWEST_NAMES = 8
LINES_IN_A_TABLE = 42
TABLES_BETWEEN_PAGE_BREAKS = 12  # LaTeX can hold back only so many floats.

SPECIAL = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
SPECIAL |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
SPECIAL |= {character: "\\" + character for character in "&%$#_{}"}


def latex_table(label: str, caption: str, cells: pd.DataFrame, comments: Sequence[str] = ()) -> list[str]:
    """One float; or several, where the rows would overrun a page."""
    figures = sum(max(map(_width, [name, *cells[name]])) + COLUMN_GAP for name in cells.columns[1:])
    names_width = max(NARROWEST_NAMES, TEXT_WIDTH - figures)
    floats = []
    for number, part in enumerate(_parts(cells, names_width), start=1):
        own_label = label if number == 1 else f"{label}-{number}"
        own_caption = _breakable(caption) if number == 1 else rf"Table~\ref{{tab:{label}}}, continued."
        lines = [
            *(f"% {' '.join(comment.split())}" for comment in comments),
            r"\begin{table*}[htbp]",
            r"\setlength{\belowcaptionskip}{4pt}",
            rf"\caption{{{own_caption}}}",
            rf"\label{{tab:{own_label}}}",
            r"\footnotesize\setlength{\tabcolsep}{0pt}",
            *_tabular(part, figures),
            r"\end{table*}",
        ]
        floats.append("\n".join(lines) + "\n")
    return floats


def latex_file(floats: Sequence[str]) -> str:
    blocks = ["% Needs \\usepackage{booktabs}.\n"]
    for number, table in enumerate(floats):
        if number and number % TABLES_BETWEEN_PAGE_BREAKS == 0:
            blocks.append("\\clearpage\n")
        blocks.append(table)
    return "\n".join(blocks)


def escape(text: str) -> str:
    return "".join(SPECIAL.get(character, character) for character in " ".join(text.split()))


def _tabular(cells: pd.DataFrame, figures: float) -> list[str]:
    """The first column takes the width that the figures leave. If they leave too little, the whole is scaled down."""
    first, *rest = cells.columns
    alignment = "".join("l" if name == "verdict" else "r" for name in rest)
    names = rf"p{{\dimexpr\textwidth-{figures:.1f}em\relax}}"
    lines = [rf"\begin{{tabular*}}{{\textwidth}}{{@{{\extracolsep{{\fill}}}}{names}{alignment}@{{}}}}"]
    if figures > TEXT_WIDTH - NARROWEST_NAMES:
        lines.insert(0, r"\scriptsize" if figures < 1.1 * TEXT_WIDTH - NARROWEST_NAMES else r"\tiny")
    lines += [r"\toprule", _row([first, *rest])]
    for heading, rows in tables.groups(cells):
        lines.append(r"\midrule")
        if heading:
            lines.append(rf"\multicolumn{{{cells.shape[1]}}}{{@{{}}l}}{{\itshape {escape(heading)}}} \\")
        lines += map(_row, rows)
    return [*lines, r"\bottomrule", r"\end{tabular*}"]


def _row(cells: Sequence[str]) -> str:
    figures = [re.sub(r"(?<!\w)-(?=\d)", "$-$", escape(cell)) for cell in cells[1:]]
    name = rf"\raggedright\hangindent=1em {_breakable(cells[0])}"
    return " & ".join([name, *figures]) + r" \tabularnewline"


def _breakable(text: str) -> str:
    """TeX breaks lines only at spaces. This lets it break after a sign, and within a very long word."""
    words = []
    for word in text.split():
        pieces: list[str] = []
        for piece in re.findall(r"[^\W_]+[\W_]?|[\W_]", word) if _is_long(word) else [word]:
            pieces += list(piece) if _is_long(piece) else [piece]
        words.append(r"\allowbreak{}".join(map(escape, pieces)))
    return " ".join(words)


def _is_long(word: str) -> bool:
    """Whether it may not fit on an indented line of the narrowest column."""
    return _width(word) > NARROWEST_NAMES - 1.5


def _parts(cells: pd.DataFrame, names_width: float) -> list[pd.DataFrame]:
    parts, start, lines = [], 0, 0
    for place, name in enumerate(cells.iloc[:, 0]):
        own_lines = math.ceil(_width(name) / (0.75 * names_width))  # A broken line is seldom full.
        is_under_new_heading = cells.index.name and cells.index[place] != cells.index[place - 1]
        own_lines += 2 if is_under_new_heading else 0
        if lines and lines + own_lines > LINES_IN_A_TABLE:
            parts.append(cells.iloc[start:place])
            start, lines = place, 0
        lines += own_lines
    return [*parts, cells.iloc[start:]]


def _width(text: str) -> float:
    return sum(OTHER_WIDTHS.get(character, LETTER_WIDTH) for character in text)
