"""Telling apart studies, or methods, that share a name: by the settings in which they differ."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

MAX_SHOWN = 3


def differences(names: Sequence[str], settings: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
    """For each, the settings that differ among those of its name, such as {"optimizer.lr": "0.01"}."""
    flat = [dict(flattened(each)) for each in settings]
    found = []
    for name, own in zip(names, flat, strict=True):
        twins = [other for other_name, other in zip(names, flat, strict=True) if other_name == name]
        paths = dict.fromkeys(path for twin in twins for path in twin)
        differing = [path for path in paths if len({twin.get(path) for twin in twins}) > 1]
        # What differs inside two different models goes without saying.
        outermost = [path for path in differing if not any(path.startswith(f"{other}.") for other in differing)]
        found.append({path: own[path] for path in outermost if path in own})
    return found


def distinct_names(names: Sequence[str], differing: Sequence[Mapping[str, str]], keys: Sequence[str]) -> list[str]:
    """Each name with the first few of its `differences`, and with its key's start if those do not suffice."""
    labels = []
    for name, own in zip(names, differing, strict=True):
        shown = [f"{path}={value}" for path, value in own.items()][:MAX_SHOWN]
        labels.append(f"{name} ({', '.join(shown)})" if shown else name)
    return [
        f"{label} [{key[:6]}]" if labels.count(label) > 1 else label for label, key in zip(labels, keys, strict=True)
    ]


def flattened(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each setting's dotted path, and its value as a report shows it."""
    is_list_of_settings = isinstance(value, list) and any(isinstance(item, dict) for item in value)
    if isinstance(value, Mapping) or is_list_of_settings:
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from flattened(item, f"{path}.{key}".lstrip("."))
    elif path.endswith("_target_"):
        yield path.removesuffix("._target_"), value.rpartition(".")[2]
    elif value is None:
        yield path, "none"
    else:
        yield path, re.sub("^([0-9a-f]{6})[0-9a-f]{26}$", r"\1", str(value))  # A digest's start is enough.
