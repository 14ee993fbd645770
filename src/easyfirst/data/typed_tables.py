"""Reading JSON and Excel, whose cells say whether they are numbers. Such a number has no decimal mark to guess."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pyarrow as pa

from easyfirst.data.columns import TEXT, examples, with_header
from easyfirst.messages import InputError, counted, say

NOT_SPACE = re.compile(r"\S")


def read_json(file: Path, text: str, keep_empty_rows: bool) -> pa.Table:
    """Objects one after another, as in JSON Lines, or a list of them. Rows need not have the same keys."""
    if not text.strip():
        raise InputError(f"{file} is empty.")
    rows = [row for row in _objects(file, text) if keep_empty_rows or not _is_empty(row.values())]
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        holds_lists = {type(row.get(name)) for row in rows} - {type(None)} == {list}
        if holds_lists and (lacking := sum(name not in row for row in rows)):
            say(f"In {file.name}, {name!r} is read as an empty list in {counted(lacking, 'row')} without that key.")
        columns[name] = _column([row.get(name, [] if holds_lists else None) for row in rows])
    return pa.table(columns)


def read_workbook(file: Path, names: Sequence[str] | None, keep_empty_rows: bool) -> pa.Table:
    """The first visible sheet that has any cells. A formula is read as the value that was saved with it."""
    rows = _first_sheet(file)
    filled = [number for number, row in enumerate(rows) if not _is_empty(row)]
    # A sheet may run on for many rows that have a format and nothing else.
    rows = rows[filled[0] : filled[-1] + 1] if keep_empty_rows else [rows[number] for number in filled]
    width = max(map(len, rows))
    columns = list(zip(*([*row, *[None] * (width - len(row))] for row in rows), strict=True))
    if not (names and len(names) == width):
        columns = [column for column in columns if not _is_empty(column)]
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
                if all(map(_is_empty, rows)):
                    continue
                if others := [other.title for other in sheets[place + 1 :]]:
                    say(f"Reading the sheet {sheet.title!r} of {file.name}, and not {examples(others)}.")
                return rows
    except (BadZipFile, KeyError, OSError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read {file} as an Excel workbook ({error}). Save it again, with no password, or as CSV."
        ) from error
    raise InputError(f"{file} is empty.")


def _is_empty(cells: Iterable[Any]) -> bool:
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
