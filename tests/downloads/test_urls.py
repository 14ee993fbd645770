import hashlib
import socket
import time

import numpy as np
import pytest

from easyfirst.data import downloads
from easyfirst.data.files import local_copy
from easyfirst.messages import InputError

CONTENT = np.random.default_rng(0).bytes(300_000)


@pytest.fixture
def url(server, monkeypatch):
    monkeypatch.setattr(downloads, "PAUSE", 0)
    monkeypatch.setenv("no_proxy", "*")
    server.files["/rows.bin"] = CONTENT
    return f"{server.url}/rows.bin"


@pytest.mark.parametrize("resumes", [True, False])
@pytest.mark.parametrize("faults", [[503], [429, 502], ["cut", "cut"], ["cut", "drop", 503]])
def test_a_passing_fault_costs_nothing(server, url, tmp_path, faults, resumes):
    server.faults, server.resumes = list(faults), resumes
    assert local_copy(url, tmp_path).read_bytes() == CONTENT
    _, headers = server.requests[-1]
    assert headers["User-Agent"].startswith("easyfirst/") and ("Range" in headers) == ("cut" in faults)


def test_a_host_that_has_connected_may_be_slow_but_not_silent(server, url, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUT", 0.2)
    server.faults, server.stall = ["stall", "stall"], 0.6
    assert local_copy(url, tmp_path).read_bytes() == CONTENT
    monkeypatch.setattr(downloads, "PATIENCE", 0.1)
    with pytest.raises(InputError, match="timed out"):
        local_copy(url, tmp_path)


@pytest.mark.parametrize(("fault", "requests"), [(404, 1), (503, downloads.ATTEMPTS), ("cut", downloads.ATTEMPTS)])
def test_a_lasting_fault_is_named(server, url, tmp_path, fault, requests):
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
    assert time.perf_counter() - start < 2 * downloads.TIMEOUT


def test_a_known_file_must_have_its_checksum(server, url, tmp_path, monkeypatch):
    monkeypatch.setitem(downloads.SHA256, url, hashlib.sha256(CONTENT).hexdigest())
    assert local_copy(url, tmp_path).read_bytes() == CONTENT
    server.files["/rows.bin"] = b"<html>Sign in to use this network</html>"
    with pytest.raises(InputError, match="SHA-256"):
        local_copy(url, tmp_path)


def test_a_malformed_hub_address_is_refused_with_its_form(tmp_path):
    with pytest.raises(InputError, match="OWNER/NAME@REVISION/FILE"):
        local_copy("hf://datasets/owner/name", tmp_path)
