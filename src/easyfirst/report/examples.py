"""Training rows beside their difficulties: for export, and for the page."""

import base64
import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from PIL import Image

from easyfirst.data.corpus import Corpus
from easyfirst.data.dataset import Data
from easyfirst.data.pixels import as_image

MAX_CLASSES = 100
THUMBNAIL = 96  # Pixels
MAX_CHARACTERS = 100_000  # The page says how much of a longer text is left out.


@dataclass(frozen=True)
class Example:
    """A row as the page shows it. `note` says where it is in the user's data, and gives its rank."""

    note: str
    text: str = ""
    image: str = ""


def ranked_rows(data: Data, difficulty: np.ndarray) -> pd.DataFrame:
    """`index`, `label`, `difficulty`, and the text or file name, indexed by the row's place in the corpus."""
    table = data.corpus.table
    shown = [
        name
        for name in ("text", "second", "file")
        if name in table.column_names and table[name].null_count < len(table)
    ]
    rows = table.select(["index", *shown]).take(data.train).to_pandas().set_axis(data.train)
    rows.insert(1, "label", data.corpus.named(data.labels[data.train]))
    rows.insert(2, "difficulty", difficulty)
    return rows


def extremes(data: Data, difficulty: np.ndarray, source: str) -> list[dict]:
    """The easiest and the hardest rows: of each class, or of all the rows where a row has no one class.

    `source` is the name of the user's file or folder. It is empty where there is none.
    """
    corpus, order = data.corpus, data.train[np.argsort(difficulty, kind="stable")]
    ranks = np.zeros(len(corpus.table), int)
    ranks[order] = np.arange(1, len(order) + 1)
    found = []
    for label, rows, most in _groups(corpus, order):
        count = min(most, max(1, len(rows) // 2))
        ends = {"easiest": rows[:count], "hardest": rows[::-1][:count]}
        shown = {end: [_example(corpus, row, int(ranks[row]), source) for row in own] for end, own in ends.items()}
        found.append({"label": label, **shown})
    return found


def thumbnail(pixels: np.ndarray) -> Image.Image:
    picture = as_image(pixels)
    picture.thumbnail((THUMBNAIL, THUMBNAIL))
    return picture


def png_uri(picture: Image.Image) -> str:
    png = io.BytesIO()
    picture.save(png, "png")
    return data_uri("png", png.getvalue())


def data_uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _groups(corpus: Corpus, order: np.ndarray) -> Iterator[tuple[str, np.ndarray, int]]:
    """Each group's name, its rows in order, and how many to show at each end."""
    if not corpus.task_type.has_one_class:
        yield "All rows", order, 8
        return
    labels = corpus.labels[order]
    for number in np.unique(labels)[:MAX_CLASSES]:
        yield corpus.classes[number], order[labels == number], 3 if corpus.images is None else 6


def _example(corpus: Corpus, row: int, rank: int, source: str) -> Example:
    table = corpus.table
    text = "\n".join(column[row].as_py() or "" for column in corpus.texts)
    if corpus.cells is not None:
        cells = {name: corpus.cells[name][row].as_py() for name in corpus.cells.column_names}
        text = ", ".join(f"{name} = {_cell(value)}" for name, value in cells.items())
    if len(text) > MAX_CHARACTERS:
        text = f"{text[:MAX_CHARACTERS]} [and {len(text) - MAX_CHARACTERS:,} more characters]"

    file = table["file"][row].as_py() if "file" in table.column_names else None
    place = f"data row {table['index'][row].as_py():,} (from 0)"
    if source:
        place = f"{source}, {place}"
    note = f"{file or place}; rank {rank:,}"
    if not corpus.task_type.has_one_class:
        note = f"label {_cell(corpus.named(corpus.labels[[row]])[0])}; {note}"
    if corpus.images is None:
        return Example(note, text)
    return Example(note, image=png_uri(thumbnail(corpus.images[row])))


def _cell(value: str | float | None) -> str:
    if value is None or value == "":
        return "(none)"
    return value if isinstance(value, str) else f"{value:.10g}"
