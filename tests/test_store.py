import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from easyfirst.messages import InputError
from easyfirst.store import Store, digest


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


def test_jobs_that_race_compute_once(tmp_path):
    calls = []

    def slowly():
        calls.append(time.sleep(0.2))
        return contents()

    with ThreadPoolExecutor(3) as pool:
        entries = list(pool.map(lambda _: Store(tmp_path).cached("kind", "key", slowly), range(3)))
    assert len(calls) == 1 and [entry.meta for entry in entries] == [{"n": 1}] * 3


def test_keys_tell_shapes_and_boundaries_apart_but_not_key_order():
    assert len({digest(np.zeros((2, 3))), digest(np.zeros((3, 2))), digest(1, 23), digest(12, 3)}) == 4
    assert digest({"a": 1, "b": 2}) == digest({"b": 2, "a": 1})
