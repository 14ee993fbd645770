"""The report of a store of many studies. Each command is timed from the start of its process to its end.

Two studies are trained, briefly: one of pictures and one of texts. The rest are copies of them, under other settings
and with other errors.
"""

import copy
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.audit import made_up_texts
from benchmarks.commands import show, timed
from easyfirst.digests import digest
from easyfirst.store import Store

STUDIES = 29
TRAIN_ROWS, TEST_ROWS, CLASSES = 500, 3_000, 10
METHODS = "RANKING_gcl,RANKING_pcl,RANKING_gcl_sawtooth,RANKING_pcl_sawtooth,RANKING_gcl_hard_first,random_gcl"
COMPARE = "compare", "epochs=2", "seeds=[0,1,2,3,4]", "ranking=data_map", f"methods=[{METHODS}]"  # 9 with controls
PICTURES = "data=image", "data.path=pictures", "data.size=8"
TEXTS = "data=text", "data.path=texts"


def write_data():
    rng = np.random.default_rng(0)
    patterns = rng.integers(128, size=(CLASSES, 8, 8, 3))
    for split, rows in ("train", TRAIN_ROWS), ("test", TEST_ROWS):
        for row in range(rows):
            folder = Path("pictures", split, str(row % CLASSES))
            folder.mkdir(parents=True, exist_ok=True)
            pixels = patterns[row % CLASSES] + rng.integers(128, size=(8, 8, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{row}.png")

    texts, labels = made_up_texts(4 * TRAIN_ROWS + TEST_ROWS)
    table = pd.DataFrame({"text": texts, "label": labels})
    Path("texts").mkdir()
    table[TEST_ROWS:].to_csv("texts/train.csv", index=False)
    table[:TEST_ROWS].to_csv("texts/test.csv", index=False)


def copy_study(store, runs, number):
    """As if it had been trained at another learning rate. Its test rows are shuffled, so that its figures differ."""
    order = np.random.default_rng(number).permutation(len(runs[0].array("labels")))
    for run in runs:
        meta = copy.deepcopy(run.meta)
        listing, study = meta["listing"], meta["listing"]["study"]
        listing["runs"] = digest(listing["runs"], number)
        study["key"] = digest(study["key"], number)
        study["settings"]["optimizer"]["lr"] = number / 7_000
        parts = {name: run.array(name)[order] for name in ("labels", "outputs", "predictions", "scores")}
        store.put("runs", [digest(run.key, number)], [(meta, parts)])


def fill_store():
    """Returns the number of runs."""
    store = Store("store")
    timed(*COMPARE, *TEXTS)
    of_texts = store.entries("runs")
    shutil.rmtree("store/report")
    show("the first report of one study", timed("report"))
    timed(*COMPARE, *PICTURES)
    of_pictures = [run for run in store.entries("runs") if run not in of_texts]
    for number in range(2, STUDIES):
        copy_study(store, of_texts if number % 2 else of_pictures, number)
    return len(store.entries("runs"))


def run():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_data()
        runs = fill_store()
        show(f"the first report of {STUDIES} studies, of {runs:,} runs", timed("report"))
        show("that report, when nothing has changed", timed("report"))
        show("a finished compare in that store, on pictures", timed(*COMPARE, *PICTURES))
        show("a finished compare in that store, on texts", timed(*COMPARE, *TEXTS))
