"""Reading a table as people save it.

The cells of JSON and Excel say whether they are numbers. Such a number has no decimal mark to guess.
"""

import io
import json
import re
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TextIO
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from rich.filesize import decimal

from easyfirst.data.columns import (
    TEXT,
    examples,
    find_column,
    holds_text,
    matching_columns,
    origin,
    strings,
    with_header,
    with_origin,
)
from easyfirst.data.labels import label_names, separator_in
from easyfirst.data.readers.delimited import read_delimited
from easyfirst.messages import InputError, counted, say

JSON_SUFFIXES = {".jsonl", ".jsonlines", ".ndjson", ".json"}
WORKBOOKS = {".xlsx", ".xlsm"}
SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", *JSON_SUFFIXES}
NOT_READ = {
    ".arff": "ARFF",
    ".xls": "Excel's old format",
    ".ods": "OpenDocument",
    ".numbers": "Apple Numbers",
    ".xml": "XML",
}

PANDAS_OWN_TYPES = pd.CategoricalDtype | pd.SparseDtype | pd.PeriodDtype | pd.IntervalDtype
NOT_SPACE = re.compile(r"\S")

SUMMARY = re.compile(r"\W*((grand|sub)\W?)?(totals?|sum|average|mean)\W*")
FEW_ROWS = 10  # Among fewer, one label may well be the sum of the others.


def table_suffix(file: Path) -> str:
    """The suffix that gives a file's format, without any that gives its compression."""
    name = Path(file.name.lower())
    return Path(name.stem).suffix if name.suffix in (".gz", ".bz2", ".zst") else name.suffix


def read_table(
    file: Path,
    encoding: str = "utf-8-sig",
    quotes: bool = True,
    names: Sequence[str] | None = None,
    blank_lines: bool = False,
    scratch: Path | None = None,
) -> pa.Table:
    """CSV, TSV, JSON, Excel or Parquet. Cells of CSV and TSV stay text, and wholly empty rows and columns are skipped.

    Args:
        file: The table. Its suffix gives the format. A text file's may be followed by .gz, .bz2 or .zst.
        encoding: The encoding of a text file.
        quotes: False where quotation marks are only text.
        names: The columns of a file that has no header.
        blank_lines: Keep the rows whose cells are all empty, as a file to be predicted needs. A line with nothing on
            it is such a row only in a table of one column.
        scratch: A folder into which Parquet is unpacked, to be mapped from there. It then need not fit in memory.
    """
    if not file.is_file():
        raise InputError(f"There is no file {file}. Check the path.")
    suffix = table_suffix(file)
    if names and suffix in {".parquet", *JSON_SUFFIXES}:
        raise InputError(f"{file} names its own columns. Remove data.columns, which is for CSV with no header.")
    if suffix in NOT_READ:
        raise InputError(f"{NOT_READ[suffix]} is not read. Save {file} as CSV in UTF-8.")
    if suffix == ".parquet":
        with reading_parquet(file):
            table = _map_parquet(file, scratch) if scratch else pq.read_table(file)
    elif suffix in WORKBOOKS:
        table = _read_workbook(file, names, blank_lines)
    elif suffix in JSON_SUFFIXES:
        with _opened(file, encoding) as text:
            table = _read_json(file, text.read(), blank_lines)
    else:
        table = read_delimited(file, partial(_opened, file, encoding), quotes, names, blank_lines)
    return with_origin(table, file)


def read_frame(frame: pd.DataFrame, used: Sequence[str] | None = None) -> pa.Table:
    """A DataFrame, as if it had been saved and read. Its columns that are not `used` are left blank."""
    table = pa.table([pa.nulls(len(frame))] * frame.shape[1], names=[str(name) for name in frame.columns])
    wanted = table.column_names if used is None else [own for name in used for own in matching_columns(table, name)]
    columns = table.columns
    for place in np.flatnonzero(np.isin(table.column_names, wanted)):
        columns[place] = _frame_column(frame.iloc[:, place])
    return with_origin(pa.table(columns, names=table.column_names), "the DataFrame")


def _frame_column(cells: pd.Series) -> pa.Array:
    """Python objects, which may be of several types, become text. So do the types that only pandas has."""
    try:
        if cells.dtype == object or isinstance(cells.dtype, PANDAS_OWN_TYPES):
            cells = cells.astype(object).astype("string")
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"Cannot read the inputs ({error}). Give each cell as a text, a number or a date.") from error


def _map_parquet(file: Path, scratch: Path) -> pa.Table:
    unpacked = Path(tempfile.mkdtemp(dir=scratch), "table.arrow")
    with (
        pq.ParquetFile(file) as source,
        pa.OSFile(str(unpacked), "wb") as sink,
        pa.ipc.new_stream(sink, source.schema_arrow) as writer,
    ):
        for batch in source.iter_batches(batch_size=1024):
            writer.write_batch(batch)
    return pa.ipc.open_stream(pa.memory_map(str(unpacked))).read_all()


@contextmanager
def reading_parquet(file: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {file} as Parquet: {error}") from error


@contextmanager
def _opened(file: Path, encoding: str) -> Iterator[TextIO]:
    size, limit = file.stat().st_size, psutil.virtual_memory().total // 3
    if size > limit:
        raise InputError(
            f"{file} has {decimal(size)}, and this machine can read a text file of {decimal(limit)}. Save it as "
            "Parquet, or with fewer rows or columns."
        )
    try:
        with io.TextIOWrapper(pa.input_stream(str(file)), str(encoding)) as text:
            yield text
    except (UnicodeError, LookupError, OSError) as error:
        raise InputError(
            f"Cannot read {file} as text in the encoding {str(encoding).removesuffix('-sig')} ({error}). Save it as "
            "CSV in UTF-8; for data=text or data=table, you can instead name its encoding, such as "
            "data.encoding=cp1252 or utf-16."
        ) from error


def _read_json(file: Path, text: str, keep_empty_rows: bool) -> pa.Table:
    """Objects one after another, as in JSON Lines, or a list of them. Rows need not have the same keys."""
    if not text.strip():
        raise InputError(f"{file} is empty.")
    rows = [row for row in _objects(file, text) if keep_empty_rows or not is_empty(row.values())]
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        holds_lists = {type(row.get(name)) for row in rows} - {type(None)} == {list}
        if holds_lists and (lacking := sum(name not in row for row in rows)):
            say(f"In {file.name}, {name!r} is read as an empty list in {counted(lacking, 'row')} without that key.")
        columns[name] = _column([row.get(name, [] if holds_lists else None) for row in rows])
    return pa.table(columns)


def _read_workbook(file: Path, names: Sequence[str] | None, keep_empty_rows: bool) -> pa.Table:
    """The first visible sheet that has any cells. A formula is read as the value that was saved with it."""
    rows = _first_sheet(file)
    filled = [number for number, row in enumerate(rows) if not is_empty(row)]
    # A sheet may run on for many rows that have a format and nothing else.
    rows = rows[filled[0] : filled[-1] + 1] if keep_empty_rows else [rows[number] for number in filled]
    width = max(map(len, rows))
    columns = list(zip(*([*row, *[None] * (width - len(row))] for row in rows), strict=True))
    if not (names and len(names) == width):
        columns = [column for column in columns if not is_empty(column)]
    header = [_text(column[0]) or "" for column in columns]
    return with_header(file, header, names, lambda first_row: [_column(column[first_row:]) for column in columns])


def _objects(file: Path, text: str) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder(parse_constant=lambda _: None)  # NaN and Infinity are gaps.
    end = 0
    while mark := NOT_SPACE.search(text, end):
        try:
            found, end = decoder.raw_decode(text, mark.start())
            rows = found if isinstance(found, list) else [found]
            if not all(isinstance(row, dict) for row in rows):
                raise json.JSONDecodeError("Expecting an object", text, mark.start())
        except json.JSONDecodeError as error:
            raise InputError(
                f"Cannot read line {error.lineno} of {file} as JSON ({error.msg}). Save the file with one whole "
                "object a line."
            ) from error
        yield from rows


def _first_sheet(file: Path) -> list[tuple[Any, ...]]:
    from openpyxl import load_workbook  # Most jobs need not pay for this import.

    try:
        with (
            warnings.catch_warnings(action="ignore"),  # They are about styles, which are not read.
            closing(load_workbook(file, read_only=True, data_only=True)) as book,
        ):
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for place, sheet in enumerate(sheets):
                sheet.reset_dimensions()  # Some programs write a size that is too small.
                rows = list(sheet.values)
                if all(map(is_empty, rows)):
                    continue
                if others := [other.title for other in sheets[place + 1 :]]:
                    say(f"Reading the sheet {sheet.title!r} of {file.name}, and not {examples(others)}.")
                return rows
    except (BadZipFile, KeyError, OSError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read {file} as an Excel workbook ({error}). Save it again, with no password, or as CSV."
        ) from error
    raise InputError(f"{file} is empty.")


def is_empty(cells: Iterable[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def _column(cells: Sequence[Any]) -> pa.Array:
    """Numbers or dates, if the cells that are not blank are all such. Otherwise text."""
    values = [None if cell == "" else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} or kinds == {datetime}:
        with suppress(OverflowError, pa.ArrowInvalid):  # A whole number that is too long is a code.
            return pa.array(values)
    return pa.array(map(_text, cells), TEXT)


def _text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return cell.encode(errors="replace").decode()  # Half an emoji, as in a cut tweet, is no character.
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell)
    return None if cell is None else str(cell)


def refuse_stray_rows(table: pa.Table, label_column: str, headerless: bool) -> None:
    """A header or a line of totals among the rows would make a class of its own."""
    column = find_column(table, label_column, "")
    labels = label_names(table[column])
    lone = ~labels.duplicated(keep=False)
    if headerless and lone.iloc[0] and lone.sum() == 1 and not separator_in(labels[:1]):
        raise InputError(
            f"The first row of {origin(table)} seems to be a header: no other row has its label, {labels.iloc[0]!r}. "
            "data.columns is for files with no header, so remove that setting. If it is a row of data, move it down."
        )
    header = [name.strip().casefold() for name in table.column_names]
    named = np.flatnonzero(labels == column.strip())
    if len(named) and _cells_of(table, named[0]) == header:
        raise InputError(f"In {origin(table)}, row {named[0]} (from 0) repeats the header. Remove it.")
    if lone.iloc[-1]:
        refuse_named_totals(table)


def refuse_named_totals(table: pa.Table) -> None:
    """Refuse a last row that calls itself a total, in a word that is no category of the rows above it."""
    if len(table) < 2:
        return
    for column, cell in zip(table.columns, _cells_of(table, len(table) - 1), strict=True):
        if holds_text(column) and SUMMARY.fullmatch(cell) and (strings(column).str.casefold() == cell).sum() == 1:
            raise InputError(
                f"The last row of {origin(table)} seems to hold totals, since it has {column[-1].as_py()!r}. Remove "
                "it. If it is a row of data, move it up."
            )


def refuse_summed_labels(table: pa.Table, labels: np.ndarray) -> None:
    """Refuse a first or a last row whose label is the sum of the others, whatever the row is called.

    `labels` has a number for each row, or NaN where the label is none.
    """
    if len(labels) < FEW_ROWS:
        return
    for place, label in ("first", labels[0]), ("last", labels[-1]):
        others = labels[labels != label]
        if len(others) == len(labels) - 1 and label != 0 and np.isclose(others.sum(), label, rtol=1e-3, atol=0):
            raise InputError(
                f"The {place} row of {origin(table)} seems to hold totals: its label, {label:,.10g}, is the sum of "
                "all the others. Remove it. If it is a row of data, move it among them."
            )


def _cells_of(table: pa.Table, row: int) -> list[str]:
    return [str(column[int(row)].as_py()).strip().casefold() for column in table.columns]
