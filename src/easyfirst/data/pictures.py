"""Opening pictures, wherever they are: in files, in a table's cells, or in memory."""

import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

import pyarrow as pa
from PIL import Image

from easyfirst.messages import InputError

QUEUED = 256  # Pictures handed to the threads at a time, so that Ctrl-C waits for no more
SUFFIXES = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif", ".jp2"}
SUFFIXES |= {".ppm", ".pgm", ".pbm", ".pnm", ".tga"}
SUFFIXES |= {".heic", ".heif", ".jxl"}  # These need a Pillow plug-in. They are named as unreadable, not skipped.

Result = TypeVar("Result")


class Picture(NamedTuple):
    content: Path | bytes | Image.Image | None  # None stands for an empty cell.
    name: str | None  # Its file's name, as the source gives it
    place: str  # Where a message says that it is, such as "train row 3"

    @property
    def title(self) -> str:
        return f"{self.name or 'the image'} ({self.place})"


def is_picture(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in SUFFIXES


def from_cell(cell: object, folder: Path, place: str) -> Picture:
    """A cell holds a path from `folder`, a file's bytes, or a struct of the two, as `datasets` writes it."""
    name, content = (cell.get("path"), cell.get("bytes")) if isinstance(cell, dict) else (cell, cell)
    name = name.strip() if isinstance(name, str) else None
    if isinstance(content, bytes):
        return Picture(content, name, place)
    return Picture(folder / name if name else None, name, place)


def read_each(pictures: Iterable[Picture], read: Callable[[Image.Image], Result], threads: bool) -> Iterator[Result]:
    """What `read` makes of each picture, in order. A picture that cannot be read is named."""

    def read_one(picture: Picture) -> Result:
        content = picture.content
        try:
            if content is None:
                raise ValueError("its cell holds no path and no picture")
            if isinstance(content, Image.Image):
                return read(content)
            with Image.open(io.BytesIO(content) if isinstance(content, bytes) else content) as image:
                return read(image)
        except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
            raise InputError(f"Cannot read {picture.title}: {error}. Replace it or remove it.") from error

    if not threads:
        yield from map(read_one, pictures)
        return
    waiting = iter(pictures)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        while batch := list(itertools.islice(waiting, QUEUED)):
            yield from pool.map(read_one, batch)
