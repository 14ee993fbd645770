"""Wrong labels, given on purpose: drawn in one of three ways, or real ones from a file."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from easyfirst.checks import one_of
from easyfirst.data.columns import find_column, matching_columns
from easyfirst.data.corpus import Corpus
from easyfirst.data.dataset import Data
from easyfirst.data.encoders.tables import table_matrix
from easyfirst.data.joins import lines_of, numbers_in_any_spelling
from easyfirst.data.labels import label_names
from easyfirst.data.readers.tables import read_table
from easyfirst.messages import InputError

KINDS = ("uniform", "neighbour", "lookalike")
LOOKALIKES = 3  # How many classes each one may be mistaken for
MOST_PIXELS = 32  # Along a side. Larger pictures are compared by as many.


def noisy_labels(
    data: Data, rate: float, path: str | None, column: str, seed: int = 0, kind: str = "uniform"
) -> np.ndarray:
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
    labels, classes = data.labels[data.train], len(data.corpus.classes)
    if one_of(kind, "noise.kind", KINDS) == "lookalike":
        return mistaken(labels, _features(data.corpus, data.train), rate, seed)
    noisy = flipped(labels, classes, rate, seed)
    return noisy if kind == "uniform" else np.where(noisy == labels, labels, (labels + 1) % classes)


def flipped(labels: np.ndarray, classes: int, rate: float, seed: int) -> np.ndarray:
    """Just this share of the rows get another class, each as likely. A higher rate keeps a lower one's errors."""
    rng = np.random.default_rng(seed)
    wrong = rng.permutation(len(labels)) < round(rate * len(labels))
    other_classes = (labels + rng.integers(1, classes, len(labels))) % classes
    return np.where(wrong, other_classes, labels)


def mistaken(labels: np.ndarray, features: Any, rate: float, seed: int) -> np.ndarray:
    """As people err: a row gets a class that looks like its own, and an ambiguous row is the likelier to.

    Of the classes whose centres are nearest to that of its own, it gets the one that it is nearest to. Its chance is
    in proportion to its rank by ambiguity. `features` is [row, feature], and may be sparse.
    """
    from sklearn.metrics.pairwise import cosine_similarity  # Slow to import

    classes, own = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError("noise.kind=lookalike needs two classes among the training rows.")
    centres = np.stack([np.ravel(features[own == place].mean(axis=0)) for place in range(len(classes))])
    between_classes = cosine_similarity(centres)
    np.fill_diagonal(between_classes, -np.inf)
    lookalikes = np.argsort(-between_classes, axis=1, kind="stable")[:, : min(LOOKALIKES, len(classes) - 1)][own]

    rows, closeness = np.arange(len(labels)), cosine_similarity(features, centres)
    nearest = lookalikes[rows, np.take_along_axis(closeness, lookalikes, axis=1).argmax(axis=1)]
    ambiguity = closeness[rows, nearest] - closeness[rows, own]
    rng = np.random.default_rng(seed)
    ranks = 1 + np.argsort(np.lexsort([rng.random(len(labels)), ambiguity]))  # Ties are broken at random.
    wrong = np.argsort(rng.exponential(size=len(labels)) / ranks)[: round(rate * len(labels))]
    noisy = labels.copy()
    noisy[wrong] = classes[nearest[wrong]]
    return noisy


def _features(corpus: Corpus, rows: np.ndarray) -> Any:
    """They owe nothing to the study's model or encoder, so every model meets the same errors."""
    if corpus.texts:
        from easyfirst.auditing.classifiers import text_features  # scikit-learn is slow to import.

        return text_features([column.take(rows) for column in corpus.texts])
    if corpus.cells is not None:
        features = table_matrix(corpus.cells, rows, rows)
    else:
        assert corpus.images is not None
        step = math.ceil(max(corpus.images.shape[1:3]) / MOST_PIXELS)
        features = corpus.images[rows, ::step, ::step].reshape(len(rows), -1).astype(np.float32)
    return features - features.mean(axis=0)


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
