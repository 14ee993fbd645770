"""Wrong labels for the training rows: drawn at random, or real ones from a file."""

from pathlib import Path

import numpy as np

from easyfirst.data.columns import find_column, matching_columns
from easyfirst.data.dataset import Data
from easyfirst.data.joins import lines_of, numbers_in_any_spelling
from easyfirst.data.labels import label_names
from easyfirst.data.readers.tables import read_table
from easyfirst.messages import InputError


def noisy_labels(data: Data, rate: float, path: str | None, column: str, seed: int = 0) -> np.ndarray:
    """A label for each training row: those of the `column` in the file at `path`, or else with `rate` of them wrong."""
    if type(rate) not in (int, float) or not 0 <= rate <= 1:
        raise InputError(f"noise.rate={rate} must be a share of the training rows, from 0 to 1.")
    if path and rate:
        raise InputError("noise.path and noise.rate each give the wrong labels. Set only one.")
    if not data.corpus.task_type.has_one_class:
        raise InputError(
            f"Noise gives a row another class, so it is for task=classification, and this is task={data.corpus.task}. "
            "Remove noise.rate and noise.path."
        )
    if path:
        return _from_file(Path(path).expanduser(), column, data)
    return flipped(data.labels[data.train], len(data.corpus.classes), rate, seed)


def flipped(labels: np.ndarray, classes: int, rate: float, seed: int) -> np.ndarray:
    """Just this share of the rows get another class, each as likely. A higher rate keeps a lower one's errors."""
    rng = np.random.default_rng(seed)
    wrong = rng.permutation(len(labels)) < round(rate * len(labels))
    other_classes = (labels + rng.integers(1, classes, len(labels))) % classes
    return np.where(wrong, other_classes, labels)


def _from_file(file: Path, column: str, data: Data) -> np.ndarray:
    table = read_table(file)
    column = find_column(table, column, "Choose one with noise.column=NAME.")
    lines = lines_of(table, data, file, check_labels=column not in matching_columns(table, "label"))
    given = label_names(table[column].take(lines))
    labels = numbers_in_any_spelling(given, data.corpus)
    if (labels < 0).any():
        raise InputError(
            f"{file} has {given[labels.argmin()]!r} for {column!r}, which is no class of the data. Use the classes' "
            "names throughout, or their numbers from 0."
        )
    return labels
