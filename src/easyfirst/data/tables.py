"""Reading a table as people save it."""

import io
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from rich.filesize import decimal

from easyfirst.data.columns import with_origin
from easyfirst.data.delimited import read_delimited
from easyfirst.messages import InputError

JSON_SUFFIXES = {".jsonl", ".jsonlines", ".ndjson", ".json"}
SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", *JSON_SUFFIXES}
SPREADSHEETS = {".xlsx", ".xls", ".ods", ".numbers"}


def table_suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def read_table(
    file: Path,
    encoding: str = "utf-8-sig",
    quotes: bool = True,
    names: Sequence[str] | None = None,
    blank_lines: bool = False,
) -> pa.Table:
    """CSV, TSV, JSON Lines or Parquet. Cells of text files stay text, and wholly empty rows and columns are skipped.

    Args:
        file: The table. Its suffix gives the format, and may be followed by .gz.
        encoding: The encoding of a text file.
        quotes: False where quotation marks are only text.
        names: The columns of a CSV or TSV file that has no header.
        blank_lines: Keep the empty rows of a table that has one column, where they are blank values.
    """
    if not file.is_file():
        raise InputError(f"There is no file {file}. Check the path.")
    refuse_needless_names(file, names)
    if table_suffix(file) == ".parquet":
        with reading_parquet(file):
            return with_origin(pq.read_table(file), file)
    with _opened(file, encoding) as text:
        if table_suffix(file) in JSON_SUFFIXES:
            return with_origin(_json(file, text.read(), blank_lines), file)
        return with_origin(read_delimited(file, text, quotes, names, blank_lines), file)


def map_parquet(file: Path, scratch: Path) -> pa.Table:
    """A Parquet file of any size: it is unpacked into `scratch`, and mapped into memory from there."""
    unpacked = Path(tempfile.mkdtemp(dir=scratch), "table.arrow")
    with (
        reading_parquet(file),
        pq.ParquetFile(file) as source,
        pa.OSFile(str(unpacked), "wb") as sink,
        pa.ipc.new_stream(sink, source.schema_arrow) as writer,
    ):
        for batch in source.iter_batches(batch_size=1024):
            writer.write_batch(batch)
    return with_origin(pa.ipc.open_stream(pa.memory_map(str(unpacked))).read_all(), file)


@contextmanager
def reading_parquet(file: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {file} as Parquet: {error}") from error


def refuse_needless_names(file: Path, names: Sequence[str] | None) -> None:
    if names and table_suffix(file) in {".parquet", *JSON_SUFFIXES}:
        raise InputError(f"{file} names its own columns. Remove data.columns, which is for CSV with no header.")


@contextmanager
def _opened(file: Path, encoding: str) -> Iterator[TextIO]:
    if table_suffix(file) in SPREADSHEETS:
        raise InputError(f"{file} is a spreadsheet. Save it as CSV in UTF-8.")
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


def _json(file: Path, text: str, blank_lines: bool) -> pa.Table:
    """One object a line, or one list of objects."""
    if not text.strip():
        raise InputError(f"{file} is empty.")
    parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode
    pieces = [text] if text.lstrip().startswith("[") else io.StringIO(text, newline=None)
    rows = []
    for number, piece in enumerate(pieces, start=1):
        try:
            found = parse(piece) if piece.strip() else []
            for row in found if isinstance(found, list) else [found]:
                rows.append({name: _cell(value) for name, value in row.items()})
        except (json.JSONDecodeError, AttributeError) as error:
            line = number + getattr(error, "lineno", 1) - 1
            raise InputError(
                f"Line {line} of {file} is no JSON object. Save the file with one object a line."
            ) from error
    rows = [row for row in rows if any(row.values()) or (blank_lines and len(row) == 1)]
    return pa.Table.from_pandas(pd.DataFrame(rows, dtype="string"))


def _cell(value: object) -> str | None:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # Half an emoji, as in a cut tweet, is no character.
    return None if value is None else json.dumps(value)
