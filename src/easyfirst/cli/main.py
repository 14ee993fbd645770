"""The `easyfirst` command: picks a job, runs it under Hydra, and turns mistakes into messages."""

import gc
import logging
import os
import re
import signal
import sys
import warnings
from importlib import import_module
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from types import ModuleType

import hydra
from omegaconf import DictConfig

from easyfirst.cli.errors import explain
from easyfirst.cli.names import register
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
    sys.argv[1:] = _for_hydra(sys.argv[1:])
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Errors come to us.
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


def _for_hydra(words: list[str]) -> list[str]:
    """Hydra refuses settings on both sides of a flag. It also checks them against the default data set, not those
    of a sweep over several; so there, each data set's reader is left to check its own."""
    if any(re.match("data=.*,", word) for word in words):
        words = ["++" * word.startswith("data.") + word for word in words]
    settings: list[str] = []
    flags: list[str] = []
    for before, word in pairwise(["", *words]):
        flag = word.startswith("-") or "=" not in word or before in ("-cd", "--config-dir")
        (flags if flag and not word.startswith("~") else settings).append(word)
    return settings + flags


def _perform(job: str, cfg: DictConfig) -> None:
    """One job of a sweep. Under a launcher, this is all that its process runs."""
    try:
        register()
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))  # For a `_target_` in the user's folder
        module = _load(f"easyfirst.cli.{job}")  # Only now, so that --help and typos are quick.
        _quieten_lightning()
        module.main(cfg)
    except Exception as error:  # Hydra carries a sweep on after a failure, but would show only the first.
        print(message := explain(error), file=sys.stderr)
        raise JobFailed(message, os.getpid()) from None
    except (SystemExit, KeyboardInterrupt) as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # As after `| head`
            raise
        print("Stopped. The same command goes on from the last finished epoch.", file=sys.stderr)
        # Lightning turns Ctrl-C into an exit with status 1.
        interrupted = any(isinstance(each, KeyboardInterrupt) for each in (stop, stop.__context__))
        raise SystemExit(128 + (signal.SIGINT if interrupted else signal.SIGTERM)) from None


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


def _quieten_lightning() -> None:
    for package in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(package).setLevel(logging.ERROR)
    for message in (
        ".*LeafSpec",
        "GPU available but not used",
        "Experiment logs directory",
        "Synchronization debug mode",
        "The `srun` command",
        "You're resuming from",
    ):
        warnings.filterwarnings("ignore", message)
