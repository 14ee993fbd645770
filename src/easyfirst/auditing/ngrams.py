"""Features of texts that need no download: words, pairs of words, and runs of letters, weighed by TF-IDF."""

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from easyfirst.data.words import Words, tokenize

LETTERS = 4  # The length of a run of letters


def text_features(columns: list[pa.ChunkedArray]) -> sparse.csr_matrix:
    """[row, feature], for one column of texts or for the two of a sentence pair. No label is looked at."""
    blocks = [_weighed(counts) for column in columns for counts in _counts(tokenize(column))]
    return sparse.hstack(blocks, format="csr") / np.sqrt(len(blocks))


def _counts(words: Words) -> list[sparse.csr_matrix]:
    """Of words and their pairs, and of runs of letters."""
    rows, size = words.rows, len(words.lengths)
    singles = _count(rows, words.ids, size)
    in_one_row = rows[:-1] == rows[1:]
    pair_ids = words.ids[:-1].astype(np.int64) * len(words.vocabulary) + words.ids[1:]
    pairs = _count(rows[1:][in_one_row], pair_ids[in_one_row], size)
    if not len(words.ids):
        return [singles]
    # Each distinct word is cut up only once.
    vocabulary = words.vocabulary.take(np.unique(words.ids)).to_pylist()
    runs = CountVectorizer(analyzer="char_wb", ngram_range=(LETTERS, LETTERS)).fit_transform(vocabulary)
    return [sparse.hstack([singles, pairs], format="csr"), singles @ runs]


def _count(rows: np.ndarray, ids: np.ndarray, size: int) -> sparse.csr_matrix:
    """[row, id]: how often each row has each of the ids that occur, in their order."""
    distinct, columns = np.unique(ids, return_inverse=True)
    return sparse.csr_matrix((np.ones(len(ids)), (rows, columns)), shape=(size, len(distinct)))


def _weighed(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """A feature that only one row has tells nothing about any other."""
    shared = counts[:, counts.getnnz(axis=0) > 1]
    return TfidfTransformer(sublinear_tf=True).fit_transform(shared) if shared.shape[1] else shared
