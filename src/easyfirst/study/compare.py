"""Training a baseline, candidates and their controls on paired seeds, until there is a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from easyfirst.checks import one_of, positive_number
from easyfirst.messages import say
from easyfirst.results.listing import JudgingRules
from easyfirst.results.record import RunRecord
from easyfirst.results.studies import StudyRuns, load_study
from easyfirst.results.verdict import Verdict
from easyfirst.statistics.looks import seed_stages
from easyfirst.statistics.sampling import UNREVIEWED
from easyfirst.study import plan
from easyfirst.study.linear import tuned_linear_model
from easyfirst.study.method import Method
from easyfirst.study.runs import describe_runs, train_methods
from easyfirst.study.study import Study

Seeds = Sequence[int]


class Runner(Protocol):
    """A way to train: easyfirst's own, below, or a function of the user's. It knows each method by a key."""

    names: dict[str, str]  # Of the methods that were asked for, by key. The baseline comes first.
    stages: list[Seeds]  # The seeds of each look at the results

    def controls(self, key: str, seeds: Seeds, so_far: Verdict | None) -> list[str]:
        """Those of a method's controls that are due."""

    def train(self, keys: Sequence[str], seeds: Seeds) -> None:
        """Each run is stored as soon as it has finished, and one that the store has is not trained again."""

    def results(self, seeds: Seeds) -> StudyRuns:
        """All that the store holds of the study."""


def compare(runner: Runner) -> Verdict:
    """Each stage adds seeds, for those candidates alone that are still undecided."""
    baseline, *others = runner.names
    done: dict[str, Seeds] = {}
    undecided, so_far = others, None
    for seeds in runner.stages:
        while True:
            # Plan
            controls = [control for key in undecided for control in runner.controls(key, seeds, so_far)]
            due = [key for key in dict.fromkeys([baseline, *undecided, *controls]) if done.get(key) != seeds]
            if not due:
                break

            # Train, and store
            runner.train(due, seeds)
            done |= dict.fromkeys(due, seeds)

            # Judge. Only the runs asked for so far decide what comes next, so a repeated job takes the same steps.
            results = runner.results(seeds)
            verdict, so_far = Verdict.against(baseline, results), Verdict.against(baseline, results.cut_to(done))
            # A gain calls for its controls. They widen every interval, which may reopen a candidate that was decided.
            undecided = [*undecided, *so_far.undecided(others)]

        # The store's other runs may widen the final intervals, and so call for more seeds too.
        assert so_far
        undecided = so_far.undecided(others) or verdict.undecided(others)
        if not undecided or seeds is runner.stages[-1]:
            break
        say(f"{len(seeds)} seeds leave {', '.join(runner.names[key] for key in undecided)} undecided. Adding more.")
    return verdict


class StudyRunner:
    """Trains a study's methods, of which the first is the baseline. Making one checks them all.

    The methods train together, unless `train_alone` is given: that is then called for one after another.
    """

    def __init__(
        self,
        study: Study,
        methods: Sequence[Method],
        seeds: Any = "auto",
        margin: float | None = None,
        with_controls: bool = True,
        train_alone: Callable[[Method, Seeds], list[RunRecord]] | None = None,
        test_labels: str = "auto",
    ) -> None:
        self.study, self.with_controls, self.train_alone = study, with_controls, train_alone
        self.looks, self.stages = seed_stages(seeds, len(study.folds))
        margin = None if margin is None else positive_number(margin, "margin")
        is_trusted = one_of(test_labels, "test_labels", ["auto", "trusted"]) == "trusted"
        baseline = replace(methods[0], role="baseline") if methods[0].role == "control" else methods[0]
        self.methods = plan.plan_together(study, [baseline, *methods[1:]])  # By key. Controls join as they fall due.
        self.names = {key: method.name for key, method in self.methods.items()}
        self.records: dict[str, list[RunRecord]] = {}

        self.study_key = study.describe().key
        earlier = JudgingRules.load(study.store, self.study_key)
        if earlier.looks and not self.looks:
            say("Seeds were added in steps for this study before, so the verdicts still allow for those looks.")
        looks, linear = self.looks or earlier.looks, tuned_linear_model(study)
        self.rules = JudgingRules(looks, margin, next(iter(self.names)), earlier.fixed, linear.key if linear else None)
        self.rules = replace(self.rules, trusts_test_labels=is_trusted, test_reviews=_test_reviews(study, earlier))
        self.rules.save(study.store, self.study_key)

    def controls(self, key: str, seeds: Seeds, so_far: Verdict | None) -> list[str]:
        """Controls ask where a gain comes from, so with seeds="auto" they wait until there is one.

        Even a candidate that loses gets a match at equal updates, in the first look.
        """
        method = self.methods[key]
        updates = method.planned_updates or (self.records[key][0].cost.updates if key in self.records else None)
        must_wait = bool(self.looks) and all(choice.controls_wait for choice in method.choices)
        is_waiting = must_wait and not (so_far and key in self.records and so_far.helps(key))
        if not self.with_controls or updates is None or (is_waiting and seeds is not self.stages[0]):
            return []
        controls = plan.controls(self.study, method, updates, only_plain=is_waiting)
        for control in controls:
            self.methods.setdefault(control.key, control)  # One that was also asked for keeps the name given.
        return [control.key for control in controls]

    def train(self, keys: Sequence[str], seeds: Seeds) -> None:
        methods = [self.methods[key] for key in keys]
        if self.train_alone:
            records = [self.train_alone(method, seeds) for method in methods]
        else:
            records = train_methods(self.study, methods, seeds)
        for method, own in zip(methods, records, strict=True):
            self.records[method.key] = own
            say(describe_runs(f"{self.study.rows.name} {method.name}", own))

    def results(self, seeds: Seeds) -> StudyRuns:
        stored = load_study(self.study.store, self.study_key)
        stored_seeds = {method.listing.key: set(method.scores) for method in stored.methods}
        stored.rules = self.rules = replace(self.rules, fixed=self._fixed(stored_seeds, set(seeds)))
        self.rules.save(self.study.store, self.study_key)
        return stored

    def _fixed(self, stored_seeds: Mapping[str, set[int]], seeds: set[int]) -> tuple[str, ...]:
        """The methods whose seeds were listed. To list only some of those that seeds="auto" took changes nothing."""
        fixed = set(self.rules.fixed)
        if self.looks:
            return tuple(sorted(fixed - set(self.records)))
        for key in self.records.keys() & stored_seeds.keys():
            if not any(seeds < set(range(look)) <= stored_seeds[key] for look in self.rules.looks):
                fixed.add(key)
        return tuple(sorted(fixed))


def _test_reviews(study: Study, earlier: JudgingRules) -> tuple[tuple[int, int], ...]:
    """Earlier ones stay, unless their rows have been reviewed again."""
    known = dict(earlier.test_reviews)
    by_fold = [fold.rows.reviews.answers[fold.data.test] for fold in study.folds if fold.rows.reviews]
    answers = np.concatenate(by_fold).tolist() if by_fold else []
    known |= {place: answer for place, answer in enumerate(answers) if answer != UNREVIEWED}
    return tuple(sorted(known.items()))
