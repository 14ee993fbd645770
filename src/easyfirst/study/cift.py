"""Crowd-informed fine-tuning: copies of a base model go on from it, on a crowd's rows and on the controls'."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from easyfirst.checks import positive_number, whole_number
from easyfirst.component import Component
from easyfirst.crowd.losses import LOSSES
from easyfirst.crowd.sets import Crowd
from easyfirst.crowd.votes import shares
from easyfirst.data.splits import sample
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.store import Checkpoints, Contents, Entry
from easyfirst.study.arm import Arm
from easyfirst.study.record import RunRecord
from easyfirst.training import phases
from easyfirst.training.orders import Order
from easyfirst.training.phases import Phase, train_phase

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


@dataclass
class CrowdTrial:
    """Arms are compared only within a trial: one base method, one crowd, and one way to fine-tune.

    Attributes:
        crowd_settings: All that `crowd` depends on.
        sick_rows: The rows of the SICK controls, if there are any.
    """

    name: str
    base: Arm
    crowd: Crowd
    crowd_settings: dict[str, Any]
    tuning: Tuning
    sick_rows: np.ndarray

    @cached_property
    def evaluated(self) -> dict[str, np.ndarray]:
        data = self.base.study.data
        train = data.train[sample(data.labels[data.train], min(TRAINING_SAMPLE, len(data.train)))]
        return {"crowd": self.crowd.evaluated, "test": data.other_than(data.test, self.crowd.tuned), "train": train}

    @cached_property
    def key(self) -> str:
        study = self.base.study
        evaluated = [study.data.key_of(rows) for rows in self.evaluated.values()]
        return digest(study.facts.key, self._design, *evaluated, *self._truth.values())

    def phases(self) -> dict[str, Phase]:
        """Every arm's last phase, by its name. An arm called X_again goes on from X."""
        study, tuning = self.base.study, self.tuning
        base = study.setup(self.base.method.recipe.at_constant_rate())
        found = {"none": Phase(base, study.data.train, 0, {})}
        found |= {loss: self._fine_tuning(self.crowd.tuned, loss) for loss in tuning.losses}
        if tuning.again:
            again = Phase(base, study.data.train, tuning.again, {"again": tuning.again})
            found |= {f"{name}_again": again for name in found}
        if len(sick := self.sick_rows):
            hundred = sick[sample(study.data.labels[sick], min(100, len(sick)))]
            found |= {"sick_100": self._fine_tuning(hundred, "cce"), "sick_all": self._fine_tuning(sick, "cce")}
        return found

    def train(self, bases: Sequence[RunRecord]) -> None:
        """Train each arm that the store lacks, from each of the base runs."""
        arms: dict[str, list[Entry]] = {}
        for name, phase in self.phases().items():
            parents = arms[name.removesuffix("_again")] if name.endswith("_again") else [run.entry for run in bases]
            arms[name] = self._train_arm(name, phase, parents)

    @cached_property
    def code(self) -> dict[str, str]:
        own = self.base.study.code(self.base.method.recipe, phases.__name__, LOSSES["mse"].__module__)
        return self.base.code | own

    @cached_property
    def _design(self) -> dict[str, Any]:
        """The epochs are as given, so that the sizes of a sweep with epochs=auto are plotted together."""
        study, tuning = self.base.study, self.tuning
        settings = study.facts.settings | {"epochs": study.recipe.epochs}
        tune = {"epochs": tuning.epochs, "lr_scale": tuning.lr_scale}
        return {"crowd": self.crowd_settings, "tune": tune, "base": self.base.departures, **settings}

    @cached_property
    def _truth(self) -> dict[str, np.ndarray]:
        labels = self.base.study.data.labels
        truth = {f"{name}_labels": labels[rows] for name, rows in self.evaluated.items()}
        together = self.base.study.data.corpus.together
        for name, rows in self.evaluated.items():
            truth[f"{name}_groups"] = np.unique(together[rows], return_inverse=True)[1]
        return truth | {"crowd_shares": shares(self.crowd.evaluated_counts), "items": np.asarray(self.crowd.items)}

    def _fine_tuning(self, rows: np.ndarray, loss: str) -> Phase:
        study, recipe = self.base.study, self.base.method.recipe.at_constant_rate()
        gentle = recipe.with_rate(recipe.rate * self.tuning.lr_scale)
        setup = study.setup(gentle.with_loss(Component(LOSSES[loss])))
        if loss != "cce":
            soft_targets = np.zeros((len(study.data.labels), study.task.output_size), np.float32)
            soft_targets[self.crowd.tuned] = shares(self.crowd.tuned_counts)
            setup = replace(setup, targets=soft_targets)
        rows = study.data.other_than(rows, np.concatenate([self.evaluated["crowd"], self.evaluated["test"]]))
        settings = self._design["tune"] | {"loss": loss, "rows": digest(study.data.key_of(rows), setup.targets[rows])}
        return Phase(setup, rows, self.tuning.epochs, settings)

    def _train_arm(self, name: str, phase: Phase, parents: list[Entry]) -> list[Entry]:
        study = self.base.study
        shared: dict[str, Any] = {"trial": self.key, "name": self.name, "design": self._design, "arm": name}
        shared |= {"source": study.facts.source, "base_rows": len(study.data.train), "phase": phase.settings}

        def tune(places: list[int], checkpoints: Checkpoints) -> Iterator[Contents]:
            cohort = [parents[place] for place in places]
            for own, parts in train_phase(phase, cohort, self.evaluated, f"{self.name} {name}", checkpoints):
                yield (
                    shared | own | {"code": study.keys.recorded(self.code), "finished": time.time()},
                    parts | self._truth,
                )

        keys = {
            place: study.keys.key("arms", self.code, self.key, name, phase.settings, parent.meta["seed"])
            for place, parent in enumerate(parents)
        }
        return list(Order(study.store, "arms", keys, tune, phase.setup).entries(f"{self.name} {name}").values())
