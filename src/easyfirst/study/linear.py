"""A linear model, tuned on the validation rows. It stands beside vanilla, to show whether that is a fair baseline."""

import warnings
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import LinearSVC

from easyfirst.data.batches import DatasetRows
from easyfirst.data.inputs import ModelInputs
from easyfirst.digests import joint_key
from easyfirst.store import Contents, Entry, code
from easyfirst.study import build
from easyfirst.study.study import Study
from easyfirst.tasks import Classification, Multilabel, Regression
from easyfirst.workers import map_in_workers

FOR_TERMS, FOR_NUMBERS = (0.1, 0.3, 1, 3), (0.003, 0.03, 0.3, 3)  # scikit-learn's C, or 1 / alpha
MOST_VALUES = 20_000_000  # In the features
MOST_WORK = 400_000_000  # Those values times the outputs
BATCH = 4096


def tuned_linear_model(study: Study) -> Entry | None:
    """Its `scores` are those of the test rows. None where it would be dear, or the rows give it nothing to read."""
    entries = [entry for fold in study.folds if (entry := _in_one_fold(fold))]
    if len(entries) < len(study.folds):
        return None

    def join() -> Contents:
        return {"name": "linear"}, {"scores": np.concatenate([entry.array("scores") for entry in entries])}

    return study.store.cached("pilots", joint_key([entry.key for entry in entries]), join)


def _in_one_fold(study: Study) -> Entry | None:
    data, task = study.data, study.task
    if not len(data.validation) or type(task) not in (Classification, Multilabel, Regression):
        return None
    network = study.recipe.model
    reads_terms = bool(data.corpus.texts) and not _has_floats(study.model_inputs(network))
    inputs = study.model_inputs(build.network("ngrams", "model") if reads_terms else network)
    if not reads_terms and (isinstance(inputs.rows, DatasetRows) or not _has_floats(inputs)):
        return None
    values = np.count_nonzero(next(inputs.rows.batches(data.train, 64))) / min(64, len(data.train)) * len(data.train)
    if values > MOST_VALUES or values * task.output_size > MOST_WORK:
        return None

    def compute() -> Contents:
        return _tuned(study, _terms(inputs) if reads_terms else _numbers(inputs, data.train))

    own_code = code.reach(task.formula.modules) | code.own_files([__name__]) | study.live_code(task.formula)
    key = study.keys.key("pilots", own_code, "linear", data.key, inputs.key, task.formula.description)
    return study.store.cached("pilots", key, compute)


def _tuned(study: Study, features: Any) -> Contents:
    data, task = study.data, study.task
    is_sparse = sparse.issparse(features)
    weighs = task.is_uneven(data.labels[data.train]) and task.metric.name in ("macro_f1", "balanced_accuracy")
    scored = np.concatenate([data.validation, data.test])

    def fit(strength: float) -> np.ndarray:
        model = _model(study, strength, is_sparse, "balanced" if weighs else None)
        with warnings.catch_warnings(action="ignore"):  # One that has not quite converged is scored as it is.
            model.fit(features[data.train], task.targets(data.labels[data.train]))
        return _outputs(study, model, features[scored])

    strengths = FOR_TERMS if is_sparse else FOR_NUMBERS
    outputs = [torch.from_numpy(each) for each in map_in_workers(fit, strengths, most=len(strengths))]
    validation = [task.score(each[: len(data.validation)], data.labels[data.validation]) for each in outputs]
    best = int(np.argmax(np.nan_to_num(task.metric.sign * np.array(validation), nan=-np.inf)))
    test_outputs = outputs[best][len(data.validation) :]
    scores = task.row_scores(test_outputs, data.labels[data.test], data.corpus.together[data.test])
    return {"name": "linear", "strength": strengths[best]}, {"scores": scores}


def _model(study: Study, strength: float, is_sparse: bool, class_weight: str | None) -> Any:
    """On terms, an SVM is far quicker than a logistic regression. But it gives no probabilities."""
    task = study.task
    if not task.has_classes:
        return Ridge(alpha=1 / strength)
    if is_sparse and not task.formula.reads_probabilities:
        model = LinearSVC(C=strength, class_weight=class_weight, dual=True, tol=0.1, random_state=0)
    else:
        model = LogisticRegression(C=10 * strength if is_sparse else strength, class_weight=class_weight, tol=1e-3)
    return model if task.has_one_class else OneVsRestClassifier(model)


def _outputs(study: Study, model: Any, features: Any) -> np.ndarray:
    """[row, output], as a network would give them."""
    if not study.task.has_classes:
        return model.predict(features).reshape(-1, 1)
    scores = model.decision_function(features)
    if not study.task.has_one_class:
        return scores.reshape(len(scores), -1)
    outputs = np.full((len(scores), study.task.output_size), -1e4)  # For any class that no training row has
    outputs[:, model.classes_] = np.stack([np.zeros(len(scores)), scores], axis=1) if scores.ndim == 1 else scores
    return outputs


def _has_floats(inputs: ModelInputs) -> bool:
    """Whole numbers may stand for words or for categories."""
    first = next(inputs.rows.batches(np.arange(1), 1))
    return isinstance(first, torch.Tensor) and first.is_floating_point()


def _numbers(inputs: ModelInputs, train: np.ndarray) -> np.ndarray:
    batches = inputs.rows.batches(np.arange(len(inputs.rows)), BATCH)
    features = np.concatenate([batch.reshape(len(batch), -1).cpu().numpy() for batch in batches])
    return StandardScaler().fit(features[train]).transform(features)


def _terms(inputs: ModelInputs) -> sparse.csr_matrix:
    """TF-IDF. A pair gives the difference and the product of its two vectors, and their cosine."""
    rarity, parts = inputs.facts["vectors"][:, 0], []
    for batch in inputs.rows.batches(np.arange(len(inputs.rows)), BATCH):
        terms = batch.cpu().numpy()
        if terms.ndim == 2:
            parts.append(_tf_idf(terms, rarity))
        else:
            first, second = _tf_idf(terms[:, 0], rarity), _tf_idf(terms[:, 1], rarity)
            both = first.multiply(second)
            parts.append(sparse.hstack([abs(first - second), both, both.sum(axis=1)]))
    return sparse.vstack(parts, format="csr")


def _tf_idf(terms: np.ndarray, rarity: np.ndarray) -> sparse.csr_matrix:
    rows, places = np.nonzero(rarity[terms])
    known = terms[rows, places]
    return normalize(sparse.csr_matrix((rarity[known], (rows, known)), (len(terms), len(rarity))))
