"""Choosing the device and the precision, and setting the process up for speed."""

import ctypes
import getpass
import itertools
import multiprocessing
import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import torch
from filelock import BaseFileLock, FileLock, Timeout

from easyfirst.checks import true_or_false, whole_number
from easyfirst.messages import InputError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4  # From malloc.h


@dataclass(frozen=True)
class Machine:
    """Where to train, and how fast. Of these, only `devices` changes what is computed.

    Attributes:
        device: This process's device.
        devices: How many devices share each batch, under DDP.
        cohort_size: How many seeds train side by side.
        cuda_graph: Whether to try to capture a cohort's step in a CUDA graph.
        compile_rows: A graphed image model is compiled if its cohort trains on this many rows. None never compiles.
        workers: How many processes of one thread train models on a CPU. With 0, this one does, with all its threads.
    """

    device: torch.device
    devices: int = 1
    cohort_size: int = 5
    cuda_graph: bool = True
    compile_rows: int | None = 25_000_000
    workers: int | Literal["auto"] = "auto"

    def __post_init__(self) -> None:
        whole_number(self.cohort_size, "cohort_size")
        true_or_false(self.cuda_graph, "cuda_graph")
        if self.workers != "auto" and (type(self.workers) is not int or self.workers < 0):
            raise InputError(f"workers={self.workers} must be auto, or a whole number of 0 or more.")
        if self.compile_rows is not None:
            whole_number(self.compile_rows, "compile_rows", least=0)

    @property
    def all_devices(self) -> list[torch.device]:
        """GPUs come in aligned blocks, so that any process can tell the first from its own."""
        if self.device.type != "cuda":
            return [self.device] * self.devices
        first = (self.device.index or 0) // self.devices * self.devices
        return [torch.device("cuda", first + rank) for rank in range(self.devices)]

    @property
    def name(self) -> str:
        return torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else f"{platform.machine()} CPU"


@cache
def announce(device_name: str, precision: str) -> None:
    """Said once, since a Mac, or a CPU build of torch, would otherwise leave its GPU idle without a word."""
    print(f"Training on the {device_name}, in {precision}.", file=sys.stderr)


def choose_device(name: str, count: int = 1) -> torch.device:
    """The first of the `count` devices that a job uses. The workers of a parallel sweep take the GPUs in turn."""
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"There is no device={name}. Choose auto, cpu or cuda (and a GPU by CUDA_VISIBLE_DEVICES).")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if (gpus := torch.cuda.device_count()) < count:
        raise InputError(
            f"This job asks for {count} GPUs, and torch sees {gpus}. Lower devices=, use device=cpu, or install a CUDA "
            "build of torch."
        )
    number, lock = _worker_number()
    block = number if lock else torch.cuda.current_device() // count  # A notebook stays on the GPU that it chose.
    device = torch.device("cuda", block % (gpus // count) * count)
    torch.cuda.set_device(device)
    return device


@cache
def _worker_number() -> tuple[int, BaseFileLock | None]:
    """The lowest number that no living worker of this sweep holds, and the lock that holds it for this process."""
    if (parent := multiprocessing.parent_process()) is None:
        return 0, None
    for number in itertools.count():
        lock = FileLock(Path(tempfile.gettempdir(), f"easyfirst-{getpass.getuser()}-{parent.pid}-{number}.lock"))
        with suppress(Timeout):
            lock.acquire(timeout=0)
            break
    return number, lock


def choose_precision(precision: str, device: torch.device, images: bool, model: object = None) -> str:
    """By default, bfloat16 is for image models on hardware that has it: emulating it is slower than float32.

    On a CPU it is also for any `model`, or class of models, whose `gains_from_bfloat16` is true.
    """
    if precision != "auto":
        return precision
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    gains = images or (device.type == "cpu" and getattr(model, "gains_from_bfloat16", False))
    return "bfloat16" if gains and has_bfloat16 else "float32"


@contextmanager
def tuned_process() -> Iterator[None]:
    """Process-wide settings for training. They are undone afterwards, since the process may be a user's notebook."""
    was_deterministic = torch.backends.cudnn.deterministic
    # The same command must give the same numbers, and timing cuDNN's kernels would pick different ones each run.
    torch.backends.cudnn.deterministic = True
    # glibc hands each large activation back to the system and faults it in again on the next step.
    # Keeping the memory makes the student 1.4 times as fast on a CPU.
    _set_malloc({_M_MMAP_MAX: 0, _M_TRIM_THRESHOLD: 1 << 30})
    try:
        yield
    finally:
        torch.backends.cudnn.deterministic = was_deterministic
        # The values that glibc reaches by itself in a process that has used large arrays
        _set_malloc({_M_MMAP_MAX: 65_536, _M_MMAP_THRESHOLD: 32 << 20, _M_TRIM_THRESHOLD: 64 << 20})


def _set_malloc(options: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for option, value in options.items():
            libc.mallopt(option, value)
