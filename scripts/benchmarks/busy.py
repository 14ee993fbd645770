"""Whole commands while other programs keep every core busy, beside the same commands held to one thread."""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager

import numpy as np
import pandas as pd

from benchmarks import library
from benchmarks.commands import timed
from easyfirst.limits import machines_cores

JOBS = {
    "train, in workers": ["train", "data=digits"],
    "train, with threads": ["train", "data=digits", "workers=0"],
    "audit of texts": ["audit", "data=text", "data.path=texts.csv"],
}


@contextmanager
def every_core_busy():
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(machines_cores())]
    try:
        yield
    finally:
        for other in others:
            other.kill()
            other.wait()


def run():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), every_core_busy():
        pd.DataFrame({"text": library.texts(10_000), "label": np.arange(10_000) % 20}).to_csv("texts.csv", index=False)
        for number, (name, job) in enumerate(JOBS.items()):
            alone = timed(*job, f"store=alone{number}", env=os.environ | {"OMP_NUM_THREADS": "1"})
            usual = timed(*job, f"store=usual{number}")
            print(f"{name:22} {usual:6.1f} s   one thread {alone:6.1f} s   {usual / alone:.2f} times", flush=True)
