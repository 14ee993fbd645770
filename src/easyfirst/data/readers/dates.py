"""Dates and times of day as people write them in a table: 2024-03-01, 14/07/2024 09:30 or May 20, 1980.

As with numbers, the reading is decided once, and then gives each cell's value from that cell alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from easyfirst.data.readers.numerals import Numbers, distinct_cells, each_row
from easyfirst.messages import InputError

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY = rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|(?:\d\d?[ /-]{MONTH},?|{MONTH}[ /-]\d\d?,?)[ /-](?:\d\d|\d{{4}})"
WHOLE_MONTH = rf"(?:19|20)\d\d-(?:0[1-9]|1[0-2])|{MONTH}[ -]\d{{4}}"  # 2024-03 or March 2024
TIME = r"(?P<hour>[01]?\d|2[0-3])(?:[:.](?P<minute>[0-5]\d))?(?:[:.](?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
ZONE = r"(?:utc|gmt|z)?(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?|[a-z]{3,4}"
MOMENT = rf"(?i)^(?P<day>{DAY}|{WHOLE_MONTH})(?:(?:t|,? +){TIME} ?(?P<zone>{ZONE}))?$"
CLOCK = r"(?i)^\d\d?(:\d\d|\s?[ap]m)"

PLAIN_FORMATS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %m", "%b %Y")  # One meaning each
ORDERS = {"day": ("%d %m %Y", "%d %m %y"), "month": ("%m %d %Y", "%m %d %y")}
YEAR = pd.Timedelta(days=365.2425)
DOUBTFUL_YEARS = r"\d\d? \w+ ([45]\d|6[0-8])|\w{3} \d+ ([45]\d|6[0-8])"  # 55 may be 1955 or 2055.


@dataclass(frozen=True)
class Moments:
    """A column's distinct cells, cut into their parts. Both readings take their values from these.

    Attributes:
        days: As they are written. Empty where a cell has no date.
        hours: From midnight, or 0 for a date alone. NaN where a cell is neither a date nor a time.
        offsets: The hours by which each time is ahead of UTC, or 0 where it does not say.
        zones: The distinct offsets of the cells that do say.
        codes: Each row's place among the cells, or -1 for a gap.
    """

    days: np.ndarray
    hours: np.ndarray
    offsets: np.ndarray
    zones: list[float]
    codes: np.ndarray


@dataclass(frozen=True)
class DateReading:
    """Dates as years with a fraction, such as 2024.16.

    Attributes:
        first: "day" or "month": what comes first in 03/04/2024. It is empty where the column does not show it.
        any_century: Whether a year such as 55 is read, as 2055. Runs of release 0.4.0 were trained so.

    >>> moments = parse_moments(pa.chunked_array([["02/07/2000", "2000-07-02", "45365"]]))
    >>> DateReading("day").read(moments).values.round(1).tolist()
    [2000.5, 2000.5, nan]
    """

    first: str = ""
    any_century: bool = False

    def __str__(self) -> str:
        return f"dates with the {self.first} first" if self.first else "dates with the year first or the month named"

    def read(self, moments: Moments) -> Numbers:
        codes_of_days, days = pd.factorize(moments.days)
        years = self._years(_spaced(days))[codes_of_days]
        return each_row(years + (moments.hours - moments.offsets) / (YEAR / pd.Timedelta(hours=1)), moments.codes)

    def _years(self, days: pd.Series) -> np.ndarray:
        """NaN for a day that no format fits, or that could be either of two."""
        orders = [self.first] if self.first else list(ORDERS)
        readings = np.array([_years(days, [*PLAIN_FORMATS, *ORDERS[order]]) for order in orders])
        earliest, latest = np.fmin.reduce(readings), np.fmax.reduce(readings)
        doubtful = days.str.fullmatch(DOUBTFUL_YEARS).to_numpy(bool) & (not self.any_century)
        return np.where((earliest == latest) & ~doubtful, earliest, np.nan)


@dataclass(frozen=True)
class HourReading:
    """The time of day as it is written, in hours from midnight. A date may stand before it.

    Attributes:
        zones: The hours by which training's times were ahead of UTC, where they said so.

    >>> HourReading().read(parse_moments(pa.chunked_array([["2024-03-01T09:30:00+02:00", "6:15 PM"]]))).values.tolist()
    [9.5, 18.25]
    """

    zones: Sequence[float] = ()

    def __str__(self) -> str:
        return "times of day"

    def read(self, moments: Moments) -> Numbers:
        return each_row(moments.hours, moments.codes)


def mostly(column: pa.ChunkedArray, pattern: str) -> bool:
    """Whether most of a column's first cells, its gaps aside, match MOMENT or CLOCK."""
    cells, _ = distinct_cells(column.filter(pc.match_substring_regex(column, r"\S"))[:1000])
    return bool(pc.sum(pc.match_substring_regex(cells, pattern), min_count=0).as_py() > len(cells) / 2)


def parse_moments(column: pa.ChunkedArray) -> Moments:
    cells, codes = distinct_cells(column)
    has_no_day = pc.match_substring_regex(cells, CLOCK).to_numpy(zero_copy_only=False)
    dated = pc.replace_substring_regex(cells, CLOCK, r"2000-01-01 \0", max_replacements=1)  # So that MOMENT matches
    found = pc.extract_regex(pc.replace_substring_regex(dated, r"\pZ+", " "), MOMENT)
    parts = pa.Table.from_struct_array(found).to_pandas().fillna("")

    offsets = _offsets(parts)
    return Moments(
        days=np.where(has_no_day, "", parts["day"]),
        hours=np.where(parts["day"] == "", np.nan, _hours(parts)),
        offsets=offsets,
        zones=np.unique(offsets[parts["zone"] != ""]).tolist(),
        codes=codes,
    )


def date_reading(moments: Moments, where: str, any_century: bool = False) -> DateReading | None:
    """The reading that fits most of the days, if one does. `where` starts a message."""
    written = pd.unique(moments.days)
    days = _spaced(written)
    plain = _years(days, PLAIN_FORMATS)
    by_order = {order: _years(days, formats) for order, formats in ORDERS.items()}
    first = max(by_order, key=lambda order: np.isfinite(by_order[order]).sum())
    ordered = np.isfinite(by_order[first])
    if np.mean(ordered | np.isfinite(plain)) < 0.5:
        return None

    fix = "Write them as 2024-03-01."
    doubtful = days.str.fullmatch(DOUBTFUL_YEARS).to_numpy(bool)
    if doubtful.any() and not any_century:
        raise InputError(f"{where} has dates such as {written[doubtful][0]}, whose century is in doubt. {fix}")
    if not ordered.any():
        return DateReading("", any_century)
    if not any_century and _may_start_with_year(days[ordered], by_order[first][ordered]):
        raise InputError(f"{where} has dates such as {written[ordered][0]}, which may give the year first. {fix}")
    if np.isfinite(by_order["day"]).sum() != np.isfinite(by_order["month"]).sum():
        return DateReading(first, any_century)
    if len(differing := written[ordered & (by_order["day"] != by_order["month"])]):
        raise InputError(f"{where} has dates such as {differing[0]}, which may give the day or the month first. {fix}")
    return DateReading("", any_century)


def _spaced(days: np.ndarray) -> pd.Series:
    """Such as "14 Jul 24", with single spaces and three letters for a month."""
    short = pd.Series(days, dtype="string").str.replace(r"([A-Za-z]{3})[A-Za-z]+", r"\1", regex=True)
    return short.str.replace(r"[-/., ]+", " ", regex=True)


def _years(days: pd.Series, formats: Sequence[str]) -> np.ndarray:
    """By whichever of the formats fits each day, or NaN."""
    years = np.full(len(days), np.nan)
    for each in formats:
        dates = pd.to_datetime(days, format=each, errors="coerce").dt.as_unit("s")
        years = np.fmin(years, 1970 + ((dates - pd.Timestamp(0).as_unit("s")) / YEAR).to_numpy())
    return years


def _may_start_with_year(days: pd.Series, years: np.ndarray) -> bool:
    """Dates such as 24-03-14 do, if they then lie closer together."""
    return bool(np.ptp(_years(days, ["%y %m %d"])) < np.ptp(years))


def _number(part: pd.Series) -> np.ndarray:
    return pa.array(part.replace("", "0"), pa.string()).cast(pa.float64()).to_numpy()


def _hours(parts: pd.DataFrame) -> np.ndarray:
    """A date with no time is at midnight."""
    hours, half = _number(parts["hour"]), parts["half"].str.lower()
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "pm"))
    return hours + _number(parts["minute"]) / 60 + _number(parts["second"]) / 3600


def _offsets(parts: pd.DataFrame) -> np.ndarray:
    hours = _number(parts["zone_hour"]) + _number(parts["zone_minute"]) / 60
    return np.where(parts["sign"] == "-", -hours, hours)
