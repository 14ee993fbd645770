"""The store job: what a store holds, and freeing its space. No run or difficulty is ever removed."""

import re
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd
from filelock import Timeout
from omegaconf import DictConfig, ListConfig
from rich.filesize import decimal

from easyfirst.digests import MARKER
from easyfirst.messages import InputError, say
from easyfirst.study.results import load_studies
from easyfirst.report.terminal import print_table
from easyfirst.store import Store

FREED_BY = {  # Each kind of entry, and the choice of `free` that removes it
    **dict.fromkeys(["runs", "arms", "difficulties", "pilots", "labels"], ""),
    **dict.fromkeys(["data", "words", "inputs", "crowds"], "caches"),
    **{"scorers": "scorers", "checkpoints": "checkpoints", "scratch": "leftovers"},
}
ENTRY = re.compile(r"(?:(?P<guard>[a-z]+)-)?(?P<key>[0-9a-f]{32})(-\w+)?")  # Nothing else in the folder is ours.


def main(cfg: DictConfig) -> None:
    store, choices = Store(str(cfg.store)), set(FREED_BY.values()) - {""}
    wanted = set(map(str, cfg.free)) if isinstance(cfg.free, ListConfig) else {str(cfg.free)}
    if not (store.root / MARKER).exists():
        raise InputError(f"{store.root} is no store. Name one with store=DIR.")
    if wanted - choices:
        raise InputError(f"free={cfg.free} must be one of {', '.join(sorted(choices))}, or a list of them.")
    if wanted:
        say(f"Freed {decimal(sum(_free(store, kind, wanted) for kind in FREED_BY))}.")
    _list(store)


def _list(store: Store) -> None:
    runs = [
        (study.name, method.name, ", ".join(map(str, method.scores)))
        for study in load_studies(store)
        for method in sorted(study.methods, key=lambda method: method.name)
    ]
    if runs:
        print_table("Finished runs", pd.DataFrame(runs, columns=["data", "method", "seeds"]))
    for meta in (run.meta for run in store.entries("runs") if run.meta["diverged"]):
        say(f"Diverged: {meta['names']['data']} {meta['names']['method']}, seed {meta['seed']}")
    if rankings := Counter(entry.meta["name"] for entry in store.entries("difficulties")):
        say("Difficulties: " + ", ".join(f"{name} ({count})" for name, count in sorted(rankings.items())))
    sizes = {kind: [_size(folder) for folder in _folders(store, kind)] for kind in FREED_BY}
    kinds = [(kind, f"{len(each):,}", decimal(sum(each)), FREED_BY[kind]) for kind, each in sizes.items() if each]
    title = (
        f"{store.root}: {decimal(_size(store.root))}; {decimal(shutil.disk_usage(store.root).free)} free on its disk"
    )
    print_table(title, pd.DataFrame(kinds, columns=["kind", "entries", "size", "removed by free="]))


def _free(store: Store, kind: str, wanted: set[str]) -> int:
    """Damaged entries are leftovers too. Whatever a running job has locked stays."""
    freed, every = 0, FREED_BY[kind] in wanted
    for folder, name in _folders(store, kind).items() if every or "leftovers" in wanted else ():
        with suppress(Timeout), store.lock(name["guard"] or kind, name["key"], wait=False):
            if every or not store.get(kind, folder.name, quiet=True):
                freed += _size(folder)
                shutil.rmtree(folder, ignore_errors=True)
    return freed


def _folders(store: Store, kind: str) -> dict[Path, re.Match]:
    return {folder: name for folder in (store.root / kind).glob("*") if (name := ENTRY.fullmatch(folder.name))}


def _size(folder: Path) -> int:
    size = 0
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):  # A running job replaces its checkpoints.
            size += file.lstat().st_size
    return size
