"""Encoders turn every row's text or cells into what a model reads. They are fitted to the training rows alone.

A model's config names one of the functions here. Each fits an `Encoder`, and encodes the rows with it.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easyfirst.data.encoders.compact import OneHot, Ragged
from easyfirst.data.encoders.fitted import (
    FIRST_WORD,
    BagEncoder,
    Encoder,
    NgramEncoder,
    PretrainedEncoder,
    SequenceEncoder,
    group_sentences,
    open_encoder,
)
from easyfirst.data.encoders.tables import TableEncoder
from easyfirst.data.readers.glove import read_glove
from easyfirst.data.words import Words, ngrams_of
from easyfirst.messages import InputError
from easyfirst.store import Contents, Entry, Part

__all__ = ["Encoded", "Encoder", "bag", "glove", "ngrams", "open_encoder", "pretrained", "sequence", "table"]


@dataclass(frozen=True)
class Encoded:
    """What an encoder function returns.

    Args:
        inputs: Every row's numbers, shaped [row, token]. Floats stay floats.
        vocabulary: How many different word numbers there can be.
        vectors: A fixed vector for each word number, if the encoder has them.
        encoder: The fitted encoder, which gives the same numbers for new texts. Without it, a run cannot predict.
    """

    inputs: np.ndarray | Ragged | OneHot
    vocabulary: int = 0
    vectors: np.ndarray | None = None
    encoder: Encoder | None = None

    def by_row(self, rows: int) -> Self:
        """With a pair's sentences, if they were encoded apart, brought together as [row, sentence, token]."""
        sentences, left_over = divmod(len(self.inputs), rows)
        if left_over or not sentences:
            raise InputError(
                f"model.encoder gave {len(self.inputs):,} rows for {rows:,} rows of data. "
                "It must encode every row, not only the training rows."
            )
        if isinstance(self.inputs, OneHot):
            return self
        return replace(self, inputs=group_sentences(self.inputs, sentences))

    def verified(self, texts: list[pa.ChunkedArray]) -> Self:
        """Without its encoder, unless that turns `texts` into `inputs`. Call it after `by_row`.

        A user's function may clean the texts and then call one of ours, whose encoder knows nothing of the cleaning.
        """
        if self.encoder is None:
            return self
        again = _input_parts(self.encoder.encode(texts))
        given = _input_parts(self.inputs)
        same = again.keys() == given.keys() and all(_close(again[name], given[name]) for name in given)
        return self if same else replace(self, encoder=None)

    def contents(self) -> Contents:
        """What `Encoded.open` reads. `open_encoder` can read the encoder alone from the same entry."""
        meta: dict[str, Any] = {"vocabulary": int(self.vocabulary)}
        parts: dict[str, Part] = dict(_input_parts(self.inputs))
        if self.vectors is not None:
            parts["vectors"] = self.vectors
        if self.encoder is not None:
            encoder_meta, encoder_parts = self.encoder.contents()
            meta |= encoder_meta
            parts |= encoder_parts
        return meta, parts

    @classmethod
    def open(cls, entry: Entry) -> Self:
        """The arrays are memory-mapped."""
        inputs: np.ndarray | Ragged | OneHot
        if "inputs" in entry:
            inputs = entry.array("inputs")
        elif "dense" in entry:
            inputs = OneHot(entry.array("dense"), entry.array("places"), int(entry.array("width")[0]))
        else:
            inputs = Ragged(entry.array("values"), entry.array("starts"), entry.array("lengths"))
        vectors = entry.array("vectors") if "vectors" in entry else None
        return cls(inputs, entry.meta["vocabulary"], vectors, open_encoder(entry))


def sequence(words: Words, train: np.ndarray, size: int, length: int) -> Encoded:
    """Each row's words in order, numbered from 2 by frequency. 0 pads on the right, and 1 is any other word.

    Args:
        words: Every row's words.
        train: The rows that choose the vocabulary.
        size: The most word numbers to use, counting 0 and 1.
        length: How many of a row's first words to keep.

    >>> from easyfirst.data.words import tokenize
    >>> encoded = sequence(tokenize(["to be or not to be", "be quick"]), train=np.array([0]), size=10, length=3)
    >>> encoded.inputs.tolist()
    [[3, 2, 5], [2, 1, 0]]
    >>> encoded.encoder.encode([pa.chunked_array([["Not to"]])]).tolist()
    [[4, 3, 0]]
    """
    encoder = SequenceEncoder(_commonest(words, train, size), length)
    return Encoded(encoder.encode_words(words), encoder.vocabulary, encoder=encoder)


def bag(words: Words, train: np.ndarray, size: int) -> Encoded:
    """Each row's distinct words, numbered as in `sequence`: a binary bag of words, kept compact.

    If a few rows are far longer than the rest, the inputs are a `Ragged`.

    Args:
        words: Every row's words.
        train: The rows that choose the vocabulary.
        size: The most word numbers to use, counting 0 and 1.

    >>> from easyfirst.data.words import tokenize
    >>> bag(tokenize(["to be or not to be", "be quick"]), train=np.array([0]), size=10).inputs.tolist()
    [[2, 3, 4, 5], [1, 2, 0, 0]]
    """
    return _bags(BagEncoder(_commonest(words, train, size)), words)


def ngrams(words: Words, texts: list[pa.ChunkedArray], train: np.ndarray, size: int, pieces: list[int]) -> Encoded:
    """Each row's distinct terms (see `ngrams_of`), numbered as in `bag`. `vectors` has each term's rarity.

    Args:
        words: Every row's words.
        texts: The texts that the words came from.
        train: The rows that choose the terms, and count them.
        size: The most term numbers to use, counting 0 and 1.
        pieces: The lengths of the pieces, in letters.
    """
    if not isinstance(pieces, list) or not all(isinstance(length, int) and length > 0 for length in pieces):
        raise InputError(f"model.encoder.pieces={pieces} must list lengths, such as [3,4]; or none, as [].")
    terms = ngrams_of(words, texts, pieces)
    known = _commonest(terms, train, size)
    counts = np.bincount(terms.take(train).ids, minlength=len(terms.vocabulary))
    counts = counts[pc.index_in(known, terms.vocabulary).to_numpy()]
    rarities = np.zeros((FIRST_WORD + len(known), 1), np.float32)
    rarities[FIRST_WORD:, 0] = 1 + np.log((1 + len(train)) / (1 + counts))  # The inverse document frequency
    return _bags(NgramEncoder(known, pieces=pieces), terms, rarities)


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

    With no `size`, it knows every word of the data that has a vector. The vectors are frozen, so nothing is learnt
    from the rows outside `train`.
    """
    found, vectors = read_glove(path, release, words.vocabulary, scratch)
    if size is None:
        known = words.vocabulary.filter(pc.is_in(words.vocabulary, found))
    else:
        known = _commonest(words, train, size)
    encoder = SequenceEncoder(known, length, pad_left)

    lines = pc.index_in(known, found).fill_null(-1).to_numpy()
    with_vector = np.flatnonzero(lines >= 0)
    table = np.zeros((encoder.vocabulary, vectors.shape[1]), np.float32)
    table[FIRST_WORD + with_vector] = vectors[lines[with_vector]]
    return Encoded(encoder.encode_words(words), encoder.vocabulary, table, encoder)


def pretrained(texts: list[pa.ChunkedArray], path: str, length: int) -> Encoded:
    """A transformers tokenizer's ids, padded on the right with -1. `path` is a Hub id or a folder."""
    folder = Path(path).expanduser()
    if folder.is_dir():  # A run may be asked to predict from another working directory.
        path = str(folder.resolve())
    encoder = PretrainedEncoder(path, length)
    inputs = encoder.encode(texts)
    return Encoded(inputs, len(encoder.tokenizer), encoder=replace(encoder, width=inputs.shape[1]))


def table(cells: pa.Table, train: np.ndarray, size: int) -> Encoded:
    """A table's rows as floats: see `TableEncoder`.

    Args:
        cells: Every row's numbers and categories.
        train: The rows to which every transform is fitted.
        size: How many of a column's commonest categories to tell apart.
    """
    encoder = TableEncoder.fitted_to(cells, train, size)
    inputs = encoder.features(cells.columns)
    if not inputs.width:
        raise InputError("No two training rows share a category, so there is nothing to learn from. Add columns.")
    return Encoded(inputs, encoder=encoder)


def _bags(encoder: BagEncoder, words: Words, vectors: np.ndarray | None = None) -> Encoded:
    """The encoder keeps the width of these bags, so that new rows are padded alike."""
    inputs = encoder.encode_words(words)
    if isinstance(inputs, np.ndarray):
        encoder = replace(encoder, width=inputs.shape[1])
    return Encoded(inputs, encoder.vocabulary, vectors, encoder)


def _commonest(words: Words, train: np.ndarray, size: int) -> pa.Array:
    """The training rows' `size - 2` commonest words. Ties go by the alphabet, not by any other row's words."""
    if size <= FIRST_WORD:
        raise InputError(f"model.encoder.size={size} leaves room for no word. Use 3 or more.")
    counts = np.bincount(words.take(train).ids, minlength=len(words.vocabulary))
    if not counts.any():
        raise InputError("The training rows hold no words. Check that data.text_column names the texts.")
    order = np.lexsort((pc.rank(words.vocabulary).to_numpy(), -counts))
    kept = min(size - FIRST_WORD, int(np.count_nonzero(counts)))
    return words.vocabulary.take(order[:kept])


def _input_parts(inputs: np.ndarray | Ragged | OneHot) -> dict[str, np.ndarray]:
    if isinstance(inputs, OneHot):
        return {"dense": inputs.dense, "places": inputs.places, "width": np.array([inputs.width])}
    if isinstance(inputs, Ragged):
        return {"values": inputs.values, "starts": inputs.starts, "lengths": inputs.lengths}
    return {"inputs": inputs}


def _close(first: np.ndarray, second: np.ndarray) -> bool:
    """Whole numbers must be equal, and floats equal to rounding."""
    if first.dtype.kind != "f":
        return np.array_equal(first, second)
    return first.shape == second.shape and np.allclose(first, second, atol=1e-6)
