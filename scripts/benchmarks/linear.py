"""A tuned linear model from scikit-learn, on the rows and in the metric of an `easyfirst train` command.

    python -m scripts.benchmarks.linear data=table data.path=houses.csv data.label_column=price

Texts get TF-IDF features, and tables get standardised numbers and one-hot categories. With `encoder=`, it reads that
model's features, as they are and standardised. Every choice is made on the validation rows. TF-IDF is classified by a
linear SVM, whose scores are no probabilities, so log loss does not suit.
"""

import sys
import time
from itertools import product

import numpy as np
import pandas as pd
import torch
from hydra import initialize_config_module
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from easyfirst.cli import build, names
from easyfirst.cli.config import Config
from easyfirst.data.inputs import reads_features
from easyfirst.study.auditing import features_of

TEXT_STRENGTHS = [0.03, 0.1, 0.3, 1, 3]  # scikit-learn's C, or 1 / alpha
TABLE_STRENGTHS = [0.001, 0.01, 0.1, 1, 10, 100]


def tf_idf(data, **options):
    """A pair gives the difference and the product of its two vectors, and their cosine."""
    columns = [np.array(column.to_pylist(), object) for column in data.corpus.texts]
    vectorizer = TfidfVectorizer(sublinear_tf=True, min_df=2, **options)
    vectorizer.fit(np.concatenate([column[data.train] for column in columns]))
    vectors = [vectorizer.transform(column) for column in columns]
    if len(vectors) == 1:
        return vectors[0]
    first, second = vectors
    both = first.multiply(second)
    return sparse.hstack([abs(first - second), both, both.sum(axis=1)], format="csr")


def table_features(data):
    cells = data.corpus.cells_of(np.arange(len(data.labels)))
    cells = cells.fillna(dict.fromkeys(cells.select_dtypes(exclude="number"), ""))
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    transformer = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    return transformer.fit(cells.iloc[data.train]).transform(cells)


def outputs_of(study, features, strength, class_weight):
    """Every row's outputs, in the form that the study's task scores."""
    data, task = study.data, study.data.corpus.task
    if task == "regression":
        model = Ridge(alpha=1 / strength).fit(features[data.train], study.task.targets(data.labels[data.train]))
        return model.predict(features).reshape(-1, 1)
    if data.corpus.texts and sparse.issparse(features):
        model = LinearSVC(C=strength, class_weight=class_weight, dual=True, tol=0.01, random_state=0)
    else:
        model = LogisticRegression(C=strength, class_weight=class_weight, max_iter=2000)
    if task == "multilabel":
        model = OneVsRestClassifier(model)
    scores = model.fit(features[data.train], data.labels[data.train]).decision_function(features)
    return np.stack([np.zeros(len(scores)), scores], axis=1) if scores.ndim == 1 else scores


def tuned(study):
    """The validation score, the test score and the settings of the best model."""
    data, task = study.data, study.task
    trials = []

    def attempt(name, features, strength, class_weight):
        outputs = torch.from_numpy(outputs_of(study, features, strength, class_weight))
        scores = [task.score(outputs[rows], data.labels[rows]) for rows in (data.validation, data.test)]
        trials.append((*scores, {"features": name, "C": strength, "class_weight": class_weight}))

    def best():
        return max(trials, key=lambda trial: task.metric.sign * trial[0])

    weights = [None, "balanced"] if task.metric.name in ("macro_f1", "balanced_accuracy") else [None]
    if reads_features(study.recipe.model.encoder):
        every_row, settings = np.arange(len(data.labels)), study.recipe.model.encoder.settings
        used = np.concatenate([data.train, data.validation, data.test])
        features = features_of(study, used, settings["path"], settings["size"])
        features = pd.DataFrame(features, used).reindex(every_row, fill_value=0).to_numpy()
        standardised = StandardScaler().fit(features[data.train]).transform(features)
        forms = {"standardised": standardised, "as they are": features}
        for name, strength, class_weight in product(forms, TABLE_STRENGTHS, weights):
            attempt(name, forms[name], strength, class_weight)
        return best()
    if not data.corpus.texts:
        features = table_features(data)
        for strength, class_weight in product(TABLE_STRENGTHS, weights):
            attempt("standardised", features, strength, class_weight)
        return best()

    words = tf_idf(data, ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]")
    for strength, class_weight in product(TEXT_STRENGTHS, weights):
        attempt("words and pairs", words, strength, class_weight)
    # Pieces of words make each fit several times as slow, so they are tried near the best settings only.
    chosen = best()[2]
    with_pieces = sparse.hstack([words, tf_idf(data, analyzer="char_wb", ngram_range=(3, 5))], format="csr")
    for strength in chosen["C"] / 2, chosen["C"]:
        attempt("words, pairs and pieces", with_pieces, strength, chosen["class_weight"])
    return best()


def study_of(overrides):
    names.register()
    if any(each.startswith("encoder=") for each in overrides):
        overrides = [*overrides, "model=head"]
    with initialize_config_module("easyfirst.configs", version_base="1.3"):
        return build.study(Config.composed("train", overrides))


if __name__ == "__main__":
    study = study_of(sys.argv[1:])
    start = time.process_time()
    validation, test, settings = tuned(study)
    seconds = time.process_time() - start
    print(
        f"{study.task.metric.name}: {test:.4g} on test, {validation:.4g} on validation; {settings}; {seconds:.0f} CPU s"
    )
