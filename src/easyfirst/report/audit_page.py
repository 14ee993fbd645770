"""The page for reviewing an audit: the flagged rows, whole, and the copies whose labels differ."""

from dataclasses import dataclass

import numpy as np

from easyfirst.auditing.findings import Findings
from easyfirst.data.corpus import SPLITS
from easyfirst.report.examples import as_picture, png_uri
from easyfirst.report.source_lines import SourceFile
from easyfirst.report.templating import render

MOST_ROWS = 2_000  # In each list. Nobody reviews more on a page, and the table has them all.
MOST_CONFUSIONS = 15


@dataclass(frozen=True)
class ShownRow:
    """`cells` are the columns of the user's file, less the texts."""

    place: str
    label: str
    suggested: str
    probability_wrong: float
    texts: list[str]
    cells: dict[str, str]
    image: str | None


def review_page(findings: Findings, sentences: list[str]) -> str:
    audit, rows = findings.audit, _Rows(findings)
    flagged = np.flatnonzero(audit.flagged)
    worst_first = flagged[np.argsort(-audit.probability_wrong[flagged], kind="stable")]
    conflicts, room = [], MOST_ROWS
    for copies in findings.conflicts:
        if room > 0:
            conflicts.append({"size": len(copies), "rows": [rows.shown(row) for row in copies[:room]]})
        room -= len(copies)
    return render(
        "audit.html",
        name=findings.name,
        sentences=sentences,
        is_guessing=findings.is_guessing,
        confusions=findings.confusions[:MOST_CONFUSIONS].to_dict("records"),
        flagged=[rows.shown(row) for row in worst_first[:MOST_ROWS]],
        flagged_count=len(flagged),
        conflicts=conflicts,
        conflict_count=len(findings.conflicts),
    )


class _Rows:
    def __init__(self, findings: Findings) -> None:
        self.corpus, self.labels, self.frame = findings.corpus, findings.audit.labels, findings.source.frame
        self.suggested, self.probability_wrong = findings.audit.suggested, findings.audit.probability_wrong
        self.files = {split: SourceFile.of(settings) for split, settings in findings.source.files.items()}

    def shown(self, row: int) -> ShownRow:
        corpus = self.corpus
        texts = [column[row].as_py() or "" for column in corpus.texts]
        values = self.frame.loc[[row]].astype(object).iloc[0]  # As objects, so that whole numbers stay whole
        cells = {str(name): str(value) for name, value in values.dropna().items()}
        return ShownRow(
            place=self._place(row, list(cells.values())),
            label=corpus.classes[self.labels[row]],
            suggested=corpus.classes[self.suggested[row]],
            probability_wrong=self.probability_wrong[row],
            texts=texts,
            cells={name: value for name, value in cells.items() if value.strip() not in ["", *texts]},
            image=None if corpus.images is None else png_uri(as_picture(corpus.images[row])),
        )

    def _place(self, row: int, values: list[str]) -> str:
        split, index = SPLITS[self.corpus.table["split"][row].as_py()], self.corpus.table["index"][row].as_py()
        place = self.files.get(split, SourceFile()).place(index, values)
        return f"{place}; {split}, index {index}"
