"""What is decided about a GPU, on a mock of one."""

from unittest.mock import Mock

import pytest
import torch

from easyfirst.training import hardware
from easyfirst.training.fast import placement


def test_a_notebook_stays_on_the_gpu_that_it_chose(monkeypatch):
    monkeypatch.setattr(hardware, "_worker_number", lambda: (0, None))
    for name, value in {"device_count": 4, "current_device": 3, "set_device": None}.items():
        monkeypatch.setattr(torch.cuda, name, Mock(return_value=value))
    assert hardware.choose_device("cuda").index == 3
    assert hardware.choose_device("cuda", 2).index == 2


@pytest.mark.parametrize(("total", "has_room"), [(5 * 110, True), (5 * 110 - 1, False), (5 * 10 + 100, False)])
def test_a_graph_needs_room_for_every_members_batch(monkeypatch, total, has_room):
    monkeypatch.setattr(placement, "memory_needs", lambda *_: placement.Needs(model=10, batch=100))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (total, total))
    setup = Mock(machine=hardware.Machine(torch.device("cuda", 0)))
    assert placement.check_memory(setup, Mock(), members=5) == has_room
