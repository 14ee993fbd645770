import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from rich.console import Console
from torch import nn
from torch.utils.data import TensorDataset

import easyfirst as api
from easyfirst import limits
from easyfirst.messages import InputError, say
from easyfirst.relay import Relay
from easyfirst.training import hardware, progress
from easyfirst.training.fast import placement
from easyfirst.workers import can_fork, map_in_workers, run_in_workers

pytestmark = pytest.mark.skipif(not can_fork() or torch.cuda.is_available(), reason="Workers need Linux and no GPU.")


@pytest.fixture
def four_cores(monkeypatch):
    monkeypatch.setattr(limits, "machines_cores", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(1)


def test_the_number_of_workers_changes_no_result(easyfirst, outcomes):
    job = "compare", "data=digits", "data.subset=200", "epochs=3", "seeds=[0,1,2]", "methods=[st_gcl]"
    easyfirst(*job, "workers=1", "store=one")
    easyfirst(*job, "workers=3", "store=three")
    assert outcomes("one") == outcomes("three")


def test_the_logger_follows_the_workers(easyfirst):
    easyfirst("train", "data=digits", "data.subset=50", "epochs=2", "seeds=[0,1]", "workers=2")
    (log,) = Path("store/logs").rglob("metrics.csv")
    header, *epochs = log.read_text().splitlines()
    assert len(epochs) == 2 and "test_accuracy/seed_1" in header


@pytest.mark.parametrize("as_dataset", [False, True])
def test_arrays_train_in_workers_and_a_dataset_stays_here(four_cores, as_dataset, tmp_path):
    class Witness(nn.Linear):  # No other process could import it.
        def forward(self, rows):
            if self.training:
                (tmp_path / f"{os.getpid()}-{torch.get_num_threads()}").touch()
            return super().forward(rows)

    rows = torch.randn(60, 2), torch.arange(60) % 2
    api.score(lambda: Witness(2, 2), TensorDataset(*rows) if as_dataset else rows, epochs=3)
    seen = {tuple(map(int, file.name.split("-"))) for file in tmp_path.iterdir()}
    elsewhere = {(process, threads) for process, threads in seen if process != os.getpid()}
    assert [threads for _, threads in elsewhere] == ([] if as_dataset else [1, 1, 1])
    assert torch.get_num_threads() == 4


def test_workers_keep_to_the_cores_and_the_memory(four_cores, study, monkeypatch):
    digits = study("data=digits")
    setup = digits.setup(digits.recipe)
    monkeypatch.setattr(limits, "spare_memory", lambda: 10**12)
    assert placement.place(setup) == (4, 7)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    assert placement.place(setup) == (3, 3)
    monkeypatch.setattr(limits, "spare_memory", lambda: 2.5 * placement.WORKERS_OWN_BYTES)
    assert placement.place(setup) == (2, 2)
    monkeypatch.setattr(placement, "MOST_WEIGHTS", 100)
    assert placement.place(setup).workers == 0


@pytest.mark.parametrize(
    ("line", "file"), [("0::/job/step", "job/memory.max"), ("7:memory:/job", "memory/job/memory.limit_in_bytes")]
)
def test_a_containers_memory_limit(tmp_path, monkeypatch, line, file):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("5000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "own").write_text(f"{line}\n")
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "OWN_CGROUPS", tmp_path / "own")
    assert limits.total_memory() == 5_000_000
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "2")
    assert limits.total_memory() == 2 << 20


def test_no_more_jobs_run_at_once_than_were_allowed():
    changes = []
    note = Relay(changes.append)

    def job():
        note(+1)
        time.sleep(0.02)
        note(-1)

    run_in_workers([job] * 7, usual=2, at_the_end=2)
    assert len(changes) == 14 and np.cumsum(changes).max() <= 2


def test_a_workers_message_and_error_arrive_and_end_the_others(capsys):
    def fail():
        say("About to fail.")
        raise InputError("Mend this.")

    before = psutil.Process().children()
    with pytest.raises(InputError, match="Mend this") as caught:
        run_in_workers([lambda: time.sleep(600), fail], 2, 2)
    assert "About to fail." in capsys.readouterr().out and "in fail" in str(caught.value.__cause__)
    assert psutil.Process().children() == before


def test_a_killed_worker_is_explained():
    with pytest.raises(InputError, match="status -9, perhaps for lack of memory"):
        run_in_workers([lambda: os.kill(os.getpid(), signal.SIGKILL)], 1, 1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_job(process, number):
    script = """
import signal, time
from easyfirst.messages import say
from easyfirst.workers import run_in_workers
signal.signal(signal.SIGINT, signal.default_int_handler)
run_in_workers([lambda: (say("started"), time.sleep(600))] * 2, 2, 2)
"""
    job = process("-u", "-c", script)
    assert [job.stdout.readline().strip() for _ in range(2)] == ["started"] * 2
    job.send_signal(number)
    job.communicate(timeout=60)  # The output ends only when every worker has.
    assert job.returncode


def test_a_sweep_counts_its_jobs(easyfirst):
    output = easyfirst("train", "-m", "data=digits", "data.subset=20", "seeds=[0]", "epochs=1,2", "batch_size=8,16")
    assert "Job 1 of 4. epochs=1 batch_size=8" in output and "Job 4 of 4. epochs=2 batch_size=16" in output


def test_a_map_keeps_its_order(four_cores):
    results = map_in_workers(lambda number: (number**2, os.getpid()), range(9), most=3)
    assert [square for square, _ in results] == [number**2 for number in range(9)]
    assert len({process for _, process in results} - {os.getpid()}) == 3


def test_a_sweep_counts_the_matches_of_a_glob(easyfirst):
    job = "train", "-m", "data=digits", "data.subset=20", "seeds=[0]", "epochs=range(1,3)", "schedule=glob(co*)"
    assert "Job 4 of 4. epochs=2 schedule=cosine" in easyfirst(*job)


def test_an_exit_in_the_users_code_is_not_taken_for_a_lack_of_memory():
    with pytest.raises(SystemExit, match="No licence"):
        run_in_workers([lambda: sys.exit("No licence")], 1, 1)


def test_a_bad_number_of_workers_is_refused():
    with pytest.raises(InputError, match="workers=two must be auto, or a whole number"):
        hardware.Machine(torch.device("cpu"), workers="two")


def test_the_device_is_named_before_the_bar_is_drawn(monkeypatch, capsys):
    monkeypatch.setattr(progress, "console", Console(force_terminal=True, stderr=True))
    hardware.announce.cache_clear()
    api.score(lambda: nn.Linear(2, 2), (torch.randn(60, 2), torch.arange(60) % 2), epochs=3, workers=0)
    shown = capsys.readouterr().err
    assert shown.startswith("Training on the") and "Scoring:   0%" in shown


def test_jobs_that_share_a_terminal_draw_no_bars_over_each_other(monkeypatch, capsys):
    monkeypatch.setattr(progress, "console", Console(force_terminal=True))
    monkeypatch.setattr(progress, "LOG_EVERY", 0)
    monkeypatch.setattr("multiprocessing.parent_process", lambda: "a launcher")
    with progress.Progress("Ours", [1, 3]).of_job(0):
        pass
    assert capsys.readouterr().out.startswith("Ours: 25% done")


def test_a_worker_that_asks_for_threads_does_not_hang(process):
    script = """
import torch
from easyfirst.workers import run_in_workers
def work():
    torch.set_num_threads(2)
    print(torch.ones(10**6).exp().log().sum().round().item())
work()
run_in_workers([work], 1, 1)
"""
    assert process("-c", script).communicate(timeout=90)[0].split() == ["1000000.0"] * 2
