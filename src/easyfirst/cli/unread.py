"""A setting that nothing reads is an error. A function's own settings are checked against its parameters elsewhere."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from omegaconf import DictConfig, OmegaConf

from easyfirst.checks import nearest
from easyfirst.cli.overrides import is_within, swept_settings
from easyfirst.messages import InputError
from easyfirst.study import catalogue
from easyfirst.study.names import CURRICULUM_SETTINGS

if TYPE_CHECKING:
    from easyfirst.cli.config import Config
    from easyfirst.study.method import Method
    from easyfirst.training.recipe import Network

PLAIN_GROUPS = ("scorer", "audit", "usual", "glove", "tune", "sick")  # They have no `_target_` to check them.
OTHER_NAMES = {"learning_rate": "optimizer.lr", "lr": "optimizer.lr", "max_epochs": "epochs", "seed": "seeds"}
CHOOSES_WHAT_RUNS = ("method", "experiment", "ranking", "selection", "clean", "model", "data")


def refuse_unknown_settings(job: str, cfg: DictConfig) -> None:
    """A setting that the job's own file lacks is allowed only where another refers to it, as `${name}`."""
    known = catalogue.defaults(job)
    given: Any = OmegaConf.to_container(cfg)
    if job == "cift" and cfg.encoder:
        raise InputError("cift fine-tunes a whole network, so it reads no encoder=. Use model=transformers or timm.")
    for name, value in given.items():
        if name in ("method", "experiment") and isinstance(value, dict):
            raise InputError(
                f"Nothing reads the settings of your {name}'s file. Make its first line: # @package _global_"
            )
        if name not in known and not _is_referred_to(str(name), given):
            raise InputError(f"Nothing reads the setting {name}. {_advice(str(name), known, given)}")
        for inner in value if name in PLAIN_GROUPS and isinstance(value, dict) else ():
            if inner not in known[name] and not _is_referred_to(f"{name}.{inner}", given):
                raise InputError(f"Nothing reads the setting {name}.{inner}. {nearest(inner, known[name], f'{name}.')}")


def refuse_idle_settings(config: "Config", methods: Sequence["Method"]) -> None:
    """Refuse what the command line sets and none of the job's methods uses. A data set's defaults may go unused."""
    from easyfirst.study.evidence import FROM_THE_AUDIT, ask_for  # These import torch.
    from easyfirst.training.overrides import OWN_OPTIMIZER, ignores_the_optimizer

    curricula = [method for method in methods if method.is_paced]
    scorers = [ranking.scorers for method in methods for ranking in method.rankings if ranking.scorers]
    networks = [method.recipe.model for method in methods] + [each.teacher for each in scorers if each.teacher]
    _refuse_unread_encoder(config, methods, networks)
    idle = {}
    if not any(each.teacher for each in scorers):
        idle["teacher"] = "without a ranking that uses it. Add one: ranking=tl, etl, cvtl or ecvtl"
    if not scorers:
        idle["scorer"] = "without a ranking that trains scorers. Add one, such as ranking=ecvst"
    if not any(network.encoder and network.encoder.takes("release") for network in networks):
        idle["glove"] = "unless the model reads word vectors, as glove_conv and nse do"
    if not any(ask_for(method.parts, "features", "embeddings", *FROM_THE_AUDIT) for method in methods):
        idle["audit"] = "without a method that cleans the labels, such as clean=drop_flagged, or that reads features"
    elif not config.cfg.audit.encoder:
        idle["audit.encoder_size"] = "without audit.encoder="
    if not any(ask_for(method.parts, "reviews", *FROM_THE_AUDIT) for method in methods):
        idle["reviews"] = "without a method that cleans the labels, such as clean=relabel"
    if not config.cfg.encoder and "encoder" not in swept_settings():
        idle["encoder_size"] = "without encoder="
    if config.cfg.audit.encoder and not config.cfg.ranking.get("path"):
        reason = "with an encoder, whose features the probe then takes"
        idle |= dict.fromkeys(
            ["ranking.size", "ranking.length"] if config.choices["ranking"] == "probe" else [], reason
        )
    if not curricula:
        idle |= dict.fromkeys(CURRICULUM_SETTINGS, "without a ranking. Add one, such as ranking=ecvst")
    elif all(method.is_open_ended for method in curricula):
        idle |= dict.fromkeys(CURRICULUM_SETTINGS, f"with {curricula[0].name}, which chooses its own rows")
    if not scorers and all(ignores_the_optimizer(method.recipe.module) for method in methods):
        idle |= dict.fromkeys(["optimizer", "schedule"], OWN_OPTIMIZER)
    if not set(CHOOSES_WHAT_RUNS).isdisjoint(swept_settings()):
        idle = {}  # Another job of the sweep may use them.
    idle |= idle_noise(config)
    if config.choices.get("teacher") == "none":
        idle.pop("teacher", None)
    refuse(config.given, idle)


def idle_noise(config: "Config") -> dict[str, str]:
    """The settings of `noise` that nothing would read, each with the reason."""
    has_rate, has_path = (config.cfg.noise[name] or f"noise.{name}" in swept_settings() for name in ("rate", "path"))
    idle: dict[str, str] = {}
    if not has_rate:
        idle |= dict.fromkeys(["noise.seed", "noise.kind"], "without noise.rate=")
    if not has_path:
        idle["noise.column"] = "without noise.path="
    if not has_rate and not has_path:
        idle["noise.validation"] = "without noise.rate= or noise.path="
    return idle


def _refuse_unread_encoder(config: "Config", methods: Sequence["Method"], networks: Sequence["Network"]) -> None:
    from easyfirst.data.inputs import reads_features

    if config.cfg.encoder and not any(reads_features(network.encoder) for network in networks):
        raise InputError(
            f"The model {networks[0].build.name} would not read the features of encoder={config.cfg.encoder}. Use "
            "model=head, or leave encoder= out. audit.encoder= names one for the audit alone."
        )
    if any(method.recipe.augment and reads_features(method.recipe.model.encoder) for method in methods):
        raise InputError("An encoder's features are computed once, so no picture can be augmented. Use augment=none.")


def refuse(given: Iterable[str], reasons: dict[str, str]) -> None:
    for setting in sorted(given):
        for name, reason in reasons.items():
            if is_within(setting, [name]):
                raise InputError(f"{setting}= does nothing {reason}.")


def _is_referred_to(name: str, settings: Any) -> bool:
    return re.search(rf"\$\{{[^}}]*(?<![\w]){re.escape(name)}(?![\w])", str(settings)) is not None


def _advice(name: str, known: dict[str, Any], given: dict) -> str:
    if "." in name:
        outer, _, inner = name.partition(".")
        return f"In a YAML file, write it on two lines: `{outer}:`, and below it, indented, `{inner}: ...`."
    inside = [f"{group}.{name}" for group, value in given.items() if isinstance(value, dict) and name in value]
    other = OTHER_NAMES.get(name)
    if other and other.partition(".")[0] in known:
        inside = [other]
    return f"Did you mean {' or '.join(inside)}?" if inside else nearest(name, known)
