"""A corpus and a study to audit, from the arguments of `easyfirst.audit`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from scipy import sparse

from easyfirst.auditing.network import enough_epochs, small_shift
from easyfirst.auditing.probabilities import as_scores, class_columns
from easyfirst.component import Component
from easyfirst.data.cells import as_categories, as_numbers
from easyfirst.data.columns import TEXT
from easyfirst.data.corpus import TRAIN, Corpus
from easyfirst.data.dataset import Data
from easyfirst.data.inputs import Inputs
from easyfirst.data.repeats import content_hashes, text_hashes
from easyfirst.data.row_copies import row_hashes, row_likeness
from easyfirst.data.screening import screened_frame
from easyfirst.keys import Keys
from easyfirst.messages import InputError
from easyfirst.models.convnets import Student
from easyfirst.study import catalogue
from easyfirst.study.source import StudyData
from easyfirst.study.study import Study
from easyfirst.tasks import Classification
from easyfirst.training.hardware import Machine, choose_device
from easyfirst.training.recipe import Network, Recipe

RATE = 3e-3  # As in configs/audit.yaml
KINDS = (
    "a list of texts or of pairs of texts, a DataFrame, numbers [row, feature], "
    "or uint8 pictures [row, height, width, channel]"
)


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

    names, images, cells = [str(each) for each in classes], None, None
    if inputs is None:
        columns["hash"] = np.arange(rows, dtype=np.uint64)
    elif (texts := _texts(inputs)) is not None:
        columns |= {name: pa.array(each, TEXT) for name, each in zip(("text", "second"), texts, strict=False)}
        columns["hash"] = text_hashes(texts)
    elif isinstance(inputs, pd.DataFrame) or _array(inputs).ndim <= 2:
        cells = _cells(inputs if isinstance(inputs, pd.DataFrame) else pd.DataFrame(_array(inputs)))
        if isinstance(inputs, pd.DataFrame) and not has_scores:
            return screened_frame(Corpus(pa.table(columns), names, cells=cells))
        columns["hash"] = row_hashes(cells)
        columns["likeness"] = row_likeness(cells, columns["hash"], labels)
    else:
        images = _pictures(_array(inputs))
        columns["hash"] = content_hashes(image.tobytes() for image in images)
    return Corpus(pa.table(columns), names, images, cells=cells)


def study_of(corpus: Corpus, keys: Keys, device: str) -> Study:
    """Every row is a training row. The recipe, which only pictures need, is that of `easyfirst audit`."""
    data = Data(corpus, np.arange(len(corpus.table)), np.arange(0), np.arange(0))
    recipe = Recipe(
        model=Network(Component(Student, name="student")),
        optimizer=catalogue.component("optimizer", "adam"),
        epochs="auto",
        schedule=catalogue.component("schedule", "cosine"),
        augment=Component(small_shift),
        average=True,
    ).with_rate(RATE)
    recipe = replace(recipe, epochs=enough_epochs(len(data.train), recipe.batch_size))
    machine = Machine(choose_device(device))
    return Study(StudyData("data", data), Classification(corpus.classes), Inputs(keys, data), recipe, machine, keys)


def _texts(inputs: Any) -> list[list[str]] | None:
    """One list of texts, or two for pairs. None if the inputs are something else."""
    if isinstance(inputs, pd.DataFrame | torch.Tensor):
        return None
    rows = list(inputs)
    if any(isinstance(row, str) for row in rows):
        rows = [[row] for row in rows]
    elif np.ndim(rows[0]) != 1 or len(rows[0]) != 2 or not all(isinstance(text, str) for text in rows[0]):
        return None
    for number, row in enumerate(rows):
        if not hasattr(row, "__len__") or len(row) != len(rows[0]) or not all(isinstance(text, str) for text in row):
            raise InputError(f"Row {number} of the inputs is {row!r:.60}, among texts. Give every row its text.")
    return [list(column) for column in zip(*rows, strict=True)]


def _cells(frame: pd.DataFrame) -> pa.Table:
    if not frame.columns.is_unique:
        raise InputError("Two columns of the inputs have one name. Rename one.")
    cells = {}
    for name, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(np.float64, na_value=np.nan)
            if np.isinf(values).any():
                raise InputError(f"The column {name!r} of the inputs holds an infinity. Make it a number, or NaN.")
            cells[str(name)] = as_numbers(values)
        elif column.astype("string").nunique() > len(column) / 2:
            raise InputError(
                f"The column {name!r} of the inputs has another value in most rows, and they are no numbers. For "
                f"texts, give that column alone. Otherwise leave it out. The inputs may be {KINDS}."
            )
        else:
            cells[str(name)] = as_categories([pa.chunked_array([pa.array(column.astype("string"), TEXT)])])
    if not cells:
        raise InputError(f"The inputs have no columns. They may be {KINDS}.")
    return pa.table(cells)


def _pictures(pixels: np.ndarray) -> np.ndarray:
    images = pixels[..., None] if pixels.ndim == 3 else pixels
    if images.dtype != np.uint8 or images.ndim != 4 or images.shape[3] not in (1, 3):
        raise InputError(f"The inputs are {pixels.dtype} of shape {pixels.shape}. They must be {KINDS}.")
    return np.ascontiguousarray(images)


def _array(values: Any) -> np.ndarray:
    if isinstance(values, torch.Tensor):
        return (values.float() if values.dtype == torch.bfloat16 else values).to_dense().numpy(force=True)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(
            "Every row must have one shape. For several labels a row, use easyfirst.score. Resize pictures first."
        ) from error
