import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats
from scipy.special import expit

from easyfirst.crowd import irt
from easyfirst.messages import InputError

# How often each pattern, from 00000 to 11111, was given on LSAT section 6 (Bock & Lieberman 1970)
LSAT = [3, 6, 2, 11, 1, 1, 3, 4, 1, 8, 0, 16, 0, 3, 2, 15]
LSAT += [10, 29, 14, 81, 3, 28, 15, 80, 16, 56, 21, 173, 11, 61, 28, 298]


def simulate(subjects, items, missing=0.0, slope=1.2):
    rng = np.random.default_rng(0)
    ability, a, b = rng.normal(size=subjects), slope * rng.lognormal(0, 0.3, items), rng.normal(size=items)
    answers = (rng.random((subjects, items)) < expit(a * (ability[:, None] - b))).astype(float)
    return np.where(rng.random(answers.shape) < missing, np.nan, answers), ability, a, b


def log_likelihood(answers, a, b):
    nodes, weights = np.polynomial.hermite_e.hermegauss(61)
    p = expit(a * (nodes[:, None] - b))
    chance = np.where(np.isnan(answers[:, None]), 1, np.where(answers[:, None] == 1, p, 1 - p)).prod(2)
    return np.log(chance @ weights / weights.sum()).sum()


def test_lsat_matches_the_published_fit():
    patterns = (np.arange(32)[:, None] >> np.arange(4, -1, -1)) & 1
    fit = irt.fit(np.repeat(patterns, LSAT, axis=0))
    assert fit.converged and fit.log_likelihood == pytest.approx(-2466.653, abs=0.005)
    assert fit.discrimination == pytest.approx([0.8254, 0.7229, 0.8905, 0.6886, 0.6575], abs=0.005)
    assert fit.difficulty == pytest.approx([-3.3597, -1.3696, -0.2799, -1.8659, -3.1236], abs=0.005)


@pytest.mark.parametrize("parameters", [1, 2])
def test_the_fit_is_the_maximum_and_its_errors_are_the_numerical_hessians(parameters):
    answers, *_ = simulate(400, 4, missing=0.15)
    fit, slopes = irt.fit(answers, parameters), 1 if parameters == 1 else 4

    def loss(x):
        return -log_likelihood(answers, x[:slopes], x[slopes:])

    ours = np.concatenate([fit.discrimination[:slopes], fit.difficulty])
    np.testing.assert_allclose(optimize.minimize(loss, np.ones(len(ours))).x, ours, atol=2e-3)
    steps = 1e-3 * np.eye(len(ours))
    hessian = [
        [loss(ours + i + j) - loss(ours + i - j) - loss(ours - i + j) + loss(ours - i - j) for i in steps]
        for j in steps
    ]
    errors = np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / 4e-6)))
    np.testing.assert_allclose(
        np.concatenate([fit.discrimination_error[:slopes], fit.difficulty_error]), errors, rtol=0.01
    )


def test_simulated_parameters_are_recovered_within_their_errors():
    answers, ability, a, b = simulate(3000, 25, missing=0.2)
    fit = irt.fit(answers)
    for z in (fit.discrimination - a) / fit.discrimination_error, (fit.difficulty - b) / fit.difficulty_error:
        assert abs(z).max() < 3.5 and 0.6 < np.sqrt(np.mean(z**2)) < 1.5
    assert fit.difficulty_error.mean() < 0.1
    assert np.std((fit.subjects.mean - ability) / fit.subjects.error) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("parameters", [1, 2])
def test_few_subjects_on_many_items(parameters):
    answers, ability, _, b = simulate(100, 3000)
    fit = irt.fit(answers, parameters)
    assert fit.converged and (fit.discrimination > 0).all() and stats.spearmanr(fit.difficulty, b)[0] > 0.95
    assert len(set(fit.subjects.mean.round(5))) > 90 and np.corrcoef(fit.subjects.mean, ability)[0, 1] > 0.995


@pytest.mark.parametrize("parameters", [1, 2])
@pytest.mark.parametrize(("subjects", "items", "slope"), [(30, 300, 2.5), (100, 1500, 0.3), (150, 30, 2)])
def test_the_prior_does_not_pin_the_scale(subjects, items, slope, parameters):
    answers, ability, a, _ = simulate(subjects, items, slope=slope)
    fit = irt.fit(answers, parameters)
    assert fit.converged and np.median(fit.discrimination) == pytest.approx(np.median(a) * ability.std(), rel=0.25)
    assert fit.subjects.mean.std() == pytest.approx(1, abs=0.15) and fit.discrimination.max() < 5 * slope


def test_ability_is_the_posterior_mean_and_depends_on_which_items_were_right():
    scale = irt.Scale(np.array([0.5, 1.0, 2.5]), np.array([-1.0, 0.0, 1.0]))
    patterns = np.array([[1, 0, 0], [0, 0, 1], [1, 1, 1], [np.nan, 1, np.nan]])
    found = scale.abilities(patterns)
    for pattern, mean, percentile in zip(patterns, found.mean, found.percentile, strict=True):

        def moment(theta, power, pattern=pattern):
            p = expit(scale.discrimination * (theta - scale.difficulty))
            return theta**power * stats.norm.pdf(theta) * np.nanprod(pattern * p + (1 - pattern) * (1 - p))

        assert mean == pytest.approx(
            integrate.quad(moment, -9, 9, (1,))[0] / integrate.quad(moment, -9, 9, (0,))[0], abs=1e-5
        )
        assert percentile == pytest.approx(100 * stats.norm.cdf(mean))
    assert found.mean[1] > found.mean[0] + 0.5


@given(st.integers(2, 12), st.integers(3, 6), st.integers(0, 999), st.sampled_from([1, 2]))
def test_any_small_table_gets_finite_estimates(subjects, items, seed, parameters):
    answers = np.random.default_rng(seed).choice([0, 1, np.nan], (subjects, items))
    answers[0], answers[:, 0] = 1, 1
    fit = irt.fit(answers, parameters)
    assert np.isfinite([fit.discrimination, fit.difficulty, fit.discrimination_error, fit.difficulty_error]).all()
    assert np.isfinite(fit.subjects.mean).all()


def test_items_that_everyone_gets_right_or_wrong_lie_at_the_ends_and_move_no_other():
    answers, *_ = simulate(500, 6)
    plain, fit = irt.fit(answers), irt.fit(np.column_stack([answers, np.ones(500), np.zeros(500)]))
    assert (fit.difficulty.argmin(), fit.difficulty.argmax()) == (6, 7) and np.isfinite(fit.difficulty_error).all()
    np.testing.assert_allclose(fit.difficulty[:6], plain.difficulty, atol=0.01)


def test_other_values_are_refused():
    with pytest.raises(InputError, match=r"1 \(right\), 0"):
        irt.fit([[0, 2, 1], [1, 1, 1]])


def test_groups_that_share_no_item_are_refused_and_a_chain_of_items_links_them():
    answers, *_ = simulate(60, 9)
    answers[:20, 3:] = answers[20:40, :3] = answers[20:40, 6:] = answers[40:, :6] = np.nan
    answers[59] = np.nan  # A subject who answered nothing is no group.
    with pytest.raises(InputError, match="3 groups that share no item"):
        irt.fit(answers)
    answers[20:40, 2] = answers[40:59, 5] = 1
    assert np.isfinite(irt.fit(answers).difficulty).all()
