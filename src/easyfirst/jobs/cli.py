"""The `easyfirst` command: picks a job, runs it under Hydra, and turns mistakes into messages."""

import difflib
import logging
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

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
    "cift": "Crowd-informed fine-tuning, beside its controls.",
    "irt": "Fit Item Response Theory to a table of right and wrong answers.",
    "dashboard": "Build the Weights & Biases workspace for runs logged with logger=wandb.",
}


class JobFailed(Exception):
    """A job has failed, and has said why."""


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

    def task(cfg: DictConfig) -> None:
        try:
            module = import_module(f"easyfirst.jobs.{job}")  # Only now, so that --help and typos are quick.
            _quieten_lightning()
            module.main(cfg)
        except Exception as error:  # Hydra carries a sweep on after a failure, but would show only the first.
            print(explain(error), file=sys.stderr)
            raise JobFailed from None
        except SystemExit as stop:  # Lightning answers SIGTERM with status 0, as if the job had finished.
            print("Stopped. Finished work is in the store, and the same command goes on from there.", file=sys.stderr)
            raise SystemExit(stop.code or 128 + signal.SIGTERM) from None

    register()
    sys.argv[1:] = sorted(sys.argv[1:], key=lambda word: word not in ("-m", "--multirun"))  # Hydra wants it first.
    sys.path.append(str(Path.cwd()))  # For a `_target_` in the user's folder
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Errors come to us.
    try:
        hydra.main("pkg://easyfirst.configs", job, version_base="1.3")(task)()
    except JobFailed:
        sys.exit(1)
    except (HydraException, OmegaConfBaseException) as error:
        sys.exit(explain(error))
    except KeyboardInterrupt:
        sys.exit(130)


def explain(error: Exception) -> str:
    """One message for a mistake that the user can mend; the traceback for anything else."""
    cause = error.__cause__
    if isinstance(error, MissingConfigException):
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        choices = f"{_choices(name, error.options or [])} {grammar(group)}".strip()
        return f"error: There is no {group} called {name!r}. {choices}"
    if isinstance(error, MissingMandatoryValue):
        return f"error: This job needs {error.full_key}=..."
    if isinstance(error, OverrideParseException):
        example = "\"data.path='a (1).csv'\""
        return f"error: Cannot read {error.override}. Quote a value that has special characters: {example}."
    if isinstance(error, HydraException) and isinstance(cause, OmegaConfBaseException) and cause.parent_node:
        return f"error: There is no setting {cause.full_key}. {_choices(str(cause.key), cause.parent_node)}"
    if isinstance(error, InputError | HydraException | OmegaConfBaseException | OSError):
        return f"error: {error}"
    return "".join(traceback.format_exception(error))


def _choices(wrong: str, valid: Iterable[str]) -> str:
    names = sorted(valid)
    near = difflib.get_close_matches(wrong, names, 1)
    return (f"Did you mean {near[0]}? " if near else "") + (f"Choose from: {', '.join(names)}." if names else "")


def _quieten_lightning() -> None:
    for package in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(package).setLevel(logging.ERROR)
    for message in (".*LeafSpec", "GPU available but not used", "Experiment logs directory", "The `srun` command"):
        warnings.filterwarnings("ignore", message)
