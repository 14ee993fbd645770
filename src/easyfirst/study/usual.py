"""What `compare` tries when it is asked for nothing in particular. docs/choosing.md gives the evidence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from easyfirst.curriculum import cleaning
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.messages import InputError, say
from easyfirst.study import catalogue
from easyfirst.study.choices import Cleaning
from easyfirst.study.evidence import FROM_THE_AUDIT, ask_for
from easyfirst.study.method import Method
from easyfirst.study.plan import evidence_for, plan
from easyfirst.study.study import Study
from easyfirst.training.datamodule import Member
from easyfirst.training.fit import NO_ROWS, fit
from easyfirst.training.weighing import require_row_weights, weigh_rows

WORTH_CLEANING = 0.02  # The least share of flagged labels at which cleaning is expected to help


def usual_candidates(
    study: Study, methods: Sequence[Method], otherwise: Sequence[Method], equal_updates: bool = True
) -> list[Method]:
    """Those of `methods` that are expected to help here. If none is, the first of `otherwise` that is quick here.

    That one takes vanilla's updates, unless `equal_updates` is off. It then needs no rate or control for its length.
    """
    study.describe()  # What is wrong with the study itself is no fault of a method's.
    reasons = {method.name: _why_not_quick(study, method) or _why_no_help(study, method) for method in methods}
    expected = [method for method in methods if reasons[method.name] is None]
    cheapest = None if expected else next((each for each in otherwise if not _why_not_quick(study, each)), None)
    for name, reason in reasons.items():
        if reason and (cheapest is None or name != cheapest.name):
            say(f"{name} is left out. {reason}")
    if cheapest is None:
        return [_without_weights_if_need_be(study, method) for method in expected]
    if equal_updates:
        cheapest = replace(cheapest, choices=tuple(replace(each, vanillas_updates=True) for each in cheapest.choices))
    length = ", for as many updates as vanilla" if equal_updates else ""
    say(
        f"No method is expected to help on such data, so compare tries the cheapest fair one: {cheapest.name}{length}. "
        "methods= names any others."
    )
    return [cheapest]


def _why_not_quick(study: Study, method: Method) -> str | None:
    try:
        plan(study, method)
    except InputError as error:
        return str(error)
    if ask_for(method.parts, *FROM_THE_AUDIT) and evidence_for(study, method).is_audit_dear:
        return "An audit of these rows costs as much as four runs."
    return None


def _why_no_help(study: Study, method: Method) -> str | None:
    if method.is_paced and (study.recipe.schedule or study.recipe.average):
        return "It is expected to help only where the rate is known to be constant, and the weights are not averaged."
    if not ask_for(method.parts, *FROM_THE_AUDIT):
        return None
    try:
        share = evidence_for(study, method).audit(0).array("flagged").mean()
    except InputError as error:
        return str(error)
    if share < WORTH_CLEANING:
        return f"The audit flags only {share:.1%} of the training labels, though others may be wrong."
    return None


def _without_weights_if_need_be(study: Study, method: Method) -> Method:
    """Not every step and loss can be weighed, and only a trial update shows whether these can."""
    if not any(part.target is cleaning.downweight for part in method.parts):
        return method
    setup = study.setup(replace(study.tuned(method.recipe), callbacks={}))
    rows = study.data.train[: setup.recipe.batch_size]
    try:
        require_row_weights(setup.recipe)
        member = Member(setup.build_module(seed=0), rows, EpochSampler(len(rows), epochs=1))
        weigh_rows(member, np.ones(len(rows)))
        fit(setup, [member], "A trial", validation=study.data.validation if setup.recipe.module else NO_ROWS)
    except InputError:
        say("Your step or your loss cannot weigh the rows, so drop_flagged is tried in place of downweight.")
        dropping = Cleaning(function=catalogue.component("clean", "drop_flagged"))
        return replace(method, name="drop_flagged", choices=(dropping,))
    return method
