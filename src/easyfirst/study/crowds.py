"""A study with a crowd: which rows each phase of CIFT may train on, and which it is evaluated on."""

from dataclasses import asdict, fields, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from easyfirst import code
from easyfirst.component import Component
from easyfirst.crowd.sets import Crowd
from easyfirst.data.dataset import Corpus, Data
from easyfirst.keys import Keys
from easyfirst.messages import InputError
from easyfirst.store import Contents
from easyfirst.study.source import StudyData


def join_crowd(keys: Keys, rows: StudyData, read_crowd: Component) -> Crowd:
    """The crowd's votes on these rows, divided into those to fine-tune on and those to evaluate."""
    if rows.data.corpus.task != "classification":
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
