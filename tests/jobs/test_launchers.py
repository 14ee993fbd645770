import pytest


@pytest.mark.parametrize("launcher", [["+launcher=joblib", "hydra.launcher.n_jobs=2"], ["+launcher=local"]])
def test_a_parallel_sweep_equals_the_serial_one_and_shows_a_failure(easyfirst, process, outcomes, reviews, launcher):
    job = "train", "-m", "data=text", f"data.path={reviews}", "epochs=2", "seeds=[0,1]", "+method=tl_pcl,st_pcl,st_gcl"
    easyfirst(*job, "store=serial", fails=True)
    sweep = process("-m", "easyfirst", *job, *launcher)
    output = sweep.communicate()[0]
    assert sweep.returncode == 1 and "needs a teacher" in output and "Traceback" not in output, output
    assert outcomes("store") == outcomes("serial") and len(outcomes("store")) == 2 + 2 + 4


def test_workers_take_the_gpus_in_turn(monkeypatch):
    from easyfirst.training import hardware

    for name, value in {"is_available": lambda: True, "device_count": lambda: 4, "set_device": lambda _: None}.items():
        monkeypatch.setattr(hardware.torch.cuda, name, value)

    def first_gpu(worker, count):
        monkeypatch.setattr(hardware.multiprocessing.current_process(), "name", worker)
        return hardware.choose_device("auto", count).index

    assert [first_gpu(f"LokyProcess-{number}", 1) for number in range(1, 6)] == [0, 1, 2, 3, 0]
    assert [first_gpu(worker, 2) for worker in ("MainProcess", "LokyProcess-1", "LokyProcess-2")] == [0, 0, 2]
