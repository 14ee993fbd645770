"""One entry of the store: a folder of parts, and a manifest of their checksums. docs/store.md gives the format."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import safetensors.numpy

from easyfirst.digests import digest, digest_path
from easyfirst.messages import InputError

FORMAT = 3
MANIFEST = "entry.json"
WEIGHTS = "weights.safetensors"

Part: TypeAlias = np.ndarray | pa.Table | dict[str, np.ndarray]
Contents = tuple[dict[str, Any], dict[str, Part]]  # JSON metadata, and named parts that get a file each


@dataclass(frozen=True)
class Entry:
    folder: Path
    meta: dict[str, Any]
    files: dict[str, str]  # Each file's checksum
    unchecked: frozenset[str] = frozenset()  # The files that are compared with their checksums only when read
    meta_checksum: str = ""  # From the manifest, if it was read from the disk

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def checksum(self) -> str:
        """Of all that it holds."""
        return digest(self.meta_checksum or digest(self.meta), self.files)

    def __contains__(self, part: str) -> bool:
        return any(Path(file).stem == part for file in self.files)

    def array(self, part: str) -> np.ndarray:
        """Memory-mapped and read-only. A writable map would reserve memory for the whole file."""
        return np.load(self._checked(f"{part}.npy"), mmap_mode="r")

    def copy_of(self, part: str) -> np.ndarray:
        """An array in memory, which outlives the store. For a small one, this is also quicker than a map."""
        return np.load(self._checked(f"{part}.npy"))

    def table(self, part: str) -> pa.Table:
        return pa.ipc.open_file(pa.memory_map(str(self._checked(f"{part}.arrow")))).read_all()

    def weights(self) -> dict[str, np.ndarray]:
        return safetensors.numpy.load_file(self._checked(WEIGHTS))

    def _checked(self, name: str) -> Path:
        file = self.folder / name
        if name in self.unchecked and not is_intact(file, self.files[name]):
            fate = "is damaged" if file.exists() else "was deleted"
            raise InputError(
                f"{file} {fate}, and this job needs it. To train or compute it again, move the folder {self.folder} "
                "out of the store, and repeat the command that made it."
            )
        return file


def is_intact(file: Path, checksum: str) -> bool:
    return file.is_file() and digest_path(file) == checksum


def open_entry(folder: Path, needs_weights: bool, check_up_to: float) -> Entry | None:
    """The entry in `folder`, or None if it is damaged.

    Files of more than `check_up_to` bytes are checked when they are read. So are the weights, unless they are needed.
    """
    manifest = _read_manifest(folder)
    if not manifest or manifest["checksum"] != digest(manifest["meta"]):
        return None
    unchecked = set()
    for name, checksum in manifest["files"].items():
        file = folder / name
        is_large = file.is_file() and file.stat().st_size > check_up_to
        if is_large or (name == WEIGHTS and not needs_weights):
            unchecked.add(name)
        elif not is_intact(file, checksum):
            return None
    return Entry(folder, manifest["meta"], manifest["files"], frozenset(unchecked), manifest["checksum"])


def unchecked_meta(folder: Path) -> dict[str, Any]:
    """An entry's metadata, for choosing which entries to open. It may be damaged, and is empty if there is none."""
    manifest = _read_manifest(folder)
    return manifest["meta"] if manifest else {}


def own_files(folder: Path) -> list[Path]:
    """The files in `folder` that we wrote, with the manifest last. Without a manifest of ours, there are none."""
    manifest = _read_manifest(folder)
    if not manifest:
        return []
    parts = [file for file in sorted(folder.glob("*")) if file.name in manifest["files"] and file.is_file()]
    return [*parts, folder / MANIFEST]


def remove_entry(folder: Path) -> None:
    """Remove our files, and then the folder if nothing else is in it."""
    files = own_files(folder)
    for file in files:
        file.unlink()
    if files:
        with suppress(OSError):
            folder.rmdir()


def write_entry(folder: Path, meta: dict[str, Any], parts: dict[str, Part]) -> tuple[dict[str, Any], dict[str, str]]:
    """Returns the metadata as it will be read back, and each file's checksum."""
    for name, part in parts.items():
        _write_part(folder / name, part)
    meta = json.loads(json.dumps(meta))
    files = {file.name: digest_path(file) for file in sorted(folder.iterdir())}
    manifest = {"format": FORMAT, "meta": meta, "checksum": digest(meta), "files": files}
    (folder / MANIFEST).write_text(json.dumps(manifest))
    for path in folder.iterdir():  # A pre-empted machine loses what is only in its cache.
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    return meta, files


def _read_manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, json.JSONDecodeError, UnicodeDecodeError):
        return None
    match manifest:
        case {"format": int(number)} if number > FORMAT:
            raise InputError(f"{folder} was written by a newer easyfirst. Upgrade, or choose another store=.")
        case {"format": int(), "meta": dict(), "checksum": str(), "files": dict()}:
            return manifest
    return None


def _write_part(stem: Path, part: Part) -> None:
    if isinstance(part, np.ndarray):
        with stem.with_suffix(".npy").open("wb") as file:  # Given a real file, NumPy hides why a write failed.
            np.save(SimpleNamespace(write=file.write), part, allow_pickle=False)
    elif isinstance(part, dict):
        stem.with_suffix(".safetensors").write_bytes(safetensors.numpy.save(part))
    else:
        with pa.ipc.new_file(str(stem.with_suffix(".arrow")), part.schema) as writer:
            writer.write_table(part)
