"""Hashes of content: the store's keys and checksums."""

import json
import os
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

MARKER = ".easyfirst-store"  # So that a store inside a data folder is not taken for data
SETTLED = 3  # Seconds. A file's times can be that coarse, so a younger one may change again and keep them.


def digest(*things: Any) -> str:
    """A key for arrays and JSON values."""
    state = xxhash.xxh3_128()
    for thing in things:
        if isinstance(thing, np.ndarray):
            state.update(f"{thing.dtype}{thing.shape}".encode())
            state.update(np.ascontiguousarray(thing).data)
        else:
            state.update(json.dumps(thing, sort_keys=True).encode() + b"\0")
    return state.hexdigest()


def digest_path(path: Path) -> str:
    """A key for a file's bytes, or for the names and bytes of a folder's visible files."""
    if path.is_dir():
        prefix = f"{path}/"
        return digest([(name, _digest_file(prefix + name)) for name in visible_names(path)])
    return _digest_file(str(path))


def visible_names(folder: Path) -> list[str]:
    """Every file below `folder`, sorted, but for those that operating systems and editors leave behind.

    They are relative, with forward slashes, and plain text: making a Path takes longer than finding its file.
    """
    found: list[str] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        folders[:] = [name for name in folders if not Path(parent, name, MARKER).exists()]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        found += [prefix + name for name in names if not name.startswith(".")]
    return sorted(found, key=lambda name: os.path.normcase(name).replace(os.sep, "\0"))  # As Paths sort


def _digest_file(file: str) -> str:
    """The jobs of a sweep read an unchanged file once between them."""
    stat = os.stat(file)
    read = _read if time.time() - max(stat.st_ctime, stat.st_mtime) > SETTLED else _read.__wrapped__
    return read(file, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


@cache
def _read(file: str, version: tuple[int, ...]) -> str:
    state = xxhash.xxh3_128()
    with open(file, "rb") as stream:
        while block := stream.read(1 << 18):
            state.update(block)
    return state.hexdigest()


def joint_key(keys: list[str]) -> str:
    """Of a thing that has a key in each test fold. With a single fold, it is that key."""
    return keys[0] if len(keys) == 1 else digest(keys)
