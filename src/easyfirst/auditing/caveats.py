"""What must be said wherever an audit's flags are counted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

UNFLAGGED = (
    "A label that is not flagged may still be wrong: an audit misses the errors that its model shares, and many "
    "between classes that look alike."
)
MOST_CLASSES = 5  # That are named


def about_flagged_classes(labels: np.ndarray, flagged: np.ndarray, classes: Sequence[Any]) -> list[str]:
    """A sentence on the classes of which most rows are flagged, if there are any."""
    sizes = np.bincount(labels, minlength=len(classes))
    flags = np.bincount(labels[flagged], minlength=len(classes))
    shares = flags / sizes.clip(min=1)
    doubted = [number for number in np.argsort(-shares, kind="stable") if shares[number] > 0.5]
    if not doubted:
        return []
    named = [f"{str(classes[number])!r} ({flags[number]:,} of {sizes[number]:,})" for number in doubted[:MOST_CLASSES]]
    if len(doubted) > MOST_CLASSES:
        named.append(f"and {len(doubted) - MOST_CLASSES:,} more")
    return [
        f"Most or all rows of a class are flagged: {', '.join(named)}. A class that the model cannot recognise is "
        "flagged even if its labels are right, and dropping the flagged rows would remove most or all of it."
    ]
