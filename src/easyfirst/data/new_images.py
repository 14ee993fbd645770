"""Decoding pictures that a trained model has not seen, in just the way that its training pictures were decoded."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from easyfirst.data.pixels import ImageFormat, Picture, from_cell, is_picture, read_each
from easyfirst.data.readers.files import local_copy
from easyfirst.data.readers.picture_sources import picture_column
from easyfirst.data.readers.tables import read_table
from easyfirst.digests import visible_names
from easyfirst.messages import InputError

CHANNELS = (1, 3, 4)  # Grey, RGB and RGBA


def read_new_images(
    source: str | Path | Image.Image | Iterable[str | Path | Image.Image | np.ndarray],
    format: ImageFormat,
    image_column: str = "image",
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
    with TemporaryDirectory() as scratch:
        if isinstance(source, str | Path):
            pictures = list(_at_path(local_copy(str(source), Path(scratch), setting="input"), image_column))
        else:
            pictures = list(_in_memory(source))
        if not pictures:
            where = source if isinstance(source, str | Path) else "The list"
            raise InputError(f"{where} holds no pictures. Give a picture, a folder of them, or a table of them.")
        pixels = np.empty((len(pictures), *format.shape), np.uint8)
        for row, decoded in enumerate(read_each(pictures, format.decode, threads=True)):
            pixels[row] = decoded
    return pixels, [picture.name for picture in pictures]


def _at_path(path: Path, image_column: str) -> Iterator[Picture]:
    if path.is_dir():
        for name in filter(is_picture, visible_names(path)):
            yield Picture(path / name, name, f"in {path}")
    elif is_picture(path.name):
        yield Picture(path, path.name, f"in {path.parent}")
    else:
        table = read_table(path)
        for row, cell in enumerate(table[picture_column(table, image_column, "image_column")]):
            yield from_cell(cell.as_py(), path.parent, f"row {row} of {path}")


def _in_memory(items: Image.Image | Iterable[str | Path | Image.Image | np.ndarray]) -> Iterator[Picture]:
    if isinstance(items, np.ndarray) and items.ndim == 3 and items.shape[-1] in CHANNELS:
        raise InputError(f"An array of shape {items.shape} may be one picture or several. Give a list of pictures.")
    for row, item in enumerate([items] if isinstance(items, Image.Image) else items):
        place = f"item {row}"
        if isinstance(item, str | Path):
            yield Picture(Path(item).expanduser(), str(item), place)
        elif isinstance(item, Image.Image):
            yield _from_image(item, place)
        else:
            yield Picture(_from_array(np.asarray(item), place), None, place)


def _from_image(image: Image.Image, place: str) -> Picture:
    """The caller's image is left as it is. Decoding would shrink a JPEG that is open but not yet loaded."""
    name = getattr(image, "filename", "")
    is_unread_jpeg = image.format == "JPEG" and bool(getattr(image, "tile", None))
    if name and is_unread_jpeg:
        return Picture(Path(name), str(name), place)
    return Picture(image.copy(), str(name) or None, place)


def _from_array(array: np.ndarray, place: str) -> Image.Image:
    is_picture_shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[-1] in CHANNELS)
    if array.dtype != np.uint8 or not is_picture_shaped or not array.size:
        raise InputError(
            f"The picture at {place} is {array.dtype} of shape {array.shape}. Give uint8 values from 0 to 255, as "
            "[height, width] or [height, width, channel]."
        )
    has_lone_channel = array.ndim == 3 and array.shape[-1] == 1
    return Image.fromarray(array[..., 0] if has_lone_channel else array)
