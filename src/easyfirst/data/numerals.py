"""Numbers and dates as people write them in a table: 1,234.5 or 1.234,5 or $12 or 2024-03-01."""

import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from easyfirst.data.columns import TEXT, holds_text
from easyfirst.messages import InputError

GAP = r"(?i)|na|n/a|n\.a\.|nan|nat|<na>|null|none|missing|[?.–—-]|--|\\n|[+-]?inf(inity)?|#.+[!?]|#n/a"
PLAIN = r"-?\d+(\.\d+)?([eE][+-]?\d+)?"  # As a program writes a number
UNIT = r"\p{Sc}|^[A-Z]{3}\pZ|\pZ\pL+$"  # $12, USD 12 or 12 kg
DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}\b.*|(\d{1,2}[ -][A-Za-z]{3,9}|[A-Za-z]{3,9} \d{1,2},?)[ -]\d{4}\b.*"
YEAR = pd.Timedelta(days=365.2425)


@dataclass(frozen=True)
class Numbers:
    """A column, read as numbers.

    Attributes:
        values: NaN for a gap, and for a cell that is no number.
        words: A mask of the cells that are neither numbers nor gaps.
    """

    values: np.ndarray
    words: np.ndarray


def read_numbers(table: pa.Table, name: str, source: str, dates: bool = False) -> Numbers:
    """One column as numbers. Where 1,234 could be either of two, the table's other columns must show which.

    Args:
        table: The table.
        name: The column.
        source: The table's file, for messages.
        dates: Whether a column of dates becomes years, such as 2024.16.

    >>> read_numbers(pa.table({"price": ["1.234,5", "7", "NA"]}), "price", "houses.csv").values.tolist()
    [1234.5, 7.0, nan]
    """
    column = table[name]
    if _is_numeric(column.type):
        return _finite(column.cast(pa.float64(), safe=False).to_numpy(), np.zeros(len(column), bool))
    cells = column.cast(TEXT)
    if _all_match(cells, PLAIN) and not _could_be_thousands(cells):  # The usual case, in half the time
        return _finite(cells.cast(pa.float64()).to_numpy(), np.zeros(len(column), bool))
    cells = _without_gaps(cells)
    filled = cells.is_valid().to_numpy()
    if dates and _all_match(cells, DATE) and not _all_match(cells, _pattern(",")):
        values = _years(cells, f"In {source}, {name!r}")
    elif _could_be_thousands(cells):
        values = _settled(table, name, cells, source)
    else:
        values = _unambiguous(cells)
    return _finite(values, filled & np.isnan(values))


def _is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _finite(values: np.ndarray, words: np.ndarray) -> Numbers:
    return Numbers(np.where(np.isfinite(values), values, np.nan), words)


def _without_gaps(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Stripped text, or null."""
    cells = pc.utf8_trim_whitespace(column.cast(TEXT))
    return pc.if_else(_matches(cells, GAP), None, cells)


def _matches(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def _all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    """Of the cells that are not null. The first few nearly always settle it."""
    return all(pc.all(_matches(part, pattern), min_count=0).as_py() for part in (cells[:100], cells))


def _pattern(decimal_mark: str) -> str:
    """A number with this decimal mark, and perhaps the other mark between its thousands."""
    mark, other = (r"\.", ",") if decimal_mark == "." else (",", r"\.")
    whole = rf"\d+|[1-9]\d{{0,2}}({other}\d{{2}})*({other}\d{{3}})+"  # India writes 12,34,567.
    return rf"[+-]?(({whole})({mark}\d*)?|{mark}\d+)([eE][+-]?\d+)?"


def _bare(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without a unit that the cells share, and with a plain minus sign."""
    units = pc.extract_regex(cells, f"(?P<unit>{UNIT})").drop_null()
    if len(pc.unique(pc.struct_field(units, "unit"))) == 1:
        cells = pc.utf8_trim_whitespace(pc.replace_substring_regex(cells, UNIT, ""))
    cells = pc.replace_substring_regex(cells, r"[\pZ'’](\d{3})", r"\1")  # 1 234 and 1'234
    cells = pc.replace_substring_regex(cells, r"^\((.+)\)$|^(.+)-$|^[−–](.+)$", r"-\1\2\3")
    return pc.replace_substring_regex(cells, r"\pZ?%$", "e-2")


def _with_mark(bare: pa.ChunkedArray, decimal_mark: str) -> np.ndarray:
    """NaN for the cells that are no numbers with this decimal mark."""
    numbers = pc.if_else(_matches(bare, _pattern(decimal_mark)), bare, None)
    ungrouped = pc.replace_substring(numbers, "," if decimal_mark == "." else ".", "")
    return pc.replace_substring(ungrouped, ",", ".").cast(pa.float64()).to_numpy()


def _unambiguous(cells: pa.ChunkedArray) -> np.ndarray:
    """By the decimal mark that fits more of the cells."""
    if _all_match(cells, PLAIN):
        return cells.cast(pa.float64()).to_numpy()
    coded = cells.combine_chunks().dictionary_encode(null_encoding="encode")  # Each distinct cell is read once.
    bare = _bare(pa.chunked_array([coded.dictionary]))
    readings = [_with_mark(bare, mark) for mark in ".,"]
    return min(readings, key=lambda values: np.isnan(values).sum())[coded.indices.to_numpy()]


def _could_be_thousands(cells: pa.ChunkedArray) -> bool:
    """Whether every mark stands before just three digits, as in 1,234 and 1.234."""
    if not _all_match(cells, r"[^.,]*|[^.,\d]*[1-9]\d{0,2}[.,]\d{3}[^.,\d]*"):
        return False
    marked = _bare(cells.filter(pc.match_substring_regex(cells, "[.,]")))
    return len(marked) > 0 and _all_match(marked, _pattern("."))


def _settled(table: pa.Table, name: str, cells: pa.ChunkedArray, source: str) -> np.ndarray:
    """The values of a column whose marks could be decimal marks, or could stand between thousands."""
    bare = _bare(cells)
    shown = decimal_marks(table)
    if len(shown) == 1:
        return _with_mark(bare, shown.pop())
    # A program that writes three decimals writes them in every cell, so 950 beside 1.234 is suspect.
    has_commas = pc.any(pc.match_substring(bare, ",")).as_py()
    if not has_commas and not pc.any(_matches(bare, r"-?\d{3}")).as_py():
        return _with_mark(bare, ".")
    example = cells.filter(pc.match_substring_regex(cells, "[.,]"))[0].as_py()
    raise InputError(
        f"In {source}, {name!r} has numbers such as {example}, whose mark may be a decimal comma or point, or may "
        "stand between thousands. Save the numbers with decimal points, and with nothing between their thousands."
    )


def decimal_marks(table: pa.Table) -> set[str]:
    """The decimal marks that the table's first rows show beyond doubt."""
    shown = set()
    for column in table[:1000].columns:
        if holds_text(column):
            bare = _bare(_without_gaps(column))
            fitting = [mark for mark in ".," if _all_match(bare, _pattern(mark))]
            if len(fitting) == 1:
                shown.add(fitting[0])
    return shown


def _years(cells: pa.ChunkedArray, where: str) -> np.ndarray:
    """Dates as years with a fraction, or NaN where no format fits."""
    codes, dates = pd.factorize(cells.to_pandas())
    if not len(dates):
        return np.full(len(cells), np.nan)
    formats = ["ISO8601"] if re.match(r"\d{4}", dates[0]) else _formats(dates[0])
    readings = [pd.to_datetime(dates, format=each, errors="coerce", utc=True) for each in formats]
    complete = [reading for reading in readings if reading.notna().all()]
    if len(complete) > 1 and not complete[0].equals(complete[1]):
        raise InputError(
            f"{where} has dates such as {dates[0]}, which may give the day or the month first. Write them as "
            "2024-03-01, or leave the column out with data.ignored_columns=[NAME]."
        )
    best = min(readings, key=lambda reading: reading.isna().sum())
    years = 1970 + (best - pd.Timestamp(0, tz="UTC").as_unit("s")) / YEAR
    return np.append(years.to_numpy(), np.nan)[codes]  # A gap's code is -1.


def _formats(date: str) -> list[str]:
    """With the month first, and with the day first."""
    if short := re.fullmatch(r"\d+(\D)\d+\D\d\d", date):
        return [short[1].join(order) for order in (["%m", "%d", "%y"], ["%d", "%m", "%y"])]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Parsing dates in")  # A day above 12 fits only one of the two.
        return [guess_datetime_format(date, dayfirst=first) or "ISO8601" for first in (False, True)]
