"""The audit of texts: its time as the rows grow, and how well it finds flipped labels, beside cleanlab."""

import io
import time
from contextlib import redirect_stdout
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

import easyfirst
from easyfirst.data.noise import flipped

USUAL_ROWS, CLASSES, RATE = 10_000, 50, 0.1
WORDS, LENGTH, TOPIC_WORDS = 20_000, 12, 30


def made_up_texts(rows):
    """A third of a text's words come from its class's own few, and the rest from a Zipf law."""
    rng = np.random.default_rng(0)
    vocabulary = np.array(["".join(rng.choice(list("abcdefghiklmnoprstu"), 6)) for _ in range(WORDS)])
    labels = rng.integers(CLASSES, size=rows)
    topics = rng.integers(100, 1000, (CLASSES, TOPIC_WORDS))
    topical = topics[labels[:, None], rng.integers(TOPIC_WORDS, size=(rows, LENGTH))]
    words = np.where(rng.random((rows, LENGTH)) < 1 / 3, topical, rng.zipf(1.2, (rows, LENGTH)) % WORDS)
    return [" ".join(text) for text in vocabulary[words]], labels


def by_easyfirst(texts, labels):
    table = easyfirst.audit(texts, labels).table
    return table["flagged"], table["probability_wrong"]


def by_cleanlab(texts, labels):
    """Its defaults, on five folds of a TF-IDF logistic regression."""
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    features = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit_transform(texts)
    model = LogisticRegression(C=10, max_iter=200)
    probabilities = cross_val_predict(model, features, labels, cv=5, method="predict_proba")
    return find_label_issues(labels, probabilities, n_jobs=1), 1 - get_label_quality_scores(labels, probabilities)


def measure(name, texts, clean_labels, auditors, seed=0):
    labels = flipped(clean_labels, clean_labels.max() + 1, RATE, seed)
    is_wrong = labels != clean_labels
    for auditor in auditors:
        started = time.perf_counter()
        with redirect_stdout(io.StringIO()):
            flagged, chances_wrong = auditor(texts, labels)
        seconds = time.perf_counter() - started
        quality = f"F1 {f1_score(is_wrong, flagged):.3f}   AUROC {roc_auc_score(is_wrong, chances_wrong):.3f}"
        tool = auditor.__name__.removeprefix("by_")
        print(f"audit of {name:24} {tool:10} {seconds:6.1f} s   {quality}", flush=True)


def installed_auditors():
    if find_spec("cleanlab"):
        return [by_easyfirst, by_cleanlab]
    print("cleanlab is not installed, so it is not measured. For that, run: pip install cleanlab")
    return [by_easyfirst]


def on_file(path, text_column, label_column, seed=0):
    """The same comparison on a CSV or JSON Lines file of your own, whose labels are taken to be right."""
    table = pd.read_json(path, lines=True) if ".json" in str(path) else pd.read_csv(path)
    labels = pd.factorize(table[label_column], sort=True)[0]
    measure(f"{len(table):,} rows", table[text_column].tolist(), labels, installed_auditors(), seed)


def run():
    """cleanlab's scorer would take minutes on the larger sizes, so it gets only the first."""
    with redirect_stdout(io.StringIO()):
        by_easyfirst(*made_up_texts(500))  # For the imports
    measure(f"{USUAL_ROWS:,} made-up texts", *made_up_texts(USUAL_ROWS), installed_auditors())
    for rows in 2 * USUAL_ROWS, 10 * USUAL_ROWS:
        measure(f"{rows:,} made-up texts", *made_up_texts(rows), [by_easyfirst])
