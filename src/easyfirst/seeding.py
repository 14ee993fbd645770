"""Setting every random generator that a model, a training step or a Dataset may draw from."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def seed_everything(seed: int, cuda: bool = True) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if cuda and torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)


def seed_from(*numbers: int) -> int:
    """One seed from several numbers, such as a run's seed and its step."""
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


@contextmanager
def generators_restored() -> Iterator[None]:
    """Leaves the caller's own random draws as they would have been."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(gpus):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
