"""How many cores and how much memory this job may use, within a container's or Slurm's limits."""

import os
from collections.abc import Iterator
from pathlib import Path

import joblib
import psutil

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def machines_cores() -> int:
    """Those that the system lets this process run on. joblib knows of containers' quotas."""
    return joblib.cpu_count()


def allowed_cores() -> int:
    """Fewer, where Slurm or OMP_NUM_THREADS asks for fewer."""
    asked = [os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS")]
    return min([machines_cores(), *(max(1, int(number)) for number in asked if number.isdecimal())])


def total_memory() -> int:
    """In bytes."""
    return min([psutil.virtual_memory().total, *_memory_limits()])


def spare_memory() -> int:
    """In bytes: what is left for more processes."""
    return min(psutil.virtual_memory().available, total_memory() - psutil.Process().memory_info().rss)


def _memory_limits() -> Iterator[int]:
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", 0)):
        yield megabytes << 20
    # Each line is "number:controllers:path". A limit may be set on that group, or on any above it.
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        file_name = "memory.limit_in_bytes" if controllers == "memory" else "memory.max"
        group = Path(path.lstrip("/"))
        for folder in [group, *group.parents]:
            file = CGROUPS / controllers / folder / file_name
            if file.is_file() and (limit := file.read_text().strip()) != "max":
                yield int(limit)
