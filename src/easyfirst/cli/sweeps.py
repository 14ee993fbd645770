"""Where Hydra keeps the files of a sweep, and how far the sweep has come."""

import math
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, read_write

from easyfirst.cli.overrides import setting_of, swept_settings
from easyfirst.messages import say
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


class JobCounter(Callback):
    """Says which job of how many is starting. The count travels in each job's config, to any launcher's workers."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        hydra = config.hydra
        if not hydra.sweeper._target_.endswith(".BasicSweeper"):  # Another sweeper chooses its jobs as it goes.
            return
        in_file = [f"{name}={values}" for name, values in (hydra.sweeper.params or {}).items()]
        parser = OverridesParser.create(GlobalHydra.instance().config_loader())  # The loader lists a glob's matches.
        overrides = parser.parse_overrides([*in_file, *hydra.overrides.task])
        latest = {override.get_key_element(): override for override in overrides}
        swept = [override for override in latest.values() if override.is_discrete_sweep()]
        count = math.prod(len(list(override.sweep_iterator())) for override in swept)
        with read_write(hydra):
            hydra.overrides.hydra.append(f"+hydra.job.env_set.EASYFIRST_JOBS={count}")

    def on_job_start(self, config: DictConfig, **kwargs: Any) -> None:
        hydra = config.hydra
        count = int(hydra.job.env_set.get("EASYFIRST_JOBS", 1))
        if count > 1:
            own = [override for override in hydra.overrides.task if setting_of(override) in swept_settings()]
            say(f"Job {hydra.job.num + 1} of {count}. {' '.join(own)}")
