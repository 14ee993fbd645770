"""Reading CSV and TSV. The file passes through in batches of rows, so that only its cells stay in memory."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easyfirst.messages import InputError

SEPARATORS = "\t;,|"  # In order of trust: a column's name is likelier to hold a comma than a tab.
SAMPLE = 2**20  # The characters from which a separator is chosen
BATCH = 2**17  # Cells

csv.field_size_limit(2**31 - 1)  # The default, 131,072 characters, is shorter than some documents.


def read_delimited(file: Path, text: TextIO, quotes: bool, names: Sequence[str] | None, blank_lines: bool) -> pa.Table:
    """The table in `text`, which is the open `file`. `read_table` explains the rest."""
    lines = dropwhile(str.isspace, text)
    start = [*islice(lines, 1), *text.readlines(SAMPLE)]
    if not start:
        raise InputError(f"{file} is empty.")
    found = _separator("".join(start), quotes, names)
    separator, keeps_blanks = found or "\t", blank_lines and found is None
    columns = _columns(_rows(file, chain(start, text), separator, quotes, keeps_blanks))
    if quotes:
        _refuse_swallowed_rows(file, columns, separator)

    filled = np.array([pc.not_equal(pc.utf8_trim_whitespace(column), "").to_numpy() for column in columns])
    if not filled.any():
        raise InputError(f"{file} is empty.")
    if not (names and len(names) == len(columns)):
        columns = [columns[place] for place in np.flatnonzero(filled.any(axis=1))]
    if not keeps_blanks and not filled.any(axis=0).all():
        columns = [column.filter(filled.any(axis=0)) for column in columns]
    header = [column[0].as_py() for column in columns]
    if not names:
        return pa.table([column[1:] for column in columns], names=_named(header))

    names = [str(name) for name in names]
    if len(names) != len(columns):
        raise InputError(f"{file} has {len(columns)} columns, where these are expected: {', '.join(names)}.")
    if [cell.strip().casefold() for cell in header] == [name.casefold() for name in names]:
        columns = [column[1:] for column in columns]  # The file has this very header.
    return pa.table(columns, names=names)


def _rows(file: Path, lines: Iterator[str], separator: str, quotes: bool, keeps_blanks: bool) -> Iterator[list[str]]:
    """Every row, the header too, made as wide as the first. Blank lines at the end are never rows."""
    reader = csv.reader(
        lines, delimiter=separator, quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE, strict=True
    )
    width, blanks = 0, 0
    try:
        for row in reader:
            if not row:
                blanks += 1
                continue
            width = width or len(row)
            if len(row) > width:
                raise csv.Error(f"Expected {width} fields in line {reader.line_num}, saw {len(row)}")
            if keeps_blanks:
                yield from [[""]] * blanks
            blanks = 0
            yield row if len(row) == width else row + [""] * (width - len(row))
    except csv.Error as error:
        raise InputError(
            f"Cannot read {file}: {error}. The header must be its first line, with no title above it, and a cell that "
            "holds the separator, such as a number with a decimal comma, needs quotes. If quotation marks in text "
            "data are only text, set data.quotes=false. If the file has no header, name its columns, as in "
            "data.columns=[text,label]."
        ) from error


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
    found = [separator for separator in SEPARATORS if separator in lines[0]]
    if names:  # The first line is a row of data, whose text may hold other separators by chance.
        found.sort(key=lambda separator: sum(separator not in line for line in lines))
    return found[0] if found else None


def _named(header: list[str]) -> list[str]:
    """The header, with a name for each unnamed column but the first, which may be pandas' index."""
    return [name if name.strip() or place == 0 else f"Unnamed: {place}" for place, name in enumerate(header)]


def _refuse_swallowed_rows(file: Path, columns: list[pa.ChunkedArray], separator: str) -> None:
    """Two stray quotation marks make one cell of all the rows between them. Such a cell has their separators."""
    least_breaks = 1 if separator == "\t" else 20  # Verse has commas.
    for column in columns:
        cells = column.filter(pc.match_substring(column, "\n"))
        breaks, separators, indents = (pc.count_substring(cells, mark).to_numpy() for mark in ("\n", separator, "\n\t"))
        like_rows = (separators == breaks * (len(columns) - 1)) & (separators > 0) & (indents == 0)
        if len(found := np.flatnonzero(like_rows & (breaks >= least_breaks))):
            raise InputError(
                f"In {file}, the quotation mark before {cells[found[0]].as_py()[:40]!r} swallows the next "
                f"{breaks[found[0]]} rows. If quotation marks in text data are only text, set data.quotes=false."
            )
