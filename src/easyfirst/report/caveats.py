"""What a reader must know besides the verdict: warnings to read first, what it rests on, and other notes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from easyfirst.report.phrases import Phrases, baseline_name, hints_for, number_writer, waiting_controls
from easyfirst.results.studies import MethodRuns
from easyfirst.results.verdict import MARGIN_AS_SHARE, Verdict, code_conflicts
from easyfirst.statistics.folds import BySeed, Folds
from easyfirst.tasks.formula import Metric

LONGEST_SEEDS = 12  # Characters in a table's cell. A longer list of seeds is only counted.


def warnings(verdict: Verdict, shown: Sequence[MethodRuns]) -> list[str]:
    """Divergence, and a model that is not shown to have learned anything."""
    found = [f"Every seed of {name} diverged." for name in verdict.study.lost]
    for method in shown:
        if method.failed:
            found.append(
                f"{method.failed} of the {len(method.scores)} seeds of {method.name} diverged, and count in no figure."
            )
    if found:
        found[-1] += " The comparison cannot be trusted until none does. Try a lower learning rate."
    return [*found, *_against_guessing(verdict), *_behind_the_linear_model(verdict)]


def own_interval(scores: BySeed, metric: Metric, folds: Folds) -> np.ndarray:
    """Of one method's own score."""
    ends = np.array(folds.interval(scores, metric.step))
    return ends.clip(0, 100) if metric.is_percent else ends


def baselines_score(verdict: Verdict) -> str:
    """With its interval, and beside it the linear model's."""
    assert verdict.baseline
    study, write = verdict.study, number_writer(verdict)
    low, high = own_interval(verdict.baseline.finished, study.facts.metric, study.folds)
    name = Phrases(verdict).metric_name
    sentence = f"The {name} of {baseline_name(verdict)} is {write(verdict.baseline.means.mean())}"
    if np.isfinite([low, high]).all():
        sentence += f" (interval {write(low)} to {write(high)})"
    if verdict.against_linear and study.linear is not None:
        sentence += f", and that of a tuned linear model is {write(study.linear.mean())}"
    return f"{sentence}."


def about_test_labels(verdict: Verdict) -> list[str]:
    """Where they are in doubt: what to do about that, or what has been done."""
    if not verdict.doubts_test_labels or verdict.baseline is None:
        return []
    disputes, hints = verdict.disputes, hints_for(verdict.study)
    if disputes and verdict.is_by_reviews:
        return [
            f"The gains are judged by reviews of {len(disputes.taken):,} of the {len(disputes.rows):,} test rows on "
            "which the methods differ. Each method's own score is by the labels as they were given."
        ]
    remedy = "Reviews of test rows can settle it, with the metric accuracy or balanced_accuracy."
    if disputes:
        remedy = f"Review {disputes.wanted:,} of the {len(disputes.rows):,} test rows on which the methods differ: "
        remedy += hints.test_reviews
    return [
        "Many training labels seem to be wrong, so the test labels may be too. Such labels reward a model for "
        f"repeating their errors, and can hide or reverse what cleaning gains. {remedy} If the test labels are known "
        f"to be right, say {hints.trusted}."
    ]


def _behind_the_linear_model(verdict: Verdict) -> Iterator[str]:
    """Where that is shown, or where the estimate is beyond the margin."""
    lead = verdict.against_linear
    if lead is None or lead.verdict == "no verdict":
        return
    if lead.verdict == "hurts" or -verdict.study.facts.metric.sign * lead.delta > (verdict.margin or np.inf):
        yield (
            f"A tuned linear model {'beats' if lead.verdict == 'hurts' else 'may beat'} {baseline_name(verdict)}, "
            f"which differs from it by {Phrases(verdict).difference(lead)}. A gain over this baseline may then mean "
            "little: try another model, or use the linear one."
        )


def _against_guessing(verdict: Verdict) -> Iterator[str]:
    """A lead over guessing that luck could explain is either too small to matter, or measured on too few rows."""
    facts, baseline = verdict.study.facts, verdict.baseline
    if baseline is None or facts.guessing_score is None:
        return
    lead = facts.metric.sign * (baseline.means.mean() - facts.guessing_score)
    if lead > np.sqrt(verdict.study.folds.rows_variance(baseline.finished)):
        return
    write = number_writer(verdict)
    scores = (
        f"{baseline.name} scores {write(baseline.means.mean())}, and that guess scores {write(facts.guessing_score)}"
    )
    if lead > (verdict.margin or MARGIN_AS_SHARE * abs(facts.guessing_score)):
        yield (
            f"There are too few test rows to tell whether the model beats one that only guesses {facts.guess}: "
            f"{scores}, but the luck of the rows could explain that. Test on more rows, above all of any rare class."
        )
    else:
        yield (
            f"The model does no better than one that only guesses {facts.guess}: {scores}. Mend that before "
            "you compare methods, with more epochs, another model or other inputs."
        )


def notes(verdict: Verdict, shown: Sequence[MethodRuns]) -> list[str]:
    """About the methods, the recipe, the data and the code."""
    of_methods = dict.fromkeys(note for method in shown for note in method.listing.notes)  # Several share an audit.
    of_training = [*_recipe_notes(verdict, shown), *_seed_notes(verdict, shown)]
    return [*of_methods, *of_training, *verdict.study.facts.notes, *_code_notes(verdict, shown)]


def _seed_notes(verdict: Verdict, shown: Sequence[MethodRuns]) -> Iterator[str]:
    rules, auto = verdict.study.rules, hints_for(verdict.study).auto_seeds
    if folds := len(verdict.study.facts.folds):
        yield (
            f"The seeds take turns at {folds} test folds. Each fold is tuned, ranked and audited without its test "
            "rows. Any rates, lengths and training rows that are shown here are the first fold's."
        )
    if waiting := dict.fromkeys(name for method in shown for name in waiting_controls(verdict, method)):
        yield (
            f"These controls wait for a gain, since {auto} trains them only once their candidate is shown to help: "
            f"{', '.join(waiting)}."
        )
    planned = [method for method in shown if rules.looks_of(method.listing.key) and method is not verdict.baseline]
    if any(len(method.scores) > rules.looks[-1] for method in planned):
        yield (
            f"The changes and verdicts use at most {rules.looks[-1]} seeds, as {auto} planned, and the means use all. "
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


def gain_seeds(verdict: Verdict, method: MethodRuns) -> list[int]:
    """Those behind its gain. Both it and the baseline have them, and seeds=auto may have stopped at the first few."""
    gain = verdict.gains.get(method.name)
    if gain is None or verdict.baseline is None:
        return []
    shared = method.finished.keys() & verdict.baseline.finished.keys()
    return sorted(shared)[: gain.seeds]


def on_seeds(verdict: Verdict, method: MethodRuns) -> str:
    """The seeds behind its gain, for a table. Empty where they are all that it and the baseline have."""
    used = gain_seeds(verdict, method)
    if not used or not verdict.baseline or used == sorted(method.finished) == sorted(verdict.baseline.finished):
        return ""
    return in_ranges(used) if len(in_ranges(used)) <= LONGEST_SEEDS else f"{len(used)} shared"


def in_ranges(seeds: Iterable[int]) -> str:
    """Seeds that follow each other are given by the first and the last.

    >>> in_ranges([0, 1, 2, 4, 7, 8])
    '0-2, 4, 7-8'
    """
    ranges: list[list[int]] = []
    for seed in sorted(seeds):
        if ranges and seed == ranges[-1][-1] + 1:
            ranges[-1].append(seed)
        else:
            ranges.append([seed])
    return ", ".join(f"{own[0]}-{own[-1]}" if len(own) > 1 else str(own[0]) for own in ranges)


def rests_on(verdict: Verdict, judged: Sequence[MethodRuns]) -> str:
    """One sentence, about the verdicts of these methods."""
    used = {tuple(gain_seeds(verdict, method)) for method in judged}
    seeds = f"seeds {in_ranges(set().union(*used))}"
    if len(used) > 1:
        seeds += " (fewer for some methods, as the table says)"
    folds = verdict.study.folds
    rows = f"{folds.rows:,} test rows"
    if folds.group_count < folds.rows:
        rows += f" in {folds.group_count:,} independent groups"
    if not judged[0].runs:
        return f"This rests on {seeds}, and on your scores for {rows}."
    if verdict.is_by_reviews:
        return f"This rests on {seeds}, and on {rows}, of which the reviewed ones are taken to be right."
    return f"This rests on {seeds}, and on {rows}, whose labels are taken to be right."
