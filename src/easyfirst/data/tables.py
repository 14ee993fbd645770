"""Reading a table as people save it."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from rich.filesize import decimal

from easyfirst.data.columns import TEXT, with_origin
from easyfirst.messages import InputError

JSON_SUFFIXES = {".jsonl", ".jsonlines", ".ndjson", ".json"}
SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", *JSON_SUFFIXES}
SPREADSHEETS = {".xlsx", ".xls", ".ods", ".numbers"}
SEPARATORS = "\t;,|"  # In order of trust: a column's name is likelier to hold a comma than a tab.
SAMPLE = 2**20  # The characters from which a separator is chosen

csv.field_size_limit(2**31 - 1)  # The default, 131,072 characters, is shorter than some documents.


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
            table = pq.read_table(file)
    elif table_suffix(file) in JSON_SUFFIXES:
        table = _json(file, _text(file, encoding), blank_lines)
    else:
        table = _delimited(file, _text(file, encoding), quotes, names, blank_lines)
    return with_origin(table, file)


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


def _text(file: Path, encoding: str) -> str:
    if table_suffix(file) in SPREADSHEETS:
        raise InputError(f"{file} is a spreadsheet. Save it as CSV in UTF-8.")
    size, limit = file.stat().st_size, psutil.virtual_memory().total // 3
    if size > limit:
        raise InputError(
            f"{file} has {decimal(size)}, and this machine can read a text file of {decimal(limit)}. Save it as "
            "Parquet, or with fewer rows or columns."
        )
    try:
        text = pa.input_stream(str(file)).read().decode(str(encoding))
    except (UnicodeError, LookupError, OSError) as error:
        raise InputError(
            f"Cannot read {file} as text in the encoding {str(encoding).removesuffix('-sig')} ({error}). Save it as "
            "CSV in UTF-8; for text data, you can instead name its encoding, such as data.encoding=cp1252 or utf-16."
        ) from error
    if not text.strip():
        raise InputError(f"{file} is empty.")
    return text


def _delimited(file: Path, text: str, quotes: bool, names: Sequence[str] | None, blank_lines: bool) -> pa.Table:
    frame, separator = _parse(file, text, quotes, names, blank_lines)
    height, width = frame.shape
    cells = pa.array(frame.to_numpy().T.ravel(), TEXT, from_pandas=True).fill_null("")  # Column after column
    if quotes and '"' in text:
        _refuse_swallowed_rows(file, cells, separator, width)

    filled = np.asarray(pc.not_equal(pc.utf8_trim_whitespace(cells), "")).reshape(width, height)
    if not filled.any():
        raise InputError(f"{file} is empty.")
    kept_rows = np.ones(height, bool) if blank_lines and width == 1 else filled.any(axis=0)
    kept_columns = range(width) if names and len(names) == width else np.flatnonzero(filled.any(axis=1))
    columns = [cells.slice(column * height, height).filter(kept_rows) for column in kept_columns]
    header = [column[0].as_py() for column in columns]
    if not names:
        return pa.table([column[1:] for column in columns], names=_named(header))

    names = [str(name) for name in names]
    if len(names) != len(columns):
        raise InputError(f"{file} has {len(columns)} columns, where these are expected: {', '.join(names)}.")
    if [cell.strip().casefold() for cell in header] == [name.casefold() for name in names]:
        columns = [column[1:] for column in columns]  # The file has this very header.
    return pa.table(columns, names=names)


def _parse(
    file: Path, text: str, quotes: bool, names: Sequence[str] | None, blank_lines: bool
) -> tuple[pd.DataFrame, str]:
    """Every cell as text, those of the header too; and the separator."""
    lines = io.StringIO(re.sub(r"\A\s*\n", "", text).rstrip("\r\n"), newline=None)
    try:
        separator = _separator(lines.read(SAMPLE), quotes, names)
        one_column = separator is None
        lines.seek(0)
        frame = pd.read_csv(
            lines,
            sep=separator or "\t",
            # The C engine is ten times as fast, but lets a stray quotation mark swallow the rows after it, and
            # cuts a cell short at a zero byte.
            engine="python" if '"' in text or "\0" in text else "c",
            header=None,  # So that a row with too many cells is an error, and not the start of an index
            dtype=object,
            keep_default_na=False,
            skip_blank_lines=not (blank_lines and one_column),
            quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError, csv.Error) as error:
        raise InputError(
            f"Cannot read {file}: {str(error).strip()}. The header must be its first line, with no title above it, "
            "and a cell that holds the separator needs quotes. If quotation marks in text data are only text, set "
            "data.quotes=false. If the file has no header, name its columns, as in data.columns=[text,label]."
        ) from error
    return frame, separator or "\t"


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


def _refuse_swallowed_rows(file: Path, cells: pa.Array, separator: str, columns: int) -> None:
    """Two stray quotation marks make one cell of all the rows between them. Such a cell has their separators."""
    breaks, separators, indents = (np.asarray(pc.count_substring(cells, mark)) for mark in ("\n", separator, "\n\t"))
    like_rows = (separators == breaks * (columns - 1)) & (separators > 0) & (indents == 0)
    if len(found := np.flatnonzero(like_rows & (breaks >= (1 if separator == "\t" else 20)))):  # Verse has commas.
        raise InputError(
            f"In {file}, the quotation mark before {cells[found[0]].as_py()[:40]!r} swallows the next "
            f"{breaks[found[0]]} rows. If quotation marks in text data are only text, set data.quotes=false."
        )


def _json(file: Path, text: str, blank_lines: bool) -> pa.Table:
    """One object a line, or one list of objects."""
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
