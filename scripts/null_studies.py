"""How often does a study claim a difference between real runs of one and the same method?

It trains vanilla under many seeds, and deals the runs out at random to a baseline and six "methods", again and again.

python scripts/null_studies.py epochs=3 data.subset=500
python scripts/null_studies.py epochs=3 data.subset=500 folds=5
"""

import subprocess
import sys
import tempfile

import numpy as np

from easyfirst.results.studies import load_studies
from easyfirst.statistics.judging import judge
from easyfirst.statistics.looks import seed_stages
from easyfirst.store import Store

RUNS, ARMS, STUDIES = 100, 7, 2000


def makes_a_claim(study, seeds, looks, rng):
    """Each run is dealt to a seed of its own fold."""
    decks = [list(rng.permutation(table)) for table in study.folds.tables(study.methods[0].finished).values()]
    scores = {str(arm): {seed: decks[seed % len(decks)].pop() for seed in range(seeds)} for arm in range(ARMS)}
    pairs = [(str(arm), "0") for arm in range(1, ARMS)]
    found = judge(scores, pairs, step=100, margin=1, looks=looks, groups=study.groups, folds=study.facts.folds)
    return any(each.confirmed for each in found.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store:
        settings = [f"seeds={list(range(RUNS))}", "methods=[]", f"store={store}", "logger=none", *sys.argv[1:]]
        subprocess.run([sys.executable, "-m", "easyfirst", "compare", *settings], check=True)
        (study,) = load_studies(Store(store))
    rng = np.random.default_rng(0)
    plans = {f"{seeds} seeds": (seeds, ()) for seeds in (3, 5, 10) if seeds % len(study.folds) == 0}
    looks, _ = seed_stages("auto", len(study.folds))
    for name, plan in (plans | {"auto": (looks[-1], looks)}).items():
        claims = np.mean([makes_a_claim(study, *plan, rng) for _ in range(STUDIES)])
        print(f"{name}: {claims:.1%} of {STUDIES:,} studies make a claim", flush=True)
