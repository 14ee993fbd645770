"""Putting a report in its folder, among files that may be the user's."""

from pathlib import Path

from easyfirst.outputs import Writer, can_write, write_folder


def save_report(folder: Path, write: Writer) -> Path | None:
    """Have `write` draft the report, and put it in `folder`. Returns its page, or None if the folder is read-only."""
    if not can_write(folder.parent if folder.is_file() else folder):
        return None
    return write_folder(folder, write)["index.html"]
