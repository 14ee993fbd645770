"""The store as jobs meet it: listing and freeing, a full disk, and the limits."""

import errno
import resource
import signal
from collections import namedtuple
from pathlib import Path

import pytest

from easyfirst.store import Checkpoints, Store

KEYS = "a" * 32, "b" * 32


def test_freeing_spares_runs_running_jobs_and_the_users_files(easyfirst, reviews, outcomes):
    job = "train", "data=text", f"data.path={reviews}", "epochs=1", "seeds=[0,3]", "+method=st_pcl"
    easyfirst(*job)
    store, before = Store("store"), outcomes("store")
    for key in KEYS:
        Checkpoints(store, key).save(1, ({}, {}))
        Path(f"store/scratch/runs-{key}").mkdir()
    Path("store/data/mine").mkdir()
    (store.entries("words")[0].folder / "ids.npy").write_text("damaged")
    listing = easyfirst("store")
    assert "st_pcl" in listing and "0, 3" in listing and "st (2)" in listing

    with store.lock("checkpoints", KEYS[0]), store.lock("runs", KEYS[0]):
        easyfirst("store", "free=leftovers")
        assert not list(Path("store/words").iterdir()) and len(store.entries("checkpoints")) == 2
        easyfirst("store", "free=[checkpoints,caches]")
    left = [path.name for kind in ("checkpoints", "scratch", "data") for path in Path("store", kind).iterdir()]
    assert left == [f"{KEYS[0]}-000001", f"runs-{KEYS[0]}", "mine"] and outcomes("store") == before
    easyfirst("store", "free=scorers")
    assert not store.entries("scorers") and "Scor" not in easyfirst(*job)
    assert "leftovers" in easyfirst("store", "free=runs", fails=True)


@pytest.mark.parametrize("room", [2_000, 80_000, 500_000])  # For no table, for no array, for no checkpoint
def test_a_full_disk_is_named_and_damages_nothing(easyfirst, outcomes, room):
    job = "train", "epochs=1", "seeds=[0]"
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        output = easyfirst(*job, fails=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert "The disk is full" in output and not list(Path("store/scratch").iterdir())
    assert "damaged" not in easyfirst(*job) + easyfirst(*job, "store=whole")
    assert outcomes("store") == outcomes("whole")


def test_what_cannot_fit_is_refused_before_it_starts(easyfirst, pictures, reviews, monkeypatch):
    images, text = ("data=image", f"data.path={pictures}"), ("data=text", f"data.path={reviews}", "model=gru")
    assert "1 to 2048" in easyfirst("train", *images, "data.size=4000", fails=True)
    assert "may have 100,000" in easyfirst("train", *text, "model.encoder.length=100001", fails=True)
    monkeypatch.setattr("psutil.virtual_memory", lambda: namedtuple("Memory", "total")(30e6))
    assert "5 seeds" in easyfirst("train", *images, "epochs=1")
    assert "Lower cohort_size" in easyfirst("train", *images, "epochs=1", "data.size=64", fails=True)
    Path("large.csv").write_bytes(bytes(11_000_000))
    assert "Save it as Parquet" in easyfirst("train", "data=text", "data.path=large.csv", fails=True)
    monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("Disk", "free")(1_000_000))
    assert "1.0 MB free" in easyfirst("train", *images, "data.size=100", fails=True)


def test_a_report_spares_the_user_and_prints_its_results_whatever_the_disk_does(easyfirst, reviews, monkeypatch):
    def fail_with(number):
        def fail(*_, **__):
            raise OSError(number, "The disk refuses")

        return fail

    Path("report").mkdir()
    Path("report/summary.tex").write_text("mine")
    easyfirst("train", "data=text", f"data.path={reviews}", "epochs=1", "seeds=[0]", "store=.")
    assert "summary-2.tex" in easyfirst("report", "store=.") and Path("report/summary.tex").read_text() == "mine"
    page = Path("report/index.html").read_bytes()
    easyfirst("store", "store=.", "free=[weights,leftovers]")
    assert not list(Path("runs").glob("*/weights.safetensors"))

    monkeypatch.setattr("pandas.DataFrame.to_csv", fail_with(errno.ENOSPC))
    output = easyfirst("report", "store=.", fails=True)
    assert "vanilla" in output and "The disk is full" in output
    monkeypatch.setattr("tempfile.TemporaryFile", fail_with(errno.EACCES))
    output = easyfirst("report", "store=.")
    assert "vanilla" in output and "read-only" in output and Path("report/index.html").read_bytes() == page


def test_a_sweep_expands_the_home_folder(easyfirst, tmp_path, monkeypatch):
    home = tmp_path / "Ann's home"
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    easyfirst("train", "-m", "store='~/st'", "data.subset=20", "epochs=1", "seeds=[0]")
    assert not Path("~").exists() and {"sweeps", "runs", "logs"} <= {path.name for path in (home / "st").iterdir()}
