"""What `easyfirst.audit` returns, and what `easyfirst audit` prints and writes."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import pandas as pd

from easyfirst.auditing.findings import Findings
from easyfirst.data.exports import write_csv
from easyfirst.outputs import write_file
from easyfirst.report.audit_page import review_page

OWN_PROBABILITIES = "your own probabilities"
CONFUSIONS = 5


class AuditResult:
    """An audit. Print it, read its `table`, or `save` the table with a page for reviewing the flagged rows."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    @property
    def table(self) -> pd.DataFrame:
        """Every row, with the columns of `audit.csv`."""
        return self._findings.table.reset_index(drop=True)

    @property
    def share_wrong(self) -> float:
        """The estimated share of wrong labels. It counts those that are too doubtful to flag."""
        return self._findings.audit.share_wrong

    @property
    def confusions(self) -> pd.DataFrame:
        """How many flagged `rows` have each `label` and `suggested_label`. The commonest pairs come first."""
        return self._findings.confusions.copy()

    @property
    def conflicts(self) -> pd.DataFrame:
        """The rows of `table` that are copies with different labels, indexed by a number for each set of copies."""
        table, sets = self._findings.table, self._findings.conflicts
        rows = [row for copies in sets for row in copies]
        numbers = [number for number, copies in enumerate(sets) for _ in copies]
        return table.loc[rows].set_axis(pd.Index(numbers, name="copies"))

    @property
    def sentences(self) -> list[str]:
        """What was found. The first sentence is the verdict."""
        findings, audit = self._findings, self._findings.audit
        rows, flagged = len(audit.labels), audit.flagged
        verdict = (
            f"About {audit.share_wrong:.1%} of the {rows:,} labels are wrong. "
            f"Flagged, as more likely wrong than right: {flagged.sum():,} ({flagged.mean():.1%})."
        )
        if not flagged.any():
            verdict = (
                f"None of the {rows:,} labels is flagged: these scores show none to be more likely wrong than right."
            )
        if findings.is_guessing:
            verdict = (
                f"This audit cannot tell which of the {rows:,} labels are wrong: its scores are no better than chance. "
                "Check the columns, add rows, or give a pretrained encoder= or your own probabilities=."
            )
        sentences = [
            verdict,
            f"The scores come from {findings.scorer}. They agree with {audit.agreement:.1%} of the labels, and chance "
            f"gives {audit.chance_agreement:.1%}. The other rows are wrongly labelled, or hard for that model.",
        ]
        if findings.scorer == OWN_PROBABILITIES:
            sentences.append("They must be held out: a model that was trained on a row hides that row's error.")
        if conflicts := findings.conflicts:
            sentences.append(f"{sum(map(len, conflicts)):,} rows have a copy with another label. The page lists them.")
        if known := findings.against_clean_labels:
            sentences.append(
                f"Against the clean labels, {known['share']:.1%} are wrong. The flags have an F1 of {known['f1']:.3f}, "
                f"and the probabilities an AUROC of {known['auroc']:.3f}."
            )
        return [*sentences, *findings.corpus.notes]

    def save(self, path: str | Path, inputs: Sequence[Path] = ()) -> list[Path]:
        """Write the table and the page, and return where they are. No file of yours is changed.

        Args:
            path: A folder, for audit.csv and audit.html; or the name of the CSV file, beside which the page goes.
            inputs: Files that must not be replaced, even if easyfirst wrote them.
        """
        path = Path(path).expanduser()
        file = path if path.suffix.lower() == ".csv" else path / "audit.csv"
        page = review_page(self._findings, self.sentences)
        table_file = write_csv(self.table.round({"probability_wrong": 6}), file, inputs)
        page_file = write_file(table_file.with_suffix(".html"), lambda draft: draft.write_text(page, "utf-8"), inputs)
        return [table_file, page_file]

    def __repr__(self) -> str:
        lines = self.sentences
        commonest = self._findings.confusions[:CONFUSIONS]
        if len(commonest):
            lines.append("The most confused classes, by flagged rows:")
        for label, suggested, rows in commonest.itertuples(index=False):
            lines.append(f"{rows:8,} labelled {str(label)!r} seem to be {str(suggested)!r}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f'<pre class="tex2jax_ignore mathjax_ignore" style="white-space: pre-wrap">{escape(repr(self))}</pre>'
