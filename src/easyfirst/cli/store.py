"""The store job: what a store holds, and freeing its space. No result is ever removed."""

import shutil
from collections import Counter

import pandas as pd
from omegaconf import DictConfig, ListConfig
from rich.filesize import decimal

from easyfirst.digests import MARKER
from easyfirst.messages import InputError, say
from easyfirst.report.terminal import print_table
from easyfirst.results.studies import load_studies
from easyfirst.store import Store, cleanup


def main(cfg: DictConfig) -> None:
    store = Store(str(cfg.store))
    wanted = set(map(str, cfg.free)) if isinstance(cfg.free, ListConfig) else {str(cfg.free)}
    if not (store.root / MARKER).exists():
        raise InputError(f"{store.root} is no store. Name one with store=DIR.")
    if wanted:
        say(f"Freed {decimal(cleanup.free(store, wanted))}.")
    _list_results(store)
    _list_sizes(store)


def _list_results(store: Store) -> None:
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


def _list_sizes(store: Store) -> None:
    uses = cleanup.uses(store)
    total, room = sum(use.size for use in uses), shutil.disk_usage(store.root).free
    rows = [(use.kind, f"{use.count:,}", decimal(use.size), use.freed_by) for use in uses]
    table = pd.DataFrame(rows, columns=["kind", "entries", "size", "removed by free="])
    print_table(f"{store.root}: {decimal(total)}; {decimal(room)} free on its disk", table)
