"""Quick models that score rows from their features.

Each trains on the `train` rows, and returns the `held` rows' scores: a column for each class that it has seen.
"""

import warnings

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

PENALTIES = (0.1, 1.0)  # To choose from. Many classes want the lighter one, and many wrong labels the heavier.
MOST_ROWS_A_TREE = 20_000


def svm_scores(features: sparse.csr_matrix, labels: np.ndarray, train: np.ndarray, held: np.ndarray) -> np.ndarray:
    """For the terms of texts. With many classes, it is both quicker and better than a logistic regression."""
    return _margins(LinearSVC(C=0.3, tol=0.1, dual=True, random_state=0), features, labels, train, held)


def logistic_scores(
    features: np.ndarray, labels: np.ndarray, train: np.ndarray, held: np.ndarray, penalty: float = 0.1
) -> np.ndarray:
    """For features whose rows have a length of about 1."""
    return _margins(LogisticRegression(C=1 / penalty, max_iter=200), features, labels, train, held)


def forest_scores(features: np.ndarray, labels: np.ndarray, train: np.ndarray, held: np.ndarray) -> np.ndarray:
    """For a table whose classes no straight line parts."""
    sampling = {"bootstrap": True, "max_samples": MOST_ROWS_A_TREE} if len(train) > MOST_ROWS_A_TREE else {}
    forest = ExtraTreesClassifier(min_samples_leaf=3, random_state=0, **sampling).fit(features[train], labels[train])
    return np.log(forest.predict_proba(features[held]) + 1 / forest.n_estimators)  # No class is quite ruled out.


def _margins(
    model: LinearSVC | LogisticRegression,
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
