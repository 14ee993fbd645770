"""Writing files for the user. Each appears whole, and takes the place of nothing but our own unedited work.

A hidden file in each folder lists the checksums of what we wrote there. Any other content is the user's.
"""

import errno
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from filelock import FileLock

from easyfirst.digests import digest_path
from easyfirst.messages import InputError, say

RECORD = ".easyfirst-written"
LOCK = ".easyfirst-lock"
DRAFT = ".easyfirst-draft"

Writer = Callable[[Path], object]  # Writes the file, or fills the folder, at the path that it is given


def can_write(folder: Path) -> bool:
    """Whether files can be made in `folder`, which need not exist yet. A full disk is raised as the error it is."""
    existing = next(path for path in [folder.absolute(), *folder.absolute().parents] if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        return False
    return True


def check_file(file: Path, inputs: Sequence[Path] = (), setting: str = "out") -> None:
    """Refuse a file that `write_file` would not replace. Call it before any long work."""
    if obstacle := _obstacle(file, inputs):
        raise InputError(f"{file} {obstacle}, so it is left as it is. Choose another {setting}=.")
    if not can_write(file.resolve().parent):
        raise InputError(f"Cannot make a file in {file.resolve().parent}. Choose another {setting}=.")


def write_file(file: Path, write: Writer, inputs: Sequence[Path] = ()) -> Path:
    """Write one file, and return where it is: under a numbered name, if its own is taken by a file of the user's.

    Args:
        file: Where the file should go.
        write: Writes a draft at the path that it is given. If it fails, an earlier file stays as it was.
        inputs: The files and folders that the job reads. They are never replaced, even if we wrote them.

    >>> folder = tempfile.TemporaryDirectory()
    >>> write_file(Path(folder.name, "notes.txt"), lambda draft: draft.write_text("Whole, or not at all")).name
    'notes.txt'
    >>> folder.cleanup()
    """
    folder = file.resolve().parent
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"{DRAFT}-", dir=folder) as drafts:
        draft = Path(drafts, file.name)
        write(draft)
        _flush(draft)
        return _put_in_place(draft, file, inputs)


def write_folder(folder: Path, write: Writer, inputs: Sequence[Path] = ()) -> dict[str, Path]:
    """Write several files, as `write_file` does. None changes until all are drafted, and jobs take turns.

    Args:
        folder: Where the files should go. Its other files stay.
        write: Fills the empty folder that it is given.
        inputs: The files and folders that the job reads.

    Returns:
        Where each file is, by its name in the draft, such as "figures/curves.pdf".
    """
    folder = _free_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / LOCK):
        drafts = folder / DRAFT
        shutil.rmtree(drafts, ignore_errors=True)  # A killed job leaves its drafts.
        drafts.mkdir()
        try:
            write(drafts)
            files = [file for file in sorted(drafts.rglob("*")) if file.is_file() and file.name != RECORD]
            for file in files:
                _flush(file)
            places = {}
            for file in files:
                name = file.relative_to(drafts)
                places[name.as_posix()] = _put_in_place(file, _destination(folder, name), inputs)
            return places
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


def final_name(draft: Path, name: str) -> str:
    """What `write_folder` will call a file of this draft, for a link to it from another."""
    folder = draft.parent
    return _free_file(_destination(folder, Path(name)), inputs=()).relative_to(folder).as_posix()


def _obstacle(file: Path, inputs: Sequence[Path]) -> str | None:
    """Why `file` may not be replaced, or None if it may."""
    if not file.exists():
        return None
    if not file.is_file():
        return "is a folder or a device"
    for source in filter(Path.exists, inputs):
        if file.samefile(source):
            return "is an input of this job"
        if file.resolve().is_relative_to(source.resolve()):
            return f"is in {source}, which this job reads"
    if not os.access(file, os.R_OK | os.W_OK):
        return "is write-protected"
    if file.stat().st_size > 0 and not _is_recorded(file.resolve(), file):
        return "is yours, or was edited after easyfirst wrote it"
    return None


def _put_in_place(draft: Path, wanted: Path, inputs: Sequence[Path]) -> Path:
    file = _free_file(wanted, inputs)
    if file != wanted:
        say(f"{wanted} {_obstacle(wanted, inputs)}, so it is left as it is. The new one is {file}.")
    target = file.resolve()  # A link stays a link.
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.parent.stat().st_dev != draft.parent.stat().st_dev:  # A rename cannot cross to another disk.
        return write_file(file, partial(shutil.copyfile, draft), inputs)
    if target.exists():
        shutil.copymode(target, draft)
    _record(target, draft)  # First, so that the file is ours wherever the job is killed.
    draft.replace(target)
    return file


def _destination(folder: Path, name: Path) -> Path:
    for subfolder in name.parent.parts:
        folder = _free_folder(folder / subfolder)
    return folder / name.name


def _free_file(file: Path, inputs: Sequence[Path]) -> Path:
    """`file`, or a numbered one if it may not be replaced."""
    return next(path for path in _numbered(file) if not _obstacle(path, inputs))


def _free_folder(folder: Path) -> Path:
    """`folder`, or a numbered one if a file has its name."""
    return next(path for path in _numbered(folder) if path.is_dir() or not path.exists())


def _numbered(path: Path) -> Iterator[Path]:
    """`path` itself, and then names such as summary-2.csv."""
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def _line(file: Path, content: Path) -> bytes:
    return f"{digest_path(content)} ".encode() + os.fsencode(file.name)


def _is_recorded(file: Path, content: Path) -> bool:
    """Whether we ever wrote the bytes of `content` under the name `file`."""
    try:
        return _line(file, content) in (file.parent / RECORD).read_bytes().split(b"\n")
    except (FileNotFoundError, PermissionError):
        return False


def _record(file: Path, content: Path) -> None:
    """Lines are only ever added, so jobs that share a folder need no lock."""
    if _is_recorded(file, content):
        return
    # In a shared folder the record may be another user's. Our file then counts as theirs, which is safe.
    with suppress(PermissionError), (file.parent / RECORD).open("ab") as record:
        record.write(b"\n" + _line(file, content))  # The break comes first, in case a full disk cut the last line.


def _flush(file: Path) -> None:
    """A network disk may report that it is full only now."""
    with file.open("r+b") as stream:
        os.fsync(stream.fileno())
