"""Making .venv. Nothing is installed: pip is left out."""

import os
import subprocess
import sys
import venv

import bootstrap
import pytest


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.setattr(bootstrap, "PYTHON", tmp_path / ".venv" / bootstrap.PYTHON.relative_to(bootstrap.VENV))
    monkeypatch.setattr(bootstrap, "VENV", tmp_path / ".venv")


def test_a_broken_environment_is_made_again_with_a_link_to_python(monkeypatch):
    monkeypatch.setattr(venv.EnvBuilder, "_setup_pip", lambda *_: None)
    bootstrap.PYTHON.parent.mkdir(parents=True)
    bootstrap.PYTHON.write_text("cannot start")
    (bootstrap.VENV / "pyvenv.cfg").touch()
    runs = bootstrap.runs
    monkeypatch.setattr(bootstrap, "runs", lambda *arguments: "ensurepip" not in arguments and runs(*arguments))
    monkeypatch.setattr(bootstrap, "share_torch", lambda: None)
    with pytest.raises(SystemExit, match="has no pip"):
        bootstrap.install()
    assert runs("-c", "pass") and (bootstrap.PYTHON.is_symlink() or os.name == "nt")


def test_a_python_without_ensurepip_leaves_nothing_and_names_another_way(monkeypatch):
    def fail(*_):
        raise subprocess.CalledProcessError(1, "ensurepip")

    monkeypatch.setattr(venv.EnvBuilder, "_setup_pip", fail)
    with pytest.raises(SystemExit, match="pip install -e"):
        bootstrap.install()
    assert not bootstrap.VENV.exists()


def test_a_folder_that_is_no_environment_stays():
    bootstrap.VENV.mkdir()
    (bootstrap.VENV / "notes").touch()
    with pytest.raises(SystemExit, match="Move it"):
        bootstrap.install()
    assert (bootstrap.VENV / "notes").exists()


def test_a_python_that_hydra_fails_on_is_refused(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="conda"):
        patch.setattr(sys, "version_info", (3, 14, 0))
        bootstrap.create()
