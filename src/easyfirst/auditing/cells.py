"""Features of a table's rows, on one scale. No label is looked at."""

import numpy as np
import pyarrow as pa

from easyfirst.data.cells import is_category, values_of

MOST_CATEGORIES = 100  # Of one column. The rarer ones get no feature.
LARGEST = 5  # Standard deviations


def table_features(cells: pa.Table) -> np.ndarray:
    """[row, feature], scaled so that a row has a length of about 1."""
    blocks = [_one_hot(values_of(each)) if is_category(each) else _scaled(values_of(each)) for each in cells.columns]
    return np.hstack(blocks, dtype=np.float32) / np.float32(np.sqrt(len(blocks)))


def _one_hot(codes: np.ndarray) -> np.ndarray:
    """A gap is a category of its own."""
    codes = np.nan_to_num(codes, nan=-1)
    distinct, counts = np.unique(codes, return_counts=True)
    commonest = distinct[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]]
    return codes[:, None] == commonest


def _scaled(values: np.ndarray) -> np.ndarray:
    """A gap becomes the mean, and is marked in a second feature."""
    is_gap = np.isnan(values)
    scaled = np.zeros(len(values))
    if not is_gap.all():
        # So that one wild value, such as 999999 for "unknown", does not flatten all the others
        low, high = np.quantile(values[~is_gap], [0.005, 0.995])
        present = values[~is_gap].clip(low, high) if low < high else values[~is_gap]
        scaled[~is_gap] = ((present - present.mean()) / (present.std() or 1)).clip(-LARGEST, LARGEST)
    return np.stack([scaled, is_gap], axis=1) if is_gap.any() else scaled[:, None]
