import hashlib
import socket
import time

import numpy as np
import pytest

from easyfirst.data.readers import files
from easyfirst.data.readers.files import local_copy
from easyfirst.messages import InputError

CONTENT = np.random.default_rng(0).bytes(300_000)


@pytest.fixture
def url(server, monkeypatch):
    monkeypatch.setattr(files, "ASK_AGAIN", files.ASK_AGAIN.new(backoff_factor=0))
    monkeypatch.setenv("no_proxy", "*")
    server.files["/rows.bin"] = CONTENT
    return f"{server.url}/rows.bin"


@pytest.mark.parametrize("faults", [[503], [429, 502]])
def test_a_busy_host_is_asked_again(server, url, tmp_path, faults):
    server.faults = list(faults)
    assert local_copy(url, tmp_path).read_bytes() == CONTENT
    _, headers = server.requests[-1]
    assert headers["User-Agent"].startswith("easyfirst/")


def test_a_host_that_has_connected_may_be_slow_but_not_silent(server, url, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "TIMEOUT", 0.2)
    server.faults, server.stall = ["stall", "stall"], 0.6
    assert local_copy(url, tmp_path).read_bytes() == CONTENT
    monkeypatch.setattr(files, "PATIENCE", 0.1)
    with pytest.raises(InputError, match="timed out"):
        local_copy(url, tmp_path)


@pytest.mark.parametrize(("fault", "requests"), [(404, 1), (503, 4), ("cut", 1)])
def test_a_lasting_fault_or_half_a_file_is_named(server, url, tmp_path, fault, requests):
    server.faults = [fault] * 20
    with pytest.raises(InputError, match=r"Cannot get .*crowd\.path=LOCAL_COPY"):
        local_copy(url, tmp_path, setting="crowd.path")
    assert len(server.requests) == requests


def test_a_dead_host_fails_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # It is ours, and does not listen.
        start = time.perf_counter()
        with pytest.raises(InputError, match="LOCAL_COPY"):
            local_copy(f"http://127.0.0.1:{closed.getsockname()[1]}/rows.csv", tmp_path)
    assert time.perf_counter() - start < 2 * files.TIMEOUT


def test_a_known_file_must_have_its_checksum(server, url, tmp_path, monkeypatch):
    monkeypatch.setitem(files.SHA256, url, hashlib.sha256(CONTENT).hexdigest())
    assert local_copy(url, tmp_path).read_bytes() == CONTENT
    server.files["/rows.bin"] = b"<html>Sign in to use this network</html>"
    with pytest.raises(InputError, match="SHA-256"):
        local_copy(url, tmp_path)


def test_a_malformed_hub_address_is_refused_with_its_form(tmp_path):
    with pytest.raises(InputError, match="OWNER/NAME@REVISION/FILE"):
        local_copy("hf://datasets/owner/name", tmp_path)
