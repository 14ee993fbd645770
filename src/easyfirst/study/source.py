"""A study's rows: read from their source, split, and perhaps given wrong labels on purpose."""

from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from easyfirst.component import Component
from easyfirst.data import cache, images
from easyfirst.data.dataset import Corpus, Data
from easyfirst.data.pixels import ImageFormat, Originals
from easyfirst.data.reviews import Reviews, merged, read_reviews
from easyfirst.messages import InputError, say
from easyfirst.store import Contents, Entry, code
from easyfirst.store.keys import Keys


@dataclass(frozen=True)
class Splits:
    """The shares to carve where the source has no such split, and how many training rows to keep."""

    validation: float = 0.1
    test: float = 0.2
    subset: int | None = None
    folds: int = 1  # With several, they take the place of the test share.

    def of_each_fold(self, corpus: Corpus) -> list[Data]:
        return [Data.split(corpus, **asdict(self), fold=fold) for fold in range(self.folds)]


@dataclass(frozen=True)
class StudyData:
    """The rows, and where they came from. Arrays given in Python have no source.

    Attributes:
        source: The decoded corpus, in the store.
        reader_settings: Such as the source's path, and the names of its columns.
        noise: The wrong labels, in the store.
        clean_labels: With noise: the training rows' labels as the source gives them.
        reviews: For every row of the corpus.
    """

    name: str
    data: Data
    source: Entry | None = None
    reader_settings: dict[str, Any] = field(default_factory=dict)
    splits: Splits = Splits()
    noise: Entry | None = None
    clean_labels: np.ndarray | None = None
    reviews: Reviews | None = None


def read_corpus(keys: Keys, reader: Component) -> Entry:
    """The corpus that a reader makes, decoded only once for a store."""

    def read(scratch: Path) -> Corpus:
        return reader.bound({"scratch": lambda: scratch})()

    key = keys.key("data", code.reach(reader.modules), reader.description)
    return cache.read_source(keys.store, key, str(reader.settings.get("path") or reader.name), read)


def open_corpus(source: Entry, reader: Component) -> Corpus:
    """With the way back to the original pictures, for an encoder. A reader of the user's own shows none."""
    corpus = Corpus.open(source)
    if reader.target is not images.images:
        return corpus
    pictures = partial(images.original_pictures, reader.settings, corpus.table)
    return replace(corpus, originals=Originals(ImageFormat(**source.meta["image_format"]), pictures))


def read_data(keys: Keys, name: str, reader: Component, splits: Splits) -> StudyData:
    source = read_corpus(keys, reader)
    data = Data.split(open_corpus(source, reader), **asdict(splits))
    return StudyData(name, data, source, dict(reader.settings), splits)


def with_noise(keys: Keys, rows: StudyData, noise: Component, reaches_validation: bool = True) -> StudyData:
    """With the labels that `noise` gives. It is shown the validation rows as training rows, so that both err alike."""
    clean = rows.data
    validation = clean.validation if reaches_validation else clean.validation[:0]
    shown = replace(clean, train=np.union1d(clean.train, validation), validation=np.arange(0))

    def corrupt() -> Contents:
        labels = clean.labels.copy()
        try:
            labels[shown.train] = noise.bound({"data": lambda: shown})()
        except InputError as error:
            noise.bound({"data": lambda: clean})()  # A fault that the training rows have too is reported as it is.
            raise InputError(
                "The noise gives labels for the training rows, but not for the validation rows, which choose each "
                "run's epoch. Give those too; or, to let clean labels choose, set noise.validation=false."
            ) from error
        wrong = np.mean(labels[shown.train] != clean.labels[shown.train])
        say(f"Noise makes {wrong:.1%} of the training {'and validation ' if len(validation) else ''}labels wrong.")
        kind = "file" if noise.settings.get("path") else noise.settings.get("kind", "")
        meta = {"wrong": wrong, "kind": kind, "seed": noise.settings.get("seed", 0)}
        return meta, {"labels": labels[clean.train]} | ({"validation": labels[validation]} if len(validation) else {})

    about_rows = clean.train_key, shown.train_key, clean.corpus.column("index")[shown.train]
    key = keys.key("labels", code.reach(noise.modules), *about_rows, noise.description)
    entry = keys.store.cached("labels", key, corrupt)
    return replace(rows, data=clean.with_noise(entry), noise=entry, clean_labels=clean.labels[clean.train])


def with_reviews(rows: StudyData, reviews: Any, test_reviews: Any = None) -> StudyData:
    """`read_reviews` says what may be given. They come after any noise, since the reviewer saw that."""
    data, corpus = rows.data, rows.data.corpus
    relabelled = np.union1d(data.train, data.validation) if rows.noise else None
    parts = [] if reviews is None else [read_reviews(reviews, corpus, relabelled)]
    if test_reviews is not None and rows.splits.folds > 1:  # Each serves the fold that tests its row, and no other.
        parts.append(read_reviews(test_reviews, corpus, relabelled).only_of(data.test))
    elif test_reviews is not None:
        parts.append(read_reviews(test_reviews, corpus, relabelled, "test"))
        if count := parts[-1].is_reviewed[data.train].sum():
            raise InputError(
                f"{count:,} of the test_reviews are of training rows. Give those as reviews=, or split the data as it "
                "was when the test rows were listed."
            )
    return replace(rows, reviews=merged(parts, corpus)) if parts else rows
