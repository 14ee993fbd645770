import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from easyfirst.auditing.held_out import fold_numbers, fold_scores
from easyfirst.auditing.noise import estimate
from easyfirst.auditing.noise_model import NoiseModel
from easyfirst.messages import InputError

CLASSES = 5


def drawn(transition, rows=4000):
    """Logits, labels, and by Bayes's rule the chance that each is wrong, where the model is exactly right."""
    rng = np.random.default_rng(0)
    logits = 5 * np.eye(CLASSES)[rng.integers(CLASSES, size=rows)] + rng.normal(size=(rows, CLASSES))
    probabilities = softmax(logits, axis=1)
    true = rng.multinomial(1, probabilities).argmax(axis=1)
    labels = rng.multinomial(1, transition[true]).argmax(axis=1)
    joint = probabilities * transition.T[labels]
    return logits, labels, 1 - joint[np.arange(rows), labels] / joint.sum(axis=1)


@pytest.mark.parametrize(
    "transition",
    [
        np.eye(CLASSES),
        0.8 * np.eye(CLASSES) + 0.2 / CLASSES,
        0.7 * np.eye(CLASSES) + 0.3 * np.roll(np.eye(CLASSES), 1, axis=1),
    ],
    ids=["clean", "at random", "to one neighbour"],
)
def test_it_finds_the_matrix_and_the_posterior_whatever_the_scores_scale_and_offsets(transition):
    logits, labels, exact = drawn(transition)
    audit = estimate(logits / 7 + np.linspace(0, 0.2, CLASSES), labels)
    assert np.abs(audit.transition - transition).max() < 0.05
    assert np.abs(audit.probability_wrong - exact).mean() < 0.02
    assert audit.share_wrong == pytest.approx(1 - transition[0, 0], abs=0.02)
    assert audit.flagged[audit.suggested != labels].all() and (audit.alternative != labels).all()
    assert not audit.is_guessing


@pytest.mark.parametrize("seed", range(3))
def test_scores_that_know_nothing_flag_nothing_even_in_a_rare_class(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, 1000, p=[0.9, 0.09, 0.01])
    assert not estimate(rng.normal(size=(1000, 3)), labels).flagged.any()
    assert not estimate(np.zeros((1000, 3)), labels).flagged.any()
    assert not estimate(np.log([0.9, 0.09, 0.01]) + rng.normal(size=(1000, 3)) / 10, labels).flagged.any()


@pytest.mark.parametrize("rows", [200, 2000])
def test_right_labels_of_classes_that_overlap_are_not_flagged(rows):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=rows)
    assert estimate(np.eye(2)[labels] + rng.normal(size=(rows, 2)), labels).flagged.mean() < 0.01


def test_the_slopes_are_those_of_the_loss():
    model = NoiseModel(*drawn(0.8 * np.eye(CLASSES) + 0.2 / CLASSES, rows=200)[:2])
    values = np.array([0.15, 1.3, 0.1, -0.2, 0.3, 0, 0.5])

    def loss(values):
        return model._loss(values[1:], model._at_rate(values[0]))

    steps = 0.002 * np.eye(len(values))  # The loss is worked out in 32 bits, so a smaller step would be lost.
    slopes = [(loss(values + step)[0] - loss(values - step)[0]) / 0.004 for step in steps]
    assert loss(values)[1] == pytest.approx(slopes, abs=1e-4)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 15)), min_size=1, max_size=60))
def test_folds_keep_each_set_whole_and_none_is_empty(rows):
    labels, together = np.array(rows).T
    if len(set(together)) < 5:
        with pytest.raises(InputError, match="5 distinct rows"):
            fold_numbers(labels, together)
        return
    folds = fold_numbers(labels, together)
    assert set(folds) == set(range(5))
    assert len(set(zip(together, folds, strict=True))) == len(set(together))


def test_no_model_scores_a_row_that_it_trained_on_and_the_second_round_leaves_out_the_flagged():
    true = np.arange(300) % 3
    labels, calls = true.copy(), []
    labels[:12] = (true[:12] + 1) % 3

    def oracle(labels, train, held):
        calls.append((set(train), set(held)))
        return np.eye(3)[true[held]] + np.random.default_rng(0).normal(size=(len(held), 3)) / 20

    scores = fold_scores(oracle, fold_numbers(labels, np.arange(300)), 3, labels)
    assert (scores.argmax(axis=1) == true).all()
    assert all(train.isdisjoint(held) for train, held in calls)
    assert set().union(*(train for train, _ in calls[-5:])) == set(range(12, 300))
