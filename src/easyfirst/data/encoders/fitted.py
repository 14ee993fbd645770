"""Fitted encoders: what a trained model needs in order to read new texts exactly as it read its training rows."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from easyfirst.data.encoders.compact import OneHot, Ragged
from easyfirst.data.words import Words, ngrams_of, tokenize_columns
from easyfirst.messages import InputError
from easyfirst.store import Contents, Entry, Part

PADDING = 0
UNKNOWN = 1
FIRST_WORD = 2
MAX_LENGTH = 100_000

# Padding is wasteful when the widest row is wider than this, and also this many times as wide as the average row.
WASTEFUL_WIDTH = 256
WASTEFUL_RATIO = 16

FORMAT_2_MODULES = re.compile(r"^easyfirst\.data\.(fitted|ngrams|table_encoder):")  # As such a store names our classes


@dataclass(frozen=True)
class Encoder(ABC):
    """A fitted encoder. A subclass is a frozen dataclass whose fields are JSON values, NumPy arrays or Arrow arrays."""

    @abstractmethod
    def encode(self, texts: list[pa.ChunkedArray], /) -> np.ndarray | Ragged | OneHot:
        """The model's inputs for one column of texts, the two columns of sentence pairs, or a table's columns."""

    def contents(self) -> Contents:
        """What `open_encoder` reads. Every name starts with "encoder", so these can share an entry with others.

        Word vectors are not included: they are an argument of the model, and `Encoded` holds them.
        """
        settings = {}
        parts: dict[str, Part] = {}
        formats = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray):
                formats[field.name] = "numpy"
                parts[f"encoder_{field.name}"] = value
            elif isinstance(value, pa.Array):
                formats[field.name] = "arrow"
                parts[f"encoder_{field.name}"] = pa.table({field.name: value})
            else:
                settings[field.name] = value
        name = f"{type(self).__module__}:{type(self).__qualname__}"
        return {"encoder": {"class": name, "settings": settings, "arrays": formats}}, parts


def open_encoder(entry: Entry) -> Encoder | None:
    """The encoder whose `contents()` the entry holds, or None if it holds none."""
    saved = entry.meta.get("encoder")
    if saved is None:
        return None
    try:
        kind = resolve_name(FORMAT_2_MODULES.sub("easyfirst.data.encoders:", saved["class"]))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{entry.folder} needs the encoder {saved['class']}, which cannot be imported ({error}). "
            "Its module must be installed, or in this folder."
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, Encoder)):
        raise InputError(f"{entry.folder} names {saved['class']}, which is not an Encoder. Train this run again.")
    arrays = {}
    for name, form in saved["arrays"].items():
        part = f"encoder_{name}"
        arrays[name] = entry.array(part) if form == "numpy" else entry.table(part)[name].combine_chunks()
    return kind(**saved["settings"], **arrays)


@dataclass(frozen=True)
class WordEncoder(Encoder):
    """Numbers the `known` words from 2, in their order. 0 is padding, and 1 is any other word."""

    known: pa.Array

    @property
    def vocabulary(self) -> int:
        """How many different numbers it can give."""
        return FIRST_WORD + len(self.known)

    def encode(self, texts: list[pa.ChunkedArray]) -> np.ndarray | Ragged:
        return group_sentences(self.encode_words(tokenize_columns(texts)), len(texts))

    @abstractmethod
    def encode_words(self, words: Words) -> np.ndarray | Ragged:
        """One row of numbers for each row of `words`."""

    def _numbers(self, words: Words) -> np.ndarray:
        """The number of each of `words.ids`."""
        places = pc.index_in(words.vocabulary, self.known)
        numbers = pc.add(places, FIRST_WORD).fill_null(UNKNOWN).to_numpy()
        dtype = np.int16 if self.vocabulary <= 2**15 else np.int32
        return numbers.astype(dtype)[words.ids]


@dataclass(frozen=True)
class SequenceEncoder(WordEncoder):
    """Each text's first `length` words, in order."""

    length: int
    pad_left: bool = False

    def encode_words(self, words: Words) -> np.ndarray:
        numbers = self._numbers(words)
        padded = _padding(len(words.lengths), self.length, numbers.dtype)
        rows = words.rows
        places = np.arange(len(rows)) - words.offsets[rows]
        kept = places < self.length
        if self.pad_left:
            places += np.maximum(self.length - words.lengths, 0)[rows]
        padded[rows[kept], places[kept]] = numbers[kept]
        return padded


@dataclass(frozen=True)
class BagEncoder(WordEncoder):
    """Each text's distinct words, all of them. Rows are padded to at least `width`, unless they come as a Ragged."""

    width: int = 1

    def encode_words(self, words: Words) -> np.ndarray | Ragged:
        numbers = self._numbers(words)
        shape = len(words.lengths), self.vocabulary
        has_word = sparse.csr_array((np.ones(len(numbers), bool), numbers, words.offsets), shape, copy=True)
        has_word.sum_duplicates()  # It sorts each row's words, and keeps one of each.
        distinct = has_word.indices.astype(numbers.dtype)
        lengths = np.diff(has_word.indptr).astype(np.int64)

        widest = int(lengths.max(initial=0))
        if widest > WASTEFUL_WIDTH and widest > WASTEFUL_RATIO * lengths.mean():
            return Ragged(distinct, np.cumsum(lengths) - lengths, lengths)
        width = max(widest, self.width)
        padded = _padding(len(lengths), width, distinct.dtype)
        padded[np.arange(width) < lengths[:, None]] = distinct
        return padded


@dataclass(frozen=True)
class NgramEncoder(BagEncoder):
    """A `BagEncoder` whose known terms are n-grams. `pieces` are the lengths of the pieces, in letters."""

    pieces: Sequence[int] = ()

    def encode(self, texts: list[pa.ChunkedArray]) -> np.ndarray | Ragged:
        terms = ngrams_of(tokenize_columns(texts), texts, self.pieces)
        return group_sentences(self.encode_words(terms), len(texts))


@dataclass(frozen=True)
class PretrainedEncoder(Encoder):
    """A transformers tokenizer's first `length` ids, padded on the right with -1 to at least `width`.

    The tokenizer itself joins a pair's two sentences into one row.
    """

    path: str
    length: int
    width: int = 1

    def encode(self, texts: list[pa.ChunkedArray]) -> np.ndarray:
        columns = [column.fill_null("").to_pylist() for column in texts]
        rows = self.tokenizer(*columns, truncation=True, max_length=self.length)["input_ids"] if columns[0] else []
        widest = max(map(len, rows), default=0)
        inputs = np.full((len(rows), max(widest, self.width)), -1, np.int32)
        for padded, ids in zip(inputs, rows, strict=True):
            padded[: len(ids)] = ids
        return inputs

    @cached_property
    def tokenizer(self) -> Any:
        from easyfirst.models.pretrained import load

        return load("AutoTokenizer", self.path)


def group_sentences(inputs: np.ndarray | Ragged, sentences: int) -> np.ndarray | Ragged:
    """Turns all the rows' first sentences, followed by all their second ones, into [row, sentence, token]."""
    if sentences == 1:
        return inputs
    if isinstance(inputs, Ragged):
        starts = np.stack(np.split(inputs.starts, sentences), axis=1)
        lengths = np.stack(np.split(inputs.lengths, sentences), axis=1)
        return Ragged(inputs.values, starts, lengths)
    return np.stack(np.split(inputs, sentences), axis=1)


def _padding(rows: int, width: int, dtype: np.dtype) -> np.ndarray:
    """An array that holds only padding so far."""
    if width > MAX_LENGTH or 4 * rows * width > psutil.virtual_memory().total:
        raise InputError(
            f"{rows:,} rows of {width:,} tokens are too many: a row may have {MAX_LENGTH:,}, and all "
            "must fit in memory. Lower model.encoder.length (for a bag of words, model.encoder.size)."
        )
    return np.full((rows, width), PADDING, dtype)
