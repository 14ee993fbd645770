"""A bag of n-grams: a text's words, its pairs of neighbouring words, the pieces of its words, and its punctuation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from easyfirst.data.fitted import BagEncoder, group_sentences
from easyfirst.data.ragged import Ragged
from easyfirst.data.words import Words, tokenize_columns

MARKS = ["!", "!!", "?", "??", "...", ".", ",", ":", ";", '"', "(", "-", "/", "*", "$", "%", "#", "@"]
LONGEST_WORD = 30  # Letters. A longer one is a code or an address, whose further pieces mean nothing.


@dataclass(frozen=True)
class NgramEncoder(BagEncoder):
    """A `BagEncoder` whose known terms are n-grams. `pieces` are the lengths of the pieces, in letters."""

    pieces: Sequence[int] = ()

    def encode(self, texts: list[pa.ChunkedArray]) -> np.ndarray | Ragged:
        terms = ngrams_of(tokenize_columns(texts), texts, self.pieces)
        return group_sentences(self.encode_words(terms), len(texts))


def ngrams_of(words: Words, texts: list[pa.ChunkedArray], pieces: Sequence[int]) -> Words:
    """Each text's distinct terms, given its words. A piece starts with ~, and has < or > at the ends of its word.

    >>> texts = [pa.chunked_array([["Not bad!"]])]
    >>> terms = ngrams_of(tokenize_columns(texts), texts, pieces=[4])
    >>> sorted(terms.vocabulary.take(terms.ids).to_pylist())
    ['!', 'bad', 'not', 'not bad', '~<bad', '~<not', '~bad>', '~not>']
    """
    has_word = _flags(words.rows, words.ids, (len(words.lengths), len(words.vocabulary)))
    has_pair, pair_names = _word_pairs(words)
    pieces_of_words, piece_names = _pieces(words.vocabulary, pieces)
    has_term = sparse.hstack([has_word, has_pair, has_word @ pieces_of_words, _punctuation(texts)], format="csr")
    names = [part.cast(pa.large_string()) for part in (words.vocabulary, pair_names, piece_names, pa.array(MARKS))]
    return Words(has_term.indices, has_term.indptr.astype(np.int64), pa.concat_arrays(names))


def _flags(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def _punctuation(texts: list[pa.ChunkedArray]) -> sparse.csr_array:
    """Which of MARKS each text has."""
    parts = []
    for column in texts:
        found = [pc.match_substring(column.fill_null(""), mark).to_numpy() for mark in MARKS]
        parts.append(np.stack(found, axis=1))
    return sparse.csr_array(np.concatenate(parts))


def _word_pairs(words: Words) -> tuple[sparse.csr_array, pa.Array]:
    """Which pairs each row has, and their names."""
    rows, size = words.rows, max(len(words.vocabulary), 1)
    in_one_row = rows[:-1] == rows[1:]
    codes = words.ids[:-1].astype(np.int64) * size + words.ids[1:]
    distinct, ids = np.unique(codes[in_one_row], return_inverse=True)
    first, second = (words.vocabulary.take(places) for places in np.divmod(distinct, size))
    names = pc.binary_join_element_wise(first, second, pa.scalar(" ", first.type))
    return _flags(rows[1:][in_one_row], ids, (len(words.lengths), len(distinct))), names


def _pieces(vocabulary: pa.Array, lengths: Sequence[int]) -> tuple[sparse.csr_array, pa.Array]:
    """Which pieces each word has, and their names."""
    owners, found = [], []
    for number, word in enumerate(vocabulary.to_pylist()):
        marked = f"<{word[:LONGEST_WORD]}>"
        own = [f"~{marked[start : start + length]}" for length in lengths for start in range(len(marked) - length + 1)]
        found += own
        owners += [number] * len(own)
    coded = pa.array(found, pa.large_string()).dictionary_encode()
    shape = (len(vocabulary), len(coded.dictionary))
    return _flags(np.array(owners, np.int64), coded.indices.to_numpy(), shape), coded.dictionary
