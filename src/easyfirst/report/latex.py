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
CAPTION_WIDTH = 25  # Its type is larger.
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
        own_caption = _breakable(caption, CAPTION_WIDTH) if number == 1 else rf"Table~\ref{{tab:{label}}}, continued."
        lines = [
            *(f"% {' '.join(comment.split())}" for comment in comments),
            r"\begin{table*}[htbp]",
            r"\setlength{\belowcaptionskip}{4pt}",
            rf"\caption{{{own_caption}}}",
            rf"\label{{tab:{own_label}}}",
            r"\footnotesize\setlength{\tabcolsep}{0pt}",
            *_tabular(part, figures, names_width),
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


def _tabular(cells: pd.DataFrame, figures: float, names_width: float) -> list[str]:
    """The first column takes the width that the figures leave. If they leave too little, the whole is scaled down."""
    first, *rest = cells.columns
    alignment = "".join("l" if name == "verdict" else "r" for name in rest)
    names = rf"p{{\dimexpr\textwidth-{figures:.1f}em\relax}}"
    lines = [rf"\begin{{tabular*}}{{\textwidth}}{{@{{\extracolsep{{\fill}}}}{names}{alignment}@{{}}}}"]
    if figures > TEXT_WIDTH - NARROWEST_NAMES:
        lines.insert(0, r"\scriptsize" if figures < 1.1 * TEXT_WIDTH - NARROWEST_NAMES else r"\tiny")
    lines += [r"\toprule", _row([first, *rest], names_width)]
    for heading, rows in tables.groups(cells):
        lines.append(r"\midrule")
        if heading:
            lines.append(rf"\multicolumn{{{cells.shape[1]}}}{{@{{}}l}}{{{_heading(heading)}}} \\")
        lines += [_row(row, names_width) for row in rows]
    return [*lines, r"\bottomrule", r"\end{tabular*}"]


def _heading(text: str) -> str:
    """It may be as wide as the table, and takes no width from the gaps between the columns."""
    return rf"\rlap{{\parbox[t]{{\textwidth}}{{\raggedright\itshape {_breakable(text, CAPTION_WIDTH)}\strut}}}}"


def _row(cells: Sequence[str], names_width: float) -> str:
    figures = [re.sub(r"(?<!\w)-(?=\d)", "$-$", escape(cell)) for cell in cells[1:]]
    name = rf"\raggedright\hangindent=1em {_breakable(cells[0], names_width - 1.5)}"
    return " & ".join([name, *figures]) + r" \tabularnewline"


def _breakable(text: str, width: float) -> str:
    """TeX breaks lines only at spaces. This lets it break a word that is wider than a line, after a sign if it can."""
    words = []
    for word in text.split():
        pieces = re.findall(r"[^\W_]+[\W_]?|[\W_]", word) if _width(word) > width else [word]
        words.append(r"\allowbreak{}".join(escape(part) for piece in pieces for part in _halved(piece, width)))
    return " ".join(words)


def _halved(piece: str, width: float) -> list[str]:
    """Until each part fits."""
    if _width(piece) <= width:
        return [piece]
    middle = len(piece) // 2
    return [*_halved(piece[:middle], width), *_halved(piece[middle:], width)]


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
