"""What a method does with the rows, read from its listing's settings.

A method may take several steps: it may clean, then prune, then pace. Where a step has a setting that an earlier one
has too, its name starts with "then_", as in "then_ranking".
"""

import math
from typing import Any

from easyfirst.results.studies import MethodRuns

LATER = "then_"


def of_each_step(method: MethodRuns, name: str) -> list[Any]:
    """The values of one setting, from the first step that has it to the last."""
    settings, values = method.listing.settings, []
    while name in settings:
        values.append(settings[name])
        name = LATER + name
    return values


def is_plain(method: MethodRuns) -> bool:
    """Whether it trains on every row in every epoch, with the label that the row was given."""
    return "clean" not in method.listing.settings and not _chooses_rows(method)


def only_cleans(method: MethodRuns) -> bool:
    return "clean" in method.listing.settings and not _chooses_rows(method)


def share_of(method: MethodRuns) -> float:
    """The share of the rows that its prunings keep, or 0 if it keeps no set share, as after a cleaning."""
    shares = of_each_step(method, "keep")
    return math.prod(shares) if shares and "clean" not in method.listing.settings else 0.0


def is_paced(method: MethodRuns) -> bool:
    """Whether it chooses its rows anew in each epoch. A selection without a share to keep does."""
    if {"pacing", "dynamic"} & method.listing.settings.keys():
        return True
    return len(of_each_step(method, "selection")) > len(of_each_step(method, "keep"))


def scoring_purpose(method: MethodRuns) -> str:
    """What the models that ran before it were for, to end a sentence about their cost."""
    settings = method.listing.settings
    if "audit" not in settings:
        return "to score the rows"
    if settings.keys().isdisjoint(["ranking", "record", "features"]):
        return "to audit the labels"
    return "to audit the labels and score the rows"


def _chooses_rows(method: MethodRuns) -> bool:
    return not method.listing.settings.keys().isdisjoint(["ranking", "dynamic", "selection", "pacing"])
