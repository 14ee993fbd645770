"""A user's own algorithm, pacing, labels and `assess`."""

from functools import partial

import numpy as np
import pytest
import torch

from easyfirst import CurriculumSampler
from easyfirst.curriculum.assessment import Assessment
from easyfirst.curriculum.dynamic import Revision
from easyfirst.curriculum.errors import SettingError

DIFFICULTY = np.array([4.0, 1, 6, 2, 5, 3])
EASIEST, HARDEST = {1, 3}, {2, 4}


def first_epoch(algorithm, **settings):
    return set(CurriculumSampler(DIFFICULTY, algorithm=algorithm, epochs=3, **settings).subset(0))


def test_an_algorithm_gets_what_it_names():
    got = {}

    def algorithm(fraction, labels, epochs, difficulty, *, epoch, rng, log_easiness):
        got.update(locals())
        return log_easiness

    CurriculumSampler(DIFFICULTY, list("aaabbb"), algorithm, epochs=6).subset(3)
    assert (got["epoch"], got["epochs"], got["fraction"]) == (3, 6, 2 / 3)
    assert got["labels"].tolist() == list("aaabbb") and got["difficulty"].tolist() == DIFFICULTY.tolist()
    np.testing.assert_allclose(got["log_easiness"], np.log(1 / DIFFICULTY))
    assert isinstance(got["rng"], np.random.Generator)


class Greedy:
    def __call__(self, scores, generator):
        return scores + 0 * generator.random()


@pytest.mark.parametrize(
    "algorithm",
    [
        lambda scores, generator: scores + 0 * generator.random(),
        lambda scores, generator=None, /: scores + 0 * generator.random(),
        lambda scores, generator, epoch: scores + epoch * generator.random(6),
        lambda *arguments, **_: arguments[0] + 0 * arguments[1].random(),
        lambda difficulty, sign=-1: sign * difficulty,
        lambda difficulty: torch.tensor(-difficulty),
        partial(lambda sign, difficulty: sign * difficulty, -1),
        partial(lambda fraction, difficulty: fraction * difficulty, fraction=-1),
        Greedy(),
    ],
)
def test_every_signature_works_and_has_a_hard_first_control(algorithm):
    assert first_epoch(algorithm) == EASIEST
    assert first_epoch(algorithm, hard_first=True) == HARDEST


def test_an_algorithm_cannot_change_the_samplers_own_arrays():
    def negates_in_place(log_easiness, difficulty):
        log_easiness *= -1
        difficulty *= -1
        return log_easiness

    sampler = CurriculumSampler(DIFFICULTY, algorithm=negates_in_place, epochs=6)
    assert set(sampler.subset(0)) == set(sampler.subset(1)) == HARDEST
    assert sampler.difficulty.tolist() == DIFFICULTY.tolist()


@pytest.mark.parametrize(
    ("algorithm", "message"),
    [
        (lambda difficulty: None, "returned NoneType"),
        (lambda difficulty: difficulty.argsort()[:2], "each of the 6 rows"),
        (lambda difficulty: difficulty[:, None], r"shape \(6, 1\)"),
        (lambda difficulty: np.where(difficulty == 6, np.nan, 1), "row 2 the priority NaN"),
        (lambda difficulty, rng, heat: difficulty, "'heat' that nothing fills.*log_easiness"),
    ],
)
def test_a_wrong_algorithm_is_named(algorithm, message):
    with pytest.raises(SettingError, match=message):
        first_epoch(algorithm)


@pytest.mark.parametrize("fraction", [None, 0, 30, float("nan"), "half", [0.5], np.ones(2)])
def test_a_wrong_pacing_is_named(fraction):
    with pytest.raises(SettingError, match=r"The pacing gave .* for epoch 0"):
        first_epoch("gcl", pacing=lambda *_: fraction)


@pytest.mark.parametrize("fraction", [np.float32(1 / 3), torch.tensor(1 / 3)])
def test_a_pacing_may_give_any_kind_of_number(fraction):
    assert first_epoch("gcl", pacing=lambda *_: fraction) == EASIEST


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.integers(50_000, 900_000, 900),
        lambda rng: rng.integers(0, 400, 900),
        lambda rng: rng.permutation(900),
        lambda rng: rng.lognormal(3, 1.2, 900).round(),
        lambda rng: rng.normal(size=900),
    ],
)
def test_regression_targets_are_stratified_by_quantile(draw):
    targets = draw(np.random.default_rng(0))
    sampler = CurriculumSampler(targets + 10.5, targets, "gcl", epochs=6)  # Unstratified, it would take the lowest.
    assert [sampler.size(epoch) for epoch in range(6)] == [300, 300, 600, 600, 900, 900]
    assert np.mean(targets[sampler.subset(0)] > np.median(targets)) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("sizes", [[3] * 77, [200] * 5 + [1] * 40])
def test_small_and_rare_classes_stay_classes(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    rows = CurriculumSampler(np.ones(len(labels)), labels, epochs=3).subset(0)
    assert set(labels[rows]) == set(labels)


def test_names_that_cannot_be_classes_are_refused():
    with pytest.raises(ValueError, match="too many to be classes"):
        CurriculumSampler(np.ones(50), [f"id {row}" for row in range(50)])


def test_assess_needs_no_class_numbers_and_may_be_set_later():
    sampler = CurriculumSampler(np.ones(6), np.full(6, -0.5), "gcl", epochs=3, dynamic="self_paced")
    sampler.assess = lambda rows: Assessment(torch.tensor(DIFFICULTY[rows]), None)
    sampler.set_epoch(0)
    assert set(sampler) == EASIEST


@pytest.mark.parametrize(
    ("dynamic", "assess", "message"),
    [
        ("self_paced", lambda rows: DIFFICULTY[rows], r"must return Assessment\(loss, correct\)"),
        ("self_paced", lambda rows: Assessment(DIFFICULTY.mean(), None), "one value for each of the 6 rows"),
        ("ddaclae", lambda rows: Assessment(DIFFICULTY[rows], None), "which answers are right"),
        (lambda now: Revision(now.difficulty, [-1]), None, "from 0 to 5"),
        (lambda now: Revision(now.difficulty, []), None, "chose no rows"),
        (lambda now: Revision(now.difficulty[:2]), None, "one number a row"),
    ],
)
def test_a_wrong_assessment_or_revision_is_named(dynamic, assess, message):
    with pytest.raises(SettingError, match=message):
        CurriculumSampler(DIFFICULTY, epochs=3, dynamic=dynamic, assess=assess).set_epoch(0)
