import gc
import os
import subprocess
import sys

os.environ |= {"OMP_NUM_THREADS": "1", "WANDB_ERROR_REPORTING": "false", "WANDB_MODE": "offline", "HF_HUB_OFFLINE": "1"}

import numpy as np
import pandas as pd
import pytest
from hydra import initialize_config_module
from hypothesis import settings
from PIL import Image

from easyfirst.cli import build, main, names
from easyfirst.cli.config import Config
from easyfirst.report import figures
from easyfirst.store import Store

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """A test that runs a command, or starts Python, is slow without saying so."""
    for item in items:
        if {"easyfirst", "process"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """Or the garbage collector would walk through all that was imported, again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def easyfirst(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and returns what it printed. `fails` expects a clean error; None, either."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setitem(figures._SETTINGS, "pdf.fonttype", 3)  # Embedding TrueType takes most of a small report's time.

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["easyfirst", *map(str, arguments)])
        status = 0
        try:
            main.main()
        except SystemExit as stop:
            status = stop.code or 0
        output = "".join(capsys.readouterr()) + (status if isinstance(status, str) else "")
        assert fails in (None, bool(status)) and "Traceback" not in output, output
        return output

    return run


@pytest.fixture
def job_config(tmp_path):
    """Composes the real configs, with a store of its own."""

    def composed(*overrides, job="train", store=True):
        names.register()
        with initialize_config_module("easyfirst.configs", version_base="1.3"):
            config = Config.composed(job, [*([f"store={tmp_path / 'store'}"] if store else []), *overrides])
            _ = (
                config.method_file,
                job in ("train", "compare", "score") and config.settings,
            )  # Only Hydra can tell, and it is about to be let go.
            return config

    return composed


@pytest.fixture
def config(job_config):
    return lambda *overrides, **options: job_config(*overrides, **options).cfg


@pytest.fixture
def study(job_config):
    return lambda *overrides: build.study(job_config(*overrides))


@pytest.fixture
def pictures(tmp_path):
    """Class folders of 30 dark and 30 light images."""
    rng = np.random.default_rng(0)
    for label, low in ("dark", 0), ("light", 100):
        (tmp_path / "pictures" / label).mkdir(parents=True)
        for number in range(30):
            pixels = rng.integers(low, low + 156, (8, 8, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(tmp_path / "pictures" / label / f"{number:02}.png")
    return tmp_path / "pictures"


@pytest.fixture
def reviews(tmp_path):
    """A CSV of 200 distinct texts, whose first word gives the label away."""
    rng = np.random.default_rng(0)
    labels = rng.choice(["good", "bad"], 200)
    filler = [" ".join(rng.choice(list("abcdefgh"), rng.integers(1, 9))) for _ in labels]
    texts = [f"{label}ish, {words} n{row}" for row, (label, words) in enumerate(zip(labels, filler, strict=True))]
    pd.DataFrame({"text": texts, "label": labels}).to_csv(tmp_path / "reviews.csv", index=False)
    return tmp_path / "reviews.csv"


@pytest.fixture
def process(tmp_path):
    """Starts Python, with these arguments, in the test's folder."""
    started = []

    def start(*arguments, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen([sys.executable, *map(str, arguments)], cwd=tmp_path, **streams, **options))
        return started[-1]

    yield start
    for each in started:
        each.kill()


@pytest.fixture
def outcomes(tmp_path):
    """All that a store's jobs computed, but for how long they took: each file's checksum, and each history."""

    def read(store):
        kinds = "pilots", "scorers", "difficulties", "runs", "arms"
        entries = [entry for kind in kinds for entry in Store(tmp_path / store).entries(kind)]
        assert entries
        return {entry.key: (entry.files, entry.meta.get("history"), entry.meta.get("peak")) for entry in entries}

    return read
