"""Rankings that change during training. Before each epoch, a rule looks at the model and revises the difficulties."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from easyfirst.curriculum.assessment import Assessment
from easyfirst.curriculum.errors import SettingError as SettingError  # Rules of users' own raise it too.
from easyfirst.curriculum.selection import pcl


@dataclass(frozen=True)
class Standing:
    """What a rule may go by. The sampler makes one before each epoch.

    Args:
        epoch: The one about to start.
        difficulty: As last revised.
        trained: The rows of the epoch before.
        assess: Runs the model, as it is now, on some rows.
        rng: A generator that the seed and the epoch fix.

    Example:
        >>> Standing(0, np.ones(3), np.arange(0), assess=None, rng=np.random.default_rng(0)).rows.tolist()
        [0, 1, 2]
    """

    epoch: int
    difficulty: np.ndarray
    trained: np.ndarray
    assess: Callable[[np.ndarray], Assessment]
    rng: np.random.Generator

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.difficulty))


class Revision(NamedTuple):
    """What a rule returns.

    Args:
        difficulty: The new difficulty of every row.
        rows: The epoch's rows, from a rule that takes the place of the pacing and the algorithm.

    Example:
        >>> from easyfirst import CurriculumSampler
        >>> def one_more_row(now):
        ...     return Revision(now.difficulty, now.rows[: now.epoch + 1])
        >>> sampler = CurriculumSampler(np.ones(5), dynamic=one_more_row, epochs=3)
        >>> sampler.set_epoch(0)
        >>> list(sampler)
        [0]
    """

    difficulty: np.ndarray
    rows: np.ndarray | None = None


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
    if now.epoch > 0:
        newest = weight if now.epoch > 1 else 1.0  # The first loss starts the average.
        hardness[now.trained] += newest * (now.assess(now.trained).loss - hardness[now.trained])
    if now.epoch < max(1, warm_up):
        return Revision(hardness, now.rows)
    fraction = max(floor, shrink ** (now.epoch - warm_up + 1))
    log_hardness = np.log(hardness.clip(min=np.finfo(float).tiny))  # A regression's loss can be exactly zero.
    return Revision(hardness, _top(pcl(log_hardness, now.rng), fraction, now.rng))


def ddaclae(now: Standing, floor: float = 0.05) -> Revision:
    """Lalor & Yu (2020): the rows whose Rasch difficulty is within the model's ability; `floor` of them at least."""
    _require_fractions(floor=floor)
    correct = now.assess(now.rows).correct
    if np.isnan(correct).any():
        raise SettingError("ddaclae needs to know which answers are right, and this task does not say. Try self_paced.")
    within = now.difficulty <= ability(now.difficulty, correct)
    if within.mean() > floor:
        return Revision(now.difficulty, np.flatnonzero(within))
    return Revision(now.difficulty, _top(-now.difficulty, floor, now.rng))


def ability(difficulty: np.ndarray, correct: np.ndarray) -> float:
    """The likeliest ability under the Rasch model: the one that expects as many right answers as were given."""
    right_answers = np.clip(correct.sum(), 0.5, len(correct) - 0.5)  # None or all would make the ability infinite.
    margin = np.log(4 * len(correct))
    lowest, highest = difficulty.min() - margin, difficulty.max() + margin
    return brentq(lambda theta: expit(theta - difficulty).sum() - right_answers, lowest, highest)


def _require_fractions(**settings: float) -> None:
    for name, value in settings.items():
        if not (isinstance(value, int | float) and 0 < value <= 1):
            raise SettingError(f"The dynamic ranking's {name}={value} must be a fraction in (0, 1].")


def _top(priority: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    order = rng.permutation(len(priority))  # So that the file's order never breaks a tie
    highest_first = order[np.argsort(-priority[order], kind="stable")]
    count = max(2, round(fraction * len(priority)))
    return highest_first[:count]


RULES: dict[str, Rule] = {"self_paced": self_paced, "dihcl": dihcl, "ddaclae": ddaclae}
