"""A quick version of scripts/simulate_verdicts.py. A rate may miss its aim by two standard errors."""

import numpy as np
import pytest
from simulate_verdicts import TABLES, simulate

pytestmark = pytest.mark.slow

STUDIES = 500


def rate(table, case, plan):
    rates, _ = simulate(TABLES[table][case], STUDIES, seed=0, plans=[plan])
    return rates[plan]


def slack(percent):
    return 2 * np.sqrt(percent * (100 - percent) / STUDIES)


@pytest.mark.parametrize(("plan", "aim"), [(3, 45), (5, 80), ("auto", 90)])
def test_a_true_gain_is_confirmed(plan, aim):
    assert rate("a true gain is confirmed", "1.5 points", plan) > aim - slack(aim)


@pytest.mark.parametrize("plan", [3, "auto"])
@pytest.mark.parametrize(
    ("case", "aim"),
    [
        ("no true difference", 5),
        ("one method 3 times as noisy", 7),
        ("the baseline 3 times as noisy", 7),
        ("a rows' effect of 0.5", 5),
        ("360 rows at 98%, seeds that tie exactly", 5),
        ("a skewed error", 5),
    ],
)
def test_false_claims_are_rare(case, aim, plan):
    assert rate("any false `helps` or `hurts`", case, plan) < aim + slack(aim)


@pytest.mark.parametrize("plan", [10, "auto"])
def test_false_equivalence_is_rare(plan):
    assert rate("any false `equivalent`, at the margin's edge", "a margin of 1", plan) < 5 + slack(5)


def test_the_looks_find_equal_methods_equivalent_and_stop_early():
    case = TABLES["an equal method is found `equivalent`"]["a margin of 2"]
    rates, seeds_used = simulate(case, 200, seed=0, plans=["auto"])
    assert rates["auto"] > 95 and seeds_used < 6
