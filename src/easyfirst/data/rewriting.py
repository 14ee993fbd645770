"""Copying a user's table with some labels changed. Every other line of a text file stays as it is, byte for byte."""

import csv
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from easyfirst.data.columns import origin, separator_of
from easyfirst.data.exports import restored
from easyfirst.data.readers.tables import table_suffix
from easyfirst.messages import InputError

JSON_LINES = (".jsonl", ".jsonlines", ".ndjson")
MARK = "\ufeff"  # Of the byte order, at the start of a file

Copies = Mapping[int, int]  # For each row that changes, the row whose label it takes


def can_rewrite(table: pa.Table, file: Path) -> bool:
    """Whether `file` is named for the format of the table's own file, and that is one which we can edit."""
    source = Path(origin(table))
    is_editable = bool(separator_of(table)) or table_suffix(source) in (".parquet", *JSON_LINES)
    return source.is_file() and is_editable and table_suffix(file) == table_suffix(source)


def rewrite(table: pa.Table, column: str, copies: Copies, settings: Mapping[str, Any], file: Path) -> None:
    """Write the file from which a reader with these `settings` read `table`, with the changes, to `file`."""
    source = Path(origin(table))
    if table_suffix(source) == ".parquet":
        whole = pq.read_table(source)
        labels = whole[column].take([copies.get(row, row) for row in range(len(whole))])
        pq.write_table(whole.set_column(whole.column_names.index(column), whole.field(column), labels), file)
        return
    encoding = str(settings.get("encoding", "utf-8")).removesuffix("-sig")
    with io.TextIOWrapper(pa.input_stream(str(source)), encoding, newline="") as stream:
        text = stream.read()
    lines = io.StringIO(text.removeprefix(MARK), newline="").readlines()
    if separator_of(table):
        _edit_delimited(lines, table, column, copies, settings)
    else:
        _edit_json(lines, table, column, copies)
    with pa.output_stream(str(file)) as out:
        out.write("".join([MARK if text.startswith(MARK) else "", *lines]).encode(encoding))


def _edit_delimited(lines: list[str], table: pa.Table, column: str, copies: Copies, settings: Mapping) -> None:
    dialect: dict[str, Any] = {"delimiter": separator_of(table)}
    if not settings.get("quotes", True) or not _has_sound_quotes(lines, dialect):
        dialect |= {"quoting": csv.QUOTE_NONE, "quotechar": None}
    reader, records, start = csv.reader(lines, **dialect), [], 0
    for cells in reader:
        if "".join(cells).strip():
            records.append((slice(start, reader.line_num), cells))
        start = reader.line_num

    header = table.column_names if settings.get("columns") else records[-len(table) - 1][1]
    records, place = records[-len(table) :], header.index(column) if column in header else 0
    labels = ["".join(cells[place : place + 1]) for _, cells in records]
    _require(restored(pa.chunked_array([labels])).to_pylist() == table[column].to_pylist(), table)
    for row, model in copies.items():
        span, cells = records[row]
        record = io.StringIO()
        csv.writer(record, **dialect).writerow([*cells[:place], labels[model], *cells[place + 1 :]])
        edited = record.getvalue().removesuffix("\r\n") + _ending(lines[span][-1])
        lines[span] = [edited, *[""] * (span.stop - span.start - 1)]


def _has_sound_quotes(lines: list[str], dialect: Mapping[str, Any]) -> bool:
    """Otherwise they were read as text."""
    try:
        return all(True for _ in csv.reader(lines, strict=True, **dialect))
    except csv.Error:
        return False


def _edit_json(lines: list[str], table: pa.Table, column: str, copies: Copies) -> None:
    numbers = [number for number, line in enumerate(lines) if line.strip()]
    _require(len(numbers) == len(table) and all(lines[number].lstrip().startswith("{") for number in numbers), table)
    labels = {model: json.loads(lines[numbers[model]])[column] for model in set(copies.values())}
    for row, model in copies.items():
        line = lines[numbers[row]]
        edited = json.dumps(json.loads(line) | {column: labels[model]}, ensure_ascii=line.isascii())
        lines[numbers[row]] = edited + _ending(line)


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _require(lines_are_rows: bool, table: pa.Table) -> None:
    if not lines_are_rows:
        raise InputError(
            f"The lines of {origin(table)} cannot be matched with its rows, so no corrected copy was written. Save "
            "it as plain CSV, with a header and a row on each line."
        )
