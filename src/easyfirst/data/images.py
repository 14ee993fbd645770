"""Readers for images: class folders, Parquet, the Hub, and scikit-learn's digits."""

import io
import itertools
import math
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from PIL import Image, ImageOps
from rich.filesize import decimal

from easyfirst.data.columns import find_column
from easyfirst.data.dataset import SPLITS, Corpus, content_hashes
from easyfirst.data.files import local_copy
from easyfirst.data.labels import label_rows
from easyfirst.data.sources import is_hub_id, read_splits, split_of
from easyfirst.digests import visible_names
from easyfirst.messages import InputError, say

LONGEST_DEFAULT_SIDE = 64
MAX_SIDE = 2048
THREADED_PIXELS = 128 * 128  # Smaller images spend their time in Python, where threads only queue.
QUEUED = 256  # Images handed to the threads at a time, so that Ctrl-C waits for no more
# The last three need a Pillow plug-in. They are here so that such files are named as unreadable, not skipped.
SUFFIXES = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif", ".jp2"}
SUFFIXES |= {".ppm", ".pgm", ".pbm", ".pnm", ".tga", ".heic", ".heif", ".jxl"}

Result = TypeVar("Result")


def digits() -> Corpus:
    from sklearn.datasets import load_digits

    source = load_digits()
    table, classes = label_rows({"train": pa.table({"label": source.target})}, "label")
    return _corpus(table, classes, (source.images[..., None] * 255 / 16).round().astype(np.uint8))


def images(
    path: str,
    scratch: Path,
    image_column: str = "image",
    label_column: str = "label",
    size: int | list[int] | None = None,
) -> Corpus:
    """`size` is a side or [height, width]. By default it is the median image's, shrunk to 64 pixels at most."""
    root = Path(path) if is_hub_id(path) else local_copy(path, scratch)
    if splits := _class_folders(root):
        image_column, label_column = "image", "label"
    splits = splits or read_splits(str(root), scratch)
    table, classes = label_rows(splits, label_column)
    fix = "Choose one with data.image_column=NAME."
    columns = {split: rows[find_column(rows, image_column, fix)] for split, rows in splits.items()}
    is_table, root = root.is_file(), root.parent if root.is_file() else root

    names, headers = zip(*_each(columns, root, _header), strict=True)
    sizes = np.array(headers)[:, :2]
    height, width = _size(size, sizes)
    _, _, colour, brightest = np.max(headers, axis=0).tolist()
    mode, white = "RGB" if colour else "L", 2 ** max(8, brightest.bit_length()) - 1  # 12 bits are often stored in 16.
    shape = (len(table), height, width, len(mode))
    # A mapped file that meets a full disk kills its process. The store's entry is a second copy.
    if (needed := 2 * math.prod(shape)) > (free := shutil.disk_usage(scratch).free):
        raise InputError(
            f"Decoding {len(table):,} images of {height} x {width} takes {decimal(needed)} of the store's disk, which "
            f"has {decimal(free)} free. Make room, choose another store=, or lower data.size."
        )
    pixels = np.lib.format.open_memmap(scratch / "images.npy", "w+", np.uint8, shape)  # So that any number fit
    decode = partial(_decode, mode=mode, white=white, height=height, width=width)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        mapper = pool.map if sizes.prod(1).mean() > THREADED_PIXELS else map
        for row, (_, array) in enumerate(_each(columns, root, decode, mapper)):
            pixels[row] = array.reshape(shape[1:])
    corpus = _corpus(table.append_column("file", pa.array(names, pa.string())), classes, pixels)
    return replace(corpus, linked=is_table and any(names))


def _corpus(table: pa.Table, classes: list[str], pixels: np.ndarray) -> Corpus:
    hashes = content_hashes(image.tobytes() for image in pixels)
    return Corpus(table.append_column("hash", pa.array(hashes)), classes, pixels)


def _class_folders(root: Path) -> dict[str, pa.Table]:
    """root/class/image, or root/split/class/image. Empty when `root` is not laid out so."""
    files = list(map(Path, visible_names(root))) if root.is_dir() else []
    pictures = [file for file in files if file.suffix.lower() in SUFFIXES and len(file.parts) > 1]
    if not pictures:
        return {}
    if strays := sorted(set(files) - set(pictures)):
        say(f"Skipping {len(strays):,} files that are not images in class folders, such as {strays[0]}.")
    # "train" may also be a class, beside "car" and "bus". It is a split when it has folders of its own.
    divided = any(split_of(file.parts[0]) == "train" and len(file.parts) > 2 for file in pictures)
    tops = sorted({file.parts[0] for file in pictures})
    if not divided and (len(tops) == 1 or all(map(split_of, tops))):
        raise InputError(
            f"{root} has images only in {', '.join(tops)}. Give data.path= the folder that holds one folder "
            "for each class, or train/CLASS/ and test/CLASS/; or a table of image paths and labels."
        )
    splits = {top: split_of(top) if divided else "train" for top in tops}
    if unused := [top for top in tops if not splits[top]]:
        say(f"Not read, since their names mention no split: {', '.join(unused[:5])}.")
    rows = defaultdict(list)
    for file in pictures:
        split, folders = splits[file.parts[0]], file.parts[divided:-1]
        folders = folders[1:] if len(folders) > 1 and folders[0] == file.parts[0] else folders  # Unzipped twice over
        if split and not folders:
            raise InputError(
                f"{root / file} is not in a class's folder. Move it to {file.parts[0]}/CLASS/, or elsewhere."
            )
        if split:
            rows[split].append({"image": file.as_posix(), "label": folders[0]})
    return {split: pa.Table.from_pylist(rows[split]) for split in SPLITS if split in rows}


def _each(
    columns: dict[str, pa.ChunkedArray], root: Path, read: Callable[[Image.Image], Result], mapper: Any = map
) -> Iterator[tuple[str | None, Result]]:
    """Each image's file name, and what `read` makes of it. A cell holds a path, bytes, or both."""

    def one(split: str, row: int, cell: pa.Scalar) -> tuple[str | None, Result]:
        value: Any = cell.as_py()
        name, data = (value["path"], value["bytes"]) if isinstance(value, dict) else (value, value)
        name = name if isinstance(name, str) else None
        try:
            with Image.open(io.BytesIO(data) if isinstance(data, bytes) else root / (name or "")) as image:
                return name, read(image)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(
                f"Cannot read {name or 'the image'} ({split} row {row}): {error}. Replace it or remove it."
            ) from error

    for split, column in columns.items():
        for start in range(0, len(column), QUEUED):
            yield from mapper(partial(one, split), itertools.count(start), column[start : start + QUEUED])


def _header(image: Image.Image) -> tuple[int, int, bool, int]:
    """Height, width, whether it has colour, and its brightest pixel if that may be over 255."""
    brightest = int(np.max(np.asarray(image))) if image.mode.startswith("I") else 0
    return image.height, image.width, Image.getmodebase(image.mode) != "L", brightest


def _size(size: int | list[int] | None, found: np.ndarray) -> tuple[int, int]:
    if size is None:
        median = np.median(found, axis=0)
        size = np.ceil(median * min(1, LONGEST_DEFAULT_SIDE / median.max())).astype(int).tolist()
        if (found != size).any():
            say(f"Resizing the images to {size[0]} x {size[1]}. data.size=N chooses another size.")
    sides = size if isinstance(size, list) else [size, size]
    if len(sides) != 2 or not all(isinstance(side, int) and 1 <= side <= MAX_SIDE for side in sides):
        raise InputError(f"data.size={size} must be a side, or [height,width], of 1 to {MAX_SIDE} pixels.")
    return sides[0], sides[1]


def _decode(image: Image.Image, mode: str, white: int, height: int, width: int) -> np.ndarray:
    image.draft(None, (2 * max(height, width),) * 2)  # A JPEG decodes much faster at a fraction of its size.
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Converting would clip 16 bits to 8, and leave the picture white.
        image = Image.fromarray((np.asarray(image) / white * 255).round().clip(0, 255).astype(np.uint8))
    if image.mode == "F":
        raise ValueError("its pixels are floats, whose range is unknown; save it with 8 or 16 bits")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert(mode).resize((width, height), Image.Resampling.BILINEAR))
