import numpy as np
import pytest

from easyfirst.ranking.cells import nonzero


def test_the_label_is_a_parity_and_only_training_rows_are_easy(study):
    data = study("data=parity", "data.rows=2000").data
    bits = data.corpus.cells.to_pandas().to_numpy().astype(bool)
    assert (data.labels == np.logical_xor.reduce(bits[:, :7], axis=1)).all()
    assert (nonzero(data) == 1 + bits[data.train].sum(axis=1)).all() and (nonzero(data) < 9).sum() == 100
    assert bits[data.test].mean() == pytest.approx(0.5, abs=0.01) and bits[data.test].sum(axis=1).min() > 9
