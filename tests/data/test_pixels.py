"""What decoding makes of unusual pictures, at training and afterwards."""

import io
import json
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from easyfirst.data.cache import read_source
from easyfirst.data.images import digits, images
from easyfirst.data.new_images import read_new_images
from easyfirst.data.pixels import ImageFormat
from easyfirst.messages import InputError
from easyfirst.store import Store

RAMP = np.arange(256).reshape(16, 16)


@pytest.fixture
def decode(tmp_path):
    """Saves arrays as the pictures of two classes, and reads them."""

    def run(arrays, suffix="png", **options):
        for number, array in enumerate(arrays):
            folder = tmp_path / "set" / "ab"[min(number, 1)]
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(array).save(folder / f"{number}.{suffix}", **options)
        return images(str(tmp_path / "set"), tmp_path)

    return run


def shape_in(shade):
    return np.dstack([np.full((16, 16, 3), shade), RAMP]).astype(np.uint8)


@pytest.mark.parametrize(
    ("dtype", "offset", "step"),
    [(np.int32, -1000, 2), (np.uint16, 30_000, 1), (np.uint16, 0, 257), (np.float32, -1, 0.01)],
)
def test_deep_pictures_share_one_range(decode, dtype, offset, step):
    corpus = decode([(offset + step * levels).astype(dtype) for levels in (RAMP, RAMP // 2)], "tif")
    np.testing.assert_array_equal(corpus.images[..., 0], [RAMP, RAMP // 2])


def test_a_hot_pixel_flattens_nothing(decode):
    hot = RAMP.astype(np.uint16)
    hot[3, 3] = 65_535
    corpus = decode([RAMP.astype(np.uint16), hot])
    assert np.ptp(corpus.images[0]) > 160 and corpus.images[1, 3, 3] == 255


def test_lone_bright_pixels_are_kept_when_they_are_all_there_is(decode):
    corpus = decode([(value * (RAMP == 7)).astype(np.uint16) for value in (1000, 5000)])
    assert corpus.images.max(axis=(1, 2, 3)).tolist() == [51, 255]


@pytest.mark.parametrize(("shade", "expected"), [(255, RAMP), (0, 255 - RAMP)])
def test_a_picture_in_the_alpha_channel_shows(decode, shade, expected):
    np.testing.assert_array_equal(decode([shape_in(shade)] * 2).images[0, ..., 0], expected)


def test_white_and_black_shapes_are_laid_on_grey_and_no_shape_is_lost_unsaid(decode):
    assert np.ptp(decode([shape_in(255), shape_in(0)]).images, axis=(1, 2, 3)).min() >= 127
    with pytest.raises(InputError, match=r"b/2\.png \(train row 2\) on grey"):
        decode([shape_in(255), shape_in(0), shape_in(128)])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_picture_that_exif_turns_has_its_upright_shape(decode, suffix):
    upright = np.tile(np.arange(0, 240, 10, dtype=np.uint8)[:, None], (1, 8))
    exif = Image.Exif()
    exif[0x0112] = 6  # The viewer must turn it clockwise.
    corpus = decode([np.rot90(upright)] * 2, suffix, exif=exif)
    np.testing.assert_allclose(corpus.images[0, ..., 0].astype(int), upright, atol=8)


def test_pages_are_refused_and_animations_are_named(decode, tmp_path, capsys):
    first, more = RAMP.astype(np.uint8), {"save_all": True, "append_images": [Image.new("L", (16, 16))]}
    with pytest.raises(InputError, match=r"a/0\.tif.*2 pages"):
        decode([first] * 2, "tif", **more)
    shutil.rmtree(tmp_path / "set")
    np.testing.assert_array_equal(decode([first] * 2, "gif", **more).images[0, ..., 0], first)
    assert "2 images are animated" in capsys.readouterr().out


def test_new_pictures_are_decoded_as_the_training_ones_were(decode, tmp_path):
    decode([(RAMP * 9).astype(np.uint16), (RAMP + 70).astype(np.uint16), shape_in(255)])
    noise = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "set/b/3.jpg")
    folder = tmp_path / "set"
    entry = read_source(Store(tmp_path / "store"), "key", str(folder), partial(images, str(folder), size=[6, 9]))
    image_format = ImageFormat(**json.loads(json.dumps(entry.meta["image_format"])))
    trained, names = entry.array("images"), ["a/0.png", "b/1.png", "b/2.png", "b/3.jpg"]

    pixels, found = read_new_images(folder, image_format)
    assert found == names and (pixels == trained).all()
    for name, expected in zip(names, trained, strict=True):  # Alone, each would get another range or background.
        np.testing.assert_array_equal(read_new_images(str(folder / name), image_format)[0][0], expected)
    pd.DataFrame({"photo": names}).to_csv(folder / "new.csv", index=False)
    pd.DataFrame({"photo": [(folder / name).read_bytes() for name in names]}).to_parquet(folder / "new.parquet")
    for table in ("new.csv", "new.parquet"):
        np.testing.assert_array_equal(read_new_images(folder / table, image_format, "photo")[0], trained)
    with Image.open(io.BytesIO((folder / names[1]).read_bytes())) as deep, Image.open(folder / names[3]) as photo:
        pixels, found = read_new_images([folder / names[0], deep, shape_in(255), photo], image_format)
        assert (pixels == trained).all() and found[1:3] == [None, None] and photo.size == (300, 200)


def test_digits_keep_their_format():
    corpus = digits()
    image_format = ImageFormat(**corpus.contents()[0]["image_format"])
    np.testing.assert_array_equal(read_new_images(corpus.images[:5], image_format)[0], corpus.images[:5])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "no pictures"),
        ([np.zeros((4, 4))], "float64"),
        (np.zeros((4, 4, 3), np.uint8), "one picture or several"),
        (["absent.png"], r"absent\.png"),
        ([Image.new("I;16", (4, 4))], "more than 8 bits"),
    ],
)
def test_new_pictures_that_cannot_be_decoded_alike_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_new_images(source, ImageFormat(4, 4, "L"))
