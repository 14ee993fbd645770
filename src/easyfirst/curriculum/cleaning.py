"""Cleaning: what to do about the labels that an audit doubts.

A function gets whichever of `labels`, `flagged`, `soft_labels` and `rng` it has a parameter for. `flagged` is a mask
of the rows, and `soft_labels` is each row's chance of each true class.
"""

from typing import NamedTuple

import numpy as np


class Cleaned(NamedTuple):
    rows: np.ndarray  # The numbers of the rows to train on. Every seed must get as many.
    soft_labels: np.ndarray | None = None  # [row, class] for all the rows, to learn in place of their labels


def drop_flagged(flagged: np.ndarray) -> Cleaned:
    """Leave the flagged rows out."""
    return Cleaned(np.flatnonzero(~flagged))


def soften_flagged(labels: np.ndarray, flagged: np.ndarray, soft_labels: np.ndarray) -> Cleaned:
    """A flagged row learns the audit's chance of each class. Any other row learns its own label."""
    targets = np.zeros(soft_labels.shape, np.float32)
    targets[np.arange(len(labels)), labels] = 1
    targets[flagged] = soft_labels[flagged]
    return Cleaned(np.arange(len(labels)), targets)


def drop_at_random(flagged: np.ndarray, rng: np.random.Generator) -> Cleaned:
    """The control: leave out as many rows as are flagged, whichever they are."""
    return drop_flagged(rng.permutation(flagged))
