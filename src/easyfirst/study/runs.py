"""Getting a method's run records: from the store, or by training the seeds that it lacks."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from easyfirst.curriculum.errors import SettingError
from easyfirst.digests import digest
from easyfirst.messages import InputError, counted, say
from easyfirst.ranking.scorer import FIRST_SCORER_SEED
from easyfirst.relay import Relay
from easyfirst.statistics.looks import LOOKS
from easyfirst.store import Checkpoints, Contents, Entry, Part
from easyfirst.study.arm import Arm
from easyfirst.study.listing import Listing
from easyfirst.study.provenance import provenance
from easyfirst.study.record import RunRecord
from easyfirst.study.trained import keep_encoder, predicting_module
from easyfirst.training.losses import logit_shift
from easyfirst.training.orders import Order, train_missing
from easyfirst.training.recorder import Follower
from easyfirst.training.runs import TrainedRun, environment, train_runs

MAX_SEED = 500_000_000  # Scorers' seeds are made from these, and must stay below 2**32.
TUNING_SEED = FIRST_SCORER_SEED - 1  # No reported run has it, so none is picked for its luck.


def checked_seeds(seeds: Any) -> list[int]:
    listed = list(seeds) if isinstance(seeds, list | tuple | range | np.ndarray) else []
    are_whole = all(isinstance(seed, int | np.integer) and not isinstance(seed, bool) for seed in listed)
    if not listed or not are_whole or not 0 <= min(listed) <= max(listed) <= MAX_SEED:
        raise InputError(f"seeds={seeds} must list whole numbers from 0 to 500 million, such as seeds=[0,1,2].")
    return list(dict.fromkeys(map(int, listed)))


def seed_stages(seeds: Any) -> tuple[tuple[int, ...], list[Sequence[int]]]:
    """The looks that "auto" plans, and the seeds of each. A list of seeds is one stage, and has no looks."""
    if isinstance(seeds, str) and seeds == "auto":
        return LOOKS, [range(look) for look in LOOKS]
    return (), [checked_seeds(seeds)]


def get_runs(arm: Arm, seeds: Sequence[int], follow: Follower | None = None) -> list[RunRecord]:
    """A record for each seed. `follow` is shown every seed's history, whether that trains now or is in the store."""
    study, tuned = arm.study, _with_best_rate(arm)
    order = _order(arm, tuned, seeds, Relay(follow) if follow else None)

    def show_stored() -> None:
        for seed, key in order.keys.items():
            if follow and (entry := study.store.get("runs", key, quiet=True)):
                follow(seed, entry.meta["history"])

    show_stored()
    records = [RunRecord.open(entry) for entry in order.entries(f"{study.rows.name} {arm.method.name}").values()]
    show_stored()
    _listing(arm, tuned, records[0].cost.updates).save(study.store)
    return records


def train_together(arms: Sequence[Arm], seeds: Sequence[int], title: str) -> None:
    """Train all that `get_runs` would for each arm. Together, they keep more cores busy."""
    train_missing([_order(arm, _with_best_rate(arm), seeds) for arm in arms], title)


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


def _order(arm: Arm, tuned: Arm, seeds: Sequence[int], follow: Follower | None = None) -> Order[int]:
    study = arm.study
    keys = {seed: study.keys.key("runs", tuned.code, tuned.runs_key, seed) for seed in seeds}
    setup = study.setup(tuned.method.training_recipe)
    encoder = keep_encoder(study, setup)
    for_predicting = {"encoder": encoder, "logit_shift": logit_shift(setup.recipe)}
    origin = {}
    if missing := study.store.missing("runs", keys):
        origin = provenance(study.command)  # Before training, during which the user may edit or commit
        _prepare(arm, missing)

    def train_cohort(cohort: list[int], checkpoints: Checkpoints) -> Iterator[Contents]:
        trained, difficulties = _train(tuned, cohort, cohort, checkpoints, follow)
        listing = _listing(arm, tuned, trained[0].cost.updates)
        for place, run in enumerate(trained):
            meta, parts = _contents(tuned, listing, run, difficulties[place] if difficulties else None)
            yield meta | for_predicting | {"environment": environment(setup) | origin}, parts

    # A ranking that sizes the epochs gives each seed epochs of its own, so no two can train side by side.
    side_by_side = not arm.method.is_open_ended
    updates = arm.length.updates or arm.vanillas_updates
    return Order(study.store, "runs", keys, train_cohort, setup, updates, side_by_side)


def _prepare(arm: Arm, seeds: list[int]) -> None:
    """Compute here, once, what every worker will need."""
    _ = arm.length, arm.study.facts  # First, so that a bad pacing is refused before any scoring.
    if arm.scoring:
        arm.scoring.difficulties(seeds)
    _ = arm.notes


def _train(
    arm: Arm, seeds: list[int], ranking_seeds: list[int], checkpoints: Checkpoints, follow: Follower | None = None
) -> tuple[list[TrainedRun], list[Entry] | None]:
    """The runs, and the difficulties that each started from."""
    study, method = arm.study, arm.method
    difficulties = arm.scoring.difficulties(ranking_seeds) if arm.scoring else None
    title = f"{study.rows.name} {method.name}"
    if len(seeds) == 1 and seeds != [TUNING_SEED]:
        title += f", seed {seeds[0]}"
    try:
        trained = train_runs(
            study.setup(method.training_recipe),
            study.data,
            arm.samplers(seeds, difficulties),
            title,
            checkpoints,
            max_updates=arm.length.updates,
            open_ended=method.is_open_ended,
            follow=follow,
        )
    except SettingError as error:
        raise InputError(str(error)) from error
    return trained, difficulties


def _with_best_rate(arm: Arm) -> Arm:
    """One run at each of the study's rates, of which only the validation score is kept."""
    study, metric = arm.study, arm.study.task.metric
    if not study.rates:
        return arm
    own, usual = arm.method.recipe.optimizer, study.recipe.optimizer
    if own.target is usual.target and own.settings.get("lr") != usual.settings.get("lr"):
        raise InputError(f"{arm.method.name} sets a learning rate of its own, and rates= would replace it. Remove one.")
    trials = {rate: Arm(study, replace(arm.method, rate=rate)) for rate in study.rates}
    keys = {rate: study.keys.key("pilots", arm.code, trial.runs_key, "rate") for rate, trial in trials.items()}

    def try_rate(rates: list[float], checkpoints: Checkpoints) -> list[Contents]:
        (run,), _ = _train(trials[rates[0]], [TUNING_SEED], [0], checkpoints)
        best = None if run.diverged else np.nanmax(metric.sign * np.array(run.history[f"validation_{metric.name}"]))
        outcome = "diverged"
        if best is not None:
            outcome = f"gives {metric.show_with_unit(metric.sign * best)} on the validation rows"
        say(f"{study.rows.name} {arm.method.name}: the rate {rates[0]:g} {outcome}.")
        return [({"best": best, "cost": asdict(run.cost), "code": study.keys.recorded(arm.code)}, {})]

    if study.store.missing("pilots", keys):
        _prepare(arm, [0])
    order = Order(study.store, "pilots", keys, try_rate, study.setup(arm.method.recipe), side_by_side=False)
    entries = order.entries(f"Choosing the rate of {arm.method.name}")
    scores = {rate: entry.meta["best"] for rate, entry in entries.items() if entry.meta["best"] is not None}
    if not scores:
        raise InputError(f"{arm.method.name} diverged at each of rates={list(study.rates)}. Add lower ones.")
    return trials[max(scores, key=scores.__getitem__)]


def _listing(arm: Arm, tuned: Arm, updates_taken: int) -> Listing:
    study, method = arm.study, arm.method
    has_twin = method.role == "candidate" and method.curriculum and not method.is_open_ended
    return Listing(
        study=study.facts,
        key=arm.key,
        runs=tuned.runs_key,
        name=method.name if arm.departures else "vanilla",  # Whatever it was asked for as, that is what it is.
        role=method.role if arm.departures else "baseline",
        settings=arm.departures,
        controls={control.key: control.method.name for control in arm.controls(updates_taken)},
        reversed=Arm(study, method.reversed()).key if has_twin else None,
        code=digest(study.keys.recorded(arm.code)),
        any_code=study.keys.any_code,
        rate=tuned.method.rate,
        notes=[*arm.notes, *_stopped_early(arm, updates_taken)],
        time=time.time(),
    )


def _stopped_early(arm: Arm, updates_taken: int) -> list[str]:
    planned = arm.length.updates
    if planned is None or updates_taken >= planned:
        return []
    consequence = ", perhaps before its pacing had offered every row" if arm.method.curriculum else ""
    return [f"{arm.method.name} stopped early: a seed took {updates_taken:,} of {planned:,} updates{consequence}."]


def _contents(arm: Arm, listing: Listing, run: TrainedRun, difficulty: Entry | None) -> Contents:
    study, facts = arm.study, listing.study
    meta: dict[str, Any] = {
        "names": {"data": facts.name, "model": arm.method.recipe.model.build.name, "method": listing.name},
        "seed": run.seed,
        "config": dict(arm.method.config),
        "data": {"key": facts.data_key, "source": facts.source, "splits": facts.splits, "rows": facts.sizes},
        "settings": arm.training_settings,
        "method": arm.departures,
        "model": arm.method.recipe.model.build.as_settings(),
        "gets_facts": arm.method.recipe.model.gets_facts,
        "module": predicting_module(arm.method.recipe),
        "code": study.keys.recorded(arm.code),
        "listing": asdict(listing),
        "history": run.history,
        "cost": asdict(run.cost),
        "difficulty": difficulty.key if difficulty else None,
        "scorers": difficulty.meta["scorers"] if difficulty else {},
        "diverged": run.diverged,
        "finished": time.time(),
    }
    if facts.noise:
        meta["data"] |= {"labels": facts.noise, "wrong": facts.wrong_labels}
    parts: dict[str, Part] = {
        "labels": study.data.labels[study.data.test].astype(run.predictions.dtype),
        "groups": np.unique(study.data.corpus.together[study.data.test], return_inverse=True)[1],
        "outputs": run.outputs,
        "predictions": run.predictions,
        "scores": run.scores,
        "weights": run.weights,
        "check": run.check,
    }
    return meta, parts
