"""Selection: which rows fill an epoch's fraction."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from easyfirst.curriculum.errors import SettingError

# An algorithm returns a priority for each row. Each class then gives its rows of highest priority.
Algorithm = Callable[..., ArrayLike]

# An algorithm gets whichever of these it has a parameter for.
ALGORITHM_INPUTS = (
    "log_easiness",  # One number a row: see `log_easiness`. Under hard_first, it is negated.
    "rng",  # A NumPy generator, fixed by the seed and the epoch
    "difficulty",  # One number a row. Under hard_first, it is mirrored within its range.
    "labels",  # As the sampler was given them, or None
    "epoch",  # Counted from 0. A stream gives its round.
    "epochs",  # A stream gives its rounds.
    "fraction",  # The share of the rows that will be taken
)


def gcl(log_easiness: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Greedy: the easiest rows."""
    return log_easiness


def pcl(log_easiness: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Probabilistic: the top k of log r + Gumbel noise is a draw without replacement, in proportion to r."""
    return log_easiness + rng.gumbel(size=len(log_easiness))


ALGORITHMS: dict[str, Algorithm] = {"gcl": gcl, "pcl": pcl}


def call_algorithm(algorithm: Algorithm, **inputs: Any) -> ArrayLike:
    """Call an algorithm with the inputs that it names. A setting that `functools.partial` has bound is left alone.

    Its first two parameters may also have names of its own. They then get `log_easiness` and `rng`.
    """
    by_position = [inputs["log_easiness"], inputs["rng"]]
    bound = algorithm.keywords if isinstance(algorithm, partial) else {}
    parameters = [each for each in inspect.signature(algorithm).parameters.values() if each.name not in bound]
    uses_our_names = len(parameters) > 0 and parameters[0].name in inputs
    arguments: list[Any] = []
    keywords: dict[str, Any] = {}
    for position, parameter in enumerate(parameters):
        is_positional = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        has_default = parameter.default is not parameter.empty
        if parameter.kind is parameter.VAR_POSITIONAL:
            arguments += by_position[position:]
            continue
        if parameter.kind is parameter.VAR_KEYWORD:
            continue
        if parameter.name in inputs:
            value = inputs[parameter.name]
        elif is_positional and position < 2 and not (has_default and uses_our_names):
            value = by_position[position]
        elif has_default:
            value = parameter.default
        else:
            raise SettingError(
                f"The algorithm has a parameter {parameter.name!r} that nothing fills. Give it a value, or ask for "
                f"one of {', '.join(ALGORITHM_INPUTS)}."
            )
        if is_positional:
            arguments.append(value)
        else:
            keywords[parameter.name] = value
    return algorithm(*arguments, **keywords)


def uses_ranks(difficulty: np.ndarray, by_rank: bool) -> bool:
    """Whether easiness must come from the rows' ranks, and not from 1 / difficulty."""
    return by_rank or difficulty.min() <= 0


def log_easiness(difficulty: np.ndarray, by_rank: bool = False) -> np.ndarray:
    """log r, up to a constant: r = 1 / difficulty, or the row's rank from the hardest where that has no meaning."""
    if not uses_ranks(difficulty, by_rank):
        return -np.log(difficulty)
    _, level, ties = np.unique(-difficulty, return_inverse=True, return_counts=True)
    mean_rank = np.cumsum(ties) - (ties - 1) / 2  # Tied rows share the mean of their ranks.
    return np.log(mean_rank)[level]


def select(priority: np.ndarray, classes: Sequence[np.ndarray], counts: np.ndarray) -> np.ndarray:
    """A mask of the `counts[c]` rows of highest priority in each class. Among ties, the earlier in its class wins."""
    return select_by_class((priority[rows] for rows in classes), classes, counts, len(priority))


def select_by_class(
    priorities: Iterable[np.ndarray], classes: Sequence[np.ndarray], counts: np.ndarray, size: int
) -> np.ndarray:
    """`select`, given each class's priorities apart. `size` is the length of the mask."""
    chosen = np.zeros(size, bool)
    for values, rows, count in zip(priorities, classes, counts, strict=True):
        lowest_taken = np.partition(values, -count)[-count]
        above = rows[values > lowest_taken]
        tied = rows[values == lowest_taken]
        chosen[above] = True
        chosen[tied[: count - len(above)]] = True
    return chosen
