"""Quick models that score texts, a table's rows or embeddings, and the features that they read.

Each model trains on the `train` rows, and returns the `held` rows' scores: a column for each class it has seen.
"""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import normalize

from easyfirst.auditing.held_out import Scorer, fold_scores
from easyfirst.auditing.ridge import ridge_scores
from easyfirst.data.encoders.tables import table_matrix
from easyfirst.data.words import ngrams_of, tokenize_columns

MOST_COLUMNS_A_FOREST = 100
MOST_ROWS_A_TREE = 20_000
SVM_PENALTY, SVM_RATE, SVM_EPOCHS = 1.5, 0.2, 3
PIECES = (4,)  # The lengths of the pieces of words, in letters
DIMENSIONS = 256  # Of `reduced_text_features`


def for_texts(columns: list[pa.ChunkedArray], folds: np.ndarray, classes: int) -> list[Scorer]:
    """The scorers to choose from, for one column of texts or for the two of a sentence pair."""
    return [partial(fold_scores, partial(svm_scores, text_features(columns)), folds, classes)]


def for_table(cells: pa.Table, together: np.ndarray, folds: np.ndarray, classes: int) -> list[Scorer]:
    """A forest finds the few columns that matter among others. So many as an embedding has all matter a little."""
    rows = np.arange(len(cells))
    features = table_matrix(cells, rows, rows)
    if not features.shape[1]:  # No two rows share a category.
        features = np.zeros((len(rows), 1), np.float32)
    scorers: list[Scorer] = [partial(ridge_scores, features, together, classes)]
    if cells.num_columns <= MOST_COLUMNS_A_FOREST:
        scorers.append(partial(fold_scores, partial(forest_scores, features), folds, classes))
    return scorers


def for_embeddings(embeddings: np.ndarray, together: np.ndarray, classes: int) -> list[Scorer]:
    return [partial(ridge_scores, normalize(embeddings - embeddings.mean(axis=0)), together, classes)]


def svm_scores(features: sparse.csr_matrix, labels: np.ndarray, train: np.ndarray, held: np.ndarray) -> np.ndarray:
    """For the terms of texts. With many classes, it is both quicker and better than a logistic regression.

    It is fitted by averaged SGD. The rows are shuffled once, and then read in the order in which they lie in memory.
    An exact solver jumps among them, which is several times slower once they outgrow the processor's cache.
    """
    model = SGDClassifier(
        loss="squared_hinge",
        alpha=SVM_PENALTY / len(train),
        learning_rate="constant",
        eta0=SVM_RATE,
        max_iter=SVM_EPOCHS,
        tol=None,
        average=True,
        shuffle=False,
        random_state=0,
    )
    shuffled = np.random.default_rng(0).permutation(train)
    scores = model.fit(features[shuffled], labels[shuffled]).decision_function(features[held])
    if scores.ndim == 1:  # For two classes, scikit-learn gives only the second one's lead.
        return np.stack([-scores / 2, scores / 2], axis=1)
    return scores


def forest_scores(features: np.ndarray, labels: np.ndarray, train: np.ndarray, held: np.ndarray) -> np.ndarray:
    """For a table whose classes no straight line parts."""
    sampling = {"bootstrap": True, "max_samples": MOST_ROWS_A_TREE} if len(train) > MOST_ROWS_A_TREE else {}
    forest = ExtraTreesClassifier(min_samples_leaf=3, random_state=0, **sampling)
    forest.fit(features[train], labels[train])
    return np.log(forest.predict_proba(features[held]) + 1 / forest.n_estimators)  # No class is quite ruled out.


def text_features(columns: list[pa.ChunkedArray]) -> sparse.csr_matrix:
    """[row, feature]: the TF-IDF of words, pairs of words and pieces of words. No label is looked at."""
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
