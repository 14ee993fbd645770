"""Rankings that change during training. Before each epoch, a rule looks at the model and revises the difficulties."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.special import expit

from easyfirst.curriculum.selection import pcl


class SettingError(ValueError):
    """A rule, or one of its settings, cannot work."""


class Assessment(NamedTuple):
    """How a model does on some rows."""

    loss: np.ndarray
    correct: np.ndarray


def assess_logits(logits: torch.Tensor, labels: np.ndarray) -> Assessment:
    """The loss is the cross-entropy, with the probability clipped as Keras clips it."""
    probability = logits.double().softmax(1).cpu().numpy()[np.arange(len(labels)), labels]
    return Assessment(-np.log(probability.clip(1e-7, 1 - 1e-7)), logits.argmax(1).cpu().numpy() == labels)


@dataclass(frozen=True)
class Standing:
    """What a rule may go by."""

    epoch: int  # The one about to start
    difficulty: np.ndarray  # As last revised
    trained: np.ndarray  # The rows of the epoch before
    assess: Callable[[np.ndarray], Assessment]  # Runs the model, as it is now, on some rows
    rng: np.random.Generator

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.difficulty))


class Revision(NamedTuple):
    difficulty: np.ndarray
    rows: np.ndarray | None = None  # The epoch's rows, from a rule that takes the place of pacing and algorithm


Rule = Callable[[Standing], Revision]


def self_paced(now: Standing) -> Revision:
    """Kumar et al. (2010): the model's own current loss."""
    return Revision(now.assess(now.rows).loss)


def dihcl(now: Standing, weight: float = 0.5, warm_up: int = 3, shrink: float = 0.9, floor: float = 0.2) -> Revision:
    """Zhou et al. (2020): draw ever fewer rows, in proportion to a moving average of their loss.

    `weight` is the newest loss's. A row's average moves only when it has been trained on.
    """
    _require_fractions(weight=weight, shrink=shrink, floor=floor)
    hardness = now.difficulty.copy()
    if now.epoch:
        newest = weight if now.epoch > 1 else 1.0  # The first loss starts the average.
        hardness[now.trained] += newest * (now.assess(now.trained).loss - hardness[now.trained])
    if now.epoch < max(1, warm_up):
        return Revision(hardness, now.rows)
    fraction = max(floor, shrink ** (now.epoch - warm_up + 1))
    return Revision(hardness, _top(pcl(np.log(hardness), now.rng), fraction, now.rng))


def ddaclae(now: Standing, floor: float = 0.05) -> Revision:
    """Lalor & Yu (2020): the rows whose Rasch difficulty is within the model's ability; `floor` of them at least."""
    _require_fractions(floor=floor)
    within = now.difficulty <= ability(now.difficulty, now.assess(now.rows).correct)
    rows = np.flatnonzero(within) if within.mean() > floor else _top(-now.difficulty, floor, now.rng)
    return Revision(now.difficulty, rows)


def ability(difficulty: np.ndarray, correct: np.ndarray) -> float:
    """The Rasch model's likeliest: it expects as many right answers as were given, kept off none and all."""
    score, reach = np.clip(correct.sum(), 0.5, len(correct) - 0.5), np.log(4 * len(correct))
    bounds = difficulty.min() - reach, difficulty.max() + reach
    return brentq(lambda theta: expit(theta - difficulty).sum() - score, *bounds)


def _require_fractions(**settings: float) -> None:
    for name, value in settings.items():
        if not (isinstance(value, int | float) and 0 < value <= 1):
            raise SettingError(f"The dynamic ranking's {name}={value} must be a fraction in (0, 1].")


def _top(priority: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    order = rng.permutation(len(priority))  # So that the file's order never breaks a tie
    return order[np.argsort(-priority[order], kind="stable")][: max(2, round(fraction * len(priority)))]


RULES: dict[str, Rule] = {"self_paced": self_paced, "dihcl": dihcl, "ddaclae": ddaclae}
