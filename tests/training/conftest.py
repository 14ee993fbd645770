from contextlib import contextmanager, nullcontext
from unittest.mock import MagicMock

import numpy as np
import pyarrow as pa
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from easyfirst.component import Component
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.data.batches import ArrayRows
from easyfirst.data.dataset import Corpus, Data
from easyfirst.tasks import Classification
from easyfirst.training.datamodule import Member
from easyfirst.training.hardware import Machine
from easyfirst.training.recipe import Network, Recipe
from easyfirst.training.runs import train_runs
from easyfirst.training.setup import Setup


@pytest.fixture
def train_members():
    """Trains on every row of `inputs`, in batches of 8, and evaluates on the same rows. Labels alternate."""

    def train(seeds, build, inputs, epochs=3, samplers=None, device="cpu", clip=None, compile_rows=None, **settings):
        rows, labels = np.arange(len(inputs)), np.arange(len(inputs)) % 2
        data = Data(
            Corpus(pa.table({"label": labels, "hash": rows}), ["a", "b"]),
            rows,
            rows[: settings.pop("validation", 11)],
            rows,
        )
        options = {"optimizer": Component(torch.optim.Adam), "precision": "float32"} | settings
        max_updates, targets = options.pop("max_updates", None), options.pop("targets", {})
        open_ended = options.pop("open_ended", False)
        recipe = Recipe(Network(Component(build), clip=clip), epochs=epochs, batch_size=8, **options)
        machine = Machine(
            torch.device(device, 0) if device == "cuda" else torch.device(device), compile_rows=compile_rows
        )
        own_inputs = ArrayRows(inputs, machine.device, pixels=inputs.dtype == np.uint8)
        setup = Setup(recipe, Classification(["a", "b"]), own_inputs, labels, machine)
        samplers = samplers or [EpochSampler(len(rows), seed, epochs=epochs) for seed in seeds]
        members = [
            Member(setup.build_module(sampler.seed), rows[: sampler.rows], sampler, targets=targets.get(sampler.seed))
            for sampler in samplers
        ]
        return train_runs(setup, data, members, "test", max_updates=max_updates, open_ended=open_ended)

    return train


class Recording(TorchDispatchMode):
    """Replays the recorded operations on the same memory, as a CUDA graph does."""

    def __init__(self):
        super().__init__()
        self.operations, self.before = [], {}

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        for tensor in filter(torch.is_tensor, tree_leaves(arguments)):
            storage = tensor.untyped_storage()
            self.before.setdefault(storage.data_ptr(), (storage, storage.clone()))
        result = operation(*arguments, **options or {})
        if operation.namespace == "aten" and not operation.is_view:
            self.operations.append((operation, arguments, options or {}, result))
        return result

    @contextmanager
    def capturing(self):
        with self:
            yield
        for storage, before in self.before.values():  # Capturing runs nothing.
            storage.copy_(before)

    @torch.no_grad()
    def replay(self):
        for operation, arguments, options, result in self.operations:
            for old, new in zip(tree_leaves(result), tree_leaves(operation(*arguments, **options)), strict=True):
                if torch.is_tensor(old) and old is not new:
                    old.data.copy_(new)


@pytest.fixture
def cuda_stand_in(monkeypatch):
    """What the graph's code sees in the place of `torch.cuda`."""
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # A GPU takes none of oneDNN's shortcuts.
    stand_in = MagicMock(CUDAGraph=Recording, graph=Recording.capturing, stream=nullcontext)
    monkeypatch.setattr("easyfirst.training.fast.graph.cuda", stand_in)
    return stand_in
