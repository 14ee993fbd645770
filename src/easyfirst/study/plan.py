"""Planning a method within a study: how it departs from vanilla, its rows and its length, and its controls."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from easyfirst.curriculum.epochs import EpochSampler, count_updates
from easyfirst.curriculum.errors import SettingError
from easyfirst.curriculum.shuffling import ShuffledSampler
from easyfirst.curriculum.steps import StepSampler
from easyfirst.messages import InputError
from easyfirst.study import catalogue
from easyfirst.study.choices import Choice, Cleaning
from easyfirst.study.evidence import FROM_THE_AUDIT, Evidence, ask_for
from easyfirst.study.method import Method
from easyfirst.study.study import Study
from easyfirst.study.training_set import TrainingSet
from easyfirst.training.overrides import OWN_OPTIMIZER, ignores_the_optimizer
from easyfirst.training.recipe import Recipe


def plan(study: Study, method: Method) -> Method:
    """Check all that can be checked of a method before it trains. Any pilots for its recipe run here."""
    return joined([_plan_for_fold(fold, method) for fold in study.folds])


def joined(folds: Sequence[Method]) -> Method:
    """From what it is in each fold."""
    first, *others = folds
    return replace(first, other_folds=tuple(others))


def _plan_for_fold(study: Study, method: Method) -> Method:
    if study.rates and ignores_the_optimizer(method.recipe.module):
        raise InputError(f"rates= does nothing {OWN_OPTIMIZER}.")
    method = replace(method, recipe=study.tuned(method.recipe))
    settings, planned_updates = _departures(study, method), None
    sampler = _rehearsal(study, method)
    if not method.is_open_ended and len(method.choices) < 2:  # Otherwise, the epochs' sizes depend on the rows.
        planned_updates = _count(study, method.recipe, sampler)
    return replace(method, settings=settings, planned_updates=budget(study, method) or planned_updates)


def plan_together(study: Study, methods: Sequence[Method]) -> dict[str, Method]:
    """By key. Every method is checked, before any trains."""
    planned: dict[str, Method] = {}
    for method in methods:
        study.setup(method.recipe)
        method = plan(study, method)
        if any(ranking.reads_a_file for ranking in method.rankings):
            for fold, own in zip(study.folds, method.folds, strict=True):
                choose_rows(fold, own, [0])  # A bad file is refused now.
        twin = planned.setdefault(method.key, method)
        if any(other.name == method.name and other.key != method.key for other in planned.values()):
            raise InputError(f"Two different methods are called {method.name}. Give yours another name.")
        if twin.name != method.name and method.role == "candidate":
            raise InputError(
                f"{method.name} has the very same settings as {twin.name}, so there is nothing to compare. "
                "Change one of them, or leave it out."
            )
    return planned


def evidence_for(study: Study, method: Method) -> Evidence:
    return Evidence(study, study.tuned(method.recipe), method.pretrained)


def choose_rows(study: Study, method: Method, seeds: Sequence[int]) -> list[TrainingSet]:
    """Each seed's rows. Any scorers and audits that the choices ask for run here."""
    evidence, every_row = evidence_for(study, method), np.arange(len(study.data.train))
    sets = [TrainingSet(evidence, seed, seed, every_row) for seed in seeds]
    return _chosen(method, sets)


def rows_for_tuning(study: Study, method: Method, seed: int) -> TrainingSet:
    """For a run that is never reported. It borrows seed 0's ranking, and so costs no scorer."""
    (rows,) = _chosen(method, [TrainingSet(evidence_for(study, method), seed, 0, np.arange(len(study.data.train)))])
    return rows


def sampler_of(study: Study, method: Method, rows: TrainingSet) -> EpochSampler:
    """Given a budget of updates, it has the fewest epochs that hold them. The last may then be cut short."""
    last, updates = method.choices[-1] if method.choices else Choice(), budget(study, method)
    if updates is None:
        sampler = last.sampler(rows, study.find_epochs(method.recipe))
    else:
        updates_an_epoch = _count(study, method.recipe, EpochSampler(len(rows), epochs=1))
        sampler = last.sampler(rows, updates / updates_an_epoch)
        sampler.epochs = max(1, updates // updates_an_epoch)
        while _count(study, method.recipe, sampler) < updates:
            sampler.epochs += 1
    return ShuffledSampler(sampler, _unread(study, method.recipe, sampler, updates)) if last.shuffled else sampler


def budget(study: Study, method: Method) -> int | None:
    """The updates that it must take. None where it trains for a number of epochs."""
    matches_vanilla = any(choice.vanillas_updates for choice in method.choices) and not method.is_open_ended
    return method.updates or (vanillas_updates(study, method.recipe) if matches_vanilla else None)


def vanillas_updates(study: Study, recipe: Recipe) -> int:
    """How many updates this recipe takes when it trains on every row in every epoch."""
    return _count(study, recipe, EpochSampler(len(study.data.train), epochs=study.find_epochs(recipe)))


def controls(study: Study, method: Method, updates: int, only_plain: bool = False) -> list[Method]:
    """What a candidate must beat before its own idea gets the credit. Each has the candidate's other settings.

    `updates` are the candidate's, in the first fold. `only_plain` gives just the control that trains on every row,
    for as many.
    """
    if method.role != "candidate":
        return []
    by_fold = [_controls(study, method, updates, only_plain)]
    for fold, own in zip(study.other_folds, method.other_folds, strict=True):
        in_proportion = updates * vanillas_updates(fold, own.recipe) / vanillas_updates(study, method.recipe)
        by_fold.append(_controls(fold, own, own.planned_updates or math.ceil(in_proportion), only_plain))

    found = []
    for word in by_fold[0]:
        control = joined([each[word] for each in by_fold])
        if any(own.name != control.name for own in control.other_folds):  # Its updates differ.
            control = replace(control, name=f"{method.name}_{word}")
        found.append(control)
    return [control for control in found if control.settings]  # Without any, it is vanilla itself.


def _controls(study: Study, method: Method, updates: int, only_plain: bool) -> dict[str, Method]:
    """In one fold, by a word for each."""
    if not method.choices:  # Its own settings are on trial, so its one control is the study's recipe.
        changes_length = "epochs" in method.settings or "updates" in method.settings
        plain = Method.unnamed(study.recipe, study.recipe, (), updates if changes_length else None)
        return {"plain": _plan_for_fold(study, replace(plain, config=method.config))}

    equal_updates = None if updates == vanillas_updates(study, method.recipe) else updates
    changes: dict[str, dict[str, Any]] = {}  # By a word for the control
    for place, choice in enumerate([] if only_plain else method.choices):
        for word, blind in choice.controls().items():
            choices = (*method.choices[:place], blind, *method.choices[place + 1 :])
            changes[f"{word}_too" if word in changes else word] = {"choices": choices}
    changes["plain"] = {"choices": (), "updates": equal_updates}
    if method.is_paced and method.recipe.schedule is None and not only_plain:
        recipe = replace(method.recipe, schedule=catalogue.component("schedule", "decay"))
        changes["decay"] = {"choices": (), "updates": None, "recipe": recipe}
    return {word: _control(study, method, word, **change) for word, change in changes.items()}


def reversed_key(study: Study, method: Method) -> str | None:
    """That of a candidate's hard-first twin, if it has one."""
    twins = []
    for fold, own in zip(study.folds, method.folds, strict=True):
        twin = replace(own, choices=tuple(choice.reversed() for choice in own.choices))
        twins.append(replace(twin, settings=_departures(fold, twin)))
    key = joined(twins).key
    return key if method.role == "candidate" and key != method.key else None


def notes(study: Study, method: Method) -> list[str]:
    """Sentences that stand beside its results."""
    found = evidence_for(study, method).audit_notes() if ask_for(method.parts, *FROM_THE_AUDIT) else []
    sampler = _rehearsal(study, method) if method.is_paced else None
    if isinstance(sampler, StepSampler) and (left_out := sampler.rows_left_out()):
        rows = f"{left_out:,} of the {sampler.rows:,} training rows"
        found.append(f"{method.name} is so short that its pacing never draws about {rows}.")
    if study.other_folds and any(ranking.is_given or ranking.reads_a_file for ranking in method.rankings):
        found.append(
            f"{method.name} has your difficulties in every fold. If a model that saw all the labels made them, they "
            "carry a trace of each fold's test labels."
        )
    return found


def doubts_test_labels(study: Study, method: Method) -> bool:
    """Whether it cleans labels of which so many are wrong that the test labels may reverse its verdict."""
    cleanings = [choice.function for choice in method.choices if isinstance(choice, Cleaning)]
    return ask_for(cleanings, *FROM_THE_AUDIT) and evidence_for(study, method).doubts_test_labels()


def _departures(study: Study, method: Method) -> dict[str, Any]:
    usual = study.settings(study.recipe)
    settings = {name: value for name, value in study.settings(method.recipe).items() if value != usual[name]}
    if method.updates and (method.choices or method.updates != vanillas_updates(study, method.recipe)):
        settings["updates"] = method.updates
    for choice in method.choices:
        for name, value in choice.describe(evidence_for(study, method)).items():
            settings[name if settings.get(name, value) == value else f"then_{name}"] = value
    return settings


def _chosen(method: Method, sets: list[TrainingSet]) -> list[TrainingSet]:
    try:
        for choice in method.choices:
            sets = [choice.keep(rows) for rows in choice.prepare(sets)]
    except SettingError as error:
        raise InputError(str(error)) from error
    return sets


def _rehearsal(study: Study, method: Method) -> EpochSampler:
    """It has the sizes of the method's epochs, and takes no scoring."""
    rows = TrainingSet(evidence_for(study, method), 0, 0, np.arange(len(study.data.train)))
    for choice in method.choices:
        rows = choice.rehearse(rows)
    return sampler_of(study, method, rows)


def _control(study: Study, method: Method, word: str, **changes: Any) -> Method:
    """It is named after its parts, where those say all that it is. Otherwise it is named after its candidate."""
    control = replace(method, role="control", **changes)
    name = Method.unnamed(study.recipe, control.recipe, control.choices, control.updates).name
    candidates_name = Method.unnamed(study.recipe, method.recipe, method.choices, method.updates).name
    has_own_recipe = not method.settings.keys().isdisjoint(study.settings(study.recipe).keys() - {"schedule"})
    if has_own_recipe or len(control.choices) > 1 or name == candidates_name or word == "shuffled":
        name = f"{method.name}_{word}"
    return _plan_for_fold(study, replace(control, name=name))


def _count(study: Study, recipe: Recipe, sampler: EpochSampler) -> int:
    devices = study.machine.devices
    sampler.batch_size = max(1, recipe.batch_size // devices)
    return count_updates(sampler, sampler.batch_size, recipe.accumulation, processes=devices)


def _unread(study: Study, recipe: Recipe, sampler: EpochSampler, updates: int | None) -> int:
    """How many of the last epoch's rows come after the last update."""
    if updates is None:
        return 0
    rows_an_update, last_size = recipe.batch_size * recipe.accumulation, sampler.size(sampler.known_epochs() - 1)
    last_updates = math.ceil(last_size / rows_an_update) - (_count(study, recipe, sampler) - updates)
    return max(0, last_size - last_updates * rows_an_update)
