"""An edit always shows, and a comment never does."""

import ast
import importlib
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from easyfirst.cli import build
from easyfirst.component import Component
from easyfirst.messages import InputError
from easyfirst.store import Store, code
from easyfirst.study.runs import code_of

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Writes a user's module, and forgets the loaded ones, as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    written = set()

    def forget():
        for name in written:
            sys.modules.pop(name, None)
            code._sources.pop(name, None)
        importlib.invalidate_caches()

    def write(name, source):
        file = tmp_path / f"{name.replace('.', '/')}.py"
        file.parent.mkdir(exist_ok=True)
        file.write_text(source)
        written.add(name.removesuffix(".__init__"))
        forget()
        return file

    yield write
    forget()


def test_imports_are_followed_through_packages_and_functions_but_not_into_installed_ones(write_module):
    write_module("kit.__init__", "")
    write_module("kit.deep", "import json, numpy.linalg\nfrom sklearn import metrics")
    write_module("kit.near", "def f():\n    from . import deep")
    write_module("hints", "")
    write_module(
        "start", "from typing import TYPE_CHECKING\nfrom kit.near import f\nif TYPE_CHECKING:\n    import hints"
    )
    found = code.reach(["start"])
    assert found.keys() == {"start.py", "kit/__init__.py", "kit/near.py", "kit/deep.py", "numpy", "sklearn"}
    assert found["numpy"] == sys.modules["numpy"].__version__


def test_only_a_change_of_meaning_changes_a_hash(write_module):
    def hashed(source):
        write_module("part", source)
        return code.reach(["part"])

    plain = hashed("def f(x):\n    return x + 1")
    assert hashed('"""About."""\n\n# A comment\ndef f( x ):\n    """More."""\n    return (x + 1)  # Another') == plain
    assert hashed("def f(x):\n    return x + 2") != plain


def test_the_hash_is_of_the_code_that_runs(write_module):
    file = write_module("part", "def f():\n    return 1")
    module = importlib.import_module("part")
    code.remember_loaded()
    file.write_text("def f():\n    return 2")
    loaded = code.reach(["part"])
    importlib.reload(module)
    assert code.reach(["part"]) != loaded

    write_module("part", "def f():\n    return 1")
    assert code.reach(["part"]) == loaded
    importlib.import_module("part")
    file.write_text("def f():\n    return 3")  # Before we have seen what was loaded
    with pytest.raises(InputError, match=r"part\.py was edited after"):
        code.reach(["part"])


def test_a_keys_reach_is_small(job_config):
    def files(*overrides):
        config = job_config(*overrides)
        return {name.removeprefix("easyfirst/") for name in code_of(build.study(config), build.method(config, config))}

    vanilla, curriculum = files(), files("+method=etl_pcl")
    assert {
        "training/module.py",
        "tasks/classification.py",
        "models/convnets.py",
        "training/schedules.py",
        "torch",
    } <= vanilla
    assert {"data/inputs.py", "study/plan.py", "study/runs.py", "study/study.py"} <= vanilla
    assert not vanilla & {"curriculum/pacing.py", "curriculum/selection.py", "models/text.py", "ranking/scorer.py"}
    assert {"curriculum/pacing.py", "ranking/scorer.py", "ranking/trained.py"} <= curriculum
    assert not [name for name in vanilla | curriculum if name.startswith(("report/", "cli/", "statistics/"))]


@pytest.mark.parametrize(
    ("before", "after", "retrained"),
    [
        ("return 100.0 * answers.is_right", "return 99.0 * answers.is_right", {"accuracy"}),
        ("np.abs(answers.predictions - answers.labels)", "answers.predictions", set()),
        ("2 * hits + misses", "3 * hits + misses", {"macro_f1"}),  # A helper
        ("np.where(below > 0,", "np.where(below > 1,", {"macro_f1", "auroc"}),  # A helper's helper
        ("weights**2", "weights**3", {"macro_f1", "auroc"}),  # A base class
        ("        Spearman(),\n", "        Spearman(),\n        Another(),\n", set()),
        ("import math\n", "import math\nimport scipy\n", set()),
        ("import math\n", "import math\nnp.seterr(all='raise')\n", {"accuracy", "macro_f1", "auroc"}),
    ],
)
def test_an_edit_to_a_metric_retrains_just_the_runs_that_use_it(job_config, monkeypatch, before, after, retrained):
    configs = {name: job_config(f"metric={name}", "+method=etl_pcl") for name in ("accuracy", "macro_f1", "auroc")}

    def code_of_runs():
        return {name: code_of(build.study(each), build.method(each, each)) for name, each in configs.items()}

    old, source = code_of_runs(), code._sources[code.BY_DEFINITION]
    assert before.encode() in source.content
    edited = replace(source, content=source.content.replace(before.encode(), after.encode()))
    monkeypatch.setitem(code._sources, code.BY_DEFINITION, edited)
    assert {name for name, new in code_of_runs().items() if new != old[name]} == retrained


def test_the_tasks_and_the_data_load_without_torch(process):
    check = "import sys, easyfirst.tasks, easyfirst.data.dataset; print('torch' in sys.modules)"
    assert process("-c", check).communicate()[0].strip() == "False"


def test_nothing_outside_cli_imports_hydra_and_imports_point_one_way():
    for file in (ROOT / "src/easyfirst").rglob("*.py"):
        place = file.relative_to(ROOT / "src/easyfirst").parts[0]
        imported = set(code._imported_names(ast.parse(file.read_text("utf-8")), "easyfirst"))
        tops = {".".join(name.split(".")[: 2 if name.startswith("easyfirst.") else 1]) for name in imported}
        if place not in ("cli", "__main__.py"):
            assert not tops & {"hydra", "omegaconf", "easyfirst.cli"}, file
        if place not in ("api", "cli", "report", "__init__.py"):
            assert "easyfirst.report" not in tops, file
        if place in ("curriculum", "data", "models", "ranking", "results", "statistics", "store", "tasks", "training"):
            assert "easyfirst.study" not in tops, file


def test_an_edit_two_imports_from_a_ranking_retrains_and_the_report_keeps_versions_apart(
    easyfirst, reviews, write_module
):
    def compare(*settings):
        data = "data=text", f"data.path={reviews}", "epochs=3", "batch_size=16", "seeds=[0,1]", "controls=false"
        shown = easyfirst("compare", "--config-dir=conf", *data, "methods=[mine_gcl]", "rates=[]", *settings)
        return shown, len(Store("store").entries("runs")), list(pd.read_csv("store/report/summary.csv")["method"])

    Path("conf/ranking").mkdir(parents=True)
    Path("conf/ranking/mine.yaml").write_text("_target_: first.rank")
    write_module("first", "import second\ndef rank(words):\n    return second.sign() * words.lengths")
    write_module("second", "from third import SIGN\ndef sign():\n    return SIGN")
    write_module("third", "SIGN = 1")
    assert compare()[1] == 4
    write_module("third", "# Short first\nSIGN = 1")
    assert compare()[1:] == (4, ["vanilla", "mine_gcl"])

    write_module("third", "SIGN = -1")
    shown, runs, _ = compare("reuse=any_code")
    assert runs == 4 and "With reuse=any_code" in shown
    shown, runs, rows = compare()
    assert "has changed in third.py" in shown and (runs, len(rows)) == (6, 2) and "report code=all" in shown
    old, new = (entry.array("difficulty") for entry in Store("store").entries("difficulties"))
    assert (old == -new).all()
    easyfirst("report", "code=all")
    assert len(pd.read_csv("store/report/summary.csv")) == 3


def test_a_method_is_not_judged_against_a_baseline_of_other_code(easyfirst, write_module):
    source = "from torch import nn\ndef net():\n    return nn.Sequential(nn.Flatten(), nn.{}(), nn.Linear(64, 10))"
    job = "train", "model._target_=own.net", "epochs=1", "seeds=[0,1]", "data.subset=50"
    write_module("own", source.format("ReLU"))
    easyfirst(*job)
    write_module("own", source.format("Tanh"))
    easyfirst(*job, "+method=random_pcl")
    assert "different versions of own.py" in easyfirst("report")
    assert pd.read_csv("store/report/summary.csv")["verdict"].tolist() == ["baseline", "no verdict"]


def test_the_manuals_mixup_in_a_clone_changes_the_runs_and_leaves_the_difficulties(process, tmp_path):
    package = tmp_path / "easyfirst"  # `python -m` looks here first.
    shutil.copytree(ROOT / "src/easyfirst", package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "configs", package / "configs")
    job = "-m", "easyfirst", "train", "+method=aum_gcl", "epochs=3", "seeds=[0]", "data.subset=100"
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    process(*job, env=environment).communicate()

    manual = (ROOT / "docs/extending.md").read_text("utf-8")
    changes = manual.partition("```diff\n")[2].partition("```")[0].splitlines(keepends=True)
    before, after = ("".join(line[1:] for line in changes if line[0] in f" {sign}") for sign in "-+")
    module = package / "training/module.py"
    assert before in module.read_text("utf-8")
    module.write_text(module.read_text("utf-8").replace(before, after), "utf-8")
    assert "has changed in easyfirst/training/module.py" in process(*job, env=environment).communicate()[0]

    plain, mixed = Store(tmp_path / "store").entries("runs")
    assert plain.meta["history"]["train_loss"] != mixed.meta["history"]["train_loss"]
    first, second = Store(tmp_path / "store").entries("difficulties")
    assert first.files == second.files


def test_a_constant_that_was_edited_after_the_import_is_noticed(write_module):
    file = write_module("part", "WIDTH = 1")
    importlib.import_module("part")
    file.write_text("WIDTH = 64")
    with pytest.raises(InputError, match="was edited after"):
        code.reach(["part"])


def test_a_file_that_any_setting_names_counts_by_its_content(tmp_path):
    def described(content):
        (tmp_path / "weights.bin").write_text(content)
        return Component(print, {"file": str(tmp_path / "weights.bin")}).description

    assert described("one") == described("one") != described("other")
