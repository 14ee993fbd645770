"""Readers for images: folders, tables, Parquet, the Hub, and scikit-learn's digits."""

import math
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from rich.filesize import decimal

from easyfirst.data.cache import LINKS
from easyfirst.data.columns import column_list
from easyfirst.data.corpus import SPLITS, Corpus
from easyfirst.data.found_groups import with_named_groups
from easyfirst.data.pixels import ImageFormat, Picture, choose_format, from_cell, read_each, survey
from easyfirst.data.readers.picture_sources import PictureSource, open_source, picture_column
from easyfirst.data.readers.sources import is_hub_id
from easyfirst.data.repeats import content_hashes
from easyfirst.data.rows import SourceRows, read_rows
from easyfirst.messages import InputError
from easyfirst.store import Contents
from easyfirst.tasks import Classification

THREADED_PIXELS = 128 * 128  # Smaller images spend their time in Python, where threads only queue.


@dataclass(frozen=True, kw_only=True)
class ImageCorpus(Corpus):
    """A corpus of images as it is read, with what its entry in the store needs besides."""

    image_format: ImageFormat
    links: tuple[Path, ...] = ()  # The files that the source's tables point to

    def contents(self) -> Contents:
        meta, parts = super().contents()
        meta["image_format"] = asdict(self.image_format)
        if self.links:
            parts[LINKS] = pa.table({"path": [str(file.absolute()) for file in self.links]})
        return meta, parts


def digits() -> Corpus:
    from sklearn.datasets import load_digits

    source = load_digits()
    rows = read_rows({"train": pa.table({"label": source.target})})
    pixels = (source.images[..., None] * 255 / 16).round().astype(np.uint8)
    return _corpus(rows, {}, pixels, ImageFormat(height=8, width=8, mode="L"))


def images(
    path: str,
    scratch: Path,
    image_column: str = "image",
    label_column: str | list[str] = "label",
    size: int | list[int] | None = None,
    split_column: str | bool | None = None,
    group_column: str | bool | None = None,
    columns: list[str] | None = None,
    task: str | None = None,
    vote_columns: list[str] | None = None,
    annotator_column: str | None = None,
) -> Corpus:
    """Read and decode a source of labelled pictures. docs/images.md gives the layouts.

    Args:
        path: A folder, a table, a zip, a URL or a Hub id.
        scratch: A folder for temporary files. The pixels are mapped from a file in it, so that any number fit.
        image_column: A table's column of pictures, or of their paths.
        label_column: A table's column of labels.
        size: A side, or [height, width]. By default it is the median image's, shrunk to 64 pixels at most.
        split_column: See `read_rows`, as for the settings after it.
    """
    source, image_column = _open(path, scratch, image_column, label_column, columns)
    if source.from_folders:
        if split_column or group_column or columns or vote_columns or annotator_column:
            raise InputError(
                f"{path} is read as class folders, which have no columns for a setting such as data.split_column or "
                "data.group_column. Add a metadata.csv with file_name, label and those columns, or remove the setting."
            )
        label_column = "label"
        task = task or Classification.name  # Folders are classes, whatever they are called.
    options: dict[str, Any] = {"task": task, "vote_columns": vote_columns, "annotator_column": annotator_column}
    rows = read_rows(source.tables, scratch, label_column, split_column, group_column, columns, **options)
    if group_column is None:
        rows = with_named_groups(rows, label_column, (), annotator_column, vote_columns)

    def pictures() -> Iterator[Picture]:
        """Made anew for each pass, since a table's pictures may not fit in memory together."""
        indices = iter(rows.table["index"].to_pylist())
        for split, table in rows.splits.items():
            for cell in table[picture_column(table, image_column)]:
                yield from_cell(cell.as_py(), source.root, f"{split} row {next(indices)}")

    pixels, image_format = decode_all(pictures, size, scratch)

    # Class folders are all within the source, so its own key covers them. A download is fetched once for a store.
    follow_links = not source.from_folders and not is_hub_id(path)
    names, links = [], []
    for picture in pictures():
        names.append(picture.name)
        if follow_links and isinstance(picture.content, Path) and not picture.content.is_relative_to(scratch):
            links.append(picture.content)
    return _corpus(rows, {"file": pa.array(names, pa.string())}, pixels, image_format, tuple(links))


def decode_all(
    pictures: Callable[[], Iterator[Picture]], size: int | list[int] | None, scratch: Path
) -> tuple[np.ndarray, ImageFormat]:
    """The pixels, in the one format that suits all the pictures. They are mapped from a file in `scratch`."""

    def title(row: int) -> str:
        return next(islice(pictures(), row, None)).title

    surveys = list(read_each(pictures(), survey, threads=False))
    image_format = choose_format(surveys, size, title)
    pixels = _empty_pixels(len(surveys), image_format, scratch)
    threads = bool(np.mean([each.height * each.width for each in surveys]) > THREADED_PIXELS)
    for row, decoded in enumerate(read_each(pictures(), image_format.decode, threads)):
        pixels[row] = decoded
    return pixels, image_format


def original_pictures(
    settings: Mapping[str, Any], table: pa.Table, rows: np.ndarray, scratch: Path
) -> Iterator[Picture]:
    """From the source again: the pictures of some rows of a corpus's `table`, which `images` read by these settings."""
    named = {name: settings[name] for name in ("image_column", "label_column", "columns") if name in settings}
    source, image_column = _open(settings["path"], scratch, **named)
    cells = {split: whole[picture_column(whole, image_column)] for split, whole in source.tables.items()}
    for row in table.select(["split", "index"]).take(rows).to_pylist():
        split, index = SPLITS[row["split"]], row["index"]
        home = cells.get(split, cells["train"])  # A split column puts every split in the training table.
        yield from_cell(home[index].as_py(), source.root, f"{split} row {index}")


def _open(
    path: str,
    scratch: Path,
    image_column: str = "image",
    label_column: str | list[str] = "label",
    columns: list[str] | None = None,
) -> tuple[PictureSource, str]:
    """The source, and what its column of pictures is called."""
    label_columns = column_list(label_column, "data.label_column") or ["label"]
    source = open_source(path, scratch, str(image_column), label_columns[0], columns)
    return source, "image" if source.from_folders else str(image_column)


def _empty_pixels(count: int, image_format: ImageFormat, scratch: Path) -> np.ndarray:
    shape = (count, *image_format.shape)
    needed = 2 * math.prod(shape)  # The store's entry is a second copy.
    free = shutil.disk_usage(scratch).free
    if needed > free:  # A mapped file that meets a full disk kills its process.
        raise InputError(
            f"Decoding {count:,} images of {image_format.height} x {image_format.width} takes {decimal(needed)} of the "
            f"store's disk, which has {decimal(free)} free. Make room, choose another store=, or lower data.size."
        )
    return np.lib.format.open_memmap(scratch / "images.npy", "w+", np.uint8, shape)


def _corpus(
    rows: SourceRows,
    columns: dict[str, pa.Array],
    pixels: np.ndarray,
    image_format: ImageFormat,
    links: tuple[Path, ...] = (),
) -> ImageCorpus:
    hashes = content_hashes(image.tobytes() for image in pixels)
    corpus = rows.corpus({**columns, "hash": hashes}, pixels)
    inherited = {field.name: getattr(corpus, field.name) for field in fields(corpus)}
    return ImageCorpus(**inherited, image_format=image_format, links=links)
