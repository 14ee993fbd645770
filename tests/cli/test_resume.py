"""An interrupted job, given the same command, ends exactly as an unbroken one."""

import re
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from easyfirst.store import Checkpoints
from easyfirst.training import checkpoints
from easyfirst.training.checkpoints import pack, unpack


@pytest.fixture
def stumble(easyfirst, monkeypatch):
    """Runs a job that is stopped after each checkpoint, until it gets through."""
    save = Checkpoints.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise SystemExit

    def run(*job):
        outputs = []
        with monkeypatch.context() as patch:
            patch.setattr(Checkpoints, "save", save_and_stop)
            while not outputs or "Stopped" in outputs[-1]:
                outputs.append(easyfirst(*job, fails=None))
        return outputs

    return run


@pytest.mark.parametrize(
    "job",
    [
        "+method=cvst_pcl_cyclical_decay budget=updates augment=crop_flip model=teacher scorer.epochs=1 rates=[]",
        "+method=aum_gcl ranking.recorded=2 scorer.epochs=2 optimizer=rmsprop data.validation=0",
        "+method=self_paced_pcl",
        "+method=random_pcl +trainer.accumulate_grad_batches=2 callbacks=early_stopping rates=[]",
        "+method=dihcl_decay ranking.dynamic.warm_up=1 seeds=[0] rates=[]",
        "+method=infobatch seeds=[0] rates=[]",
        "+method=ddaclae ranking.members=1 scorer.epochs=2 seeds=[0] rates=[]",
    ],
)
def test_scoring_and_training_go_on_after_every_epoch(easyfirst, stumble, outcomes, pictures, job):
    job = "train", "data=image", f"data.path={pictures}", "epochs=3", "seeds=[0,1]", "batch_size=16", *job.split()
    easyfirst(*job, "store=whole")
    outputs = stumble(*job)
    assert len(outputs) > 3 and all("going on from a checkpoint, after epoch" in output for output in outputs[1:])
    assert outcomes("store") == outcomes("whole") and not list(Path("store/checkpoints").iterdir())
    logs = [pd.read_csv(next(Path(store, "logs").rglob("metrics.csv"))) for store in ("store", "whole")]
    pd.testing.assert_frame_equal(*logs)


def test_the_pilot_and_cift_go_on_too(easyfirst, stumble, outcomes, reviews, monkeypatch):
    monkeypatch.setattr("easyfirst.training.pilot.MAX_EPOCHS", 2)
    pd.DataFrame({"good": np.arange(200) % 3 + 1, "bad": 2}).to_csv("votes.csv", index=False)
    job = "cift", "data=text", f"data.path={reviews}", "crowd=table", "crowd.path=votes.csv", "seeds=[0]"
    job += "losses=[mse]", "tune.epochs=2", "logger=none"
    monkeypatch.setattr("easyfirst.cli.cift.publish", lambda *_, **__: None)
    easyfirst(*job, "store=whole")
    titles = set(re.findall("(.*): going on", "".join(stumble(*job))))
    assert len(titles) == 3 and outcomes("store") == outcomes("whole")


def test_a_damaged_checkpoint_is_named_and_not_used(easyfirst, outcomes, reviews, monkeypatch):
    job = "train", "data=text", f"data.path={reviews}", "epochs=2", "seeds=[0]"
    with monkeypatch.context() as patch:
        patch.setattr("easyfirst.study.runs.environment", lambda _: exit())
        easyfirst(*job, fails=True)
    (file,) = Path("store/checkpoints").glob("*/*.safetensors")
    file.write_bytes(file.read_bytes()[:-4] + b"1234")
    assert "is damaged" in easyfirst(*job)
    easyfirst(*job, "store=whole")
    assert outcomes("store") == outcomes("whole")


def test_real_jobs_are_killed_and_lose_nothing(easyfirst, process, outcomes, tmp_path):
    job = "train", "+method=st_pcl", "seeds=[0]", "epochs=24", "scorer.epochs=9", "rates=[]"
    easyfirst(*job, "store=whole")
    for stop in signal.SIGKILL, signal.SIGINT, signal.SIGTERM:
        old = set(tmp_path.glob("store/checkpoints/*"))
        running = process("-m", "easyfirst", *job, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        while set(tmp_path.glob("store/checkpoints/*")) <= old and running.poll() is None:
            time.sleep(0.005)
        running.send_signal(stop)
        output = running.communicate()[0]
        assert running.returncode == (-stop if stop == signal.SIGKILL else 128 + stop), output
        assert "Traceback" not in output and ("going on" in output) == bool(old)
    assert "going on" in easyfirst(*job) and outcomes("store") == outcomes("whole")


def test_saving_waits_until_its_cost_is_repaid(easyfirst, reviews, monkeypatch):
    clock, saved = [0.0], []

    def tick(seconds):
        clock[0] += seconds

    monkeypatch.setattr(checkpoints, "time", type("Clock", (), {"perf_counter": lambda: clock[0]}))
    monkeypatch.setattr(Checkpoints, "save", lambda _, epochs, __: saved.append(epochs) or tick(1))
    monkeypatch.setattr("easyfirst.training.fast.cohort.Cohort.on_train_epoch_start", lambda _: tick(10))
    easyfirst("train", "data=text", f"data.path={reviews}", "epochs=8", "seeds=[0]", "rates=[]")
    assert saved == [1, 4, 7]


def test_a_checkpoint_keeps_types_and_layouts_without_pickle():
    tensor = torch.rand(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    plain = {0: (0.9, None), "items": [{"array": "0"}, True]}
    arrays = {}
    back = unpack(pack([tensor, torch.tensor(3), np.arange(2), plain], arrays), arrays)
    assert back[0].equal(tensor) and back[0].stride() == tensor.stride() and back[1].shape == ()
    assert back[2].tolist() == [0, 1] and back[3] == plain
