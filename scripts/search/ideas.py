"""The methods of the search in docs/results.md that are not shipped. Each has a file in method/."""

import numpy as np

from easyfirst.auditing.classifiers import for_embeddings
from easyfirst.auditing.noise import estimate
from easyfirst.curriculum.cleaning import Cleaned


def soften_all(soft_labels: np.ndarray) -> Cleaned:
    """Every row learns the audit's chance of each class."""
    return Cleaned(np.arange(len(soft_labels)), soft_labels)


def soften_again(labels: np.ndarray, soft_labels: np.ndarray, features: np.ndarray, rounds: int) -> Cleaned:
    """The same, once the audit's scorer has been fitted anew to the likeliest labels, several times."""
    (scorer,) = for_embeddings(features, np.arange(len(labels)), soft_labels.shape[1])
    for _ in range(rounds):
        soft_labels = estimate(scorer(soft_labels.argmax(axis=1)), labels).soft_labels
    return soften_all(soft_labels)
