"""The `easyfirst` command: picks a job, runs it under Hydra, and turns mistakes into messages."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from types import ModuleType

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from easyfirst.cli.errors import explain
from easyfirst.cli.names import register
from easyfirst.cli.overrides import note_swept_settings
from easyfirst.cli.unread import refuse_unknown_settings
from easyfirst.cli.usage import JOBS, job_help, overview


class JobFailed(Exception):
    """A job has failed. Its arguments are what it printed, and the process that printed it."""


def main() -> None:
    job = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if job in ("-h", "--help"):
        print(overview())
    elif job == "--version":
        print(f"easyfirst {version('easyfirst')}")
    elif job in JOBS:
        del sys.argv[1]
        run(job)
    else:
        sys.exit(f"error: There is no job {job!r}.\n\n{overview()}")


def run(job: str) -> None:
    """Run a job with the command line's settings."""
    if sys.argv[1:] in (["-h"], ["--help"]):
        print(job_help(job))
        return
    register()
    sys.argv[1:] = _for_hydra(job, sys.argv[1:])
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Errors come to us.
    # An idle thread of torch's or NumPy's spins for milliseconds, and on a busy machine it keeps the working ones off
    # the cores. These make it sleep sooner. They change no result, and are read when those libraries load.
    os.environ.setdefault("GOMP_SPINCOUNT", "300")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    atexit.register(gc.freeze)  # The last collection would take longer than a small report.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # So that locks and workers are let go

    def task(cfg: DictConfig) -> None:
        _perform(job, cfg)

    try:
        hydra.main("pkg://easyfirst.configs", job, version_base="1.3")(task)()
    except JobFailed as failure:
        message, process = failure.args
        sys.exit(
            1 if process == os.getpid() else f"A job failed, and the others went on. The first to fail:\n{message}"
        )
    except Exception as error:
        sys.exit(explain(error))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except SystemExit as stop:
        if stop.code == 2:  # From argparse
            print("A setting has no dashes: write epochs=3. --help lists the settings.", file=sys.stderr)
        raise


def _for_hydra(job: str, words: list[str]) -> list[str]:
    """Hydra refuses settings on both sides of a flag, so the flags are put last."""
    settings: list[str] = []
    flags: list[str] = []
    for before, word in pairwise(["", *words]):
        is_setting = "=" in word and not word.startswith("-") and before not in ("-cd", "--config-dir")
        (settings if is_setting or word.startswith("~") else flags).append(word)
    swept = note_swept_settings(settings)
    if "data" in swept:
        # Hydra would check these against the default data set. Each data set's reader checks its own instead.
        settings = [f"++{word}" if word.startswith("data.") else word for word in settings]
    if job == "predict":  # Hydra would take `method=` for a choice among the methods' files.
        settings = [f"+named_{word}" if word.startswith("method=") else word for word in settings]
    return settings + flags


def _perform(job: str, cfg: DictConfig) -> None:
    """One job of a sweep. Under a launcher, this is all that its process runs."""
    try:
        register()
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))  # For a `_target_` in the user's folder
        refuse_unknown_settings(job, cfg)
        _load(f"easyfirst.cli.{job}").main(cfg)  # Loaded only now, so that --help and typos are quick
    except Exception as error:  # Hydra carries a sweep on after a failure, but would show only the first.
        print(message := explain(error), file=sys.stderr)
        if HydraConfig.get().mode == RunMode.RUN:  # Hydra would add a line of its own, which says less.
            raise SystemExit(1) from None
        raise JobFailed(message, os.getpid()) from None
    except (SystemExit, KeyboardInterrupt) as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # As after `| head`
            raise
        print("Stopped. The same command goes on from the last finished epoch.", file=sys.stderr)
        cause = signal.SIGINT if isinstance(stop, KeyboardInterrupt) else signal.SIGTERM
        raise SystemExit(128 + cause) from None


def _load(name: str) -> ModuleType:
    """Importing torch makes a million objects that never die. The collector need not look at them, now or later."""
    if name not in sys.modules:
        gc.disable()
        try:
            import_module(name)
        finally:
            gc.freeze()
            gc.enable()
    return sys.modules[name]
