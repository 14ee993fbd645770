"""A study's comparisons: each method against the baseline, and each candidate against its controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from easyfirst.results.disputes import METRICS, Disputes
from easyfirst.results.studies import MethodRuns, StudyRuns
from easyfirst.statistics.judging import Judgement, Scores, judge
from easyfirst.statistics.verdicts import Pair, no_verdict
from easyfirst.store.code import changed_files

MARGIN_IN_POINTS = 1.0
MARGIN_AS_SHARE = 0.05  # Of the baseline's error, where lower is better


@dataclass
class Verdict:
    """`baseline` is None where it has not been trained."""

    study: StudyRuns
    baseline: MethodRuns | None

    @classmethod
    def against(cls, baseline: str, study: StudyRuns) -> Self:
        """`baseline` is a name or a key."""
        return cls(study, study.find(baseline))

    @cached_property
    def methods(self) -> list[MethodRuns]:
        """The baseline, and then the rest from the best down."""
        sign = self.study.facts.metric.sign
        return sorted(
            self.study.methods, key=lambda each: (each is not self.baseline, -sign * each.means.mean(), each.name)
        )

    @cached_property
    def candidates(self) -> list[MethodRuns]:
        """Where no method is stated to be one, all that were compared with the baseline are."""
        others = [method for method in self.methods if method is not self.baseline]
        return [method for method in others if method.listing.role == "candidate"] or others

    @cached_property
    def margin(self) -> float | None:
        """A difference smaller than this does not matter."""
        if self.study.rules.margin is not None:
            return self.study.rules.margin
        if self.study.facts.metric.margin is not None:
            return self.study.facts.metric.margin
        if self.study.facts.metric.is_percent:
            return MARGIN_IN_POINTS
        if self.baseline is None or self.study.facts.metric.higher_is_better:
            return None  # Nothing says what a small difference is in such a score.
        first_look = self.study.rules.looks[0] if self.study.rules.looks else None  # So that later seeds do not move it
        return MARGIN_AS_SHARE * abs(float(self.baseline.means[:first_look].mean()))

    @cached_property
    def gains(self) -> dict[str, Judgement]:
        """By name, each method against the baseline. One that was made by other code is not judged."""
        if self.baseline is None:
            return {}
        found = self._judge([(method, self.baseline) for method in self.methods[1:]])
        return {name: judgement for (name, _), judgement in found.items()}

    @cached_property
    def against_controls(self) -> dict[Pair, Judgement]:
        """The test rows pick the best candidate, so every candidate's comparisons count in the correction."""
        pairs = [(each, control) for each in self.candidates for control in self.controls(each)]
        return self._judge(pairs, [(each.name, control.name) for each, control in pairs if _may_be_redrawn(control)])

    @cached_property
    def against_linear(self) -> Judgement | None:
        """The baseline against the tuned linear model. It is a question of its own, and widens no other interval."""
        baseline, linear, metric = self.baseline, self.study.linear, self.study.facts.metric
        if baseline is None or linear is None or not np.isfinite(linear).all():
            return None
        on_its_rows = {seed: linear[self.study.folds.places(seed)] for seed in baseline.scores}
        scores: Scores = {"baseline": baseline.scores, "linear": on_its_rows}
        pair = "baseline", "linear"
        about_rows: dict = {"step": metric.step, "groups": self.study.groups, "folds": self.study.facts.folds}
        return judge(scores, [pair], higher_is_better=metric.higher_is_better, **about_rows)[pair]

    @cached_property
    def doubts_test_labels(self) -> bool:
        is_doubted = any(method.listing.doubts_test_labels for method in self.methods)
        return is_doubted and not self.study.rules.trusts_test_labels

    @cached_property
    def disputes(self) -> Disputes | None:
        """The test rows whose reviews can settle that doubt."""
        is_possible = self.baseline and len(self.methods) > 1 and self.study.facts.metric.name in METRICS
        if not self.doubts_test_labels or not is_possible:
            return None
        return Disputes.among(self.methods[0], self.methods[1:], dict(self.study.rules.test_reviews), self.study.folds)

    @property
    def is_by_reviews(self) -> bool:
        """Whether the methods are compared on reviewed test rows, and not on the test labels."""
        return bool(self.disputes and self.disputes.is_reviewed)

    @cached_property
    def waiting(self) -> list[MethodRuns]:
        """The cleanings that have no verdict until test rows are reviewed: wrong labels reward repeating the errors."""
        unjudged = {name for name, gain in self.gains.items() if gain.verdict == "no verdict" and gain.seeds > 1}
        return [method for method in self.candidates if method.name in unjudged and self._is_in_doubt(method)]

    def controls(self, candidate: MethodRuns) -> list[MethodRuns]:
        """Those that were trained."""
        found = (self.study.find(key) for key in [*candidate.listing.controls, candidate.listing.reversed or ""])
        return [control for control in found if control is not None and control is not self.baseline]

    def shuffled_twin(self, candidate: MethodRuns) -> MethodRuns | None:
        """The control that draws its very rows in a random order, if that was trained."""
        return next((control for control in self.controls(candidate) if control.is_shuffled), None)

    def missing_controls(self, candidate: MethodRuns) -> list[str]:
        return [name for key, name in candidate.listing.controls.items() if self.study.find(key) is None]

    def helps(self, key: str) -> bool:
        method = self.study.find(key)
        gain = self.gains.get(method.name) if method else None
        return gain is not None and gain.verdict == "helps"

    def undecided(self, keys: Sequence[str]) -> list[str]:
        """Of these methods: the candidates that want more seeds, and any that serve as their controls."""
        wanting = [candidate.listing for candidate in self.candidates if not self.is_decided(candidate)]
        needed = {key for listing in wanting for key in [listing.key, listing.reversed, *listing.controls]}
        still_open = [key for key in keys if key in needed]
        return still_open if any(candidate.listing.key in still_open for candidate in self.candidates) else []

    def is_decided(self, method: MethodRuns) -> bool:
        """Whether `seeds=auto` has no use for more seeds of it. Only a method that helps must beat its controls."""
        gain = self.gains.get(method.name)
        if gain is None:
            return True
        if "keep" in method.listing.settings and gain.verdict in ("hurts", "inconclusive"):
            # The random rows may yet show that the share is enough.
            at_random = [each.name for each in self.controls(method) if "keep" in each.listing.settings]
            return gain.decided and all(self.gains[name].decided for name in at_random if name in self.gains)
        if gain.verdict != "helps":
            return gain.decided
        return all(each.decided for (name, _), each in self.against_controls.items() if name == method.name)

    def _judge(
        self, pairs: Sequence[tuple[MethodRuns, MethodRuns]], redrawn: Sequence[Pair] = ()
    ) -> dict[Pair, Judgement]:
        metric, rules = self.study.facts.metric, self.study.rules
        scores, step, looks = {method.name: method.scores for method in self.methods}, metric.step, rules.looks
        if self.disputes and self.is_by_reviews:  # No review was known when the seeds were chosen, so it is one look.
            scores = {method.name: self.disputes.scores(method, metric.name) for method in self.methods}
            step, looks = step * self.disputes.mean_weight, ()
        found = judge(
            scores,
            [(one.name, other.name) for one, other in pairs if not code_conflicts(one, other)],
            higher_is_better=metric.higher_is_better,
            margin=self.margin,
            step=step,
            groups=self.study.groups,
            folds=self.study.facts.folds,
            redrawn=redrawn,
            looks=looks,
            fixed=[method.name for method in self.methods if method.listing.key in rules.fixed],
        )
        for one, other in pairs:
            judgement = found.get((one.name, other.name))
            if judgement and self._is_in_doubt(one) and judgement.verdict not in ("helps", "no verdict"):
                found[one.name, other.name] = no_verdict(judgement.delta, judgement.seeds, decided=True)
        return found

    def _is_in_doubt(self, method: MethodRuns) -> bool:
        return method.listing.doubts_test_labels and self.doubts_test_labels and not self.is_by_reviews


def _may_be_redrawn(control: MethodRuns) -> bool:
    """Whether it draws its rows or its ranking anew for each seed. Scores that a user brought do not say."""
    if control.is_shuffled:  # It has its candidate's ranking.
        return False
    return not control.runs or not {"keep", "clean"}.isdisjoint(control.listing.settings)


def code_conflicts(one: MethodRuns, other: MethodRuns) -> list[str]:
    """The files that both were made with, in different versions. A difference between them may be due to those."""
    if one.listing.any_code or other.listing.any_code:
        return []
    return changed_files(one.code, other.code)


def find_baseline(study: StudyRuns, name: str | None = None) -> MethodRuns | None:
    """By default it is the one that `compare` last used; or else vanilla; or else any that is stated to be one."""
    if name is not None:
        return study.find(name)
    stated = (method for method in study.methods if method.listing.role == "baseline")
    return study.find(study.rules.baseline or "vanilla") or study.find("vanilla") or next(stated, None)
