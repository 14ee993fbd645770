"""A study's verdict in words: what to do and why, and whether a share of the training rows is enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from easyfirst.report import caveats
from easyfirst.report.phrases import AGAINST_A_CONTROL, Phrases, plain_control
from easyfirst.report.steps import is_plain, of_each_step, only_cleans, share_of
from easyfirst.results.studies import MethodRuns
from easyfirst.results.verdict import Verdict
from easyfirst.statistics.judging import Judgement

Answer = Literal["enough", "not enough", "not shown"]

CREDIT_FOR_THE_ORDER = {  # By a curriculum's verdict against its shuffled twin
    "helps": "Its order deserves credit",
    "hurts": "Its order does harm",
    "equivalent": "Its order deserves no credit",
    "inconclusive": "Its order is not shown to deserve the credit",
}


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
        basis = [caveats.rests_on(self.verdict, self._judged)] if self._judged else []
        return [*basis, *caveats.notes(self.verdict, self.shown)]

    @cached_property
    def recommendation(self) -> list[str]:
        """What to do, in its first sentence, and then the reasons and the baseline's own score."""
        score = [caveats.baselines_score(self.verdict)] if self.verdict.baseline else []
        return [*self._what_to_do(), *caveats.about_test_labels(self.verdict), *score]

    def _what_to_do(self) -> list[str]:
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
        helping.sort(key=self._only_matches_its_candidate)
        if helping:
            rest = [*self._about_the_rest(helping, others), *about_shares(phrases, pruned)]
            return list(dict.fromkeys([*self._some_help(helping), *rest]))  # Both may name a missing control.
        if waiting := [method.name for method in verdict.waiting if method in self.shown]:
            opening = f"No verdict yet on {', '.join(waiting)}: the test labels are in doubt."
            return [opening, *about_shares(phrases, pruned), *self._about_the_rest([], others)]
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

    def _only_matches_its_candidate(self, method: MethodRuns) -> bool:
        """Whether it is the shuffled twin of a curriculum that helps, and is not shown to be better than that."""
        leads = [
            lead
            for (candidate, control), lead in self.verdict.against_controls.items()
            if control == method.name and self.verdict.helps(candidate)
        ]
        return method.is_shuffled and any(lead.verdict != "hurts" for lead in leads)

    def _why_no_verdict(self) -> str:
        if not any(method.name in self.verdict.gains for method in self._candidates):
            return "the methods were trained with different code."
        if self.verdict.study.folds.group_count < 2:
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
            reason = ", since cleaning the training labels helps" if only_cleans(best) else ""
            sentences = [f"Use {best.name}{reason}: it {outcome}.", *self._against_controls(best)]
        else:
            opening = f"Try {best.name}: it {outcome}, but it is not shown to beat all its controls."
            sentences = [opening, *self._against_controls(best), *self._simpler(best, rest)]
            if self._has_an_open_control(best) and (self.verdict.is_by_reviews or not self.verdict.doubts_test_labels):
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
        other = "other " if helping or self.verdict.waiting else ""
        no_gain = f"No {other}method is shown to beat {self._phrases.baseline_name}."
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

    def _leads(self, candidate: MethodRuns) -> dict[str, Judgement | None]:
        """Over each control that it must beat, by name. Its shuffled twin only tells why it helps."""
        rivals = [control.name for control in self.verdict.controls(candidate) if not control.is_shuffled]
        return {name: self.verdict.against_controls.get((candidate.name, name)) for name in rivals}

    def _has_an_open_control(self, candidate: MethodRuns) -> bool:
        """Whether more seeds could yet tell it from one of its controls."""
        return any(lead and lead.verdict in ("inconclusive", "no verdict") for lead in self._leads(candidate).values())

    def _beats_its_controls(self, candidate: MethodRuns) -> bool:
        beats_all = all(lead and lead.verdict == "helps" for lead in self._leads(candidate).values())
        return beats_all and all(name.endswith("_shuffled") for name in self.verdict.missing_controls(candidate))

    def _against_controls(self, candidate: MethodRuns) -> list[str]:
        by_outcome: dict[str, list[str]] = {}
        for control, lead in self._leads(candidate).items():
            if lead:
                by_outcome.setdefault(lead.verdict, []).append(control)
        sentences = []
        if self._beats_its_controls(candidate) and by_outcome:
            sentences.append(f"{candidate.name} also beats these controls: {', '.join(by_outcome['helps'])}.")
        elif by_outcome:
            clauses = [f"{AGAINST_A_CONTROL[outcome]} {', '.join(names)}" for outcome, names in by_outcome.items()]
            sentences.append(f"Among its controls, {candidate.name} {'; and it '.join(clauses)}.")
        sentences += self._about_the_order(candidate)
        if missing := self.verdict.missing_controls(candidate):
            remedy = f" With {self._phrases.hints.with_controls}, compare trains them." if candidate.runs else ""
            sentences.append(f"These controls were not run: {', '.join(missing)}.{remedy}")
        return sentences

    def _about_the_order(self, candidate: MethodRuns) -> list[str]:
        """Of a curriculum that helps: is that by when it draws its rows, or by how often?"""
        twin = self.verdict.shuffled_twin(candidate)
        lead = self.verdict.against_controls.get((candidate.name, twin.name)) if twin else None
        if twin is None or lead is None or lead.verdict == "no verdict":
            return []
        comparison = f"It {AGAINST_A_CONTROL[lead.verdict]} {twin.name}, which draws the same rows in a random order"
        sentences = [f"{CREDIT_FOR_THE_ORDER[lead.verdict]}. {comparison}: {self._phrases.difference(lead)}."]
        if self.verdict.helps(twin.name):
            share = "Some of the gain" if lead.verdict == "helps" else "That helps too, so a gain"
            sentences.append(f"{share} comes from how often each row is drawn.")
        return sentences


def share_to_use(phrases: Phrases, pruned: Sequence[MethodRuns]) -> str:
    """What to do. `pruned` are the judged methods that keep a share, from the best down."""
    answers = {method: answer(phrases, method) for method in pruned}
    if enough := [method for method in pruned if answers[method] == "enough"]:
        best = min(enough, key=share_of)
        share = _in_percent(share_of(best))
        return f"To train on fewer rows, use {best.name}: the smallest share that is shown to be enough is {share}."
    keep = f"Keep {phrases.baseline_name}, with all the rows"
    if "not shown" in answers.values():
        return f"{keep}, for now: no smaller share is shown to be enough."
    return f"{keep}: each share that was tried is too little."


def about_shares(phrases: Phrases, pruned: Sequence[MethodRuns]) -> list[str]:
    """Sentences about each share, from the smallest up."""
    sentences = []
    for share in sorted({share_of(method) for method in pruned}):
        methods = [method for method in pruned if share_of(method) == share]
        sentences += _about_one_share(phrases, _in_percent(share), methods)
    return sentences


def answer(phrases: Phrases, method: MethodRuns) -> Answer:
    """It is enough where even the worse end of its interval loses less than the margin."""
    gain, sign, margin = phrases.verdict.gains[method.name], phrases.metric.sign, phrases.verdict.margin or 0
    worst_loss = max(-sign * gain.low, -sign * gain.high)
    if worst_loss < margin:
        return "enough"
    if gain.verdict == "hurts" and abs(gain.delta) >= margin:
        return "not enough"
    return "not shown"


def _about_one_share(phrases: Phrases, percent: str, methods: list[MethodRuns]) -> list[str]:
    """Any way of choosing the rows may show that the share is enough, the random one too."""
    answers = {method.name: answer(phrases, method) for method in methods}
    best = next((method for method in methods if answers[method.name] == "enough"), methods[0])
    margin = phrases.verdict.margin
    if answers[best.name] == "enough":
        finding = "is enough" + (f", to within {phrases.amount(margin)}" if margin else "")
    elif set(answers.values()) == {"not enough"}:
        finding = "is not enough"
    else:
        finding = "is not shown to be enough, nor to be too little"
        best = next(method for method in methods if answers[method.name] == "not shown")
    sentences = [f"{percent} of the training rows {finding}: {best.name} {phrases.outcome(best)}."]

    candidate = next((method for method in methods if method.listing.role == "candidate"), None)
    if candidate:
        sentences += _against_random(phrases, percent, candidate) + phrases.at_equal_updates(candidate)
        if answers[best.name] != "enough":
            sentences += _blame_on_updates(phrases, candidate)
    if answers[best.name] == "not shown" and margin is None:
        sentences.append("Nothing says how large a loss you would accept. Give that as margin=.")
    elif answers[best.name] == "not shown" and phrases.verdict.gains[best.name].verdict == "inconclusive":
        sentences += phrases.how_to_settle(best)
    return sentences


def _against_random(phrases: Phrases, percent: str, candidate: MethodRuns) -> list[str]:
    """A method of several steps has other controls too, which choose their rows as it does."""
    for control in phrases.verdict.controls(candidate):
        chooses_otherwise = of_each_step(control, "selection") != of_each_step(candidate, "selection")
        gain = phrases.verdict.against_controls.get((candidate.name, control.name))
        if share_of(control) == share_of(candidate) and chooses_otherwise and gain and gain.verdict != "no verdict":
            return [
                f"The choice of rows by {candidate.name} {AGAINST_A_CONTROL[gain.verdict]} a random {percent}: "
                f"{phrases.difference(gain)}."
            ]
    return []


def _blame_on_updates(phrases: Phrases, candidate: MethodRuns) -> list[str]:
    control = plain_control(phrases.verdict, candidate)
    gain = phrases.gain(control) if control else None
    if gain is None or gain.verdict != "hurts":
        return []
    return [f"All the rows lose too, in so short a run: {phrases.difference(gain)}. {phrases.hints.equal_updates}"]


def _in_percent(share: float) -> str:
    return f"{100 * share:g}%"
