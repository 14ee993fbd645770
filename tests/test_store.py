import json
import subprocess

import numpy as np
import pyarrow as pa
import pytest

from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.store import Store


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
    manifest.write_text(json.dumps({"format": 2}))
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


def test_a_cohorts_entries_appear_together_and_its_checkpoints_outlive_a_failure(tmp_path):
    store, keys = Store(tmp_path), {seed: f"key{seed}" for seed in range(4)}

    def train(seeds, checkpoints):
        resumed = bool(checkpoints.latest())
        checkpoints.save(1, contents())
        for seed in seeds:
            if seed == 3 and not resumed:
                raise KeyboardInterrupt
            yield {"cohort": seeds, "resumed": resumed}, {}

    with pytest.raises(KeyboardInterrupt):
        store.trained("runs", keys, train, 2)
    assert [entry.key for entry in store.entries("runs")] == ["key0", "key1"]
    assert store.trained("runs", keys, train, 2)[2].meta == {"cohort": [2, 3], "resumed": True}
    assert not store.entries("checkpoints")


def test_keys_tell_shapes_and_boundaries_apart_but_not_key_order():
    assert len({digest(np.zeros((2, 3))), digest(np.zeros((3, 2))), digest(1, 23), digest(12, 3)}) == 4
    assert digest({"a": 1, "b": 2}) == digest({"b": 2, "a": 1})
