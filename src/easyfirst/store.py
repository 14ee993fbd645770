"""The store: a folder of entries named by their content, written atomically. docs/store.md gives the format."""

import json
import os
import shutil
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import safetensors.numpy
from filelock import FileLock, Timeout

from easyfirst.digests import MARKER, digest, digest_path
from easyfirst.messages import InputError, say

FORMAT = 1
MANIFEST = "entry.json"

Name = TypeVar("Name", bound=Hashable)
Part: TypeAlias = np.ndarray | pa.Table | dict[str, np.ndarray]
Contents = tuple[dict[str, Any], dict[str, Part]]  # JSON metadata, and named parts that get a file each


@dataclass(frozen=True)
class Entry:
    folder: Path
    meta: dict[str, Any]
    files: dict[str, str]

    @property
    def key(self) -> str:
        return self.folder.name

    def __contains__(self, part: str) -> bool:
        return any(Path(file).stem == part for file in self.files)

    def array(self, part: str) -> np.ndarray:
        """Memory-mapped, and copied on write, so that torch can share it."""
        return np.load(self.folder / f"{part}.npy", mmap_mode="c")

    def table(self, part: str) -> pa.Table:
        return pa.ipc.open_file(pa.memory_map(str(self.folder / f"{part}.arrow"))).read_all()

    def weights(self) -> dict[str, np.ndarray]:
        return safetensors.numpy.load_file(self.folder / "weights.safetensors")


class Store:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser()

    def get(self, kind: str, key: str, quiet: bool = False) -> Entry | None:
        """The entry, or None when it is missing or damaged."""
        folder = self.root / kind / key
        if not folder.exists():
            return None
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise InputError(f"{folder} was written by a newer easyfirst. Upgrade, or choose another store=.")
            intact = manifest["checksum"] == digest(manifest["meta"]) and all(
                digest_path(folder / file) == checksum for file, checksum in manifest["files"].items()
            )
        except (FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            intact = False
        if not intact and not quiet:
            say(f"{folder} is damaged. The job that needs it computes it again.")
        return Entry(folder, manifest["meta"], manifest["files"]) if intact else None

    def entries(self, kind: str) -> list[Entry]:
        found = (self.get(kind, folder.name) for folder in sorted((self.root / kind).glob("[!.]*")))
        return [entry for entry in found if entry is not None]

    def cached(self, kind: str, key: str, compute: Callable[[], Contents]) -> Entry:
        return self.ensure(kind, {key: key}, lambda _: [compute()])[key]

    def cached_with_scratch(self, kind: str, key: str, compute: Callable[[Path], Contents]) -> Entry:
        """`cached`, for work that needs a temporary folder. The folder lasts until the entry is written."""

        def within(_: object) -> Iterator[Contents]:
            with self._scratch(f"{kind}-{key}-work") as folder:
                yield compute(folder)

        return self.ensure(kind, {key: key}, within)[key]

    def ensure(
        self, kind: str, keys: Mapping[Name, str], compute: Callable[[list[Name]], Iterable[Contents]]
    ) -> dict[Name, Entry]:
        """Every named entry. One call of `compute` makes the missing ones, while other jobs that need them wait."""
        with self._claim(kind, keys) as (found, missing):
            for name, contents in zip(missing, compute(missing) if missing else [], strict=True):
                (found[name],) = self.put(kind, [keys[name]], [contents])
        return {name: found[name] for name in keys}

    def trained(
        self,
        kind: str,
        keys: Mapping[Name, str],
        train: Callable[[list[Name], "Checkpoints"], Iterable[Contents]],
        cohort_size: int,
    ) -> dict[Name, Entry]:
        """`ensure`, for models. They train in cohorts, whose checkpoints last until their entries are written."""
        with self._claim(kind, keys) as (found, missing):
            for start in range(0, len(missing), cohort_size):
                names = missing[start : start + cohort_size]
                checkpoints = Checkpoints(self, digest(kind, own := [keys[name] for name in names]))
                with self.lock("checkpoints", checkpoints.key):
                    found |= zip(names, self.put(kind, own, train(names, checkpoints)), strict=True)
                    checkpoints.clear()
        return {name: found[name] for name in keys}

    @contextmanager
    def _claim(self, kind: str, keys: Mapping[Name, str]) -> Iterator[tuple[dict[Name, Entry], list[Name]]]:
        """The entries that exist, and the names of the rest, locked."""
        found = {name: entry for name, key in keys.items() if (entry := self.get(kind, key))}
        with ExitStack() as locks:
            for key in sorted({key for name, key in keys.items() if name not in found}):  # One order: no deadlock.
                locks.enter_context(self.lock(kind, key))
            found |= {name: entry for name in keys.keys() - found if (entry := self.get(kind, keys[name], quiet=True))}
            yield found, [name for name in keys if name not in found]

    def put(self, kind: str, keys: Sequence[str], contents: Iterable[Contents]) -> list[Entry]:
        """Write entries whose locks the caller holds. None appears until all are on the disk."""
        entries = []
        with ExitStack() as stack:
            for key, (meta, parts) in zip(keys, contents, strict=True):
                draft = stack.enter_context(self._scratch(f"{kind}-{key}"))
                entries.append((draft, Entry(self.root / kind / key, *_write_entry(draft, meta, parts))))
            (self.root / kind).mkdir(exist_ok=True)
            for draft, entry in entries:
                shutil.rmtree(entry.folder, ignore_errors=True)  # Only a damaged entry can be here.
                draft.rename(entry.folder)
        return [entry for _, entry in entries]

    @contextmanager
    def lock(self, kind: str, key: str, wait: bool = True) -> Iterator[None]:
        """The system releases it when its holder dies. Without `wait`, a held lock raises `filelock.Timeout`."""
        self.root.mkdir(parents=True, exist_ok=True)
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


def _write_entry(folder: Path, meta: dict[str, Any], parts: dict[str, Part]) -> tuple[dict[str, Any], dict[str, str]]:
    """Returns the metadata as it will be read back, and each file's checksum."""
    for name, part in parts.items():
        _write(folder / name, part)
    meta, files = json.loads(json.dumps(meta)), {file.name: digest_path(file) for file in sorted(folder.iterdir())}
    (folder / MANIFEST).write_text(
        json.dumps({"format": FORMAT, "meta": meta, "checksum": digest(meta), "files": files})
    )
    for path in folder.iterdir():  # A pre-empted machine loses what is only in its cache.
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    return meta, files


def _write(stem: Path, part: Part) -> None:
    if isinstance(part, np.ndarray):
        with stem.with_suffix(".npy").open("wb") as file:  # Given a real file, NumPy hides why a write failed.
            np.save(SimpleNamespace(write=file.write), part, allow_pickle=False)
    elif isinstance(part, dict):
        stem.with_suffix(".safetensors").write_bytes(safetensors.numpy.save(part))
    else:
        with pa.ipc.new_file(str(stem.with_suffix(".arrow")), part.schema) as writer:
            writer.write_table(part)
