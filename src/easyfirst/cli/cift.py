"""The CIFT job: train a base model once, fine-tune copies of it on a crowd and on the controls, and compare them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from omegaconf import DictConfig, ListConfig

from easyfirst.cli.crowds import CrowdStudy
from easyfirst.cli.methods import Method
from easyfirst.cli.report import publish
from easyfirst.cli.targets import describe, positive
from easyfirst.cli.tracking import tracked
from easyfirst.cli.train import train
from easyfirst.crowd.losses import LOSSES
from easyfirst.crowd.votes import shares
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.report.results import study_key
from easyfirst.store import Checkpoints, Contents, Entry
from easyfirst.training.phases import Phase, train_phase


def main(cfg: DictConfig) -> None:
    if not isinstance(cfg.tune.lr_scale, int | float) or cfg.tune.lr_scale <= 0:
        raise InputError(f"tune.lr_scale={cfg.tune.lr_scale} must be a number above 0.")
    if not isinstance(cfg.losses, ListConfig) or set(cfg.losses) - set(LOSSES):
        raise InputError(f"losses={cfg.losses} must list some of {', '.join(LOSSES)}, such as losses=[mse].")
    positive(cfg.tune.epochs, "tune.epochs")
    study = CrowdStudy(cfg)
    phases, data, crowd, method = study.phases(), study.data, study.crowd, Method(study, cfg)
    with tracked(cfg) as tracker:
        bases = train(method, tracker)

    truth = {f"{name}_labels": data.labels[rows] for name, rows in study.evaluated.items()}
    truth |= {"crowd_shares": shares(crowd.evaluated_counts), "items": np.asarray(crowd.items)}
    # Arms are compared only within a trial: one base method, one crowd, and one way to fine-tune.
    design = {
        "crowd": describe(cfg.crowd),
        "tune": describe(cfg.tune),
        "base": method.settings,
        **study.settings("model", cfg.epochs),  # As given, so that the sizes of a sweep with epochs=auto plot together
    }
    trial = digest(study_key(bases[0]), design, *map(data.key_of, study.evaluated.values()), *truth.values())
    name = f"{cfg.crowd.name} {cfg.crowd.get('held_out', '')}".strip()
    shared = {"trial": trial, "name": name, "design": design, "source": study.source.key, "base_rows": len(data.train)}

    arms: dict[str, list[Entry]] = {}
    for arm, phase in phases.items():
        parents = arms[arm.removesuffix("_again")] if arm.endswith("_again") else bases
        arms[arm] = _arm(study, phase, parents, shared | {"arm": arm, "phase": phase.settings}, truth)
    publish(study.store, "vanilla", focus=trial)


def _arm(
    study: CrowdStudy, phase: Phase, parents: list[Entry], meta: dict[str, Any], truth: dict[str, np.ndarray]
) -> list[Entry]:
    def tune(places: list[int], checkpoints: Checkpoints) -> Iterator[Contents]:
        cohort, title = [parents[place] for place in places], f"{meta['name']} {meta['arm']}"
        for own, parts in train_phase(phase, cohort, study.evaluated, title, checkpoints):
            yield meta | own, parts | truth

    keys = {
        place: digest(parent.key, meta["trial"], meta["arm"], phase.settings) for place, parent in enumerate(parents)
    }
    return list(study.store.trained("arms", keys, tune, study.cohort_size).values())
