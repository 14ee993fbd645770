"""Finding a row's line in the user's own file. A line is given only if the file still holds that row there."""

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO

from easyfirst.data.delimited import NAMED_SEPARATOR, SEPARATORS
from easyfirst.data.tables import JSON_SUFFIXES
from easyfirst.digests import digest, digest_path

SUFFIXES = {".csv", ".tsv", ".txt", *JSON_SUFFIXES}
LARGEST = 100_000_000  # Bytes. A larger file would slow every report.
JOINER = "\0"  # A row's cells are kept as one text, since a list would take several times the memory.

Record = tuple[int, str]  # The line on which a row starts, from 1, and its cells


@dataclass(frozen=True)
class SourceFile:
    """`name` is the file's, or else the folder's or the Hub data set's. It is empty where there is none."""

    name: str = ""
    records: Sequence[Record] = ()

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "SourceFile":
        """From a run's `data` settings."""
        if not settings.get("path"):
            return cls()
        path = Path(str(settings["path"])).expanduser()
        try:
            file = _file_with_lines(path)
            if file is None:
                return cls(path.name)
            options = settings.get("encoding") or "utf-8-sig", settings.get("quotes", True), not settings.get("columns")
            return cls(file.name, _records(file.resolve(), digest_path(file), *options))
        except (OSError, ValueError, LookupError, csv.Error):  # It has moved, or changed.
            return cls(path.name)

    def place(self, index: int, values: Sequence[str | float]) -> str:
        """Where the data row `index` is, given some of its cells."""
        if len(values) and index < len(self.records):
            line, cells = self.records[index]
            if set(map(_plain, values)) <= set(map(_plain, cells.split(JOINER))):
                return f"{self.name}, line {line:,}"
        row = f"data row {index:,} (from 0)"
        return f"{self.name}, {row}" if self.name else row


def source_key(settings: Mapping[str, Any]) -> str:
    """It changes whenever `SourceFile.of` would give something else for these settings."""
    if not settings.get("path"):
        return ""
    try:
        file = _file_with_lines(Path(str(settings["path"])).expanduser())
        return digest(file.name, digest_path(file)) if file else ""
    except (OSError, ValueError):  # It has moved.
        return ""


def _file_with_lines(path: Path) -> Path | None:
    """The one file that holds the training rows, if it is text and is not too large."""
    files = sorted(path.glob("train*")) if path.is_dir() else [path]
    if len(files) != 1 or files[0].suffix.lower() not in SUFFIXES or files[0].stat().st_size > LARGEST:
        return None
    return files[0]


@lru_cache(maxsize=2)  # The studies of a sweep share a file.
def _records(file: Path, checksum: str, encoding: str, quotes: bool, has_header: bool) -> list[Record]:
    is_json = file.suffix.lower() in JSON_SUFFIXES
    with file.open(encoding=encoding) as stream:
        rows = _json_rows(stream) if is_json else _delimited_rows(stream, quotes)
        records = [(line, JOINER.join(cells)) for line, cells in rows if any(map(str.strip, cells))]
    return records[1:] if has_header and not is_json else records


def _delimited_rows(stream: TextIO, quotes: bool) -> Iterator[tuple[int, list[str]]]:
    first_line = next((line for line in stream if line.strip()), "")
    separator = next((separator for separator in SEPARATORS if separator in first_line), "\t")
    stream.seek(0)
    reader = csv.reader(stream, delimiter=separator, quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE)
    start = 1
    for cells in reader:
        if start > 1 or not NAMED_SEPARATOR.fullmatch(first_line):  # Excel's sep=; is no header.
            yield start, cells
        start = reader.line_num + 1


def _json_rows(stream: TextIO) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(stream, start=1):
        row = json.loads(line) if line.strip() else None
        if isinstance(row, dict):
            yield number, [str(value) for value in row.values() if value is not None]


def _plain(value: str | float) -> str:
    """The reader tidies white space, and reads numbers, so neither spacing nor "1" against "1.0" may count."""
    try:
        return f"{float(value):.6g}"
    except ValueError:
        return " ".join(str(value).split())
