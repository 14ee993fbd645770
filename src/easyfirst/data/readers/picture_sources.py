"""Finding what labels a source's pictures: tables that list them, or the folders that they lie in.

A `metadata.csv` is read as Hugging Face defines it: `file_name` is a path from that table's own folder. Its cells are
read as text, like any other table's. The `imagefolder` loader would turn the labels 007 and NA into 7.0 and None.
"""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from easyfirst.data.columns import (
    TEXT,
    find_column,
    holds_bytes,
    holds_text,
    matching_columns,
    origin,
    strings,
    with_origin,
)
from easyfirst.data.labels import label_key, label_names
from easyfirst.data.pixels import is_picture
from easyfirst.data.readers.class_folders import read_class_folders
from easyfirst.data.readers.files import local_copy
from easyfirst.data.readers.sources import is_hub_id, joined, read_splits, split_of
from easyfirst.data.readers.tables import read_table, reading_parquet, table_suffix
from easyfirst.digests import visible_names
from easyfirst.messages import InputError, say

METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
LISTING_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")  # A .txt or .json is seldom a table here.


@dataclass(frozen=True)
class PictureSource:
    tables: dict[str, pa.Table]  # One for each split
    root: Path  # The folder from which the tables' paths lead
    from_folders: bool = False  # The tables are our own, with the columns `image` and `label`.


def picture_column(table: pa.Table, image_column: str, setting: str = "data.image_column") -> str:
    """The column of pictures. Where there is no `image`, it is `file_name`, or else the only one that holds any."""
    if image_column == "image" and not matching_columns(table, "image"):
        named = list(zip(table.column_names, table.columns, strict=True))
        embedded = [name for name, column in named if holds_bytes(column)]
        found = matching_columns(table, "file_name") or embedded or [name for name, cells in named if _are_paths(cells)]
        if len(found) == 1:
            image_column = found[0]
    return find_column(table, image_column, f"Choose one with {setting}=NAME.")


def _are_paths(column: pa.ChunkedArray) -> bool:
    """Whether a column starts with the paths of pictures."""
    return holds_text(column) and any(map(is_picture, strings(column[:10])))


def open_source(
    path: str, scratch: Path, image_column: str, label_column: str, columns: Sequence[str] | None
) -> PictureSource:
    """The tables of a Hub id, a file or a folder. `columns` name the columns of tables that have no header."""
    if is_hub_id(path):  # An id stays a string: on Windows, a Path would turn its slash round.
        return PictureSource(read_splits(path, scratch, names=columns), scratch)
    root = local_copy(path, scratch)
    if root.is_file():
        if is_picture(root.name):
            raise InputError(f"{path} is one picture. Give data.path= a folder of them, or a table that lists them.")
        return PictureSource(read_splits(str(root), scratch, names=columns), root.parent)

    names = visible_names(root)
    pictures = [name for name in names if is_picture(name)]
    _refuse_undecodable(root, pictures)
    metadata = [root / name for name in names if posixpath.basename(name) in METADATA]
    in_folders = [name for name in pictures if "/" in name]
    if any(_has_pictures(_peek(file, columns), image_column) for file in metadata):
        tables = {}
        for split, files in _metadata_by_split(root, metadata).items():
            parts = [read_table(file, names=columns, scratch=scratch) for file in files]
            tables[split] = joined([_with_paths_from(root, part, image_column) for part in parts])
    elif pattern := _listing_pattern(root, names, in_folders, image_column, label_column, columns):
        found = read_splits(str(root), scratch, pattern, names=columns)
        tables = {split: _with_paths_from(root, table, image_column) for split, table in found.items()}
    else:
        if strays := sorted(set(names) - set(in_folders)):
            say(f"Skipping {len(strays):,} files that are not images in class folders, such as {strays[0]!r}.")
        tables = {split: with_origin(table, path) for split, table in read_class_folders(root, in_folders).items()}
        return PictureSource(tables, root, from_folders=True)

    listed = _listed_paths(tables, image_column)
    if listed and (unlisted := sorted(set(pictures) - {posixpath.normpath(name) for name in listed})):
        say(f"{len(unlisted):,} images in {path} are in no table, and are not read, such as {unlisted[0]}.")
    if listed and list(tables) == ["train"]:
        tables["train"] = _with_folders_splits(tables["train"], listed)
    return PictureSource(tables, root)


def _refuse_undecodable(root: Path, names: list[str]) -> None:
    for name in names:
        try:
            name.encode()
        except UnicodeEncodeError as error:
            raise InputError(f"In {root}, the name {name!a} is not in UTF-8. Rename the file.") from error


def _listing_pattern(
    root: Path,
    names: list[str],
    pictures: list[str],
    image_column: str,
    label_column: str,
    columns: Sequence[str] | None,
) -> str | None:
    """A pattern for the names of the tables that label the `pictures` in subfolders, or None if the folders do."""
    if not pictures:
        return "*"
    tables = {file: _peek(file, columns) for file in _possible_listings(root, names, pictures)}
    for file, table in tables.items():
        if table.num_columns > 1 and _has_pictures(table, image_column):
            return f"*{file.suffix}"
    for file, table in tables.items():
        if _may_label(table, label_column) and not _repeats_the_folders(table, label_column, pictures):
            raise InputError(
                f"Either {file} or the folders may label the images in {root}. To use the table, name its columns "
                f"with data.image_column=NAME and data.label_column=NAME: it has {', '.join(table.column_names[:30])}. "
                "To use the folders, move the table elsewhere."
            )
    return None


def _possible_listings(root: Path, names: list[str], pictures: list[str]) -> list[Path]:
    """The tables near the top of the folder, but for those that describe the one picture whose name they share."""
    stems = {posixpath.splitext(picture)[0] for picture in pictures}
    near_top = [name for name in names if name.count("/") <= 1 and posixpath.splitext(name)[0] not in stems]
    return [root / name for name in near_top if table_suffix(Path(name)) in LISTING_SUFFIXES]


def _peek(file: Path, columns: Sequence[str] | None) -> pa.Table:
    """A table. Of Parquet, which may hold every picture, only the columns' names are read."""
    if table_suffix(file) != ".parquet":
        return read_table(file, names=list(columns) if columns else None)
    with reading_parquet(file):
        return pq.read_schema(file).empty_table()


def _has_pictures(table: pa.Table, image_column: str) -> bool:
    return bool(matching_columns(table, image_column) or matching_columns(table, "file_name"))


def _may_label(table: pa.Table, label_column: str) -> bool:
    """Whether a table has the column that the user chose for labels, or a picture's name with something beside it."""
    if label_column != "label" and matching_columns(table, label_column):
        return True
    first_cells = [column[0].as_py() for column in table.columns] if len(table) else []
    return len(first_cells) > 1 and any(isinstance(cell, str) and is_picture(cell.strip()) for cell in first_cells)


def _repeats_the_folders(table: pa.Table, label_column: str, pictures: list[str]) -> bool:
    """Whether a table's labels are all names of folders, as in an export of difficulties."""
    found = matching_columns(table, label_column)
    if len(found) != 1 or not len(table):
        return False
    folders = pa.chunked_array([list({folder for picture in pictures for folder in picture.split("/")[:-1]})])
    return bool(label_key(label_names(table[found[0]])).isin(label_key(label_names(folders))).all())


def _metadata_by_split(root: Path, files: list[Path]) -> dict[str, list[Path]]:
    by_split: dict[str | None, list[Path]] = defaultdict(list)
    in_folder: dict[Path, Path] = {}
    for file in files:
        first = in_folder.setdefault(file.parent, file)
        if first != file:
            raise InputError(f"{file.parent} holds both {first.name} and {file.name}. Keep one.")
        by_split[split_of(file.parent.relative_to(root).as_posix())].append(file)
    if list(by_split) == [None]:
        return {"train": files}
    if None in by_split or "train" not in by_split:
        found = ", ".join(file.relative_to(root).as_posix() for file in files[:5])
        raise InputError(
            f"Cannot tell which split each table in {root} is for: {found}. Keep one in each split's folder, "
            "train among them, or name one with data.path=."
        )
    return {str(split): split_files for split, split_files in by_split.items()}


def _with_paths_from(root: Path, table: pa.Table, image_column: str) -> pa.Table:
    """A table's paths lead from its own folder. They are rewritten to lead from `root`, which that folder is in."""
    column = picture_column(table, image_column)
    if not holds_text(table[column]):
        return table
    folder = Path(origin(table)).parent.relative_to(root)
    paths = [(folder / name).as_posix() if name else None for name in strings(table[column])]
    return table.set_column(table.column_names.index(column), column, pa.array(paths, TEXT))


def _listed_paths(tables: dict[str, pa.Table], image_column: str) -> list[str]:
    """Empty if the tables hold the pictures themselves."""
    cells = [table[picture_column(table, image_column)] for table in tables.values()]
    return [name for column in cells if holds_text(column) for name in strings(column)]


def _with_folders_splits(table: pa.Table, paths: list[str]) -> pa.Table:
    """One table may list the pictures of train/ and of test/. Their folders then give it a split column."""
    splits = [split_of(posixpath.dirname(path)) for path in paths]
    if None in splits or "train" not in splits or matching_columns(table, "split"):
        return table
    return table.append_column("split", pa.array(splits, TEXT))
