"""Figures that are no mean over rows, rewritten as one, so that they get paired intervals like the rest."""

import numpy as np

from easyfirst.crowd.irt import Scale

BINS = 15


def calibration_terms(confidence: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A number a row, whose mean is the expected calibration error over equal bins."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    gaps = confidence - right
    sign_of_bin = np.sign(np.bincount(bins, gaps))  # A bin's error is the absolute value of the sum of its gaps.
    return sign_of_bin[bins] * gaps


def ability_terms(scale: Scale, right: np.ndarray) -> np.ndarray:
    """A number an item, whose mean is the ability: each item's pull on it, so that intervals count the items' luck."""
    found = scale.abilities(right)
    pulls = found.error**2 * scale.discrimination * (right - scale.probability(found.mean)[0])
    return found.mean + len(right) * (pulls - pulls.mean())
