"""Training a baseline, candidates and their controls on paired seeds, until there is a verdict."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from easyfirst.checks import positive_number
from easyfirst.messages import InputError, say
from easyfirst.study.arm import Arm
from easyfirst.study.listing import Plan
from easyfirst.study.method import Method
from easyfirst.study.pruning import Pruning
from easyfirst.study.record import RunRecord
from easyfirst.study.results import MethodRuns, load_study
from easyfirst.study.runs import describe_runs, get_runs, seed_stages, train_together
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
    looks, stages = seed_stages(seeds)
    margin = None if margin is None else positive_number(margin, "margin")
    if baseline.role == "control":
        baseline = replace(baseline, role="baseline")
    first, *others = _distinct_arms(study, [baseline, *methods])
    earlier = Plan.load(study.store, study.facts.key)
    if earlier.looks and not looks:
        say("Seeds were added in steps for this study before, so the verdicts still allow for those looks.")
    plan = Plan(looks or earlier.looks, margin, first.key, earlier.fixed)
    plan.save(study.store, study.facts.key)

    comparison = _Comparison(first, others, plan, bool(looks), with_controls, train_alone)
    undecided = others
    for stage in stages:
        comparison.take_look(undecided, stage)
        # The store's other runs may widen the final intervals, and so call for more seeds too.
        undecided = _undecided(comparison.so_far, others) or _undecided(comparison.verdict, others)
        if not undecided:
            break
        if stage is not stages[-1]:
            say(f"{len(stage)} seeds leave {', '.join(arm.method.name for arm in undecided)} undecided. Adding more.")
    return comparison.verdict, list(comparison.trained.values())


@dataclass
class _Comparison:
    """The state of one `compare`.

    Attributes:
        is_auto: Whether this job follows the plan's looks, or was given its seeds.
        trained: By key, each arm that the job has reached, with the runs that it has asked for.
        verdict: On all that the store holds of the study.
        so_far: The same, without the runs that the job has yet to ask for. This decides what trains next, so a job
            that is given again takes the same steps as an unbroken one.
    """

    baseline: Arm
    others: list[Arm]
    plan: Plan
    is_auto: bool
    with_controls: bool
    train_alone: Train | None
    trained: dict[str, tuple[Arm, list[RunRecord]]] = field(default_factory=dict)
    verdict: Verdict = field(init=False)
    so_far: Verdict = field(init=False)

    def take_look(self, arms: Sequence[Arm], seeds: Sequence[int]) -> None:
        """Train these seeds of the baseline, of the arms and of the controls that are due, and judge them."""
        while due := self._lacking([self.baseline, *arms, *self._controls(arms, seeds)], seeds):
            self._train(due, seeds)
            self._judge(seeds)
            # A gain calls for its controls. They widen every interval, which may reopen a candidate that was decided.
            arms = [*arms, *_undecided(self.so_far, self.others)]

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
        if not self.is_auto or isinstance(arm.method.choice, Pruning):
            return True
        if arm.key not in self.trained:
            return False
        method = self.so_far.study.find(arm.key)
        gain = self.so_far.gains.get(method.name) if method else None
        return gain is not None and gain.verdict == "helps"

    def _lacking(self, arms: Sequence[Arm], seeds: Sequence[int]) -> list[Arm]:
        """Those without these seeds, once each. A control that was also asked for keeps the name given."""
        named = {arm.key: arm for arm in [*reversed(arms), self.baseline, *self.others]}
        keys = dict.fromkeys(arm.key for arm in arms)
        return [named[key] for key in keys if key not in self.trained or len(self.trained[key][1]) < len(seeds)]

    def _train(self, arms: Sequence[Arm], seeds: Sequence[int]) -> None:
        data_name = self.baseline.study.rows.name
        if self.train_alone is None:
            methods = arms[0].method.name if len(arms) == 1 else f"{len(arms)} methods"
            train_together(arms, seeds, f"{data_name}, {methods}")
        for arm in arms:
            records = (self.train_alone or get_runs)(arm, seeds)
            self.trained[arm.key] = arm, records
            say(describe_runs(f"{data_name} {arm.method.name}", records))

    def _judge(self, seeds: Sequence[int]) -> None:
        study = self.baseline.study
        stored = load_study(study.store, study.facts.key)
        stored.plan = self.plan = replace(self.plan, fixed=self._fixed(stored.methods, set(seeds)))
        self.plan.save(study.store, study.facts.key)
        self.verdict = Verdict(stored, stored.find(self.baseline.key))
        reached = replace(stored, methods=list(self._reached(stored.methods)))
        self.so_far = Verdict(reached, reached.find(self.baseline.key))

    def _fixed(self, methods: Sequence[MethodRuns], seeds: set[int]) -> tuple[str, ...]:
        """The methods whose seeds were listed. To list only some of those that seeds="auto" took changes nothing."""
        fixed = set(self.plan.fixed)
        if self.is_auto:
            return tuple(sorted(fixed - set(self.trained)))
        for method in methods:
            is_within_a_look = any(seeds < set(range(look)) <= set(method.scores) for look in self.plan.looks)
            if method.listing.key in self.trained and not is_within_a_look:
                fixed.add(method.listing.key)
        return tuple(sorted(fixed))

    def _reached(self, methods: Sequence[MethodRuns]) -> Iterator[MethodRuns]:
        """The job's own methods and controls, cut to the seeds that it has asked for. Any others stay whole."""
        own_keys = set(self.trained)
        for method in methods:
            if method.listing.key in self.trained:
                own_keys.update(method.listing.controls)
        for method in methods:
            key = method.listing.key
            if key not in own_keys:
                yield method
            elif key in self.trained:
                seeds = {record.seed for record in self.trained[key][1]}
                scores = {seed: row for seed, row in method.scores.items() if seed in seeds}
                if runs := [run for run in method.runs if run.seed in seeds]:
                    yield replace(method, scores=scores, runs=runs)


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
