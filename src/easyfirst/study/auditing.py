"""Auditing the labels of a study's rows. The store keeps the held-out scores, and a pretrained encoder's features."""

import time
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from easyfirst import code
from easyfirst.auditing import pretrained
from easyfirst.auditing.folds import fold_numbers
from easyfirst.auditing.held_out import Model, held_out_scores
from easyfirst.auditing.network import network_scores
from easyfirst.auditing.noise import LabelAudit, estimate
from easyfirst.checks import whole_number
from easyfirst.component import Component
from easyfirst.data.corpus import CLASSIFICATION, REGRESSION, Corpus
from easyfirst.digests import digest, digest_path
from easyfirst.messages import InputError, counted, say
from easyfirst.ranking.scorer import ScorerModule
from easyfirst.store import Checkpoints, Contents, Entry
from easyfirst.study.study import Study
from easyfirst.training.cost import Cost
from easyfirst.training.orders import Order


def audit_rows(
    study: Study, rows: np.ndarray, encoder: str | None = None, side: int | None = None, draw: int = 0
) -> LabelAudit:
    """Judge the labels of these rows of the study's corpus. No other row is looked at.

    Texts and tables are scored by quick models of their own. Pictures and arrays are scored by the study's model and
    recipe, once for each fold. The result follows the order of `rows`, and its `cost` is that of the first time.

    Args:
        study: Its labels must be classes.
        rows: Such as `study.data.train`.
        encoder: A transformers model's Hub id or folder. Linear models of its features then give the scores.
        side: The pixels to which pictures are scaled for the encoder, in place of its own resizing and cropping.
        draw: Each number gives other folds.
    """
    require_classes(study.data.corpus)
    scoring = _Scoring(
        study, rows, encoder, None if side is None else whole_number(side, "encoder_size", least=16), draw
    )
    entries = scoring.by_network() if needs_network(study.data.corpus, encoder) else scoring.by_features()
    scores = np.empty((len(rows), len(study.data.corpus.classes)))
    for entry in entries:
        scores[entry.array("places")] = entry.array("scores")
    costs = [Cost(**entry.meta["cost"]) for entry in entries]
    cost = Cost(sum(each.updates for each in costs), sum(each.seconds for each in costs))
    return replace(estimate(scores, scoring.labels), cost=cost, key=digest([entry.key for entry in entries]))


def require_classes(corpus: Corpus) -> None:
    if corpus.task != CLASSIFICATION:
        advice = " If the numbers are classes, add task=classification." if corpus.task == REGRESSION else ""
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
        return (
            f"the model {study.recipe.model.build.name}, trained for {counted(study.epochs, 'epoch')} on the other rows"
        )
    if encoder:
        return f"a linear model of the other rows' features from {encoder}"
    return "a linear model of the other rows' words" if corpus.texts else "a linear model or a forest of the other rows"


@dataclass
class _Scoring:
    """Each of its entries has the `scores` of some `places` among the rows."""

    study: Study
    rows: np.ndarray
    encoder: str | None
    side: int | None
    draw: int

    def __post_init__(self) -> None:
        self.corpus, self.keys = self.study.data.corpus, self.study.keys
        self.labels = self.corpus.labels[self.rows]
        self.texts = [column.take(self.rows) for column in self.corpus.texts]
        self.folds = fold_numbers(self.labels, self.corpus.together[self.rows], draw=self.draw)

    def by_network(self) -> list[Entry]:
        """An entry for each fold. As for a ranking's scorers, a user's own step and loss are left out."""
        study = self.study
        recipe = replace(study.recipe, epochs=study.epochs, loss=None, module=Component(ScorerModule), callbacks={})
        recipe = replace(recipe, class_weights=None, logit_adjustment=0)  # The audit fits each class's offset itself.
        own_code, settings = study.code(recipe, network_scores.__module__), study.settings(recipe, study.epochs)
        keys = {
            int(fold): self.keys.key("scorers", own_code, "audit", self._rows_key, settings, int(fold))
            for fold in np.unique(self.folds)
        }

        setup = study.setup(recipe)

        def train(asked: list[int], checkpoints: Checkpoints) -> list[Contents]:
            (fold,) = asked
            is_held = self.folds == fold
            scores, cost = network_scores(setup, self.rows[~is_held], self.rows[is_held], fold, checkpoints)
            meta = {"cost": asdict(cost), "code": self.keys.recorded(own_code)}
            return [(meta, {"scores": scores, "places": np.flatnonzero(is_held)})]

        return list(Order(study.store, "scorers", keys, train, setup, side_by_side=False).entries("Auditing").values())

    def by_features(self) -> list[Entry]:
        own_code = code.reach([__name__])
        key = self.keys.key("scorers", own_code, "audit", self._rows_key, self._encoder_settings)

        def compute() -> Contents:
            embedded = self._embedded() if self.encoder else None
            say(f"Scoring {len(self.rows):,} rows, each by a model of the others.")
            start = time.perf_counter()
            scores = held_out_scores(self._models(embedded), self.labels, len(self.corpus.classes), self.folds)
            seconds = time.perf_counter() - start + (embedded.meta["seconds"] if embedded else 0)
            meta = {"cost": asdict(Cost(0, seconds)), "code": self.keys.recorded(own_code)}
            return meta, {"scores": scores, "places": np.arange(len(self.rows))}

        return [self.study.store.cached("scorers", key, compute)]

    def _models(self, embedded: Entry | None) -> list[Model]:
        from easyfirst.auditing import classifiers  # scikit-learn is slow to import, and a network does without it.

        if embedded:
            return classifiers.for_embeddings(embedded.array("features"))
        if self.corpus.cells is None:
            return classifiers.for_texts(self.texts)
        return classifiers.for_table(self.corpus.cells.take(self.rows))

    def _embedded(self) -> Entry:
        """The encoder's features. They do not depend on the labels, so a corrected file reuses them."""
        path, device, images = str(self.encoder), self.study.machine.device, self.corpus.images
        if (folder := Path(path).expanduser()).is_dir():
            path = str(folder)
        if not self.texts and images is None:
            raise InputError(f"encoder={path} reads texts or pictures, and these rows are neither. Leave it out.")
        own_code = code.reach([pretrained.__name__])
        shape = None if images is None else images.shape[1:]
        key = self.keys.key("inputs", own_code, self.corpus.column("hash")[self.rows], shape, self._encoder_settings)

        def compute() -> Contents:
            say(f"Encoding {len(self.rows):,} rows with {path}.")
            start = time.perf_counter()
            if images is None:
                features = pretrained.embed_texts(self.texts, path, device)
            else:
                features = pretrained.embed_pictures(images, self.rows, path, self.side, device)
            meta = {"seconds": time.perf_counter() - start, "code": self.keys.recorded(own_code)}
            return meta, {"features": features}

        return self.study.store.cached("inputs", key, compute)

    @cached_property
    def _rows_key(self) -> str:
        return digest(self.study.data.key_of(self.rows), self.folds)

    @cached_property
    def _encoder_settings(self) -> dict[str, object] | None:
        if not self.encoder:
            return None
        folder = Path(self.encoder).expanduser()
        return {
            "model": digest_path(folder) if folder.is_dir() else self.encoder,
            "is_e5": bool(pretrained.E5.search(self.encoder)),  # Its name decides its prompt.
            "side": None if self.texts else self.side,
        }
