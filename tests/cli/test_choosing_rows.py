"""Pruning and cleaning, through the commands and the Python API."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from torch import nn

import easyfirst as library
from easyfirst.messages import InputError
from easyfirst.store import Store
from easyfirst.study import catalogue
from easyfirst.study.names import MethodName


@pytest.fixture
def texts(reviews):
    return "data=text", f"data.path={reviews}", "epochs=4", "batch_size=16", "logger=none"


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    monkeypatch.setattr("easyfirst.cli.report.save_report", lambda *arguments: None)


def runs_by_method(store="store"):
    return {run.meta["names"]["method"]: run for run in Store(store).entries("runs")}


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("data_map_ccs_keep_50", MethodName("data_map", selection="ccs", keep=0.5)),
        ("random_hardest_keep_7", MethodName("random", selection="hardest", keep=0.07)),
        ("random_keep_12p5_decay", MethodName(selection="random", keep=0.125, schedule="decay")),
        ("infobatch", MethodName(selection="infobatch")),
        ("drop_flagged_90_updates", MethodName(clean="drop_flagged", updates=90)),
        ("drop_flagged_cosine", MethodName(clean="drop_flagged", schedule="cosine")),
        ("drop_flagged_infobatch", MethodName(clean="drop_flagged", selection="infobatch")),
        ("drop_flagged_dihcl", MethodName(clean="drop_flagged", ranking="dihcl")),
        ("soften_flagged_st_ug_gcl_root", MethodName("st_ug", "gcl", "root", clean="soften_flagged")),
        ("aum_ccs_keep_50_pcl", MethodName("aum", "pcl", "staircase", selection="ccs", keep=0.5)),
        ("aum_random_keep_50_pcl", MethodName("aum", "pcl", "staircase", selection="random", keep=0.5)),
        ("drop_at_random", MethodName(clean="drop_at_random")),
    ],
)
def test_names_are_read_as_they_are_written(name, parts):
    assert MethodName.parse(name, catalogue.options) == parts and str(parts) == name


def test_keep_trains_each_share_with_its_controls_and_train_finds_the_same_runs(easyfirst, texts):
    shown = easyfirst("compare", *texts, "keep=[0.2,0.5]", "seeds=[0,1]", "ranking=ug", "selection.strata=5")
    runs = runs_by_method()
    assert {name: (run.meta["history"]["rows"][0], run.meta["cost"]["updates"]) for name, run in runs.items()} == {
        "vanilla": (140, 36),
        **{"ug_ccs_keep_20": (28, 8), "random_keep_20": (28, 8), "vanilla_8_updates": (128, 8)},
        **{"ug_ccs_keep_50": (70, 20), "random_keep_50": (70, 20), "vanilla_20_updates": (140, 20)},
    }
    settings = runs["ug_ccs_keep_50"].meta["method"]
    assert (settings["keep"], settings["selection"]["strata"]) == (0.5, 5)
    assert "20% of the training rows is" in shown and "a random 50%" in shown

    pruning = "ranking=ug", "selection=ccs", "selection.strata=5", "keep=0.5", "seeds=[1]"
    assert "ug_ccs_keep_50: " in easyfirst("train", *texts, *pruning) and len(Store("store").entries("runs")) == 14
    assert "of 36 updates" in easyfirst("train", *texts, *pruning, "budget=updates")


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ("compare keep=50", "between 0 and 1"),
        ("compare keep=0.5 selection=infobatch", "Remove keep="),
        ("compare keep=0.5 pacing=linear", "none of these methods uses"),
        ("compare selection=hardest", "such as keep=0.5"),
        ("compare methods=[infobatch] selection.strata=3", "none of these methods uses"),
        ("compare ranking=aum task=multilabel", "error: ranking=aum needs one class"),
        ("train keep=0.5", "selection=random"),
        ("train keep=0.5 selection=ccs", "Add a ranking"),
        ("train keep=0.5 selection=random ranking=ug", "reads no difficulties"),
        ("train keep=0.5 selection=ccs ranking=self_paced", "changes during training"),
        ("train keep=0.5 selection=random hard_first=true", "does nothing"),
        ("train keep=0.5 selection=ccs ranking=ug selection.drop_hardest=0.9", "from 0 to 0.5"),
        ("train selection=infobatch ranking=ug algorithm=gcl", "cannot be paced"),
        ("train audit.encoder=anything", "without a method that cleans"),
        ("score keep=0.5", "only ranks the rows"),
    ],
)
def test_settings_that_do_not_fit_together_are_refused(easyfirst, texts, job, message):
    command, *settings = job.split()
    assert message in easyfirst(command, *texts, *settings, fails=True)


def test_cleaning_sees_only_the_training_rows_and_noisy_test_labels_are_named(easyfirst):
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 3
    words = [f"{'abc'[label] * 4} {rng.integers(10**6)}" for label in truth]
    split = np.where(np.arange(600) < 300, "train", np.where(np.arange(600) < 400, "validation", "test"))
    is_moved = rng.random(600) < 0.2

    def compare(name, is_wrong):
        labels = np.array(list("xyz"))[(truth + is_wrong) % 3]
        pd.DataFrame({"text": words, "label": labels, "split": split}).to_csv(f"{name}.csv", index=False)
        job = "data=text", f"data.path={name}.csv", "epochs=2", "batch_size=16", "seeds=[0]", f"store={name}"
        return easyfirst("compare", *job, "methods=[soften_flagged]", "clean=drop_flagged", "logger=none")

    compare("right", is_moved & (split == "train"))
    shown = compare("wrong", is_moved)
    wrong = is_moved[:300].sum()
    assert "so the test labels may be too" in shown and f"flagged {wrong} of the 300 training labels" in shown
    (one,), (other,) = (Store(name).entries("difficulties") for name in ("right", "wrong"))
    assert one.files == other.files and (one.array("flagged") == is_moved[:300]).all()

    runs = runs_by_method("wrong")
    rows = {name: run.meta["history"]["rows"][0] for name, run in runs.items()}
    assert rows == {"vanilla": 300, "soften_flagged": 300, "drop_flagged": 300 - wrong, "drop_at_random": 300 - wrong}
    assert {run.meta["cost"]["updates"] for run in runs.values()} == {38} and runs["drop_flagged"].meta["scorers"]


def test_each_seed_has_its_own_audit_and_flags_as_many_rows(easyfirst, texts):
    easyfirst("train", *texts, "clean=drop_flagged", "noise.rate=0.2", "epochs=1", "seeds=[0,1]")
    store = Store("store")
    one, other = (store.get("difficulties", run.meta["difficulty"]) for run in store.entries("runs"))
    assert not np.array_equal(one.array("difficulty"), other.array("difficulty"))
    assert one.array("flagged").sum() == other.array("flagged").sum() > 0


def test_cleaning_is_tried_unasked_only_where_it_may_help(easyfirst, texts):
    job = "compare", *texts, "epochs=1", "seeds=[0]", "controls=false"
    assert "downweight is left out. The audit flags only 0.0% of the training labels" in easyfirst(*job)
    assert runs_by_method().keys() == {"vanilla", "margin_gcl_linear"}
    assert "reviews downweight: " in easyfirst(*job, "noise.rate=0.2")

    pd.DataFrame({"text": [f"n{row} w{row % 5}" for row in range(60)], "label": np.arange(60) / 7}).to_csv("n.csv")
    shown = easyfirst(*job, "data.path=n.csv", "task=regression")
    assert "downweight is left out. Cleaning needs one class" in shown and "data_map_gcl_sawtooth: " in shown


def test_the_python_api_prunes_a_regression_and_refuses_to_clean_it():
    inputs = np.random.default_rng(0).normal(size=(200, 2))
    rows = (inputs[:100], inputs[:100, 0]), (inputs[100:], inputs[100:, 0])

    def compare(methods):
        settings = {"epochs": 3, "lr": 0.1, "batch_size": 10, "seeds": [0], "controls": False}
        result = library.compare(lambda: nn.Linear(2, 1), *rows, methods=methods, **settings)
        return dict(result.table.set_index("method")["updates"])

    updates = compare(["infobatch", "data_map_ccs_keep_50"])
    assert updates["data_map_ccs_keep_50"] == 15 < updates["infobatch"] < updates["vanilla"] == 27
    assert compare({"third": {"selection": "hardest", "ranking": inputs[:100, 1], "keep": 1 / 3}})["third"] == 9
    with pytest.raises(InputError, match="one class for each row"):
        compare(["drop_flagged"])


def test_weighed_rows_train_on_two_devices_as_on_one(easyfirst):
    """Every epoch has an even number of rows, so DDP pads none, and computes the very same gradients."""
    Path("own.py").write_text(
        "from torch import nn\n"
        "def net(): return nn.Sequential(nn.Flatten(), nn.Linear(64, 10))\n"
        "def by_rank(losses): return (losses.argsort(kind='stable').argsort() % 3).astype(float)\n"
    )
    job = "device=cpu", "precision=float32", "rates=[]", "model._target_=own.net", "+selection._target_=own.by_rank"
    easyfirst(
        "train", "-m", *job, "devices=2,1", "data.subset=60", "batch_size=20", "epochs=3", "seeds=[0]", "logger=none"
    )
    one, two = (run.meta["history"] for run in Store("store").entries("runs"))
    assert one["rows"] == two["rows"] == [40, 40, 40] and one["test_loss"] == pytest.approx(two["test_loss"], rel=1e-5)
