"""A shuffled twin draws the very rows of its curriculum, as often, in another order."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import easyfirst
from easyfirst.curriculum.shuffling import ShuffledStream
from easyfirst.curriculum.stream import CurriculumStream
from easyfirst.messages import InputError
from easyfirst.training.module import TrainingModule

DRAWS = {}


def drawn(stream):
    return np.concatenate([stream.subset(epoch) for epoch in range(stream.epochs)])[: stream.draws]


@pytest.mark.filterwarnings("ignore:This run repeats")
@given(st.sampled_from([0.5, 1, 2.5, 4]), st.sampled_from(["gcl", "pcl"]), st.integers(0, 99))
def test_a_streams_twin_has_its_draws_and_no_trend(epochs, algorithm, seed):
    settings = {"algorithm": algorithm, "pacing": "quadratic", "seed": seed, "epochs": epochs}
    ordered, shuffled = (drawn(kind(np.arange(1.0, 601), **settings)) for kind in (CurriculumStream, ShuffledStream))
    assert sorted(ordered) == sorted(shuffled)
    trends = [np.corrcoef(rows, np.arange(len(rows)))[0, 1] for rows in (ordered, shuffled)]
    assert abs(trends[1]) < 4 / np.sqrt(len(shuffled)) and (algorithm == "pcl" or trends[0] > 0.3)


class Noting(TrainingModule):
    def training_step(self, batch, batch_index):
        DRAWS.setdefault(self, []).extend(batch[0][:, 0].tolist())
        return super().training_step(batch, batch_index)


@pytest.mark.parametrize("name", ["random_pcl_linear", "random_gcl_sawtooth_23_updates", "random_gcl_7_updates"])
def test_the_model_is_given_the_same_rows_even_if_the_last_epoch_is_cut(name):
    DRAWS.clear()
    rows = np.arange(100.0)[:, None], np.arange(100) % 2
    train, test = ([part[own] for part in rows] for own in (slice(80), slice(80, None)))
    settings = {"epochs": 4, "lr": 1e-3, "batch_size": 16, "seeds": [3], "validation": 0, "workers": 0}
    methods = [name, f"{name}_shuffled"]
    easyfirst.compare(lambda: nn.Linear(1, 2), train, test, methods=methods, module=Noting, **settings)
    _, ordered, shuffled = DRAWS.values()
    assert sorted(ordered) == sorted(shuffled) and ordered != shuffled


def test_a_ranking_that_follows_the_model_has_no_twin():
    rows = np.arange(100.0)[:, None], np.arange(100) % 2
    with pytest.raises(InputError, match="cannot be shuffled ahead"):
        easyfirst.compare(lambda: nn.Linear(1, 2), rows, methods=["self_paced_pcl_shuffled"])


@pytest.mark.filterwarnings("ignore:This run repeats")
@pytest.mark.parametrize(("last", "words"), [(40, "Its order deserves credit"), (400, "Its order deserves no credit")])
def test_the_advice_says_whether_the_order_deserves_the_credit(last, words):
    def run(stream, seed):  # The first likes hard rows at the end. The second likes easy ones, whenever they come.
        rows = drawn(stream)
        return np.full(50, rows[-last:].mean() if last == 40 else -rows.mean()) + 1e-3 * (rows[:50] % 2 + rows[:50] % 7)

    pacing = "linear" if last == 40 else "step"
    result = easyfirst.compare_runs(run, np.arange(400.0), pacing=pacing, margin=1, seeds=range(8))
    assert result.sentences[0].startswith("Use easy_first:") and words in str(result)
