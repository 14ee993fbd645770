"""What a reader must know besides the verdict: warnings to read before it, and notes to read after."""

from collections.abc import Iterator, Sequence

import numpy as np

from easyfirst.report.hints import hints_for
from easyfirst.report.phrases import waiting_controls
from easyfirst.report.rounding import number_writer
from easyfirst.statistics.groups import Groups
from easyfirst.study.results import MethodRuns
from easyfirst.study.verdict import Verdict, code_conflicts


def warnings(verdict: Verdict, shown: Sequence[MethodRuns]) -> list[str]:
    """Divergence, and a model that has learned nothing."""
    study, baseline = verdict.study, verdict.baseline
    found = [f"Every seed of {name} diverged." for name in study.lost]
    for method in shown:
        if method.failed:
            found.append(
                f"{method.failed} of the {len(method.scores)} seeds of {method.name} diverged, and count in no figure."
            )
    if found:
        found[-1] += " The comparison cannot be trusted until none does. Try a lower learning rate."
    metric, guessed = study.facts.metric, study.facts.guessing_score
    if baseline is None or guessed is None:
        return found
    if metric.sign * (baseline.means.mean() - guessed) <= _noise(baseline, study.groups):
        write = number_writer(verdict)
        found.append(
            f"The model does no better than one that only guesses {study.facts.guess}: {baseline.name} scores "
            f"{write(baseline.means.mean())}, and that guess scores {write(guessed)}. Mend that before "
            "you compare methods, with more epochs, another model or other inputs."
        )
    return found


def notes(verdict: Verdict, shown: Sequence[MethodRuns]) -> list[str]:
    """About the methods, the recipe, the data and the code."""
    of_methods = dict.fromkeys(note for method in shown for note in method.listing.notes)  # Several share an audit.
    of_training = [*_recipe_notes(verdict, shown), *_seed_notes(verdict, shown)]
    return [*of_methods, *of_training, *verdict.study.facts.notes, *_code_notes(verdict, shown)]


def _seed_notes(verdict: Verdict, shown: Sequence[MethodRuns]) -> Iterator[str]:
    plan, auto = verdict.study.plan, hints_for(verdict.study).auto_seeds
    if waiting := dict.fromkeys(name for method in shown for name in waiting_controls(verdict, method)):
        yield (
            f"These controls wait for a gain, since {auto} trains them only once their candidate is shown to help: "
            f"{', '.join(waiting)}."
        )
    planned = [method for method in shown if plan.looks_of(method.listing.key) and method is not verdict.baseline]
    if any(len(method.scores) > plan.looks[-1] for method in planned):
        yield (
            f"The changes and verdicts use at most {plan.looks[-1]} seeds, as {auto} planned, and the means use all. "
            "To judge by all, run compare with the seeds listed."
        )


def _recipe_notes(verdict: Verdict, shown: Sequence[MethodRuns]) -> Iterator[str]:
    settings, baseline = verdict.study.facts.settings, verdict.baseline
    if baseline is None or not settings:
        return
    own = settings | baseline.listing.settings
    if not own.get("schedule") and not own.get("average"):
        yield (
            "The baseline follows the papers' recipe: a constant learning rate, and no averaged weights. A gain "
            f"over it may vanish against a well-trained one, which {hints_for(verdict.study).practical_recipe} gives."
        )
    rates = [f"{method.listing.rate:g} for {method.name}" for method in shown if method.listing.rate]
    if rates:
        yield f"The validation rows chose these learning rates: {', '.join(rates)}."


def _code_notes(verdict: Verdict, shown: Sequence[MethodRuns]) -> Iterator[str]:
    baseline = verdict.baseline
    for method in shown:
        if baseline and (files := code_conflicts(method, baseline)):
            yield (
                f"{method.name} is not judged, because it and {baseline.name} were trained with different versions "
                f"of {', '.join(files)}. Train both with the present code."
            )
    if left_out := sum(method.other_code for method in shown):
        yield f"Runs that other code made are left out ({left_out:,}). {hints_for(verdict.study).other_code}".strip()
    if trusted := [method.name for method in shown if method.listing.any_code]:
        yield f"With reuse=any_code, these may hold runs of earlier code: {', '.join(trusted)}."


def _noise(method: MethodRuns, groups: np.ndarray | None) -> float:
    """One standard error of a mean over the test rows. A single group cannot tell it."""
    by_row = method.table.mean(axis=0)
    of_rows = Groups.of(groups, len(by_row))
    return float(np.sqrt(of_rows.variance_of_mean(by_row))) if len(of_rows) > 1 else 0.0
