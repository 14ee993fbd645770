"""A small made-up corpus and crowds, in the layouts of the real releases."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from easyfirst.data.pairs import CLASSES


def pair(split, number):
    label = CLASSES[number % 3]
    ids = {"pairID": f"{split}{number}.jpg#0r1{label[0]}", "gold_label": label}
    return ids | {"sentence1": f"premise {split} {number}", "sentence2": f"so {label}"}


@pytest.fixture
def snli(tmp_path):
    splits = {
        split: [pair(split, n) for n in range(size)] for split, size in [("train", 240), ("dev", 30), ("test", 12)]
    }
    splits["train"].insert(1, pair("odd", 0) | {"gold_label": "-"})
    splits["train"] += [splits[split][0] | {"pairID": f"copy of {split}"} for split in splits]
    with zipfile.ZipFile(tmp_path / "snli_1.0.zip", "w") as archive:
        for split, rows in splits.items():
            archive.writestr(f"snli_1.0/snli_1.0_{split}.jsonl", "\n".join(map(json.dumps, rows)))
            archive.writestr(f"snli_1.0/snli_1.0_{split}.txt", "the same pairs, in another form")
    words = ["premise", "so", *CLASSES]
    (tmp_path / "glove.txt").write_text(
        "".join(f"{w} {' '.join(map(str, v))}\n" for w, v in zip(words, np.eye(5), strict=True))
    )
    return f"data.path={tmp_path / 'snli_1.0.zip'}", f"glove.path={tmp_path / 'glove.txt'}", "model.encoder.length=3"


@pytest.fixture
def lalor(tmp_path):
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(tmp_path / "lalor.zip", "w") as archive:
        for group, numbers in (4, range(90)), (5, range(90, 180)):
            pairs = pd.DataFrame([pair("train", number) for number in numbers])
            right = rng.random((60, 90)) < expit(rng.normal(1, 1, (60, 1)) + rng.normal(size=90))
            votes = np.array(list("enc"))[(np.array(numbers) + ~right) % 3]
            archive.writestr(
                f"irt_file_{group}.csv", pd.DataFrame(votes, columns=pairs["pairID"]).to_csv(index_label="userid")
            )
            archive.writestr(
                f"group_{group}.txt", pairs[["pairID", "gold_label"]].to_csv(sep=" ", header=False, index=False)
            )
    return tmp_path / "lalor.zip"


@pytest.fixture
def sick(tmp_path):
    lines = [
        f'{n}\tsick {n}\t"so\t3.0\t{CLASSES[::-1][n % 3].upper()}\tx\t{("TRAIN", "TEST")[n // 100]}' for n in range(120)
    ]
    header = "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_label\tentailment_AB\tSemEval_set"
    with zipfile.ZipFile(tmp_path / "SICK.zip", "w") as archive:
        archive.writestr("SICK.txt", "\n".join([header, *lines]))
        archive.writestr("readme.txt", "words")
    return tmp_path / "SICK.zip"
