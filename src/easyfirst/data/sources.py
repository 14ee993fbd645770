"""Reading a source, local or on the Hub, as one Arrow table a split."""

import re
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import pyarrow as pa

from easyfirst.data.dataset import SPLITS
from easyfirst.data.files import from_hub, is_url, local_copy
from easyfirst.data.tables import SUFFIXES, read_table, table_suffix
from easyfirst.digests import visible_names
from easyfirst.messages import InputError, say

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev", "trial"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def split_of(name: str) -> str | None:
    """The last split that a file's or a folder's name mentions, as in seg_train or snli_1.0_dev.jsonl."""
    return next((SPLIT_NAMES[word] for word in re.findall("[a-z]+", name.lower())[::-1] if word in SPLIT_NAMES), None)


def read_splits(path: str, scratch: Path, members: str = "*", **options: Any) -> dict[str, pa.Table]:
    """A table file, a folder of them named for their splits, or a Hub id. `options` are `read_table`'s."""
    if is_hub_id(path):
        splits = _read_hub(path)
    else:
        local = local_copy(path, scratch, members)
        files = files_by_split(local, members) if local.is_dir() else {"train": [local]}
        splits = {split: _read_files(names, scratch, options) for split, names in files.items()}
    return {split: splits[split] for split in SPLITS if split in splits}


def files_by_split(folder: Path, members: str = "*") -> dict[str, list[Path]]:
    """Group a folder's tables by the split that their names, or their folders' names, mention."""
    files = [folder / name for name in visible_names(folder)]
    tables = [file for file in files if table_suffix(file) in SUFFIXES and file.match(members)]
    splits: dict[str, list[Path]] = defaultdict(list)
    unused: list[Path] = []
    for file in tables:
        split = split_of(file.relative_to(folder).as_posix())
        (splits[split] if split else unused).append(file)
    if "train" not in splits:
        if len(tables) == 1:
            return {"train": tables}
        found = ", ".join(file.name for file in tables[:5]) or "no table and no class folders of images"
        raise InputError(f"Cannot find the training rows in {folder}, which holds {found}. Name a file, or one train.*")
    for split, files in splits.items():  # Shards differ only in their numbers. Other files may be copies.
        names = ", ".join(str(file.relative_to(folder)) for file in files[:5])
        if len({(file.parent, re.sub(r"-[0-9a-f]{16}|\d", "#", file.name)) for file in files}) > 1:
            raise InputError(
                f"{folder} holds several files for {split}: {names}. Keep one, or name a file or a subfolder."
            )
        if len(files) > 1:
            say(f"Joining {len(files)} files as the {split} rows: {names}.")
    if unused:
        say(f"Not read, since their names mention no split: {', '.join(file.name for file in unused[:5])}.")
    return splits


def _read_files(files: list[Path], scratch: Path, options: dict[str, Any]) -> pa.Table:
    if table_suffix(files[0]) != ".parquet":
        return pa.concat_tables([read_table(file, **options) for file in files], promote_options="permissive")
    import datasets  # It takes a second, which a warm start does not pay.

    datasets.disable_progress_bars()
    folder = Path(tempfile.mkdtemp(dir=scratch))
    links = [folder / f"{number}.parquet" for number in range(len(files))]
    for link, file in zip(links, files, strict=True):  # `datasets` would read brackets in a user's path as a pattern.
        link.symlink_to(file.resolve())
    try:  # Memory-mapped, so that any size fits.
        return datasets.Dataset.from_parquet(list(map(str, links)), cache_dir=str(folder)).data.table
    except (ValueError, datasets.exceptions.DatasetsError) as error:
        raise InputError(f"Cannot read {files[0]} as Parquet: {error.__cause__ or error}") from error


def is_hub_id(path: str) -> bool:
    """owner/name, unless it looks like a mistyped local path, which must not be sent anywhere."""
    local = Path(path)
    named = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path) and not is_url(path)
    return bool(named) and not local.parent.exists() and table_suffix(local) not in {*SUFFIXES, ".zip"}


def _read_hub(name: str) -> dict[str, pa.Table]:
    import datasets

    with from_hub(name, "dataset"):
        loaded = datasets.load_dataset(name)
    splits = {SPLIT_NAMES[split]: rows.data.table for split, rows in loaded.items() if split in SPLIT_NAMES}
    if "train" not in splits:
        raise InputError(f"{name} has no train split, only {', '.join(loaded)}. Save one, and give data.path=FILE.")
    return splits
