"""Decoding pictures that a trained model has not seen, in just the way that its training pictures were decoded."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from easyfirst.data.pixels import CHANNELS, ImageFormat, Picture, from_array, from_cell, is_picture, read_each
from easyfirst.data.readers.files import local_copy
from easyfirst.data.readers.picture_sources import picture_column
from easyfirst.data.readers.tables import read_table
from easyfirst.digests import visible_names
from easyfirst.messages import InputError

Source = str | Path | Image.Image | Iterable[str | Path | Image.Image | np.ndarray]


def read_new_images(
    source: Source, format: ImageFormat, image_column: str = "image"
) -> tuple[np.ndarray, list[str | None]]:
    """The pictures as uint8 [row, height, width, channel], and each one's file name, or None where it has none.

    Args:
        source: A picture's file; a folder of pictures, flat or nested, which are taken in the order of their paths;
            a table of pictures or of their paths; or a list of paths, PIL images or uint8 arrays.
        format: The training pictures' format: `ImageFormat(**entry.meta["image_format"])`.
        image_column: A table's column of pictures.

    Example:
        >>> pixels, names = read_new_images([np.zeros((40, 30, 3), np.uint8)], ImageFormat(8, 8, "L"))
        >>> pixels.shape, names
        ((1, 8, 8, 1), [None])
    """
    with new_pictures(source, image_column) as (pictures, names):
        pixels = np.empty((len(names), *format.shape), np.uint8)
        for row, decoded in enumerate(read_each(pictures, format.decode, threads=True)):
            pixels[row] = decoded
    return pixels, names


@contextmanager
def new_pictures(source: Source, image_column: str) -> Iterator[tuple[Iterator[Picture], list[str | None]]]:
    """The pictures one by one, not yet decoded, and their names."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if isinstance(source, str | Path):
            pictures = _at_path(local_copy(str(source), Path(scratch), setting="input"), image_column, Path(scratch))
        else:
            pictures = list(in_memory(source)).__iter__
        names = [picture.name for picture in pictures()]
        if not names:
            where = source if isinstance(source, str | Path) else "The list"
            raise InputError(f"{where} holds no pictures. Give a picture, a folder of them, or a table of them.")
        yield pictures(), names


def _at_path(path: Path, image_column: str, scratch: Path) -> Callable[[], Iterator[Picture]]:
    """They are made anew for each pass, since a table's pictures may not fit in memory together."""
    if path.is_dir():
        names = list(filter(is_picture, visible_names(path)))
        return lambda: (Picture(path / name, name, f"in {path}") for name in names)
    if is_picture(path.name):
        return lambda: iter([Picture(path, path.name, f"in {path.parent}")])
    table = read_table(path, scratch=scratch)
    cells = table[picture_column(table, image_column, "image_column")]
    return lambda: (from_cell(cell.as_py(), path.parent, f"row {row} of {path}") for row, cell in enumerate(cells))


def in_memory(items: Image.Image | Iterable[str | Path | Image.Image | np.ndarray]) -> Iterator[Picture]:
    if isinstance(items, np.ndarray) and items.ndim == 3 and items.shape[-1] in CHANNELS:
        raise InputError(f"An array of shape {items.shape} may be one picture or several. Give a list of pictures.")
    for row, item in enumerate([items] if isinstance(items, Image.Image) else items):
        place = f"item {row}"
        if isinstance(item, str | Path):
            yield Picture(Path(item).expanduser(), str(item), place)
        elif isinstance(item, Image.Image):
            yield _from_image(item, place)
        else:
            yield from_array(np.asarray(item), place)


def _from_image(image: Image.Image, place: str) -> Picture:
    """The caller's image is left as it is. Decoding would shrink a JPEG that is open but not yet loaded."""
    name = getattr(image, "filename", "")
    is_unread_jpeg = image.format == "JPEG" and bool(getattr(image, "tile", None))
    if name and is_unread_jpeg:
        return Picture(Path(name), str(name), place)
    return Picture(image.copy(), str(name) or None, place)
