"""The Python API for runs that the user's own code trains."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from easyfirst.api.arguments import keys_for
from easyfirst.api.own_runs import OwnRunner
from easyfirst.curriculum.pacing import Pacing
from easyfirst.curriculum.selection import Algorithm
from easyfirst.curriculum.stream import CurriculumStream
from easyfirst.report.result import Result
from easyfirst.study.compare import compare


def compare_runs(
    run: Callable[[CurriculumStream, int], Any],
    difficulty: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    epochs: float = 1,
    algorithm: str | Algorithm = "gcl",
    pacing: str | Pacing = "linear",
    rounds: int | None = None,
    by_rank: bool = False,
    seeds: Sequence[int] | Literal["auto"] = "auto",
    controls: bool | Sequence[str] = True,
    groups: ArrayLike | None = None,
    higher_is_better: bool = True,
    margin: float | None = None,
    store: str | Path | None = None,
    reuse: bool | Literal["unfinished"] = "unfinished",
    name: str = "runs",
) -> Result:
    """Call your own training function for vanilla, a curriculum and its controls, and say which to use.

    Args:
        run: Given a `CurriculumStream` and a seed, it trains a new model on the stream's rows, and returns a score for
            each test row. Scores that are all 0 or 1 are shown as a percentage. A NaN counts as a run that diverged.
        difficulty: One finite number for each training row. Higher is harder.
        labels: Each training row's class, or its regression target. The rows on offer keep their proportions.
        epochs: How long `run` trains for.
        algorithm: As for `CurriculumStream`, and so are `pacing`, `rounds` and `by_rank`.
        seeds: The seeds to train. "auto" starts with a few, and adds more while the result is undecided.
        controls: Whether to train both "hard_first" and "shuffled_difficulty"; or a list of those to train.
        groups: Each test row's group, such as its patient or its document. By default the rows are independent.
        higher_is_better: False for an error or a loss.
        margin: A difference smaller than this does not matter. It is in the table's unit: points, for accuracy.
        store: A folder that keeps each run as it finishes.
        reuse: Which stored runs are taken. By default, only those of the same call that was cut short. True is your
            word that `run`, and all that it reads, is unchanged since they were trained. False takes none.
        name: What the report calls the study. Studies of different names share no runs.

    Example:
        >>> import numpy as np
        >>> values = np.arange(1.0, 101)
        >>> def run(stream, seed):  # This model is the mean of the last 20 rows that it sees.
        ...     guess = values[list(stream)[-20:]].mean()
        ...     return abs(np.linspace(90, 100, 50) - guess)
        >>> result = compare_runs(run, difficulty=values, higher_is_better=False)
        runs vanilla, seed 0 (1 of 4): ...
        >>> result.table.set_index("method")["verdict"]["easy_first"]
        'helps'
    """
    settings = {
        "labels": labels,
        "epochs": epochs,
        "algorithm": algorithm,
        "pacing": pacing,
        "rounds": rounds,
        "by_rank": by_rank,
    }
    with keys_for(store) as keys:
        runner = OwnRunner(
            keys, run, difficulty, settings, name, seeds, controls, groups, higher_is_better, margin, reuse
        )
        verdict = compare(runner)
        runner.attempt.finish(keys.store)
        return Result(verdict)
