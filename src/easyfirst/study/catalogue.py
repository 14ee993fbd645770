"""The shipped defaults, rankings, pacings and the like, without Hydra. These are the very files that it reads."""

import copy
import re
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from easyfirst.checks import one_of
from easyfirst.component import Component
from easyfirst.study.names import ensemble_parts


@cache
def options(group: str) -> list[str]:
    """The names of a group's shipped files."""
    names = (file.name for file in files("easyfirst.configs").joinpath(group).iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def settings_of(group: str, name: str) -> dict[str, Any]:
    """A file's settings, on top of those of the files that its `defaults` list names."""
    if group == "ranking" and (parts := ensemble_parts(name, options)):
        return {"parts": {part: settings_of(group, part) for part in parts}}
    settings = _inherited(group, one_of(name, group, options(group)))
    return _resolved(settings, settings)


def component(group: str, name: str) -> Component:
    """For a group whose files hold nothing but a function and its settings."""
    return Component.from_settings(settings_of(group, name), group, name)


def defaults(config: str) -> dict[str, Any]:
    """The settings of a job's file or a recipe's, and of those that it builds on. A group has its option's name."""
    own = _read(config)
    settings: dict[str, Any] = {}
    for default in own.pop("defaults", []):
        if isinstance(default, dict):
            settings |= {group.removeprefix("override ").lstrip("/"): option for group, option in default.items()}
        elif default not in ("_self_", "job"):
            settings |= defaults(default)
    return settings | own


def training_defaults() -> dict[str, Any]:
    """What `train` has where nothing is set, but for the choices that its data set makes."""
    settings = defaults("train")
    return settings | defaults(f"recipe/{settings['recipe']}")


def _read(config: str) -> dict[str, Any]:
    return copy.deepcopy(_parsed(config))


@cache
def _parsed(config: str) -> dict[str, Any]:
    return yaml.safe_load(files("easyfirst.configs").joinpath(f"{config}.yaml").read_text("utf-8")) or {}


def _inherited(group: str, name: str) -> dict[str, Any]:
    own = _read(f"{group}/{name}")
    settings: dict[str, Any] = {}
    for parent in own.pop("defaults", []):
        if parent != "_self_":
            settings |= _inherited(group, parent)
    return settings | own


def _resolved(value: Any, top: dict[str, Any]) -> Any:
    """`${..name}` is a setting of the same file. Any other reference is to a job's settings, and there are none."""
    if isinstance(value, dict):
        return {key: _resolved(item, top) for key, item in value.items()}
    if isinstance(value, str) and value.startswith("${"):
        sibling = re.fullmatch(r"\$\{\.\.(\w+)\}", value)
        return top[sibling[1]] if sibling else None
    return value
