"""Reading CSV and TSV. The file passes through in batches of rows, so that only its cells stay in memory."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easyfirst.data.columns import SEPARATOR, with_header
from easyfirst.data.exports import restored
from easyfirst.messages import InputError, counted, say

SEPARATORS = "\t;,|"  # In order of trust: a column's name is likelier to hold a comma than a tab.
SAMPLE = 2**20  # The characters from which a separator is chosen
BATCH = 2**17  # Cells
NAMED_SEPARATOR = re.compile(r'(?i)"?sep=(.)"?\s*')  # A first line for Excel
UCI_SUFFIXES = {".data", ".train", ".test"}  # These may open with comments, which start with |.

csv.field_size_limit(2**31 - 1)  # The default, 131,072 characters, is shorter than some documents.


class StrayQuote(InputError):
    """A quotation mark that opens a cell, and does not close it."""


def read_delimited(
    file: Path,
    opened: Callable[[], AbstractContextManager[TextIO]],
    quotes: bool,
    names: Sequence[str] | None,
    blank_lines: bool,
) -> pa.Table:
    """The table in `file`, whose text `opened` gives. `read_table` explains the rest."""
    try:
        with opened() as text:
            return _table(file, text, quotes, names, blank_lines)
    except StrayQuote:
        # Plain TSV has no quoting. The file is that if every line has the same number of tabs.
        with opened() as text:
            tabs = {line.count("\t") for line in text if line.strip()}
        if not quotes or len(tabs) > 1 or tabs == {0}:
            raise
    say(f"The quotation marks in {file.name} do not enclose its cells, so they are read as text.")
    return read_delimited(file, opened, False, names, blank_lines)


def _table(file: Path, text: TextIO, quotes: bool, names: Sequence[str] | None, blank_lines: bool) -> pa.Table:
    start = text.readlines(SAMPLE)
    if named := NAMED_SEPARATOR.fullmatch(start[0] if start else ""):
        start[0] = "\n"  # It still counts, where a message numbers the lines.
    if file.suffix.lower() in UCI_SUFFIXES:
        start = ["\n" if line.startswith("|") else line for line in start]
    found = named[1] if named else _separator("".join(dropwhile(str.isspace, start)), quotes, names)
    separator = found or "\t"
    columns = _columns(_rows(file, chain(start, text), separator, quotes, blank_lines))
    if quotes:
        _refuse_swallowed_rows(file, columns, separator)
    columns = [restored(column) for column in columns]

    filled = np.array([pc.not_equal(pc.utf8_trim_whitespace(column), "").to_numpy() for column in columns])
    if not filled.any():
        raise InputError(f"{file} is empty.")
    if not (names and len(names) == len(columns)):
        columns = [columns[place] for place in np.flatnonzero(filled.any(axis=1))]
    is_row = np.logical_or.reduce(filled)
    if blank_lines:
        is_row[0 if names else is_row.argmax() :] = True  # Nothing above the header is a row.
    if not is_row.all():
        columns = [column.filter(is_row) for column in columns]
    first_row = [column[0].as_py() for column in columns]
    table = with_header(file, first_row, names, lambda first: [column[first:] for column in columns])
    return table.replace_schema_metadata({SEPARATOR: separator})


def _rows(file: Path, lines: Iterator[str], separator: str, quotes: bool, blank_lines: bool) -> Iterator[list[str]]:
    """Every row, the header too, made as wide as the first. Blank lines at the start and the end are never rows."""
    reader = csv.reader(
        lines, delimiter=separator, quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE, strict=True
    )
    first_line, width, blanks = 0, 0, 0
    try:
        for row in reader:
            if width == 1 and not row:
                blanks += 1
                continue
            if width != 1 and len(row) <= 1 and not "".join(row).strip():
                continue
            if not width:
                first_line, width = reader.line_num, len(row)
            if len(row) > width:
                raise InputError(
                    f"In {file}, line {first_line} has {counted(width, 'cell')}, but line {reader.line_num} has "
                    f"{len(row)}. The table must start the file, with no title above it, and a cell that holds the "
                    "separator, such as a number with a decimal comma, needs quotes. If the file has no header, name "
                    "its columns, as in data.columns=[text,label]."
                )
            if blank_lines:
                yield from [[""]] * blanks
            blanks = 0
            yield row if len(row) == width else row + [""] * (width - len(row))
    except csv.Error as error:
        raise StrayQuote(
            f"In {file}, a quotation mark at or before line {reader.line_num} does not enclose its cell ({error}). If "
            "quotation marks are only text, set data.quotes=false. Otherwise, write each one inside a cell twice, "
            "and leave no title above the header."
        ) from error
    if not width:
        raise InputError(f"{file} is empty.")


def _columns(rows: Iterator[list[str]]) -> list[pa.ChunkedArray]:
    """Each row's list is dropped at once. Thousands of live ones would keep Python's garbage collector busy."""
    first = next(rows)
    width = len(first)
    cells = chain(first, chain.from_iterable(rows))
    chunks: list[list[pa.Array]] = [[] for _ in first]
    while batch := list(islice(cells, width * max(BATCH // width, 256))):
        for place, own in enumerate(chunks):
            # A large_string would take four more bytes for each cell, which is much for a table of short numbers.
            own += pa.chunked_array([batch[place::width]], pa.string()).chunks
    return [pa.chunked_array(own) for own in chunks]


def _separator(start: str, quotes: bool, names: Sequence[str] | None) -> str | None:
    """What divides the lines at the `start` of a file into cells, or None if the first line is one cell."""
    if names and len(names) == 1:
        return None
    if quotes:
        start = re.sub(r'"[^"]*"', "", start)
    lines = start.splitlines() or [""]
    if not names:
        return next((separator for separator in SEPARATORS if separator in lines[0]), None)
    # The first line is no header, so it has no more say than the others. Text may hold a separator by chance.
    found = [separator for separator in SEPARATORS if separator in start]
    return min(found, key=lambda separator: sum(separator not in line for line in lines), default=None)


def _refuse_swallowed_rows(file: Path, columns: list[pa.ChunkedArray], separator: str) -> None:
    """Two stray quotation marks make one cell of all the rows between them. Such a cell has their separators."""
    least_breaks = 1 if separator == "\t" else 20  # Sentences have commas.
    for place, column in enumerate(columns):
        cells = column.filter(pc.match_substring(column, "\n"))
        breaks, separators, indents = (pc.count_substring(cells, mark).to_numpy() for mark in ("\n", separator, "\n\t"))
        like_rows = (separators == breaks * (len(columns) - 1)) & (separators > 0) & (indents == 0)
        suspects = cells.filter(like_rows & (breaks >= least_breaks)).to_pylist()
        known = _known_values(columns, place) if suspects else {}
        for cell in suspects:
            lines = (separator * place + cell).split("\n")
            if _may_be_rows([line.split(separator) for line in lines], len(columns), known):
                raise InputError(
                    f"In {file}, the quotation mark before {cell[:40]!r} swallows the next {len(lines) - 1} rows. If "
                    "quotation marks are only text, set data.quotes=false. If that is really one cell, save the "
                    "table as JSON Lines or Parquet."
                )


def _known_values(columns: list[pa.ChunkedArray], left_out: int) -> dict[int, set[str]]:
    """By their places, the values of the columns in which a new row seldom has a new value, such as classes."""
    known = {}
    for place, column in enumerate(columns):
        counts = Counter(map(_form, column[1:].to_pylist()))
        if place != left_out and list(counts.values()).count(1) < len(column) / 20:
            known[place] = set(counts)
    return known


def _may_be_rows(rows: list[list[str]], width: int, known: dict[int, set[str]]) -> bool:
    """Whether a cell's lines, cut at the separators, would fit the table. The last lacks its later cells."""
    if any(len(row) != width for row in rows[:-1]):
        return False
    for place, values in known.items():
        pieces = [row[place] for row in rows if place < len(row)]
        if values.isdisjoint(map(_form, pieces)):
            return False
    return True


def _form(cell: str) -> str:
    """All numbers count as one value."""
    return re.sub(r"-?\d[\d.,]*", "0", cell)
