"""What a part may ask about the training rows, by naming a parameter: `inputs`, `features`, `flagged` and the like.

Each is computed only when a part asks for it. What it depends on then joins the keys of that part's results.
"""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from easyfirst.auditing.noise import UNFLAGGED, about_flagged_classes
from easyfirst.component import Component, Facts
from easyfirst.data.encoders.frozen import Pretrained
from easyfirst.data.reviews import Reviews
from easyfirst.data.votes import Votes
from easyfirst.digests import digest
from easyfirst.messages import InputError, counted
from easyfirst.ranking.dynamics import Dynamics
from easyfirst.ranking.scorer import Scorer, scorer_recipe
from easyfirst.seeding import seed_everything
from easyfirst.statistics.sampling import FEWEST
from easyfirst.store import Contents, Entry, code
from easyfirst.store.code import Code
from easyfirst.study import auditing
from easyfirst.study.ranking import ScoringModels
from easyfirst.study.study import Study
from easyfirst.training.recipe import Recipe

FROM_THE_AUDIT = ("flagged", "soft_labels", "probability_wrong", "held_out_scores")
FROM_PEOPLE = ("reviews", "votes")
ABOUT_EACH_ROW = ("inputs", "images", "words", "features", "embeddings", "dynamics", *FROM_THE_AUDIT, *FROM_PEOPLE)
NOISY = 0.05  # Where this share of the training labels are wrong, the test labels are in doubt too.


def ask_for(parts: Iterable[Component], *names: str) -> bool:
    return any(part.takes(name) and name not in part.settings for part in parts for name in names)


def call_part(part: Component, kind: str, facts: Facts, seed: int) -> Any:
    """With the facts that it asks for. Whatever generator it draws from follows the seed."""
    function = part.bound(facts)
    try:
        inspect.signature(function).bind()
    except TypeError as error:
        raise InputError(
            f"{kind}={part.name} is {error}. It gets its settings, and whichever of these its parameters name: "
            f"{', '.join(facts)}."
        ) from error
    seed_everything(seed)
    return function()


@dataclass(frozen=True)
class Evidence:
    """About one study's training rows, for a method that trains by `recipe`. No other row is looked at."""

    study: Study
    recipe: Recipe
    pretrained: Pretrained

    def facts(self, seed: int, rows: np.ndarray) -> Facts:
        """For these places among the training rows."""
        study, data = self.study, self.study.data
        encoder = self.pretrained.path, self.pretrained.size
        return {
            "labels": lambda: data.labels[data.train][rows],
            "inputs": lambda: study.inputs.training_inputs()[rows],
            "images": lambda: study.inputs.training_inputs()[rows],
            "words": lambda: study.inputs.training_words().take(rows),
            "features": lambda: auditing.features_of(study, data.train, *encoder)[rows],
            "embeddings": lambda: auditing.features_of(study, data.train, *encoder)[rows] if encoder[0] else None,
            "dynamics": lambda: Dynamics(*(each[..., rows] for each in self._record().dynamics())),
            "flagged": lambda: self.audit(seed).copy_of("flagged")[rows],
            "soft_labels": lambda: self.audit(seed).copy_of("soft_labels")[rows],
            "probability_wrong": lambda: self.audit(seed).copy_of("difficulty")[rows],
            "held_out_scores": lambda: self.audit(seed).copy_of("scores")[rows],
            "reviews": lambda: self._reviews().answers.clip(min=-1)[rows],
            "votes": lambda: self._votes().counts[rows],
            "device": lambda: study.machine.device,
        }

    def settings(self, parts: Sequence[Component]) -> dict[str, Any]:
        """With the rows and the code, all that the answers to these parts depend on. Refuses what the data lacks."""
        settings: dict[str, Any] = {}
        if ask_for(parts, "words") and not self.study.data.corpus.texts:
            raise InputError(
                f"{parts[0].name} counts words, and {self.study.rows.name} holds images or numbers. "
                "Use a ranking by a model, such as ecvst."
            )
        if ask_for(parts, "images") and self.study.data.corpus.texts:
            raise InputError(f"{parts[0].name} reads images, and this data is text. Choose another, or ask for inputs.")
        if self._asks_for_features(parts):
            settings["features"] = self.pretrained.settings
        if ask_for(parts, "dynamics"):
            settings["record"] = self.scorer_settings(ScoringModels.for_a_record())
        if ask_for(parts, *FROM_THE_AUDIT):
            settings["audit"] = self._audit_settings()
        if ask_for(parts, "votes"):
            settings["votes"] = digest(self._votes().counts)
        if ask_for(parts, "reviews"):
            settings["reviews"] = {"_fingerprint_": digest(self._reviews().answers)}  # Later reviews replace these.
        return settings

    def code(self, parts: Sequence[Component]) -> Code:
        """Of these parts, and of all that they ask for."""
        found = code.reach(module for part in parts for module in part.modules) | code.own_files([__name__])
        found |= self.study.live_code(parts, with_files=True)
        if ask_for(parts, "inputs", "images", "words"):
            found |= code.reach([type(self.study.inputs).__module__])
        if ask_for(parts, "dynamics"):
            found |= self.scorer_code(ScoringModels.for_a_record())
        if self._asks_for_features(parts) or ask_for(parts, *FROM_THE_AUDIT):
            found |= self._audit_code()
        return found

    def costs(self, parts: Sequence[Component], seed: int) -> dict[str, Any]:
        """What the models took that these parts have asked about, by key."""
        costs = dict(self.audit(seed).meta["scorers"]) if ask_for(parts, *FROM_THE_AUDIT) else {}
        if ask_for(parts, "dynamics"):
            record = self._record()
            record.dynamics()
            costs |= record.costs()
        return costs

    def _asks_for_features(self, parts: Sequence[Component]) -> bool:
        """`embeddings` are the `features` of a pretrained encoder, and None without one."""
        return ask_for(parts, "features") or bool(self.pretrained.path and ask_for(parts, "embeddings"))

    def _reviews(self) -> Reviews:
        reviews, train = self.study.rows.reviews, self.study.data.train
        if reviews is None or reviews.has_label[train].sum() < 2:
            raise InputError(
                "This method needs reviews of the training rows, and there are fewer than two. Run an audit, review "
                "the rows that it asks for, and give them as reviews=."
            )
        return reviews[train]

    def _votes(self) -> Votes:
        votes = Votes.of(self.study.data.corpus, self.study.data.train)
        if votes is None:
            raise InputError("This method needs votes. Name them with data.vote_columns or data.annotator_column.")
        return votes

    # The models that score the rows

    def scorer(self, models: ScoringModels) -> Scorer:
        study, setup = self.study, self.study.setup(self._scorer_recipe(models))
        settings, own_code = self.scorer_settings(models), self.scorer_code(models)
        return Scorer(study.keys, study.data, setup, settings["epochs"], settings, own_code, models.recorded)

    def scorer_settings(self, models: ScoringModels) -> dict[str, Any]:
        settings = self.study.settings(self._scorer_recipe(models))
        del settings["metric"]  # A scorer chooses no epoch.
        return settings

    def scorer_code(self, models: ScoringModels) -> Code:
        return self.study.code(self._scorer_recipe(models))

    def _scorer_recipe(self, models: ScoringModels) -> Recipe:
        epochs = models.epochs or max(1, round(models.share * self.study.find_epochs(self.recipe)))
        recipe = self.recipe
        if models.teacher and recipe.untuned_rate:  # The rate was tuned for another model.
            recipe = recipe.with_rate(recipe.untuned_rate)
        return replace(scorer_recipe(recipe), model=models.teacher or self.recipe.model, epochs=epochs)

    def _record(self) -> Scorer:
        return self.scorer(ScoringModels.for_a_record())

    # The audit of the labels

    @property
    def is_audit_dear(self) -> bool:
        """Whether the study's own model must train for it, once for each fold."""
        return auditing.needs_network(self.study.data.corpus, self.pretrained.path)

    def audit(self, seed: int) -> Entry:
        """Where it scores by words, each seed has an audit of its own, so that the intervals include its folds' luck.

        Every seed flags as many rows as seed 0, so that they can train side by side.
        """
        study = self.study
        seed = seed if study.data.corpus.texts and not self.pretrained.path else 0
        key = study.keys.key(
            "difficulties", self._audit_code(), study.data.train_key, "audit", self._audit_settings(), seed
        )
        with study.store.claim("difficulties", {seed: key}) as (found, missing):
            return study.store.put("difficulties", [key], [self._audit_anew(seed)])[0] if missing else found[seed]

    def audit_notes(self) -> list[str]:
        """What it found, and what it took."""
        entry, data = self.audit(0), self.study.data
        flagged, (cost,) = entry.array("flagged"), entry.meta["scorers"].values()
        updates = f" and {counted(cost['updates'], 'update')}" if cost["updates"] else ""
        notes = [
            f"The audit flagged {flagged.sum():,} of the {len(flagged):,} training labels ({flagged.mean():.1%}). "
            f"It saw no other rows, and took {cost['seconds']:,.1f} seconds{updates}. {UNFLAGGED}",
            *about_flagged_classes(data.labels[data.train], flagged, data.corpus.classes),
        ]
        if (reviews := self.study.rows.reviews) and reviews.is_reviewed[data.train].any():
            used = f"It had the {reviews.is_reviewed[data.train].sum():,} reviews that are of training rows"
            too_few = f", but they did not recalibrate it. That takes {FEWEST}, with no gap in their review_order"
            notes.append(f"{used}{'' if entry.meta['is_recalibrated'] else too_few}.")
        return notes

    def doubts_test_labels(self) -> bool:
        """They are taken to come from where the training labels do, unless those were made wrong on purpose."""
        return self.study.rows.noise is None and bool(self.audit(0).array("difficulty").mean() >= NOISY)

    def _audit_anew(self, seed: int) -> Contents:
        """A row's difficulty is the chance that its label is wrong. One that a reviewer changed counts as flagged."""
        study, data = self.study, self.study.data
        is_sampled = study.rows.reviews.is_sampled[data.train] if study.rows.reviews else None
        audit = auditing.audit_rows(study, data.train, self.pretrained.path, self.pretrained.size, seed, is_sampled)
        count = (self.audit(0).array("flagged") if seed else audit.probability_wrong > 0.5).sum()
        by_doubt = np.argsort(-audit.probability_wrong, kind="stable")
        meta = {"name": "audit", "rows": data.train_key, "settings": self._audit_settings(), "seed": seed}
        meta |= {"code": study.keys.recorded(self._audit_code()), "scorers": {audit.key: asdict(audit.cost)}}
        meta["is_recalibrated"] = audit.is_recalibrated
        return meta, {
            "index": data.corpus.column("index")[data.train],
            "difficulty": audit.probability_wrong,
            "flagged": np.isin(np.arange(len(data.train)), by_doubt[:count]),
            "soft_labels": audit.soft_labels.astype(np.float32),
            "scores": audit.scores.astype(np.float32),
        }

    def _audit_settings(self) -> dict[str, Any]:
        study, data = self.study, self.study.data
        auditing.require_classes(data.corpus)
        settings = {"folds": digest(data.corpus.together[data.train])} | self.pretrained.settings
        if (reviews := study.rows.reviews) and reviews.is_reviewed[data.train].any():
            settings["_fingerprint_"] = digest(reviews.answers[data.train], reviews.is_sampled[data.train])
        if votes := Votes.of(data.corpus, data.train):
            settings["votes"] = digest(votes.items, votes.annotators, votes.classes)
        return settings | ({"scorer": study.settings(study.recipe)} if self.is_audit_dear else {})

    def _audit_code(self) -> Code:
        return self.study.code(self.study.recipe, __name__)
