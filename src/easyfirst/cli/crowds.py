"""A study with a crowd: which rows each phase of CIFT may train on, and which it is evaluated on."""

from dataclasses import asdict, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from easyfirst.cli.study import Study, read_source
from easyfirst.cli.targets import bind, describe, positive
from easyfirst.crowd.losses import LOSSES
from easyfirst.crowd.sets import Crowd
from easyfirst.crowd.votes import shares
from easyfirst.data.dataset import Corpus, Data
from easyfirst.data.splits import sample
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.store import Contents
from easyfirst.training.phases import Phase

TRAINING_SAMPLE = 10_000  # Rows on which the training accuracy is measured


class CrowdStudy(Study):
    """A study whose base training sees no row that is evaluated, nor any copy of one."""

    @cached_property
    def whole(self) -> Data:
        return Data.split(Corpus.open(self.source), self.splits["validation"], self.splits["test"])

    @cached_property
    def crowd(self) -> Crowd:
        key = digest(self.source.key, self.whole.key, describe(self.cfg.crowd))

        def join(scratch: Path) -> Contents:
            offers = {"data": lambda: self.whole, "source": lambda: dict(self.cfg.data), "scratch": lambda: scratch}
            return {}, asdict(bind(self.cfg.crowd, **offers)())

        entry = self.store.cached_with_scratch("crowds", key, join)
        return Crowd(**{name: entry.array(name) for name in Crowd.__dataclass_fields__})

    @cached_property
    def clean(self) -> Data:
        whole = self.whole
        banned = np.concatenate([self.crowd.evaluated, self.crowd.withheld, whole.test])
        train, validation = whole.other_than(whole.train, banned), whole.other_than(whole.validation, banned)
        if len(train) < 4:
            raise InputError("Every base row is in the crowd, or repeats an evaluated one. Add other training rows.")
        corpus = self._with_sick(whole.corpus) if self.cfg.sick.use else whole.corpus
        return Data(corpus, train, validation, whole.test).limited(self.splits["subset"])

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
            return Phase(replace(gentle, loss=LOSSES[loss]), rows, targets, cfg.tune.epochs, settings)

        phases = {"none": Phase(base, data.train, data.labels, 0, {})}
        phases |= {loss: tuning(crowd.tuned, loss) for loss in cfg.losses}
        if cfg.again:
            again = Phase(base, data.train, data.labels, positive(cfg.again, "again"), {"again": cfg.again})
            phases |= {f"{name}_again": again for name in phases}
        if len(sick := np.arange(len(self.whole.labels), len(data.labels))):
            phases |= {"sick_100": tuning(sick[sample(data.labels[sick], min(100, len(sick)))], "cce")}
            phases |= {"sick_all": tuning(sick, "cce")}
        return phases

    def _with_sick(self, corpus: Corpus) -> Corpus:
        """SICK's rows follow the source's, so that one encoder numbers both. They are in no split."""
        sick = Corpus.open(read_source(self.store, self.cfg.sick.source))
        if corpus.classes != sick.classes or "second" not in corpus.table.column_names:
            raise InputError("The SICK controls are for sentence pairs, such as data=snli. Set sick.use=false.")
        return replace(corpus, table=pa.concat_tables([corpus.table, sick.table.select(corpus.table.column_names)]))
