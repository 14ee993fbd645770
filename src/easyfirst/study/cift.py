"""Crowd-informed fine-tuning: copies of a base model go on from it, on a crowd's rows and on the controls'."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from easyfirst.checks import positive_number, whole_number
from easyfirst.component import Component
from easyfirst.crowd import fine_tuning
from easyfirst.crowd.fine_tuning import LOSSES, Phase, train_phase
from easyfirst.crowd.sets import Crowd
from easyfirst.data.corpus import Corpus
from easyfirst.data.dataset import Data
from easyfirst.data.splits import sample
from easyfirst.data.votes import shares
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.store import Checkpoints, Contents, Entry, code
from easyfirst.store.keys import Keys
from easyfirst.study.method import Method
from easyfirst.study.runs import code_of
from easyfirst.study.source import StudyData
from easyfirst.study.study import Study
from easyfirst.training.missing import ModelsToTrain, train_missing

TRAINING_SAMPLE = 10_000  # Rows on which the training accuracy is measured


@dataclass(frozen=True)
class Tuning:
    """How to fine-tune.

    Attributes:
        losses: An arm for each of these names in `LOSSES`.
        lr_scale: A factor on the base model's learning rate.
        again: Epochs of base training after fine-tuning. Above 0, it adds those arms and their control.
    """

    losses: Sequence[str]
    epochs: int
    lr_scale: float
    again: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.losses, list | tuple) or set(self.losses) - set(LOSSES):
            raise InputError(f"losses={self.losses} must list some of {', '.join(LOSSES)}, such as losses=[mse].")
        whole_number(self.epochs, "tune.epochs")
        positive_number(self.lr_scale, "tune.lr_scale")
        whole_number(self.again, "again", least=0)


def join_crowd(keys: Keys, rows: StudyData, read_crowd: Component) -> Crowd:
    """The crowd's votes on these rows, divided into those to fine-tune on and those to evaluate."""
    if not rows.data.corpus.task_type.has_one_class:
        raise InputError(
            f"cift learns from votes on each row's one class, and this is task={rows.data.corpus.task}. The jobs "
            "train, score, compare and predict work for it."
        )

    def join(scratch: Path) -> Contents:
        facts = {"data": lambda: rows.data, "source": lambda: rows.reader_settings, "scratch": lambda: scratch}
        return {}, asdict(read_crowd.bound(facts)())

    source = rows.source and rows.source.key
    key = keys.key("crowds", code.reach(read_crowd.modules), source, rows.data.key, read_crowd.description)
    entry = keys.store.cached_with_scratch("crowds", key, join)
    return Crowd(**{each.name: np.array(entry.array(each.name)) for each in fields(Crowd)})


def base_rows(rows: StudyData, crowd: Crowd, subset: int | None, sick: Corpus | None) -> StudyData:
    """The base model's rows. It trains on no row that is evaluated, nor on any copy of one."""
    whole = rows.data
    banned = np.concatenate([crowd.evaluated, crowd.withheld, whole.test])
    train, validation = whole.other_than(whole.train, banned), whole.other_than(whole.validation, banned)
    if len(train) < 4:
        raise InputError("Every base row is in the crowd, or repeats an evaluated one. Add other training rows.")
    corpus = whole.corpus if sick is None else _with_sick(whole.corpus, sick)
    data = Data(corpus, train, validation, whole.test, whole.notes).limited(subset)
    return replace(rows, data=data, splits=replace(rows.splits, subset=subset))


def _with_sick(corpus: Corpus, sick: Corpus) -> Corpus:
    """SICK's rows follow the source's, so that one encoder numbers both. They are in no split."""
    if corpus.classes != sick.classes or "second" not in corpus.table.column_names:
        raise InputError("The SICK controls are for sentence pairs, such as data=snli. Set sick.use=false.")
    return replace(corpus, table=pa.concat_tables([corpus.table, sick.table.select(corpus.table.column_names)]))


class CrowdTrial:
    """Arms are compared only within a trial: one base method, one crowd, and one way to fine-tune.

    `crowd_settings` are all that `crowd` depends on.
    """

    def __init__(
        self, name: str, study: Study, base: Method, crowd: Crowd, crowd_settings: dict[str, Any], tuning: Tuning
    ) -> None:
        recipe = base.recipe
        self.name, self.study, self.crowd, self.tuning = name, study, crowd, tuning
        self.recipe = recipe.at_constant_rate()
        self.code = code_of(study, base) | study.code(recipe, fine_tuning.__name__, LOSSES["mse"].__module__)
        self.design = {
            "crowd": crowd_settings,
            "tune": {"epochs": tuning.epochs, "lr_scale": tuning.lr_scale},
            "base": base.settings,
            **study.describe().settings,
            "epochs": study.recipe.epochs,  # As given, so that a sweep's sizes with epochs=auto are plotted together
        }

        data = study.data
        train = data.train[sample(data.labels[data.train], min(TRAINING_SAMPLE, len(data.train)))]
        self.evaluated = {"crowd": crowd.evaluated, "test": data.other_than(data.test, crowd.tuned), "train": train}
        self.truth = {f"{part}_labels": data.labels[rows] for part, rows in self.evaluated.items()}
        for part, rows in self.evaluated.items():
            self.truth[f"{part}_groups"] = np.unique(data.corpus.together[rows], return_inverse=True)[1]
        self.truth |= {"crowd_shares": shares(crowd.evaluated_counts), "items": crowd.items}
        contents = [data.key_of(rows) for rows in self.evaluated.values()]
        self.key = digest(study.describe().key, self.design, *contents, *self.truth.values())

    def train(self, bases: list[Entry], sick_rows: np.ndarray) -> None:
        """Train each arm that the store lacks, from each of the base runs. `sick_rows` may be empty."""
        data, setup, again = self.study.data, self.study.setup(self.recipe), self.tuning.again
        arms = {"none": self._train_arm("none", Phase(setup, data.train, 0, {}), bases)}
        for loss in self.tuning.losses:
            arms[loss] = self._train_arm(loss, self._fine_tuning(self.crowd.tuned, loss), bases)
        if again:
            for name, parents in arms.items():
                self._train_arm(f"{name}_again", Phase(setup, data.train, again, {"again": again}), parents)
        if len(sick_rows):
            hundred = sick_rows[sample(data.labels[sick_rows], min(100, len(sick_rows)))]
            self._train_arm("sick_100", self._fine_tuning(hundred, "cce"), bases)
            self._train_arm("sick_all", self._fine_tuning(sick_rows, "cce"), bases)

    def _fine_tuning(self, rows: np.ndarray, loss: str) -> Phase:
        study, recipe = self.study, self.recipe
        gentle = recipe.with_rate(recipe.rate * self.tuning.lr_scale)
        setup = study.setup(gentle.with_loss(Component(LOSSES[loss])))
        if loss != "cce":
            soft_targets = np.zeros((len(study.data.labels), study.task.output_size), np.float32)
            soft_targets[self.crowd.tuned] = shares(self.crowd.tuned_counts)
            setup = replace(setup, targets=soft_targets)
        rows = study.data.other_than(rows, np.concatenate([self.evaluated["crowd"], self.evaluated["test"]]))
        settings = self.design["tune"] | {"loss": loss, "rows": digest(study.data.key_of(rows), setup.targets[rows])}
        return Phase(setup, rows, self.tuning.epochs, settings)

    def _train_arm(self, name: str, phase: Phase, parents: list[Entry]) -> list[Entry]:
        study = self.study
        shared: dict[str, Any] = {"trial": self.key, "name": self.name, "design": self.design, "arm": name}
        shared |= {"source": study.describe().source, "base_rows": len(study.data.train), "phase": phase.settings}

        def tune(places: list[int], checkpoints: Checkpoints) -> Iterator[Contents]:
            cohort = [parents[place] for place in places]
            for own, parts in train_phase(phase, cohort, self.evaluated, f"{self.name} {name}", checkpoints):
                meta = shared | own | {"code": study.keys.recorded(self.code), "finished": time.time()}
                yield meta, parts | self.truth

        keys = {
            place: study.keys.key("arms", self.code, self.key, name, phase.settings, parent.meta["seed"])
            for place, parent in enumerate(parents)
        }
        (entries,) = train_missing([ModelsToTrain(study.store, "arms", keys, tune, phase.setup)], f"{self.name} {name}")
        return list(entries.values())
