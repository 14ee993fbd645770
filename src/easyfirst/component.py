"""A function or a class together with its settings: what a YAML file with a `_target_` describes."""

import copy
import inspect
import os
import pkgutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from easyfirst.checks import nearest, whole_number
from easyfirst.digests import digest_path
from easyfirst.messages import InputError
from easyfirst.store import code

Facts = Mapping[str, Callable[[], Any]]  # What a target may ask for by naming a parameter. Each is computed on demand.


@dataclass(frozen=True)
class Component:
    """A model, an optimiser, a pacing or the like, not yet called.

    Attributes:
        target: The function or class.
        settings: Its keyword arguments. One that is itself a Component is built anew for each call.
        name: What reports call it. It is no part of any key.
        arguments: Its positional arguments.
        deferred: As a setting of another Component, it is passed as a function, and not called.
        fingerprint: Stands in for the source of a target that has no file of its own, such as a notebook's function.
        uses: With a fingerprint: the modules that the target refers to.
        shared: Objects that the model or a callback refers to. A run's copy of the target keeps these very ones.
    """

    target: Callable[..., Any]
    settings: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""
    arguments: tuple[Any, ...] = ()
    deferred: bool = False
    fingerprint: str | None = None
    uses: tuple[str, ...] = ()
    shared: tuple[Any, ...] = field(default=(), repr=False, compare=False)

    @classmethod
    def from_settings(cls, described: Mapping[str, Any], group: str, name: str = "") -> Self:
        """From the contents of a YAML file. `group`, such as "optimizer", names the settings in error messages."""
        if "_target_" not in described:
            raise InputError(f"{group} has the settings {', '.join(described)}, but no _target_ that reads them.")
        if isinstance(described["_target_"], cls):  # The Python API has the function itself.
            return described["_target_"]
        settings = {
            key: _with_components(value, f"{group}.{key}")
            for key, value in described.items()
            if not (key.startswith("_") and key.endswith("_"))
        }
        if isinstance(settings.get("path"), int | float):  # A folder may be called 2024.
            settings["path"] = str(settings["path"])
        path = str(described["_target_"])
        arguments = tuple(_with_components(described.get("_args_", []), group))
        component = cls(
            locate(path), settings, name or path.rpartition(".")[2], arguments, bool(described.get("_partial_"))
        )
        component._check_settings(group)
        return component

    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        return self.bound()(*arguments, **settings)

    def takes(self, parameter: str) -> bool:
        return parameter in self.parameters

    def bound(self, facts: Facts | None = None) -> partial:
        """The target with its settings, and with each of the facts that it has a parameter for."""
        settings = _built(dict(self.settings))
        for name, compute in (facts or {}).items():
            if self.takes(name) and name not in settings:
                settings[name] = compute()
        return partial(self.target, *_built(list(self.arguments)), **settings)

    def fresh(self) -> Callable[..., Any]:
        """A loss or the like, for one run alone. A class is built, and an object is copied with all that it holds."""
        if inspect.isclass(self.target):
            return self()
        try:
            as_they_are = {id(each): each for each in self.shared}
            own = replace(self, target=copy.deepcopy(self.target, as_they_are))  # A plain function is its own copy.
        except (TypeError, RuntimeError) as error:
            raise InputError(
                f"Each run needs its own copy of {self.name}, and copy.deepcopy fails ({error}). Give its class, or a "
                "functools.partial of its class."
            ) from error
        return own.bound() if self.settings or self.arguments else own.target

    def with_settings(self, **settings: Any) -> Self:
        return replace(self, settings={**self.settings, **settings})

    @property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.target).parameters

    @cached_property
    def description(self) -> dict[str, Any]:
        """JSON values that change when the meaning does, and only then. A file counts by its content."""
        described = self.as_settings()
        described |= {key: describe(value) for key, value in self.settings.items()}
        for name, value in self.settings.items():
            if path := _local_path(name, value):
                described[name] = digest_path(path) if name == "path" else f"{value} {digest_path(path)}"
        return described

    def as_settings(self) -> dict[str, Any]:
        """What `from_settings` would rebuild this from."""
        named = self.target if hasattr(self.target, "__qualname__") else type(self.target)
        described = {"_target_": f"{named.__module__}.{named.__qualname__}"}
        extras = {"_args_": list(self.arguments), "_partial_": self.deferred, "_fingerprint_": self.fingerprint}
        described |= {key: value for key, value in extras.items() if value}  # type: ignore[misc]
        return _as_settings(described | dict(self.settings))

    @property
    def inner_components(self) -> list["Component"]:
        """Those among its settings and arguments, however deeply."""
        found: list[Component] = []
        _map_components([self.settings, self.arguments], found.append)
        return found + [deeper for component in found for deeper in component.inner_components]

    @property
    def is_users(self) -> bool:
        """Whether the user wrote or made its target, and not easyfirst or an installed package."""
        return self.fingerprint is not None or code.is_users(getattr(self.target, "__module__", None) or "")

    @property
    def modules(self) -> list[str]:
        """Where its code is."""
        inner = [module for part in self.inner_components for module in part.modules]
        own = getattr(self.target, "__module__", None)
        return [*self.uses, *inner, *([own] if own and own != "__main__" else [])]

    def _check_settings(self, group: str) -> None:
        takes_anything = any(each.kind is each.VAR_KEYWORD for each in self.parameters.values())
        is_ours = getattr(self.target, "__module__", "").startswith("easyfirst.")
        for name, value in self.settings.items():
            parameter = self.parameters.get(name)
            if parameter is None and not takes_anything:
                choices = nearest(name, self.parameters, prefix=f"{group}.")
                raise InputError(f"Nothing reads {group}.{name}: {self.name} has no parameter {name!r}. {choices}")
            if parameter is not None and is_ours and parameter.annotation is int:
                is_optional = parameter.default is not parameter.empty
                whole_number(value, f"{group}.{name}", least=0 if is_optional else 1)


def locate(path: str) -> Any:
    """The function or class with this dotted name."""
    modules_before = len(sys.modules)
    try:
        target = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import {path} ({error}). Its module must be installed, or in this folder.") from error
    if len(sys.modules) > modules_before or not path.startswith("easyfirst."):  # It is too slow to do needlessly.
        code.remember_loaded()
    return target


def _local_path(setting: str, value: Any) -> Path | None:
    """The file that a setting names. A folder counts only for the setting `path`: a word may match one by chance."""
    if not isinstance(value, str) or not value:
        return None
    path = os.path.expanduser(value)  # noqa: PTH111  A Path raises on text that can be no file's name.
    is_there = os.path.exists(path) if setting == "path" else os.path.isfile(path)  # noqa: PTH110, PTH113
    return Path(path) if is_there else None


def describe(value: Any) -> Any:
    """Settings as JSON values, for a key."""
    return _map_components(value, lambda component: component.description)


def _as_settings(value: Any) -> Any:
    return _map_components(value, Component.as_settings)


def _built(value: Any) -> Any:
    return _map_components(value, lambda component: component.bound() if component.deferred else component())


def _map_components(value: Any, change: Callable[[Component], Any]) -> Any:
    """A copy of nested dicts and lists, with `change` applied to each Component in them."""
    if isinstance(value, Component):
        return change(value)
    if isinstance(value, Mapping):
        return {key: _map_components(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_map_components(item, change) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return value


def _with_components(value: Any, group: str) -> Any:
    if isinstance(value, Mapping) and "_target_" in value:
        return Component.from_settings(value, group)
    if isinstance(value, Mapping):
        return {key: _with_components(item, f"{group}.{key}") for key, item in value.items()}
    if isinstance(value, list):
        return [_with_components(item, group) for item in value]
    return value
