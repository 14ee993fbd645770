"""A job's config, and the configs of the study and of the methods that it implies."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf, open_dict

from easyfirst.cli import names
from easyfirst.cli.overrides import is_within, setting_of, without
from easyfirst.cli.unread import refuse_unknown_settings
from easyfirst.study import catalogue
from easyfirst.study.names import CURRICULUM_SETTINGS, MethodName

ROWS_GROUPS = ("ranking", "algorithm", "pacing", "selection", "clean")  # They say which rows a method trains on.
METHODS_OWN = (*ROWS_GROUPS, "keep", "hard_first", "shuffled", "updates", "role", "method")  # Never shared by a study
ABOUT_THE_RATE = ("optimizer.lr", "model.lr_scale")
# `train` would refuse these.
OTHER_JOBS_OWN = (
    *("methods", "usual", "baseline", "margin", "controls", "folds"),
    *("test_labels", "test_reviews", "launcher"),
)


@dataclass(frozen=True)
class Config:
    """A composed config, with how it came about.

    Attributes:
        choices: The option that each group took, such as {"ranking": "ecvst"}. Reports use these names.
        overrides: The command line's settings.
    """

    job: str
    cfg: DictConfig
    choices: dict[str, str]
    overrides: list[str]

    @classmethod
    def of_running_job(cls, job: str, cfg: DictConfig) -> Self:
        hydra = HydraConfig.get()
        return cls(job, cfg, dict(hydra.runtime.choices), list(hydra.overrides.task))

    @classmethod
    def composed(cls, job: str, overrides: list[str]) -> Self:
        cfg = compose(job, overrides, return_hydra_config=True)
        with open_dict(cfg):
            choices = dict(cfg.pop("hydra").runtime.choices)
        refuse_unknown_settings(job, cfg)
        return cls(job, cfg, choices, overrides)

    @cached_property
    def given(self) -> set[str]:
        """The names of the command line's settings."""
        return {setting_of(override) for override in self.overrides}

    @cached_property
    def method_file(self) -> str | None:
        """The name of the method, if it is one that a YAML file defines."""
        name = self.choices.get("method")
        return name if name in names.options("method") else None

    def values(self, setting: str) -> Any:
        """A setting as plain Python values, with every reference filled in."""
        value = self.cfg[setting]
        return (
            OmegaConf.to_container(value, resolve=True, throw_on_missing=True) if OmegaConf.is_config(value) else value
        )

    def as_dict(self) -> dict[str, Any]:
        return {str(setting): self.values(str(setting)) for setting in self.cfg}

    @cached_property
    def settings(self) -> dict[str, Any]:
        """`as_dict`, for study/build.py: each part has its name."""
        settings = self.as_dict()
        for group in (*ROWS_GROUPS, "schedule", "augment"):
            if settings[group]:
                settings[group]["name"] = self._name_of(group)
        for group in ("model", "teacher"):
            if settings[group]:
                own_name = str(settings[group].get("name") or self.choices[group])
                settings[group]["name"] = "" if f"{group}._target_" in self.given else own_name
        asked = [*self.given, *_settings_in_method_file(self.method_file)]
        is_named = bool(self._method_name and self._method_name.algorithm)
        settings["is_paced"] = is_named or any(is_within(each, CURRICULUM_SETTINGS) for each in asked)
        return settings | {"has_shipped_rate": self._has_shipped_rate() and set(asked).isdisjoint(ABOUT_THE_RATE)}

    def of_study(self) -> "Config":
        """What remains when the method is taken away. A learning-rate schedule always belongs to the method."""
        parsed = self._method_name
        names_a_schedule = bool(parsed and parsed.schedule) or any(is_within(each, ["schedule"]) for each in self.given)
        if not self.method_file and not names_a_schedule:
            return self
        own = [*METHODS_OWN, "schedule", *_settings_in_method_file(self.method_file)]
        return Config.composed(self.job, [*without(self.overrides, own), *self._choosing_method("vanilla")])

    def of_method(self, name: str) -> "Config":
        """For `compare`: the study's settings, but for those that the method's name or its file gives."""
        is_file = name in names.options("method")
        own = list(_settings_in_method_file(name if is_file else None))
        parsed = None if is_file else MethodName.parse(name, names.options)
        if parsed and parsed.schedule not in (None, self.choices["schedule"]):
            own.append("schedule")
        shared = without(self.overrides, [*METHODS_OWN, *OTHER_JOBS_OWN, *own])
        method = Config.composed("train", [*shared, *self._choosing_method(name)])
        if "keep" not in own:  # An experiment's file may list the shares to compare.
            method.cfg.keep = parsed.keep if parsed else None
        for group in ROWS_GROUPS:  # Where it takes the job's own option, the settings given for that hold.
            has_own_settings = any(setting.startswith(f"{group}.") for setting in own)
            if method.choices[group] == self.choices[group] and not has_own_settings:
                method.cfg[group] = self.cfg[group]
        return method

    @cached_property
    def _method_name(self) -> MethodName | None:
        """Where the method was chosen by a name such as ecvst_pcl."""
        name = self.choices.get("method")
        return MethodName.parse(name, names.options) if name and not self.method_file else None

    def _has_shipped_rate(self) -> bool:
        name = self.choices["optimizer"]
        shipped = catalogue.settings_of("optimizer", name) if name in catalogue.options("optimizer") else {}
        return self.cfg.optimizer.get("lr") == shipped.get("lr")

    def _name_of(self, group: str) -> str:
        """That of the file that was chosen, unless the command line put another function in its place."""
        is_replaced = f"{group}._target_" in self.given or self.choices[group] in ("none", "constant")
        target = self.cfg[group].get("_target_", "")
        return target.rpartition(".")[2] if is_replaced and target else self.choices[group]

    def _choosing_method(self, name: str) -> list[str]:
        """An experiment's file may have chosen a method already, and Hydra then wants no plus sign."""
        from_experiment = "method" in self.choices and "method" not in self.given
        return [f"{'' if from_experiment else '+'}method={name}"]


def _settings_in_method_file(name: str | None) -> Iterator[str]:
    """The settings that a method's file gives, and the groups that it chooses in."""
    if name is None:
        return
    repository = GlobalHydra.instance().config_loader().repository  # type: ignore[attr-defined]
    file = repository.load_config(f"method/{name}")
    yield from _leaves(OmegaConf.to_container(file.config))
    for default in file.defaults_list:
        if group := getattr(default, "group", None):
            yield group.lstrip("/")
        elif default.path in names.options("method") and default.path != name:
            yield from _settings_in_method_file(default.path)


def _leaves(settings: Any, prefix: str = "") -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}"
