"""Choosing the device and the precision, and setting the process up for speed."""

import ctypes
import getpass
import itertools
import multiprocessing
import platform
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch
from filelock import BaseFileLock, FileLock, Timeout

from easyfirst.messages import InputError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # malloc.h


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
    device = torch.device("cuda", _seat()[0] % (gpus // count) * count)
    torch.cuda.set_device(device)
    return device


@cache
def _seat() -> tuple[int, BaseFileLock | None]:
    """The lowest number that no living worker of this sweep holds, and the lock that holds it for this process."""
    if (parent := multiprocessing.parent_process()) is None:
        return 0, None
    for number in itertools.count():
        lock = FileLock(Path(tempfile.gettempdir(), f"easyfirst-{getpass.getuser()}-{parent.pid}-{number}.lock"))
        with suppress(Timeout):
            lock.acquire(timeout=0)
            break
    return number, lock


def use_bfloat16(precision: str, device: torch.device, images: bool) -> bool:
    """By default, only for image models, and on hardware that has it: emulating it is slower than float32."""
    if precision not in ("auto", "bfloat16", "float32"):
        raise InputError(f"There is no precision={precision}. Choose auto, bfloat16 or float32.")
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return images and torch.cuda.is_bf16_supported(including_emulation=False)
    return images and torch.cpu._is_avx512_bf16_supported()


def tune_process() -> None:
    """Process-wide settings. The commands apply them; importing the library does not."""
    # The same command must give the same numbers, and timing cuDNN's kernels would pick different ones each run.
    torch.backends.cudnn.deterministic = True
    if platform.libc_ver()[0] == "glibc":
        # glibc hands each large activation back to the system and faults it in again on the next step.
        # Keeping the memory makes the student 1.4 times as fast on a CPU.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
