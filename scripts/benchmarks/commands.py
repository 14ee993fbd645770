"""Whole commands, from the start of the process to its end."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import library, models
from easyfirst.store import Store

SWEEP_JOBS = 18


def timed(*arguments, fails=False, quiet=True):
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "easyfirst", *arguments], capture_output=quiet, text=True)
    if bool(done.returncode) != fails:
        sys.exit(f"easyfirst {' '.join(arguments)} ended with status {done.returncode}.\n{done.stderr or ''}")
    return time.perf_counter() - started


def show(what, seconds, remark=""):
    print(f"{what:48} {seconds:6.2f} s   {remark}", flush=True)


def starts(folder):
    show("--help", timed("train", "--help"))
    show("a misspelt name", timed("train", "ranking=ecvsst", fails=True))
    for rows in 20_000, 200_000:
        file = folder / f"{rows}.csv"
        pd.DataFrame({"text": library.texts(rows), "label": np.arange(rows) % 2}).to_csv(file, index=False)
        job = (
            "train",
            "data=text",
            f"data.path={file}",
            "ranking=ug",
            "epochs=1",
            "seeds=[0]",
            f"store={folder / 'text'}",
        )
        for state in "cold", "finished":
            show(f"one epoch on a CSV of {rows:,} rows, {state}", timed(*job))


def sweep(folder):
    """The paper's 18 pairs on digits. Stock's time is its rate for the same rows, with no start-up at all."""
    store = f"store={folder / 'sweep'}"
    job = "train", "data=digits", "epochs=3", store
    whole, rerun, one = timed(*job, "+sweep=image"), timed(*job, "+sweep=image"), timed(*job)
    entries = [entry for kind in ("scorers", "runs") for entry in Store(folder / "sweep").entries(kind)]
    with models.fresh_process() as pool:
        rates = {
            name: pool.submit(models.rows_per_second, model, 50_000, False).result()
            for name, model in models.DIGITS.items()
        }
    stock = sum(_rows_trained(entry) / rates[f"digits {_network(entry)}"] for entry in entries)
    show(
        f"{SWEEP_JOBS} pairs x 5 seeds on digits, from an empty store",
        whole,
        f"stock {stock:.0f} s   {stock / whole:.1f}x",
    )
    show("the same again, finished", rerun)
    show("between two of its jobs", (rerun - one) / (SWEEP_JOBS - 1))
    show("its report", timed("report", store))


def _rows_trained(entry):
    if "history" in entry.meta:
        return sum(entry.meta["history"]["rows"])
    return len(entry.array("losses")) * entry.meta["settings"]["epochs"]


def _network(entry):
    return entry.meta["settings"]["model"]["_target_"].rpartition(".")[2].lower()


def run():
    with tempfile.TemporaryDirectory() as folder:
        starts(Path(folder))
        sweep(Path(folder))
