"""cleanlab on the rows and the features of an audit with an encoder, after scripts/simulate_reviews.py has run here.

    python -m scripts.benchmarks.peer clean_label data=text data.path=train.csv encoder=ENCODER

It gets five folds of a logistic regression, at the strength whose held-out log loss is least.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.multiannotator import get_label_quality_multiannotator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import normalize

from easyfirst.data.dataset import Data
from easyfirst.data.votes import Votes
from easyfirst.study.auditing import features_of
from scripts.benchmarks.linear import study_of


def held_out_probabilities(features, labels):
    features, folds = normalize(features - features.mean(axis=0)), StratifiedKFold(5, shuffle=True, random_state=0)
    models = [LogisticRegression(C=strength, max_iter=300) for strength in (1, 3, 10, 30)]
    found = [cross_val_predict(model, features, labels, cv=folds, method="predict_proba") for model in models]
    return min(found, key=lambda probabilities: log_loss(labels, probabilities))


def main(clean_column, *settings):
    study, given = study_of(list(settings)), dict(setting.split("=", 1) for setting in settings)
    corpus = study.data.corpus
    rows, size = np.arange(len(corpus.table)), int(given.get("encoder_size", 0)) or None
    study = replace(study, rows=replace(study.rows, data=Data(corpus, rows, rows[:0], rows[:0])))
    probabilities = held_out_probabilities(features_of(study, rows, given["encoder"], size), corpus.labels)
    names = pd.read_csv("audit.csv", dtype=str, keep_default_na=False)[clean_column]
    truth = pd.Index(corpus.classes).get_indexer(names)[corpus.column("index")]
    flagged = find_label_issues(corpus.labels, probabilities, n_jobs=1)
    print(f"cleanlab flags {flagged.mean():.1%}, with an F1 of {f1_score(corpus.labels != truth, flagged):.3f}")
    if votes := Votes.of(corpus, rows):
        cast = np.full((len(rows), len(votes.names)), np.nan)
        cast[votes.items, votes.annotators] = votes.classes
        found = get_label_quality_multiannotator(cast, probabilities, verbose=False)["label_quality"]
        print(f"CROWDLAB's consensus is right on {np.mean(found['consensus_label'] == truth):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
