"""Checking a setting's value, with a message that names the setting and the fix."""

import difflib
from collections.abc import Collection, Iterable
from typing import Any

from easyfirst.messages import InputError


def whole_number(value: Any, setting: str, least: int = 1) -> int:
    if type(value) is not int or value < least:
        bound = "above 0" if least == 1 else f"of {least} or more"
        raise InputError(f"{setting}={value} must be a whole number {bound}.")
    return value


def positive_number(value: Any, setting: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < float("inf"):
        raise InputError(f"{setting}={value} must be a number above 0.")
    return value


def true_or_false(value: Any, setting: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{setting}={value} must be true or false.")
    return value


def one_of(value: Any, setting: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"There is no {setting}={value}. {nearest(str(value), choices)}")
    return value


def nearest(wrong: str, valid: Iterable[str], prefix: str = "") -> str:
    """Sentences that suggest the valid name most like `wrong`, and list them all."""
    names = sorted(valid)
    if not names:
        return ""
    same_letters = [name for name in names if sorted(name) == sorted(wrong)]
    close = same_letters or difflib.get_close_matches(wrong, names, n=1)
    suggestion = f"Did you mean {prefix}{close[0]}? " if close else ""
    return f"{suggestion}Choose from: {', '.join(names)}."
