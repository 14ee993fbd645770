"""A user's own held-out probabilities, as scores."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import examples, numbers
from easyfirst.data.dataset import Data
from easyfirst.data.joins import lines_of
from easyfirst.data.labels import class_numbers
from easyfirst.data.readers.tables import read_table
from easyfirst.messages import InputError

PREFIX = "probability_"  # As `easyfirst predict` names its columns
ROUNDING = 0.05  # How far from 1 a row's sum may be
SMALLEST = 1e-6


def read_probabilities(file: Path, data: Data) -> np.ndarray:
    """Scores [row, class] for every row of the corpus, in its order, from a table with a column for each class."""
    corpus = data.corpus
    index = corpus.column("index")
    if not corpus.is_one_file:
        raise InputError(
            f"The data has a file for each split, so the lines of {file} cannot be matched with its rows. "
            "Audit one file at a time: name it with data.path=."
        )
    table = read_table(file)
    names = class_columns(table.column_names, corpus.classes, str(file))
    scores = as_scores(np.stack([numbers(table, name, file) for name in names], axis=1), str(file))

    # The join refuses a table whose likeliest classes fit the labels only by chance.
    likeliest = pa.array(np.array(corpus.classes)[scores.argmax(axis=1)])
    table = table.drop_columns(names).append_column("likeliest class", likeliest)
    in_file_order = np.argsort(index)
    lines = lines_of(table, replace(data, train=in_file_order), file)
    return scores[lines][np.argsort(in_file_order)]


def class_columns(columns: Sequence[str], classes: Sequence[str], source: str) -> list[str]:
    """Each class's column. They are called probability_NAME, or else just NAME."""
    candidates = [name for name in columns if name.startswith(PREFIX)] or list(columns)
    places = class_numbers(pd.Series([name.removeprefix(PREFIX) for name in candidates], dtype="string"), classes)
    counts = np.bincount(places[places >= 0], minlength=len(classes))
    if (counts != 1).any():
        name = classes[int((counts != 1).argmax())]
        raise InputError(
            f"{source} needs one column for each class, such as {PREFIX + name!r} or {name!r}. "
            f"Its columns are {examples(list(columns), 10)}."
        )
    return [candidates[int((places == number).argmax())] for number in range(len(classes))]


def as_scores(probabilities: np.ndarray, source: str) -> np.ndarray:
    """The logs of probabilities that are shaped [row, class]."""
    is_sound = (probabilities >= 0).all(axis=1) & (abs(probabilities.sum(axis=1) - 1) <= ROUNDING)
    if not is_sound.all():
        row = int(is_sound.argmin())
        raise InputError(
            f"In {source}, row {row} (from 0) has {probabilities[row, :5].round(3).tolist()} among its probabilities, "
            "which must be from 0 to 1 and add up to 1. Give every class, and turn logits into probabilities first."
        )
    return np.log(probabilities.clip(min=SMALLEST))
