"""Reading a config: calling nodes with a `_target_`, describing them for a key, and checking plain values."""

import inspect
import sysconfig
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.utils import get_object, instantiate
from omegaconf import DictConfig, ListConfig, OmegaConf

from easyfirst.digests import digest_path
from easyfirst.messages import InputError
from easyfirst.ranking.scorer import FIRST_SCORER_SEED

# Keys that sit beside a target's arguments, and are meant for the job.
RESERVED = ("name", "encoder", "clip", "lr_scale", "network", "by_rank", "passes", "validation", "test", "subset")


def locate(target: str) -> Any:
    try:
        return get_object(target)
    except ImportError as error:
        raise InputError(
            f"Cannot import {target} ({error.__cause__ or error}). Its module must be installed, or in this folder."
        ) from error


def takes(node: DictConfig, parameter: str) -> bool:
    return parameter in inspect.signature(locate(node._target_)).parameters


def bind(node: DictConfig, *own: str, **offers: Callable[[], Any]) -> partial:
    """The node's target with the node's arguments, and with each offer that it has a parameter of that name for.

    `own` are more keys to keep from it, like those in RESERVED.
    """
    reserved = RESERVED + own
    wanted = {name: offer for name, offer in offers.items() if takes(node, name) and name not in node}
    bound = instantiate(node, _partial_=True, _convert_="all", **{key: None for key in reserved if key in node})
    arguments = {key: value for key, value in bound.keywords.items() if key not in reserved}
    try:
        (signature := inspect.signature(bound.func)).bind_partial(*bound.args, **arguments)
    except TypeError as error:
        raise InputError(f"{node._target_} {error}. Remove that setting, or check its spelling.") from error
    for name, parameter in signature.parameters.items():
        if name in arguments and parameter.annotation is int and node._target_.startswith("easyfirst."):
            positive(arguments[name], node._get_full_key(name), or_zero=parameter.default is not parameter.empty)
    if "path" in arguments and arguments["path"] is not None:
        arguments["path"] = str(arguments["path"])  # A folder may be called 2024.
    # Offers bypass Hydra, which would read a "${" in users' text as an interpolation.
    return partial(bound.func, *bound.args, **arguments, **{name: offer() for name, offer in wanted.items()})


def describe(node: Any, nested: bool = False) -> Any:
    """A node as plain values that change when its meaning does, and only then.

    Its own name is left out, a local `path` becomes its content's digest, and a user's own code adds its file's digest.
    """
    if OmegaConf.is_config(node):
        node = OmegaConf.to_container(node, resolve=True, throw_on_missing=True)
    if isinstance(node, list):
        return [describe(item, True) for item in node]
    if not isinstance(node, dict):
        return node
    described = {key: describe(value, True) for key, value in node.items() if nested or key != "name"}
    if node.get("path") and (path := Path(str(node["path"])).expanduser()).exists():
        described["path"] = digest_path(path)
    if (target := node.get("_target_")) and not target.startswith("easyfirst."):
        file = getattr(inspect.getmodule(locate(target)), "__file__", None)
        if file and "site-packages" not in file and not file.startswith(sysconfig.get_path("stdlib")):
            described["code"] = digest_path(Path(file))
    return described


def given_settings() -> set[str]:
    """The names on the command line."""
    overrides = HydraConfig.get().overrides.task if HydraConfig.initialized() else []
    return {override.partition("=")[0] for override in overrides}


def name_of(node: DictConfig) -> str:
    return str(node.get("name") or node._target_.rpartition(".")[2])


def positive(value: Any, setting: str, or_zero: bool = False) -> int:
    if type(value) is not int or value < 1 - or_zero:
        raise InputError(f"{setting}={value} must be a whole number{', 0 or more' if or_zero else ' above 0'}.")
    return value


def seeds_of(cfg: DictConfig) -> list[int]:
    seeds = list(cfg.seeds) if isinstance(cfg.seeds, ListConfig) else []
    if not seeds or not all(type(seed) is int and 0 <= seed < FIRST_SCORER_SEED // 4 for seed in seeds):
        raise InputError(f"seeds={cfg.seeds} must list whole numbers from 0 to 500 million, such as seeds=[0,1,2].")
    return list(dict.fromkeys(seeds))
