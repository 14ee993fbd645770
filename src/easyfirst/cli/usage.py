"""What `--help` prints. A job's settings are its YAML files, whose comments explain them."""

import textwrap
from importlib.resources import files
from typing import NamedTuple

from omegaconf import OmegaConf

from easyfirst.study.catalogue import options
from easyfirst.study.names import GRAMMAR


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
