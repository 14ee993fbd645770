import numpy as np
import pyarrow as pa
import pytest
import torch

from easyfirst.component import Component
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.data.batches import ArrayRows
from easyfirst.data.dataset import Corpus, Data
from easyfirst.tasks import Classification
from easyfirst.training.hardware import Machine
from easyfirst.training.recipe import Network, Recipe
from easyfirst.training.runs import train_runs
from easyfirst.training.setup import Setup


@pytest.fixture
def train_members():
    """Trains on every row of `inputs`, in batches of 8, and evaluates on the same rows. Labels alternate."""

    def train(seeds, build, inputs, epochs=3, samplers=None, device="cpu", clip=None, compile_rows=None, **settings):
        rows, labels = np.arange(len(inputs)), np.arange(len(inputs)) % 2
        data = Data(Corpus(pa.table({"label": labels}), ["a", "b"]), rows, rows[: settings.pop("validation", 11)], rows)
        options = {"optimizer": Component(torch.optim.Adam), "precision": "float32"} | settings
        max_updates = options.pop("max_updates", None)
        open_ended = options.pop("open_ended", False)
        recipe = Recipe(Network(Component(build), clip=clip), epochs=epochs, batch_size=8, **options)
        machine = Machine(
            torch.device(device, 0) if device == "cuda" else torch.device(device), compile_rows=compile_rows
        )
        own_inputs = ArrayRows(inputs, machine.device, pixels=inputs.dtype == np.uint8)
        setup = Setup(recipe, Classification(["a", "b"]), own_inputs, labels, machine)
        samplers = samplers or [EpochSampler(len(rows), seed, epochs=epochs) for seed in seeds]
        return train_runs(setup, data, samplers, "test", max_updates=max_updates, open_ended=open_ended)

    return train
