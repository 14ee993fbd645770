import errno
import json
import subprocess

import numpy as np
import pyarrow as pa
import pytest

from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.store import FORMAT, Checkpoints, Store, cleanup, entries
from easyfirst.training.missing import ModelsToTrain, train_missing

KEY, OTHER_KEY = "a" * 32, "b" * 32


def contents():
    return {"n": 1}, {"array": np.arange(3), "table": pa.table({"a": ["x"]}), "weights": {"w": np.ones(2)}}


def test_an_entry_comes_back_whole(tmp_path):
    Store(tmp_path).cached("kind", "key", contents)
    entry = Store(tmp_path).cached("kind", "key", pytest.fail)
    assert (entry.meta, entry.array("array").tolist(), entry.table("table").to_pydict()) == (
        {"n": 1},
        [0, 1, 2],
        {"a": ["x"]},
    )
    assert entry.weights()["w"].tolist() == [1, 1]


@pytest.mark.parametrize("file", ["array.npy", "entry.json"])
def test_a_damaged_entry_is_named_and_computed_again(tmp_path, capsys, file):
    damaged = Store(tmp_path).cached("kind", "key", contents).folder / file
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"\x01")
    assert Store(tmp_path).cached("kind", "key", contents).array("array").tolist() == [0, 1, 2]
    assert "is damaged" in capsys.readouterr().out


def test_a_newer_format_is_refused(tmp_path):
    manifest = Store(tmp_path).cached("kind", "key", contents).folder / "entry.json"
    manifest.write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(InputError, match="newer"):
        Store(tmp_path).cached("kind", "key", contents)


def test_a_failed_write_leaves_no_entry(tmp_path):
    with pytest.raises(ValueError, match="allow_pickle"):
        Store(tmp_path).cached("kind", "key", lambda: ({}, {"a": np.ones(1), "b": np.array([object()])}))
    assert not (tmp_path / "kind" / "key").exists()


RACER = """
import os, sys, time
from easyfirst.store import Store

def compute():
    print("computing", flush=True)
    sys.stdin.read()
    return {"by": os.getpid()}, {}

print(Store("store").cached("kind", "key", compute).meta["by"])
"""


@pytest.mark.parametrize("killed", [False, True])
def test_of_two_processes_one_computes_and_a_killed_one_holds_no_lock(process, killed):
    first = process("-c", RACER, stdin=subprocess.PIPE)
    assert first.stdout.readline() == "computing\n"
    second = process("-c", RACER, stdin=subprocess.DEVNULL)
    assert second.stdout.readline().startswith("Waiting for another job")
    first.kill() if killed else first.stdin.close()
    assert second.stdout.read().split() == (["computing", str(second.pid)] if killed else [str(first.pid)])


def test_a_cohorts_entries_appear_together_and_its_checkpoints_outlive_a_failure(tmp_path, study):
    digits = study("workers=0")
    setup = digits.setup(digits.recipe)
    store, keys = Store(tmp_path), {seed: f"key{seed}" for seed in (2, 3)}

    def train(seeds, checkpoints):
        resumed = bool(checkpoints.latest())
        checkpoints.save(1, contents())
        for seed in seeds:
            if seed == 3 and not resumed:
                raise KeyboardInterrupt
            yield {"cohort": seeds, "resumed": resumed}, {}

    models = ModelsToTrain(store, "runs", keys, train, setup)
    with pytest.raises(KeyboardInterrupt):
        train_missing([models], "test")
    assert store.missing("runs", keys) == [2, 3]
    assert train_missing([models], "test")[0][2].meta == {"cohort": [2, 3], "resumed": True}
    assert not store.entries("checkpoints")


def test_keys_tell_shapes_and_boundaries_apart_but_not_key_order():
    assert len({digest(np.zeros((2, 3))), digest(np.zeros((3, 2))), digest(1, 23), digest(12, 3)}) == 4
    assert digest({"a": 1, "b": 2}) == digest({"b": 2, "a": 1})


def test_an_entry_of_format_1_opens(tmp_path):
    manifest = Store(tmp_path).cached("runs", KEY, contents).folder / "entry.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 1}))
    assert Store(tmp_path).cached("runs", KEY, pytest.fail).weights()["w"].tolist() == [1, 1]


def test_an_array_is_mapped_read_only(tmp_path):
    assert Store(tmp_path).cached("data", KEY, contents).array("array").mode == "r"


@pytest.mark.parametrize("fate", ["was deleted", "is damaged"])
def test_a_run_outlives_its_weights_but_a_checkpoint_does_not(tmp_path, fate):
    store = Store(tmp_path)
    store.cached("runs", KEY, contents)
    Checkpoints(store, KEY).save(1, contents())
    for weights in tmp_path.glob("*/*/weights.safetensors"):
        weights.unlink() if fate == "was deleted" else weights.write_bytes(weights.read_bytes()[:-1] + b"1")
    assert Checkpoints(store, KEY).latest() is None
    cleanup.free(store, {"leftovers"})
    (run,) = store.entries("runs")
    assert run.array("array").tolist() == [0, 1, 2] and store.cached("runs", KEY, pytest.fail) == run
    with pytest.raises(InputError, match=f"{fate}.*repeat the command"):
        run.weights()


def test_a_listing_leaves_weights_and_large_files_until_they_are_read(tmp_path, monkeypatch):
    store, hashed = Store(tmp_path), []
    folder = store.cached("runs", KEY, lambda: ({}, contents()[1] | {"large": np.zeros(1000)})).folder
    np.save(folder / "large.npy", np.ones(1000))
    monkeypatch.setattr("easyfirst.store.LARGE", 5000)
    digest_path = entries.digest_path
    monkeypatch.setattr(entries, "digest_path", lambda file: hashed.append(file.name) or digest_path(file))
    (run,) = store.entries("runs")
    assert hashed == ["array.npy", "table.arrow"]
    with pytest.raises(InputError, match="is damaged"):
        run.array("large")
    assert store.get("runs", KEY) is None


def snapshot(folder):
    files = [file for file in folder.rglob("*") if file.is_file() and file.parent.name != "locks"]
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def test_freeing_removes_no_result_and_nothing_of_the_users(tmp_path, capsys):
    store = Store(tmp_path)
    for kind in ("runs", "arms", "difficulties", "pilots", "labels", "encoders"):
        (store.cached(kind, KEY, contents).folder / "array.npy").write_text("damaged")
    theirs = ["runs/notes.txt", "logs/mine", "methods/ours.json", f"data/{KEY}/notes.txt", f"scratch/try-{KEY}/x"]
    for kind in ("runs", "data", "checkpoints", "scratch"):
        theirs += [f"{kind}/{OTHER_KEY}/weights.safetensors", f"{kind}/mine/file"]
    theirs += [f"words/{OTHER_KEY}/entry.json"]
    for name in theirs:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("{}")
    before = snapshot(tmp_path)

    for kind in ("data", "inputs", "scorers"):
        store.cached(kind, KEY, contents)
    assert cleanup.free(store, {"leftovers", "caches", "checkpoints", "scorers"}) > 0
    assert snapshot(tmp_path) == before
    cleanup.free(store, {"weights"})
    assert before.keys() - snapshot(tmp_path).keys() == {
        f"{kind}/{KEY}/weights.safetensors" for kind in cleanup.TRAINED
    }
    capsys.readouterr()
    assert not store.entries("runs") and capsys.readouterr().out.count("is damaged") == 1


def test_a_damaged_result_is_set_aside_and_the_users_file_in_it_stays(tmp_path, capsys):
    store = Store(tmp_path)
    folder = store.cached("runs", KEY, contents).folder
    (folder / "array.npy").write_text("edited")
    (folder / "notes.txt").write_text("mine")
    assert store.cached("runs", KEY, contents).array("array").tolist() == [0, 1, 2]
    (kept,) = tmp_path.glob("damaged/*/*/array.npy")
    assert kept.read_text() == "edited" and str(kept.parent) in capsys.readouterr().out
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_read_only_store_gives_what_it_has_and_names_what_it_lacks(tmp_path, monkeypatch):
    def refuse(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    store = Store(tmp_path)
    store.cached("runs", KEY, contents)
    assert store.writable and Store(tmp_path / "not" / "yet").writable
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    assert not store.writable and store.cached("runs", KEY, pytest.fail).meta == {"n": 1}
    with pytest.raises(InputError, match=r"read-only.*another store="):
        store.cached("runs", OTHER_KEY, pytest.fail)
