"""The `easyfirst` command: picks a job, runs it under Hydra, and turns mistakes into messages."""

import difflib
import errno
import gc
import logging
import os
import re
import signal
import sys
import traceback
import warnings
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from types import ModuleType

import hydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from easyfirst.jobs.names import grammar, register
from easyfirst.messages import InputError

JOBS = {
    "compare": "Does a curriculum help on this data? Trains curricula and controls, and gives a verdict.",
    "train": "Train one method for several seeds.",
    "score": "Compute a ranking's difficulties; out=F.csv exports them.",
    "report": "Tables, figures and a page for all that the store holds.",
    "store": "List what the store holds; free=... makes room.",
    "cift": "Crowd-informed fine-tuning, beside its controls.",
    "irt": "Fit Item Response Theory to a table of right and wrong answers.",
    "dashboard": "Build the Weights & Biases workspace for runs logged with logger=wandb.",
}


class JobFailed(Exception):
    """A job has failed. Its arguments are what it printed, and the process that printed it."""


def main() -> None:
    job = sys.argv[1] if len(sys.argv) > 1 else "--help"
    usage = "usage: easyfirst JOB [setting=value ...]; easyfirst JOB --help lists the settings\n\n"
    usage += "\n".join(f"  {name:10} {purpose}" for name, purpose in JOBS.items())
    if job in ("-h", "--help"):
        print(usage)
    elif job in JOBS:
        del sys.argv[1]
        run(job)
    else:
        sys.exit(f"error: There is no job {job!r}.\n\n{usage}")


def run(job: str) -> None:
    """Run a job with the command line's settings."""
    register()
    sys.argv[1:] = sorted(sys.argv[1:], key=lambda word: word not in ("-m", "--multirun"))  # Hydra wants it first.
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


def _perform(job: str, cfg: DictConfig) -> None:
    """One job of a sweep. Under a launcher, this is all that its process runs."""
    try:
        register()
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))  # For a `_target_` in the user's folder
        module = _load(f"easyfirst.jobs.{job}")  # Only now, so that --help and typos are quick.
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


def explain(error: Exception) -> str:
    """One message for a mistake that the user can mend; the traceback for anything else."""
    cause = error.__cause__
    if isinstance(error, InputError):
        return f"error: {error}"
    if isinstance(error, MissingConfigException):
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        if group == "hydra/launcher":
            return f'error: This launcher is an extra. In the clone, run: pip install ".[{name.partition("_")[0]}]"'
        choices = f"{_choices(name, error.options or [])} {grammar(group)}".strip()
        return f"error: There is no {group} called {name!r}. {choices}"
    if isinstance(error, MissingMandatoryValue):
        return f"error: This job needs {error.full_key}=..."
    if isinstance(error, OverrideParseException):
        example = "\"data.path='a (1).csv'\""
        return f"error: Cannot read {error.override}. Quote a value that has special characters: {example}."
    if isinstance(error, HydraException) and isinstance(cause, OmegaConfBaseException) and cause.parent_node:
        return f"error: There is no setting {cause.full_key}. {_choices(str(cause.key), cause.parent_node)}"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"error: The disk is full, or a quota is reached ({os.strerror(error.errno)}). Nothing finished is "
            "damaged. Make room (`easyfirst store` lists what can go), and the same command goes on."
        )
    if found := re.search(".*(MemoryError|out of memory|can't allocate memory).*", f"{type(error).__name__}: {error}"):
        return f"error: Out of memory. Lower cohort_size, batch_size or the inputs' size. ({found[0]})"
    if type(error).__module__.startswith(("submitit", "joblib")):  # The launcher lost a job, or could not start it.
        return f"error: {str(error).strip()}\nFinished work is in the store, and the same command does the rest."
    if isinstance(error, HydraException | OmegaConfBaseException | OSError):
        return f"error: {error}"
    return "".join(traceback.format_exception(error))


def _choices(wrong: str, valid: Iterable[str]) -> str:
    names = sorted(valid)
    near = difflib.get_close_matches(wrong, names, 1)
    return (f"Did you mean {near[0]}? " if near else "") + (f"Choose from: {', '.join(names)}." if names else "")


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
