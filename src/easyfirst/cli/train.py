"""The training job: one method, several seeds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from omegaconf import DictConfig, OmegaConf

from easyfirst.cli.methods import CURRICULUM_SETTINGS, Method, method_name
from easyfirst.cli.study import Study, data_name
from easyfirst.cli.targets import given_settings, name_of, seeds_of
from easyfirst.cli.tracking import Tracker, tracked
from easyfirst.digests import digest
from easyfirst.messages import InputError, say
from easyfirst.report.results import MethodRuns
from easyfirst.store import Checkpoints, Contents, Entry
from easyfirst.training.runs import train_runs


def main(cfg: DictConfig) -> None:
    given = given_settings()
    unused = given.intersection(CURRICULUM_SETTINGS)
    if unused and not cfg.ranking and not given & {"ranking", "+method", "+experiment"}:  # A sweep may hold vanilla.
        raise InputError(f"{min(unused)}= does nothing without a ranking. Add one, such as ranking=ecvst.")
    with tracked(cfg) as tracker:
        runs = train(Method(Study(cfg), cfg), tracker)
    if failed := [run.meta["seed"] for run in runs if run.meta["diverged"]]:
        raise InputError(
            f"Seeds {failed} of {method_name(cfg)} diverged, and count in no mean. Try a lower optimizer.lr."
        )


def train(method: Method, tracker: Tracker) -> list[Entry]:
    """A run record for each seed. Only those that the store lacks are trained."""
    study, cfg, seeds = method.study, method.cfg, seeds_of(method.cfg)
    data, settings, title = study.data, study.settings("model", study.epochs), f"{data_name(cfg)} {method.name}"
    keys = {seed: digest(data.key, settings, method.settings, seed) for seed in seeds}
    sizes = {"train": len(data.train), "validation": len(data.validation), "test": len(data.test)}
    shared: dict[str, Any] = {
        "names": {"data": data_name(cfg), "model": name_of(cfg.model), "method": method.name},
        "data": {"key": data.key, "source": study.source.key, "splits": study.splits, "rows": sizes},
        "settings": settings,
        "method": method.settings,
        "config": OmegaConf.to_container(cfg, resolve=True),
    }
    if study.noise:
        shared["data"] |= {"labels": study.noise.key, "wrong": study.noise.meta["wrong"]}

    def train_cohort(cohort: list[int], checkpoints: Checkpoints) -> Iterator[Contents]:
        recipe, (samplers, scores) = study.recipe("model", cfg.schedule), method.samplers(cohort)
        stored = [study.store.get("runs", keys[seed], quiet=True) for seed in seeds if seed not in cohort]
        tracker.expect(seeds, [run for run in stored if run])
        records = train_runs(recipe, data, samplers, title, checkpoints, method.max_updates, tracker.follow)
        for score, (meta, parts) in zip(scores, records, strict=True):
            scoring = {"difficulty": score and score.key, "scorers": score.meta["scorers"] if score else {}}
            yield shared | meta | scoring, parts

    runs = list(study.store.trained("runs", keys, train_cohort, method.cohort_size).values())
    tracker.expect(seeds, runs)
    if finished := [run for run in runs if not run.meta["diverged"]]:
        results = MethodRuns(method.name, finished)
        tracker.conclude(results, study)
        spread = f" ± {np.std(results.accuracies, ddof=1):.2f}" if len(finished) > 1 else ""
        count = f"{len(finished)} seed{'s' * (len(finished) > 1)} of {results.updates:,} updates"
        optimistic = f"optimistic maximum on test {results.max_test_accuracy:.2f}%"
        say(f"{title}: {results.accuracies.mean():.2f}%{spread} ({optimistic}); {count}")
    return runs
