"""A study's verdict in words: what to do, why, and what the reader must know besides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from easyfirst.statistics.judging import Judgement
from easyfirst.study.results import MethodRuns
from easyfirst.study.verdict import Verdict, code_conflicts

AGAINST_A_CONTROL = {
    "helps": "beats",
    "hurts": "loses to",
    "equivalent": "is only as good as",
    "inconclusive": "cannot be told from",
    "no verdict": "shares too few seeds with",
}


@dataclass
class Advice:
    """`shown` are the methods in the table. The advice is about those alone."""

    verdict: Verdict
    shown: Sequence[MethodRuns]

    @property
    def sentences(self) -> list[str]:
        """All of it, in the order to read it in."""
        return [*self.warnings, *self.recommendation, *self.notes]

    @cached_property
    def warnings(self) -> list[str]:
        """What must be read before any figure: divergence, and a model that has learned nothing."""
        study, baseline = self.verdict.study, self.verdict.baseline
        warnings = [f"Every seed of {name} diverged." for name in study.lost]
        for method in filter(lambda method: method.failed, self.shown):
            warnings.append(
                f"{method.failed} of the {len(method.scores)} seeds of {method.name} diverged, and count in no figure."
            )
        if warnings:
            warnings[-1] += " The comparison cannot be trusted until none does. Try a lower learning rate."
        metric, guess = study.facts.metric, study.facts.guessing_score
        if baseline and guess is not None and metric.sign * (baseline.means.mean() - guess) <= self._noise(baseline):
            answer = "the commonest class" if metric.is_percent else "the mean"
            warnings.append(
                f"The model does no better than one that only guesses {answer}: {baseline.name} scores "
                f"{metric.show(baseline.means.mean())}, and that guess scores {metric.show(guess)}. Mend that before "
                "you compare methods, with more epochs, another model or other inputs."
            )
        return warnings

    @cached_property
    def recommendation(self) -> list[str]:
        """What to do, in its first sentence, and then the reasons."""
        verdict = self.verdict
        if verdict.baseline is None:
            if verdict.study.lost:
                return ["No verdict: the baseline has no finished run with these settings."]
            return ["No verdict: the baseline has not been trained with these settings."]
        if not self._candidates:
            return [f"No verdict: nothing has been trained to compare with {verdict.baseline.name}."]
        judged = [method for method in self._candidates if self._gain(method)]
        if not judged and not any(method.name in verdict.gains for method in self._candidates):
            return ["No verdict: the methods were trained with different code."]
        if not judged:
            return ["No verdict: one seed cannot tell a gain from luck. Give compare seeds=auto."]
        judged.sort(key=lambda method: -verdict.study.facts.metric.sign * verdict.gains[method.name].delta)
        helping = [method for method in judged if verdict.gains[method.name].verdict == "helps"]
        if helping:
            return self._some_help(next(filter(self._beats_its_controls, helping), helping[0]))
        return self._none_help(judged)

    @cached_property
    def notes(self) -> list[str]:
        """About the recipe, the data and the code."""
        return [*self._recipe_notes(), *self.verdict.study.facts.notes, *self._code_notes()]

    @cached_property
    def _candidates(self) -> list[MethodRuns]:
        names = {method.name for method in self.shown}
        candidates = [method for method in self.verdict.candidates if method.name in names]
        return candidates or [method for method in self.shown if method is not self.verdict.baseline]

    def _some_help(self, best: MethodRuns) -> list[str]:
        result = f"{self._change(best)}{self._cost(best)}"
        if self._beats_its_controls(best):
            return [f"Use {best.name}: it {result}.", *self._against_controls(best)]
        for control in self.verdict.controls(best):
            gain, margin = self._gain(control), self.verdict.against_controls.get((best.name, control.name))
            is_as_good = margin is not None and margin.verdict in ("hurts", "equivalent", "inconclusive")
            if gain and gain.verdict == "helps" and is_as_good and "ranking" not in control.listing.settings:
                return [
                    f"Use {control.name}, which needs no curriculum: it {self._change(control)}{self._cost(control)}.",
                    f"{best.name} also helps: it {result}.",
                    *self._against_controls(best),
                ]
        return [
            f"Try {best.name}: it {result}, but it is not shown to beat all its controls.",
            *self._against_controls(best),
            *self._how_to_settle(best),
        ]

    def _none_help(self, judged: list[MethodRuns]) -> list[str]:
        assert self.verdict.baseline
        best, baseline = judged[0], self.verdict.baseline.name
        outcomes = {self.verdict.gains[method.name].verdict for method in judged}
        subject = f"The best candidate, {best.name}," if len(judged) > 1 else best.name
        evidence = f"{subject} {self._change(best)}{self._cost(best)}."
        if outcomes == {"hurts"}:
            opening = f"Keep {baseline}: {'every candidate' if len(judged) > 1 else best.name} does worse."
        elif outcomes <= {"hurts", "equivalent"}:
            margin = self._amount(self.verdict.margin or 0)
            opening = f"Keep {baseline}, which is as good: any gain over it is shown to be under {margin}."
        else:
            opening = f"Keep {baseline} for now: no candidate is shown to beat it."
        sentences = [opening, evidence, *self._at_equal_updates(best)]
        for method in self.shown:
            if (gain := self._gain(method)) and gain.verdict == "helps":
                sentences[0] = f"Use {method.name}, a control: it {self._change(method)}{self._cost(method)}."
                sentences.insert(1, f"No candidate is shown to beat {baseline}.")
                break
        undecided = [method for method in judged if self.verdict.gains[method.name].verdict == "inconclusive"]
        return sentences + (self._how_to_settle(undecided[0]) if undecided else [])

    def _change(self, method: MethodRuns) -> str:
        """Such as: gains 1.20 points over vanilla (interval +0.40 to +2.00, 5 seeds)."""
        assert self.verdict.baseline
        gain, metric, baseline = self.verdict.gains[method.name], self.verdict.study.facts.metric, self.verdict.baseline
        amount = self._amount(abs(gain.delta))
        if not metric.higher_is_better:
            change = f"{'lowers' if gain.delta <= 0 else 'raises'} the {metric.name} of {baseline.name} by {amount}"
        elif gain.delta >= 0:
            change = f"gains {amount} over {baseline.name}"
        else:
            change = f"loses {amount} to {baseline.name}"
        return f"{change} ({self._interval(gain)})"

    def _interval(self, gain: Judgement) -> str:
        metric = self.verdict.study.facts.metric
        low, high = np.clip([gain.low, gain.high], -100, 100) if metric.is_percent else (gain.low, gain.high)
        return f"interval {metric.show(low, signed=True)} to {metric.show(high, signed=True)}, {gain.seeds} seeds"

    def _cost(self, method: MethodRuns) -> str:
        """The end of a sentence: its updates against the baseline's, and those of its scorers."""
        baseline = self.verdict.baseline
        if not method.runs or baseline is None:
            return ""
        own, usual = method.updates or 0, baseline.updates or 0
        cost = ", with as many updates"
        if own != usual:
            cost = f", with {'more' if own > usual else 'fewer'} updates ({own:,} against {usual:,})"
        scoring = sum(each.updates for each in method.scorer_costs)
        return f"{cost}, and {scoring:,} more to score the rows" if scoring else cost

    def _beats_its_controls(self, candidate: MethodRuns) -> bool:
        outcomes = [
            self.verdict.against_controls.get((candidate.name, each.name)) for each in self.verdict.controls(candidate)
        ]
        beats_all = all(outcome is not None and outcome.verdict == "helps" for outcome in outcomes)
        return beats_all and not self.verdict.missing_controls(candidate)

    def _against_controls(self, candidate: MethodRuns) -> list[str]:
        by_outcome: dict[str, list[str]] = {}
        for (name, control), judgement in self.verdict.against_controls.items():
            if name == candidate.name:
                by_outcome.setdefault(judgement.verdict, []).append(control)
        sentences = []
        if self._beats_its_controls(candidate) and by_outcome:
            sentences.append(f"It beats its controls too: {', '.join(by_outcome['helps'])}.")
        elif by_outcome:
            clauses = [f"{AGAINST_A_CONTROL[outcome]} {', '.join(names)}" for outcome, names in by_outcome.items()]
            sentences.append(f"Among its controls, {candidate.name} {'; and it '.join(clauses)}.")
        if missing := self.verdict.missing_controls(candidate):
            sentences.append(f"These controls were not run: {', '.join(missing)}. `easyfirst compare` trains them.")
        return sentences

    def _at_equal_updates(self, candidate: MethodRuns) -> list[str]:
        """A shorter run is not to be blamed for losing to a longer one."""
        metric = self.verdict.study.facts.metric
        for control in self.verdict.controls(candidate):
            gain = self.verdict.against_controls.get((candidate.name, control.name))
            is_plain = "updates" in control.listing.settings and "ranking" not in control.listing.settings
            if is_plain and gain and gain.verdict != "no verdict":
                return [
                    f"At equal updates, it {AGAINST_A_CONTROL[gain.verdict]} plain training, {control.name}: "
                    f"{metric.show(gain.delta, signed=True)} ({self._interval(gain)})."
                ]
        missing = self.verdict.missing_controls(candidate)
        return [f"These controls were not run: {', '.join(missing)}."] if missing else []

    def _how_to_settle(self, method: MethodRuns) -> list[str]:
        gain, study = self.verdict.gains[method.name], self.verdict.study
        sentences = []
        if gain.verdict == "inconclusive":
            is_possible = not study.facts.metric.is_percent or gain.detectable <= 100 - self.shown[0].means.mean()
            reach = f"could have confirmed a gain of about {self._amount(gain.detectable)} or more"
            sentences.append(
                f"These seeds and test rows {reach if is_possible else 'are too few to confirm any gain'}."
            )
        if not method.runs:
            return [*sentences, "To settle it, plan a larger number of seeds, and judge them once."]
        if not study.plan.looks or not self.verdict.is_decided(method):
            return [*sentences, "To settle it, give compare seeds=auto, which adds seeds without adding false claims."]
        return [*sentences, "seeds=auto has stopped. What would help now is more test rows, or a wider margin=."]

    def _recipe_notes(self) -> Iterator[str]:
        settings, baseline = self.verdict.study.facts.settings, self.verdict.baseline
        if baseline is None or not settings:
            return
        own = settings | baseline.listing.settings
        if not own.get("schedule") and not own.get("average"):
            yield (
                "The baseline follows the papers' recipe: a constant learning rate, and no averaged weights. A gain "
                "over it may vanish against a well-trained one, which recipe=practical gives."
            )
        rates = [f"{method.listing.rate:g} for {method.name}" for method in self.shown if method.listing.rate]
        if rates:
            yield f"The validation rows chose these learning rates: {', '.join(rates)}."

    def _code_notes(self) -> Iterator[str]:
        baseline = self.verdict.baseline
        for method in self.shown:
            if baseline and (files := code_conflicts(method, baseline)):
                yield (
                    f"{method.name} is not judged, because it and {baseline.name} were trained with different versions "
                    f"of {', '.join(files)}. Train both with the present code."
                )
        if left_out := sum(method.other_code for method in self.shown):
            yield f"Runs that other code made are left out ({left_out:,}). `easyfirst report code=all` shows them."
        if trusted := [method.name for method in self.shown if method.listing.any_code]:
            yield f"With reuse=any_code, these may hold runs of earlier code: {', '.join(trusted)}."

    def _gain(self, method: MethodRuns) -> Judgement | None:
        """None where there is no verdict."""
        gain = self.verdict.gains.get(method.name)
        return gain if gain and gain.verdict != "no verdict" else None

    def _amount(self, value: float) -> str:
        metric = self.verdict.study.facts.metric
        return f"{metric.show(value)} {metric.unit}".strip()

    def _noise(self, method: MethodRuns) -> float:
        """One standard error of a mean over the test rows."""
        by_row = method.table.mean(axis=0)
        return float(by_row.std() / np.sqrt(len(by_row)))
