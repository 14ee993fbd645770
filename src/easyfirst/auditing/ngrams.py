"""Features of texts that need no download: words, pairs of words, and pieces of words, weighed by TF-IDF."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer

from easyfirst.data.ngrams import ngrams_of
from easyfirst.data.words import tokenize_columns

PIECES = (4,)  # Their lengths, in letters
DIMENSIONS = 256


def text_features(columns: list[pa.ChunkedArray]) -> sparse.csr_matrix:
    """[row, feature], for one column of texts or for the two of a sentence pair. No label is looked at."""
    terms = ngrams_of(tokenize_columns(columns), columns, PIECES)
    shape = (len(terms.lengths), len(terms.vocabulary))
    has_term = sparse.csr_matrix((np.ones(len(terms.ids), np.float32), terms.ids, terms.offsets), shape=shape)
    is_piece = pc.starts_with(terms.vocabulary, "~").to_numpy(zero_copy_only=False)
    words, pieces = has_term[:, ~is_piece], has_term[:, is_piece]
    blocks = [_weighed(words), _weighed(pieces)] if len(columns) == 1 else _of_pairs(words, pieces)
    return sparse.hstack(blocks, format="csr", dtype=np.float32) * np.float32(np.sqrt(0.5))


def reduced_text_features(columns: list[pa.ChunkedArray]) -> np.ndarray:
    """`text_features`, dense and in at most DIMENSIONS."""
    features = text_features(columns)
    if features.shape[1] <= DIMENSIONS:
        return features.toarray()
    return TruncatedSVD(DIMENSIONS, random_state=0).fit_transform(features)


def _of_pairs(words: sparse.csr_matrix, pieces: sparse.csr_matrix) -> list[sparse.csr_matrix]:
    """A pair's label depends on what its sentences share, and on what only one of them says."""
    first, second = _halves(words)
    both = first.multiply(second)
    overlaps = sparse.csr_matrix(np.hstack([_overlaps(words), _overlaps(pieces)]))
    return [_weighed(first - both), _weighed(second - both), _weighed(both), overlaps]


def _overlaps(has_term: sparse.csr_matrix) -> np.ndarray:
    """[pair, sentence]: the share of the sentence's terms that the other has too."""
    first, second = _halves(has_term)
    shared = first.multiply(second).getnnz(axis=1)
    return np.stack([shared / sentence.getnnz(axis=1).clip(min=1) for sentence in (first, second)], axis=1)


def _halves(has_term: sparse.csr_matrix) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    pairs = has_term.shape[0] // 2
    return has_term[:pairs], has_term[pairs:]


def _weighed(has_term: sparse.csr_matrix) -> sparse.csr_matrix:
    """A term that only one row has tells nothing about any other, and is left out."""
    shared = has_term[:, has_term.getnnz(axis=0) > 1]
    if not shared.shape[1]:
        return sparse.csr_matrix((has_term.shape[0], 1))
    return TfidfTransformer().fit_transform(shared)
