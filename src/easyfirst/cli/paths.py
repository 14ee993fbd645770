"""The files and folders that a job's settings name."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

OUTPUTS = ("out", "corrected", "store", "logger")
FOLDER_SETTINGS = ("path", "input", "responses")  # Any other text, such as a data set's name, may match one by chance.


def input_paths(cfg: DictConfig) -> list[Path]:
    """All that the job may read, and so must not write over."""
    inputs = OmegaConf.masked_copy(cfg, [str(name) for name in cfg if name not in OUTPUTS])
    return list(_paths("", OmegaConf.to_container(inputs, resolve=True)))


def _paths(name: str, value: Any) -> Iterator[Path]:
    if isinstance(value, dict):
        for inner_name, inner in value.items():
            yield from _paths(str(inner_name), inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _paths(name, inner)
    elif isinstance(value, str):
        path = os.path.expanduser(value)  # noqa: PTH111  A Path raises on text that can be no file's name.
        if os.path.isfile(path) or (name in FOLDER_SETTINGS and os.path.isdir(path)):  # noqa: PTH112, PTH113
            yield Path(path)
