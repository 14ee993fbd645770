"""Putting a report in its folder, among files that may be the user's."""

import itertools
import re
from pathlib import Path

from easyfirst.messages import InputError
from easyfirst.outputs import RECORD, Writer, can_write, check_file, write_folder

# Release 0.3.0 kept no record of its files. These are their names, and text that only its reports hold.
OLD_TABLES = ("index.html", "summary.csv", "summary.md", "summary.tex", "cift.csv")
OLD_FIGURE = re.compile(r".+-[0-9a-f]{6}-(forest|accuracy|curves|pacing|agreement|map|sizes)\.(pdf|svg)")
OLD_SIGNS = {
    "index.html": b"<h1>easyfirst: does the order of the data matter?</h1>",
    "summary.csv": b"data,method,seeds,updates,accuracy,max_test_accuracy,delta,",
}


def save_report(folder: Path, write: Writer) -> Path | None:
    """Have `write` draft the report, and put it in `folder`. Returns its page, or None if the folder is read-only."""
    if not can_write(folder.parent if folder.is_file() else folder):
        return None
    return write_folder(folder, write, unrecorded=_old_report)["index.html"]


def final_name(draft: Path, name: str) -> str:
    """What a file of the draft will be called, for a link to it. One that the user has edited keeps its own name."""
    file = Path(name)
    numbered = (file.with_stem(f"{file.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([file], numbered) if _is_free(draft.parent, each)).as_posix()


def _is_free(folder: Path, file: Path) -> bool:
    if not (folder / file).exists() or (not (folder / RECORD).exists() and folder / file in _old_report(folder)):
        return True
    try:
        check_file(folder / file)
    except InputError:
        return False
    return True


def _old_report(folder: Path) -> list[Path]:
    """The files of a report that 0.3.0 wrote, if `folder` holds one."""
    tables = [folder / name for name in OLD_TABLES if (folder / name).is_file()]
    if not any(OLD_SIGNS[file.name] in file.read_bytes() for file in tables if file.name in OLD_SIGNS):
        return []
    figures = [file for file in sorted(folder.glob("figures/*")) if OLD_FIGURE.fullmatch(file.name)]
    return tables + figures
