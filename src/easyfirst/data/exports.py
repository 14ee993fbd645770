"""Writing CSV files that are safe to open in a spreadsheet."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from easyfirst.outputs import write_file


def slug(name: str) -> str:
    """A user's text as a safe file name."""
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "data"


def defused(cells: pd.Series) -> pd.Series:
    """An apostrophe before each text that a spreadsheet would run as a formula."""
    text = cells.astype("string")
    formula = text.str.match(r"\s*[=+\-@]") & ~text.str.fullmatch(r"[+-]?\d+(\.\d+)?")
    return text.mask(formula.fillna(False), "'" + text)


def write_csv(frame: pd.DataFrame, file: Path, inputs: Sequence[Path] = ()) -> Path:
    """Write a table through `write_file`, with its texts and column names defused. Returns where it is."""
    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        safe[name] = defused(frame[name])
    header = defused(pd.Series(frame.columns)).tolist()
    return write_file(file, lambda draft: safe.to_csv(draft, index=False, header=header), inputs)
