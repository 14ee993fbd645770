"""What one report leaves in its folder so that the next is quick. Any of it may be deleted."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from easyfirst.digests import digest
from easyfirst.entries import is_intact

FOLDER = ".easyfirst-cache"


class Cache:
    """JSON values by name. Each is kept with a key for what it was made from, and with the files that it links to."""

    def __init__(self, report_folder: Path) -> None:
        self._report_folder = report_folder

    def get(self, name: str, key: str) -> Any:
        """None if it is missing or damaged, if it has another key, or if one of its files is not as it was."""
        try:
            checksum, _, text = self._file(name).read_text("ascii").partition("\n")
        except (OSError, ValueError):
            return None
        if checksum != digest(key, text):
            return None
        value, files = json.loads(text)
        return value if all(is_intact(self._report_folder / file, own) for file, own in files.items()) else None

    def put(self, name: str, key: str, value: Any, files: dict[str, str]) -> None:
        """`files` gives the checksum of each, by its path from the report's folder."""
        text = json.dumps([value, files])
        with suppress(PermissionError):  # In a shared folder, the cache may be another user's.
            self._file(name).parent.mkdir(exist_ok=True)
            self._file(name).write_text(f"{digest(key, text)}\n{text}", "ascii")

    def _file(self, name: str) -> Path:
        return self._report_folder / FOLDER / digest(name)
