"""Rankings by a crowd: how often it errs, or how much it disagrees."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from easyfirst.crowd import irt
from easyfirst.crowd.responses import read_responses
from easyfirst.crowd.votes import disagreement, read_votes
from easyfirst.data.columns import numbers
from easyfirst.data.dataset import Data
from easyfirst.data.joins import training_lines
from easyfirst.ranking.scorer import Scorer


def irt_difficulty(
    scorer: Scorer, data: Data, path: str | None, members: int, parameters: int, in_logits: bool = False
) -> np.ndarray:
    """IRT's b. The subjects are people, whose items in `path` are row indices, or each scorer after each epoch.

    `in_logits` gives a b, which for the 1PL is the Rasch model's difficulty.
    """
    if path is None:
        return _difficulty(scorer.answers(range(members)), parameters, in_logits)
    file = Path(str(path)).expanduser()
    answers = read_responses(file)
    index = numbers(pa.table({"item": answers.columns}), "item", file, whole=True)
    lines = training_lines(index, data, file)
    return _difficulty(answers, parameters, in_logits)[lines]


def _difficulty(answers: ArrayLike, parameters: int, in_logits: bool) -> np.ndarray:
    fit = irt.fit(answers, parameters, prior=True)
    return fit.difficulty * fit.discrimination if in_logits else fit.difficulty


def vote_entropy(data: Data, source: dict, path: str, columns: list[str] | None) -> np.ndarray:
    """How much people disagree about each training row. `read_votes` describes the table at `path`."""
    file = Path(str(path)).expanduser()
    rows, counts = read_votes(file, data.corpus, "train", columns, source)
    index = data.corpus.column("index")[rows]
    return disagreement(counts)[training_lines(index, data, file)]
