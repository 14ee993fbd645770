"""Compare training recipes on the validation rows of some data. No test row is looked at.

python scripts/choose_recipe.py data=text data.path=reviews.csv epochs=9 seeds=[0,1]
"""

import subprocess
import sys
import tempfile

import pandas as pd

from easyfirst.store import Store

SWEEP = ["-m", "schedule=constant,cosine", "average=false,true", "logger=none"]


def describe(run):
    settings = run.meta["settings"]
    augment = settings["augment"] and f"shift {settings['augment']['shift']}, flip {settings['augment']['flip']}"
    return {
        "rate": settings["optimizer"]["lr"],
        "augment": augment or "none",
        "schedule": "cosine" if settings["schedule"] else "constant",
        "average": settings["average"],
        "validation accuracy": max(run.meta["history"]["validation_accuracy"]),
    }


if __name__ == "__main__":
    given = {setting.partition("=")[0] for setting in sys.argv[1:]}
    sweep = [setting for setting in SWEEP if setting.partition("=")[0] not in given]
    with tempfile.TemporaryDirectory() as store:
        job = [sys.executable, "-m", "easyfirst", "train", *sweep, *sys.argv[1:], f"store={store}"]
        subprocess.run(job, check=True, stdout=subprocess.DEVNULL)
        runs = pd.DataFrame(map(describe, Store(store).entries("runs")))
    print(runs.groupby(["rate", "augment", "schedule", "average"]).mean().round(2).to_string())
