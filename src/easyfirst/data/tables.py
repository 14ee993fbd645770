"""Reading a table as people save it."""

import csv
import io
import json
import re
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

JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", *JSON_SUFFIXES}

csv.field_size_limit(2**31 - 1)  # The default, 131,072 characters, is shorter than some documents.


def table_suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def read_table(
    file: Path, encoding: str = "utf-8-sig", quotes: bool = True, names: list[str] | None = None
) -> pa.Table:
    """CSV, TSV, JSON Lines or Parquet. Cells of text files stay text, and wholly empty rows and columns are skipped.

    `names` are the columns of a file without a header.
    """
    if not file.is_file():
        raise InputError(f"There is no file {file}. Check the path.")
    if table_suffix(file) == ".parquet":
        try:
            return with_origin(pq.read_table(file), file)
        except pa.ArrowException as error:
            raise InputError(f"Cannot read {file} as Parquet: {error}") from error
    if (size := file.stat().st_size) > (limit := psutil.virtual_memory().total // 3):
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
    table = _json(file, text) if table_suffix(file) in JSON_SUFFIXES else _delimited(file, text, quotes, names)
    return with_origin(table, file)


def _delimited(file: Path, text: str, quotes: bool, names: list[str] | None) -> pa.Table:
    lines = io.StringIO(re.sub(r"\A\s*\n", "", text), newline=None)
    header, sniffer = lines.readline(), csv.Sniffer()
    sniffer.preferred = ["\t", ";", ","]  # A column's name is likelier to hold a comma than a tab.
    lines.seek(0)
    try:
        separator = sniffer.sniff(header, ",;\t|").delimiter if re.search(r"[,;\t|]", header) else "\t"
        frame = pd.read_csv(
            lines,
            sep=separator,
            # The C engine is ten times as fast, but would let a stray quotation mark swallow the rows after it.
            engine="python" if '"' in text else "c",
            header=None,  # So that a row with too many cells is an error, and not the start of an index
            dtype=object,
            keep_default_na=False,
            quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        )
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(
            f"Cannot read {file}: {str(error).strip()}. The header must be its first line, with no title above it, "
            "and a cell that holds the separator needs quotes. If quotation marks in text data are only text, set "
            "data.quotes=false."
        ) from error
    cells = pa.array(frame.to_numpy().T.ravel(), TEXT, from_pandas=True).fill_null("")  # Column after column
    if quotes and '"' in text:
        _refuse_swallowed_rows(file, cells, separator, frame.shape[1])
    filled = np.asarray(pc.not_equal(pc.utf8_trim_whitespace(cells), "")).reshape(frame.shape[::-1])
    if not filled.any():
        raise InputError(f"{file} is empty.")
    cells, rows = cells.filter(np.outer(filled.any(1), filled.any(0)).ravel()), int(filled.any(0).sum())
    columns = [cells[start : start + rows] for start in range(0, len(cells), rows)]
    if not names:
        return pa.table([column[1:] for column in columns], names=[column[0].as_py() for column in columns])
    if len(names) != len(columns):
        raise InputError(f"{file} has {len(columns)} columns, where these are expected: {', '.join(names)}.")
    return pa.table(columns, names=names)


def _refuse_swallowed_rows(file: Path, cells: pa.Array, separator: str, columns: int) -> None:
    """Two stray quotation marks make one cell of all the rows between them. Such a cell has their separators."""
    breaks, separators, indents = (np.asarray(pc.count_substring(cells, mark)) for mark in ("\n", separator, "\n\t"))
    like_rows = (separators == breaks * (columns - 1)) & (separators > 0) & (indents == 0)
    if len(found := np.flatnonzero(like_rows & (breaks >= (1 if separator == "\t" else 20)))):  # Verse has commas.
        raise InputError(
            f"In {file}, the quotation mark before {cells[found[0]].as_py()[:40]!r} swallows the next "
            f"{breaks[found[0]]} rows. If quotation marks in text data are only text, set data.quotes=false."
        )


def _json(file: Path, text: str) -> pa.Table:
    """One object a line, or one list of objects."""
    parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode
    rows = []
    for number, piece in enumerate([text] if text.lstrip().startswith("[") else io.StringIO(text, newline=None), 1):
        try:
            found = parse(piece) if piece.strip() else []
            rows += [
                {name: _cell(value) for name, value in row.items()}
                for row in (found if isinstance(found, list) else [found])
            ]
        except (json.JSONDecodeError, AttributeError) as error:
            line = number + getattr(error, "lineno", 1) - 1
            raise InputError(
                f"Line {line} of {file} is no JSON object. Save the file with one object a line."
            ) from error
    return pa.Table.from_pandas(pd.DataFrame([row for row in rows if any(row.values())], dtype="string"))


def _cell(value: object) -> str | None:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # Half an emoji, as in a cut tweet, is no character.
    return None if value is None else json.dumps(value)
