"""The store: a folder of entries named by their content, written atomically. docs/store.md gives the format."""

import math
import shutil
import tempfile
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from easyfirst.digests import MARKER
from easyfirst.messages import InputError, say
from easyfirst.outputs import can_write
from easyfirst.store.entries import (
    FORMAT,
    MANIFEST,
    Contents,
    Entry,
    Part,
    open_entry,
    own_files,
    remove_entry,
    write_entry,
)

__all__ = ["FORMAT", "Checkpoints", "Contents", "Entry", "Part", "Store"]

RESULTS = ("runs", "arms", "difficulties", "pilots", "replays", "labels", "encoders", "methods")  # Never removed
FREED_BY = {  # Each other kind of entry, and the choice of `store free=` that removes it
    "data": "caches",
    "words": "caches",
    "inputs": "caches",
    "crowds": "caches",
    "scorers": "scorers",
    "checkpoints": "checkpoints",
}
LARGE = 1 << 24  # Bytes. A listing leaves a larger file to be checked when it is read.

Name = TypeVar("Name", bound=Hashable)


class Store:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser()

    @property
    def writable(self) -> bool:
        """False for a read-only store. Its results can still be read, and logs and reports should then be skipped."""
        return can_write(self.root)

    def get(self, kind: str, key: str, quiet: bool = False) -> Entry | None:
        """The entry, or None when it is missing or damaged."""
        return self._open(kind, key, quiet, check_up_to=math.inf)

    def get_all(self, kind: str, keys: Mapping[Name, str]) -> dict[Name, Entry]:
        """Entries that a job has just made sure of."""
        found = {name: entry for name, key in keys.items() if (entry := self.get(kind, key))}
        if len(found) < len(keys):
            raise InputError(f"Some {kind} were removed from {self.root} while this job ran. Run it again.")
        return found

    def entries(self, kind: str) -> list[Entry]:
        folders = sorted((self.root / kind).glob("[!.]*"))
        found = [self._open(kind, folder.name, quiet=False, check_up_to=LARGE) for folder in folders]
        return [entry for entry in found if entry is not None]

    def _open(self, kind: str, key: str, quiet: bool, check_up_to: float) -> Entry | None:
        folder = self.root / kind / key
        if not (folder / MANIFEST).is_file():  # With store=. it may be a folder of the user's.
            return None
        entry = open_entry(folder, needs_weights=kind in FREED_BY, check_up_to=check_up_to)
        if entry is None and not quiet:
            say(f"{folder} is damaged. The job that needs it computes it again.")
        return entry

    def cached(self, kind: str, key: str, compute: Callable[[], Contents]) -> Entry:
        with self.claim(kind, {key: key}) as (found, missing):
            return self.put(kind, [key], [compute()])[0] if missing else found[key]

    def cached_with_scratch(self, kind: str, key: str, compute: Callable[[Path], Contents]) -> Entry:
        """`cached`, for work that needs a temporary folder. The folder lasts until the entry is written."""
        with self.claim(kind, {key: key}) as (found, missing):
            if not missing:
                return found[key]
            with self._scratch(f"{kind}-{key}-work") as folder:
                return self.put(kind, [key], [compute(folder)])[0]

    def missing(self, kind: str, keys: Mapping[Name, str]) -> list[Name]:
        return [name for name, key in keys.items() if self.get(kind, key, quiet=True) is None]

    @contextmanager
    def claim(self, kind: str, keys: Mapping[Name, str]) -> Iterator[tuple[dict[Name, Entry], list[Name]]]:
        """The entries that exist, and the names of the rest. Other jobs that need those wait until the block ends."""
        found = {name: entry for name, key in keys.items() if (entry := self.get(kind, key))}
        missing = {name: key for name, key in keys.items() if name not in found}
        with ExitStack() as locks:
            for key in sorted(set(missing.values())):  # Every job locks in the same order, so none can deadlock.
                locks.enter_context(self.lock(kind, key))
            for name, key in missing.items():
                if entry := self.get(kind, key, quiet=True):  # Another job made it while we waited.
                    found[name] = entry
            yield found, [name for name in keys if name not in found]

    def put(self, kind: str, keys: Sequence[str], contents: Iterable[Contents]) -> list[Entry]:
        """Write entries whose locks the caller holds. None appears until all are on the disk."""
        entries = []
        with ExitStack() as stack:
            for key, (meta, parts) in zip(keys, contents, strict=True):
                draft = stack.enter_context(self._scratch(f"{kind}-{key}"))
                saved_meta, files = write_entry(draft, meta, parts)
                entries.append((draft, Entry(self.root / kind / key, saved_meta, files)))
            (self.root / kind).mkdir(exist_ok=True)
            for draft, entry in entries:
                if kind in FREED_BY:
                    remove_entry(entry.folder)
                if entry.folder.exists():
                    self._displace(entry.folder, draft)
                else:
                    draft.rename(entry.folder)
        return [entry for _, entry in entries]

    def _displace(self, folder: Path, draft: Path) -> None:
        """Put `draft` in the place of a damaged entry, which is kept. Files that the user added stay where they are."""
        ours = {file.name for file in [*own_files(folder), *draft.iterdir()]}
        (self.root / "damaged").mkdir(exist_ok=True)
        aside = Path(tempfile.mkdtemp(prefix=f"{folder.parent.name}-", dir=self.root / "damaged"))
        old = folder.rename(aside / folder.name)
        draft.rename(folder)
        for path in old.glob("*"):
            if path.name not in ours:
                path.rename(folder / path.name)
        if old.is_dir() and not any(old.iterdir()):
            shutil.rmtree(aside)
        else:
            say(f"What was in {folder} is kept in {old}.")

    @contextmanager
    def lock(self, kind: str, key: str, wait: bool = True) -> Iterator[None]:
        """The system releases it when its holder dies. Without `wait`, a held lock raises `filelock.Timeout`."""
        if not self.writable:
            raise InputError(
                f"This job must write {kind} to {self.root}, which is read-only or is no folder. "
                "Choose another store=, such as a copy of this one."
            )
        self.root.mkdir(parents=True, exist_ok=True)
        if not (self.root / MARKER).exists():
            (self.root / MARKER).touch()
        lock = FileLock(self.root / "locks" / f"{kind}-{key}")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            if not wait:
                raise
            say(f"Waiting for another job, which is computing {kind}/{key}.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _scratch(self, name: str) -> Iterator[Path]:
        """An empty folder on the store's disk. Its name starts with that of the lock which guards it."""
        folder = self.root / "scratch" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True)
class Checkpoints:
    """One cohort's. Each is an entry, and the older goes only when the newer is whole."""

    store: Store
    key: str

    def latest(self) -> Entry | None:
        entries = (self.store.get("checkpoints", folder.name) for folder in reversed(self._folders()))
        return next(filter(None, entries), None)

    def save(self, epochs: int, contents: Contents) -> None:
        (entry,) = self.store.put("checkpoints", [f"{self.key}-{epochs:06}"], [contents])
        self.clear(but=entry.folder)

    def clear(self, but: Path | None = None) -> None:
        for folder in self._folders():
            if folder != but:
                shutil.rmtree(folder)

    def _folders(self) -> list[Path]:
        return sorted((self.store.root / "checkpoints").glob(f"{self.key}-*"))
