"""The page for reviewing an audit: the most doubtful rows, whole, and the copies whose labels differ."""

from dataclasses import dataclass

from easyfirst.auditing.findings import Findings
from easyfirst.data.corpus import SPLITS
from easyfirst.report.examples import as_picture, png_uri
from easyfirst.report.source_lines import SourceFile
from easyfirst.report.templating import render

MOST_ROWS = 2_000  # In each list. Nobody reviews more on a page, and the table has them all.
UNFLAGGED_ROWS = 50
MOST_CONFUSIONS = 15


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


class ShownRows:
    def __init__(self, findings: Findings) -> None:
        self.findings, self.alternative = findings, findings.audit.alternative
        self.files = {split: SourceFile.of(settings) for split, settings in findings.source.files.items()}

    def shown(self, row: int) -> ShownRow:
        corpus, audit, frame = self.findings.corpus, self.findings.audit, self.findings.own_columns
        texts = [column[row].as_py() or "" for column in corpus.texts]
        values = frame.loc[[row]].astype(object).iloc[0]  # As objects, so that whole numbers stay whole
        cells = {str(name): str(value) for name, value in values.dropna().items()}
        place = self._place(row, list(cells.values()))
        return ShownRow(
            place=place,
            label=corpus.classes[audit.labels[row]],
            alternative=corpus.classes[self.alternative[row]],
            doubt=f"{audit.probability_wrong[row]:.1%} likely wrong" if audit.flagged[row] else "not flagged",
            texts=texts,
            cells={name: value for name, value in cells.items() if value.strip() not in ["", place, *texts]},
            image=None if corpus.images is None else png_uri(as_picture(corpus.images[row])),
        )

    def _place(self, row: int, values: list[str]) -> str:
        """The one name by which the user can best find the row."""
        table, own_index = self.findings.corpus.table, self.findings.own_index
        if own_index is not None:
            return f"row {own_index[[row]].tolist()[0]!r} of your index"
        split = SPLITS[table["split"][row].as_py()]
        picture_file = table["file"][row].as_py() if "file" in table.column_names else None
        place = picture_file or self.files.get(split, SourceFile()).place(table["index"][row].as_py(), values)
        return place if self.findings.is_one_file else f"{place}, in the {split} split"


def review_page(findings: Findings, rows: ShownRows, sentences: list[str], table_file: str) -> str:
    """`table_file` is the name of the CSV file, which lies beside the page."""
    audit = findings.audit
    flagged_count = int(audit.flagged.sum())
    flagged, unflagged = audit.by_doubt[:flagged_count], audit.by_doubt[flagged_count:]
    conflicts, room = [], MOST_ROWS
    for copies in findings.conflicts:
        if room > 0:
            conflicts.append({"size": len(copies), "rows": [rows.shown(row) for row in copies[:room]]})
        room -= len(copies)
    return render(
        "audit.html",
        name=findings.name,
        sentences=sentences,
        table_file=table_file,
        is_guessing=audit.is_guessing,
        confusions=findings.confusions[:MOST_CONFUSIONS].to_dict("records"),
        confusion_count=len(findings.confusions),
        flagged=[rows.shown(row) for row in flagged[:MOST_ROWS]],
        flagged_count=flagged_count,
        unflagged=[rows.shown(row) for row in unflagged[:UNFLAGGED_ROWS]],
        unflagged_count=len(unflagged),
        conflicts=conflicts,
        conflict_count=len(findings.conflicts),
    )
