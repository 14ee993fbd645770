from collections import Counter
from math import log

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from easyfirst.data.words import tokenize
from easyfirst.ranking.ensemble import ensemble
from easyfirst.ranking.text import entropy, length, rarity

WORDS = tokenize(["the cat sat", "", "The", "кот спит, the cat sat", "猫だ"])


def h(count, total):
    return -count / total * log(count / total)


def test_lengths():
    assert length(WORDS).tolist() == [3, 1, 1, 5, 2]
    assert length(WORDS, short_first=False).tolist() == [1 / 3, 1, 1, 1 / 5, 1 / 2]


def test_entropies_worked_out_by_hand():
    the, cat, once = h(3, 11), h(2, 11), h(1, 11)
    np.testing.assert_allclose(entropy(WORDS, 1), [the + 2 * cat, the, the, the + 2 * cat + 2 * once, 2 * once])
    twice, once = h(2, 7), h(1, 7)
    np.testing.assert_allclose(entropy(WORDS, 2), [2 * twice, once, once, 2 * twice + 2 * once, once])
    twice, once = h(2, 4), h(1, 4)
    np.testing.assert_allclose(entropy(WORDS, 3), [twice, twice, twice, twice + 2 * once, twice])


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=6), min_size=1, max_size=8), st.integers(1, 3))
def test_entropy_equals_a_plain_count(rows, n):
    grams = [[tuple(row[start : start + n]) for start in range(len(row) - n + 1)] for row in rows]
    counts = Counter(gram for row in grams for gram in row)
    sums = [sum(h(counts[gram], counts.total()) for gram in row) for row in grams]
    floor = min(filter(None, sums), default=1)
    np.testing.assert_allclose(
        entropy(tokenize([" ".join(row) for row in rows]), n), [value or floor for value in sums]
    )


def test_an_ensemble_is_the_mean_of_normalised_easiness():
    np.testing.assert_allclose(ensemble([np.array([1, 3]), np.array([10, 10])]), [1 / 0.625, 1 / 0.375])
    np.testing.assert_allclose(ensemble([np.array([1, 100])], by_rank=[True]), [3 / 2, 3])


def test_rarity_sums_the_surprise_of_each_word():
    expected = [2 * np.log(5 / 3) + np.log(5), np.log(5), np.log(5 / 3), np.log(5 / 3)]
    np.testing.assert_allclose(rarity(tokenize(["a A b", "c", "a", "!"])), expected)
