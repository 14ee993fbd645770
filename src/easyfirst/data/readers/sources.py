"""Reading a source, local or on the Hub, as one Arrow table a split."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.columns import UNNAMED, examples, holds_text, is_plain, origin, strings, with_origin
from easyfirst.data.corpus import SPLITS
from easyfirst.data.readers.delimited import UCI_SUFFIXES
from easyfirst.data.readers.files import getting, is_url, local_copy
from easyfirst.data.readers.tables import SUFFIXES, WORKBOOKS, read_table, table_suffix
from easyfirst.digests import visible_names
from easyfirst.messages import InputError, say

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev", "trial"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
HELD_OUT = {"eval", "evaluation", "heldout", "holdout"}  # People use these for test rows and for validation rows.
FOLD = re.compile(r"(?i)fold(?!er)|(?<![a-z])cv[ _-]?\d")
VERSION = re.compile(r"(?i)(?<![a-z])(seed|v|version)[ _-]?\d")
NO_TABLE = re.compile(r"(?i)~\$|(readme|licen[cs]e)\.txt")  # Excel's lock files start with ~$.
ORIGINALS = WORKBOOKS | UCI_SUFFIXES  # A CSV beside one is often its copy, so they give only the splits that are left.
SHARD = re.compile(r"\d-of-\d")
OVERLAP = 0.25  # Files that share more of their rows than this are no shards of one table.


def split_of(name: str) -> str | None:
    """The last split that a file's or a folder's name mentions, as in seg_train or snli_1.0_dev.jsonl."""
    mentioned = [SPLIT_NAMES[word] for word in re.findall("[a-z]+", name.lower()) if word in SPLIT_NAMES]
    return mentioned[-1] if mentioned else None


def read_splits(
    path: str, scratch: Path, members: str = "*", only: Sequence[str] | None = None, **options: Any
) -> dict[str, pa.Table]:
    """A table for each split of a source, in the order of SPLITS.

    Args:
        path: A table's file, a folder of them named for their splits, a zip or URL of either, or a Hub id.
        scratch: A folder for downloads and unpacked files.
        members: A pattern for the names of the files to read.
        only: The splits to use besides train. By default, all of them.
        options: Those of `read_table`.
    """
    if only and not set(only) <= set(SPLITS):
        raise InputError(f"data.splits={only} must list some of {', '.join(SPLITS)}, such as data.splits=[train].")
    wanted = [split for split in SPLITS if split == "train" or not only or split in only]
    if is_hub_id(path):
        if options.get("names"):
            raise InputError(f"{path} names its own columns. Remove data.columns, which is for CSV with no header.")
        tables = _read_hub(path)
        return {split: tables[split] for split in wanted if split in tables}
    local = local_copy(path, scratch, members)
    files = files_by_split(local, members) if local.is_dir() else {"train": [local]}
    tables = {}
    for split in wanted:
        if split in files:
            tables[split] = joined([read_table(file, scratch=scratch, **options) for file in files[split]])
    return tables


def files_by_split(folder: Path, members: str = "*") -> dict[str, list[Path]]:
    """Group a folder's tables by the split that their names, or their folders' names, mention."""
    names = [Path(name) for name in visible_names(folder) if Path(name).match(members)]
    names = [name for name in names if table_suffix(name) in SUFFIXES | ORIGINALS and not NO_TABLE.match(name.name)]
    outer = _without_inner_copies(names)
    originals = _by_split([name for name in outer if table_suffix(name) in ORIGINALS])
    found = originals | _by_split([name for name in outer if table_suffix(name) in SUFFIXES])
    unnamed = found.pop(None, [])
    splits = {str(split): files for split, files in found.items()}
    if "train" not in splits:
        splits["train"] = [name for name in originals.get(None, []) if name.suffix == ".data"] if splits else unnamed
    if not splits["train"] or (len(_patterns(splits["train"])) > 1 and "train" not in found):
        held = ", ".join(name.name for name in names[:5]) or "no table and no class folders of images"
        raise InputError(f"Cannot find the training rows in {folder}, which holds {held}. Name a file, or one train.*")

    held_out = [name for name in unnamed if _is_held_out_from(name, splits["train"][0])]
    free = [split for split in ("test", "validation") if split not in splits]
    if held_out and free:
        splits[free[0]] = held_out
        say(f"{held_out[0]} gives the {free[0]} rows.")
    for split, files in splits.items():
        if len(files) > 1:
            files.sort(key=lambda file: len(file.name))  # So that part 10 follows part 9
            _check_shards(folder, split, files, is_whole=not found)
    used = {name for files in splits.values() for name in files}
    if unused := [name.as_posix() for name in names if name not in used]:
        say(f"Not read, since they name no split, or one that another file gives: {', '.join(unused[:5])}.")
    return {split: [folder / name for name in files] for split, files in splits.items()}


def _by_split(names: list[Path]) -> dict[str | None, list[Path]]:
    splits = defaultdict(list)
    for name in names:
        splits[split_of(name.as_posix())].append(name)
    return dict(splits)


def _without_inner_copies(names: list[Path]) -> list[Path]:
    """Beside a training file, a subfolder with its own is another form of the data, as GLUE's original/ is."""
    training = [name for name in names if split_of(name.as_posix()) == "train"]
    if all(len(name.parts) > 1 for name in training):
        return names
    copies = {name.parts[0] for name in training if len(name.parts) > 1 and not split_of(name.parts[0])}
    return [name for name in names if name.parts[0] not in copies]


def _is_held_out_from(name: Path, training: Path) -> bool:
    """Whether the name is the training file's, but for a word such as eval. So eval_results.json is not."""
    words, trainings_words = (set(re.findall("[a-z]+", path.as_posix().lower())) for path in (name, training))
    return bool(words & HELD_OUT) and words - HELD_OUT == trainings_words - set(SPLIT_NAMES)


def _patterns(names: list[Path]) -> set[tuple[Path, str]]:
    """Shards have one pattern: they lie in one folder, and differ only in their numbers."""
    return {(name.parent, re.sub(r"-[0-9a-f]{16}|\d+", "#", name.name)) for name in names}


def _check_shards(folder: Path, split: str, files: list[Path], is_whole: bool) -> None:
    """Refuse copies, versions, and the folds of a split. The folds of a whole data set are its parts."""
    names = ", ".join(file.as_posix() for file in files[:5])
    if len(_patterns(files)) > 1:
        raise InputError(f"{folder} holds several files for {split}: {names}. Keep one, or name a file or a subfolder.")
    name = files[0].name
    if not SHARD.search(name) and (VERSION.search(name) or (FOLD.search(name) and not is_whole)):
        raise InputError(
            f"{folder} holds several folds or versions for {split}: {names}. Joined, they would put test rows among "
            "the training rows. Give data.path= a folder with the files of only one."
        )
    say(f"Joining {len(files)} files as the {split} rows: {names}.")


def joined(shards: list[pa.Table]) -> pa.Table:
    """The parts of one table, end to end."""
    first, *others = shards
    if not others:
        return first
    for shard in others:
        if sorted(shard.column_names) != sorted(first.column_names):
            raise InputError(
                f"{origin(first)} has the columns {examples(first.column_names, 30)}, but {origin(shard)} has "
                f"{examples(shard.column_names, 30)}. Give every file the same header."
            )
    shards = _with_text_throughout(shards)
    try:
        whole = pa.concat_tables(shards, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"Cannot join {origin(first)} to the files after it ({error}). Save them as one.") from error
    if not SHARD.search(Path(origin(first)).name):
        _refuse_overlap(shards)
    return with_origin(whole, f"{origin(first)} and the files joined to it")


def _with_text_throughout(shards: list[pa.Table]) -> list[pa.Table]:
    """A column may hold only numbers in one file, and a word among them in another. It is then text in all."""
    columns = [(name, shard.column(place)) for shard in shards for place, name in enumerate(shard.column_names)]
    texts = {name: column.type for name, column in columns if holds_text(column)}

    def as_text(field: pa.Field) -> pa.Field:
        is_number = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        return field.with_type(texts[field.name]) if is_number and field.name in texts else field

    return [shard.cast(pa.schema(map(as_text, shard.schema), shard.schema.metadata)) for shard in shards]


def _refuse_overlap(shards: list[pa.Table]) -> None:
    """Folds, or subsets of several sizes, are numbered as shards are, but hold the same rows."""
    first = shards[0]
    if not all(is_plain(column) for column in first.columns):
        return  # Pictures may not fit in memory. Their repeats are found once they are decoded.
    # Folds may hold the same rows, and differ only in the split that they give to each.
    columns = [name for name in first.column_names if name not in UNNAMED and not _names_splits(first, name)]
    seen = np.empty(0, np.uint64)
    for shard in shards:
        frame = shard.select(columns).to_pandas(ignore_metadata=True)
        rows = pd.util.hash_pandas_object(frame, index=False).unique()
        shared = pd.Index(rows).isin(seen).sum()
        if shared > OVERLAP * min(len(rows), len(seen)):
            raise InputError(
                f"{origin(shard)} repeats {shared:,} rows of the files before it, so these seem to be folds or "
                "versions, and not parts of one table. Keep one, or if they are parts, save them as one file."
            )
        seen = np.concatenate([seen, rows])


def _names_splits(table: pa.Table, name: str) -> bool:
    return bool(strings(table.column(table.column_names.index(name))[:100]).str.casefold().isin(SPLIT_NAMES).all())


def is_hub_id(path: str) -> bool:
    """owner/name, unless it looks like a mistyped local path, which must not be sent anywhere."""
    local = Path(path)
    named = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path) and not is_url(path)
    return bool(named) and not local.parent.exists() and table_suffix(local) not in {*SUFFIXES, *WORKBOOKS, ".zip"}


def _read_hub(name: str) -> dict[str, pa.Table]:
    import datasets  # It takes a second, which a warm start does not pay.

    with getting(f"{name} from the Hugging Face Hub", "data.path"):
        loaded = datasets.load_dataset(name)
    tables = {
        SPLIT_NAMES[split]: with_origin(rows.data.table, name) for split, rows in loaded.items() if split in SPLIT_NAMES
    }
    if "train" not in tables:
        raise InputError(f"{name} has no train split, only {', '.join(loaded)}. Save one, and give data.path=FILE.")
    if unused := [split for split in loaded if split not in SPLIT_NAMES]:
        say(f"These splits of {name} are not read: {', '.join(unused)}.")
    return tables
