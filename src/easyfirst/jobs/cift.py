"""The CIFT job: train a base model once, fine-tune copies of it on a crowd and on the controls, and compare them."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from omegaconf import DictConfig, ListConfig

from easyfirst.crowd.losses import LOSSES
from easyfirst.crowd.sets import Crowd
from easyfirst.crowd.votes import shares
from easyfirst.data.dataset import Corpus, Data
from easyfirst.data.splits import sample
from easyfirst.jobs.methods import Method
from easyfirst.jobs.report import publish
from easyfirst.jobs.study import Study, read_source
from easyfirst.jobs.targets import bind, describe, positive
from easyfirst.jobs.tracking import tracked
from easyfirst.jobs.train import train
from easyfirst.messages import InputError
from easyfirst.report.results import study_key
from easyfirst.store import Contents, Entry, digest
from easyfirst.training.fit import cohorts
from easyfirst.training.phases import Phase, train_phase

TRAINING_SAMPLE = 10_000  # Rows on which the training accuracy is measured


class CrowdStudy(Study):
    """A study whose base training sees no row that is evaluated, nor any copy of one."""

    @cached_property
    def whole(self) -> Data:
        return Data.split(Corpus.open(self.source), self.splits["validation"], self.splits["test"])

    @cached_property
    def crowd(self) -> Crowd:
        key = digest(self.source.key, self.whole.key, describe(self.cfg.crowd))

        def join(_: object) -> Iterator[Contents]:
            with self.store.scratch(key) as scratch:
                offers = {"data": lambda: self.whole, "source": lambda: dict(self.cfg.data), "scratch": lambda: scratch}
                yield {}, asdict(bind(self.cfg.crowd, **offers)())

        entry = self.store.ensure("crowds", {key: key}, join)[key]
        return Crowd(**{name: entry.array(name) for name in Crowd.__dataclass_fields__})

    @cached_property
    def data(self) -> Data:
        """SICK's rows, if it is a control, follow the source's in the corpus, and are in no split."""
        whole, crowd, corpus = self.whole, self.crowd, self.whole.corpus
        if self.cfg.sick.use:
            sick = Corpus.open(read_source(self.store, self.cfg.sick.source))
            if corpus.classes != sick.classes or "second" not in corpus.table.column_names:
                raise InputError("The SICK controls are for sentence pairs, such as data=snli. Set sick.use=false.")
            corpus = replace(
                corpus, table=pa.concat_tables([corpus.table, sick.table.select(corpus.table.column_names)])
            )
        banned = np.concatenate([crowd.evaluated, crowd.withheld, whole.test])
        data = Data(
            corpus, whole.other_than(whole.train, banned), whole.other_than(whole.validation, banned), whole.test
        )
        if len(data.train) < 4:
            raise InputError(
                "Every base row is in the crowd, or is a copy of an evaluated one. Add other training rows."
            )
        return data.limited(self.splits["subset"])

    @cached_property
    def evaluated(self) -> dict[str, np.ndarray]:
        data = self.data
        train = data.train[sample(data.labels[data.train], min(TRAINING_SAMPLE, len(data.train)))]
        return {"crowd": self.crowd.evaluated, "test": data.other_than(data.test, self.crowd.tuned), "train": train}

    def phases(self) -> dict[str, Phase]:
        """Every arm's last phase, by its name. An arm called X_again goes on from X."""
        cfg, data, crowd = self.cfg, self.data, self.crowd
        base, tune = self.recipe("model"), describe(cfg.tune)
        optimizer: Any = base.optimizer
        gentle = replace(base, optimizer=partial(optimizer, lr=optimizer.keywords["lr"] * cfg.tune.lr_scale))
        soft = np.zeros((len(data.labels), base.classes), np.float32)
        soft[crowd.tuned] = shares(crowd.tuned_counts)

        def tuning(rows: np.ndarray, loss: str) -> Phase:
            rows = data.other_than(rows, np.concatenate([self.evaluated["crowd"], self.evaluated["test"]]))
            targets = data.labels if loss == "cce" else soft
            settings = tune | {"loss": loss, "rows": digest(data.key_of(rows), targets[rows])}
            return Phase(
                replace(gentle, loss=LOSSES[loss]), rows, targets, positive(cfg.tune.epochs, "tune.epochs"), settings
            )

        phases = {"none": Phase(base, data.train, data.labels, 0, {})} | {
            loss: tuning(crowd.tuned, loss) for loss in cfg.losses
        }
        if cfg.again:
            again = Phase(base, data.train, data.labels, positive(cfg.again, "again"), {"again": cfg.again})
            phases |= {f"{name}_again": again for name in phases}
        if len(sick := np.arange(len(self.whole.labels), len(data.labels))):
            phases |= {"sick_100": tuning(sick[sample(data.labels[sick], min(100, len(sick)))], "cce")}
            phases |= {"sick_all": tuning(sick, "cce")}
        return phases


def main(cfg: DictConfig) -> None:
    if not isinstance(cfg.tune.lr_scale, int | float) or cfg.tune.lr_scale <= 0:
        raise InputError(f"tune.lr_scale={cfg.tune.lr_scale} must be a number above 0.")
    if not isinstance(cfg.losses, ListConfig) or set(cfg.losses) - set(LOSSES):
        raise InputError(f"losses={cfg.losses} must list some of {', '.join(LOSSES)}, such as losses=[mse].")
    study = CrowdStudy(cfg)
    phases, data, crowd, method = study.phases(), study.data, study.crowd, Method(study, cfg)
    with tracked(cfg) as tracker:
        bases = train(method, tracker)

    truth = {f"{name}_labels": data.labels[rows] for name, rows in study.evaluated.items()}
    truth |= {"crowd_shares": shares(crowd.evaluated_counts), "items": np.asarray(crowd.items)}
    # Arms are compared only within a trial: one base method, one crowd, and one way to fine-tune.
    design = {
        "crowd": describe(cfg.crowd),
        "tune": describe(cfg.tune),
        "base": method.settings,
        **study.settings("model", cfg.epochs),  # As given, so that the sizes of a sweep with epochs=auto plot together
    }
    trial = digest(study_key(bases[0]), design, *map(data.key_of, study.evaluated.values()), *truth.values())
    name = f"{cfg.crowd.name} {cfg.crowd.get('held_out', '')}".strip()
    shared = {"trial": trial, "name": name, "design": design, "source": study.source.key, "base_rows": len(data.train)}

    arms: dict[str, list[Entry]] = {}
    for arm, phase in phases.items():
        parents = arms[arm.removesuffix("_again")] if arm.endswith("_again") else bases
        arms[arm] = _arm(study, phase, parents, shared | {"arm": arm, "phase": phase.settings}, truth)
    publish(study.store, "vanilla", focus=trial)


def _arm(
    study: CrowdStudy, phase: Phase, parents: list[Entry], meta: dict[str, Any], truth: dict[str, np.ndarray]
) -> list[Entry]:
    def compute(missing: list[int]) -> Iterator[Contents]:
        for cohort in cohorts([parents[place] for place in missing], study.cohort_size):
            for own, parts in train_phase(phase, cohort, study.evaluated, f"{meta['name']} {meta['arm']}"):
                yield meta | own, parts | truth

    keys = {
        place: digest(parent.key, meta["trial"], meta["arm"], phase.settings) for place, parent in enumerate(parents)
    }
    return list(study.store.ensure("arms", keys, compute).values())
