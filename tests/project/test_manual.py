"""The manual's snippets run as they are written."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from easyfirst.cli.main import JOBS

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
BRIEFLY = ["epochs=1", "seeds=[0]", "data.subset=20"]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def commands(page):
    return [shlex.split(line, comments=True)[1:] for block in blocks(page, "bash") for line in block.splitlines()]


def run_briefly(easyfirst, page, but=()):
    """Runs the page's commands, except those that have a word from `but`."""
    chosen = [command for command in commands(page) if set(but).isdisjoint(command)]
    assert chosen
    for job, *settings in chosen:
        trains = job in ("train", "compare", "score")
        given = {setting.partition("=")[0] for setting in settings}
        shortened = [setting for setting in BRIEFLY if trains and setting.partition("=")[0] not in given]
        easyfirst(job, *settings, *shortened)


def reported(column):
    return set(pd.read_csv("store/report/summary.csv")[column])


@pytest.fixture
def users_files(tmp_path, reviews, pictures):
    """Small stand-ins for the files that the manual's commands name."""
    rng = np.random.default_rng(0)
    texts = pd.read_csv(reviews)
    ratings = np.where(texts["label"] == "good", 5, 1)
    pd.DataFrame({"Review": texts["text"], "Rating": ratings}).to_csv(tmp_path / "hotels.csv", index=False)
    pairs = texts.rename(columns={"text": "premise"}).assign(hypothesis="it is so")
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    (tmp_path / "goemotions").mkdir()
    emotions = texts.assign(label=rng.choice(["0", "1", "2", "0,1,2"], len(texts)), id=texts.index)
    emotions.to_csv(tmp_path / "goemotions/train.tsv", sep="\t", header=False, index=False)
    scores = rng.uniform(1, 5, len(texts))
    texts.assign(V=scores).to_csv(tmp_path / "emobank.csv", index=False)
    (tmp_path / "sick").mkdir()
    related = pd.DataFrame({"id": pairs.index, "a": texts["text"], "b": "it is so", "score": scores, "kind": "neutral"})
    related.to_csv(tmp_path / "sick/train.tsv", sep="\t", header=False, index=False)

    houses = pd.DataFrame({"area": rng.uniform(40, 200, 100), "town": rng.choice(["Ayr", "Ely"], 100)})
    houses.to_csv(tmp_path / "new_houses.csv", index=False)
    houses.assign(price=houses["area"] + rng.normal(0, 20, 100)).to_csv(tmp_path / "houses.csv", index=False)
    payments = pd.DataFrame({"amount": rng.uniform(1, 99, 100), "label": rng.choice(["fraud", "honest"], 100)})
    payments.to_csv(tmp_path / "payments.csv", index=False)

    for copy in ("photos", "copies/cifar10", "copies/fmnist"):
        shutil.copytree(pictures, tmp_path / copy)
    (tmp_path / "copies/fmnist/dark/00.png").unlink()  # The same rows would share their runs.
    shutil.copytree(pictures / "dark", tmp_path / "new_photos")
    files = sorted(pictures.glob("*/*.png"))
    scans = {"image": files, "diagnosis": [file.parent.name for file in files], "patient": np.arange(60) // 3}
    pd.DataFrame(scans).to_csv(tmp_path / "scans.csv", index=False)


def top_level_settings(job):
    """Those of the job's own file. A group, such as `model`, counts as a setting."""
    settings = yaml.safe_load((ROOT / f"configs/{job}.yaml").read_text("utf-8"))
    groups = [group for default in settings.pop("defaults") if isinstance(default, dict) for group in default]
    return {*settings, *(group.removeprefix("override ") for group in groups)}


@pytest.mark.parametrize("job", JOBS)
def test_the_reference_has_every_setting(job):
    section = (DOCS / "settings.md").read_text("utf-8").split(f"\n## {job}\n")[1].split("\n## ")[0]
    first_cells = re.findall(r"^\| (.*?) \|", section, re.MULTILINE)
    listed = set(re.findall(r"`(\w+)", " ".join(first_cells)))
    assert top_level_settings(job) - listed == set()


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\(docs/(\w+\.md)", (ROOT / "README.md").read_text("utf-8")))
    assert linked == {page.name for page in DOCS.glob("*.md")}


def test_getting_a_verdict(easyfirst, reviews):
    run_briefly(easyfirst, "compare.md", but=["folds=5"])  # tests/study/test_folds.py runs its like.
    run_briefly(easyfirst, "report.md", but=["-m"])  # And tests/cli/test_noise.py, this one's
    assert {"vanilla", "margin_gcl_linear", "st_gcl"} < {name.split()[0] for name in reported("method")}


def test_training_and_the_store(easyfirst, users_files, capsys):
    run_briefly(easyfirst, "training.md")
    run_briefly(easyfirst, "store.md")
    exec(blocks("store.md", "python")[0], {})
    printed = capsys.readouterr().out
    assert all(name in printed for name in ("st_gcl", "st_pcl", "cifar10", "fmnist"))


def test_own_data(easyfirst, users_files):
    run_briefly(easyfirst, "data.md", but=["compare"])  # The README's test and those below run the like of these.
    listed = easyfirst("store")
    assert all(name in listed for name in ("pairs", "emobank", "goemotions", "sick", "digits"))


def test_images(easyfirst, users_files):
    run_briefly(easyfirst, "images.md", but=["compare"])
    names = {}
    exec(blocks("images.md", "python")[0], names)
    assert names["pixels"].shape == (30, 32, 32, 3)


def test_tables(easyfirst, users_files):
    run_briefly(easyfirst, "tables.md")
    assert reported("metric") == {"mae"} and len(pd.read_csv("predictions.csv")) == 100


def test_tasks_and_metrics(easyfirst, users_files):
    Path("costs.py").write_text(blocks("tasks.md", "python")[0])
    run_briefly(easyfirst, "tasks.md")
    assert {"rmse", "spearman", "mean_cost"} <= reported("metric")


def test_listing_the_settings(easyfirst):
    explained, values = (easyfirst(*command) for command in commands("settings.md"))
    assert "margin" in explained and yaml.safe_load(values)["epochs"] == 30


def test_the_python_api(capsys):
    names = {}
    for block in blocks("python.md", "python"):
        if "encoder=" not in block:  # That one downloads a model.
            exec(block, names)
    openings = re.findall("^(Use|Keep|Try) ", capsys.readouterr().out, re.MULTILINE)
    assert len(openings) == 5 and {"smoothed", "easy_first", "uniform_pcl_linear"} < set(
        names["result"].table["method"]
    )


def test_extending(easyfirst, monkeypatch):
    monkeypatch.delitem(sys.modules, "mine", raising=False)  # Other tests have a module of that name.
    Path("mine.py").write_text("\n".join(blocks("extending.md", "python")))
    for block in blocks("extending.md", "yaml"):
        file = Path(re.search(r"# (conf/\S+)", block)[1])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(block)
    for job, *settings in commands("extending.md"):
        easyfirst(job, *settings, *([] if job == "report" else [*BRIEFLY[:2], "data.subset=100"]))  # For 9 neighbours
    assert {"ours", "brightness_gcl_warm_start", "cvst_pcl_warm_start"} < reported("method")
    assert {"k_center_keep_50", "random_keep_50", "neighbours", "neighbours_random"} < reported("method")


def test_predicting(easyfirst, reviews):
    Path("new.csv").write_text("text\ngoodish\nbadish\n")
    for command in commands("predict.md"):
        easyfirst(*command)
    names = {}
    exec(blocks("predict.md", "python")[0], names)
    assert pd.read_csv("predictions.csv")["prediction"].tolist() == ["good", "bad"]
    assert names["model"].predict(["goodish"]).tolist() == ["good"]
