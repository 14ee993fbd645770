"""Splits and labels from the names of the folders that pictures lie in.

Three layouts are read: CLASS/picture, SPLIT/CLASS/picture and CLASS/SPLIT/picture. In the first two, a class's
folder may have folders of its own. Whatever could be read in two ways is refused.

The `imagefolder` loader of `datasets` is not used, because it misreads such folders without an error. It takes the
innermost folder for the class, and one picture called test_1.png makes it drop all the others.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from easyfirst.data.corpus import SPLITS
from easyfirst.data.readers.sources import SPLIT_NAMES, split_of
from easyfirst.messages import InputError, say

Folder = tuple[str, ...]  # The names of the folders from the root down to a picture
Roles = dict[Folder, tuple[str, str]]  # The split and the class of each folder that is read

LAYOUTS = (
    "Arrange them as CLASS/picture or SPLIT/CLASS/picture, or list them in a metadata.csv with file_name and label."
)


def read_class_folders(root: Path, pictures: Sequence[str]) -> dict[str, pa.Table]:
    """A table of `image` and `label` for each split. `pictures` are paths from `root`, each within some folder."""
    folders = [tuple(picture.split("/")[:-1]) for picture in pictures]
    roles = _roles(root, sorted(set(folders)))
    rows = defaultdict(list)
    for picture, folder in zip(pictures, folders, strict=True):
        if folder in roles:
            split, label = roles[folder]
            rows[split].append({"image": picture, "label": label})
    return {split: pa.Table.from_pylist(rows[split]) for split in SPLITS if split in rows}


def _roles(root: Path, folders: list[Folder]) -> Roles:
    tops = sorted({folder[0] for folder in folders})
    only_splits_on_top = all(split_of(top) for top in tops)
    if not only_splits_on_top and all(len(folder) == 2 and split_of(folder[1]) for folder in folders):
        return _splits_in_classes(root, folders)
    # "train" may also be a class, beside "car" and "bus". It is a split when it has folders of its own.
    if any(split_of(folder[0]) == "train" and len(folder) > 1 for folder in folders):
        return _classes_in_splits(root, folders, tops)
    if len(tops) == 1 or only_splits_on_top:
        raise InputError(
            f"{root} has images only in {', '.join(tops)}. Give data.path= the folder that holds one folder "
            "for each class, or train/CLASS/ and test/CLASS/; or a table of image paths and labels."
        )
    _check_inner_folders(root, folders, class_level=0)
    return {folder: ("train", folder[0]) for folder in folders}


def _splits_in_classes(root: Path, folders: list[Folder]) -> Roles:
    roles = {folder: (str(split_of(folder[1])), folder[0]) for folder in folders}
    if not any(split == "train" for split, _ in roles.values()):
        raise InputError(f"The classes in {root} have split folders, but none for training. {LAYOUTS}")
    for label in {folder[0] for folder in folders}:
        _refuse_rivals(root / label, [folder[1] for folder in folders if folder[0] == label])
    return roles


def _classes_in_splits(root: Path, folders: list[Folder], tops: list[str]) -> Roles:
    split_tops = [top for top in tops if split_of(top)]
    other_tops = [top for top in tops if not split_of(top)]
    _refuse_rivals(root, split_tops)
    if other_tops and len(split_tops) == 1:
        raise InputError(
            f"In {root}, {split_tops[0]} may be the training split, or a class like {other_tops[0]}. If it is the "
            f"split, give data.path={root / split_tops[0]}. If it is a class, leave no folders inside it."
        )
    if other_tops:
        say(f"Not read, since their names mention no split: {', '.join(other_tops[:5])}.")
    roles: Roles = {}
    for top in split_tops:
        roles |= _classes_in_split(root, [folder for folder in folders if folder[0] == top])

    trained = {label.casefold() for split, label in roles.values() if split == "train"}
    for top in split_tops:
        labels = sorted({label for folder, (_, label) in roles.items() if folder[0] == top})
        if labels and trained.isdisjoint(label.casefold() for label in labels):
            raise InputError(
                f"The folders in {root / top}, such as {labels[0]}, are none of the training classes. Sort its "
                "images into the classes' folders, or move it elsewhere."
            )
    return roles


def _classes_in_split(root: Path, folders: list[Folder]) -> Roles:
    top = folders[0][0]
    split = str(split_of(top))
    unzipped_twice = all(folder[:2] == (top, top) for folder in folders)  # As in train/train/CLASS
    class_level = 2 if unzipped_twice else 1
    loose = [folder for folder in folders if len(folder) <= class_level]
    if loose == folders and split != "train":
        say(f"The images in {root / top} are in no class's folder, so they have no labels and are not read.")
        return {}
    if loose:
        raise InputError(
            f"{root.joinpath(*loose[0])} holds images that are not in a class's folder. Move them to a folder "
            "CLASS inside it, or elsewhere."
        )
    _check_inner_folders(root, folders, class_level)
    return {folder: (split, folder[class_level]) for folder in folders}


def _check_inner_folders(root: Path, folders: list[Folder], class_level: int) -> None:
    """Folders inside a class's folder are only more of its pictures, unless they are named for splits."""
    nested = [folder for folder in folders if len(folder) > class_level + 1]
    for folder in nested:
        if any(name.casefold() in SPLIT_NAMES for name in folder[class_level + 1 :]):
            raise InputError(
                f"{root.joinpath(*folder)} is named for a split, but the other folders do not show which level "
                f"holds the splits and which the classes. {LAYOUTS}"
            )
    if nested:
        example = nested[0]
        say(f"The images in {'/'.join(example)} take their class from the outer folder, {example[class_level]}.")


def _refuse_rivals(parent: Path, names: Iterable[str]) -> None:
    """Two folders for one split may be folds or copies, which would leak if they were joined."""
    seen: dict[str | None, str] = {}
    for name in names:
        split = split_of(name)
        if split in seen:
            raise InputError(f"{parent} has two folders for {split}: {seen[split]} and {name}. Keep one, or join them.")
        seen[split] = name
