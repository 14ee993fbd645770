"""Whole commands, from the start of the process to its end."""

import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks import library, models
from easyfirst.store import Store

SWEEP_JOBS, PICTURES = 18, 50_000
JOBS = {  # One of each kind that trains
    "vanilla": ("train",),
    "ecvst": ("score", "ranking=ecvst"),
    "tl": ("score", "ranking=tl"),
    "data_map": ("score", "ranking=data_map"),
    "irt": ("score", "ranking=irt", "ranking.members=2"),
    "self_paced": ("train", "+method=self_paced_pcl", "seeds=[0,1]"),
}


def python(*arguments, fails=False, quiet=True, env=None):
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], capture_output=quiet, text=True, env=env)
    if bool(done.returncode) != fails:
        sys.exit(f"python {' '.join(arguments)} ended with status {done.returncode}.\n{done.stderr or ''}")
    return time.perf_counter() - started


def timed(*arguments, **options):
    return python("-m", "easyfirst", *arguments, **options)


def show(what, seconds, stock=None):
    beside = f"   stock {stock:6.1f} s   {stock / seconds:4.1f}x" if stock else ""
    print(f"{what:52} {seconds:6.2f} s{beside}", flush=True)


def beside_stock(what, job, store, data):
    """Stock's time is its imports, and its rates for the rows that the job trained on and predicted."""
    before = {entry.key for entry in _models(store)}
    seconds, stock = timed(*job, f"store={store}"), _stock_imports()
    for entry in _models(store):
        network = entry.meta["settings"]["model"]["_target_"].rpartition(".")[2].lower()
        stock += 0 if entry.key in before else np.dot(_rows(entry), _stock_seconds(data + network))
    show(what, seconds, stock)


def _models(store):
    return [entry for kind in ("scorers", "runs") for entry in Store(store).entries(kind)]


def _rows(entry):
    """Trained on, and predicted."""
    epochs = entry.meta["settings"]["epochs"]
    if "losses" in entry:
        rows = len(entry.array("losses"))
        return rows * epochs, rows * (epochs if "answers" in entry else "dynamics" not in entry)
    sizes, revised = entry.meta["data"]["rows"], "dynamic" in entry.meta["method"]
    return sum(entry.meta["history"]["rows"]), epochs * (sizes["validation"] + sizes["test"] + revised * sizes["train"])


@cache
def _stock_imports():
    return python("-c", "import pytorch_lightning")


@cache
def _stock_seconds(name):
    with models.fresh_process() as pool:
        return pool.submit(models.stock_seconds, (models.MODELS | models.DIGITS)[name]).result()


def starts():
    show("--help", timed("train", "--help"))
    show("a misspelt name", timed("train", "ranking=ecvsst", fails=True))
    for rows in 20_000, 200_000:
        pd.DataFrame({"text": library.texts(rows), "label": np.arange(rows) % 2}).to_csv("texts.csv", index=False)
        job = "train", "data=text", "data.path=texts.csv", "model=bag", "ranking=ug", "epochs=1", "seeds=[0]"
        for state in "cold", "finished":
            show(f"one epoch on a CSV of {rows:,} rows, {state}", timed(*job))


def pictures():
    for row, pixels in enumerate(library.RNG.integers(256, size=(PICTURES, 32, 32, 3), dtype=np.uint8)):
        (folder := Path("pictures", str(row % models.CLASSES))).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{row}.png")
    data = "data=image", "data.path=pictures", "data.validation=0", "epochs=1"
    for state in "cold", "warm":
        show(f"reading {PICTURES:,} image files, {state}", timed("score", *data, "ranking=uniform", "store=images"))
    for rows in 1_500, 15_000:
        sizes = f"data.subset={rows}", f"data.test={rows / 5 / PICTURES}"
        for name, job in JOBS.items():
            beside_stock(f"{name}, one epoch on {rows:,} of them", (*job, *data, *sizes), "images", "")
    brief = "train", *data, "data.subset=20", "data.test=0.001", "store=images"
    timed(*brief, "+sweep=image")
    finished(brief, "them")


def sweep():
    job = "train", "data=digits", "+sweep=image"
    beside_stock(f"{SWEEP_JOBS} pairs x 5 seeds on digits, from an empty store", job, "serial", "digits ")
    if find_spec("hydra_plugins") and find_spec("hydra_plugins.hydra_joblib_launcher"):
        beside_stock("the same with +launcher=joblib", (*job, "+launcher=joblib"), "parallel", "digits ")
    finished(("train", "data=digits", "store=serial"), "digits")


def finished(job, data):
    """`job` ends with its store, which holds the whole sweep."""
    whole, one = timed(*job, "+sweep=image"), timed(*job)
    show(f"a finished sweep on {data}", whole)
    show("between two of its jobs", (whole - one) / (SWEEP_JOBS - 1))
    show("its store's report", timed("report", job[-1]))


def run():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        starts()
        pictures()
        sweep()
