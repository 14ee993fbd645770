"""The crowd of Lalor, Wu & Yu (2016), as they released it: about 1,000 people on each of 180 SNLI pairs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from easyfirst.data.pairs import CLASSES
from easyfirst.messages import InputError

URL = "https://jplalor.github.io/files/data_emnlp2016.zip"
# A scale is a group's items of one gold label, less these, which count from 1. The list for 4C is our reading.
DROPPED = {
    "5E": (1, 22),
    "5N": (3, 7),
    "5C": (9, 10, 11, 14, 19, 20, 22, 26, 28, 30),
    "4N": (17, 23),
    "4C": (3, 8, 11, 12, 13, 23, 25, 27, 28, 30),
}


@dataclass(frozen=True)
class Release:
    scales: dict[str, pd.DataFrame]  # [person, pair id]: 1 where they gave the gold label
    counts: pd.DataFrame  # [pair id, class], for all 180 pairs


def read_release(folder: Path) -> Release:
    """A group is the pairs on whose label 4, or 5, of SNLI's annotators agreed. Labels go by their first letter."""
    scales, counts = {}, []
    for group in "45":
        try:
            votes = pd.read_csv(folder / f"irt_file_{group}.csv", index_col=0, dtype=str)
            gold = pd.read_csv(folder / f"group_{group}.txt", sep=" ", header=None, index_col=0)[1].str[0]
        except FileNotFoundError as error:
            raise InputError(
                f"{error.filename} is missing. Give the zip at {URL}, or a folder that holds its files."
            ) from error
        counts.append(pd.DataFrame({name: (votes == name[0]).sum() for name in CLASSES}))
        for scale, dropped in DROPPED.items():
            if scale[0] == group:
                scales[scale] = _marked_answers(votes, gold, scale[1].lower(), dropped)
    return Release({scale: scales[scale] for scale in DROPPED}, pd.concat(counts))


def _marked_answers(votes: pd.DataFrame, gold: pd.Series, label: str, dropped: tuple[int, ...]) -> pd.DataFrame:
    """For the pairs that have this gold label: 1 where a person gave it, 0 for another label, and NaN for none."""
    pairs = gold.index[gold == label]
    kept_pairs = np.delete(pairs, np.subtract(dropped, 1))
    answers = votes[kept_pairs]
    return (answers == label).astype(float).where(answers.notna())
