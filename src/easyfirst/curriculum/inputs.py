"""Reading what users give the sampler, and what their functions return. A mistake is named where it enters."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import torch

from easyfirst.curriculum.assessment import Assessment
from easyfirst.curriculum.errors import SettingError

FEW_CLASSES = 20  # Labels with no more different values than this are always classes.
QUANTILES = 10  # The most strata that regression targets are cut into


def choose(choice: Any, named: Mapping[str, Any], what: str) -> Any:
    """The user's own function, or the one of ours that they named."""
    if callable(choice):
        return choice
    if not isinstance(choice, str) or choice not in named:
        raise ValueError(f"There is no {what} {choice!r}. Choose from {', '.join(named)}, or pass a function.")
    return named[choice]


def read_difficulty(values: Any, rows: int | None = None) -> np.ndarray:
    difficulty = _array(values).astype(np.float64)
    if difficulty.ndim != 1 or len(difficulty) == 0 or rows not in (None, len(difficulty)):
        raise SettingError(f"difficulty needs one number a row, but its shape is {difficulty.shape}.")
    if not np.isfinite(difficulty).all():
        row = np.flatnonzero(~np.isfinite(difficulty))[0]
        raise SettingError(f"The difficulty of row {row} is {difficulty[row]}. Give every row a finite number.")
    return difficulty


def read_labels(values: Any, difficulty: np.ndarray) -> np.ndarray:
    labels = _array(values)
    if labels.shape != difficulty.shape:
        raise ValueError(f"There are {len(difficulty)} difficulties, but labels of shape {labels.shape}.")
    if _is_fractional(labels) and _are_targets(labels) and _look_like_classes(difficulty):
        raise ValueError(
            "The difficulties look like classes, and the labels like difficulties. The difficulties come first. "
            "If they are not swapped, give each label's quantile as labels=, with pandas.qcut for example."
        )
    return labels


def strata_of(labels: np.ndarray) -> np.ndarray:
    """What a subset keeps the proportions of: the classes, or the quantiles of regression targets.

    Every subset takes a row from each stratum, so a stratum for each different target would leave no row out.
    """
    if labels.dtype.kind not in "biuf":
        classes = len(np.unique(labels))
        if classes > max(FEW_CLASSES, len(labels) / 2):
            raise ValueError(
                f"labels has {classes:,} different values in {len(labels):,} rows, which is too many to be classes. "
                "Give regression targets as numbers, or leave labels out."
            )
        return labels
    if not _are_targets(labels):
        return labels
    count = min(QUANTILES, len(labels) // 10)
    edges = np.sort(labels)[len(labels) * np.arange(1, count) // count]
    return np.searchsorted(edges, labels, side="right")


def class_numbers(labels: np.ndarray | None) -> np.ndarray:
    """The labels as indices into a model's logits."""
    if labels is None or labels.dtype.kind not in "biuf" or labels.min() < 0 or _is_fractional(labels):
        raise ValueError("predict= needs labels=, as class numbers from 0. For other labels, give assess=.")
    return labels.astype(int)


def read_fraction(fraction: Any, when: str) -> float:
    """What a pacing returned. `when` is such as "epoch 3"."""
    if isinstance(fraction, np.ndarray | torch.Tensor) and fraction.ndim == 0:
        fraction = fraction.item()
    if not isinstance(fraction, Real) or not 0 < float(fraction) <= 1:
        raise SettingError(f"The pacing gave {fraction!r} for {when}. It must give a fraction in (0, 1].")
    return float(fraction)


def read_priority(values: Any, rows: int) -> np.ndarray:
    """What an algorithm returned."""
    priority = _array(values)
    if priority.shape != (rows,) or priority.dtype.kind not in "biuf":
        raise SettingError(
            f"The algorithm must return a number for each of the {rows:,} rows: its priority, where the highest are "
            f"taken. It returned {type(values).__name__}, of shape {priority.shape} and type {priority.dtype}."
        )
    if np.isnan(priority).any():
        row = np.flatnonzero(np.isnan(priority))[0]
        raise SettingError(f"The algorithm gave row {row} the priority NaN. To take a row last, give it -inf.")
    return priority


def read_chosen_rows(values: Any, rows: int) -> np.ndarray:
    """The rows that a rule chose, as a mask. The rule may give a mask or indices."""
    chosen = _array(values)
    mask = np.zeros(rows, bool)
    if chosen.dtype == bool and chosen.shape == (rows,):
        mask[:] = chosen
    elif chosen.size > 0:
        if chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= rows:
            raise SettingError(f"A dynamic ranking's rows must be whole numbers from 0 to {rows - 1}, or a mask.")
        mask[chosen] = True
    if not mask.any():
        raise SettingError("The dynamic ranking chose no rows. An epoch needs some.")
    return mask


def read_assessment(result: Any, rows: int) -> Assessment:
    """What `assess` returned."""
    if not isinstance(result, Assessment):
        raise SettingError(f"assess must return Assessment(loss, correct), not {type(result).__name__}.")
    loss = _array(result.loss)
    correct = np.full(rows, np.nan) if result.correct is None else _array(result.correct)
    if loss.shape != (rows,) or correct.shape != (rows,):
        raise SettingError(
            f"assess must give one value for each of the {rows:,} rows, but its loss has shape {loss.shape}, "
            f"and correct has {correct.shape}."
        )
    return Assessment(loss, correct)


def _array(values: Any) -> np.ndarray:
    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    values = values.detach().cpu()
    return (values.double() if values.is_floating_point() else values).numpy()  # NumPy has no bfloat16.


def _is_fractional(labels: np.ndarray) -> bool:
    return labels.dtype.kind == "f" and bool((labels % 1).any())


def _are_targets(labels: np.ndarray) -> bool:
    """Whether numbers are measurements. They then have many values, and some of those belong to a single row."""
    values, sizes = np.unique(labels, return_counts=True)
    if len(values) <= FEW_CLASSES or sizes.min() > 1:
        return False
    if _is_fractional(values):
        return True
    if _count_up(values):
        return len(values) > len(labels) / 2
    has_wide_gaps = float(values[-1]) - float(values[0]) > 2 * len(values)
    return bool(np.mean(sizes == 1) >= 0.1) and (has_wide_gaps or len(values) > len(labels) / 4)


def _look_like_classes(numbers: np.ndarray) -> bool:
    values = np.unique(numbers)
    return _count_up(values) and 2 <= len(values) <= len(numbers) / 4


def _count_up(values: np.ndarray) -> bool:
    """Whether they run from 0 or 1 without a gap, as the numbers of classes do."""
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())
