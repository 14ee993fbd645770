"""`easyfirst.verdict`: a study's results from scores that were computed anywhere. It imports no torch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from easyfirst.checks import nearest, positive_number, with_plain_numbers
from easyfirst.messages import InputError
from easyfirst.report.result import Result
from easyfirst.results.listing import JudgingRules, Listing, Role, StudyFacts
from easyfirst.results.studies import MethodRuns, StudyRuns
from easyfirst.results.verdict import Verdict
from easyfirst.statistics.groups import Groups, checked_groups
from easyfirst.tasks.formula import ACCURACY, Metric


@with_plain_numbers
def verdict(
    scores: Mapping[str, Any],
    baseline: str = "vanilla",
    *,
    controls: Mapping[str, Sequence[str]] | None = None,
    groups: Any = None,
    higher_is_better: bool = True,
    margin: float | None = None,
    name: str = "scores",
) -> Result:
    """Judge scores that were computed anywhere.

    Args:
        scores: For each method, an array shaped [seed, test row]. Row s of every method must come from the same seed,
            and the test rows must be in one order. Scores that are all 0 or 1 are shown as a percentage. A seed with
            a NaN counts as diverged.
        baseline: The method that the others are compared with.
        controls: For a candidate, the methods that it must also beat, such as {"mine": ["shuffled"]}.
        groups: Each test row's group, such as its patient or its document. By default the rows are independent.
        higher_is_better: False for an error or a loss.
        margin: A difference smaller than this does not matter. It is in the table's unit: points, for accuracy.
        name: What the report calls the study.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> result = verdict({"vanilla": rng.random((5, 2000)) < 0.7, "mine": rng.random((5, 2000)) < 0.8})
        >>> result.table["verdict"].tolist()
        ['baseline', 'helps']
    """
    controls = {candidate: [own] if isinstance(own, str) else list(own) for candidate, own in (controls or {}).items()}
    for method in [baseline, *controls, *(control for own in controls.values() for control in own)]:
        if method not in scores:
            raise InputError(f"There are no scores for {method!r}. {nearest(method, scores)}")
    results = results_of(scores, baseline, controls, higher_is_better, margin, name, groups=groups)
    return Result(Verdict.against(baseline, results))


def results_of(
    scores: Mapping[str, Any],
    baseline: str,
    controls: Mapping[str, Sequence[str]],
    higher_is_better: bool,
    margin: float | None,
    name: str,
    *,
    groups: Any = None,
    seeds: Sequence[int] | None = None,
    looks: tuple[int, ...] = (),
    notes: Sequence[str] = (),
    settings: Mapping[str, dict[str, Any]] | None = None,
) -> StudyRuns:
    """`easyfirst.verdict` explains `groups`, and the arguments before it.

    Args:
        seeds: The seed of each row of the tables. By default they count from 0. A shorter table has the first.
        looks: The numbers of seeds at which `seeds="auto"` judges the scores.
        notes: Sentences that stand beside the result.
        settings: Of the methods' listings, by name.
    """
    tables = {method: _table(method, table) for method, table in scores.items()}
    if len({table.shape[1] for table in tables.values()}) > 1:
        sizes = ", ".join(f"{table.shape[1]:,} for {method}" for method, table in tables.items())
        raise InputError(f"Every method must be scored on the same test rows, but there are {sizes}.")

    rows = tables[baseline].shape[1]
    numbers = None if groups is None else Groups.of(checked_groups(groups), rows).numbers

    metric, factor = _metric_and_factor(list(tables.values()), higher_is_better)
    facts = StudyFacts(name, name, metric, sizes={"test": rows}, notes=list(notes))
    control_names = [control for own in controls.values() for control in own]
    methods = []
    for method, table in tables.items():
        role: Role = "control" if method in control_names and method not in controls else "candidate"
        own_controls = {control: control for control in controls.get(method, [])}
        role = "baseline" if method == baseline else role
        listing = Listing(facts, method, method, method, role, (settings or {}).get(method, {}), own_controls)
        numbered = enumerate(table) if seeds is None else zip(seeds[: len(table)], table, strict=True)
        by_seed = {seed: factor * row if np.isfinite(row).all() else None for seed, row in numbered}
        methods.append(MethodRuns(method, listing, by_seed))
    lost = [method.name for method in methods if not method.finished]
    rules = JudgingRules(looks, margin=None if margin is None else positive_number(margin, "margin"))
    sound = [method for method in methods if method.name not in lost]
    return StudyRuns(name, facts, sound, lost, rules, groups=numbers)


def as_numbers(scores: Any) -> np.ndarray:
    """From a list, an array, or a tensor of any type on any device."""
    if hasattr(scores, "detach"):
        scores = scores.detach().cpu().double()
    return np.asarray(scores, np.float64)


def _table(method: str, given: Any) -> np.ndarray:
    try:
        table = np.array([as_numbers(row) for row in given])
    except (TypeError, ValueError) as error:
        raise InputError(f"The scores of {method} must be numbers shaped [seed, test row]: {error}") from error
    if table.ndim != 2 or not table.size or table.shape[1] < 2:
        raise InputError(
            f"The scores of {method} have shape {table.shape}. Give [seed, test row]: a score for each test row, "
            "such as 1 for right and 0 for wrong, and not each seed's mean."
        )
    return table


def _metric_and_factor(tables: list[np.ndarray], higher_is_better: bool) -> tuple[Metric, float]:
    """Scores that are all right or wrong are an accuracy, or an error rate, in percent."""
    values = np.unique(np.concatenate([table[np.isfinite(table)] for table in tables]))
    for right in 1, 100:
        if np.isin(values, [0, right]).all():
            error_rate = Metric("error_rate", False, ACCURACY.unit, ACCURACY.step)
            return (ACCURACY if higher_is_better else error_rate), 100 / right
    return Metric("score", higher_is_better), 1.0
