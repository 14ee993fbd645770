"""From pictures to arrays of one shape: opening them, looking a set over, choosing its format, and decoding."""

import io
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin

from easyfirst.messages import InputError, say

QUEUED = 256  # Pictures handed to the threads at a time, so that Ctrl-C waits for no more
SUFFIXES = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif", ".jp2"}
SUFFIXES |= {".ppm", ".pgm", ".pbm", ".pnm", ".tga"}
SUFFIXES |= {".heic", ".heif", ".jxl"}  # These need a Pillow plug-in. They are named as unreadable, not skipped.

Result = TypeVar("Result")

CHANNELS = (1, 3, 4)  # Grey, RGB and RGBA
LONGEST_DEFAULT_SIDE = 64
MAX_SIDE = 2048
STRAY_SHARE = 0.001  # So many of a picture's pixels, at each end of its range, may be hot or dead.
BACKGROUNDS = (255, 0, 128)  # White, black and grey, in order of preference
LEAST_CONTRAST = 32  # A picture whose every visible value is nearer than this to the background is lost on it.
QUARTER_TURNS = (5, 6, 7, 8)  # The EXIF orientations that exchange height and width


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


def from_array(array: np.ndarray, place: str) -> Picture:
    is_picture_shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[-1] in CHANNELS)
    if array.dtype != np.uint8 or not is_picture_shaped or not array.size:
        raise InputError(
            f"The picture at {place} is {array.dtype} of shape {array.shape}. Give uint8 values from 0 to 255, as "
            "[height, width] or [height, width, channel]."
        )
    return Picture(as_image(array), None, place)


def as_image(array: np.ndarray) -> Image.Image:
    has_lone_channel = array.ndim == 3 and array.shape[-1] == 1
    return Image.fromarray(array[..., 0] if has_lone_channel else array)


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


@dataclass(frozen=True)
class ImageFormat:
    """All that was decided in decoding a set. With it, new pictures are decoded in just the same way.

    Its fields are plain values: `dataclasses.asdict` gives JSON, and `ImageFormat(**fields)` takes it back.

    Args:
        height: Of every decoded picture, in pixels.
        width: The same.
        mode: "L" for grey, or "RGB".
        black: The value that becomes 0, in pictures of more than 8 bits. None if the set had no such picture.
        white: The value that becomes 255 in them.
        background: The shade of grey on which transparent pictures are laid.

    Example:
        >>> ImageFormat(height=2, width=3, mode="L").decode(Image.new("RGB", (30, 20), "white")).shape
        (2, 3, 1)
    """

    height: int
    width: int
    mode: str
    black: float | None = None
    white: float | None = None
    background: int = 255

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, Image.getmodebands(self.mode)

    def decode(self, image: Image.Image) -> np.ndarray:
        """The picture, upright, as uint8 [height, width, channel]."""
        image = self.upright(image, max(self.height, self.width))
        return np.asarray(image.resize((self.width, self.height), Image.Resampling.BILINEAR)).reshape(self.shape)

    def upright(self, image: Image.Image, side: int) -> Image.Image:
        """The picture in this format's mode, in its own shape, and with detail enough to be scaled to `side` pixels."""
        _refuse_pages(image)
        image.draft(None, (2 * side, 2 * side))  # A JPEG decodes much faster at a fraction of its size.
        image = ImageOps.exif_transpose(image)
        if _is_deep(image):
            image = self._to_eight_bits(image)
        if image.has_transparency_data:
            sheet = Image.new("L", image.size, self.background).convert("RGBA")
            image = Image.alpha_composite(sheet, image.convert("RGBA"))
        return image.convert(self.mode)

    def _to_eight_bits(self, image: Image.Image) -> Image.Image:
        """Pillow's own conversion would clip the values, and leave the picture white or black."""
        if self.black is None or self.white is None:
            raise ValueError("it has more than 8 bits a pixel, and none of the training pictures had")
        brightness = (_deep_values(image) - self.black) / (self.white - self.black)
        return Image.fromarray((255 * brightness).round().clip(0, 255).astype(np.uint8))


@dataclass(frozen=True)
class Originals:
    """A corpus's pictures as they were before it shrank them.

    Attributes:
        pictures: Gives those of some rows, one by one. It also takes a folder for temporary files.
    """

    image_format: ImageFormat
    pictures: Callable[[np.ndarray, Path], Iterable[Picture]]


class Levels(NamedTuple):
    """The range of a picture's values, with and without its stray pixels."""

    least: float
    low: float
    high: float
    most: float


class Survey(NamedTuple):
    """What one picture asks of the format."""

    height: int
    width: int
    has_colour: bool
    is_animated: bool
    levels: Levels | None  # Only for a picture of more than 8 bits
    lost_on: tuple[int, ...]  # The backgrounds that would hide it


def survey(image: Image.Image) -> Survey:
    """An ordinary picture is judged by its header. Only deep and transparent ones are decoded."""
    _refuse_pages(image)
    width, height = image.size
    # PNG's own getexif would decode the whole picture. A TIFF reports its upright size already.
    if image.format != "TIFF" and Image.Image.getexif(image).get(ExifTags.Base.Orientation) in QUARTER_TURNS:
        width, height = height, width
    has_colour = Image.getmodebase(image.mode) != "L"
    # The further frames of a camera's MPO and of a TIFF are previews.
    is_animated = image.format not in ("MPO", "TIFF") and getattr(image, "is_animated", False)
    if _is_deep(image):
        return Survey(height, width, has_colour, is_animated, _levels(image), ())
    return Survey(height, width, has_colour, is_animated, None, _lost_on(image))


def choose_format(surveys: Sequence[Survey], size: int | list[int] | None, title: Callable[[int], str]) -> ImageFormat:
    """The one format that suits all the pictures. `title` names a picture, given its place among the surveys."""
    height, width = _choose_size(size, np.array([(each.height, each.width) for each in surveys]))
    mode = "RGB" if any(each.has_colour for each in surveys) else "L"
    levels = [each.levels for each in surveys if each.levels]
    black, white = _choose_range(levels) if levels else (None, None)
    animated = [row for row, each in enumerate(surveys) if each.is_animated]
    if animated:
        say(f"{len(animated):,} images are animated, such as {title(animated[0])}. Only their first frames are read.")
    return ImageFormat(height, width, mode, black, white, _choose_background(surveys, title))


def _choose_size(size: int | list[int] | None, found: np.ndarray) -> tuple[int, int]:
    if size is None:
        median = np.median(found, axis=0)
        shrink = min(1, LONGEST_DEFAULT_SIDE / median.max())
        size = np.ceil(median * shrink).astype(int).tolist()
        if (found != size).any():
            say(f"Resizing the images to {size[0]} x {size[1]}. data.size=N chooses another size.")
    sides = size if isinstance(size, list) else [size, size]
    if len(sides) != 2 or not all(type(side) is int and 1 <= side <= MAX_SIDE for side in sides):
        raise InputError(f"data.size={size} must be a side, or [height,width], of 1 to {MAX_SIDE} pixels.")
    return sides[0], sides[1]


def _choose_range(levels: Sequence[Levels]) -> tuple[float, float]:
    """From the set's least value to its greatest, unless a few stray pixels lie far outside all the others."""
    least, most = min(each.least for each in levels), max(each.most for each in levels)
    low, high = min(each.low for each in levels), max(each.high for each in levels)
    black, white = least, most
    if high > low:  # Otherwise the stray pixels are all that the pictures show.
        room = (high - low) / 2
        black, white = max(least, low - room), min(most, high + room)
    if white == black:
        white = black + 1
    say(f"{len(levels):,} images have more than 8 bits. Their value {black:g} becomes black, and {white:g} white.")
    return black, white


def _choose_background(surveys: Sequence[Survey], title: Callable[[int], str]) -> int:
    lost = []
    for background in BACKGROUNDS:
        rows = [row for row, each in enumerate(surveys) if background in each.lost_on]
        if not rows:
            return background
        lost.append(title(rows[0]))
    raise InputError(
        f"No one background shows all the transparent images: {lost[0]} is lost on white, {lost[1]} on black, and "
        f"{lost[2]} on grey. Save them without transparency."
    )


def _is_deep(image: Image.Image) -> bool:
    """Whether its pixels are 16-bit or 32-bit integers, or floats."""
    return image.mode.startswith(("I", "F"))


def _deep_values(image: Image.Image) -> np.ndarray:
    values = np.asarray(image).astype(np.float64)
    if not np.isfinite(values).all():
        raise ValueError("some of its pixels are NaN or infinite")
    return values


def _levels(image: Image.Image) -> Levels:
    values = _deep_values(image).ravel()
    last = len(values) - 1
    strays = min(math.ceil(STRAY_SHARE * len(values)), last // 2)
    places = [0, strays, last - strays, last]
    return Levels(*np.partition(values, places)[places].tolist())


def _lost_on(image: Image.Image) -> tuple[int, ...]:
    """A white shape on nothing would vanish on white, and a black one on black."""
    if not image.has_transparency_data:
        return ()
    pixels = np.asarray(image.convert("RGBA"))
    colours, alpha = pixels[..., :3], pixels[..., 3]
    if not alpha.any():  # Wholly transparent: it is either blank, or a picture that no background would show.
        return BACKGROUNDS if (colours != colours[0, 0]).any() else ()
    if alpha.min() == alpha.max():
        return ()
    visible = colours[alpha > 0]
    darkest, brightest = int(visible.min()), int(visible.max())
    return tuple(shade for shade in BACKGROUNDS if max(brightest - shade, shade - darkest) < LEAST_CONTRAST)


def _refuse_pages(image: Image.Image) -> None:
    """A TIFF's pages are slices, channels or a document's pages, and the first does not stand for the others."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile) or not image.is_animated:
        return
    shown, pages = image.tell(), 0
    for frame in range(image.n_frames):
        image.seek(frame)
        is_preview = image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1
        if not is_preview:
            pages += 1
    image.seek(shown)
    if pages > 1:
        raise ValueError(f"it has {pages} pages, and a row is one picture; save the page that matters as a file")
