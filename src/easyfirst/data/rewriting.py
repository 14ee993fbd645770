"""Copying a user's table with some labels changed. All the rest of a text file stays as it is, byte for byte."""

import csv
import io
import json
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from easyfirst.data.columns import origin, separator_of
from easyfirst.data.exports import restored
from easyfirst.data.readers.tables import is_empty, table_suffix
from easyfirst.messages import InputError

JSON_LINES = (".jsonl", ".jsonlines", ".ndjson")
MARK = "\ufeff"  # Of the byte order, at the start of a file

Copies = Mapping[int, int]  # For each row that changes, the row whose label it takes


def can_rewrite(table: pa.Table, file: Path) -> bool:
    """Whether `file` is named for the format of the table's own file, and that is one which we can edit."""
    source = Path(origin(table))
    is_editable = bool(separator_of(table)) or table_suffix(source) in (".parquet", ".xlsx", *JSON_LINES)
    return source.is_file() and is_editable and table_suffix(file) == table_suffix(source)


def rewrite(table: pa.Table, column: str, copies: Copies, settings: Mapping[str, Any], file: Path) -> None:
    """Write the file from which a reader with these `settings` read `table`, with the changes, to `file`."""
    source = Path(origin(table))
    if table_suffix(source) == ".parquet":
        whole = pq.read_table(source)
        labels = whole[column].take([copies.get(row, row) for row in range(len(whole))])
        pq.write_table(whole.set_column(whole.column_names.index(column), whole.field(column), labels), file)
    elif table_suffix(source) == ".xlsx":
        _rewrite_workbook(table, column, copies, file)
    else:
        _rewrite_text(table, column, copies, settings, file)


def _rewrite_workbook(table: pa.Table, column: str, copies: Copies, file: Path) -> None:
    """Formulas become their values. Otherwise they would have none, until a spreadsheet saved the copy again."""
    from openpyxl import load_workbook  # Most jobs need not pay for this import.

    book = load_workbook(origin(table), data_only=True, rich_text=True)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    sheet = next(sheet for sheet in visible if not all(map(is_empty, sheet.values)))
    rows = [cells for cells in sheet.rows if not is_empty(cell.value for cell in cells)]
    columns = list(zip(*rows, strict=True))
    if len(columns) > table.num_columns:
        columns = [cells for cells in columns if not is_empty(cell.value for cell in cells)]
    cells = columns[table.column_names.index(column)][-len(table) :]
    labels = [(cell.value, cell.data_type) for cell in cells]
    for row, model in copies.items():
        cells[row].value, cells[row].data_type = labels[model]  # A text that starts with = stays a text.
    book.save(file)


def _rewrite_text(table: pa.Table, column: str, copies: Copies, settings: Mapping, file: Path) -> None:
    encoding = str(settings.get("encoding", "utf-8")).removesuffix("-sig")
    with io.TextIOWrapper(pa.input_stream(origin(table)), encoding, newline="") as stream:
        whole = stream.read()
    text = whole.removeprefix(MARK)
    lines = io.StringIO(text, newline="").readlines()
    if separator_of(table):
        spans = _delimited_spans(lines, table, column, settings)
    else:
        spans = _json_spans(lines, table, column)

    pieces, copied = [MARK if whole.startswith(MARK) else ""], 0
    for row, model in sorted(copies.items()):
        pieces += [text[copied : spans[row].start], text[spans[model]]]
        copied = spans[row].stop
    with pa.output_stream(str(file)) as out:
        out.write("".join([*pieces, text[copied:]]).encode(encoding))


def _delimited_spans(lines: list[str], table: pa.Table, column: str, settings: Mapping) -> list[slice]:
    """Where each row's label is in the text, with any quotation marks around it."""
    separator = separator_of(table)
    has_quotes = settings.get("quotes", True) and _has_sound_quotes(lines, separator)
    reader = csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE)
    text, starts = "".join(lines), _starts(lines)
    records, start = [], 0
    for cells in reader:
        if not is_empty(cells):
            records.append((start, cells))
        start = starts[reader.line_num]

    header = table.column_names if settings.get("columns") else records[-len(table) - 1][1]
    place = header.index(column) if column in header else 0
    spans, labels = [], []
    for start, cells in records[-len(table) :]:
        for cell in cells[: place + 1]:
            quotes = 2 + cell.count('"') if has_quotes and text.startswith('"', start) else 0
            span = slice(start, start + len(cell) + quotes)
            start = span.stop + 1
        spans.append(span)
        labels.append("".join(cells[place : place + 1]))
    _require(restored(pa.chunked_array([labels])).to_pylist() == table[column].to_pylist(), table)
    return spans


def _has_sound_quotes(lines: list[str], separator: str) -> bool:
    """Otherwise they were read as text."""
    try:
        return all(True for _ in csv.reader(lines, delimiter=separator, strict=True))
    except csv.Error:
        return False


def _json_spans(lines: list[str], table: pa.Table, column: str) -> list[slice]:
    records = [(start, line) for start, line in zip(_starts(lines), lines, strict=False) if line.strip()]
    _require(len(records) == len(table) and all(line.lstrip().startswith("{") for _, line in records), table)
    decoder, spans = json.JSONDecoder(), []
    for start, line in records:
        key, end = None, 0
        while key != column:
            key, end = decoder.raw_decode(line, line.index('"', end))
            first = len(line) - len(line[end:].lstrip(": \t"))
            _, end = decoder.raw_decode(line, first)
        spans.append(slice(start + first, start + end))
    return spans


def _starts(lines: list[str]) -> list[int]:
    """Of each line in the text, and then the text's end."""
    return list(accumulate(map(len, lines), initial=0))


def _require(lines_are_rows: bool, table: pa.Table) -> None:
    if not lines_are_rows:
        raise InputError(
            f"The lines of {origin(table)} cannot be matched with its rows, so no corrected copy was written. Save "
            "it as plain CSV, with a header and a row on each line."
        )
