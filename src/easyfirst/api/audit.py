"""`easyfirst.audit`: which labels are wrong?"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from scipy import sparse
from torch import nn

from easyfirst.api.arguments import Arguments, keys_for
from easyfirst.api.encoded import read_inputs, with_inputs
from easyfirst.auditing.findings import Findings, columns_in_corpus
from easyfirst.auditing.probabilities import as_scores, class_columns
from easyfirst.checks import with_plain_numbers
from easyfirst.data.corpus import TRAIN, Corpus
from easyfirst.data.dataset import Data
from easyfirst.data.features import frame_corpus
from easyfirst.data.inputs import Inputs
from easyfirst.data.readers.tables import read_frame
from easyfirst.data.repeats import content_hashes
from easyfirst.data.reviews import read_reviews
from easyfirst.data.rows import read_rows
from easyfirst.data.votes import PREFIX
from easyfirst.messages import InputError
from easyfirst.report.audit import OWN_PROBABILITIES, AuditResult
from easyfirst.store.keys import Keys
from easyfirst.study import build, catalogue
from easyfirst.study.arrays import as_array, is_pair, shared_index
from easyfirst.study.auditing import audit_rows, describe_scorer, judge_labels, require_classes, with_audits_recipe
from easyfirst.study.source import StudyData, with_reviews
from easyfirst.study.study import Study
from easyfirst.tasks import Classification

KINDS = (
    "a list of texts or of pairs of texts, a DataFrame, numbers [row, feature], "
    "or pictures: paths, PIL images or uint8 [row, height, width, channel]"
)
NOT_FOR_AN_AUDIT = {"loss", "module", "callbacks", "class_weights", "logit_adjustment"}


@with_plain_numbers
def audit(
    inputs: Any = None,
    labels: Any = None,
    *,
    make_model: Callable[[], nn.Module] | None = None,
    collate_fn: Callable[[list[Any]], Any] | None = None,
    label_key: str | int | None = None,
    reviews: Any = None,
    votes: pd.DataFrame | None = None,
    probabilities: Any = None,
    groups: Any = None,
    encoder: str | None = None,
    encoder_size: int | None = None,
    device: str = "auto",
    store: str | Path | None = None,
    name: str = "data",
    **training: Any,
) -> AuditResult:
    """For each row: the chance that its label is wrong, a flag, its best label, and its likeliest other class.

    Arguments from pandas must have one index, which the result keeps.

    Args:
        inputs: A list of texts, or of pairs of texts; a DataFrame, which is read as a file is; numbers shaped
            [row, feature], such as embeddings; or pictures: paths, PIL images or uint8 [row, height, width, channel].
        labels: One class for each row, as names or as whole numbers.
        make_model: Audits by your own model, of which a copy trains for each fold. `inputs` is then `train`, as
            `compare` takes it, unless `labels` are given too.
        collate_fn: As in `compare`.
        label_key: As in `compare`.
        reviews: `{position: label}` for the rows that `to_review` gave, with None for "cannot tell"; or the page's
            reviews.csv. They measure the share of wrong labels, and sharpen the flags.
        votes: A column of labels for each annotator, with gaps. Without `labels`, a row's is its commonest vote.
        probabilities: Your own model's, for rows that it was not trained on. They are shaped [row, class], with the
            classes in sorted order, or named in a DataFrame. The inputs are then only shown, and may be left out.
        groups: Rows with one value here, such as an author, are never scored by a model of one another.
        encoder: A pretrained transformers model of texts or pictures: its Hub id, or its folder.
        encoder_size: The pixels to which pictures are scaled for it, in place of its own resizing and cropping.
        device: "cpu" or "cuda".
        store: A folder that keeps the features and the scores, so that the same call computes nothing twice.
        name: What the page calls the data.
        training: With `make_model`: settings in docs/python.md, such as `epochs` or `batch_size`.

    Example:
        >>> texts = [f"{word} film, take {take}" for take in range(50) for word in ("lovely", "dreadful")]
        >>> labels = ["good", "bad"] * 50
        >>> labels[6] = "bad"
        >>> table = audit(texts, labels).table
        Scoring ...
        >>> table.loc[table["flagged"], ["index", "suggested_label"]].to_numpy().tolist()
        [[6, 'good']]
    """
    for_a_model = {"collate_fn": collate_fn, "label_key": label_key}
    if make_model is not None:
        if probabilities is not None or encoder or encoder_size:
            raise InputError("With make_model=, your model scores the rows. Remove probabilities= and encoder=.")
        if votes is not None:
            raise InputError("votes= cannot go with make_model=. Give your model's held-out probabilities= instead.")
        shared = for_a_model | {"task": None, "device": device}
        train = inputs if labels is None else (inputs, labels)
        return _audit_by_model(train, {"make_model": make_model, **training}, shared, groups, reviews, store, name)
    if unread := [*training, *(key for key, value in for_a_model.items() if value is not None)]:
        raise InputError(f"An audit reads no {unread[0]}=, unless it is a setting for a make_model= of your own.")
    if inputs is None and probabilities is None:
        raise InputError("An audit needs the rows, as audit(inputs, labels), or your own probabilities= for them.")
    if probabilities is not None and (encoder or groups is not None):
        raise InputError("With probabilities=, nothing is trained, so encoder= and groups= do nothing. Remove them.")
    own_index = shared_index(inputs=inputs, labels=labels, probabilities=probabilities, groups=groups, votes=votes)
    cast: dict[str, pa.ChunkedArray] = {}
    if votes is None:
        numbers, classes = read_labels(labels, probabilities)
    else:
        numbers, classes, cast = _read_votes(votes, labels)
    corpus = corpus_from(inputs, numbers, classes, groups, has_scores=probabilities is not None)
    for column, own in cast.items():
        corpus = replace(corpus, table=corpus.table.append_column(column, own))
    reviewed = None if reviews is None else read_reviews(reviews, corpus)
    if probabilities is not None:
        scores = read_given_probabilities(probabilities, len(numbers), classes)
        found, scorer = judge_labels(scores, corpus, np.arange(len(numbers)), reviewed), OWN_PROBABILITIES
    else:
        with keys_for(store) as keys:
            study = study_of(corpus, keys, device)
            study = replace(study, rows=replace(study.rows, reviews=reviewed))
            found, scorer = audit_rows(study, study.data.train, encoder, encoder_size), describe_scorer(study, encoder)

    is_frame = isinstance(inputs, pd.DataFrame)
    columns = inputs.rename(columns=str).reset_index(drop=True) if is_frame else columns_in_corpus(corpus)
    return AuditResult(Findings(name, corpus, classes, found, scorer, columns, own_index=own_index))


def _audit_by_model(
    train: Any, training: dict[str, Any], shared: dict[str, Any], groups: Any, reviews: Any, store: Any, name: str
) -> AuditResult:
    if unused := sorted(training.keys() & NOT_FOR_AN_AUDIT):
        raise InputError(f"An audit's models train plainly, so {unused[0]}= would change nothing. Leave it out.")
    inputs, labels = train if is_pair(train) else (None, None)
    own_index = shared_index(inputs=inputs, labels=labels, groups=groups)
    with keys_for(store) as keys:
        study = Arguments(keys, training, shared).study(name, {"train": train}, groups=groups)
        study, corpus = with_audits_recipe(study, shifts=False), study.data.corpus
        require_classes(corpus)
        study = replace(study, rows=with_reviews(study.rows, reviews))
        found, scorer = audit_rows(study, study.data.train), describe_scorer(study, None)
    assert isinstance(study.task, Classification)
    classes, columns = study.task.classes, columns_in_corpus(corpus)
    return AuditResult(Findings(name, corpus, classes, found, scorer, columns, own_index=own_index))


def _read_votes(votes: Any, labels: Any) -> tuple[np.ndarray, list[Any], dict[str, pa.ChunkedArray]]:
    """Each row's class number, the classes as the user has them, and the votes as a corpus keeps them."""
    if not isinstance(votes, pd.DataFrame) or votes.shape[1] < 2 or (labels is not None and len(labels) != len(votes)):
        raise InputError("votes= must be a DataFrame, with a row for each input and a column for each annotator.")
    frame = votes.rename(columns=str).reset_index(drop=True)
    voters, label_column = list(frame.columns), "the label"
    frame = frame if labels is None else frame.assign(**{label_column: list(labels)})
    rows = read_rows({"train": read_frame(frame)}, label_column=label_column, vote_columns=voters)
    are_numbers = all(pd.api.types.is_numeric_dtype(frame[name]) for name in frame)
    classes = pd.to_numeric(rows.classes).tolist() if are_numbers and "true" not in rows.classes else rows.classes
    return rows.table["label"].to_numpy(), classes, {PREFIX + name: rows.table[PREFIX + name] for name in voters}


def read_labels(given: Any, probabilities: Any) -> tuple[np.ndarray, list[Any]]:
    """Each row's class number, and the classes, which are sorted."""
    instead = "For numbers, or several labels a row, easyfirst.score ranks the rows by how badly their labels fit."
    if given is None or np.ndim(_array(given)) != 1:
        raise InputError(f"An audit needs labels, with one class for each row. {instead}")
    labels = pd.Series(_array(given) if isinstance(given, torch.Tensor) else list(given))
    if labels.isna().any():
        raise InputError(f"Row {labels.isna().argmax()} has no label. Label it, or leave it out.")
    if labels.dtype.kind == "f" and (labels % 1 != 0).any():
        raise InputError(f"An audit needs classes, and these labels are numbers such as {labels.max():g}. {instead}")
    numbers, classes = pd.factorize(labels, sort=True)
    if len(classes) < 2 or len(classes) > max(2, len(labels) / 2):
        raise InputError(
            f"The {len(labels):,} labels have {len(classes):,} different values. An audit needs two classes or more, "
            "with several rows in each. Check that the labels come second: audit(inputs, labels)."
        )
    if labels.dtype.kind in "iu" and probabilities is not None and not isinstance(probabilities, pd.DataFrame):
        width = _array(probabilities).shape[-1]
        if labels.between(0, width - 1).all():  # They number the columns, and a class may have no row.
            return labels.to_numpy(np.int64), list(range(width))
    return numbers.astype(np.int64), classes.tolist()


def read_given_probabilities(given: Any, rows: int, classes: list[Any]) -> np.ndarray:
    """As scores. A DataFrame's columns are found by name, and an array's follow the sorted classes."""
    if isinstance(given, pd.DataFrame):
        named = given.rename(columns=str)
        given = named[class_columns(list(named.columns), [str(each) for each in classes], "probabilities")]
    probabilities = _array(given)
    if probabilities.shape != (rows, len(classes)) or probabilities.dtype.kind not in "iuf":
        raise InputError(
            f"probabilities must be numbers of shape {(rows, len(classes))}, with a row for each label and a column "
            f"for each class, in sorted order. They have shape {probabilities.shape}."
        )
    return as_scores(probabilities.astype(np.float64), "probabilities")


def corpus_from(inputs: Any, labels: np.ndarray, classes: list[Any], groups: Any, has_scores: bool) -> Corpus:
    """Where the user `has_scores`, the `inputs` are not learned from, and may be None."""
    if sparse.issparse(inputs):
        raise InputError(
            "The inputs are a sparse matrix. Give inputs.toarray(). If that is too large, give the texts themselves, "
            "or fewer columns from scikit-learn's TruncatedSVD, or your own model's probabilities= alone."
        )
    rows = len(labels)
    for name, values in ("inputs", inputs), ("groups", groups):
        if values is not None and (not hasattr(values, "__len__") or len(values) != rows):
            raise InputError(f"{name} must have an item for each of the {rows:,} labels.")
    columns: dict[str, Any] = {"split": np.full(rows, TRAIN, np.uint8), "index": np.arange(rows), "label": labels}
    if groups is not None:
        columns["group"] = pd.factorize(_array(groups))[0]
        if (columns["group"] < 0).any():
            raise InputError(f"Row {columns['group'].argmin()} has no group. Give it one of its own.")

    names, images = [str(each) for each in classes], None
    if inputs is None:
        columns["hash"] = np.arange(rows, dtype=np.uint64)
    elif isinstance(inputs, pd.DataFrame):
        return frame_corpus(inputs, pa.table(columns), names, screen=not has_scores)
    elif texts_or_pictures := read_inputs(list(inputs)):
        return with_inputs(Corpus(pa.table(columns), names), texts_or_pictures)
    elif (array := _array(inputs)).ndim <= 2 and array.size:
        is_numbers = array.dtype.kind in "biuf"  # Such as embeddings, of which no column is an identifier
        return frame_corpus(pd.DataFrame(array), pa.table(columns), names, screen=not (has_scores or is_numbers))
    else:
        images = _pictures(array)
        columns["hash"] = content_hashes(image.tobytes() for image in images)
    return Corpus(pa.table(columns), names, images)


def study_of(corpus: Corpus, keys: Keys, device: str) -> Study:
    """Every row is a training row. The recipe, which only pictures need, is that of `easyfirst audit`."""
    data = Data(corpus, np.arange(len(corpus.table)), np.arange(0), np.arange(0))
    settings = catalogue.training_defaults() | {"device": device, "lr": catalogue.defaults("audit")["optimizer"]["lr"]}
    rows, recipe, machine = StudyData("data", data), build.recipe(settings), build.machine(settings)
    return with_audits_recipe(Study(rows, Classification(corpus.classes), Inputs(keys, data), recipe, machine, keys))


def _pictures(pixels: np.ndarray) -> np.ndarray:
    images = pixels[..., None] if pixels.ndim == 3 else pixels
    if images.dtype != np.uint8 or images.ndim != 4 or images.shape[3] not in (1, 3):
        raise InputError(f"The inputs are {pixels.dtype} of shape {pixels.shape}. They must be {KINDS}.")
    return np.ascontiguousarray(images)


def _array(values: Any) -> np.ndarray:
    try:
        return as_array(values)
    except ValueError as error:
        raise InputError(
            "Every row must have one shape. For several labels a row, use easyfirst.score. Resize pictures first."
        ) from error
