"""DDP for the length of one fit. The job's own process is rank 0, and starts the others.

So only one process ever sees the command line, the store's locks and the logger, and a sweep needs no special care.
"""

import logging
import multiprocessing
import pickle
import tempfile
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from pytorch_lightning.plugins.environments import LightningEnvironment

from easyfirst.curriculum.processes import process_rank
from easyfirst.messages import InputError

Result = TypeVar("Result")

FAREWELL = 30  # Seconds that the other processes get to end by themselves


class OwnRanks(LightningEnvironment):
    """Tells Lightning that the processes exist already, whatever cluster they run on."""

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return process_rank()

    def node_rank(self) -> int:
        return 0


def on_each(devices: list[torch.device], work: Callable[[], Result]) -> Result:
    """Run `work` here on the first device, and a copy of it on each of the others."""
    threads = torch.get_num_threads()
    with tempfile.TemporaryDirectory(prefix="easyfirst-") as name:
        folder = Path(name)
        others = _start_others(folder, devices, threads, work)
        try:
            while len(list(folder.glob("ready-*"))) < len(devices) - 1:
                others.join(timeout=0.1)  # Raises the error of one that cannot start
            _join(0, folder, devices, threads)
            result = work()
            dist.destroy_process_group()  # NCCL can hang unless every rank does this, so the others must still live.
            for process in others.processes:
                process.join(FAREWELL)
            return result
        except RuntimeError as error:  # Such as a closed connection, whose cause is elsewhere
            if failed := next(folder.glob("error-*"), None):
                raise RuntimeError(f"Another device's process failed.\n{failed.read_text()}") from error
            raise
        finally:
            torch.set_num_threads(threads)
            for process in others.processes:
                process.kill()
                process.join()
            _abandon_group()


def _start_others(folder: Path, devices: list[torch.device], threads: int, work: Callable[[], Any]) -> Any:
    try:
        (folder / "work").write_bytes(pickle.dumps(work))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"devices={len(devices)} sends the model to other processes, and cannot: {error}. Define its classes and "
            "functions at the top level of a module."
        ) from error
    method = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("spawn", force=True)  # A joblib worker's own method is unknown to its children.
    try:
        return torch.multiprocessing.spawn(_follow, (folder, devices, threads), len(devices) - 1, join=False)
    finally:
        multiprocessing.set_start_method(method, force=True)


def _follow(index: int, folder: Path, devices: list[torch.device], threads: int) -> None:
    warnings.simplefilter("ignore")  # Rank 0 gives them once.
    logging.disable(logging.WARNING)
    if devices[index + 1].type == "cuda":
        torch.cuda.set_device(devices[index + 1])
    work = pickle.loads((folder / "work").read_bytes())
    (folder / f"ready-{index}").touch()
    _join(index + 1, folder, devices, threads)
    try:
        work()
    except Exception:
        (folder / f"error-{index}").write_text(traceback.format_exc())
        if devices[0].type == "cuda":  # NCCL would tell rank 0 nothing until it timed out.
            traceback.print_exc()
        _abandon_group()
        raise
    dist.destroy_process_group()


def _join(rank: int, folder: Path, devices: list[torch.device], threads: int) -> None:
    torch.set_num_threads(max(1, threads // len(devices)))
    backend = dist.get_default_backend_for_device(devices[rank])
    meeting = dist.FileStore(str(folder / "meeting"), len(devices))  # torch would not decode a file:// address.
    dist.init_process_group(backend, store=meeting, rank=rank, world_size=len(devices))


def _abandon_group() -> None:
    """After a failure, leave without waiting for the other ranks. Destroying an NCCL group would wait for them."""
    if not dist.is_initialized():
        return
    if dist.get_backend() == dist.Backend.NCCL:
        dist.distributed_c10d._abort_process_group()
    else:
        dist.destroy_process_group()
