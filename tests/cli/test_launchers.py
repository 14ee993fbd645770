import pytest


@pytest.mark.parametrize("launcher", [["+launcher=joblib", "hydra.launcher.n_jobs=2"], ["+launcher=local"]])
def test_a_parallel_sweep_equals_the_serial_one_and_shows_a_failure(easyfirst, process, outcomes, reviews, launcher):
    job = "train", "-m", "data=text", f"data.path={reviews}", "epochs=2", "seeds=[0,1]", "+method=tl_pcl,st_pcl,st_gcl"
    easyfirst(*job, "store=serial", fails=True)
    sweep = process("-m", "easyfirst", *job, *launcher)
    output = sweep.communicate()[0]
    assert sweep.returncode == 1 and "needs a teacher" in output and "Traceback" not in output, output
    assert outcomes("store") == outcomes("serial") and len(outcomes("store")) > 2 + 2 + 4  # With the pilots


WORKERS = """
import os, time, torch
from pathlib import Path
from joblib import Parallel, delayed

def first_gpus():
    from easyfirst.training.hardware import choose_device
    torch.cuda.device_count, torch.cuda.set_device = lambda: 4, lambda _: None
    found = choose_device("cuda", 1).index, choose_device("cuda", 2).index
    Path(f"{os.getpid()}.started").touch()
    while len(list(Path().glob("*.started"))) < 2:
        time.sleep(0.05)
    return found

print(sorted(Parallel(2)(delayed(first_gpus)() for _ in range(2))))
"""


def test_workers_take_the_gpus_in_turn(process):
    assert process("-c", WORKERS).communicate()[0] == "[(0, 0), (1, 2)]\n"


def test_ddp_works_in_a_joblib_worker(process):
    job = "train", "+launcher=joblib", "hydra.launcher.n_jobs=2", "devices=2", "data.subset=20", "epochs=1", "seeds=[0]"
    assert "1 seed of 1 update\n" in process("-m", "easyfirst", *job).communicate()[0]
