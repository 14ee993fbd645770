import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from easyfirst.auditing import ridge
from easyfirst.auditing.softmax import Term, fitted_softmax


@pytest.mark.parametrize("sizes", [[1] * 60, [1, 2, 3, 4] * 6, [35, 20, 5]])
def test_the_scores_are_those_of_a_fit_without_each_group(sizes, monkeypatch):
    """With 16 landmarks, some groups are larger than the features are wide, and than a chunk."""
    monkeypatch.setattr(ridge, "LANDMARKS", 16)
    monkeypatch.setattr(ridge, "CHUNK", 8)
    rng = np.random.default_rng(0)
    features, labels = 5 + rng.normal(size=(60, 3)), rng.integers(3, size=60)
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    scores = ridge.ridge_scores(features, groups, 3, labels)

    landmarks = features[np.random.default_rng(0).permutation(60)[:16]]
    gamma = 1 / (2 * landmarks.var(axis=0).sum())
    design = np.c_[rbf_kernel(features, landmarks, gamma), np.ones(60)]
    penalty = np.pad(ridge.PENALTY * rbf_kernel(landmarks, gamma=gamma), (0, 1)) + ridge.JITTER * np.eye(17)
    for group in np.unique(groups):
        others = design[groups != group]
        weights = np.linalg.solve(others.T @ others + penalty, others.T @ np.eye(3)[labels[groups != group]])
        np.testing.assert_allclose(scores[groups == group], design[groups == group] @ weights, atol=1e-4)


def test_the_softmax_is_scikit_learns_logistic_regression():
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(80, 1)), rng.integers(3, size=80)
    terms = [Term(np.tile(x, 3), 0, 0.5, by_class=True), Term(np.ones((80, 3)), 0, 1e4, by_class=True)]
    expected = LogisticRegression(C=0.25, tol=1e-8).fit(x[:50], labels[:50]).predict_proba(x)
    np.testing.assert_allclose(fitted_softmax(terms, np.arange(50), np.eye(3)[labels[:50]]), expected, atol=1e-3)
