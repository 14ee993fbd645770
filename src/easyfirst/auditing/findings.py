"""An audit's findings in the user's own terms: class names, places in the file, and the file's other columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

from easyfirst.auditing.noise import LabelAudit
from easyfirst.auditing.source_rows import SourceColumns, free_name, without_earlier_audit
from easyfirst.data.corpus import SPLITS, Corpus


@dataclass(frozen=True)
class Findings:
    """The audit of every row of a corpus. Its tables are indexed by the rows' places in the corpus.

    Attributes:
        name: What to call the data.
        classes: The user's own value for each class.
        scorer: What gave the scores, in words.
        clean_labels: Every row's label before any was made wrong on purpose.
        own_index: What pandas calls each row, where the user's rows have an index other than 0, 1, 2 and so on.
    """

    name: str
    corpus: Corpus
    classes: Sequence[Any]
    audit: LabelAudit
    source: SourceColumns
    scorer: str
    clean_labels: np.ndarray | None = None
    own_index: pd.Index | None = None

    @cached_property
    def is_one_file(self) -> bool:
        return pd.Index(self.corpus.column("index")).is_unique

    @cached_property
    def own_columns(self) -> pd.DataFrame:
        """The source's other columns."""
        return without_earlier_audit(self.source.frame, self.corpus.column("index"))

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every row, in the order of the user's file, or of one file after another."""
        audit, index, names = self.audit, self.corpus.column("index"), np.array(self.classes)
        columns = {
            "index": index,
            "label": names[audit.labels],
            "suggested_label": names[audit.suggested],
            "alternative_label": names[audit.alternative],
            "probability_wrong": audit.probability_wrong,
            "flagged": audit.flagged,
        }
        if not self.is_one_file:
            columns["split"] = np.array(SPLITS)[self.corpus.column("split")]
        if self.clean_labels is not None:
            columns["clean_label"] = names[self.clean_labels]
        others = self.own_columns
        for name in others:
            own_name = free_name(name, [*columns, *others]) if name in columns else name
            columns[own_name] = others[name]
        table = pd.DataFrame(columns)
        return table.sort_values("index") if self.is_one_file else table

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """`label`, `suggested_label`, and how many flagged `rows` have that pair. The commonest come first."""
        changed = self.table[self.table["label"] != self.table["suggested_label"]]
        counts = changed.groupby(["label", "suggested_label"]).size()
        return counts.sort_values(ascending=False, kind="stable").reset_index(name="rows")

    @cached_property
    def conflicts(self) -> list[np.ndarray]:
        """Each set of rows that are copies of one another, and do not all have one label."""
        rows = self.table.index
        copies = pd.DataFrame({"input": self.corpus.input_ids[rows], "label": self.audit.labels[rows]}, rows)
        differing = copies[copies.groupby("input")["label"].transform("nunique") > 1]
        return [each.index.to_numpy() for _, each in differing.groupby("input", sort=False)]

    @cached_property
    def against_clean_labels(self) -> dict[str, float] | None:
        """How well the audit found the labels that were made wrong on purpose."""
        if self.clean_labels is None:
            return None
        is_wrong = self.audit.labels != self.clean_labels
        if is_wrong.all() or not is_wrong.any():
            return None
        return {
            "share": float(is_wrong.mean()),
            "f1": f1_score(is_wrong, self.audit.flagged),
            "auroc": roc_auc_score(is_wrong, self.audit.probability_wrong),
        }
