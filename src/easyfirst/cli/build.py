"""From a config to a Study and a Method, by way of study/build.py. Beyond cli/, nothing knows of Hydra."""

import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig

from easyfirst.checks import one_of, true_or_false
from easyfirst.cli.config import Config
from easyfirst.component import Component
from easyfirst.data.inputs import Inputs
from easyfirst.messages import InputError
from easyfirst.store import Store
from easyfirst.store.keys import Keys
from easyfirst.study import build
from easyfirst.study.folds import in_folds
from easyfirst.study.method import Method
from easyfirst.study.source import Splits, StudyData, read_data, with_noise, with_reviews
from easyfirst.study.study import Study
from easyfirst.tasks import TASKS

SHARED_BY_A_STUDY = ("data", "task", "metric", "higher_is_better", "noise", "reviews", "devices", "rates", "store")
SCORED_AS_IN_THE_PAPERS = ("hotel", "reuters", "sick")  # Their classes are uneven, but their metric stays accuracy.
ENCODER_IN_PLACE_OF: dict[str | None, tuple[str, str]] = {  # By the kind of data: its default model, and an encoder
    "text": ("ngrams", "sentence-transformers/all-MiniLM-L6-v2"),
    "image": ("student", "facebook/dinov2-small"),
}
FEW_ROWS = 10_000  # For a model that learns from scratch


def data_name(config: Config) -> str:
    data = config.cfg.data
    return str(data.get("name") or Path(str(data.path)).resolve().name.partition(".")[0])


def keys(config: Config) -> Keys:
    reuse = one_of(config.cfg.reuse, "reuse", ["same_code", "any_code"])
    return Keys(Store(str(config.cfg.store)), any_code=reuse == "any_code")


def splits(config: Config) -> Splits:
    data = config.cfg.data
    return Splits(data.validation, data.test, data.subset)


def reader(config: Config) -> Component:
    about_splits = ("name", "validation", "test", "subset")
    settings = {name: value for name, value in config.values("data").items() if name not in about_splits}
    read = Component.from_settings(settings, "data", data_name(config))
    task = _task(config)
    return read.with_settings(task=task) if task and read.takes("task") else read


def _task(config: Config) -> str | None:
    """The one that the user named. A job that trains nothing has no such setting."""
    task = config.cfg.get("task")
    return None if task is None else one_of(task, "task", TASKS)


def study(config: Config, rows: StudyData | None = None, store_keys: Keys | None = None, folds: Any = 1) -> Study:
    """`config` is the study's own. Its settings are checked before any data is read, unless `rows` are given."""
    settings, own_keys = config.settings, store_keys or keys(config)
    machine, recipe, rates = build.machine(settings), build.recipe(settings), build.rates(settings)
    about_noise = dict(settings["noise"])
    reaches_validation = true_or_false(about_noise.pop("validation"), "noise.validation")
    noise = Component.from_settings(about_noise, "noise")
    keeps_accuracy = config.job == "cift" or config.choices["data"] in SCORED_AS_IN_THE_PAPERS
    metric = build.metric(settings, sees_imbalance=not keeps_accuracy)

    rows = rows or read_data(own_keys, data_name(config), reader(config), splits(config))
    if _task(config) not in (None, rows.data.corpus.task):
        raise InputError(
            f"task={_task(config)} does not suit {rows.name}, whose labels are for task={rows.data.corpus.task}. "
            "Leave task= out, or give your own file with data=text or data=table."
        )
    by_fold = in_folds(rows, folds, metric)
    tasks, notes = metric.tasks([each.data for each in by_fold], rows.data.corpus.classes)  # Noise would even classes.
    notes += _about_an_encoder(recipe.model.build.name, len(by_fold[0].data.train), config.choices["data"])
    studies = []
    for own, task in zip(by_fold, tasks, strict=True):
        if config.cfg.noise.rate or config.cfg.noise.path:
            own = with_noise(own_keys, own, noise, reaches_validation)
        own = with_reviews(own, settings["reviews"], settings.get("test_reviews"))
        inputs = Inputs(own_keys, own.data)
        studies.append(Study(own, task, inputs, recipe, machine, own_keys, rates, notes, _command(config.job)))
    return replace(studies[0], other_folds=studies[1:])


def _about_an_encoder(model: str, rows: int, kind_of_data: str | None) -> list[str]:
    default_model, encoder = ENCODER_IN_PLACE_OF.get(kind_of_data, (None, None))
    if model != default_model or rows >= FEW_ROWS:
        return []
    return [
        f"This model learns from scratch, on only {rows:,} rows. A pretrained model's features usually do better: "
        f"encoder={encoder} downloads one."
    ]


def method(config: Config, of_study: Config) -> Method:
    """A method from a YAML file has that file's name. Any other is named after its parts."""
    for setting in SHARED_BY_A_STUDY:
        if config.values(setting) != of_study.values(setting):
            raise InputError(
                f"The method {config.choices.get('method')} sets {setting}, which all of a study's methods share. "
                "Give it on the command line, or in an experiment's file."
            )
    built = build.method(config.settings, build.recipe(of_study.settings), config.method_file)
    return replace(built, config=config.as_dict())


def _command(job: str) -> str | None:
    """The running job, as it could be typed again. One job of a sweep has only its own values."""
    if not HydraConfig.initialized():
        return None
    hydra = HydraConfig.get()
    folders = [source.path for source in hydra.runtime.config_sources if source.provider == "command-line"]
    flags = [f"--config-dir={os.path.relpath(folder)}" for folder in folders]
    return shlex.join(["easyfirst", job, *hydra.overrides.task, *flags])
