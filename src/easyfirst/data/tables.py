"""Reading a table as people save it, finding its columns, and writing one that is safe to open."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.messages import InputError

JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", *JSON_SUFFIXES}

csv.field_size_limit(2**31 - 1)  # The default, 131,072 characters, is shorter than some documents.


def table_suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def read_table(
    file: Path, encoding: str = "utf-8-sig", quotes: bool = True, names: list[str] | None = None
) -> pa.Table:
    """CSV, TSV, JSON Lines or Parquet. Cells of text files stay text, and wholly empty rows are skipped.

    `names` are the columns of a file without a header.
    """
    if not file.is_file():
        raise InputError(f"There is no file {file}. Check the path.")
    if table_suffix(file) == ".parquet":
        return pa.Table.from_pandas(pd.read_parquet(file))
    try:
        text = pa.input_stream(str(file)).read().decode(encoding)
    except (UnicodeError, LookupError, OSError) as error:
        raise InputError(
            f"Cannot read {file} as text in the encoding {encoding.removesuffix('-sig')} ({error}). Save it as CSV in "
            "UTF-8; for text data, you can instead name its encoding, such as data.encoding=cp1252 or utf-16."
        ) from error
    if not text.strip():
        raise InputError(f"{file} is empty.")
    frame = _json_lines(file, text) if table_suffix(file) in JSON_SUFFIXES else _delimited(file, text, quotes, names)
    return pa.Table.from_arrays([pa.array(column) for _, column in frame.items()], names=list(frame.columns))


def _delimited(file: Path, text: str, quotes: bool, names: list[str] | None) -> pd.DataFrame:
    text = re.sub(r"\A\s*\n", "", text)
    one_column = not re.search(r"[,;\t|]", text.partition("\n")[0])  # pandas would split that at a letter.
    try:
        # With the header read as a row, a row with too many cells is an error, not the start of an index.
        frame = pd.read_csv(
            io.StringIO(text, newline=None),
            sep="\t" if one_column else None,
            engine="python",
            header=None,
            dtype=str,
            keep_default_na=False,
            quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        ).fillna("")
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(
            f"Cannot read {file}: {str(error).strip()}. The header must be its first line, with no title above it, "
            "and a cell that holds the separator needs quotes. If quotation marks in text data are only text, set "
            "data.quotes=false."
        ) from error
    frame = frame[frame.apply(lambda column: column.str.strip() != "").any(axis=1)]
    if frame.empty:
        raise InputError(f"{file} is empty.")
    if names and len(names) != frame.shape[1]:
        raise InputError(f"{file} has {frame.shape[1]} columns, where these are expected: {', '.join(names)}.")
    return frame.set_axis(names, axis=1) if names else frame[1:].set_axis(list(frame.iloc[0]), axis=1)


def _json_lines(file: Path, text: str) -> pd.DataFrame:
    rows = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            row = (
                json.loads(line, parse_int=str, parse_float=str, parse_constant=lambda _: None) if line.strip() else {}
            )
            rows.append({name: _cell(value) for name, value in row.items()})
        except (json.JSONDecodeError, AttributeError) as error:
            raise InputError(
                f"Line {number} of {file} is no JSON object. Save the file with one object a line."
            ) from error
    return pd.DataFrame([row for row in rows if any(row.values())], dtype="string")


def _cell(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def matching_columns(table: pa.Table, name: str) -> list[str]:
    """The columns called `name`, in any letter case and with stray spaces."""
    columns = table.column_names
    exact = [column for column in columns if column == name]
    return exact or [column for column in columns if column.strip().casefold() == name.strip().casefold()]


def find_column(table: pa.Table, name: str, fix: str) -> str:
    found = matching_columns(table, str(name))
    if len(found) != 1:
        problem = "Several columns are" if found else "No column is"
        raise InputError(
            f"{problem} called {name!r}. The columns are {', '.join(map(repr, table.column_names[:30]))}. {fix} "
            "If those are not your columns, remove any title above the header."
        )
    return found[0]


def strings(column: pa.ChunkedArray) -> pd.Series:
    """Cells as stripped text, and missing ones as empty text."""
    return column.cast(pa.large_string()).to_pandas().astype("string").fillna("").str.strip()


def numbers(table: pa.Table, column: str, file: Path, whole: bool = False, blank: int | None = None) -> np.ndarray:
    """A column of finite numbers, or an error that names the first cell that is not one."""
    cells = strings(table[column]).replace("", "" if blank is None else str(blank))
    values = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if len(bad := np.flatnonzero(~np.isfinite(values) | (whole & ((values < 0) | (values != values.round()))))):
        kind = "a whole number, 0 or more" if whole else "a finite number, written with a decimal point"
        raise InputError(f"In {file}, row {bad[0]} (from 0) has {cells[bad[0]]!r} for {column!r}. That must be {kind}.")
    return values.astype(np.int64) if whole else cells.to_numpy(object).astype(np.float64)


def defused(cells: pd.Series) -> pd.Series:
    """An apostrophe before each text that a spreadsheet would run as a formula."""
    text = cells.astype("string")
    formula = text.str.match(r"\s*[=+\-@]") & ~text.str.fullmatch(r"[+-]?\d+(\.\d+)?")
    return text.mask(formula.fillna(False), "'" + text)


def refuse_to_overwrite(file: Path, header: str) -> None:
    """Only an empty file, or an earlier export that starts with `header`, may be written over."""
    if file.is_file():
        with file.open("rb") as existing:
            if existing.read(len(header)) in (b"", header.encode()):
                return
    if file.exists():
        raise InputError(f"{file} exists, and is no earlier export. Choose another out=, or remove it.")


def write_csv(frame: pd.DataFrame, file: Path) -> None:
    text_columns = frame.select_dtypes(exclude=["number", "bool"])
    file.parent.mkdir(parents=True, exist_ok=True)
    frame.assign(**{str(name): defused(cells) for name, cells in text_columns.items()}).to_csv(file, index=False)
