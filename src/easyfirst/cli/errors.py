"""Turning a failure into a message that names its cause and the fix."""

import errno
import os
import re
import traceback
from importlib.metadata import version
from typing import Any

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from easyfirst.checks import nearest
from easyfirst.cli.names import grammar
from easyfirst.messages import InputError

OWN_DATA = "For data of your own, give data=text or data=image, with data.path=FILE_OR_FOLDER."


def explain(error: Exception) -> str:
    """One message for a mistake that the user can mend; the traceback for anything else."""
    cause = error.__cause__
    if isinstance(error, InputError):
        return f"error: {error}"
    if _arose_importing("torchvision", error):  # Lightning imports it whenever it is installed.
        return (
            f"error: The installed torchvision does not match torch {version('torch')}, and cannot be imported. "
            "Install both together, from one source, as https://pytorch.org/get-started shows. Or, unless you use "
            f"timm's models, run: pip uninstall torchvision. ({type(error).__name__}: {error})"
        )
    if isinstance(error, MissingConfigException):
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        if group == "hydra/launcher":
            return f'error: This launcher is an extra. In the clone, run: pip install ".[{name.partition("_")[0]}]"'
        choices = f"{nearest(name, error.options or [])} {grammar(group)}".strip()
        choices += f" {OWN_DATA}" if group == "data" else "\nFor a file of your own, name its folder with --config-dir."
        return f"error: There is no {group} called {name!r}. {choices}"
    if isinstance(error, MissingMandatoryValue):
        return f"error: This job needs {error.full_key}=..."
    if isinstance(error, OverrideParseException) and "=" not in error.override:
        return f"error: Cannot read {error.override}. A setting is name=value, with no spaces. {OWN_DATA}"
    if isinstance(error, OverrideParseException):
        example = "\"data.path='a (1).csv'\""
        return f"error: Cannot read {error.override}. Quote a value that has special characters: {example}."
    if isinstance(error, HydraException) and isinstance(cause, OmegaConfBaseException) and cause.parent_node:
        return f"error: There is no setting {cause.full_key}. {_nearest_setting(str(cause.key), cause.parent_node)}"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"error: The disk is full, or a quota is reached ({os.strerror(error.errno)}). Nothing finished is "
            "damaged. Make room (`easyfirst store` lists what can go), and the same command goes on."
        )
    if found := re.search(".*(MemoryError|out of memory|can't allocate memory).*", f"{type(error).__name__}: {error}"):
        return f"error: Out of memory. Lower cohort_size, workers, batch_size or the inputs' size. ({found[0]})"
    if type(error).__module__.startswith(("submitit", "joblib")):  # The launcher lost a job, or could not start it.
        return f"error: {str(error).strip()}\nFinished work is in the store, and the same command does the rest."
    if isinstance(error, HydraException | OmegaConfBaseException | OSError):
        return f"error: {error}"
    return "".join(traceback.format_exception(error))


def _arose_importing(package: str, error: BaseException) -> bool:
    """Whether the error, or its cause, was raised while the package's own `__init__.py` ran."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") == package:
            return True
    return error.__cause__ is not None and _arose_importing(package, error.__cause__)


def _nearest_setting(wrong: str, node: Any) -> str:
    if node._key() == "data" and "path" not in node:
        return f"{nearest(wrong, node)} {OWN_DATA}"
    groups = {name: value for name, value in node.items_ex(resolve=False) if isinstance(value, DictConfig)}
    inner = [f"{name}.{wrong}" for name, group in groups.items() if wrong in group]
    return f"Did you mean {' or '.join(inner)}?" if inner else nearest(wrong, node)
