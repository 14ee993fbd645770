"""A few seeded studies of each kind give the rows, scores and sentences in pinned.json.

After a change that is meant to move them, write that file again: python tests/study/test_pinned.py
"""

import json
import re
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from torch import nn

import easyfirst
from easyfirst.digests import digest
from easyfirst.training.datamodule import TrainingData

pytestmark = pytest.mark.slow

FILE = Path(__file__).with_name("pinned.json")
rng = np.random.default_rng(0)
X = rng.normal(size=(360, 3))
CLASSES = np.where(rng.random(360) < 0.15, rng.integers(0, 3, 360), X.argmax(axis=1))
NUMBERS = X @ [1, 2, 0] + rng.normal(0, 0.3, 360)
DIFFICULTY = 0.1 + rng.random(200)


def compared(methods, labels=CLASSES, outputs=3, **settings):
    settings = {"epochs": 4, "lr": 0.1, "batch_size": 32, "seeds": [0, 1], "workers": 0, "device": "cpu"} | settings
    rows = (X[:200], labels[:200]), (X[200:], labels[200:])
    return easyfirst.compare(lambda: nn.Linear(3, outputs), *rows, methods=methods, **settings)


def paced(algorithm, pacing, **settings):
    return {"mine": {"ranking": DIFFICULTY, "algorithm": algorithm, "pacing": pacing, **settings}}


def mean_of_last_rows(stream, seed):
    return np.abs(np.linspace(0.9, 1.1, 50) - DIFFICULTY[list(stream)[-20:]].mean())


STUDIES = {
    "staircase": lambda: compared(paced("pcl", "staircase"), schedule="constant"),
    "cycles": lambda: compared(paced("gcl", "cyclical", hard_first=True, clip=1.0)),
    "by step": lambda: compared(paced("gcl", "linear"), epochs=2),
    "scored": lambda: compared(["data_map_gcl_sawtooth", "cvst_pcl_15_updates"], controls=False),
    "dynamic": lambda: compared(["dihcl", "self_paced_gcl"], epochs=5, seeds=[0]),
    "pruned": lambda: compared({"mine": {"selection": "ccs", "ranking": DIFFICULTY, "keep": 0.5}}),
    "weighed": lambda: compared(["infobatch"]),
    "cleaned": lambda: compared(["drop_flagged", "soften_flagged"]),
    "regression": lambda: compared(["el2n_hardest_keep_30"], NUMBERS, 1, rates=[0.01, 0.1], lr=None, controls=False),
    "several labels": lambda: compared({"short": {"epochs": 1}}, (X > 0.5).astype(int), validation=0),
    "added seeds": lambda: compared({"faster": {"lr": 0.1}, **paced("gcl", "root")}, lr=0.003, seeds="auto"),
    "own runs": lambda: easyfirst.compare_runs(mean_of_last_rows, DIFFICULTY, higher_is_better=False),
}


def outcome(name):
    """`rows` has a hash of each distinct epoch that any model trained on."""
    epochs, batches_of = set(), TrainingData._training_batches

    def watched(data):
        epochs.update(digest(member.rows[member.sampler.indices()].tolist())[:8] for member in data.members)
        return batches_of(data)

    with patch.object(TrainingData, "_training_batches", watched):
        result = STUDIES[name]()
    table = result.table.set_index("method")
    return {
        "rows": " ".join(sorted(epochs)),
        "scores": table["value"].round(3).to_dict(),
        "verdicts": table["verdict"].to_dict(),
        "updates": table["updates"].dropna().to_dict(),
        "sentences": [re.sub(r"[\d.,]+ (seconds?|s\b)", "some seconds", each) for each in result.sentences],
    }


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_gives_what_is_pinned(name):
    assert outcome(name) == json.loads(FILE.read_text("utf-8"))[name]


if __name__ == "__main__":
    FILE.write_text(json.dumps({name: outcome(name) for name in STUDIES}, indent=1, ensure_ascii=False) + "\n", "utf-8")
