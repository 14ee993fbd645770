"""Training the seeds that the store lacks, and storing each one's record."""

import subprocess
import time
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

import numpy as np
from pytorch_lightning import Callback

from easyfirst.curriculum.errors import SettingError
from easyfirst.data.cells import column_kinds
from easyfirst.digests import digest, joint_key
from easyfirst.messages import InputError, counted, say
from easyfirst.ranking.scorer import FIRST_SCORER_SEED
from easyfirst.relay import Relay
from easyfirst.results.listing import Listing
from easyfirst.results.record import RunRecord
from easyfirst.store import Checkpoints, Contents, Part, code
from easyfirst.store.code import Code
from easyfirst.study import plan
from easyfirst.study.evidence import FROM_THE_AUDIT, ask_for
from easyfirst.study.method import Method
from easyfirst.study.study import Study
from easyfirst.study.trained import keep_encoder, predicting_module
from easyfirst.study.training_set import TrainingSet
from easyfirst.study.tuning import MOST_STEPS, stepped
from easyfirst.training.datamodule import Member
from easyfirst.training.losses import logit_shift
from easyfirst.training.missing import ModelsToTrain, train_missing
from easyfirst.training.pilot import PeakWatcher, better_rate
from easyfirst.training.recorder import Follower
from easyfirst.training.runs import TrainedRun, environment, train_runs
from easyfirst.training.weighing import weigh_rows

TUNING_SEED = FIRST_SCORER_SEED - 1  # No reported run has it, so none is picked for its luck.
SAME_LENGTH = 0.1  # A method whose updates are within this share of vanilla's keeps its rate.


def train_methods(
    study: Study, methods: Sequence[Method], seeds: Sequence[int], follow: Follower | None = None
) -> list[list[RunRecord]]:
    """For each planned method, a record of each seed. They train together, which keeps more cores busy.

    `follow` is shown each seed's history: after every epoch, or at once if the store has it.
    """
    methods = [plan.joined(list(map(_with_best_rate, study.folds, method.folds))) for method in methods]
    relay, folds = Relay(follow) if follow else None, len(study.folds)
    wanted = [_models(study, method, fold, seeds, relay) for method in methods for fold in range(folds)]
    for models in wanted:
        for seed, key in models.keys.items():
            if follow and (entry := study.store.get("runs", key, quiet=True)):
                follow(seed, entry.meta["history"])
    title = (
        f"{study.rows.name} {methods[0].name}" if len(methods) == 1 else f"{study.rows.name}, {len(methods)} methods"
    )
    trained, records = iter(train_missing(wanted, title)), []
    for method in methods:
        entries = ChainMap(*islice(trained, folds))
        own = [RunRecord.open(entries[seed]) for seed in seeds]
        _listing(study, method, plan.notes(study, method), own[0].cost.updates).save(study.store)
        records.append(own)
    return records


def describe_runs(title: str, records: Sequence[RunRecord]) -> str:
    """A line about one method's seeds."""
    sound = [record for record in records if not record.diverged]
    if not sound:
        return f"{title}: every seed diverged"
    metric = sound[0].listing.study.metric
    means = [record.scores.mean() for record in sound]
    spread = float(np.std(means, ddof=1)) if len(sound) > 1 else None
    score = metric.show_with_unit(float(np.mean(means)), spread)
    optimistic = metric.show_with_unit(float(np.mean([record.best_on_test for record in sound])))
    updates = round(np.mean([record.cost.updates for record in sound]))
    length = f"{counted(len(sound), 'seed')} of {counted(updates, 'update')}"
    return f"{title}: {score} (optimistic best on test {optimistic}); {length}"


def code_of(study: Study, method: Method) -> Code:
    """Vanilla's reaches no pacing, ranking or report, so an edit to those does not retrain it."""
    found = study.code(method.recipe, train_runs.__module__) | code.own_files([__name__, plan.__name__])
    for choice in method.choices:
        found |= choice.code(plan.evidence_for(study, method))
    return dict(sorted(found.items()))


def runs_key(study: Study, method: Method) -> str:
    """With the seed and the code, all that a run depends on. It is the same in any study that has such runs."""
    return joint_key(list(map(_key_in_fold, study.folds, method.folds)))


def _key_in_fold(study: Study, method: Method) -> str:
    training = study.settings(method.training_recipe)
    about_rows = {name: value for name, value in method.settings.items() if name not in training}
    cells = study.data.corpus.cells  # Equal values may have been written otherwise, and `predict` must follow that.
    readings = None if cells is None else column_kinds(cells)
    return digest(study.data.key, readings, study.task.description, training, about_rows)


def _models(
    study: Study, method: Method, fold: int, seeds: Sequence[int], follow: Follower | None
) -> ModelsToTrain[int]:
    """Those of the seeds whose turn this fold is. All that the workers will need is computed here, once."""
    own_code, shared_key = code_of(study, method), runs_key(study, method)
    own_seeds = [seed for seed in seeds if seed % len(study.folds) == fold]
    keys = {seed: study.keys.key("runs", own_code, shared_key, seed) for seed in own_seeds}
    own_study, own_method = study.folds[fold], method.folds[fold]
    setup = own_study.setup(own_method.training_recipe)
    encoder = keep_encoder(own_study, setup)
    sets, notes, origin = {}, [], {}
    if missing := study.store.missing("runs", keys):
        origin = provenance(study.command)  # Before training, during which the user may edit or commit
        sets = dict(zip(missing, plan.choose_rows(own_study, own_method, missing), strict=True))
        notes = plan.notes(study, method)

    def train_cohort(cohort: list[int], checkpoints: Checkpoints) -> list[Contents]:
        runs = _train(own_study, own_method, [sets[seed] for seed in cohort], checkpoints, follow)
        listing = _listing(study, method, notes, None if fold else runs[0].cost.updates)
        meta = {"encoder": encoder, "environment": environment(setup) | origin, "code": study.keys.recorded(own_code)}
        return [(meta | _meta(own_method, listing, sets[run.seed], run), _parts(own_study, run)) for run in runs]

    updates = own_method.planned_updates or plan.vanillas_updates(own_study, own_method.recipe)
    sizes = set() if method.is_open_ended else {_sizes(own_study, own_method, rows) for rows in sets.values()}
    return ModelsToTrain(study.store, "runs", keys, train_cohort, setup, updates, side_by_side=len(sizes) == 1)


def _sizes(study: Study, method: Method, rows: TrainingSet) -> tuple[int, ...]:
    """Of each epoch, and of its own targets. Only seeds that agree in these can train side by side."""
    sampler = plan.sampler_of(study, method, rows)
    return 0 if rows.targets is None else rows.targets.ndim, *map(sampler.size, range(sampler.known_epochs()))


def _train(
    study: Study,
    method: Method,
    sets: list[TrainingSet],
    checkpoints: Checkpoints,
    follow: Follower | None = None,
    observers: Sequence[Callback] = (),
) -> list[TrainedRun]:
    setup, title = study.setup(method.training_recipe), f"{study.rows.name} {method.name}"
    if len(sets) == 1 and sets[0].seed != TUNING_SEED:
        title += f", seed {sets[0].seed}"
    members = []
    for rows in sets:
        module = study.setup(method.training_recipe, rows.learned_labels).build_module(rows.seed)
        sampler = plan.sampler_of(study, method, rows)
        members.append(Member(module, study.data.train[rows.places], sampler, list(observers), rows.targets))
        if rows.weights is not None:
            weigh_rows(members[-1], rows.weights)
    max_updates = plan.budget(study, method)
    try:
        return train_runs(setup, study.data, members, title, checkpoints, follow, max_updates, method.is_open_ended)
    except SettingError as error:
        raise InputError(str(error)) from error


def _with_best_rate(study: Study, method: Method) -> Method:
    """One pilot of the whole method at each rate that may suit it."""
    rates, metric = _rates_to_try(study, method), study.task.metric
    if not rates:
        return method
    trials, own_code = {rate: replace(method, rate=rate) for rate in rates}, code_of(study, method)
    own_code |= code.reach([PeakWatcher.__module__])
    keys = {
        rate: study.keys.key("pilots", own_code, _key_in_fold(study, each), "rate") for rate, each in trials.items()
    }
    sets = [plan.rows_for_tuning(study, method, TUNING_SEED)] if study.store.missing("pilots", keys) else []
    setup = study.setup(method.recipe)

    def try_rate(rates: list[float], checkpoints: Checkpoints) -> list[Contents]:
        watcher = PeakWatcher(setup, study.data)
        (run,) = _train(study, trials[rates[0]], sets, checkpoints, observers=[watcher])
        meta, parts = watcher.contents(run.cost)
        meta |= {"best": None if run.diverged else meta["best"], "code": study.keys.recorded(own_code)}
        outcome = "diverged"
        if meta["best"] is not None:
            outcome = f"gives {metric.show_with_unit(metric.sign * meta['best'])} on the validation rows"
        say(f"{study.rows.name} {method.name}: the rate {rates[0]:g} {outcome}.")
        return [(meta, parts)]

    models = ModelsToTrain(study.store, "pilots", keys, try_rate, setup, side_by_side=False)
    (pilots,) = train_missing([models], f"Choosing the rate of {method.name}")
    if not study.rates:
        return trials[better_rate(pilots, *rates)]
    scores = {rate: entry.meta["best"] for rate, entry in pilots.items() if entry.meta["best"] is not None}
    if not scores:
        raise InputError(f"{method.name} diverged at each of rates={list(study.rates)}. Add lower ones.")
    return trials[max(scores, key=scores.__getitem__)]


def _rates_to_try(study: Study, method: Method) -> list[float]:
    """Those that the user listed. Or vanilla's tuned rate, and the next one that would make up for other updates."""
    own, usual = method.recipe.optimizer, study.recipe.optimizer
    if study.rates and own.target is usual.target and own.settings.get("lr") != usual.settings.get("lr"):
        raise InputError(f"{method.name} sets a learning rate of its own, and rates= would replace it. Remove one.")
    if study.rates or method.recipe.untuned_rate is None:
        return list(study.rates)
    ratio = (method.planned_updates or 0) / plan.vanillas_updates(study, study.recipe)  # An unknown length is shorter.
    if abs(ratio - 1) < SAME_LENGTH:
        return []
    rate, usual_rate = method.recipe.rate, method.recipe.untuned_rate
    steps = round(2 * np.log10(rate / usual_rate)) + (1 if ratio < 1 else -1)
    return [rate, stepped(usual_rate, steps)] if abs(steps) <= MOST_STEPS else []  # Vanilla could go no further.


def _listing(study: Study, method: Method, notes: list[str], updates_taken: int | None) -> Listing:
    """`updates_taken` are those of a run in the first fold, if one is at hand."""
    planned = method.planned_updates or updates_taken or plan.vanillas_updates(study, method.recipe)
    if updates_taken and updates_taken < planned:
        consequence = ", perhaps before its pacing had offered every row" if method.is_paced else ""
        stop = f"{method.name} stopped early: a seed took {updates_taken:,} of {planned:,} updates{consequence}."
        notes = [*notes, stop]
    return Listing(
        study=study.describe(),
        key=method.key,
        runs=runs_key(study, method),
        name=method.name if method.settings else "vanilla",  # Whatever it was asked for as, that is what it is.
        role=method.role if method.settings else "baseline",
        settings=dict(method.settings),
        controls={control.key: control.name for control in plan.controls(study, method, planned)},
        reversed=plan.reversed_key(study, method),
        code=digest(study.keys.recorded(code_of(study, method))),
        any_code=study.keys.any_code,
        rate=method.rate or (method.recipe.rate if method.recipe.untuned_rate else None),
        notes=notes,
        time=time.time(),
        doubts_test_labels=plan.doubts_test_labels(study, method),
    )


def _meta(method: Method, listing: Listing, rows: TrainingSet, run: TrainedRun) -> dict[str, Any]:
    """docs/store.md lists these."""
    evidence, facts, model = rows.evidence, listing.study, method.recipe.model
    own_parts = [part for choice in method.choices for part in choice.parts]
    scorers = evidence.costs(own_parts, run.seed) | (rows.ranked_by.meta["scorers"] if rows.ranked_by else {})
    audit = evidence.audit(run.seed) if ask_for(own_parts, *FROM_THE_AUDIT) else None
    difficulty = rows.ranked_by or audit
    data = {"key": facts.data_key, "source": facts.source, "splits": facts.splits, "rows": facts.sizes}
    return {
        "names": {"data": facts.name, "model": model.build.name, "method": listing.name},
        "seed": run.seed,
        "config": dict(method.config),
        "data": data | ({"labels": facts.noise, "wrong": facts.wrong_labels} if facts.noise else {}),
        "settings": evidence.study.settings(method.training_recipe),
        "method": listing.settings,
        "model": model.build.as_settings(),
        "gets_facts": model.gets_facts,
        "module": predicting_module(method.recipe),
        "logit_shift": logit_shift(evidence.study.setup(method.training_recipe, rows.learned_labels).recipe),
        "offset": run.offset.tolist() if run.offset.any() else None,
        "listing": asdict(listing),
        "history": run.history,
        "cost": asdict(run.cost),
        "difficulty": difficulty.key if difficulty else None,
        "audit": audit.key if audit else None,
        "scorers": scorers,
        "diverged": run.diverged,
        "finished": time.time(),
    }


def _parts(study: Study, run: TrainedRun) -> dict[str, Part]:
    data = study.data
    return {
        "labels": data.labels[data.test].astype(run.predictions.dtype),
        "groups": np.unique(data.corpus.together[data.test], return_inverse=True)[1],
        "outputs": run.outputs,
        "predictions": run.predictions,
        "scores": run.scores,
        "weights": run.weights,
        "check": run.check,
    }


def provenance(command: str | None) -> dict[str, str]:
    """Whichever of `command` and `commit` there is."""
    found = {"command": command, "commit": _commit()}
    return {name: value for name, value in found.items() if value}


def _commit() -> str | None:
    """It ends in "-dirty" if a tracked file differs from the commit."""
    try:
        commit = _git("rev-parse", "HEAD")
        changes = _git("status", "--porcelain", "--untracked-files=no")
    except (OSError, subprocess.SubprocessError):  # No git, no checkout, or no commit yet
        return None
    return f"{commit}-dirty" if changes else commit


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    finished = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=10)
    return finished.stdout.decode(errors="replace").strip()
