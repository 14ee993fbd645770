"""The Python API with models and modules that are not quite ordinary."""

import numpy as np
import pytest
import torch
from torch import nn

import easyfirst
from easyfirst.messages import InputError
from easyfirst.store import Store
from easyfirst.training.module import TrainingModule

X = np.random.default_rng(0).normal(size=(300, 3))
Y = (X[:, 0] > 0).astype(int)
TRAIN, TEST = (X[:200], Y[:200]), (X[200:], Y[200:])
ONE_RUN = {"epochs": 4, "lr": 0.1, "batch_size": 32, "seeds": [0], "methods": ["vanilla"]}


def linear():
    return nn.Linear(3, 2)


def with_frozen_norm():
    return nn.Sequential(nn.BatchNorm1d(3).requires_grad_(False).eval(), linear())


class Shifted(TrainingModule):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.shift = nn.Parameter(torch.zeros(2))

    def forward(self, inputs):
        return self.shift - super().forward(inputs)


def test_a_part_that_is_frozen_and_in_eval_mode_stays_as_it_is(tmp_path):
    easyfirst.compare(with_frozen_norm, TRAIN, TEST, store=tmp_path, **ONE_RUN)
    assert not easyfirst.load(tmp_path).model[0].running_mean.any()


def test_a_modules_own_parameters_and_forward_are_trained_and_predict(tmp_path):
    result = easyfirst.compare(linear, TRAIN, TEST, module=Shifted, store=tmp_path, **ONE_RUN)
    loaded = easyfirst.load(tmp_path)
    assert loaded.module.shift.any()
    assert 100 * np.mean(loaded.predict(TEST[0]) == TEST[1]) == pytest.approx(result.table["value"][0])
    assert result.table["value"][0] > 85


def test_a_changed_file_of_starting_weights_trains_again(tmp_path):
    def pretrained():
        return torch.load(tmp_path / "start.pt", weights_only=False)

    for expected_runs in 1, 2:
        torch.save(linear(), tmp_path / "start.pt")
        for _ in range(2):
            easyfirst.compare(pretrained, TRAIN, TEST, store=tmp_path / "store", **ONE_RUN)
        assert len(list(Store(tmp_path / "store").entries("runs"))) == expected_runs


def test_a_part_that_the_runs_would_share_is_refused():
    norm = nn.BatchNorm1d(3, affine=False)
    with pytest.raises(InputError, match="same weights"):
        easyfirst.compare(lambda: nn.Sequential(norm, linear()), TRAIN, TEST, **ONE_RUN)


def test_inputs_that_repeat_by_nature_are_scored_on_request():
    signs = np.sign(X)
    rows = (signs[:200], Y[:200]), (signs[200:], Y[200:])
    with pytest.raises(InputError, match="score_repeats=True"):
        easyfirst.compare(linear, *rows, **ONE_RUN)
    assert easyfirst.compare(linear, *rows, score_repeats=True, **ONE_RUN).table["value"][0] == 100


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": {"vanilla": {"lr": 0.5}}}, "Two different methods are called vanilla"),
        ({"methods": {"mine": {"lr": 0.5}}, "rates": [0.1, 0.2]}, "a learning rate of its own"),
    ],
)
def test_a_method_that_would_be_lost_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        easyfirst.compare(linear, TRAIN, TEST, **ONE_RUN | settings)


def test_score_refuses_what_scorers_do_without():
    with pytest.raises(InputError, match="loss= would change no difficulty"):
        easyfirst.score(linear, TRAIN, loss=nn.CrossEntropyLoss())


def test_one_epoch_is_still_a_curriculum():
    seen = []

    def note_rows(inputs):
        seen.extend(inputs[:, 1].tolist())
        return inputs

    methods = {"easy_first": {"ranking": TRAIN[0][:, 1], "pacing": "staircase", "augment": note_rows}}
    settings = ONE_RUN | {"epochs": 1, "methods": methods, "validation": 0, "controls": False}
    table = easyfirst.compare(linear, TRAIN, TEST, **settings).table
    assert table["updates"].tolist() == [7, 7]
    np.testing.assert_allclose(sorted(seen), np.sort(TRAIN[0][:, 1]), rtol=1e-6)
    assert max(seen[:60]) < min(seen[-60:])
