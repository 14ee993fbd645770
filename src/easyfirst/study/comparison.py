"""Training a baseline, candidates and their controls on paired seeds, until there is a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from easyfirst.checks import positive_number
from easyfirst.messages import InputError, say
from easyfirst.statistics.looks import LOOKS
from easyfirst.study.arm import Arm
from easyfirst.study.listing import Plan
from easyfirst.study.method import Method
from easyfirst.study.pruning import Pruning
from easyfirst.study.record import RunRecord
from easyfirst.study.results import load_study
from easyfirst.study.runs import checked_seeds, describe_runs, get_runs, train_together
from easyfirst.study.study import Study
from easyfirst.study.verdict import Verdict

Trained = list[tuple[Arm, list[RunRecord]]]
Train = Callable[[Arm, Sequence[int]], list[RunRecord]]


def compare(
    study: Study,
    baseline: Method,
    methods: Sequence[Method],
    seeds: Any = "auto",
    margin: float | None = None,
    with_controls: bool = True,
    train_alone: Train | None = None,
) -> tuple[Verdict, Trained]:
    """The verdict on all that the store holds of the study, and the runs of the methods that were asked for.

    With seeds="auto", seeds are added at planned looks, for those candidates alone that are still undecided.
    The methods train together, unless `train_alone` is given: that is then called for one after another.
    """
    plan = Plan(LOOKS if seeds == "auto" else (), None if margin is None else positive_number(margin, "margin"))
    stages: list[Sequence[int]] = [range(look) for look in plan.looks] or [checked_seeds(seeds)]
    if baseline.role == "control":
        baseline = replace(baseline, role="baseline")
    first, *others = _distinct_arms(study, [baseline, *methods])
    if Plan.load(study.store, study.facts.key).looks and not plan.looks:
        say("These fixed seeds replace the plan of seeds=auto. The verdict does not allow for its earlier looks.")
    plan = replace(plan, baseline=first.key)
    plan.save(study.store, study.facts.key)

    comparison = _Comparison(first, others, plan, with_controls, train_alone)
    undecided = others
    for stage in stages:
        verdict = comparison.take_look(undecided, stage)
        undecided = _undecided(verdict, others)
        if not undecided:
            break
        if stage is not stages[-1]:
            say(f"{len(stage)} seeds leave {', '.join(arm.method.name for arm in undecided)} undecided. Adding more.")
    return verdict, list(comparison.trained.values())


@dataclass
class _Comparison:
    baseline: Arm
    others: list[Arm]
    plan: Plan
    with_controls: bool
    train_alone: Train | None
    trained: dict[str, tuple[Arm, list[RunRecord]]] = field(default_factory=dict)
    verdict: Verdict | None = None

    def take_look(self, arms: Sequence[Arm], seeds: Sequence[int]) -> Verdict:
        """Train these seeds of the baseline, of the arms and of the controls that are due, and judge them."""
        self._train([self.baseline, *arms, *self._controls(arms, seeds)], seeds)
        self.verdict = self._judge()
        if late := self._lacking(self._controls(arms, seeds), seeds):  # The results have called for these.
            self._train(late, seeds)
            self.verdict = self._judge()
        return self.verdict

    def _controls(self, arms: Sequence[Arm], seeds: Sequence[int]) -> list[Arm]:
        controls = []
        for arm in arms if self.with_controls else []:
            updates_taken = self.trained[arm.key][1][0].cost.updates if arm.key in self.trained else None
            if arm.method.is_open_ended and updates_taken is None:
                continue  # Its controls' length is not known yet.
            if self._needs_every_control(arm):
                controls += arm.controls(updates_taken)
            elif len(seeds) == self.plan.looks[0]:  # Even a candidate that loses gets a match at equal updates.
                controls += arm.controls(updates_taken, only_plain=True)
        return controls

    def _needs_every_control(self, arm: Arm) -> bool:
        """Controls ask where a gain comes from, so with seeds="auto" they wait until there is one.

        A pruning asks whether its share of the rows is enough, which random rows may show as well.
        """
        if not self.plan.looks or isinstance(arm.method.choice, Pruning):
            return True
        method = self.verdict.study.find(arm.key) if self.verdict else None
        gain = self.verdict.gains.get(method.name) if self.verdict and method else None
        return gain is not None and gain.verdict == "helps"

    def _lacking(self, arms: Sequence[Arm], seeds: Sequence[int]) -> list[Arm]:
        """Those without these seeds, once each. A control that was also asked for keeps the name given."""
        named = {arm.key: arm for arm in [*reversed(arms), self.baseline, *self.others]}
        keys = dict.fromkeys(arm.key for arm in arms)
        return [named[key] for key in keys if key not in self.trained or len(self.trained[key][1]) < len(seeds)]

    def _train(self, arms: Sequence[Arm], seeds: Sequence[int]) -> None:
        arms, data_name = self._lacking(arms, seeds), self.baseline.study.rows.name
        if self.train_alone is None:
            methods = arms[0].method.name if len(arms) == 1 else f"{len(arms)} methods"
            train_together(arms, seeds, f"{data_name}, {methods}")
        for arm in arms:
            records = (self.train_alone or get_runs)(arm, seeds)
            self.trained[arm.key] = arm, records
            say(describe_runs(f"{data_name} {arm.method.name}", records))

    def _judge(self) -> Verdict:
        study = self.baseline.study
        results = load_study(study.store, study.facts.key)
        return Verdict(replace(results, plan=self.plan), results.find(self.baseline.key))


def _distinct_arms(study: Study, methods: Sequence[Method]) -> list[Arm]:
    """Every method is checked here, before any trains."""
    arms = [Arm(study, method) for method in methods]
    by_key: dict[str, Arm] = {}
    for arm in arms:
        study.setup(arm.method.recipe)
        _ = arm.length
        if arm.scoring and arm.method.ranking and arm.method.ranking.reads_a_file:
            arm.scoring.difficulties([0])  # A bad file is refused now.
        twin = by_key.setdefault(arm.key, arm)
        if any(other.method.name == arm.method.name and other.key != arm.key for other in arms):
            raise InputError(f"Two different methods are called {arm.method.name}. Give yours another name.")
        if twin.method.name != arm.method.name and arm.method.role == "candidate":
            raise InputError(
                f"{arm.method.name} has the very same settings as {twin.method.name}, so there is nothing to compare. "
                "Change one of them, or leave it out."
            )
    return list(by_key.values())


def _undecided(verdict: Verdict, arms: Sequence[Arm]) -> list[Arm]:
    """The candidates that want more seeds, and their hard-first twins."""
    open_keys = set()
    for candidate in verdict.candidates:
        if not verdict.is_decided(candidate):
            open_keys |= {candidate.listing.key, candidate.listing.reversed, *candidate.listing.controls}
    still_open = [arm for arm in arms if arm.key in open_keys]
    candidates = {candidate.listing.key for candidate in verdict.candidates}
    return still_open if any(arm.key in candidates for arm in still_open) else []
