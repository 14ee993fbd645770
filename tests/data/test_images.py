import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import PureWindowsPath

import datasets
import numpy as np
import pytest
from PIL import Image

from easyfirst.data.images import images
from easyfirst.data.readers.files import local_copy
from easyfirst.messages import InputError

PIXELS = np.arange(4 * 6 * 5, dtype=np.uint8).reshape(4, 6, 5)


def hub_rows():
    features = datasets.Features({"Image": datasets.Image(), "label": datasets.ClassLabel(names=["zebra", "ant"])})
    return datasets.Dataset.from_dict({"Image": list(map(Image.fromarray, PIXELS)), "label": [1, 0, 0, 1]}, features)


def test_parquet_keeps_pixels_order_and_class_names(tmp_path):
    for split in ("test", "train"):
        hub_rows().to_parquet(tmp_path / f"{split}-00000-of-00001.parquet")
    (folder := tmp_path / "set [v2]").mkdir()
    for file in tmp_path.glob("*.parquet"):
        shutil.move(file, folder)
    corpus = images(str(folder), tmp_path)
    assert corpus.classes == ["zebra", "ant"] and corpus.column("label").tolist() == [1, 0, 0, 1] * 2
    assert corpus.column("split").tolist() == [0] * 4 + [2] * 4 and corpus.column("index").tolist() == [0, 1, 2, 3] * 2
    np.testing.assert_array_equal(corpus.images[:4, ..., 0], PIXELS)
    assert isinstance(corpus.images, np.memmap)


def test_a_hub_id_goes_through_datasets_with_its_slash_as_it_is(tmp_path, monkeypatch):
    for module in ("images", "readers.picture_sources"):
        monkeypatch.setattr(f"easyfirst.data.{module}.Path", PureWindowsPath)
    monkeypatch.setattr(datasets, "load_dataset", {"some/set": {"train": hub_rows(), "extra": None}}.__getitem__)
    np.testing.assert_array_equal(images("some/set", tmp_path).images[..., 0], PIXELS)


@pytest.mark.parametrize(
    ("data", "columns"),
    [("cifar10", "img label"), ("cifar100", "img fine_label"), ("fmnist", "image label"), ("kmnist", "image label")],
)
def test_a_default_source_is_read_as_data_files_with_no_loading_script(config, tmp_path, monkeypatch, data, columns):
    rows, load = hub_rows(), datasets.load_dataset
    for split in ("train", "test"):
        renamed = rows.rename_columns(dict(zip(["Image", "label"], columns.split(), strict=True)))
        renamed.to_parquet(tmp_path / f"repo/data/{split}-00000-of-00001.parquet")
    monkeypatch.setattr(datasets, "load_dataset", lambda _: load(str(tmp_path / "repo"), cache_dir=tmp_path / "cache"))
    node = config(f"data={data}").data
    assert len(images(node.path, tmp_path, node.image_column, node.label_column).images) == 2 * len(rows)


def test_an_unreachable_hub_says_how_to_use_a_local_copy(tmp_path, monkeypatch):
    def refuse(name, **_):
        raise ConnectionError("no route")

    monkeypatch.setattr(datasets, "load_dataset", refuse)
    with pytest.raises(InputError, match=r"no route.*data\.path=LOCAL_COPY"):
        images("some/set", tmp_path)


@pytest.mark.parametrize("path", ["pictures/typo", "typo", "private/file.parquet", "/no/where"])
def test_a_mistyped_path_is_not_sent_to_the_hub(pictures, tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="There is no file or folder"):
        images(path, tmp_path)


def test_a_url_is_downloaded_and_a_dead_one_is_named(pictures, tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=pictures)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/dark"
        assert local_copy(f"{url}/00.png", tmp_path).read_bytes() == (pictures / "dark/00.png").read_bytes()
        with pytest.raises(InputError, match=r"404.*LOCAL_COPY"):
            local_copy(f"{url}/none.png", tmp_path)
        server.shutdown()


def test_a_messy_folder_gives_the_pictures_that_a_viewer_shows(pictures, tmp_path):
    odd = pictures / "train"  # A class, here, and not a split
    odd.mkdir()
    Image.new("L", (30, 20), 77).save(odd / "a.JPG")
    Image.new("RGBA", (3, 9), (0, 0, 0, 0)).save(odd / "b.PNG")
    Image.fromarray(np.tile([1606, 4095], (8, 4)).astype(np.uint16)).save(odd / "c.png")
    for stray in ".DS_Store", "train/Thumbs.db", "train/._a.JPG", "notes.txt":
        (pictures / stray).write_bytes(b"junk")
    corpus = images(str(pictures), tmp_path)
    assert corpus.classes == ["dark", "light", "train"] and corpus.images.shape == (63, 8, 8, 3)
    assert [np.unique(image).tolist() for image in corpus.images[-3:]] == [[77], [255], [0, 255]]


@pytest.mark.parametrize("names", [("Train", "val", "test"), ("training_set/training_set", "seg_valid", "test_set")])
def test_split_folders_are_kept(pictures, tmp_path, names):
    for split in names:
        shutil.copytree(pictures, tmp_path / "set" / split)
    corpus = images(shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set"), tmp_path, size=[4, 6])
    assert corpus.classes == ["dark", "light"] and "120 of its validation and test rows repeat" in corpus.overview()
    assert np.bincount(corpus.column("split")).tolist() == [60] * 3 and corpus.images.shape[1:] == (4, 6, 3)


def test_an_unreadable_image_is_named(pictures, tmp_path):
    (pictures / "light/07.png").write_bytes((pictures / "light/07.png").read_bytes()[:90])
    with pytest.raises(InputError, match=r"light/07\.png"):
        images(str(pictures), tmp_path)


def test_large_images_keep_their_order_and_a_broken_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("easyfirst.data.pixels.QUEUED", 16)
    for shade in range(40):
        (folder := tmp_path / "photos" / str(shade // 20)).mkdir(parents=True, exist_ok=True)
        Image.new("L", (150, 400 - 5 * shade), shade).save(folder / f"{shade:02}.png")
    assert images(str(folder.parent), tmp_path).images.mean((1, 2, 3)).tolist() == list(range(40))
    (folder / "30.png").write_bytes((folder / "30.png").read_bytes()[:60])
    with pytest.raises(InputError, match=r"1/30\.png \(train row 30\)"):
        images(str(folder.parent), tmp_path)
