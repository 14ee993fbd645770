"""Crowds joined to a data set, and divided into rows to fine-tune on and rows to evaluate."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from easyfirst.crowd import irt
from easyfirst.crowd.votes import read_votes
from easyfirst.data.columns import strings
from easyfirst.data.corpus import SPLITS, TEST
from easyfirst.data.dataset import Data
from easyfirst.data.pairs import CLASSES
from easyfirst.data.readers.files import local_copy
from easyfirst.data.readers.tables import read_table
from easyfirst.data.splits import carve
from easyfirst.messages import InputError

SETTING = "crowd.path"
LALOR_URL = "https://jplalor.github.io/files/data_emnlp2016.zip"
# One of Lalor's scales is a group's items of one gold label, less these, which count from 1. That of 4C is our reading.
DROPPED = {
    "5E": (1, 22),
    "5N": (3, 7),
    "5C": (9, 10, 11, 14, 19, 20, 22, 26, 28, 30),
    "4N": (17, 23),
    "4C": (3, 8, 11, 12, 13, 23, 25, 27, 28, 30),
}


@dataclass(frozen=True)
class Crowd:
    """The rows that have votes. Each row is given as its index in the corpus.

    Attributes:
        tuned: The rows to fine-tune on.
        tuned_counts: Their votes, shaped [row, class].
        evaluated: The rows to evaluate on.
        evaluated_counts: Their votes.
        withheld: The rows that the base model must not train on, besides the evaluated ones.
        items: If the evaluated rows are an IRT scale: their discriminations, and their difficulties.
    """

    tuned: np.ndarray
    tuned_counts: np.ndarray
    evaluated: np.ndarray
    evaluated_counts: np.ndarray
    withheld: np.ndarray
    items: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))


def cifar10h(data: Data, path: str, scratch: Path) -> Crowd:
    """Peterson et al.'s votes on CIFAR-10's test set: their .npy file, or Parquet with `label_counts`."""
    file = local_copy(path, scratch, setting=SETTING)
    try:
        counts = np.load(file) if file.suffix == ".npy" else np.stack(pd.read_parquet(file)["label_counts"].tolist())
    except (ValueError, KeyError, EOFError, OSError) as error:
        raise InputError(f"{path} is not cifar10h-counts.npy, nor Parquet with label_counts ({error}).") from error
    supplied = np.flatnonzero(data.corpus.column("split") == TEST)  # All of them, even those that are not scored
    rows = supplied if len(supplied) else data.test
    if counts.shape != (len(rows), len(data.corpus.classes)):
        raise InputError(
            f"The votes' shape is {counts.shape}, but the test set has {len(rows):,} rows. Use all of CIFAR-10."
        )
    agreement = np.mean(counts.argmax(1) == data.labels[rows])
    if agreement < 0.95:
        raise InputError(
            f"The crowd's majority is the label on {agreement:.1%} of the test rows, where 99.2% is expected. "
            "Give data.path= a copy of CIFAR-10 whose test set is in the official order."
        )
    return _halved(data, rows, counts)


def chaosnli(data: Data, path: str, scratch: Path) -> Crowd:
    """Nie et al.'s 100 votes on each of 1,514 pairs of SNLI's dev set."""
    member = "chaosNLI_snli.jsonl"
    file = local_copy(path, scratch, member, SETTING)
    table = read_table(next(file.rglob(f"{member}*"), file / member) if file.is_dir() else file)
    if not {"uid", "label_count"} <= set(table.column_names):
        raise InputError(f"{path} has no uid and label_count. Give {SETTING}= ChaosNLI's {member}.")
    counts = strings(table["label_count"]).str.findall(r"\d+").tolist()  # In the order of CLASSES
    if any(len(row) != len(CLASSES) for row in counts):
        raise InputError(f"In {path}, each label_count must be three counts. Give {SETTING}= ChaosNLI's {member}.")
    return _halved(data, _by_id(data, strings(table["uid"]), "ChaosNLI", "dev"), np.array(counts, float))


def lalor(data: Data, path: str, held_out: str, scratch: Path) -> Crowd:
    """One of the five scales is evaluated, and the other four are fine-tuned on."""
    if held_out not in DROPPED:
        raise InputError(f"There is no scale {held_out}. Choose crowd.held_out= from {', '.join(DROPPED)}.")
    scales, counts = read_lalor(local_copy(path, scratch, setting=SETTING))
    rows = pd.Series(_by_id(data, counts.index, "Lalor's crowd", "training"), counts.index)
    tuned = [pair for scale, answers in scales.items() if scale != held_out for pair in answers]
    evaluated = list(scales[held_out])
    scale = irt.fit(scales[held_out])
    return Crowd(
        rows[tuned].to_numpy(),
        counts.loc[tuned].to_numpy(),
        rows[evaluated].to_numpy(),
        counts.loc[evaluated].to_numpy(),
        withheld=rows.to_numpy(),
        items=np.stack([scale.discrimination, scale.difficulty]),
    )


def read_lalor(folder: Path) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """The release of Lalor, Wu & Yu (2016): about 1,000 people on each of 180 SNLI pairs.

    Returns each scale's answers [person, pair id], which are 1 for the gold label; and all the votes [pair id, class].
    A group is the pairs on whose label 4, or 5, of SNLI's annotators agreed. Labels go by their first letter.
    """
    votes, gold = {}, {}
    for group in "45":
        try:
            votes[group] = pd.read_csv(folder / f"irt_file_{group}.csv", index_col=0, dtype=str)
            gold[group] = pd.read_csv(folder / f"group_{group}.txt", sep=" ", header=None, index_col=0)[1].str[0]
        except FileNotFoundError as error:
            raise InputError(
                f"{error.filename} is missing. Give the zip at {LALOR_URL}, or a folder that holds its files."
            ) from error
    scales = {}
    for scale, dropped in DROPPED.items():
        group, label = scale[0], scale[1].lower()
        pairs = gold[group].index[gold[group] == label]
        answers = votes[group][np.delete(pairs, np.subtract(dropped, 1))]
        scales[scale] = (answers == label).astype(float).where(answers.notna())
    counts = [pd.DataFrame({name: (own == name[0]).sum() for name in CLASSES}) for own in votes.values()]
    return scales, pd.concat(counts)


def table(data: Data, source: dict, path: str, split: str = "train", columns: list[str] | None = None) -> Crowd:
    """A user's votes on the rows of their file, or of one of their source's splits.

    Votes on both training and test rows keep those roles. Otherwise, half of the voted rows take each role.
    """
    if split not in SPLITS or SPLITS.index(split) not in data.corpus.column("split"):
        raise InputError(f"The data's source has no split {split!r}. For a single file, use crowd.split=train.")
    rows, counts = read_votes(Path(str(path)).expanduser(), data.corpus, split, columns, source)
    tuned, evaluated = np.isin(rows, data.train), np.isin(rows, data.test)
    no_rows = rows[:0]
    if min(tuned.sum(), evaluated.sum()) < 2:
        return replace(_halved(data, rows, counts), withheld=no_rows)
    return Crowd(rows[tuned], counts[tuned], rows[evaluated], counts[evaluated], withheld=no_rows)


def _halved(data: Data, rows: np.ndarray, counts: np.ndarray) -> Crowd:
    """Repeats of one input, and rows of one group, are all in the same half."""
    evaluated = carve(data.labels[rows], data.corpus.together[rows], 0.5) if len(rows) else np.zeros(0, bool)
    if min(evaluated.sum(), (~evaluated).sum()) < 2:
        raise InputError(f"Only {len(rows)} rows have votes: too few to fine-tune on some and evaluate on others.")
    return Crowd(rows[~evaluated], counts[~evaluated], rows[evaluated], counts[evaluated], withheld=rows)


def _by_id(data: Data, ids: pd.Series | pd.Index, crowd: str, split: str) -> np.ndarray:
    """The row of each of SNLI's pair ids. `crowd` and `split` are only for the error's message."""
    corpus = data.corpus
    has_ids = "id" in corpus.table.column_names and corpus.classes == CLASSES
    own_ids = pd.Index(corpus.column("id") if has_ids else [])
    row_by_id = pd.Series(np.arange(len(own_ids)), index=own_ids)
    rows = row_by_id[~own_ids.duplicated()].reindex(ids)
    if rows.isna().any():
        raise InputError(
            f"The data lacks {rows.isna().sum():,} of the {len(ids):,} pairs of {crowd}, such as "
            f"{rows.index[rows.isna()][0]}. They are in SNLI's full {split} file. "
            "Use data=snli with the official release, which has a pairID for each pair."
        )
    return rows.to_numpy(np.int64)
