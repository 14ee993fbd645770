"""The space that a store takes, and freeing it. Results stay, and so does all that we did not write."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from easyfirst.messages import InputError
from easyfirst.store import FREED_BY, RESULTS, Store
from easyfirst.store.entries import WEIGHTS, own_files, remove_entry

CHOICES = ("leftovers", "checkpoints", "caches", "scorers", "weights")
TRAINED = ("runs", "arms")  # The results that hold weights
OUTSIDE_RUNS = "outside_runs"  # The scores of the runs of `compare_runs`. They are results too.
KINDS = (*RESULTS, OUTSIDE_RUNS, *FREED_BY)
ENTRY_NAME = re.compile(r"(?P<key>[0-9a-f]{32})(-\d{6})?")  # A checkpoint's name ends with its epoch.
DRAFT_NAME = re.compile(rf"(?P<kind>{'|'.join(KINDS)})-{ENTRY_NAME.pattern}(-work)?")


@dataclass(frozen=True)
class Use:
    kind: str
    count: int
    size: int  # Bytes
    freed_by: str


def uses(store: Store) -> list[Use]:
    """The space that each kind of entry takes. Weights are counted apart from their runs."""
    found, weights = [], []
    for kind in KINDS:
        entries = [own_files(folder) for folder, *_ in _entries(store, kind)]
        if kind == "methods":  # Plain files, and not entries
            entries = [[file] for file in (store.root / kind).glob("*.json")]
        files = [file for entry in entries for file in entry]
        if kind in TRAINED:
            weights += [file for file in files if file.name == WEIGHTS]
            files = [file for file in files if file.name != WEIGHTS]
        found.append(Use(kind, len(entries), _size(files), FREED_BY.get(kind, "")))
    found.append(Use("weights", len(weights), _size(weights), "weights"))
    drafts = [folder for folder, *_ in _drafts(store)]
    found.append(Use("scratch", len(drafts), sum(_size(folder.rglob("*")) for folder in drafts), "leftovers"))
    return [use for use in found if use.count]


def free(store: Store, wanted: set[str]) -> int:
    """Remove what the `wanted` choices name, and return its size in bytes. What a running job has locked stays."""
    if unknown := wanted.difference(CHOICES):
        raise InputError(f"There is no free={min(unknown)}. Choose one of {', '.join(CHOICES)}, or a list of them.")
    freed = 0
    for kind, choice in FREED_BY.items():
        if wanted & {choice, "leftovers"}:
            for folder in _unlocked(store, _entries(store, kind)):
                if choice in wanted or not store.get(kind, folder.name, quiet=True):
                    freed += _size(own_files(folder))
                    remove_entry(folder)
    if "leftovers" in wanted:
        for folder in _unlocked(store, _drafts(store)):
            freed += _size(folder.rglob("*"))
            shutil.rmtree(folder, ignore_errors=True)
    if "weights" in wanted:
        for folder in _unlocked(store, _entries(store, *TRAINED)):
            if folder / WEIGHTS in own_files(folder):
                freed += _size([folder / WEIGHTS])
                (folder / WEIGHTS).unlink()
    return freed


def _unlocked(store: Store, folders: Iterable[tuple[Path, str, str]]) -> Iterator[Path]:
    """The folders that no job is working on. Each stays locked until the next is asked for."""
    for folder, kind, key in folders:
        with suppress(Timeout), store.lock(kind, key, wait=False):
            yield folder


def _entries(store: Store, *kinds: str) -> Iterator[tuple[Path, str, str]]:
    """Each folder that has a manifest of ours, with the kind and key of its lock. A link leads out of this store."""
    for kind in kinds:
        for folder in sorted((store.root / kind).glob("*")):
            name = ENTRY_NAME.fullmatch(folder.name)
            if name and not folder.is_symlink() and own_files(folder):
                yield folder, kind, name["key"]


def _drafts(store: Store) -> Iterator[tuple[Path, str, str]]:
    for folder in sorted((store.root / "scratch").glob("*")):
        if name := DRAFT_NAME.fullmatch(folder.name):
            yield folder, name["kind"], name["key"]


def _size(files: Iterable[Path]) -> int:
    size = 0
    for file in files:
        with suppress(FileNotFoundError):  # A running job replaces its checkpoints.
            size += file.lstat().st_size
    return size
