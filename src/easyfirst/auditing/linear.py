"""Linear models that score rows from their features. Each returns scores shaped [held row, class]."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC


def svm_scores(features: sparse.csr_matrix, labels: np.ndarray, train: np.ndarray, held: np.ndarray) -> np.ndarray:
    """For counts of words. The columns are the classes that the `train` rows have."""
    model = LinearSVC(C=0.3, tol=0.1, dual=True, random_state=0)
    return _a_column_for_each_class(model.fit(features[train], labels[train]).decision_function(features[held]))


def logistic_scores(features: np.ndarray, labels: np.ndarray, train: np.ndarray, held: np.ndarray) -> np.ndarray:
    """For a pretrained network's features. The columns are the classes that the `train` rows have."""
    model = LogisticRegression(C=10, max_iter=1000)
    return _a_column_for_each_class(model.fit(features[train], labels[train]).decision_function(features[held]))


def _a_column_for_each_class(scores: np.ndarray) -> np.ndarray:
    """For two classes, scikit-learn gives only the second one's lead."""
    return np.stack([-scores / 2, scores / 2], axis=1) if scores.ndim == 1 else scores
