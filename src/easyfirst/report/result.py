"""What `easyfirst.compare` and `easyfirst.verdict` return."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from easyfirst.checks import whole_number
from easyfirst.messages import InputError
from easyfirst.report.summary import Summary, with_provenance
from easyfirst.report.templating import render
from easyfirst.report.terminal import summary_text
from easyfirst.results.verdict import Verdict
from easyfirst.statistics.sampling import UNREVIEWED, USUAL
from easyfirst.store import Store


class Result:
    """A verdict. Print it, show it in a notebook, read its `table`, or `save` its page."""

    def __init__(self, verdict: Verdict, store: Store | None = None, test_index: np.ndarray | None = None) -> None:
        self._test_index = test_index  # Each scored row's position among those that the user gave
        self._summary = Summary(verdict)
        self._details = None
        if store:
            from easyfirst.report.details import StoredDetails  # Slow to import

            self._details = StoredDetails.find(store, self._summary).load()

    @property
    def table(self) -> pd.DataFrame:
        """A row for each method, with the columns of `summary.csv`."""
        return with_provenance(self._summary)

    @property
    def sentences(self) -> list[str]:
        """What to do and why, after any warning that must be read first."""
        return self._summary.advice.sentences

    def to_review(self, count: int = USUAL) -> list[int]:
        """Where the test labels are in doubt: the positions in `test` of the next rows to review, from 0."""
        disputes = self._summary.verdict.disputes
        if disputes is None or self._test_index is None:
            return []
        order = disputes.order
        return self._test_index[order[disputes.answers[order] == UNREVIEWED][: whole_number(count, "count")]].tolist()

    def save(self, folder: str | Path) -> Path:
        """Write the page, the tables and the figures, and return the page's path.

        Args:
            folder: It is made if need be. No file of yours in it is changed.
        """
        from easyfirst.report.details import Details  # Slow to import, as is the next
        from easyfirst.report.page import save_report, write_report

        studies = [(self._summary, self._details or Details())]
        page = save_report(Path(folder).expanduser(), partial(write_report, studies, []))
        if page is None:
            raise InputError(f"Cannot write to {folder}. Choose another folder.")
        return page

    def __repr__(self) -> str:
        return summary_text(self._summary)

    def _repr_html_(self) -> str:
        return render("notebook.html", summary=self._summary)
