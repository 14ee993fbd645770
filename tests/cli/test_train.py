import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from easyfirst.store import Store
from easyfirst.training.fast.cohort import Cohort


def runs(store="store"):
    return sorted(Store(store).entries("runs"), key=lambda run: run.meta["seed"])


@pytest.fixture
def text(reviews):
    return "data=text", f"data.path={reviews}", "epochs=3", "seeds=[0]"


def test_the_default_job_learns_digits_and_repeats_exactly(easyfirst):
    output = easyfirst("train", "seeds=[0]")
    easyfirst("train", "seeds=[0]", "store=again")
    (run,), (again,) = runs(), runs("again")
    accuracy, history = 100 * np.mean(run.array("predictions") == run.array("labels")), run.meta["history"]
    assert accuracy > 95 and f"{accuracy:.2f}%" in output
    best = np.flatnonzero(history["validation_accuracy"] == np.max(history["validation_accuracy"]))[-1]
    assert accuracy == pytest.approx(history["test_accuracy"][best])
    assert run.files == again.files and history == again.meta["history"]
    assert run.weights()["2.num_batches_tracked"] == history["updates"][best]
    assert pd.read_csv(next(Path("store/logs").rglob("metrics.csv")))["test_accuracy/seed_0"].tolist() == pytest.approx(
        history["test_accuracy"]
    )


def test_the_image_sweep_is_18_pairs_on_30_scorers_and_skips_what_is_done(easyfirst, pictures, monkeypatch):
    sweep = "train", "-m", "+sweep=image", "data=image", f"data.path={pictures}", "epochs=1"
    first = easyfirst(*sweep)
    assert len(runs()) == 18 * 5 and len(Store("store").entries("scorers")) == 30
    monkeypatch.setattr(Cohort, "training_step", pytest.fail)
    assert re.findall("pictures .*%.*", easyfirst(*sweep)) == re.findall("pictures .*%.*", first)
    easyfirst("report")
    paper = pd.read_csv(Path(__file__).parents[2] / "src/easyfirst/report/published.csv")
    assert sorted(pd.read_csv("store/report/summary.csv")["method"]) == sorted(paper["method"])


def test_the_text_sweeps_are_17_pairs_and_their_15_twins(easyfirst, text):
    names = []
    for sweep in ("text", "text_gcl"):
        names.append(set(re.findall(r"reviews (\w+): ", easyfirst("train", "-m", f"+sweep={sweep}", *text))))
    assert len(names[0]) == 17 and len(runs()) == 32
    assert {name.replace("_gcl", "_pcl") for name in names[1]} == names[0] - {"vanilla", "rand_cl"}


@pytest.mark.parametrize("model", ["gru", "lstm", "glove_conv"])
def test_each_text_model_learns(easyfirst, text, model):
    Path("glove.txt").write_text("goodish 1 0 0\nbadish 0 1 0\na 0 0 1\n")
    own = ["model.encoder.length=149", "glove.path=glove.txt"] if model == "glove_conv" else ["model.encoder.length=10"]
    easyfirst(
        "train",
        *text,
        f"model={model}",
        *own,
        "recipe=paper",
        "batch_size=16",
        "optimizer.lr=0.01",
    )
    assert runs()[0].meta["history"]["test_accuracy"][-1] > 90


def test_more_seeds_train_only_the_new_ones(easyfirst, text, monkeypatch):
    easyfirst("train", *text)
    cohorts, start = [], Cohort.__init__

    def spy(cohort, *arguments):
        start(cohort, *arguments)
        cohorts.append(cohort.seeds)

    monkeypatch.setattr(Cohort, "__init__", spy)
    assert "4 seeds" in easyfirst("train", *text, "seeds=[0,1,2,3]", "cohort_size=2")
    assert cohorts == [[1, 2], [3]]


@pytest.mark.parametrize("pacing", ["staircase", "cyclical"])
def test_a_budget_of_updates_matches_vanillas(easyfirst, text, pacing):
    easyfirst("train", *text, "ranking=sl_short", f"pacing={pacing}", "budget=updates", "batch_size=16")
    meta = runs()[0].meta
    assert meta["cost"]["updates"] == meta["history"]["updates"][-1] == 3 * 9


def test_a_diverged_seed_fails_the_job_but_not_the_sweep(easyfirst, text):
    output = easyfirst("train", "-m", *text, "optimizer=sgd", "optimizer.lr=1e30,0.1", fails=True)
    assert "diverged" in output and sorted(run.meta["diverged"] for run in runs()) == [False, True]


def test_a_users_own_model_ranking_and_configs(easyfirst, pictures, monkeypatch):
    monkeypatch.delitem(sys.modules, "mine", raising=False)  # Other tests have a module of that name.
    Path("mine.py").write_text(
        "from torch import nn\n"
        "def net(channels, num_classes): return nn.Sequential(nn.Flatten(), nn.Linear(64 * channels, num_classes))\n"
        "def brightness(images): return images.mean((1, 2, 3))\n"
    )
    Path("conf/ranking").mkdir(parents=True)
    Path("conf/ranking/brightness.yaml").write_text("_target_: mine.brightness")
    Path("conf/method").mkdir()
    Path("conf/method/rand_cl.yaml").write_text("# @package _global_\ndefaults: [override /ranking: brightness+tl]")
    job = (
        "train",
        "--config-dir=conf",
        "+method=rand_cl",
        "data=image",
        f"data.path={pictures}",
        "epochs=1",
        "seeds=[0]",
    )
    job += "model._target_=mine.net", "teacher._target_=mine.net", "augment=crop_flip"
    assert "pictures rand_cl: " in easyfirst(*job) and len(runs()[0].meta["method"]["ranking"]["parts"]) == 2
    assert runs()[0].weights()["1.weight"].shape == (2, 192)


def test_a_users_pacing_rule_and_optimiser(easyfirst, text, monkeypatch):
    Path("theirs.py").write_text(
        "import torch\n"
        "from easyfirst.curriculum.dynamic import Revision\n"
        "def half(epoch, epochs): return 0.5\n"
        "def first(now): return Revision(now.difficulty, now.rows[:10])\n"
        "def grouped(parameters, lr, eps): return torch.optim.SGD([{'params': each} for each in parameters], lr)\n"
    )
    for name, content in {
        "pacing/linear": "_target_: theirs.half",  # In the place of a shipped file
        "ranking/first": "defaults: [uniform, _self_]\ndynamic: {_target_: theirs.first}",
    }.items():
        Path("conf", name).parent.mkdir(parents=True)
        Path("conf", f"{name}.yaml").write_text(content)
    rates, job = [], ("train", "--config-dir=conf", *text, "model=bag", "rates=[]")
    monkeypatch.setattr(Cohort, "on_train_end", lambda self: rates.extend(self.optimizers().param_groups))
    easyfirst(*job, "+method=uniform_pcl_linear_decay", "optimizer._target_=theirs.grouped")
    assert runs()[0].meta["history"]["rows"] == [70] * 3
    assert [group["lr"] for group in rates] == [0] * 6 * 3  # Two replays of the first updates, and the run
    assert "chooses_rows: true" in easyfirst(*job, "ranking=first", fails=True)
    easyfirst(*job, "ranking=first", "+ranking.chooses_rows=true", "store=other")
    assert runs("other")[0].meta["history"]["rows"] == [10] * 3


def test_smoothing_accumulation_and_early_stopping_work_from_the_command_line(easyfirst, text):
    def history(*settings):
        store = f"store{len(list(Path().glob('store*')))}"
        recipe = "model=bag", "batch_size=16", "optimizer.lr=0.05", "epochs=8"
        easyfirst("train", *text, *recipe, f"store={store}", *settings)
        return runs(store)[0].meta["history"]

    floor = -(0.75 * np.log(0.75) + 0.25 * np.log(0.25))  # The entropy of the smoothed label
    assert history()["train_loss"][-1] < 0.01 and history("loss.label_smoothing=0.5")["train_loss"][
        -1
    ] == pytest.approx(floor, abs=0.02)
    assert history("+trainer.accumulate_grad_batches=4")["updates"][-1] == 8 * 3
    stopped = history("callbacks=early_stopping", "+callbacks.early_stopping.min_delta=10", "seeds=[0,1]")
    assert stopped["epoch"] == [1, 2, 3, 4]


def test_a_checkpoint_that_slurm_left_in_the_folder_is_not_resumed(easyfirst, text, monkeypatch):
    Path("hpc_ckpt_1.ckpt").write_text("Another project's")
    for name, value in {"SLURM_NTASKS": "1", "SLURM_JOB_NAME": "job", "SLURM_JOB_ID": "1"}.items():
        monkeypatch.setenv(name, value)
    assert "1 seed of 6 updates" in easyfirst("train", *text)
