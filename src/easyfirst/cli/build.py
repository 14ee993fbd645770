"""From a config to a Study and its Recipe. Beyond cli/, nothing knows that there was a config."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig

from easyfirst.checks import one_of, whole_number
from easyfirst.cli.config import Config
from easyfirst.component import Component
from easyfirst.data.inputs import Inputs
from easyfirst.keys import Keys
from easyfirst.messages import InputError
from easyfirst.store import Store
from easyfirst.study.metric_choice import MetricChoice
from easyfirst.study.source import Splits, StudyData, read_data, with_noise
from easyfirst.study.study import Study
from easyfirst.tasks import TASKS
from easyfirst.training.hardware import Machine, choose_device
from easyfirst.training.recipe import Network, Recipe

CROSS_ENTROPY = "torch.nn.functional.cross_entropy"
SCORED_AS_IN_THE_PAPERS = ("hotel", "reuters", "sick")  # Their classes are uneven, but their metric stays accuracy.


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
    settings = _without(config.values("data"), "name", "validation", "test", "subset")
    read = Component.from_settings(settings, "data", data_name(config))
    task = _task(config)
    return read.with_settings(task=task) if task and read.takes("task") else read


def _task(config: Config) -> str | None:
    """The one that the user named. A job that trains nothing has no such setting."""
    task = config.cfg.get("task")
    return None if task is None else one_of(task, "task", TASKS)


def _metric(config: Config) -> MetricChoice:
    """A name with a dot in it is a function of the user's own."""
    metric = config.values("metric")
    if isinstance(metric, dict):
        metric = Component.from_settings(metric, "metric")
    elif isinstance(metric, str) and "." in metric:
        metric = Component.from_settings({"_target_": metric}, "metric")
    keeps_accuracy = config.job == "cift" or config.choices["data"] in SCORED_AS_IN_THE_PAPERS
    return MetricChoice(metric, config.cfg.higher_is_better, sees_imbalance=not keeps_accuracy)


def study(config: Config, rows: StudyData | None = None, store_keys: Keys | None = None) -> Study:
    """`config` is the study's own. Its settings are checked before any data is read, unless `rows` are given."""
    cfg, own_keys = config.cfg, store_keys or keys(config)
    devices = whole_number(cfg.devices, "devices")
    device = choose_device(cfg.device, devices)
    machine = Machine(device, devices, cfg.cohort_size, cfg.cuda_graph, cfg.compile_rows, cfg.workers)
    own_recipe, rates = recipe(config), config.values("rates") or []
    noise, metric = Component.from_settings(config.values("noise"), "noise"), _metric(config)

    rows = rows or read_data(own_keys, data_name(config), reader(config), splits(config))
    if _task(config) not in (None, rows.data.corpus.task):
        raise InputError(
            f"task={cfg.task} does not suit {rows.name}, whose labels are for task={rows.data.corpus.task}. "
            "Leave task= out, or give your own file with data=text or data=table."
        )
    task, notes = metric.task(rows.data, rows.data.corpus.classes)  # Before noise, which would even the classes out
    rows = with_noise(own_keys, rows, noise if cfg.noise.rate or cfg.noise.path else None)
    rates = rates if isinstance(rates, list) else [rates]
    return Study(
        rows, task, Inputs(own_keys, rows.data), own_recipe, machine, own_keys, rates, notes, _command(config.job)
    )


def _command(job: str) -> str | None:
    """The running job, as it could be typed again. One job of a sweep has only its own values."""
    if not HydraConfig.initialized():
        return None
    hydra = HydraConfig.get()
    folders = [source.path for source in hydra.runtime.config_sources if source.provider == "command-line"]
    flags = [f"--config-dir={os.path.relpath(folder)}" for folder in folders]
    return shlex.join(["easyfirst", job, *hydra.overrides.task, *flags])


def recipe(config: Config) -> Recipe:
    cfg = config.cfg
    callbacks = {
        name: Component.from_settings(settings if isinstance(settings, dict) else {name: settings}, f"callbacks.{name}")
        for name, settings in config.values("callbacks").items()
        if settings is not None
    }
    trainer = {
        flag: Component.from_settings(value, f"trainer.{flag}") if isinstance(value, dict) else value
        for flag, value in config.values("trainer").items()
    }
    return Recipe(
        model=network(config, "model"),
        optimizer=Component.from_settings(config.values("optimizer"), "optimizer"),
        epochs=cfg.epochs,
        batch_size=cfg.batch_size,
        loss=_loss(config),
        class_weights=config.values("class_weights"),
        logit_adjustment=cfg.logit_adjustment,
        schedule=chosen(config, "schedule") if cfg.schedule else None,
        augment=chosen(config, "augment") if cfg.augment else None,
        average=cfg.average,
        precision=cfg.precision,
        module=Component.from_settings(config.values("module"), "module"),
        trainer=trainer,
        callbacks=callbacks,
    )


def network(config: Config, group: str) -> Network:
    settings = config.values(group)
    name = "" if f"{group}._target_" in config.given else str(settings.get("name") or config.choices[group])
    build = Component.from_settings(_without(settings, "name", "encoder", "clip", "lr_scale"), group, name)
    encoder = Component.from_settings(settings["encoder"], f"{group}.encoder") if settings.get("encoder") else None
    return Network(build, encoder, settings.get("clip"), settings.get("lr_scale", 1.0))


def _loss(config: Config) -> Component | None:
    settings = config.values("loss")
    if settings.get("label_smoothing") == 0:  # So that a loss of the user's own need not take it
        del settings["label_smoothing"]
    if not isinstance(smoothing := settings.get("label_smoothing", 0), int | float) or not 0 <= smoothing <= 1:
        raise InputError(f"loss.label_smoothing={smoothing} must be a number from 0 to 1.")
    if settings == {"_target_": None}:
        return None
    if settings.get("_target_", "") is None:  # Such settings as label smoothing are the cross-entropy's.
        settings["_target_"] = CROSS_ENTROPY
    return Component.from_settings(settings, "loss")


def chosen(config: Config, group: str) -> Component:
    return Component.from_settings(_without(config.values(group), "name"), group, chosen_name(config, group))


def chosen_name(config: Config, group: str) -> str:
    """The name of the file that was chosen, unless the command line put another function in its place."""
    is_replaced = f"{group}._target_" in config.given or config.choices[group] in ("none", "constant")
    target = config.cfg[group].get("_target_", "")
    return target.rpartition(".")[2] if is_replaced and target else config.choices[group]


def _without(settings: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in names}
