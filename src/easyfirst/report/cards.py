"""Rows as a person needs to see them, to judge their labels."""

import io
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from easyfirst.data.corpus import SPLITS, Corpus
from easyfirst.data.pixels import as_image, read_each
from easyfirst.report.examples import data_uri, png_uri

LARGEST_SIDE = 448  # Pixels
SMALL_SIDE = 64  # A picture up to this size is kept exactly.


@dataclass(frozen=True)
class ShownRows:
    """A corpus, with all that helps a user to find a row and to judge it.

    Attributes:
        columns: What the source says of each row, besides its label.
        files: The name of each split's file, where it has one.
        own_index: What pandas calls each row, where the user's rows have an index other than 0, 1, 2 and so on.
    """

    corpus: Corpus
    columns: pd.DataFrame
    files: Mapping[str, str] = field(default_factory=dict)
    own_index: pd.Index | None = None

    def place(self, row: int) -> str:
        """The one name by which the user can best find the row."""
        if self.own_index is not None:
            return f"row {self.own_index[[row]].tolist()[0]!r} of your index"
        table = self.corpus.table
        split, place = SPLITS[table["split"][row].as_py()], f"data row {table['index'][row].as_py():,} (from 0)"
        if "file" in table.column_names and table["file"][row].as_py():
            place = table["file"][row].as_py()
        elif self.files.get(split):
            place = f"{self.files[split]}, {place}"
        return place if self.corpus.is_one_file else f"{place}, in the {split} split"

    def texts(self, row: int) -> list[str]:
        return [column[row].as_py() or "" for column in self.corpus.texts]

    def cells(self, rows: np.ndarray) -> list[dict[str, str]]:
        """The columns of the user's file, less those that say nothing more."""
        records = self.columns.loc[rows].astype(object).to_dict("index")  # As objects, whole numbers stay whole.
        found = []
        for row in rows.tolist():
            said = ["", self.place(row), *self.texts(row)]
            cells = {str(name): str(value) for name, value in records[row].items() if pd.notna(value) is True}
            found.append({name: value for name, value in cells.items() if value.strip() not in said})
        return found

    def pictures(self, rows: np.ndarray) -> list[str | None]:
        """As data URIs. They come from the original files where those are at hand, since a corpus's may be tiny."""
        images, originals = self.corpus.images, self.corpus.originals
        if images is None:
            return [None] * len(rows)
        if originals is None:
            return [_uri(as_image(images[row])) for row in rows]

        def read(image: Image.Image) -> str:
            return _uri(originals.image_format.upright(image, LARGEST_SIDE // 2))

        with tempfile.TemporaryDirectory() as scratch:
            return list(read_each(originals.pictures(rows, Path(scratch)), read, threads=True))


def _uri(picture: Image.Image) -> str:
    if max(picture.size) <= SMALL_SIDE:
        return png_uri(picture)
    picture.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
    jpeg = io.BytesIO()
    picture.save(jpeg, "jpeg", quality=80)
    return data_uri("jpeg", jpeg.getvalue())
