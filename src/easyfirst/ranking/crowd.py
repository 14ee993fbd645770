"""Rankings by a crowd: how often it errs, or how much it disagrees."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from easyfirst.crowd import irt
from easyfirst.crowd.responses import read_responses
from easyfirst.crowd.votes import disagreement, read_votes
from easyfirst.data.columns import numbers
from easyfirst.data.dataset import Data
from easyfirst.data.joins import source_rows, training_lines
from easyfirst.ranking.scorer import Scorer


def irt_difficulty(
    scorer: Scorer, data: Data, path: str | None, members: int, parameters: int, in_logits: bool = False
) -> np.ndarray:
    """IRT's b. The subjects are people, whose items in `path` are row indices, or each scorer after each epoch.

    `in_logits` gives a b, which for the 1PL is the Rasch model's difficulty.
    """
    lines: np.ndarray | slice = slice(None)
    if path is None:
        fit = irt.fit(scorer.answers(range(members)), parameters, prior=True)
    else:
        file = Path(path).expanduser()
        answers = read_responses(file)
        lines = training_lines(numbers(pa.table({"item": answers.columns}), "item", file, whole=True), data, file)
        fit = irt.fit(answers, parameters, prior=True)
    return (fit.difficulty * (fit.discrimination if in_logits else 1))[lines]


def vote_entropy(data: Data, source: dict, path: str, columns: list[str] | None) -> np.ndarray:
    file = Path(str(path)).expanduser()
    index, counts = read_votes(file, data.corpus.classes, source_rows(data), columns, source)
    return disagreement(counts)[training_lines(index, data, file)]
