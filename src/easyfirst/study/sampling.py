"""From a curriculum to its samplers, and to the length of its runs."""

import math
from functools import partial
from typing import Any

import numpy as np

from easyfirst.curriculum.dynamic import Revision, Rule, SettingError, Standing
from easyfirst.curriculum.sampler import CurriculumSampler
from easyfirst.curriculum.steps import USUAL_ROUNDS, StepSampler
from easyfirst.study.method import Curriculum

FEWEST_EPOCHS = 3  # A shorter run has too few epochs to pace by.


def is_paced_by_step(curriculum: Curriculum, epochs: float) -> bool:
    """A ranking that is revised between epochs needs whole ones."""
    return epochs < FEWEST_EPOCHS and not curriculum.ranking.dynamic


def step_sampler(
    curriculum: Curriculum, difficulty: np.ndarray, strata: np.ndarray, seed: int, epochs: float
) -> StepSampler:
    """`epochs` is the true length of training, such as 1.5."""
    rounds, settings = _rounds(curriculum, epochs), _settings(curriculum, seed)
    return StepSampler(difficulty, strata, **settings, epochs=math.ceil(epochs), rounds=rounds, paced_epochs=epochs)


def try_pacing_by_step(curriculum: Curriculum, strata: np.ndarray, epochs: float) -> None:
    """Ask the pacing about every round, so that it fails before anything trains."""
    sampler, rounds = sizing_sampler(curriculum, strata), _rounds(curriculum, epochs)
    for number in range(rounds):
        sampler.fraction(number, rounds)


def curriculum_sampler(
    curriculum: Curriculum, difficulty: np.ndarray, strata: np.ndarray, seed: int, epochs: int
) -> CurriculumSampler:
    ranking = curriculum.ranking
    rule = partial(_checked_revision, ranking.dynamic.bound(), ranking.chooses_rows) if ranking.dynamic else None
    return CurriculumSampler(difficulty, strata, **_settings(curriculum, seed), epochs=epochs, dynamic=rule)


def sizing_sampler(curriculum: Curriculum, strata: np.ndarray) -> CurriculumSampler:
    """It has the sizes of the curriculum's epochs, which do not depend on the difficulties."""
    return CurriculumSampler(np.ones(len(strata)), strata, pacing=curriculum.pacing.fraction.bound())


def _settings(curriculum: Curriculum, seed: int) -> dict[str, Any]:
    """The arguments that both kinds of sampler take."""
    return {
        "algorithm": curriculum.algorithm.bound(),
        "pacing": curriculum.pacing.fraction.bound(),
        "seed": seed,
        "hard_first": curriculum.hard_first,
        "by_rank": curriculum.ranking.by_rank,
    }


def _rounds(curriculum: Curriculum, epochs: float) -> int:
    """A pacing that counts its own passes gets a round for each, so that a cycle stays whole."""
    passes = curriculum.pacing.passes
    return passes(math.ceil(epochs)) if passes else USUAL_ROUNDS


def _checked_revision(rule: Rule, chooses_rows: bool, now: Standing) -> Revision:
    """The run's length and its key depend on whether the rule chooses the rows, so it must keep its YAML's word."""
    revision = rule(now)
    if isinstance(revision, Revision) and (revision.rows is not None) != chooses_rows:
        raise SettingError("A dynamic ranking returns rows always, with `chooses_rows: true` in its YAML, or never.")
    return revision
