"""Where Hydra keeps the files of a sweep."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, read_write

from easyfirst.outputs import can_write


class SweepFolder(Callback):
    """Expands `~`, which Hydra would take for a folder's name. For a read-only store, it uses a temporary folder."""

    def __init__(self) -> None:
        self._temporary: Path | None = None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        folder = Path(config.hydra.sweep.dir).expanduser()
        if not can_write(folder):
            folder = self._temporary = Path(tempfile.mkdtemp(prefix="easyfirst-"))
        quoted = QuotedString(str(folder), Quote.single).with_quotes()
        with read_write(config.hydra):
            config.hydra.sweep.dir = str(folder)
            config.hydra.overrides.hydra.append(f"hydra.sweep.dir={quoted}")  # Each job's config is composed anew.

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        if self._temporary:
            shutil.rmtree(self._temporary, ignore_errors=True)
