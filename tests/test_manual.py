"""The manual's snippets run as they are written."""

import re
import shlex
import sys
from pathlib import Path

import pandas as pd

DOCS = Path(__file__).parents[1] / "docs"
BRIEFLY = ["epochs=1", "seeds=[0]", "data.subset=20"]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def commands(page):
    return [shlex.split(line, comments=True)[1:] for block in blocks(page, "bash") for line in block.splitlines()]


def test_the_python_api(capsys):
    names = {}
    for block in blocks("python.md", "python"):
        exec(block, names)
    openings = re.findall("^(Use|Keep|Try) ", capsys.readouterr().out, re.MULTILINE)
    assert len(openings) == 4 and {"smoothed", "easy_first", "uniform_pcl_linear"} < set(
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
        easyfirst(job, *settings, *([] if job == "report" else BRIEFLY))
    assert {"ours", "brightness_gcl_warm_start", "cvst_pcl_warm_start"} < set(
        pd.read_csv("store/report/summary.csv")["method"]
    )


def test_predicting(easyfirst, reviews):
    Path("new.csv").write_text("text\ngoodish\nbadish\n")
    for command in commands("predict.md"):
        easyfirst(*command)
    names = {}
    exec(blocks("predict.md", "python")[0], names)
    assert pd.read_csv("predictions.csv")["prediction"].tolist() == ["good", "bad"]
    assert names["model"].predict(["goodish"]).tolist() == ["good"]
