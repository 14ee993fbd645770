"""Rankings from training dynamics, against values worked out by hand."""

from pathlib import Path

import numpy as np
import pytest
import torch

from easyfirst.ranking.dynamics import Dynamics, aum, data_map, el2n, first_learned, forgetting
from easyfirst.ranking.scorer import ScorerModule
from easyfirst.store import Store
from easyfirst.tasks import Classification

observe = Classification(["a", "b"]).observe

# [row, epoch]: the true class's probability, of two
SURE = np.array([[0.9, 0.9, 0.9, 0.9], [0.2, 0.6, 0.4, 0.8], [0.6, 0.3, 0.7, 0.2], [0.1, 0.2, 0.1, 0.2]])


def record(*members):
    sure = torch.tensor(np.array(members)).transpose(1, 2)
    return Dynamics(*observe(torch.stack([1 - sure, sure], -1).log(), torch.ones(sure.shape, dtype=int)).numpy())


def test_one_observation():
    error_chance, margin, error = observe(torch.tensor([0.5, 0.3, 0.2]).log() + 7, torch.tensor(1)).tolist()
    assert (error_chance, margin, error) == pytest.approx(
        (0.7, np.log(0.3 / 0.5), np.sqrt(0.25 + 0.49 + 0.04)), abs=1e-6
    )


@pytest.mark.parametrize(
    ("ranking", "expected"),
    [
        (lambda dynamics: el2n(dynamics, at=0.25), np.sqrt(2) * np.array([0.1, 0.4, 0.7, 0.8])),
        (forgetting, [0, 1, 2, 4]),
        (first_learned, [1, 4, 5, 5]),
        (aum, -np.log([9**4, 1 / 4 * 3 / 2 * 2 / 3 * 4, 3 / 2 * 3 / 7 * 7 / 3 / 4, 1 / 36**2]) / 4),
        (data_map, [0.1, 0.5, 0.55, 0.85]),
        (lambda dynamics: data_map(dynamics, "variability"), [0, 0.05**0.5, 0.0425**0.5, 0.05]),
    ],
)
def test_each_ranking_follows_its_formula_and_averages_its_members(ranking, expected):
    np.testing.assert_allclose(ranking(record(SURE)), expected, atol=2e-7)
    np.testing.assert_allclose(ranking(record(SURE, SURE[::-1])), np.add(expected, expected[::-1]) / 2, atol=2e-7)


def test_the_record_holds_each_rows_own_step_and_every_ranking_shares_it(easyfirst, pictures, monkeypatch):
    margins, step = {}, ScorerModule.training_step

    def spy(module, batch, index):
        result = step(module, batch, index)
        for image, label, logits in zip(*batch, result["outputs"], strict=True):
            pixels = (255 * image.movedim(0, -1)).round().byte().numpy()
            margins.setdefault(pixels.tobytes(), []).append((logits[label] - logits[1 - label]).item())
        return result

    monkeypatch.setattr(ScorerModule, "training_step", spy)
    data = "data=image", f"data.path={pictures}", "epochs=6", "batch_size=16"
    easyfirst("score", "-m", *data, "ranking=el2n,forgetting,data_map,first_learned,aum", "out=rows.csv")
    store, rows = Store("store"), np.genfromtxt("rows.csv", delimiter=",", skip_header=1)
    images = store.entries("data")[0].array("images")[rows[:, 0].astype(int)]
    assert len(store.entries("scorers")) == 3 and len(store.entries("difficulties")) == 5
    np.testing.assert_allclose(rows[:, 2], [-np.mean(margins[image.tobytes()]) for image in images], atol=1e-6)

    easyfirst("compare", *data, "seeds=[0]", "methods=[aum_gcl,dihcl,self_paced_pcl]")
    assert 'alt="Data map"' in Path("store/report/index.html").read_text()
