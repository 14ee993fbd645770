import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, softmax
from torchmetrics.functional.classification import binary_calibration_error

from easyfirst.crowd import fine_tuning
from easyfirst.crowd.fine_tuning import LOSSES
from easyfirst.crowd.irt import Scale
from easyfirst.data import pairs
from easyfirst.data.dataset import Corpus
from easyfirst.models.nse import NSE
from easyfirst.report.crowds import BINS, ability_terms, calibration_terms
from easyfirst.statistics.folds import mean_interval
from easyfirst.store import Store
from easyfirst.study.cift import CrowdTrial
from easyfirst.training import fit, runs


def test_the_nse_has_the_papers_size():
    model = NSE(np.zeros((3, 300), np.float32), (2, 32), 3)
    assert sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad) == 3_395_899


def test_the_nse_follows_its_equations():
    vectors = np.random.default_rng(0).normal(size=(6, 4)).astype(np.float32)
    model = NSE(vectors, (2, 3), 3).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter *= 8  # Far enough from linear for a wrong equation to show
    w = {name: value.double().numpy() for name, value in model.state_dict().items()}

    def lstm(name, suffix, x, h, c):
        gates = w[f"{name}.weight_ih{suffix}"] @ x + w[f"{name}.weight_hh{suffix}"] @ h + w[f"{name}.bias_ih{suffix}"]
        i, f, g, o = np.split(gates, 4)
        c = expit(f) * c + expit(i) * np.tanh(g)
        return expit(o) * np.tanh(c), c

    def encode(tokens):
        memory, (o, read_cell, h, write_cell) = vectors[tokens], np.zeros((4, 4))
        for x in vectors[tokens]:
            o, read_cell = lstm("read", "_l0", x, o, read_cell)
            z = softmax(memory @ o)
            h, write_cell = lstm(
                "write", "", w["compose.weight"] @ np.r_[o, z @ memory] + w["compose.bias"], h, write_cell
            )
            memory = (1 - z[:, None]) * memory + z[:, None] * h
        return h

    u, v = encode([1, 2, 3]), encode([0, 5, 4])
    hidden = np.maximum(w["head.0.weight"] @ np.r_[u, v, u - v, u * v] + w["head.0.bias"], 0)
    logits = model(torch.tensor([[[1, 2, 3], [0, 5, 4]], [[1, 1, 1], [2, 2, 2]]]))[0].detach()
    np.testing.assert_allclose(logits, w["head.3.weight"] @ hidden + w["head.3.bias"], atol=1e-4)


def test_losses():
    logits, crowd = torch.tensor([[0.8, 0.2]]).log(), torch.tensor([[0.5, 0.5]])
    assert LOSSES["mse"](logits, crowd).item() == pytest.approx(0.09)
    assert LOSSES["soft"](logits, crowd).item() == pytest.approx(-np.log(0.4))
    assert LOSSES["cce"](logits, torch.tensor([1])).item() == pytest.approx(-np.log(0.2))


def test_calibration_terms_average_to_torchmetrics_error():
    rng = np.random.default_rng(0)
    confidence, right = rng.random(500), rng.random(500) < 0.6
    expected = binary_calibration_error(torch.tensor(confidence), torch.tensor(right).long(), n_bins=BINS)
    assert calibration_terms(confidence, right).mean() == pytest.approx(expected.item())


def test_one_more_item_right_is_no_certain_gain_in_ability():
    scale, before = Scale(np.ones(28), np.linspace(-2, 1, 28)), np.arange(28) % 3 > 0
    terms = [ability_terms(scale, right) for right in (before | (np.arange(28) == 0), before)]
    assert terms[1].mean() == pytest.approx(scale.abilities(before).mean[0])
    change = np.tile(terms[0] - terms[1], (5, 1))
    assert mean_interval(change)[0] < 0 < change.mean()


def test_snli_and_sick_share_one_order_of_labels(snli, sick, tmp_path):
    corpus = pairs.snli(str(tmp_path / "snli_1.0.zip"), tmp_path)
    assert corpus.table.select(["index", "label"])[:3].to_pydict() == {"index": [0, 2, 3], "label": [0, 1, 2]}
    (tmp_path / "semeval").mkdir()
    for split in ("train", "trial"):
        (tmp_path / f"semeval/SICK_{split}.txt").write_text("1\ta\tb\t1.0\tCONTRADICTION\n2\tc\td\t4.5\tNEUTRAL\n")
    for path, sizes in (sick, [100, 0, 20]), (tmp_path / "semeval", [2, 2]):
        other = pairs.sick(str(path), tmp_path)
        assert other.classes == corpus.classes and other.column("label")[:2].tolist() == [2, 1]
        assert np.bincount(other.column("split")).tolist() == sizes


def test_the_posters_sweep_shares_its_base_and_trains_on_no_evaluated_row(easyfirst, snli, lalor, sick, monkeypatch):
    trained, trials, start = [], [], CrowdTrial.__init__

    def spy(setup, members, full_title, *rest, **options):
        title = full_title.removesuffix(", seed 0")
        trained.append((len(trials) - (not title.endswith("vanilla")), title, members[0].rows))
        return fit.fit(setup, members, title, *rest, **options)

    monkeypatch.setattr(CrowdTrial, "__init__", lambda trial, *parts: trials.append(trial) or start(trial, *parts))
    for module in fine_tuning, runs:
        monkeypatch.setattr(module, "fit", spy)
    job = (
        "cift",
        "+sweep=poster",
        *snli,
        f"crowd.path={lalor}",
        f"sick.path={sick}",
        "seeds=[0]",
        "epochs=1",
        "tune.epochs=1",
    )
    easyfirst(*job, "data.subset=30,60", "crowd.held_out=5E,4C")

    for job_number, _, rows in trained:
        trial = trials[job_number]
        inputs = trial.study.data.corpus.column("hash")
        assert not set(inputs[rows]) & set(inputs[[*trial.crowd.evaluated, *trial.study.data.test]])
    sizes = [(title.split()[-1], len(rows)) for _, title, rows in trained]
    assert [size for name, size in sizes if name == "vanilla"] == [30, 60]
    assert dict(sizes[:8]) == {"vanilla": 30, "cce": 96, "mse": 96, "sick_100": 100, "sick_all": 120} | {
        f"{name}_again": 30 for name in ("none", "cce", "mse")
    }
    held_out = trials[0].study.data.corpus.column("id")[trials[0].crowd.evaluated]
    assert held_out.tolist() == [f"train{n}.jpg#0r1e" for n in range(90, 180, 3) if n not in (90, 153)]
    table = pd.read_csv("store/report/cift.csv")
    assert len(table) == 4 * 8 * 6 and table["value"].notna().all()
    assert dict(zip(table["arm"], table["control"], strict=True))["mse_again"] == "none_again"
    assert len(list(Path("store/report/figures").glob("lalor-*-sizes.svg"))) == 2


def test_a_corpus_without_the_pairs_gets_a_clear_error(easyfirst, lalor, sick):
    assert "lacks 180 of the 180 pairs" in easyfirst(
        "cift", "crowd=lalor", "data=sick", f"data.path={sick}", f"crowd.path={lalor}", fails=True
    )


def test_chaosnli_leaves_the_dev_set(easyfirst, snli, tmp_path, monkeypatch):
    votes = [{"uid": f"dev{n}.jpg#0r1{'enc'[n % 3]}", "label_count": [n, 100 - n, 0]} for n in range(12)]
    (tmp_path / "chaos.jsonl").write_text("\n".join(map(json.dumps, votes)))
    trials = []
    monkeypatch.setattr(CrowdTrial, "train", lambda trial, *_: trials.append(trial))
    job = "cift", "+experiment=chaosnli_mse", *snli, "crowd.path=chaos.jsonl", "sick.use=false", "epochs=1", "seeds=[0]"
    easyfirst(*job)
    data, crowd = trials[0].study.data, trials[0].crowd
    index = data.corpus.column("index")
    assert index[data.validation].tolist() == list(range(12, 30)) and "not scored" in data.notes[0]
    assert sorted(index[[*crowd.tuned, *crowd.evaluated]]) == list(range(12))
    assert crowd.tuned_counts[:, 0].tolist() == index[crowd.tuned].tolist()


def test_cifar10h_reuses_the_vanilla_run_and_checks_its_alignment(easyfirst, pictures):
    data = "data=image", f"data.path={pictures}", "epochs=1", "seeds=[0]"
    easyfirst("train", *data, "rates=[]")
    counts = np.repeat([[40, 10], [10, 40]], 6, axis=0)
    np.save("counts.npy", counts[::-1])
    job = "cift", "+experiment=cifar10h_mse", *data, "crowd.path=counts.npy"
    assert "official order" in easyfirst(*job, fails=True)
    np.save("counts.npy", counts)
    easyfirst(*job)
    arms = {arm.meta["arm"]: arm for arm in Store("store").entries("arms")}
    (base,) = Store("store").entries("runs")
    assert arms.keys() == {"none", "mse"} and len(arms["mse"].array("test")) == 6
    np.testing.assert_equal(arms["none"].weights(), base.weights())


def test_soft_targets_bring_a_model_nearer_a_users_crowd(easyfirst, reviews):
    rows = pd.read_csv(reviews)
    rows.assign(a=rows["label"], b=rows["label"], c="good", d="bad").to_csv(reviews, index=False)
    job = "cift", "crowd=table", "crowd.columns=[a,b,c,d]", "data=text", f"data.path={reviews}"
    easyfirst(*job, "epochs=10", "optimizer.lr=0.01", "tune.epochs=30", "recipe=paper")
    loss = pd.read_csv("store/report/cift.csv").query("metric == 'cross_entropy'").set_index("arm")
    assert loss["value"]["soft"] == pytest.approx(-(0.75 * np.log(0.75) + 0.25 * np.log(0.25)), abs=0.05)
    assert loss["verdict"]["soft"] == "helps" and loss["value"]["cce"] > 2 * loss["value"]["soft"]


def test_pairs_train_with_a_curriculum(easyfirst, snli):
    easyfirst(
        "train", "+experiment=snli_sl_short_pcl", *snli, "epochs=6", "seeds=[0]", "optimizer.lr=0.02", "batch_size=16"
    )
    assert max(Store("store").entries("runs")[0].meta["history"]["test_accuracy"]) == 100
    assert Corpus.open(Store("store").entries("data")[0]).column("second")[0] == "so entailment"
    assert set(Store("store").entries("difficulties")[0].array("difficulty")) == {5}
