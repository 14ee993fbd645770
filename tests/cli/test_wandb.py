"""The real client, offline."""

import json
import struct
from pathlib import Path

import pytest
from wandb.proto.wandb_internal_pb2 import Record

from easyfirst.messages import InputError
from easyfirst.report.dashboard import CURVES, SCORES, workspace
from easyfirst.store import Store
from easyfirst.study import runs

BLOCK, HEADER = 32768, 7


def records(file):
    """A .wandb file is a LevelDB log of protocol buffers."""
    data, place, pending = file.read_bytes(), HEADER, b""
    while place + HEADER <= len(data):
        if BLOCK - place % BLOCK < HEADER:
            place += BLOCK - place % BLOCK
            continue
        _, length, kind = struct.unpack_from("<IHB", data, place)
        pending += data[place + HEADER : place + HEADER + length]
        place += HEADER + length
        if kind in (1, 4):  # A whole record, or its last part
            yield Record.FromString(pending)
            pending = b""


def logged(file):
    every = list(records(file))
    history = [{item.key or item.nested_key[0]: json.loads(item.value_json) for item in r.history.item} for r in every]
    summary = {item.key or item.nested_key[0] for record in every for item in record.summary.update}
    run = next(record.run for record in every if record.HasField("run"))
    status = next(record.exit.exit_code for record in every if record.HasField("exit"))
    return run, status, [row for row in history if row], summary


def failing_for_st(function):
    def failing(method, *arguments):
        if method.name == "st_pcl":
            raise InputError("This job fails.")
        return function(method, *arguments)

    return failing


def test_a_multirun_leaves_one_run_a_job_though_one_fails(easyfirst, pictures, tmp_path, monkeypatch):
    for name in ("WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "client"))
    job = "train", "data=image", f"data.path={pictures}", "epochs=3", "workers=0"
    easyfirst(*job, "seeds=[0]")  # A stored seed must be in the curves too.
    monkeypatch.setattr("easyfirst.study.runs._meta", failing_for_st(runs._meta))
    easyfirst(*job, "-m", "seeds=[0,1]", "logger=wandb", "logger.offline=true", "ranking=none,st,random", fails=True)
    found = {run.job_type: (run, *rest) for run, *rest in map(logged, Path("store/wandb").glob("offline-*/*.wandb"))}
    assert {name: status for name, (_, status, *_) in found.items()} == {"vanilla": 0, "st_pcl": 1, "random_pcl": 0}

    run, _, history, summary = found["random_pcl"]
    assert run.run_group == "pictures" and set(run.tags) == {"pictures", "random_pcl"}
    assert [row["rows"] for row in history[:3]] == [14, 28, 42] and {"difficulty", "hardest"} <= history[3].keys()
    assert CURVES.keys() <= history[0].keys() and SCORES.keys() <= summary
    stored = [run.meta["history"]["train_loss"] for run in Store("store").entries("runs") if not run.meta["difficulty"]]
    means = [sum(losses) / 2 for losses in zip(*stored, strict=True)]
    assert [row["train_loss/mean"] for row in found["vanilla"][2]] == pytest.approx(means)


def test_the_dashboard_command_sends_the_panels(easyfirst, monkeypatch):
    sent = []
    monkeypatch.setattr(type(workspace("a", "b")), "save", lambda self: sent.append(self._to_model()) or self)
    monkeypatch.setattr(type(workspace("a", "b")), "url", "somewhere")
    assert "somewhere" in easyfirst("dashboard", "entity=lab", "only=cifar10")
    view = sent[0].spec.model_dump_json()
    assert (sent[0].entity, sent[0].project) == ("lab", "easyfirst")
    assert all(name in view for name in (*CURVES, *SCORES, "hardest", "cifar10"))
