"""The command line's settings, as Hydra's overrides: `name=value`, perhaps after +, ++ or ~."""

import os
from collections.abc import Collection, Iterable

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

SWEPT = "EASYFIRST_SWEPT"  # An environment variable, since a launcher's workers never see the command line


def setting_of(override: str) -> str:
    return override.lstrip("+~").partition("=")[0]


def is_within(setting: str, names: Collection[str]) -> bool:
    """Whether it is one of these settings, or lies inside one."""
    return any(setting == name or setting.startswith(f"{name}.") for name in names)


def without(overrides: Iterable[str], names: Collection[str]) -> list[str]:
    return [override for override in overrides if not is_within(setting_of(override), names)]


def note_swept_settings(overrides: list[str]) -> list[str]:
    """The settings that take several values. A `+sweep=` file counts as sweeping the method."""
    try:
        parsed = OverridesParser.create().parse_overrides(overrides)
    except HydraException:  # Hydra will meet the same error, and it is explained there.
        parsed = []
    swept = [override.key_or_group for override in parsed if override.is_sweep_override()]
    swept += ["method" for override in parsed if override.key_or_group == "sweep"]
    os.environ[SWEPT] = " ".join(swept)
    return swept


def swept_settings() -> list[str]:
    return os.environ.get(SWEPT, "").split()
