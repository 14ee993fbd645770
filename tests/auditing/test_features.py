import numpy as np
import pandas as pd
import pytest
import torch

from easyfirst.api.audit import corpus_from, study_of
from easyfirst.store import Store
from easyfirst.store.keys import Keys
from easyfirst.study.arrays import GivenInputs, corpus_of, read_split
from easyfirst.study.auditing import features_of

RNG = np.random.default_rng(0)
INPUTS = {
    "many words": [" ".join(f"w{word}" for word in RNG.integers(600, size=30)) for _ in range(100)],
    "few words": [f"film {row % 7}" for row in range(100)],
    "table": pd.DataFrame({"size": RNG.normal(size=100), "town": RNG.choice(["Ayr", "Rye"], 100)}),
    "pictures": RNG.integers(256, size=(100, 4, 4, 3), dtype=np.uint8),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_features_rest_on_no_label_and_no_other_row(kind, tmp_path):
    def features(count, labels, store):
        corpus = corpus_from(INPUTS[kind][:count], labels, ["a", "b"], None, has_scores=False)
        return features_of(study_of(corpus, Keys(Store(tmp_path / store)), "cpu"), np.arange(60))

    found = features(100, np.arange(100) % 2, "one")
    assert found.dtype == np.float32 and len(found) == 60 and found.shape[1] <= 256 and found.std() > 0
    assert np.array_equal(found, features(60, np.arange(60) // 30, "other"))


def test_the_features_of_arrays_are_their_values(tmp_path):
    inputs, labels = torch.randn(20, 2, 3), np.arange(20) % 2
    given = read_split((inputs, labels), "train")
    study = study_of(corpus_of({"train": given}, labels, [0, 1], False), Keys(Store(tmp_path)), "cpu")
    study.inputs = GivenInputs(given, study.data.train)
    assert np.array_equal(features_of(study, np.array([7, 2])), inputs[[7, 2]].flatten(1))
