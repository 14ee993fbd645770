"""The pieces of a verdict's sentences: numbers, amounts, costs and settings. They read rightly for any metric."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from easyfirst.report.steps import is_plain, scoring_purpose, share_of
from easyfirst.results.studies import MethodRuns, StudyRuns
from easyfirst.results.verdict import Verdict
from easyfirst.statistics.folds import SMALL
from easyfirst.statistics.judging import Judgement
from easyfirst.tasks.formula import Metric
from easyfirst.training.cost import Cost

AGAINST_A_CONTROL = {
    "helps": "beats",
    "hurts": "loses to",
    "equivalent": "is only as good as",
    "inconclusive": "cannot be told from",
    "no verdict": "has no verdict against",
}
METRICS_IN_WORDS = {
    "auroc": "AUROC",
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "mae": "mean absolute error",
    "rmse": "RMSE",
    "spearman": "Spearman correlation",
}


def decimals(verdict: Verdict) -> int | None:
    """One number of decimals for a whole study: four digits of the smallest score, and two of the narrowest interval.

    None where the scores are so small or so large that they need an exponent.
    """
    if verdict.study.facts.metric.is_percent:
        return 2
    score = min((abs(method.means.mean()) for method in verdict.methods), default=0)
    if not 1e-4 < score < 1e9:
        return None
    widths = [gain.high - gain.low for gain in verdict.gains.values() if gain.high > gain.low]
    for_score = 3 - math.floor(math.log10(score))
    for_interval = 1 - math.floor(math.log10(min(widths))) if widths and math.isfinite(min(widths)) else 0
    return max(0, for_score, min(for_interval, for_score + 3))


def number_writer(verdict: Verdict, signed: bool = False) -> Callable[[float], str]:
    """Writes a score or a difference. A missing one is empty."""
    places, sign = decimals(verdict), "+" if signed else ""
    pattern = f"{sign}.4g" if places is None else f"{sign},.{places}f"
    return lambda value: "" if math.isnan(value) else format(value, pattern)


@dataclass(frozen=True)
class Hints:
    """Each is a setting or a whole sentence. A sentence is empty where there is no such setting to give."""

    auto_seeds: str
    practical_recipe: str
    with_controls: str
    equal_updates: str
    other_code: str
    same_split: str = field(default="", kw_only=True)  # To go with `auto_seeds`, where that alone would take folds
    test_reviews: str
    trusted: str


COMMAND_LINE = Hints(
    auto_seeds="seeds=auto",
    practical_recipe="recipe=practical",
    with_controls="controls=true",
    equal_updates="With budget=updates, the kept rows train for as many updates as the baseline.",
    other_code="Give report code=all to see them.",
    test_reviews="compare writes a page for that beside the report.",
    trusted="test_labels=trusted",
)
PYTHON = Hints(
    auto_seeds='seeds="auto"',
    practical_recipe='schedule="cosine", average=True',
    with_controls="controls=True",
    equal_updates="To test the rows alone, give the method more epochs.",
    other_code="",
    test_reviews="the result's to_review() lists them, and test_reviews= takes their labels.",
    trusted='test_labels="trusted"',
)


def hints_for(study: StudyRuns) -> Hints:
    """Those that suit the way in which its latest run was asked for. Only a command's runs have a config."""
    runs = [run for method in study.methods for run in method.runs]
    if not runs or not max(runs, key=lambda run: run.finished).config:
        return PYTHON
    is_one_small_split = not study.facts.folds and sum(study.facts.sizes.values()) <= SMALL
    return replace(COMMAND_LINE, same_split=" folds=1") if is_one_small_split else COMMAND_LINE


def baseline_name(verdict: Verdict) -> str:
    """A user's name may be any word, such as "all", and must not be read as part of the sentence."""
    assert verdict.baseline
    return "vanilla" if verdict.baseline.name == "vanilla" else f'the baseline "{verdict.baseline.name}"'


def plain_control(verdict: Verdict, candidate: MethodRuns) -> MethodRuns | None:
    """The one that trains on every row, for as many updates as the candidate."""
    controls = verdict.controls(candidate)
    return next((each for each in controls if is_plain(each) and "updates" in each.listing.settings), None)


def scoring_cost(method: MethodRuns) -> Cost:
    """What one run needs to have its rows scored: the mean over its seeds. A scorer that they share counts in full."""
    costs = [cost for run in method.runs for cost in run.scorers.values()]
    seeds = len(method.runs)
    return Cost(round(sum(cost.updates for cost in costs) / seeds), sum(cost.seconds for cost in costs) / seeds)


def waiting_controls(verdict: Verdict, candidate: MethodRuns) -> list[str]:
    """The names of the controls that seeds=auto has not trained, because the candidate is not shown to help.

    A pruning's controls never wait, and nor does plain training at equal updates. If that is missing too, then the
    controls were switched off.
    """
    gain = verdict.gains.get(candidate.name)
    if verdict.baseline is None or gain is None or gain.verdict == "helps":
        return []
    has_met_its_match = candidate.updates == verdict.baseline.updates or plain_control(verdict, candidate)
    is_planned = verdict.study.rules.looks_of(candidate.listing.key)
    if not is_planned or "selection" in candidate.listing.settings or not has_met_its_match:
        return []
    return verdict.missing_controls(candidate)


@dataclass
class Phrases:
    """About the methods of a verdict that has a baseline."""

    verdict: Verdict

    @property
    def metric(self) -> Metric:
        return self.verdict.study.facts.metric

    @property
    def metric_name(self) -> str:
        return METRICS_IN_WORDS.get(self.metric.name, self.metric.name.replace("_", " "))

    @property
    def baseline(self) -> MethodRuns:
        assert self.verdict.baseline
        return self.verdict.baseline

    @property
    def baseline_name(self) -> str:
        return baseline_name(self.verdict)

    @cached_property
    def hints(self) -> Hints:
        return hints_for(self.verdict.study)

    def signed(self, difference: float) -> str:
        return number_writer(self.verdict, signed=True)(difference)

    def gain(self, method: MethodRuns) -> Judgement | None:
        """Its judgement against the baseline, or None where there is no verdict."""
        gain = self.verdict.gains.get(method.name)
        return gain if gain and gain.verdict != "no verdict" else None

    def amount(self, value: float) -> str:
        """Such as: 1.20 points; 1.20 points of macro-F1; 0.031 in log loss."""
        if self.metric.name == "accuracy":
            return self._bare_amount(value)
        return f"{self._bare_amount(value)} {'of' if self.metric.unit else 'in'} {self.metric_name}"

    def outcome(self, method: MethodRuns) -> str:
        """Its change and its cost, to follow its name."""
        return f"{self._change(method)}{self._cost(method)}"

    def difference(self, judgement: Judgement) -> str:
        """Such as: +1.20 (interval +0.40 to +2.00, 5 seeds)."""
        name = "" if self.metric.name == "accuracy" else f"{self.metric_name} "
        return f"{name}{self.signed(judgement.delta)} ({self._interval(judgement)})"

    def at_equal_updates(self, candidate: MethodRuns) -> list[str]:
        """A shorter run is not to be blamed for losing to a longer one."""
        control = plain_control(self.verdict, candidate)
        gain = self.verdict.against_controls.get((candidate.name, control.name)) if control else None
        if control and control.updates == candidate.updates and gain and gain.verdict != "no verdict":
            return [
                f"At equal updates, it {AGAINST_A_CONTROL[gain.verdict]} plain training, {control.name}: "
                f"{self.difference(gain)}."
            ]
        missing = self.verdict.missing_controls(candidate)
        if not missing or waiting_controls(self.verdict, candidate):  # A note says why those wait.
            return []
        return [f"These controls were not run: {', '.join(missing)}."]

    def how_to_settle(self, method: MethodRuns) -> list[str]:
        gain, looks = self.verdict.gains[method.name], self.verdict.study.rules.looks_of(method.listing.key)
        sentences = []
        sought = "loss" if share_of(method) else "gain"
        if gain.verdict == "inconclusive" and (sought == "loss" or gain.detectable <= self._room_to_improve()):
            reach = self.amount(gain.detectable)
            sentences.append(f"These seeds and test rows could have confirmed a {sought} of about {reach} or more.")
        elif gain.verdict == "inconclusive":
            sentences.append("These seeds and test rows are too few to confirm any gain.")

        auto = self.hints.auto_seeds
        if self.verdict.is_by_reviews and (disputes := self.verdict.disputes):
            more = "reviews of more test rows" if len(disputes.taken) < len(disputes.rows) else "more test rows"
            sentences.append(f"What would help now is {more}, or a wider margin=.")
        elif looks and self.verdict.is_decided(method):
            stop = "has stopped, since more seeds would be unlikely to settle it"
            if gain.seeds >= looks[-1]:
                stop = f"has stopped at its limit of {looks[-1]}"
            sentences.append(f"{auto} {stop}. What would help now is more test rows, or a wider margin=.")
        elif method.runs:
            settings = auto + self.hints.same_split
            sentences.append(f"To settle it, give compare {settings}, which adds seeds without adding false claims.")
        else:
            sentences.append("To settle it, plan a larger number of seeds, and judge them once.")
        return sentences

    def _change(self, method: MethodRuns) -> str:
        """Such as: gains 1.20 points over vanilla (interval +0.40 to +2.00, 5 seeds)."""
        gain, baseline = self.verdict.gains[method.name], self.baseline_name
        size = abs(gain.delta)
        if not self.metric.higher_is_better:
            direction = "lower" if gain.delta <= 0 else "higher"
            if self.metric.name == "score":  # The name does not say which way is better.
                direction += ", better" if gain.delta <= 0 else ", worse"
            change = f"has a {direction} {self.metric_name} than {baseline}, by {self._bare_amount(size)}"
        elif gain.delta >= 0:
            change = f"gains {self.amount(size)} over {baseline}"
        else:
            change = f"loses {self.amount(size)} to {baseline}"
        return f"{change} ({self._interval(gain)})"

    def _cost(self, method: MethodRuns) -> str:
        """The end of a sentence: one run's updates against the baseline's, and what scoring its rows took."""
        if not method.runs:
            return ""
        own, usual = method.updates or 0, self.baseline.updates or 0
        cost = ", with as many updates"
        if own != usual:
            cost = f", with {'more' if own > usual else 'fewer'} updates ({own:,} against {usual:,})"
        scoring, purpose = scoring_cost(method), scoring_purpose(method)
        if updates := scoring.updates:
            return f"{cost}, and {updates:,} more {purpose}"
        if seconds := scoring.seconds:
            return f"{cost}, and {seconds:,.1f} seconds {purpose}"
        return cost

    def _interval(self, gain: Judgement) -> str:
        low, high = np.clip([gain.low, gain.high], -100, 100) if self.metric.is_percent else (gain.low, gain.high)
        return f"interval {self.signed(low)} to {self.signed(high)}, {gain.seeds} seeds"

    def _bare_amount(self, value: float) -> str:
        return f"{number_writer(self.verdict)(value)} {self.metric.unit}".strip()

    def _room_to_improve(self) -> float:
        """How far the baseline is from a perfect score, where that is known."""
        score = float(self.baseline.means.mean())
        if self.metric.is_percent:
            return 100 - score if self.metric.higher_is_better else score
        if self.metric.name == "spearman":
            return 1 - score
        return score if self.metric.name in ("mae", "rmse", "log_loss") else np.inf
