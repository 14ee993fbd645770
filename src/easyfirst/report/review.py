"""The page on which a person reviews labels. It is one file, and keeps the decisions in the browser."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from easyfirst.data.corpus import SPLITS
from easyfirst.data.exports import defused
from easyfirst.data.reviews import Reviews
from easyfirst.data.row_keys import row_keys
from easyfirst.digests import digest
from easyfirst.report.cards import ShownRows
from easyfirst.report.templating import render, script_values
from easyfirst.statistics.sampling import USUAL

SAMPLE_ROWS = 400  # That a page offers, beyond those that are already reviewed
ALTERNATIVES = 3


@dataclass(frozen=True)
class ReviewPage:
    """All of its arrays are about the rows of the corpus.

    Attributes:
        queues: Rows in the order in which to review them: the "sample", and any that are "doubtful".
        chances: For each of the queues' rows, a value for each class. The highest are offered beside its label.
        reviews: Those that were made earlier. The page's download has them too.
        places: Each row's `review_order`, if the rows have one.
        doubts: A few words on each row, which the sample does not show: they would sway the reviewer.
    """

    shown: ShownRows
    download: str
    queues: Mapping[str, np.ndarray]
    chances: Mapping[int, np.ndarray]
    reviews: Reviews
    places: np.ndarray | None = None
    doubts: Mapping[int, str] = field(default_factory=dict)

    def html(self, template: str, **values: Any) -> str:
        """`template` extends review.html, and reads the `values`."""
        corpus = self.shown.corpus
        rows = pd.unique(np.concatenate(list(self.queues.values())))
        known = np.union1d(rows, np.flatnonzero(self.reviews.is_reviewed))
        names = dict(zip(known.tolist(), self._names(known), strict=True))
        cards = map(self._card, rows.tolist(), self.shown.cells(rows), self.shown.pictures(rows))
        data = {
            "storage": f"easyfirst {self.download} {digest(row_keys(corpus, np.arange(len(corpus.table))))}",
            "download": self.download,
            "header": ["index", "label", "split", "row_key", "review_order"],
            "classes": list(corpus.classes),
            "cells": defused(pd.Series(corpus.classes)).tolist(),
            "queues": {name: [names[row] for row in queue.tolist()] for name, queue in self.queues.items()},
            "rows": dict(zip(names.values(), self._lines(known), strict=True)),
            "usual": USUAL,
        }
        by_name = {names[row]: card for row, card in zip(rows.tolist(), cards, strict=True)}
        return render(template, cards=by_name, data=data, **script_values("review.js"), **values)

    def _names(self, rows: np.ndarray) -> list[str]:
        corpus = self.shown.corpus
        places = zip(corpus.column("split")[rows], corpus.column("index")[rows], strict=True)
        return [f"{SPLITS[split]}-{index}" for split, index in places]

    def _lines(self, rows: np.ndarray) -> list[dict[str, Any]]:
        """What the download says of each row. Its answer is a class's number, -1 for "cannot tell", or None."""
        corpus = self.shown.corpus
        columns = {
            "index": corpus.column("index")[rows],
            "split": np.array(SPLITS)[corpus.column("split")[rows]],
            "key": row_keys(corpus, rows),
            "order": "" if self.places is None else self.places[rows],
            "label": corpus.labels[rows],
            "earlier": np.where(self.reviews.is_reviewed[rows], self.reviews.answers[rows].astype(object), None),
        }
        return [{str(name): value for name, value in line.items()} for line in pd.DataFrame(columns).to_dict("records")]

    def _card(self, row: int, cells: dict[str, str], image: str | None) -> dict[str, Any]:
        label = int(self.shown.corpus.labels[row])
        likeliest = np.argsort(-self.chances[row], kind="stable")[: ALTERNATIVES + 1].tolist()
        return {
            "label": label,
            "alternatives": [number for number in likeliest if number != label][:ALTERNATIVES],
            "doubt": self.doubts.get(row, ""),
            "place": self.shown.place(row),
            "texts": self.shown.texts(row),
            "cells": cells,
            "image": image,
        }


def sample_queue(order: np.ndarray, reviews: Reviews) -> np.ndarray:
    """The first rows of a sample's `order`: as far as they are reviewed, and then SAMPLE_ROWS more."""
    return order[: np.logical_and.accumulate(reviews.is_reviewed[order]).sum() + SAMPLE_ROWS]
