"""Writing CSV files that are safe to open in a spreadsheet, and that read back as they were."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from easyfirst.data.columns import examples
from easyfirst.messages import InputError, say
from easyfirst.outputs import write_file

FORMULA = r"'*[ \t\r\n]*[=+\-@]"  # With any apostrophes of the text's own, so that ours can be told from them
SIGNED_NUMBER = r" *[+-][$€£]?[0-9.,]+([eE][+-]?[0-9]+)? ?[%$€£]? *"  # A spreadsheet runs nothing for one.


def slug(name: str) -> str:
    """A user's text as a safe file name."""
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "data"


def defused(cells: pd.Series) -> pd.Series:
    """An apostrophe before each text that a spreadsheet would run as a formula."""
    text = cells.astype("string")
    formula = text.str.match(FORMULA) & ~text.str.fullmatch(SIGNED_NUMBER)
    return text.mask(formula.fillna(False), "'" + text)


def restored(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """A CSV file's cells, without the apostrophes that `defused` adds.

    >>> restored(pa.chunked_array([["'+ve", "'tis"]])).to_pylist()
    ['+ve', "'tis"]
    """
    if not pc.any(pc.starts_with(cells, "'")).as_py():  # The usual case, in a tenth of the time
        return cells
    return pc.replace_substring_regex(cells, f"^'({FORMULA})", r"\1", max_replacements=1)


def rounded(column: pd.Series) -> pd.Series:
    """Floats to six decimals; or, under 1, to seven digits, so that a tiny value does not become 0."""
    if not pd.api.types.is_float_dtype(column):
        return column
    return column.round(6).mask(column.abs() < 1, column.map(lambda value: float(f"{value:.7g}")))


def check_csv_name(file: Path) -> None:
    """Refuse a name that promises another format."""
    if Path(file.name.lower().removesuffix(".gz")).suffix not in ("", ".csv", ".txt"):
        raise InputError(f"The table is written as CSV, so it cannot be called {file.name}. End the name with .csv.")


def write_csv(frame: pd.DataFrame, file: Path, inputs: Sequence[Path] = ()) -> Path:
    """Write a table through `write_file`, with its texts and column names defused. Returns where it is."""
    check_csv_name(file)
    categories = frame.select_dtypes("category").items()
    if codes := [str(name) for name, cells in categories if cells.astype("string").str.isdecimal().all()]:
        say(f"CSV cannot mark {examples(codes)} as codes. To read {file.name}, name them in data.categorical_columns.")
    safe = frame.copy()
    texts = [defused(pd.Series(frame.columns))]
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        safe[name] = defused(frame[name])
        texts.append(safe[name])
    # Some spreadsheets divide a line at these too, and what follows one could be a formula.
    has_separators = any(cells.str.contains(r"[;\t]").any() for cells in texts)
    quoting = csv.QUOTE_NONNUMERIC if has_separators else csv.QUOTE_MINIMAL
    header = texts[0].tolist()
    return write_file(file, lambda draft: safe.to_csv(draft, index=False, header=header, quoting=quoting), inputs)
