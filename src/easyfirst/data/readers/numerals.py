"""Numbers as people write them in a table: 1,234.5 or 1.234,5 or $12 or 5%.

`number_reading` decides once how a column is written. The reading then gives each cell's value from that cell alone.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from easyfirst.data.columns import TEXT, holds_text, separator_of
from easyfirst.messages import InputError

GAP = r"(?i)|na|n/a|n\.a\.|nan|nat|<na>|null|none|missing|[?.–—-]|--|\\n|[+-]?inf(inity)?|#.+[!?]|#n/a"
PLAIN = r"-?\d+(\.\d+)?([eE][+-]?\d+)?"  # As a program writes a number
TWO_WAYS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 and 1.234
MEASURE = r"(?:°\pL?|\pL+[²³]?(?:/\pL+[²³23]?)?)"  # kg, °C, m² or mg/dL
UNIT = rf"[A-Z]{{0,3}}\p{{Sc}}|%|^[A-Z]{{3}}\pZ|\pZ{MEASURE}$"  # $12, 12%, USD 12 or 12 kg
SCALE = r"(?i)%|(\W|[A-Z]{3})?(k|m|mm|mn|mio|b|bn|thousand|million|billion|lakh|crore)"  # Units that multiply
FEW_NUMBERS = 10  # With no more distinct numbers than this, a word beside them, such as 3+, makes them categories.


@dataclass(frozen=True)
class Numbers:
    """A column, read as numbers.

    Attributes:
        values: NaN for a gap, and for a cell that does not fit the reading.
        misfits: A mask of the cells that are neither numbers nor gaps.
    """

    values: np.ndarray
    misfits: np.ndarray


@dataclass(frozen=True)
class NumberReading:
    """How a column's numbers are written.

    Attributes:
        decimal_mark: A point or a comma. Where it is empty, 1.5 is read, but 1.500 is in doubt.
        thousands: Whether the other mark was seen between thousands.
        unit: Such as "kg", "$" or "%".

    >>> NumberReading(",", thousands=True, unit="km").read(pa.chunked_array([["240.000 km", "7 mi"]])).values.tolist()
    [240000.0, nan]
    """

    decimal_mark: str = ""
    thousands: bool = False
    unit: str = ""

    def __str__(self) -> str:
        mark = self.decimal_mark or "."
        example = f"1{_other(mark)}234{mark}5" if self.thousands else f"1234{mark}5"
        return f"numbers such as {example if self.decimal_mark else 1234} {self.unit}".strip()

    def read(self, column: pa.ChunkedArray) -> Numbers:
        if is_numeric(column):
            values = column.cast(pa.float64(), safe=False).to_numpy()
        elif _all_match(column.cast(TEXT), PLAIN if self.decimal_mark == "." else r"-?\d+"):  # The usual case, quickly
            values = column.cast(TEXT).cast(pa.float64()).to_numpy()
        else:
            cells, codes = distinct_cells(column)
            return each_row(self._values(cells), codes)
        values = np.where(np.isfinite(values), values, np.nan)
        misfits = ~np.isnan(values) & ~self._may_lack_unit(values)
        return Numbers(np.where(misfits, np.nan, values), misfits)

    def _values(self, cells: pa.Array) -> np.ndarray:
        """NaN for the cells that do not fit."""
        bare = _bare(cells)
        units = _units(cells, bare)
        values = _with_mark(bare, self.decimal_mark or ".")
        fits = (units == self.unit) | ((units == "") & self._may_lack_unit(values))
        for mark in ".,":
            if mark != self.decimal_mark and not self.thousands:
                fits &= ~(_mask(bare, TWO_WAYS) & _mask(bare, f".*[{mark}].*"))
        return np.where(fits, values / 100 if self.unit == "%" else values, np.nan)

    def _may_lack_unit(self, values: np.ndarray) -> np.ndarray:
        """Beside 70 kg, 80 is plain. Beside 5% or 1.2 M, it is not."""
        return (values == 0) | (re.fullmatch(SCALE, self.unit) is None)


def number_reading(parts: Sequence[pa.ChunkedArray], shown: set[str], where: str) -> NumberReading:
    """The reading that fits most of a column's cells.

    Args:
        parts: The column, in each of the splits.
        shown: The table's `decimal_marks`, which settle what 1,234 means.
        where: The start of a message, which names the file and the column.

    >>> number_reading([pa.chunked_array([["1.234,5 €", "7 €", "NA"]])], set(), "In houses.csv, 'price'")
    NumberReading(decimal_mark=',', thousands=True, unit='€')
    """
    if all(is_numeric(part) for part in parts):
        has_fractions = any((NumberReading().read(part).values % 1 > 0).any() for part in parts)
        return NumberReading("." if has_fractions else "")
    column = as_text([part for part in parts if not is_numeric(part)])
    tables_mark = "," if shown == {","} else ""  # For whole numbers
    if _all_match(column, r"-?\d+"):
        return NumberReading(tables_mark)
    if _all_match(column, PLAIN) and not _all_match(column, rf"-?\d+|{TWO_WAYS}"):  # The usual case, quickly
        return NumberReading(".")

    cells, _ = distinct_cells(column)
    bare = _bare(cells)
    unit = _usual_unit(cells, bare)
    marked = bare.filter(_mask(bare, ".*[.,].*"))
    if not len(marked):
        return NumberReading(tables_mark, unit=unit)
    if _all_match(marked, TWO_WAYS):
        mark = _settled_mark(bare, marked, shown, unit, where)
    else:
        mark = max(".,", key=lambda mark: _mask(marked, _pattern(mark)).sum())
    thousands = _mask(marked, _pattern(mark)) & _mask(marked, f".*[{_other(mark)}].*")
    return NumberReading(mark, bool(thousands.any()), unit)


def decimal_marks(tables: Iterable[pa.Table]) -> set[str]:
    """The decimal marks that the tables' first rows show beyond doubt.

    If they show none, semicolons between the cells put both in question, since such files often have decimal commas.
    """
    shown, separators = set(), set()
    for table in tables:
        separators.add(separator_of(table))
        for column in table[:1000].columns:
            if holds_text(column) and _all_match(column, ".{0,60}") and not _all_match(column, "[^.,]*"):
                bare = _bare(distinct_cells(column)[0])
                fitting = [mark for mark in ".," if _all_match(bare, _pattern(mark))]
                if len(fitting) == 1:
                    shown.add(fitting[0])
    return {".", ","} if not shown and ";" in separators else shown


def are_slips(misfits: pa.ChunkedArray, values: np.ndarray) -> bool:
    """Whether the cells that do not fit are of so few kinds that the column must be one of numbers."""
    cells, _ = distinct_cells(misfits)
    units = np.where(_mask(cells, r"\d+\pL+"), "", _units(cells, _bare(cells)))  # Seat 12B is in no unit.
    kinds = len(set(units) - {""}) + np.sum(units == "")  # All the numbers in one other unit are one kind.
    return bool(len(pd.unique(values[~np.isnan(values)])) > max(FEW_NUMBERS, 5 * kinds))


def as_text(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """The parts of a column, end to end."""
    return pa.chunked_array([chunk for part in parts for chunk in part.cast(TEXT).chunks], TEXT)


def distinct_cells(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells that are no gaps, as stripped text; and each row's place among them, or -1."""
    cells = pc.utf8_trim_whitespace(column.cast(TEXT))
    coded = pc.if_else(_matches(cells, GAP), None, cells).combine_chunks().dictionary_encode()
    return coded.dictionary, coded.indices.fill_null(-1).to_numpy()


def each_row(values: np.ndarray, codes: np.ndarray) -> Numbers:
    """From the values of the `distinct_cells`, which are NaN where a cell does not fit."""
    values = np.append(values, np.nan)[codes]
    return Numbers(np.where(np.isfinite(values), values, np.nan), np.isnan(values) & (codes >= 0))


def is_numeric(column: pa.ChunkedArray) -> bool:
    kind = column.type
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _matches(cells: pa.Array | pa.ChunkedArray, pattern: str) -> pa.Array | pa.ChunkedArray:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def _mask(cells: pa.Array, pattern: str) -> np.ndarray:
    return _matches(cells, pattern).to_numpy(zero_copy_only=False)


def _all_match(cells: pa.Array | pa.ChunkedArray, pattern: str) -> bool:
    """Of the cells that are not null. The first few nearly always settle it."""
    return all(pc.all(_matches(part, pattern), min_count=0).as_py() for part in (cells[:100], cells))


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _pattern(decimal_mark: str) -> str:
    """A number with this decimal mark, and perhaps the other mark between its thousands."""
    mark, other = f"[{decimal_mark}]", f"[{_other(decimal_mark)}]"
    whole = rf"\d+|[1-9]\d{{0,2}}({other}\d{{2}})*({other}\d{{3}})+"  # India writes 12,34,567.
    return rf"[+-]?(({whole})({mark}\d*)?|{mark}\d+)([eE][+-]?\d+)?"


def _bare(cells: pa.Array) -> pa.Array:
    """Without units, and with a plain minus sign."""
    cells = pc.replace_substring_regex(cells, rf"(\d)({MEASURE})$", r"\1 \2")  # $1.2M and 70kg
    cells = pc.utf8_trim_whitespace(pc.replace_substring_regex(cells, UNIT, ""))
    cells = pc.replace_substring_regex(cells, r"^[−–-]$", "0")  # Accountants write $- for zero.
    cells = pc.replace_substring_regex(cells, r"[\pZ'’](\d{3})", r"\1")  # 1 234 and 1'234
    return pc.replace_substring_regex(cells, r"^\(\pZ*(.+?)\pZ*\)$|^(.+)-$|^[−–-]\pZ*(.+)$", r"-\1\2\3")


def _are_numbers(bare: pa.Array) -> np.ndarray:
    return _mask(bare, f"{_pattern('.')}|{_pattern(',')}")


def _units(cells: pa.Array, bare: pa.Array) -> np.ndarray:
    """What stands around each number, such as "$M" for $1.2 M. It is empty for a cell that is no number."""
    units = pc.replace_substring_regex(cells, r"\d[eE][+-]?\d|[\d\s\pZ.,'’()+−–-]", "")
    singular = pc.replace_substring_regex(units, r"([a-z]{3})s$", r"\1")
    return pc.if_else(_are_numbers(bare), singular, "").to_numpy(zero_copy_only=False)


def _usual_unit(cells: pa.Array, bare: pa.Array) -> str:
    """The commonest. A few numbers with a unit do not give it to the many without, unless it is a currency's sign."""
    units = _units(cells, bare)
    named = pd.Series(units[units != ""])
    if named.empty:
        return ""
    unit = named.mode()[0]
    without = np.sum((units == "") & _are_numbers(bare) & _mask(bare, ".*[1-9].*"))  # A zero needs none.
    return unit if len(named) >= without or _all_match(pa.array([unit]), r"\p{Sc}") else ""


def _with_mark(bare: pa.Array, decimal_mark: str) -> np.ndarray:
    """NaN for the cells that are no numbers with this decimal mark."""
    numbers = pc.if_else(_matches(bare, _pattern(decimal_mark)), bare, None)
    ungrouped = pc.replace_substring(numbers, _other(decimal_mark), "")
    return pc.replace_substring(ungrouped, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)


def _settled_mark(bare: pa.Array, marked: pa.Array, shown: set[str], unit: str, where: str) -> str:
    """The decimal mark of a column in which every mark stands before just three digits."""
    # A program that writes the last zero of 1.250 writes three decimals in every cell, and never 45.
    has_whole_numbers = _mask(bare, r"-?[1-9]\d*").any()
    cannot_be_decimal = {cell[-4] for cell in marked.to_pylist() if has_whole_numbers and cell.endswith("0")}
    if len(shown) == 1 and not shown & cannot_be_decimal:
        return next(iter(shown))
    like_measurements = _all_match(marked, r".*\..*") and not _mask(bare, r"-?\d{3}").any()
    if like_measurements and not (shown or cannot_be_decimal or unit):
        return "."
    raise InputError(
        f"{where} has numbers such as {marked[0].as_py()}, whose mark may be a decimal comma or point, or may stand "
        "between thousands. Save the numbers with decimal points, with no unit, and with nothing between their "
        "thousands."
    )
