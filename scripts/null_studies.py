"""How often does a study claim a difference between real runs of one and the same method?

It trains vanilla under many seeds, and deals the runs out at random to a baseline and six "methods", again and again.

python scripts/null_studies.py epochs=3 data.subset=500
"""

import subprocess
import sys
import tempfile

import numpy as np

from easyfirst.statistics.judging import judge
from easyfirst.statistics.looks import LOOKS
from easyfirst.store import Store

RUNS, ARMS, STUDIES = 100, 7, 2000


def makes_a_claim(runs, seeds, looks, rng):
    dealt = runs[rng.permutation(len(runs))[: ARMS * seeds]].reshape(ARMS, seeds, -1)
    scores = {str(arm): dict(enumerate(table)) for arm, table in enumerate(dealt)}
    pairs = [(str(arm), "0") for arm in range(1, ARMS)]
    return any(each.confirmed for each in judge(scores, pairs, step=100, margin=1, looks=looks).values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store:
        settings = [f"seeds={list(range(RUNS))}", f"store={store}", "logger=none", *sys.argv[1:]]
        subprocess.run([sys.executable, "-m", "easyfirst", "train", *settings], check=True)
        runs = np.array([run.array("scores") for run in Store(store).entries("runs")])
    rng = np.random.default_rng(0)
    for name, seeds, looks in ("3 seeds", 3, ()), ("5 seeds", 5, ()), ("10 seeds", 10, ()), ("auto", LOOKS[-1], LOOKS):
        claims = np.mean([makes_a_claim(runs, seeds, looks, rng) for _ in range(STUDIES)])
        print(f"{name}: {claims:.1%} of {STUDIES:,} studies make a claim", flush=True)
