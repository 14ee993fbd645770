"""Quick models that score rows from their features.

Each trains on the `train` rows, and returns the `held` rows' scores: a column for each class that it has seen.
"""

import warnings
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.preprocessing import normalize

from easyfirst.auditing.cells import table_features
from easyfirst.auditing.held_out import Model
from easyfirst.auditing.ngrams import text_features

PENALTIES = (0.1, 1.0)  # To choose from. Many classes want the lighter one, and many wrong labels the heavier.
MOST_ROWS_A_TREE = 20_000
SVM_PENALTY, SVM_RATE, SVM_EPOCHS = 1.5, 0.2, 3


def for_texts(columns: list[pa.ChunkedArray]) -> list[Model]:
    """The models to choose from, for one column of texts or for the two of a sentence pair."""
    return [partial(svm_scores, text_features(columns))]


def for_table(cells: pa.Table) -> list[Model]:
    features = table_features(cells)
    return [partial(logistic_scores, features), partial(forest_scores, features)]


def for_embeddings(embeddings: np.ndarray) -> list[Model]:
    features = normalize(embeddings - embeddings.mean(axis=0))
    return [partial(logistic_scores, features, penalty=penalty) for penalty in PENALTIES]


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
    return _margins(model, features, labels, np.random.default_rng(0).permutation(train), held)


def logistic_scores(
    features: np.ndarray, labels: np.ndarray, train: np.ndarray, held: np.ndarray, penalty: float = 0.1
) -> np.ndarray:
    """For features whose rows have a length of about 1."""
    return _margins(LogisticRegression(C=1 / penalty, max_iter=200), features, labels, train, held)


def forest_scores(features: np.ndarray, labels: np.ndarray, train: np.ndarray, held: np.ndarray) -> np.ndarray:
    """For a table whose classes no straight line parts."""
    sampling = {"bootstrap": True, "max_samples": MOST_ROWS_A_TREE} if len(train) > MOST_ROWS_A_TREE else {}
    forest = ExtraTreesClassifier(min_samples_leaf=3, random_state=0, **sampling)
    forest.fit(features[train], labels[train])
    return np.log(forest.predict_proba(features[held]) + 1 / forest.n_estimators)  # No class is quite ruled out.


def _margins(
    model: SGDClassifier | LogisticRegression,
    features: np.ndarray | sparse.csr_matrix,
    labels: np.ndarray,
    train: np.ndarray,
    held: np.ndarray,
) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A rough fit will do, since the scores are calibrated.
        scores = model.fit(features[train], labels[train]).decision_function(features[held])
    if scores.ndim == 1:  # For two classes, scikit-learn gives only the second one's lead.
        return np.stack([-scores / 2, scores / 2], axis=1)
    return scores
