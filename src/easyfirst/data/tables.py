"""Reading a table as people save it."""

import io
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from rich.filesize import decimal

from easyfirst.data.columns import matching_columns, with_origin
from easyfirst.data.delimited import read_delimited
from easyfirst.data.typed_tables import read_json, read_workbook
from easyfirst.messages import InputError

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
        table = read_workbook(file, names, blank_lines)
    elif suffix in JSON_SUFFIXES:
        with _opened(file, encoding) as text:
            table = read_json(file, text.read(), blank_lines)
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
    """Python objects, which may be of several types, become text."""
    try:
        if cells.dtype == object or isinstance(cells.dtype, pd.CategoricalDtype | pd.SparseDtype):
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
