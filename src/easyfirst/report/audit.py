"""What `easyfirst.audit` returns, and what `easyfirst audit` prints and writes."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from easyfirst.auditing.consensus import annotator_table
from easyfirst.auditing.findings import Findings, free_name
from easyfirst.auditing.noise import UNFLAGGED, LabelAudit, about_flagged_classes
from easyfirst.checks import whole_number
from easyfirst.data.exports import rounded, write_csv
from easyfirst.data.reviews import Reviews
from easyfirst.messages import counted
from easyfirst.outputs import write_file
from easyfirst.report.cards import ShownRows
from easyfirst.report.review import ReviewPage, sample_queue
from easyfirst.statistics.sampling import FEWEST, USUAL

OWN_PROBABILITIES = "your own probabilities"
CONFUSIONS, DOUBTFUL_ROWS, ANNOTATORS = 5, 10, 10  # That are printed
TEXT_START = 60  # Characters
MOST_ROWS, MOST_PICTURES = 2_000, 500  # In a list on the page. Nobody reviews more there; the table has them all.
UNFLAGGED_ROWS = 50
MOST_CONFUSIONS = 15
MORE = 4  # Times as many reviews, for the sentence on what they would buy


class AuditResult:
    """An audit. Print it, read its `table`, or `save` the table with a page for reviewing the doubtful rows."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._shown = ShownRows(findings.corpus, findings.own_columns, findings.files, findings.own_index)

    @property
    def table(self) -> pd.DataFrame:
        """Every row, with the columns of `audit.csv`. Rows that came from pandas keep their index."""
        table, own_index = self._findings.table, self._findings.own_index
        return table.reset_index(drop=True) if own_index is None else table.set_axis(own_index)

    @property
    def share_wrong(self) -> float:
        """By the reviewed sample. Without one it is a lower bound: errors that the scores hide come on top."""
        return self._findings.audit.share_wrong

    @property
    def share_interval(self) -> tuple[float, float] | None:
        """The 95% interval of `share_wrong`. None until a sample has been reviewed."""
        measured = self._findings.audit.measured_share()
        return measured and measured[1:]

    def to_review(self, count: int = USUAL) -> list[int]:
        """The positions of the next rows to review, from 0. They extend the sample, whatever their number."""
        audit = self._findings.audit
        order = audit.sample.order
        return order[~audit.is_reviewed[order]][: whole_number(count, "count")].tolist()

    @property
    def annotators(self) -> pd.DataFrame | None:
        """With votes: each annotator's `votes`, and the share that seem `right`, from `right_low` to `right_high`."""
        return annotator_table(self._findings.audit) if self._findings.audit.votes else None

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
        sentences = [
            *_about_the_share(audit),
            *self._about_the_reviews(),
            UNFLAGGED,
            *about_flagged_classes(audit.labels, audit.flagged, findings.classes),
            f"The scores come from {findings.scorer}. Averaged over the classes, they agree with "
            f"{audit.agreement:.1%} of the labels, and chance gives {audit.chance_agreement:.1%}.",
        ]
        if findings.scorer == OWN_PROBABILITIES:
            sentences.append("They must be held out: a model that was trained on a row hides that row's error.")
        if votes := audit.votes:
            sentences.append(
                f"Each suggested label is the consensus of the scores and the votes: {len(votes.classes):,} of those, "
                f"by {counted(len(votes.names), 'annotator')}."
            )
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
        page = self._page(table_file.name)
        page_file = write_file(table_file.with_suffix(".html"), lambda draft: draft.write_text(page, "utf-8"), inputs)
        if (annotators := self.annotators) is None:
            return [table_file, page_file]
        named = table_file.with_stem(f"{table_file.stem}_annotators")
        return [table_file, page_file, write_csv(annotators.apply(rounded), named, inputs)]

    def _about_the_reviews(self) -> list[str]:
        audit = self._findings.audit
        sampled, reviewed, rows = len(audit.sampled), int(audit.is_reviewed.sum()), len(audit.labels)
        if not audit.reviews:
            return [
                f"To measure the true share, review the first {min(USUAL, rows)} rows, on the page or by review_order, "
                "and give them as reviews=."
            ]
        changed = np.sum(audit.reviews.has_label & (audit.reviews.answers != audit.labels))
        sentences = [f"Of {counted(reviewed, 'reviewed row')}, {changed:,} got another label."]
        if unsure := reviewed - audit.reviews.has_label.sum():
            sentences[0] += f" The reviewer could not tell for {unsure:,}, which any interval allows to be wrong."
        if sampled < reviewed:
            sentences.append(
                f"The sample ends before review_order {sampled + 1:,}, so it goes on at "
                f"{self._shown.place(audit.sample.order[sampled])}. The other {reviewed - sampled:,} reviews correct "
                "their own rows, and do not count towards the share."
            )
        places = audit.reviews.places
        if np.sum((places > 0) & (places != audit.sample.places)) > np.sum(places > 0) / 2:
            sentences.append("They were made in another audit's order. Give the encoder= and the data of that audit.")
        if not (later := audit.measured_share(MORE)):
            sentences.append(f"A share needs a sample of {FEWEST} rows with labels or more, and {USUAL} is usual.")
        elif MORE * sampled < rows:
            reach = 100 * (later[2] - later[1]) / 2
            sentences.append(f"A sample of {MORE * sampled:,} would give it to about ±{reach:.1f} points.")
        return sentences

    def _page(self, table_file: str) -> str:
        """The CSV file, `table_file`, lies beside it."""
        findings, audit, annotators = self._findings, self._findings.audit, self.annotators
        most, flagged = MOST_ROWS if findings.corpus.images is None else MOST_PICTURES, int(audit.flagged.sum())
        doubtful = audit.by_doubt[: min(flagged + UNFLAGGED_ROWS, most)]
        reviews = audit.reviews or Reviews.none(len(audit.labels))
        queues = {"sample": sample_queue(audit.sample.order, reviews), "doubtful": doubtful}
        soft_labels = (audit.unreviewed or audit).soft_labels
        chances = {row: audit.soft_labels[row] + soft_labels[row] for queue in queues.values() for row in queue}
        doubts = {row: self._doubt(row) for row in doubtful}
        return ReviewPage(self._shown, "reviews.csv", queues, chances, reviews, audit.sample.places, doubts).html(
            "audit.html",
            name=findings.name,
            sentences=self.sentences,
            table_file=table_file,
            is_guessing=audit.is_guessing,
            left_out=max(0, flagged - most),
            confusions=findings.confusions[:MOST_CONFUSIONS].to_dict("records"),
            confusion_count=len(findings.confusions),
            annotators=[] if annotators is None else annotators.to_dict("records"),
            conflicts=self._conflicts(),
            conflict_count=len(findings.conflicts),
        )

    def _conflicts(self) -> list[dict]:
        corpus, sets, room = self._findings.corpus, [], MOST_ROWS
        for copies in self._findings.conflicts:
            if room > 0:
                rows = [(corpus.classes[corpus.labels[row]], self._shown.place(row)) for row in copies[:room]]
                sets.append({"size": len(copies), "texts": self._shown.texts(copies[0]), "rows": rows})
            room -= len(copies)
        return sets

    def _doubt(self, row: int) -> str:
        """No chance is given for a row that is not flagged: it can be far too low, and would vouch for the label."""
        chance = self._findings.audit.probability_wrong[row]
        return f"{chance:.1%} likely wrong" if chance > 0.5 else "not flagged"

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
        if (annotators := self.annotators) is not None:
            lines.append("The share of each annotator's votes that seem right, from the lowest:")
            for name, votes, right, low, high in annotators[:ANNOTATORS].itertuples(index=False):
                lines.append(f"{right:8.1%} of {votes:,} by {name!r} (interval {low:.1%} to {high:.1%})")
        lines.append("The most doubtful rows, each with its likeliest other class:")
        audit, classes = self._findings.audit, self._findings.corpus.classes
        for row in audit.by_doubt[:DOUBTFUL_ROWS]:
            texts = self._shown.texts(row)
            starts = [repr(text if len(text) <= TEXT_START else f"{text[:TEXT_START]}...") for text in texts]
            judged = f"labelled {classes[audit.labels[row]]!r}, may be {classes[audit.alternative[row]]!r}"
            lines.append(" ".join([f"  {self._shown.place(row)}: {judged} ({self._doubt(row)})", *starts]))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f'<pre class="tex2jax_ignore mathjax_ignore" style="white-space: pre-wrap">{escape(repr(self))}</pre>'


def _about_the_share(audit: LabelAudit) -> list[str]:
    rows, flagged = len(audit.labels), audit.flagged
    flags = f"Flagged, as more likely wrong than right: {flagged.sum():,} ({flagged.mean():.1%})."
    guessing = (
        f"This audit cannot tell which of the {rows:,} labels are wrong: its scores are no better than chance. "
        "Check the columns, add rows, or give a pretrained encoder= or your own probabilities=."
    )
    if measured := audit.measured_share():
        share, low, high = measured
        verdict = (
            f"About {share:.1%} of the {rows:,} labels are wrong (95% interval {low:.1%} to {high:.1%}), by a reviewed "
            f"sample of {len(audit.sampled):,}. {flags}"
        )
        return [verdict, *([guessing] if audit.is_guessing else [])]
    if audit.is_guessing and not audit.votes:
        return [guessing]
    if not flagged.any():
        return [f"None of the {rows:,} labels is flagged, which does not show that they are right."]
    return [f"At least {audit.share_wrong:.1%} of the {rows:,} labels seem to be wrong. {flags}"]
