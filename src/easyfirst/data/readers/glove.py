"""GloVe vectors, from Stanford's copy on the Hub or from a local file of any width."""

import io
from pathlib import Path

import numpy as np
import pyarrow as pa

from easyfirst.data.readers.files import hub_file, local_copy
from easyfirst.messages import InputError, say

REPOSITORY, SETTING = "stanfordnlp/glove", "glove.path"


def read_glove(path: str | None, release: str, wanted: pa.Array, scratch: Path) -> tuple[pa.Array, np.ndarray]:
    """The `wanted` words that have a vector, and their vectors. `release`, as in 6B.100d, picks a file from a zip."""
    member = f"glove.{release}.txt"
    file = local_copy(path or _download(release), scratch, member, SETTING)
    file = file / member if file.is_dir() else file
    words, vectors = set(wanted.to_pylist()), {}
    try:
        with io.TextIOWrapper(pa.input_stream(str(file)), encoding="utf-8-sig", newline="\n") as lines:
            for line in lines:
                word, _, numbers = line.partition(" ")
                # A few of the largest release's words hold spaces; fastText's files begin with their size.
                if word in words and word not in vectors and _is_vector(values := numbers.split()):
                    vectors[word] = np.array(values, np.float32)
        table = np.stack(list(vectors.values()))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot get vectors for these texts from {file} ({error}). "
            f"{SETTING} needs lines of a word and its numbers, with spaces between."
        ) from error
    say(f"GloVe has {table.shape[1]} numbers for each of {len(table):,} of the {len(words):,} words.")
    return pa.array(list(vectors), wanted.type), table


def _is_vector(values: list[str]) -> bool:
    return len(values) > 1 and values[0][-1].isdigit()


def _download(release: str) -> str:
    archive = "glove.6B.zip" if release.startswith("6B") else f"glove.{release}.zip"
    return str(hub_file(REPOSITORY, "model", archive, SETTING))
