"""Configs generated from their names, such as `+experiment=cifar10_ecvst_pcl`. A YAML file of the same name wins."""

from functools import lru_cache
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigLoadError, ConfigResult, ConfigSource
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf

from easyfirst.study import catalogue
from easyfirst.study.names import GRAMMAR, MethodName, ensemble_parts

GROUPS = ("experiment", "method", "ranking", "teacher")
NAMED_GROUPS = ("ranking", "algorithm", "pacing", "schedule", "selection", "clean")  # Those in a method's name
CIFT_LOSSES = ("cce", "mse", "soft")


def options(group: str) -> list[str]:
    """The names of a group's files: ours, and those in the user's --config-dir."""
    return _options(GlobalHydra.instance().config_loader(), group)


@lru_cache(maxsize=32)
def _options(loader: ConfigLoader, group: str) -> list[str]:
    """Hydra asks about a name many times, and would list the folders for each."""
    return loader.get_group_options(group)


def split_experiment(name: str) -> tuple[str, str] | None:
    """The data set and the method of a name such as cifar10_ecvst_pcl."""
    for data in sorted(options("data"), key=len, reverse=True):
        method = name.removeprefix(f"{data}_")
        if method != name and (method in options("method") or MethodName.parse(method, options)):
            return data, method
    return None


def generate(path: str) -> dict[str, Any] | None:
    """The config that a name stands for, or None if it stands for none."""
    group, _, name = path.removesuffix(".yaml").partition("/")
    if group == "method" and (method := MethodName.parse(name, options)):
        return _method_config(method)
    if group == "experiment" and (data_and_method := split_experiment(name)):
        data, method_name = data_and_method
        return {"defaults": [{"/method": method_name}, {"override /data": data}]}
    if group == "experiment":
        crowd, _, loss = name.rpartition("_")
        if loss in CIFT_LOSSES and crowd in options("crowd"):
            return {"defaults": [{"override /crowd": crowd}], "losses": [loss]}
    if group == "ranking" and (parts := ensemble_parts(name, options)):
        return {"defaults": [*(f"{part}@parts.{part}" for part in parts), "_self_"]}
    if group == "teacher" and name in options("model"):
        return {"defaults": [f"/model/{name}@_here_"]}
    return None


def grammar(group: str) -> str:
    """How a group's generated names are made, for an error message."""
    if group == "ranking":
        return "Join names with _ for their ensemble, as in st_ug."
    if group not in ("method", "experiment"):
        return ""
    # Hydra has let go of the user's folders by the time that an error is explained.
    parts = ("data", "ranking", "algorithm", "pacing", "selection", "clean", "schedule", "crowd")
    lists = "".join(f"\n  {part.upper()}: {', '.join(catalogue.options(part))}" for part in parts)
    experiments = "An experiment is DATA_METHOD; for cift, CROWD_cce, CROWD_mse or CROWD_soft. "
    return (experiments if group == "experiment" else "") + GRAMMAR + lists


def _method_config(name: MethodName) -> dict[str, Any]:
    settings = name.settings
    chosen = [{f"override /{group}": settings.pop(group)} for group in NAMED_GROUPS if group in settings]
    return {"defaults": chosen, **settings}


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
    OmegaConf.register_new_resolver("workers", _parallel_jobs, replace=True)


def _parallel_jobs(device: str, devices: int) -> int:
    """How many jobs this machine can run at once."""
    import torch

    from easyfirst.limits import machines_cores

    gpus = 0 if device == "cpu" else torch.cuda.device_count()
    return max(1, (gpus or machines_cores()) // devices)
