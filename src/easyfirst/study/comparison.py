"""Training a baseline, candidates and their controls on paired seeds, until there is a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from easyfirst.checks import positive_number
from easyfirst.messages import InputError, say
from easyfirst.statistics.looks import LOOKS
from easyfirst.study.arm import Arm
from easyfirst.study.listing import Plan
from easyfirst.study.method import Method
from easyfirst.study.record import RunRecord
from easyfirst.study.results import load_studies
from easyfirst.study.runs import checked_seeds, describe_runs, get_runs
from easyfirst.study.study import Study
from easyfirst.study.verdict import Verdict

Trained = list[tuple[Arm, list[RunRecord]]]


def compare(
    study: Study,
    baseline: Method,
    methods: Sequence[Method],
    seeds: Any = "auto",
    margin: float | None = None,
    with_controls: bool = True,
    train: Callable[[Arm, Sequence[int]], list[RunRecord]] = get_runs,
) -> tuple[Verdict, Trained]:
    """The verdict on all that the store holds of the study, and the runs of the methods that were asked for.

    With seeds="auto", seeds are added at planned looks, for those candidates alone that are still undecided.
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

    trained: dict[str, tuple[Arm, list[RunRecord]]] = {}
    named = {arm.key: arm for arm in [first, *others]}  # A control that was also asked for keeps the name given.

    def train_once(arm: Arm, stage: Sequence[int]) -> list[RunRecord]:
        arm = named.setdefault(arm.key, arm)
        if arm.key not in trained or len(trained[arm.key][1]) < len(stage):
            trained[arm.key] = arm, train(arm, stage)
            say(describe_runs(f"{study.rows.name} {arm.method.name}", trained[arm.key][1]))
        return trained[arm.key][1]

    for stage in stages:
        if all(run.diverged for run in train_once(first, stage)):
            others = []  # Nothing could be compared with it.
        for arm in others:
            updates_taken = train_once(arm, stage)[0].cost.updates
            for control in arm.controls(updates_taken) if with_controls else []:
                train_once(control, stage)
        results = next(each for each in load_studies(study.store) if each.facts.key == study.facts.key)
        verdict = Verdict(replace(results, plan=plan), results.find(first.key))
        others = _undecided(verdict, others)
        if not others:
            break
        if stage is not stages[-1]:
            say(f"{len(stage)} seeds leave {', '.join(arm.method.name for arm in others)} undecided. Adding more.")
    return verdict, list(trained.values())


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
