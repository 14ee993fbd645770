"""Encoders turn every row's text into the numbers that a model reads. Only training rows choose the vocabulary."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from easyfirst.data.glove import read_glove
from easyfirst.data.words import Words
from easyfirst.messages import InputError

PADDING, UNKNOWN = 0, 1
MAX_LENGTH = 100_000


@dataclass(frozen=True)
class Encoded:
    inputs: np.ndarray  # [row, token]
    vocabulary: int
    vectors: np.ndarray | None = None  # [vocabulary, width]


def sequence(words: Words, train: np.ndarray, size: int, length: int) -> Encoded:
    """The first `length` words, numbered from 2 by frequency. 0 pads on the right, and 1 is any other word."""
    known = _commonest(words, train, size)
    return Encoded(_padded(_renumbered(words, known), length), len(known) + 2)


def bag(words: Words, train: np.ndarray, size: int) -> Encoded:
    """Each row's distinct words, numbered as in `sequence`: a binary bag of words, kept compact."""
    known = _commonest(words, train, size)
    cells = np.unique(words.rows.astype(np.int64) * size + _renumbered(words, known).ids)
    distinct = Words(cells % size, np.searchsorted(cells, np.arange(len(words.offsets)) * size), words.vocabulary)
    return Encoded(_padded(distinct, max(1, distinct.lengths.max())), len(known) + 2)


def glove(
    words: Words,
    train: np.ndarray,
    scratch: Path,
    path: str | None,
    release: str,
    size: int | None,
    length: int,
    pad_left: bool = False,
) -> Encoded:
    """`sequence`, with each word's GloVe vector; zeros where there is none.

    With no `size`, the vocabulary is GloVe's own: the vectors are frozen, so nothing is learnt from other rows.
    """
    found, vectors = read_glove(path, release, words.vocabulary, scratch)
    line = pc.index_in(words.vocabulary, found).fill_null(-1).to_numpy()
    known = np.flatnonzero(line >= 0) if size is None else _commonest(words, train, size)
    table = np.zeros((len(known) + 2, vectors.shape[1]), np.float32)
    table[2:] = np.where(line[known, None] >= 0, vectors[line[known]], 0)
    return Encoded(_padded(_renumbered(words, known), length, pad_left), len(table), table)


def pretrained(texts: list[pa.ChunkedArray], path: str, length: int) -> Encoded:
    """A transformers tokenizer's ids, padded on the right with -1."""
    from easyfirst.models.pretrained import load

    tokenizer = load("AutoTokenizer", path)
    rows = tokenizer(*(column.to_pylist() for column in texts), truncation=True, max_length=length)["input_ids"]
    inputs = np.full((len(rows), max(map(len, rows))), -1, np.int32)
    for padded, ids in zip(inputs, rows, strict=True):
        padded[: len(ids)] = ids
    return Encoded(inputs, len(tokenizer))


def _commonest(words: Words, train: np.ndarray, size: int) -> np.ndarray:
    """The training rows' `size - 2` commonest words. Ties go by the alphabet, not by any other row's words."""
    if size < 3:
        raise InputError(f"model.encoder.size={size} leaves room for no word. Use 3 or more.")
    counts = np.bincount(words.take(train).ids, minlength=len(words.vocabulary))
    if not counts.any():
        raise InputError("The training rows hold no words. Check that data.text_column names the texts.")
    order = np.lexsort((pc.rank(words.vocabulary).to_numpy(), -counts))
    return order[: min(size - 2, np.count_nonzero(counts))]


def _renumbered(words: Words, known: np.ndarray) -> Words:
    numbers = np.full(len(words.vocabulary), UNKNOWN, np.int32)
    numbers[known] = np.arange(len(known)) + 2
    return Words(numbers[words.ids], words.offsets, words.vocabulary)


def _padded(words: Words, length: int, left: bool = False) -> np.ndarray:
    if length > MAX_LENGTH or 4 * length * len(words.lengths) > psutil.virtual_memory().total:
        raise InputError(
            f"{len(words.lengths):,} rows of {length:,} tokens are too many: a row may have {MAX_LENGTH:,}, and all "
            "must fit in memory. Lower model.encoder.length (for a bag of words, model.encoder.size)."
        )
    rows = words.rows
    place = np.arange(len(rows)) - words.offsets[rows]
    kept = place < length
    if left:
        place += np.maximum(length - words.lengths, 0)[rows]
    padded = np.full((len(words.lengths), length), PADDING, np.int16 if words.ids.max() < 2**15 else np.int32)
    padded[rows[kept], place[kept]] = words.ids[kept]
    return padded
