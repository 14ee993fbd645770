"""What `easyfirst.audit` returns, and what `easyfirst audit` prints and writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from easyfirst.auditing.findings import Findings, free_name
from easyfirst.auditing.noise import UNFLAGGED, about_flagged_classes
from easyfirst.data.corpus import SPLITS
from easyfirst.data.exports import write_csv
from easyfirst.outputs import write_file
from easyfirst.report.examples import as_picture, png_uri
from easyfirst.report.templating import render

OWN_PROBABILITIES = "your own probabilities"
CONFUSIONS, DOUBTFUL_ROWS = 5, 10  # That are printed
TEXT_START = 60  # Characters
MOST_ROWS = 2_000  # In each of the page's lists. Nobody reviews more there, and the table has them all.
UNFLAGGED_ROWS = 50
MOST_CONFUSIONS = 15


class AuditResult:
    """An audit. Print it, read its `table`, or `save` the table with a page for reviewing the doubtful rows."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    @property
    def table(self) -> pd.DataFrame:
        """Every row, with the columns of `audit.csv`. Rows that came from pandas keep their index."""
        table, own_index = self._findings.table, self._findings.own_index
        return table.reset_index(drop=True) if own_index is None else table.set_axis(own_index)

    @property
    def share_wrong(self) -> float:
        """At least this share of the labels seem to be wrong. Errors that the scores do not show come on top."""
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
            f"At least {audit.share_wrong:.1%} of the {rows:,} labels seem to be wrong. "
            f"Flagged, as more likely wrong than right: {flagged.sum():,} ({flagged.mean():.1%})."
        )
        if not flagged.any():
            verdict = f"None of the {rows:,} labels is flagged, which does not show that they are right."
        if audit.is_guessing:
            verdict = (
                f"This audit cannot tell which of the {rows:,} labels are wrong: its scores are no better than chance. "
                "Check the columns, add rows, or give a pretrained encoder= or your own probabilities=."
            )
        sentences = [
            verdict,
            UNFLAGGED,
            *about_flagged_classes(audit.labels, flagged, findings.classes),
            f"The scores come from {findings.scorer}. Averaged over the classes, they agree with "
            f"{audit.agreement:.1%} of the labels, and chance gives {audit.chance_agreement:.1%}.",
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
        table_file = write_csv(self._exported(), file, inputs)
        page = _review_page(self._findings, self.sentences, table_file.name)
        page_file = write_file(table_file.with_suffix(".html"), lambda draft: draft.write_text(page, "utf-8"), inputs)
        return [table_file, page_file]

    def _exported(self) -> pd.DataFrame:
        """`table`, with the user's own index in its last columns."""
        table = self.table
        table["probability_wrong"] = [float(f"{chance:.6g}") for chance in table["probability_wrong"]]
        if self._findings.own_index is not None:
            for level, name in enumerate(table.index.names):
                table[free_name(str(name or "index"), table.columns)] = table.index.get_level_values(level)
        return table.reset_index(drop=True)

    def __repr__(self) -> str:
        lines = self.sentences
        commonest = self._findings.confusions[:CONFUSIONS]
        if len(commonest):
            lines.append("The most confused classes, by flagged rows:")
        for label, suggested, rows in commonest.itertuples(index=False):
            lines.append(f"{rows:8,} labelled {str(label)!r} seem to be {str(suggested)!r}")
        lines.append("The most doubtful rows, each with its likeliest other class:")
        for row in _shown(self._findings, self._findings.audit.by_doubt[:DOUBTFUL_ROWS]):
            starts = [repr(text if len(text) <= TEXT_START else f"{text[:TEXT_START]}...") for text in row.texts]
            judged = f"  {row.place}: labelled {row.label!r}, may be {row.alternative!r} ({row.doubt})"
            lines.append(" ".join([judged, *starts]))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f'<pre class="tex2jax_ignore mathjax_ignore" style="white-space: pre-wrap">{escape(repr(self))}</pre>'


@dataclass(frozen=True)
class ShownRow:
    """`cells` are the columns of the user's file, less the texts.

    `doubt` gives no chance for a row that is not flagged: that can be far too low, and would vouch for the label.
    """

    place: str
    label: str
    alternative: str
    doubt: str
    texts: list[str]
    cells: dict[str, str]
    image: str | None


def _review_page(findings: Findings, sentences: list[str], table_file: str) -> str:
    """The most doubtful rows, and the copies whose labels differ. The CSV file, `table_file`, lies beside it."""
    audit = findings.audit
    flagged_count = int(audit.flagged.sum())
    flagged, unflagged = audit.by_doubt[:flagged_count], audit.by_doubt[flagged_count:]
    conflicts, room = [], MOST_ROWS
    for copies in findings.conflicts:
        if room > 0:
            conflicts.append({"size": len(copies), "rows": _shown(findings, copies[:room])})
        room -= len(copies)
    return render(
        "audit.html",
        name=findings.name,
        sentences=sentences,
        table_file=table_file,
        is_guessing=audit.is_guessing,
        confusions=findings.confusions[:MOST_CONFUSIONS].to_dict("records"),
        confusion_count=len(findings.confusions),
        flagged=_shown(findings, flagged[:MOST_ROWS]),
        flagged_count=flagged_count,
        unflagged=_shown(findings, unflagged[:UNFLAGGED_ROWS]),
        unflagged_count=len(unflagged),
        conflicts=conflicts,
        conflict_count=len(findings.conflicts),
    )


def _shown(findings: Findings, rows: np.ndarray) -> list[ShownRow]:
    corpus, audit, flagged, shown = findings.corpus, findings.audit, findings.audit.flagged, []
    own_columns = findings.own_columns.loc[rows].astype(object)  # As objects, so that whole numbers stay whole
    for row in rows:
        texts, place = [column[row].as_py() or "" for column in corpus.texts], _place(findings, row)
        cells = {str(name): str(value) for name, value in own_columns.loc[row].dropna().items()}
        shown.append(
            ShownRow(
                place=place,
                label=corpus.classes[audit.labels[row]],
                alternative=corpus.classes[audit.alternative[row]],
                doubt=f"{audit.probability_wrong[row]:.1%} likely wrong" if flagged[row] else "not flagged",
                texts=texts,
                cells={name: value for name, value in cells.items() if value.strip() not in ["", place, *texts]},
                image=None if corpus.images is None else png_uri(as_picture(corpus.images[row])),
            )
        )
    return shown


def _place(findings: Findings, row: int) -> str:
    """The one name by which the user can best find the row."""
    if findings.own_index is not None:
        return f"row {findings.own_index[[row]].tolist()[0]!r} of your index"
    table = findings.corpus.table
    split, place = SPLITS[table["split"][row].as_py()], f"data row {table['index'][row].as_py():,} (from 0)"
    if "file" in table.column_names and table["file"][row].as_py():
        place = table["file"][row].as_py()
    elif findings.files.get(split):
        place = f"{findings.files[split]}, {place}"
    return place if findings.is_one_file else f"{place}, in the {split} split"
