"""Writing CSV files that are safe to open, and that overwrite nothing of the user's."""

import re
import tempfile
from pathlib import Path

import pandas as pd

from easyfirst.messages import InputError


def defused(cells: pd.Series) -> pd.Series:
    """An apostrophe before each text that a spreadsheet would run as a formula."""
    text = cells.astype("string")
    formula = text.str.match(r"\s*[=+\-@]") & ~text.str.fullmatch(r"[+-]?\d+(\.\d+)?")
    return text.mask(formula.fillna(False), "'" + text)


def refuse_to_overwrite(file: Path, header: str) -> None:
    """Only an empty file, or an earlier export, may be written over: one whose first line matches `header`."""
    if file.is_file():
        with file.open("rb") as existing:
            if re.fullmatch(f"({header}\\s*)?".encode(), existing.readline(10_000)):
                return
    if file.exists():
        raise InputError(
            f"{file} exists, and is no earlier export, or has columns of yours. Choose another out=, or remove it."
        )


def write_csv(frame: pd.DataFrame, file: Path) -> None:
    text_columns = frame.select_dtypes(exclude=["number", "bool"])
    file.parent.mkdir(parents=True, exist_ok=True)
    safe = frame.assign(**{str(name): defused(cells) for name, cells in text_columns.items()})
    with tempfile.TemporaryDirectory(prefix=".easyfirst-", dir=file.resolve().parent) as folder:
        safe.to_csv(draft := Path(folder, file.name), index=False)
        draft.replace(file.resolve())  # Half a table would pass for a whole one.
