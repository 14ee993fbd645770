from math import exp, log, sqrt

import numpy as np
import pytest
from hydra.utils import instantiate
from hypothesis import given
from hypothesis import strategies as st

from easyfirst import CurriculumSampler
from easyfirst.curriculum.pacing import PACINGS, cyclical, staircase, whole_cycles
from easyfirst.study.catalogue import options

AT_A_QUARTER = {  # Wu et al. (2021), from 0.2
    "linear": 0.2 + 0.8 / 4,
    "root": 0.2 + 0.8 * sqrt(1 / 4),
    "quadratic": 0.2 + 0.8 / 16,
    "exponential": 0.2 + 0.8 * (exp(2.5) - 1) / (exp(10) - 1),
    "logarithmic": 0.2 + 0.8 * (1 + 0.1 * log(1 / 4 + exp(-10))),
    "step": 0.2,
}


@pytest.mark.parametrize("name", PACINGS)
@given(epochs=st.integers(1, 60))
def test_the_contract_of_every_pacing(name, epochs):
    fractions = [PACINGS[name](epoch, epochs) for epoch in range(epochs)]
    sampler = CurriculumSampler(np.arange(1, 201), pacing=name, epochs=epochs)
    assert all(0 < fraction <= 1 for fraction in fractions)
    assert name in ("cyclical", "sawtooth") or (fractions == sorted(fractions) and fractions[-1] == 1)
    for epoch, fraction in enumerate(fractions):
        sampler.set_epoch(epoch)
        assert len(sampler) == len(set(sampler)) == round(200 * fraction)


@pytest.mark.parametrize("name", options("pacing"))
def test_a_pacing_is_the_same_in_a_job_and_in_the_library(config, name):
    node = {key: value for key, value in config(f"pacing={name}").pacing.items() if key != "passes"}
    pacing = instantiate(node, _partial_=True)
    assert [pacing(epoch, 30) for epoch in range(30)] == [PACINGS[name](epoch, 30) for epoch in range(30)]


@pytest.mark.parametrize("name", AT_A_QUARTER)
def test_a_growing_pacing_follows_its_formula(name):
    fractions = [PACINGS[name](epoch, 11, start=0.2, until=0.8) for epoch in (0, 2, 8, 10)]
    assert fractions == pytest.approx([0.2, AT_A_QUARTER[name], 1, 1])
    with pytest.raises(ValueError, match="until=0"):
        PACINGS[name](0, 11, until=0)


@given(st.integers(1, 200))
def test_staircase_climbs_in_near_equal_stages_to_every_row(epochs):
    fractions = [staircase(epoch, epochs) for epoch in range(epochs)]
    lengths = [fractions.count(stage / 3) for stage in (1, 2, 3)]
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert sum(lengths) == epochs and max(lengths) - min(lengths) <= 1


def test_cyclical_ends_on_a_quarter_after_two_thirds_of_the_updates():
    assert whole_cycles(30) == 37
    assert [cyclical(epoch, 37) for epoch in (0, 1, 2, 3, 36)] == [0.25, 0.5, 1, 0.5, 0.25]


def test_sawtooth_takes_under_70_percent_of_vanillas_updates(config):
    passes = instantiate(config("pacing=sawtooth").pacing.passes, 30)
    fractions = [PACINGS["sawtooth"](epoch, passes) for epoch in range(passes)]
    assert fractions == [0.25] + 9 * [1, 0.5, 0.5, 0.25] and sum(fractions) / 30 < 0.7
