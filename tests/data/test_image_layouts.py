"""Which split and class each picture gets, and when a source is read again."""

import shutil
from functools import partial

import numpy as np
import pytest
from PIL import Image

from easyfirst.data.cache import read_source
from easyfirst.data.corpus import SPLITS, Corpus
from easyfirst.data.dataset import Data
from easyfirst.data.images import images
from easyfirst.messages import InputError
from easyfirst.store import Store


@pytest.fixture
def root(tmp_path):
    return tmp_path / "set [v2]"


def draw(root, names, first_shade=0):
    for shade, name in enumerate(names.split(), first_shade):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2), shade).save(root / name)


def read(path, **settings):
    corpus = images(str(path), path.parent, **settings)
    columns = (corpus.column(name) for name in ("split", "label", "file"))
    return [f"{SPLITS[split]} {corpus.classes[label]} {file}" for split, label, file in zip(*columns, strict=True)]


@pytest.mark.parametrize(
    "rows",
    [
        ["train a a/10.png", "train a a/2.png", "train a a/test_1.png", "train b b/1.png"],
        ["train a a/2023/1.png", "train a a/2024/may/1.png", "train b b/1.png", "train b b/2023/1.png"],
        ["train a a/train/1.png", "train b b/train/1.png", "test a a/test/1.png", "test b b/test/1.png"],
        ["train car car/train/1.png", "train train train/train/1.png", "test train train/test/1.png"],
        ["train car train/car/1.png", "train train train/train/1.png", "test train test/train/1.png"],
        ["train a Train/a/x/1.png", "train b Train/b/1.png", "validation b val/b/y/1.png"],
        ["train __bg__ __bg__/1.png", "train blood_test blood_test/1.png", "train train train/1.png"],
    ],
)
def test_folders_give_these_rows_in_this_order(root, rows):
    draw(root, " ".join(row.split()[2] for row in rows))
    assert read(root) == rows


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("train/2023/1.png train/2024/1.png car/2023/1.png", "may be the training split, or a class"),
        ("a/train/1.png a/test/1.png b/1.png", "named for a split"),
        ("north/train/a/1.png south/train/b/1.png", "named for a split"),
        ("train_1/a/1.png train_2/b/1.png test/a/1.png", "two folders for train"),
        ("train/a/1.png train/b/1.png val/images/1.png", "none of the training classes"),
        ("train/a/1.png train/b/1.png train/1.png", "not in a class's folder"),
        ("images/a/1.png images/b/1.png", "only in images"),
    ],
)
def test_folders_that_could_be_read_in_two_ways_are_refused(root, names, message):
    draw(root, names)
    with pytest.raises(InputError, match=message):
        read(root)


def test_test_pictures_without_classes_are_left_out(root, capsys):
    draw(root, "train/a/1.png train/b/1.png test/1.png")
    assert read(root) == ["train a train/a/1.png", "train b train/b/1.png"]
    assert "have no labels" in capsys.readouterr().out


@pytest.mark.parametrize("table", ["metadata.csv", "labels.csv"])
def test_a_table_outranks_the_folders_and_its_labels_stay_text(root, table, capsys):
    draw(root, "cam0/1.png cam0/2.png cam1/1.png cam1/2.png")
    (root / table).write_text("file_name,shade\ncam1/1.png,007\ncam0/2.png,7\ncam0/1.png,007\n")
    assert read(root, label_column="shade") == ["train 007 cam1/1.png", "train 7 cam0/2.png", "train 007 cam0/1.png"]
    assert "cam1/2.png" in capsys.readouterr().out  # It is in no table.
    with pytest.raises(InputError, match=r"data\.label_column"):
        read(root)


def test_a_table_with_other_columns_is_refused_unless_it_repeats_the_folders(root):
    draw(root, "a/1.png b/1.png")
    (root / "scores.csv").write_text("index,label,difficulty,file\n0,a,0.5,a/1.png\n")
    (root / "classes.csv").write_text("label,description\nx,unrelated\n")
    assert read(root) == ["train a a/1.png", "train b b/1.png"]
    (root / "scores.csv").write_text("path,label\na/1.png,dark\nb/1.png,light\n")
    with pytest.raises(InputError, match=r"Either .*scores\.csv or the folders"):
        read(root)


@pytest.mark.parametrize(
    "tables",
    [
        {"train/metadata.csv": "1.png,a\n2.png,b", "test/metadata.csv": "1.png,b\n2.png,a"},
        {"train/list.csv": "1.png,a\n2.png,b", "test/list.csv": "1.png,b\n2.png,a"},
        {"train.csv": "train/1.png,a\ntrain/2.png,b", "test.csv": "test/1.png,b\ntest/2.png,a"},
        {"metadata.csv": "test/1.png,b\ntrain/1.png,a\ntrain/2.png,b\ntest/2.png,a"},
    ],
)
def test_each_splits_pictures_are_found_from_its_table(root, tables):
    draw(root, "train/1.png train/2.png test/1.png test/2.png")
    for name, lines in tables.items():
        (root / name).write_text(f"file_name,label\n{lines}")
    assert read(root) == ["train a train/1.png", "train b train/2.png", "test b test/1.png", "test a test/2.png"]
    assert images(str(root), root.parent).images[:, 0, 0, 0].tolist() == [0, 1, 2, 3]


def test_a_table_takes_columns_a_split_column_and_groups(root):
    draw(root, " ".join(f"{row}.png" for row in range(100)))
    lines = [f"{row}.png,{'ab'[row // 5 % 2]},p{row // 5},{'test' if row < 20 else 'train'}" for row in range(100)]
    (root / "scans.csv").write_text("\n".join(lines))
    settings = {"columns": ["image", "label", "patient", "part"], "split_column": "part", "group_column": "patient"}
    data = Data.split(images(str(root / "scans.csv"), root.parent, **settings), validation=0.25, test=0.2)
    shades = data.corpus.images[:, 0, 0, 0]
    assert shades[data.test].tolist() == list(range(20)) and len(data.validation) == 20
    assert set(shades[data.train] // 5).isdisjoint(shades[data.validation] // 5)


def test_class_folders_have_no_group_column(pictures):
    with pytest.raises(InputError, match=r"metadata\.csv"):
        read(pictures, group_column="patient")


@pytest.mark.parametrize("source", ["splits", "splits/train.csv"])
def test_a_source_is_read_again_when_the_pictures_that_it_points_to_change(root, tmp_path, source):
    draw(root, "img/1.png img/2.png")
    (root / "splits").mkdir()
    (root / "splits/train.csv").write_text("image,label\n../img/1.png,a\n../img/2.png,b")
    store, reads = Store(tmp_path / "store"), []

    def decode(path, scratch):
        reads.append(path)
        return images(path, scratch)

    def shades(folder):
        path = str(folder / source)
        return Corpus.open(read_source(store, "same", path, partial(decode, path))).images[:, 0, 0, 0].tolist()

    assert shades(root) == shades(root) == [0, 1] and len(reads) == 1
    copy = shutil.copytree(root, tmp_path / "copy")
    draw(copy, "img/1.png", first_shade=50)
    assert shades(copy) == [50, 1]  # The table is the same, and the first folder's pictures are unchanged.
    draw(root, "img/2.png", first_shade=9)
    assert shades(root) == shades(root) == [0, 9] and len(reads) == 3
    (root / "img/2.png").unlink()
    with pytest.raises(InputError, match=r"2\.png"):
        shades(root)


def test_a_zip_with_a_table_is_read_once(root, tmp_path):
    draw(root, "1.png 2.png")
    (root / "metadata.csv").write_text("file_name,label\n1.png,a\n2.png,b")
    archive, store = shutil.make_archive(tmp_path / "set", "zip", root), Store(tmp_path / "store")
    first = read_source(store, "key", archive, partial(images, archive))
    assert read_source(store, "key", archive, pytest.fail).key == first.key
    np.testing.assert_array_equal(first.array("images")[:, 0, 0, 0], [0, 1])
