"""The `easyfirst` command: picks a job, runs it under Hydra, and turns mistakes into messages."""

import atexit
import gc
import os
import signal
import sys
import textwrap
from importlib import import_module
from importlib.metadata import version
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from easyfirst.cli.errors import explain
from easyfirst.cli.names import register
from easyfirst.cli.overrides import note_swept_settings, setting_of
from easyfirst.cli.unread import refuse_unknown_settings
from easyfirst.study.catalogue import options
from easyfirst.study.names import GRAMMAR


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
    given = {setting_of(word): word.partition("=")[2] for word in settings}
    if job in ("train", "compare", "score") and given.get("encoder", "") not in ("", "null") and "model" not in given:
        settings.append("model=head")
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


class Job(NamedTuple):
    purpose: str
    example: str


JOBS = {
    "compare": Job(
        "Do the order and choice of rows matter here? Trains candidates and controls, and gives a verdict.",
        "data=text data.path=reviews.csv data.text_column=Review data.label_column=Rating",
    ),
    "audit": Job(
        "Which labels are wrong? Gives every row a probability and a suggestion, and writes a page for review.",
        "data=text data.path=reviews.csv out=audit.csv",
    ),
    "train": Job("Train one method for several seeds.", "data=image data.path=photos +method=data_map_gcl_sawtooth"),
    "score": Job("Compute a ranking's difficulties, and export them.", "data=cifar10 ranking=aum out=difficulty.csv"),
    "predict": Job("Label new rows with a stored run.", "method=vanilla input=new.csv out=labels.csv"),
    "report": Job("Tables, figures and a page for all that the store holds.", "store=store"),
    "store": Job("List what the store holds, or make room in it.", "free=[leftovers,caches]"),
    "cift": Job("Crowd-informed fine-tuning, beside its controls.", "+experiment=cifar10h_mse"),
    "irt": Job("Fit Item Response Theory to a table of right and wrong answers.", "responses=answers.csv out=folder"),
    "dashboard": Job("Build the Weights & Biases workspace for runs logged with logger=wandb.", "entity=my-team"),
}


def overview() -> str:
    jobs = "\n".join(f"  {name:10} {job.purpose}" for name, job in JOBS.items())
    return f"usage: easyfirst JOB [setting=value ...]; easyfirst JOB --help lists the settings\n\n{jobs}"


def job_help(job: str) -> str:
    texts = {name: files("easyfirst.configs").joinpath(f"{name}.yaml").read_text("utf-8") for name in (job, "train")}
    builds_on_train = "train" in OmegaConf.create(texts[job]).defaults
    trains = job == "train" or (builds_on_train and job != "audit")  # An audit reads only a few of train's settings.
    # What follows a file's defaults list
    settings = [text.partition("\n\n")[2].rstrip() for name, text in texts.items() if name == job or trains]
    parts = [
        f"{JOBS[job].purpose}\n\n  easyfirst {job} {JOBS[job].example}",
        "Settings, given as name=value or as name.inner=value:",
        *(textwrap.indent(text, "  ") for text in settings),
    ]
    if job == "audit":
        parts.append(textwrap.fill(f"data: {', '.join(options('data'))}", 120, initial_indent="  "))
    if trains:
        groups = ["data", "model", "ranking", "algorithm", "pacing", "recipe", "schedule", "optimizer", "loss"]
        groups += ["selection", "clean", "augment", "callbacks", "logger", *(["crowd"] if job == "cift" else [])]
        lines = [f"{group}: {', '.join(options(group))}" for group in groups]
        lines += [f"+{group}: {', '.join(options(group))}" for group in ("sweep", "launcher")]
        lines += ["trainer: any flag of Lightning's Trainer, such as +trainer.accumulate_grad_batches=2"]
        lines += ["teacher: none, or any model", f"+method=METHOD, +experiment=DATA_METHOD: {GRAMMAR}"]
        listed = "\n".join(textwrap.fill(line, 120, initial_indent="  ", subsequent_indent="    ") for line in lines)
        parts += ["Choices, such as ranking=aum. Each brings settings of its own, and may change those above:", listed]
    return "\n\n".join([*parts, "--cfg job prints every value, after your settings. --hydra-help lists Hydra's flags."])
