"""The space that a store takes, and freeing it. Results stay, and so does all that we did not write."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from easyfirst.entries import WEIGHTS, own_files, remove_entry
from easyfirst.messages import InputError
from easyfirst.store import FREED_BY, RESULTS, Store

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
        entries = [own_files(folder) for folder, _ in _entries(store, kind)]
        if kind == "methods":  # Plain files, and not entries
            entries = [[file] for file in (store.root / kind).glob("*.json")]
        files = [file for entry in entries for file in entry]
        if kind in TRAINED:
            weights += [file for file in files if file.name == WEIGHTS]
            files = [file for file in files if file.name != WEIGHTS]
        found.append(Use(kind, len(entries), _size(files), FREED_BY.get(kind, "")))
    found.append(Use("weights", len(weights), _size(weights), "weights"))
    drafts = [folder for folder, _ in _drafts(store)]
    found.append(Use("scratch", len(drafts), sum(_size(folder.rglob("*")) for folder in drafts), "leftovers"))
    return [use for use in found if use.count]


def free(store: Store, wanted: set[str]) -> int:
    """Remove what the `wanted` choices name, and return its size in bytes. What a running job has locked stays."""
    if unknown := wanted.difference(CHOICES):
        raise InputError(f"There is no free={min(unknown)}. Choose one of {', '.join(CHOICES)}, or a list of them.")
    freed = 0
    for kind, choice in FREED_BY.items():
        if choice in wanted or "leftovers" in wanted:
            freed += _free_entries(store, kind, only_damaged=choice not in wanted)
    if "leftovers" in wanted:
        freed += _free_drafts(store)
    if "weights" in wanted:
        freed += sum(_free_weights(store, kind) for kind in TRAINED)
    return freed


def _free_entries(store: Store, kind: str, only_damaged: bool) -> int:
    freed = 0
    for folder, key in _entries(store, kind):
        with suppress(Timeout), store.lock(kind, key, wait=False):
            if only_damaged and store.get(kind, folder.name, quiet=True):
                continue
            freed += _size(own_files(folder))
            remove_entry(folder)
    return freed


def _free_drafts(store: Store) -> int:
    freed = 0
    for folder, name in _drafts(store):
        with suppress(Timeout), store.lock(name["kind"], name["key"], wait=False):
            freed += _size(folder.rglob("*"))
            shutil.rmtree(folder, ignore_errors=True)
    return freed


def _free_weights(store: Store, kind: str) -> int:
    freed = 0
    for folder, key in _entries(store, kind):
        with suppress(Timeout), store.lock(kind, key, wait=False):
            if folder / WEIGHTS in own_files(folder):
                freed += _size([folder / WEIGHTS])
                (folder / WEIGHTS).unlink()
    return freed


def _entries(store: Store, kind: str) -> Iterator[tuple[Path, str]]:
    """Each folder that has a manifest of ours, and the key of its lock. A link leads out of this store."""
    for folder in sorted((store.root / kind).glob("*")):
        name = ENTRY_NAME.fullmatch(folder.name)
        if name and not folder.is_symlink() and own_files(folder):
            yield folder, name["key"]


def _drafts(store: Store) -> Iterator[tuple[Path, re.Match]]:
    for folder in sorted((store.root / "scratch").glob("*")):
        if name := DRAFT_NAME.fullmatch(folder.name):
            yield folder, name


def _size(files: Iterable[Path]) -> int:
    size = 0
    for file in files:
        with suppress(FileNotFoundError):  # A running job replaces its checkpoints.
            size += file.lstat().st_size
    return size
