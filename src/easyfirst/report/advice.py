"""A study's verdict in words: what to do, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from easyfirst.report import caveats
from easyfirst.report.basis import group_count, rests_on
from easyfirst.report.enough import about_shares, share_of, share_to_use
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
        basis = [rests_on(self.verdict, self._judged)] if self._judged else []
        return [*basis, *caveats.notes(self.verdict, self.shown)]

    @cached_property
    def recommendation(self) -> list[str]:
        """What to do, in its first sentence, and then the reasons."""
        verdict, phrases = self.verdict, self._phrases
        if verdict.baseline is None:
            if verdict.study.lost:
                return ["No verdict: the baseline has no finished run with these settings."]
            return ["No verdict: the baseline has not been trained with these settings."]
        if not self._candidates:
            return [f"No verdict: nothing has been trained to compare with {phrases.baseline_name}."]

        # A share of the rows is asked only to be as good as a baseline that has them all. The rest must be better.
        pruned = [] if share_of(verdict.baseline) else [method for method in self._judged if share_of(method)]
        others = [method for method in self._judged if method in self._candidates and method not in pruned]
        helping = [method for method in self._judged if verdict.gains[method.name].verdict == "helps"]
        if helping:
            return [*self._some_help(helping), *self._about_the_rest(helping, others), *about_shares(phrases, pruned)]
        if pruned:
            return [share_to_use(phrases, pruned), *about_shares(phrases, pruned), *self._about_the_rest([], others)]
        if others:
            return [self._keep_the_baseline(), *self._best_candidate(others)]
        return [f"No verdict: {self._why_no_verdict()}"]

    @cached_property
    def _candidates(self) -> list[MethodRuns]:
        candidates = [method for method in self.verdict.candidates if method in self.shown]
        return candidates or [method for method in self.shown if method is not self.verdict.baseline]

    @cached_property
    def _judged(self) -> list[MethodRuns]:
        """Those that have a verdict, whatever their role, from the largest gain down. A tie goes to plain training."""
        sign, gains = self._phrases.metric.sign, self.verdict.gains
        judged = filter(self._phrases.gain, self.shown)
        return sorted(judged, key=lambda method: (-sign * gains[method.name].delta, not is_plain(method)))

    def _why_no_verdict(self) -> str:
        if not any(method.name in self.verdict.gains for method in self._candidates):
            return "the methods were trained with different code."
        if group_count(self.verdict) < 2:
            return "the test rows are all in one group, which cannot tell a gain from luck. Test on several groups."
        if self._candidates[0].runs:
            return f"one seed cannot tell a gain from luck. Give compare {self._phrases.hints.auto_seeds}."
        return "one seed cannot tell a gain from luck. Train each method with more seeds."

    def _some_help(self, helping: list[MethodRuns]) -> list[str]:
        phrases, (best, *rest) = self._phrases, helping
        outcome = phrases.outcome(best)
        if best.listing.role == "control":
            sentences = [f"Use {best.name}, a control: it {outcome}."]
        elif self._beats_its_controls(best):
            reason = ", since cleaning the training labels helps" if "clean" in best.listing.settings else ""
            sentences = [f"Use {best.name}{reason}: it {outcome}.", *self._against_controls(best)]
        else:
            opening = f"Try {best.name}: it {outcome}, but it is not shown to beat all its controls."
            sentences = [opening, *self._against_controls(best), *self._simpler(best, rest)]
            if self._has_an_open_control(best):
                sentences += phrases.how_to_settle(best)
        if rest:
            gains = [f"{method.name} ({phrases.signed(self.verdict.gains[method.name].delta)})" for method in rest]
            sentences.append(f"Also shown to help: {', '.join(gains)}.")
        return sentences

    def _simpler(self, candidate: MethodRuns, helping: list[MethodRuns]) -> list[str]:
        """A plain control that helps, and that the candidate is not shown to beat."""
        for control in helping:
            lead = self.verdict.against_controls.get((candidate.name, control.name))
            if control.runs and is_plain(control) and lead and lead.verdict != "helps":
                outcome = self._phrases.outcome(control)
                return [f"{control.name} may serve as well, and is plain training: it {outcome}."]
        return []

    def _about_the_rest(self, helping: list[MethodRuns], others: list[MethodRuns]) -> list[str]:
        """Where the opening is about a control or a share of the rows, the best of the other candidates follows."""
        if not others or (helping and helping[0] in others):
            return []
        if best := next((method for method in others if method in helping), None):
            return self._against_controls(best)
        no_gain = f"No {'other ' if helping else ''}method is shown to beat {self._phrases.baseline_name}."
        return [no_gain, *self._best_candidate(others)]

    def _keep_the_baseline(self) -> str:
        phrases, candidates = self._phrases, self._candidates
        outcomes = {gain.verdict if (gain := phrases.gain(method)) else "no verdict" for method in candidates}
        keep = f"Keep {phrases.baseline_name}"
        if outcomes == {"hurts"}:
            return f"{keep}: {'every candidate' if len(candidates) > 1 else candidates[0].name} does worse."
        if outcomes <= {"hurts", "equivalent"}:
            margin = phrases.amount(self.verdict.margin or 0)
            return f"{keep}, which is as good: any candidate's gain over it is shown to be under {margin}."
        return f"{keep} for now: no candidate is shown to beat it."

    def _best_candidate(self, judged: list[MethodRuns]) -> list[str]:
        """Of some candidates, none of which helps."""
        phrases, best = self._phrases, judged[0]
        subject = f"The best candidate, {best.name}," if len(judged) == len(self._candidates) > 1 else best.name
        sentences = [f"{subject} {phrases.outcome(best)}.", *phrases.at_equal_updates(best)]
        undecided = [method for method in judged if self.verdict.gains[method.name].verdict == "inconclusive"]
        return sentences + (phrases.how_to_settle(undecided[0]) if undecided else [])

    def _has_an_open_control(self, candidate: MethodRuns) -> bool:
        """Whether more seeds could yet tell it from one of its controls."""
        leads = [lead for (name, _), lead in self.verdict.against_controls.items() if name == candidate.name]
        return any(lead.verdict in ("inconclusive", "no verdict") for lead in leads)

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
            sentences.append(f"{candidate.name} beats its controls too: {', '.join(by_outcome['helps'])}.")
        elif by_outcome:
            clauses = [f"{AGAINST_A_CONTROL[outcome]} {', '.join(names)}" for outcome, names in by_outcome.items()]
            sentences.append(f"Among its controls, {candidate.name} {'; and it '.join(clauses)}.")
        if missing := self.verdict.missing_controls(candidate):
            remedy = f" With {self._phrases.hints.with_controls}, compare trains them." if candidate.runs else ""
            sentences.append(f"These controls were not run: {', '.join(missing)}.{remedy}")
        return sentences
