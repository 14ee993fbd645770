"""A study's verdict in words: what to do, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from easyfirst.report import caveats
from easyfirst.report.enough import is_enough, share_of
from easyfirst.report.phrases import AGAINST_A_CONTROL, Phrases, is_plain
from easyfirst.study.results import MethodRuns
from easyfirst.study.verdict import Verdict


@dataclass
class Advice:
    """`shown` are the methods in the table. The advice is about those alone."""

    verdict: Verdict
    shown: Sequence[MethodRuns]

    def __post_init__(self) -> None:
        self._phrases = Phrases(self.verdict)

    @property
    def sentences(self) -> list[str]:
        """All of it, in the order to read it in."""
        return [*self.warnings, *self.recommendation, *self.notes]

    @cached_property
    def warnings(self) -> list[str]:
        """What must be read before any figure."""
        return caveats.warnings(self.verdict, self.shown)

    @cached_property
    def notes(self) -> list[str]:
        return caveats.notes(self.verdict, self.shown)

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
        judged = self._judged(self._candidates)
        if not judged and not any(method.name in verdict.gains for method in self._candidates):
            return ["No verdict: the methods were trained with different code."]
        if not judged:
            return ["No verdict: one seed cannot tell a gain from luck. Give compare seeds=auto."]

        # A share of the rows is asked only to be as good as a baseline that has them all. The rest must be better.
        pruned = [] if share_of(verdict.baseline) else self._judged([each for each in self.shown if share_of(each)])
        others = [method for method in judged if method not in pruned]
        about_shares = is_enough(self._phrases, pruned) if pruned else []
        return about_shares + (self._which_to_use(others) if others else [])

    @cached_property
    def _candidates(self) -> list[MethodRuns]:
        names = {method.name for method in self.shown}
        candidates = [method for method in self.verdict.candidates if method.name in names]
        return candidates or [method for method in self.shown if method is not self.verdict.baseline]

    def _judged(self, methods: Sequence[MethodRuns]) -> list[MethodRuns]:
        """Those that have a verdict, from the best down."""
        sign, gains = self._phrases.metric.sign, self.verdict.gains
        return sorted(filter(self._phrases.gain, methods), key=lambda method: -sign * gains[method.name].delta)

    def _which_to_use(self, judged: list[MethodRuns]) -> list[str]:
        helping = [method for method in judged if self.verdict.gains[method.name].verdict == "helps"]
        if helping:
            return self._some_help(next(filter(self._beats_its_controls, helping), helping[0]))
        return self._none_help(judged)

    def _some_help(self, best: MethodRuns) -> list[str]:
        phrases = self._phrases
        outcome = phrases.outcome(best)
        if self._beats_its_controls(best):
            reason = ", since cleaning the training labels helps" if "clean" in best.listing.settings else ""
            return [f"Use {best.name}{reason}: it {outcome}.", *self._against_controls(best)]
        for control in self.verdict.controls(best):
            gain, lead = phrases.gain(control), self.verdict.against_controls.get((best.name, control.name))
            is_as_good = lead is not None and lead.verdict in ("hurts", "equivalent", "inconclusive")
            if gain and gain.verdict == "helps" and is_as_good and is_plain(control):
                return [
                    f"Use {control.name}, which needs no curriculum: it {phrases.outcome(control)}.",
                    f"{best.name} also helps: it {outcome}.",
                    *self._against_controls(best),
                ]
        return [
            f"Try {best.name}: it {outcome}, but it is not shown to beat all its controls.",
            *self._against_controls(best),
            *phrases.how_to_settle(best),
        ]

    def _none_help(self, judged: list[MethodRuns]) -> list[str]:
        phrases = self._phrases
        best, baseline = judged[0], phrases.baseline.name
        outcomes = {self.verdict.gains[method.name].verdict for method in judged}
        subject = f"The best candidate, {best.name}," if len(judged) > 1 else best.name
        if outcomes == {"hurts"}:
            opening = f"Keep {baseline}: {'every candidate' if len(judged) > 1 else best.name} does worse."
        elif outcomes <= {"hurts", "equivalent"}:
            margin = phrases.amount(self.verdict.margin or 0)
            opening = f"Keep {baseline}, which is as good: any gain over it is shown to be under {margin}."
        else:
            opening = f"Keep {baseline} for now: no candidate is shown to beat it."
        sentences = [opening, f"{subject} {phrases.outcome(best)}.", *phrases.at_equal_updates(best)]
        for method in self.shown:
            gain = phrases.gain(method)
            if gain and gain.verdict == "helps" and not share_of(method):
                sentences[0] = f"Use {method.name}, a control: it {phrases.outcome(method)}."
                sentences.insert(1, f"No candidate is shown to beat {baseline}.")
                break
        undecided = [method for method in judged if self.verdict.gains[method.name].verdict == "inconclusive"]
        return sentences + (phrases.how_to_settle(undecided[0]) if undecided else [])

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
