"""What users are promised: the README's commands, the wheel, and stores that earlier releases wrote."""

import json
import re
import runpy
import shlex
import shutil
import zipfile
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
from pytorch_lightning import Trainer
from pytorch_lightning.demos.boring_classes import BoringModel

from easyfirst.cli import main
from easyfirst.store import Store

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", README, re.DOTALL)


def test_the_readmes_commands_run(easyfirst, pictures, reviews):
    """As written, but briefly."""
    pictures.rename("photos")
    pd.read_csv(reviews)[:180].set_axis(["Review", "Rating"], axis=1).to_csv("hotels.csv", index=False)
    reviews.rename("news.csv")
    pd.read_csv("news.csv").rename_axis("index")[:150].to_csv("reviews.csv")
    bootstrap = runpy.run_path(str(ROOT / "scripts/bootstrap.py"))["COMMANDS"]
    commands = [shlex.split(line, comments=True) for line in "".join(blocks("bash")).splitlines()]
    commands.remove(["python", "scripts/bootstrap.py", "test"])  # This is it.
    for program, job, *settings in commands:
        if job == "scripts/bootstrap.py":
            _, program, job, *settings = bootstrap[settings[0]]
        if any(setting.startswith("encoder=") for setting in settings):  # It downloads. test_encoder.py has its own.
            continue
        if job == "compare":
            settings += ["epochs=1", "seeds=[0]", "data.subset=20"]
        assert program == "easyfirst" and easyfirst(job, *settings)
    assert set(pd.read_csv("store/report/summary.csv")["data"]) == {"digits", "hotels", "news", "photos"}
    assert len(pd.read_csv("audit.csv")) == 200


@pytest.mark.parametrize("job", ["train", "score"])
def test_the_clones_scripts_start_their_jobs(job, monkeypatch):
    started = []
    monkeypatch.setattr(main, "run", started.append)
    runpy.run_path(str(ROOT / f"{job}.py"), run_name="__main__")
    assert started == [job]


def test_the_readmes_verdict_runs(capsys):
    inputs = np.random.default_rng(0).normal(size=(200, 2))
    labels = (inputs[:, 0] > 0).astype(int)
    given = {"X_train": inputs[:100], "y_train": labels[:100], "X_test": inputs[100:], "y_test": labels[100:]}
    exec(blocks("python")[0], given | {"make_model": lambda: torch.nn.Linear(2, 2)})
    assert "baseline" in capsys.readouterr().out


def test_the_readmes_trainer_runs(tmp_path):
    pytest.importorskip("accelerate")
    transformers = pytest.importorskip("transformers")
    sizes = transformers.GPT2Config(vocab_size=8, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
    tokens = np.random.default_rng(0).integers(8, size=(16, 4)).tolist()
    names = {
        "Trainer": transformers.Trainer,
        "model": transformers.GPT2LMHeadModel(sizes),
        "args": transformers.TrainingArguments(str(tmp_path), num_train_epochs=1, use_cpu=True, report_to=[]),
        "rows": datasets.Dataset.from_dict({"input_ids": tokens, "labels": tokens}),
    }
    exec(blocks("python")[1], names)
    assert names["difficulty"].shape == (16,) and names["trainer"].state.global_step == 2


def test_the_readmes_sampler_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = {"difficulty": np.arange(1, 385), "labels": np.arange(384) % 2, "rows": torch.rand(384, 32)}
    given |= {"model": BoringModel(), "Trainer": Trainer, "DataLoader": torch.utils.data.DataLoader}
    exec(blocks("python")[2], given)
    assert given["model"].global_step == 10 * (1 + 2 + 3)


def test_the_wheel_runs_outside_the_clone_with_a_users_configs(process, tmp_path):
    for name in ("src", "configs"):
        shutil.copytree(ROOT / name, tmp_path / "clone" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path / "clone")
    wanted = [file for name in ("src", "configs") for file in (tmp_path / "clone" / name).rglob("*") if file.is_file()]
    build = "import os; os.chdir('clone'); from setuptools.build_meta import build_wheel; build_wheel('..')"
    output = process("-c", build).communicate()[0]
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"), None) or pytest.fail(output)) as wheel:
        assert sum(name.startswith("easyfirst/") for name in wheel.namelist()) == len(wanted)
        wheel.extractall(tmp_path)  # `python -m` looks here first.
    (tmp_path / "easyfirst/configs/data/digits.yaml").rename(tmp_path / "easyfirst/configs/data/wheel.yaml")
    (tmp_path / "conf/experiment").mkdir(parents=True)
    (tmp_path / "conf/experiment/mine.yaml").write_text("# @package _global_\ndefaults: [wheel_ecvst_pcl]")
    job = "train", "--config-dir=conf", "+experiment=mine", "epochs=1", "data.subset=20"
    assert "digits ecvst_pcl: " in process("-m", "easyfirst", *job).communicate()[0]


def test_a_format_1_entry_opens(tmp_path):
    (folder := tmp_path / "pilots/key").mkdir(parents=True)
    (folder / "part.npy").write_bytes(
        b"\x93NUMPY\x01\x00\x36\x00{'descr':'|u1','fortran_order':False,'shape':(2,)}   \n\x07\x09"
    )
    manifest = {"format": 1, "meta": {"peak": 3}, "checksum": "c341cbcc58eb5fe3b7d411506b9ff43a"}
    (folder / "entry.json").write_text(
        json.dumps(manifest | {"files": {"part.npy": "f92d895c6810f7b0e86e04808e382f32"}})
    )
    entry = Store(tmp_path).get("pilots", "key")
    assert entry.meta == {"peak": 3} and entry.array("part").tolist() == [7, 9]
