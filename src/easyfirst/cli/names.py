"""Configs generated from their names, such as `+experiment=cifar10_ecvst_pcl`. A YAML file of the same name wins."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigLoadError, ConfigResult, ConfigSource
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf

GROUPS = ("experiment", "method", "ranking", "teacher")
ALIASES = {"vanilla": "none_pcl", "rand_cl": "random_gcl", "dihcl": "dihcl_pcl", "ddaclae": "ddaclae_gcl"}
METHOD_GRAMMAR = (
    "METHOD is vanilla, rand_cl, dihcl, ddaclae or RANKING_ALGORITHM, "
    "then optionally _PACING, _hard_first and _SCHEDULE."
)


@cache
def options(group: str) -> list[str]:
    """The names of a group's shipped files."""
    names = (file.name for file in files("easyfirst.configs").joinpath(group).iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def _any_of(group: str) -> str:
    return "|".join(sorted(options(group), key=len, reverse=True))


def _ranking_parts(name: str) -> list[str]:
    """`st_sl_long` is [st, sl_long]. A plus sign joins any rankings, a user's own too."""
    parts = name.split("+") if "+" in name else re.findall(f"(?:^|_)({_any_of('ranking')})(?=_|$)", name)
    return parts if name in ("+".join(parts), "_".join(parts)) and len(set(parts)) == len(parts) else []


def _method(name: str) -> dict[str, Any] | None:
    """<ranking>_<algorithm>[_<pacing>][_hard_first][_<schedule>], where the first two may be an alias."""
    name = re.sub(f"^({'|'.join(ALIASES)})(?!_[gp]cl)", lambda alias: ALIASES[alias[0]], name)
    match = re.fullmatch(
        f"(?P<ranking>.+)_(?P<algorithm>{_any_of('algorithm')})(_(?P<pacing>{_any_of('pacing')}))?"
        f"(?P<hard_first>_hard_first)?(_(?P<schedule>{_any_of('schedule')}))?",
        name,
    )
    if not match:
        return None
    groups = [group for group in ("ranking", "algorithm", "pacing", "schedule") if match[group]]
    overrides = [{f"override /{group}": match[group]} for group in groups]
    return {"defaults": overrides} | ({"hard_first": True} if match["hard_first"] else {})


def generate(path: str) -> dict[str, Any] | None:
    group, _, name = path.removesuffix(".yaml").partition("/")
    if group == "method":
        return _method(name)
    if group == "experiment" and (match := re.fullmatch(f"({_any_of('data')})_(.+)", name)) and _method(match[2]):
        return {"defaults": [{"/method": match[2]}, {"override /data": match[1]}]}
    if group == "experiment" and (match := re.fullmatch(f"({_any_of('crowd')})_(cce|mse|soft)", name)):
        return {"defaults": [{"override /crowd": match[1]}], "losses": [match[2]]}
    if group == "ranking" and len(parts := _ranking_parts(name)) > 1 and "none" not in parts:
        return {"defaults": [*(f"{part}@parts.{part}" for part in parts), "_self_"], "name": name}
    if group == "teacher" and name in options("model"):
        return {"defaults": [f"/model/{name}@_here_"]}
    return None


def grammar(group: str) -> str:
    """How a group's generated names are made, for an error message."""
    lists = "".join(
        f"\n  {name.upper()}: {', '.join(options(name))}"
        for name in ("data", "ranking", "algorithm", "pacing", "schedule", "crowd")
    )
    return {
        "experiment": f"An experiment is DATA_METHOD; for cift, CROWD_cce, CROWD_mse or CROWD_soft. "
        f"{METHOD_GRAMMAR}{lists}",
        "method": METHOD_GRAMMAR + lists,
        "ranking": "Join names with _ for their ensemble, as in st_ug.",
    }.get(group, "")


class GeneratedConfigs(ConfigSource):
    @staticmethod
    def scheme() -> str:
        return "generated"

    def load_config(self, config_path: str) -> ConfigResult:
        if (config := generate(config_path)) is None:
            raise ConfigLoadError(f"Config not found: {config_path}")
        package = "_global_" if config_path.startswith(("method/", "experiment/")) else None
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(config), {"package": package})

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return config_path in ("", *GROUPS)

    def is_config(self, config_path: str) -> bool:
        return generate(config_path) is not None

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return options("model") if config_path == "teacher" and results_filter != ObjectType.GROUP else []


class UsersConfigsFirst(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        # Hydra puts --config-dir just before the first "schema", so this one keeps users' files ahead of all ours.
        search_path.prepend("schema", "structured://", SearchPathQuery("main"))
        search_path.append("easyfirst", "generated://names")


def register() -> None:
    """Make the generated names known to Hydra. A launcher's worker starts each job with Hydra's plugins reset."""
    for plugin in GeneratedConfigs, UsersConfigsFirst:
        Plugins.instance().register(plugin)
    OmegaConf.register_new_resolver("workers", _workers, replace=True)


def _workers(device: str, devices: int) -> int:
    """How many jobs this machine can run at once."""
    import joblib
    import torch

    return max(1, ((device != "cpu" and torch.cuda.device_count()) or joblib.cpu_count()) // devices)
