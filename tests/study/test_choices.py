"""Parts of the user's own, what they may ask for, and methods that clean, prune and pace in turn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors
from torch import nn
from torch.nn import functional

import easyfirst as library
from easyfirst.cli import build
from easyfirst.curriculum.cleaning import Cleaned
from easyfirst.messages import InputError
from easyfirst.store import Store
from easyfirst.study.plan import choose_rows
from easyfirst.training.module import TrainingModule

rng = np.random.default_rng(0)
TRUTH = np.arange(500) % 2
X = np.column_stack([4 * TRUTH - 2 + rng.normal(0, 0.4, 500), np.arange(500) / 500]).astype(np.float32)
IS_WRONG = (np.arange(500) < 200) & (np.arange(500) % 7 == 0)
LABELS = TRUTH ^ IS_WRONG


def k_center(features, count, rng):
    chosen = [rng.integers(len(features))]
    nearest = np.full(len(features), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, pairwise_distances(features, features[chosen[-1:]])[:, 0])
        nearest[chosen] = -1
        chosen.append(nearest.argmax())
    return chosen


def neighbours(features, labels):
    near = NearestNeighbors(n_neighbors=9).fit(features).kneighbors(return_distance=False)
    return Cleaned(np.arange(len(labels)), labels=[np.bincount(own).argmax() for own in labels[near]])


@pytest.fixture
def compared():
    """Gives the table, and for each epoch of the last method's last seed: each row that it saw, and its target."""
    runs = []

    class Watched(TrainingModule):
        def on_train_start(self):
            runs.append([])

        def on_train_epoch_start(self):
            runs[-1].append({})

        def training_step(self, batch, batch_index):
            runs[-1][-1].update(zip((batch[0][:, 1] * 500).round().int().tolist(), batch[1].tolist(), strict=True))
            return super().training_step(batch, batch_index)

    def run(methods, **settings):
        settings = {"epochs": 3, "lr": 0.1, "batch_size": 20, "seeds": [0], "controls": False} | settings
        rows = (X[:200], LABELS[:200]), (X[200:], LABELS[200:])
        settings |= {"methods": methods, "validation": 0, "workers": 0, "module": Watched}
        table = library.compare(lambda: nn.Linear(2, 2), *rows, **settings).table
        return table.set_index("method"), runs[-1]

    return run


def test_a_selection_may_ask_for_features_and_gets_its_controls_unasked(compared):
    method = {"spread": {"selection": k_center, "keep": 0.25}}
    _, epochs = compared(method)
    expected = k_center(X[:200], 50, np.random.default_rng([0, 2]))
    assert [sorted(epoch) for epoch in epochs] == [sorted(expected)] * 3
    table, _ = compared(method, controls=True)
    assert table["updates"].to_dict() == {"vanilla": 30, "spread": 9, "random_keep_25": 9, "vanilla_9_updates": 9}


def test_a_relabelling_trains_on_its_labels_and_its_control_drops_as_many_rows(compared):
    method = {"voted": {"clean": neighbours}}
    _, epochs = compared(method, loss=functional.multi_margin_loss)
    voted = np.array(neighbours(X[:200], LABELS[:200]).labels)
    assert epochs[0] == dict(enumerate(voted)) and (voted != TRUTH[:200]).sum() < IS_WRONG.sum() / 10
    table, epochs = compared(method, controls=True)
    assert set(table.index) == {"vanilla", "voted", "voted_random"} and table["updates"].nunique() == 1
    assert len(epochs[0]) == (voted == LABELS[:200]).sum()
    assert all(LABELS[row] == label for row, label in epochs[0].items())


def test_a_method_cleans_then_prunes_then_paces(compared):
    def drop_every_fifth(inputs):
        return Cleaned(np.flatnonzero(np.arange(len(inputs)) % 5), labels=TRUTH[:200])

    parts = {"clean": drop_every_fifth, "selection": "hardest", "keep": 0.5, "ranking": np.arange(200)}
    method = {"all": parts | {"algorithm": "gcl", "pacing": lambda epoch, epochs: 0.5 if epoch == 0 else 1}}
    _, epochs = compared(method)
    harder_half = [row for row in range(100, 200) if row % 5]
    assert epochs[1] == {row: TRUTH[row] for row in harder_half} and sorted(epochs[0]) == harder_half[:40]
    table, _ = compared(method, controls=True)
    assert set(table.index) == {"vanilla", "all", "all_random", "all_random_too", "all_uniform", "all_shuffled"}
    assert table["updates"].nunique() == 1


def test_a_pruned_curriculum_is_matched_by_the_updates_that_it_took(compared):
    table, _ = compared(["el2n_ccs_keep_50_gcl"], controls=True)
    name = "el2n_ccs_keep_50_gcl"
    assert table["updates"].drop("vanilla").to_dict() == dict.fromkeys(
        [name, f"{name}_random", f"{name}_uniform", f"{name}_shuffled", "vanilla_11_updates"], 11
    )


def test_every_kind_of_part_may_ask_for_the_record_and_the_audit(compared):
    shapes = {}

    def by_doubt(probability_wrong, features):
        shapes["ranking"] = probability_wrong.shape, features.shape
        return probability_wrong + 1

    def least_sure(dynamics, flagged, count):
        shapes["selection"] = dynamics.margin.shape, flagged.shape
        return np.argsort(dynamics.margin.mean((0, 1)))[:count]

    def algorithm(log_easiness, rng, inputs, soft_labels):
        shapes["algorithm"] = log_easiness.shape, inputs.shape, soft_labels.shape
        return log_easiness

    compared({"mine": {"ranking": by_doubt, "selection": least_sure, "keep": 0.5, "algorithm": algorithm}})
    assert shapes == {
        "ranking": ((200,), (200, 2)),
        "selection": ((3, 1, 200), (200,)),
        "algorithm": ((100,), (100, 2), (100, 2)),
    }


@pytest.mark.parametrize(
    ("cleaned", "message"),
    [
        (np.arange(200), "must return a `Cleaned`"),
        (Cleaned(~IS_WRONG[:200]), "by their numbers"),
        (Cleaned(np.arange(1, 201)), "from 0 to 199"),
        (Cleaned(np.zeros(9, int)), "each row once"),
        (Cleaned(np.arange(200), np.full((200, 2), np.nan)), "adding up to 1"),
        (Cleaned(np.arange(100), np.full((100, 2), 0.5)), r"shaped \[200, 2\]"),
        (Cleaned(np.arange(200), labels=TRUTH[:200] + 1), "from 0 to 1"),
        (Cleaned(np.arange(200), np.full((200, 2), 0.5)), "drop_flagged, or a loss that takes both"),
    ],
)
def test_a_cleaning_that_cannot_be_trained_on_is_refused(compared, cleaned, message):
    with pytest.raises(InputError, match=message):
        compared({"mine": {"clean": lambda: cleaned}}, loss=functional.multi_margin_loss)


def test_the_same_functions_work_from_yaml(easyfirst, monkeypatch):
    monkeypatch.setattr("easyfirst.cli.report.save_report", lambda *arguments: None)
    Path("own_choices.py").write_text(Path(__file__).read_text("utf-8"))
    for group, name in ("selection", "k_center"), ("clean", "neighbours"):
        Path("conf", group).mkdir(parents=True)
        Path("conf", group, f"{name}.yaml").write_text(f"_target_: own_choices.{name}")
    pd.DataFrame({"size": X[:, 0], "label": LABELS}).to_csv("rows.csv", index=False)
    job = "data=table", "data.path=rows.csv", "epochs=3", "seeds=[0]", "batch_size=35", "logger=none", "workers=0"
    easyfirst("compare", "--config-dir=conf", *job, "selection=k_center", "keep=0.5", "clean=neighbours")
    easyfirst("train", "--config-dir=conf", *job, "clean=neighbours", "selection=k_center", "keep=0.5")
    roles = {run.meta["listing"]["name"]: run.meta["listing"]["role"] for run in Store("store").entries("runs")}
    assert roles == {
        "vanilla": "baseline",
        **dict.fromkeys(["k_center_keep_50", "neighbours", "neighbours_k_center_keep_50"], "candidate"),
        **dict.fromkeys(["random_keep_50", "vanilla_15_updates", "neighbours_random"], "control"),
    }


def test_the_commands_and_the_api_build_one_method_from_one_ranking(easyfirst, compared, tmp_path):
    easyfirst("train", "ranking=random", "epochs=3", "seeds=[0]", "data.subset=100", "logger=none")
    compared({"mine": {"ranking": "random"}}, store=tmp_path / "python")
    (command,), calls = Store("store").entries("runs"), Store(tmp_path / "python").entries("runs")
    assert command.meta["method"] in [run.meta["method"] for run in calls]


def shortest(inputs, count):
    return np.argsort([len(text) for text in inputs], kind="stable")[:count]


def test_a_part_gets_texts_as_its_inputs(job_config, reviews, monkeypatch):
    monkeypatch.setattr("easyfirst.curriculum.pruning.at_random", shortest)
    config = job_config("data=text", f"data.path={reviews}", "selection=random", "keep=0.25", "epochs=1")
    study = build.study(config)
    method = build.method(config, config)
    (kept,) = choose_rows(study, method, [0])
    assert method.role == "candidate"
    lengths = pd.read_csv(reviews)["text"].str.len().to_numpy()[study.data.train]
    assert sorted(lengths[kept.places]) == sorted(lengths)[: len(kept)] and len(kept) == 35


@pytest.mark.parametrize("ranking", ["self_paced", "dihcl"])
def test_a_relabelled_run_is_that_of_the_new_labels(tmp_path, ranking):
    """Neither a ranking that asks the model, nor the classes' weights, may go by the old ones."""
    new = (X[:200, 0] > 2).astype(int)
    settings = {"epochs": 4, "lr": 0.1, "seeds": [0], "controls": False, "validation": 0, "workers": 0}
    settings |= {"class_weights": "balanced", "schedule": "constant", "batch_size": 200}
    losses = []
    for labels, store in (LABELS[:200], tmp_path / "old"), (new, tmp_path / "new"):
        method = {"mine": {"clean": lambda: Cleaned(np.arange(200), labels=new), "ranking": ranking}}
        rows = (X[:200], labels), (X[200:], LABELS[200:])
        library.compare(lambda: nn.Linear(2, 2), *rows, methods=method, store=store, **settings)
        (run,) = (run for run in Store(store).entries("runs") if run.meta["method"])
        losses.append(run.meta["history"]["train_loss"])
    assert losses[0] == losses[1]


def test_a_part_follows_the_seed_whatever_generator_it_draws_from(compared):
    def drawn(count):
        return torch.randperm(200)[:count]

    first = compared({"mine": {"selection": drawn, "keep": 0.1}})[1]
    torch.rand(1)
    assert compared({"mine": {"selection": drawn, "keep": 0.1}})[1] == first
    with pytest.raises(InputError, match=r"'feature'.*labels, inputs"):
        compared({"mine": {"selection": lambda feature: 0, "keep": 0.1}})
