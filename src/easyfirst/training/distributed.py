"""DDP for the length of one fit. The job's own process is rank 0, and starts the others.

So only one process ever sees the command line, the store's locks and the logger, and a sweep needs no special care.
"""

import logging
import pickle
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch
import torch.distributed as dist
from pytorch_lightning.plugins.environments import LightningEnvironment

from easyfirst.curriculum.ranks import ranks
from easyfirst.training.hardware import tune_process

Result = TypeVar("Result")


class OwnRanks(LightningEnvironment):
    """Tells Lightning that the processes exist already, whatever cluster they run on."""

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return ranks()[0]

    def node_rank(self) -> int:
        return 0


def on_each(devices: list[torch.device], work: Callable[[], Result]) -> Result:
    """Run `work` here on the first device, and a copy of it on each of the others."""
    threads = torch.get_num_threads()
    with tempfile.TemporaryDirectory(prefix="easyfirst-") as name:
        folder = Path(name)
        (folder / "work").write_bytes(pickle.dumps(work))
        others = torch.multiprocessing.spawn(_follow, (folder, devices, threads), len(devices) - 1, join=False)
        try:
            while len(list(folder.glob("ready-*"))) < len(devices) - 1:
                others.join(timeout=0.1)  # Raises the error of one that cannot start
            return _as_rank(0, folder, devices, threads, work)
        finally:
            torch.set_num_threads(threads)
            for process in others.processes:
                process.kill()
                process.join()


def _follow(index: int, folder: Path, devices: list[torch.device], threads: int) -> None:
    warnings.simplefilter("ignore")  # Rank 0 gives them once.
    logging.disable(logging.WARNING)
    tune_process()
    if devices[index + 1].type == "cuda":
        torch.cuda.set_device(devices[index + 1])
    work = pickle.loads((folder / "work").read_bytes())
    (folder / f"ready-{index}").touch()
    _as_rank(index + 1, folder, devices, threads, work)


def _as_rank(rank: int, folder: Path, devices: list[torch.device], threads: int, work: Callable[[], Result]) -> Result:
    torch.set_num_threads(max(1, threads // len(devices)))
    backend = dist.get_default_backend_for_device(devices[rank])
    dist.init_process_group(backend, (folder / "meeting").as_uri(), rank=rank, world_size=len(devices))
    try:
        return work()
    finally:
        dist.destroy_process_group()
