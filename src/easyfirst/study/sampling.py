"""From a curriculum to its samplers, and to the length of its runs."""

from functools import partial

import numpy as np

from easyfirst.curriculum.dynamic import Revision, Rule, SettingError, Standing
from easyfirst.curriculum.sampler import CurriculumSampler
from easyfirst.study.method import Curriculum


def curriculum_sampler(
    curriculum: Curriculum, difficulty: np.ndarray, strata: np.ndarray, seed: int, epochs: int
) -> CurriculumSampler:
    ranking = curriculum.ranking
    rule = partial(_checked_revision, ranking.dynamic.bound(), ranking.chooses_rows) if ranking.dynamic else None
    return CurriculumSampler(
        difficulty,
        strata,
        algorithm=curriculum.algorithm.bound(),
        pacing=curriculum.pacing.fraction.bound(),
        seed=seed,
        hard_first=curriculum.hard_first,
        by_rank=ranking.by_rank,
        epochs=epochs,
        dynamic=rule,
    )


def sizing_sampler(curriculum: Curriculum, strata: np.ndarray) -> CurriculumSampler:
    """It has the sizes of the curriculum's epochs, which do not depend on the difficulties."""
    return CurriculumSampler(np.ones(len(strata)), strata, pacing=curriculum.pacing.fraction.bound())


def _checked_revision(rule: Rule, chooses_rows: bool, now: Standing) -> Revision:
    """The run's length and its key depend on whether the rule chooses the rows, so it must keep its YAML's word."""
    revision = rule(now)
    if isinstance(revision, Revision) and (revision.rows is not None) != chooses_rows:
        raise SettingError("A dynamic ranking returns rows always, with `chooses_rows: true` in its YAML, or never.")
    return revision
