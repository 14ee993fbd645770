"""Asking for reviews of the test rows on which methods differ: a page, and the same rows as a table."""

from pathlib import Path

import numpy as np
import pandas as pd

from easyfirst.data.corpus import SPLITS
from easyfirst.data.exports import write_csv
from easyfirst.data.reviews import Reviews
from easyfirst.data.row_keys import row_keys
from easyfirst.outputs import write_file
from easyfirst.report.cards import ShownRows
from easyfirst.report.review import ReviewPage, sample_queue
from easyfirst.results.verdict import Verdict

DOWNLOAD = "test_reviews.csv"


def ask_for_reviews(verdict: Verdict, shown: ShownRows, test: np.ndarray, file: Path) -> list[Path]:
    """Write the page `file` and a CSV file beside it, and return where they are. Neither says which method said what.

    Args:
        verdict: It has `disputes`.
        shown: The study's corpus.
        test: The corpus's row for each test row.
        file: The page.
    """
    assert verdict.disputes
    corpus, reviews = shown.corpus, Reviews.none(len(shown.corpus.table))
    reviews.answers[test] = verdict.disputes.answers
    rows = sample_queue(test[verdict.disputes.order], reviews)
    times_predicted = np.zeros((len(test), len(corpus.classes)), int)
    for run in (run for method in verdict.methods for run in method.runs):
        times_predicted[np.arange(len(test))[verdict.study.folds.places(run.seed)], run.predictions] += 1
    chances = times_predicted[pd.Index(test).get_indexer(rows)]
    page = ReviewPage(shown, DOWNLOAD, {"sample": rows}, dict(zip(rows.tolist(), chances, strict=True)), reviews)
    html = page.html("disputes.html", name=verdict.study.name)

    rows = rows[~reviews.is_reviewed[rows]]
    columns = {
        "index": corpus.column("index")[rows],
        "label": "",
        "given_label": np.array(corpus.classes)[corpus.labels[rows]],
        "split": np.array(SPLITS)[corpus.column("split")[rows]],
        "row_key": row_keys(corpus, rows),
    }
    others = shown.columns.loc[rows].reset_index(drop=True)
    others = others.rename(columns=lambda name: f"source_{name}" if name.strip().casefold() in columns else name)
    table_file = write_csv(pd.DataFrame(columns).join(others), file.with_suffix(".csv"))
    return [write_file(file, lambda draft: draft.write_text(html, "utf-8")), table_file]
