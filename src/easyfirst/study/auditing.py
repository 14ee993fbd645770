"""Auditing the labels of a study's rows. The store keeps the held-out scores."""

import math
import time
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from easyfirst.auditing.consensus import with_votes
from easyfirst.auditing.held_out import best_scores, fold_numbers
from easyfirst.auditing.noise import LabelAudit, estimate
from easyfirst.auditing.recalibration import Rescore, with_reviews
from easyfirst.component import Component
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.data.corpus import Corpus
from easyfirst.data.encoders.frozen import Pretrained, features_at, stored_features
from easyfirst.data.encoders.tables import table_matrix
from easyfirst.data.inputs import reads_features
from easyfirst.data.reviews import Reviews
from easyfirst.data.votes import Votes
from easyfirst.digests import digest
from easyfirst.messages import InputError, counted, say
from easyfirst.ranking.scorer import FIRST_SCORER_SEED, ScorerModule
from easyfirst.store import Checkpoints, Contents, Entry, code
from easyfirst.study.study import Study
from easyfirst.training.augment import crop_flip
from easyfirst.training.cost import Cost
from easyfirst.training.datamodule import Member
from easyfirst.training.fit import fit
from easyfirst.training.missing import ModelsToTrain, train_missing
from easyfirst.training.setup import Setup

BATCH = 1024

EPOCHS = 15
LEAST_UPDATES = 300


def audit_rows(
    study: Study,
    rows: np.ndarray,
    encoder: str | None = None,
    side: int | None = None,
    draw: int = 0,
    is_sampled: np.ndarray | None = None,
) -> LabelAudit:
    """Judge the labels of these rows of the study's corpus, with any votes and reviews. No other row is looked at.

    Texts and tables are scored by quick models of their own. Pictures and arrays are scored by the study's model and
    recipe, once for each fold. The result follows the order of `rows`, and its `cost` is that of the first time.

    Args:
        study: Its labels must be classes.
        rows: Such as `study.data.train`.
        encoder: A transformers model's Hub id or folder. A ridge regression on its features then gives the scores.
        side: The pixels to which pictures are scaled for the encoder, in place of its own resizing and cropping.
        draw: Each number gives other folds.
        is_sampled: Which rows' reviews are a sample. By default, those that this audit would have asked for.
    """
    corpus = study.data.corpus
    require_classes(corpus)
    folds = fold_numbers(corpus.labels[rows], corpus.together[rows], draw=draw)
    by_features = partial(_scores_by_features, study, rows, folds, encoder, side)
    is_dear = needs_network(corpus, encoder)
    entries = _scores_by_network(study, rows, folds) if is_dear else [by_features(corpus.labels[rows])]
    scores = np.empty((len(rows), len(corpus.classes)))
    for entry in entries:
        scores[entry.array("places")] = entry.array("scores")
    costs = [Cost(**entry.meta["cost"]) for entry in entries]
    cost = Cost(sum(each.updates for each in costs), sum(each.seconds for each in costs))
    rescore = None if is_dear else lambda labels: by_features(labels).copy_of("scores")
    audit = judge_labels(scores, corpus, rows, study.rows.reviews, is_sampled, rescore)
    return replace(audit, cost=cost, key=digest([entry.key for entry in entries]))


def judge_labels(
    scores: np.ndarray,
    corpus: Corpus,
    rows: np.ndarray,
    reviews: Reviews | None,
    is_sampled: np.ndarray | None = None,
    rescore: Rescore | None = None,
) -> LabelAudit:
    """From these rows' held-out scores, and then any votes, and then any of the corpus's `reviews`."""
    audit = estimate(scores, corpus.labels[rows])
    if votes := Votes.of(corpus, rows):
        audit = with_votes(audit, votes)
    if reviews is None:
        return audit
    if is_sampled is None:
        is_sampled = np.isin(np.arange(len(rows)), audit.sample.taken(reviews.is_reviewed[rows]))
    return with_reviews(audit, reviews[rows], is_sampled, rescore)


def features_of(study: Study, rows: np.ndarray, encoder: str | None = None, side: int | None = None) -> np.ndarray:
    """float32 [row, feature] for these rows of the study's corpus. No label and no other row is looked at.

    They are the `encoder`'s, if there is one. Otherwise texts give their TF-IDF in at most 256 dimensions, a table
    gives its encoded cells, and pictures (from 0 to 1) and arrays are flattened. The arguments are as in `audit_rows`.
    """
    corpus = study.data.corpus
    if encoder:
        features = features_at(_embedded(study, encoder, side), rows)
    elif corpus.texts:
        features = _reduced_terms(study, rows).array("features")
    elif corpus.cells is not None:
        features = table_matrix(corpus.cells, rows, rows)
    elif corpus.images is not None:
        features = corpus.images[rows] / np.float32(255)
    else:
        batches = study.model_inputs(study.recipe.model).rows.batches(rows, BATCH)
        features = torch.cat([batch.cpu() for batch in batches]).numpy()
    return np.array(features, np.float32).reshape(len(rows), -1)  # A copy, since the store's arrays are read-only


def with_audits_recipe(study: Study, shifts: bool = True) -> Study:
    """For a study that is only audited. It has no validation rows, so `epochs=auto` goes by the number of rows."""
    recipe = study.recipe
    if recipe.epochs == "auto":
        recipe = replace(recipe, epochs=enough_epochs(len(study.data.labels), recipe.batch_size))
    if shifts and recipe.augment is None:
        recipe = replace(recipe, augment=Component(small_shift))
    return replace(study, recipe=recipe)


def require_classes(corpus: Corpus) -> None:
    if not corpus.task_type.has_one_class:
        advice = "" if corpus.classes else " If the numbers are classes, add task=classification."
        raise InputError(
            f"An audit needs one class for each row, and these labels are for task={corpus.task}. To list the rows "
            f"whose labels fit worst, run: easyfirst score ranking=ecvst out=difficulty.csv, on the same data.{advice}"
        )


def needs_network(corpus: Corpus, encoder: str | None) -> bool:
    """Whether the study's own model scores the rows: for pictures and for the Python API's arrays."""
    return not encoder and not corpus.texts and corpus.cells is None


def describe_scorer(study: Study, encoder: str | None) -> str:
    corpus = study.data.corpus
    if needs_network(corpus, encoder):
        epochs = counted(study.find_epochs(study.recipe), "epoch")
        return f"the model {study.recipe.model.build.name}, trained for {epochs} on the other rows"
    if encoder:
        return f"a ridge regression on the other rows' features from {encoder}"
    if corpus.texts:
        return "a linear model of the other rows' words"
    return "a ridge regression or a forest of the other rows"


def _scores_by_network(study: Study, rows: np.ndarray, folds: np.ndarray) -> list[Entry]:
    """For each fold, the `scores` of its `places` among the rows. A user's own step and loss are left out."""
    recipe = replace(study.tuned(study.recipe), loss=None, module=Component(ScorerModule), callbacks={})
    recipe = replace(recipe, class_weights=None, logit_adjustment=0)  # The audit fits each class's offset itself.
    own_code, setup = study.code(recipe, network_scores.__module__), study.setup(recipe)
    settings = "audit", digest(study.data.key_of(rows), folds), study.settings(recipe)
    keys = {fold: study.keys.key("scorers", own_code, *settings, fold) for fold in np.unique(folds).tolist()}

    def train(asked: list[int], checkpoints: Checkpoints) -> list[Contents]:
        (fold,) = asked
        is_held = folds == fold
        scores, cost = network_scores(setup, rows[~is_held], rows[is_held], fold, checkpoints)
        meta = {"cost": asdict(cost), "code": study.keys.recorded(own_code)}
        return [(meta, {"scores": scores, "places": np.flatnonzero(is_held)})]

    (entries,) = train_missing(
        [ModelsToTrain(study.store, "scorers", keys, train, setup, side_by_side=False)], "Auditing"
    )
    return list(entries.values())


def _scores_by_features(
    study: Study, rows: np.ndarray, folds: np.ndarray, encoder: str | None, side: int | None, labels: np.ndarray
) -> Entry:
    corpus, own_code = study.data.corpus, code.reach([__name__])
    encoder_settings = Pretrained(encoder, side).settings if encoder else None
    together, classes = np.unique(corpus.together[rows], return_inverse=True)[1], len(corpus.classes)
    about_rows = digest(study.data.key_of(rows), labels, folds, together)
    key = study.keys.key("scorers", own_code, "audit", about_rows, encoder_settings)

    def compute() -> Contents:
        from easyfirst.auditing import classifiers  # scikit-learn is slow to import, and a network does without it.

        embedded = _embedded(study, encoder, side) if encoder else None
        say(f"Scoring {len(rows):,} rows, each by a model of the others.")
        start = time.perf_counter()
        if embedded:
            scorers = classifiers.for_embeddings(features_at(embedded, rows), together, classes)
        elif corpus.cells is not None:
            scorers = classifiers.for_table(corpus.cells.take(rows), together, folds, classes)
        else:
            scorers = classifiers.for_texts([column.take(rows) for column in corpus.texts], folds, classes)
        scores = best_scores(scorers, labels)
        seconds = time.perf_counter() - start
        if embedded and not reads_features(study.recipe.model.encoder):  # Otherwise training needs them anyway.
            seconds += embedded.meta["seconds"] * len(rows) / len(embedded.array("rows"))
        meta = {"cost": asdict(Cost(0, seconds)), "code": study.keys.recorded(own_code)}
        return meta, {"scores": scores, "places": np.arange(len(rows))}

    return study.store.cached("scorers", key, compute)


def _reduced_terms(study: Study, rows: np.ndarray) -> Entry:
    from easyfirst.auditing.classifiers import reduced_text_features  # scikit-learn is slow to import.

    corpus, own_code = study.data.corpus, code.reach([reduced_text_features.__module__])
    key = study.keys.key("inputs", own_code, "reduced terms", corpus.column("hash")[rows])

    def compute() -> Contents:
        features = reduced_text_features([column.take(rows) for column in corpus.texts])
        return {"code": study.keys.recorded(own_code)}, {"features": features}

    return study.store.cached("inputs", key, compute)


def _embedded(study: Study, encoder: str, side: int | None) -> Entry:
    return stored_features(study.keys, study.data, Pretrained(encoder, side), study.machine.device)


def enough_epochs(rows: int, batch_size: int) -> int:
    """How long the audit's own networks train. An epoch of few rows has too few updates to learn from."""
    updates_an_epoch = math.ceil(rows / batch_size)
    return max(EPOCHS, math.ceil(LEAST_UPDATES / updates_an_epoch))


def small_shift(images: Tensor) -> Tensor:
    """It keeps a network from learning wrong labels by heart. Nothing is mirrored, since that changes some classes."""
    return crop_flip(images, shift=min(images.shape[2:]) // 16, flip=False)


def network_scores(
    setup: Setup, train: np.ndarray, held: np.ndarray, fold: int, checkpoints: Checkpoints
) -> tuple[np.ndarray, Cost]:
    """The outputs [held row, class] of a network that is trained on the `train` rows, and what it took."""
    assert isinstance(setup.recipe.epochs, int)
    seed = FIRST_SCORER_SEED + fold
    member = Member(setup.build_module(seed), train, EpochSampler(len(train), seed, epochs=setup.recipe.epochs))
    (cost,) = fit(setup, [member], f"Auditing fold {fold + 1}", checkpoints)
    scores = setup.outputs(member.module, held).numpy()
    if not np.isfinite(scores).all():
        checkpoints.clear()
        raise InputError("A model of the audit diverged, so its scores mean nothing. Try a lower optimizer.lr.")
    return scores, cost
