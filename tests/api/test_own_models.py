"""The Python API with models and modules that are not quite ordinary."""

import numpy as np
import pandas as pd
import pytest
import torch
from pytorch_lightning import LightningModule
from torch import nn

import easyfirst
from easyfirst.messages import InputError
from easyfirst.store import Store
from easyfirst.training.module import TrainingModule

pytestmark = pytest.mark.slow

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

    methods = {"easy_first": {"ranking": TRAIN[0][:, 1], "algorithm": "gcl", "augment": note_rows}}
    settings = ONE_RUN | {"epochs": 1, "methods": methods, "validation": 0, "controls": False}
    table = easyfirst.compare(linear, TRAIN, TEST, **settings).table
    assert table["updates"].tolist() == [7, 7]
    np.testing.assert_allclose(sorted(seen), np.sort(TRAIN[0][:, 1]), rtol=1e-6)
    assert max(seen[:60]) < min(seen[-60:])


def scores(*rows, make_model=linear, **settings):
    table = easyfirst.compare(make_model, *(rows or (TRAIN, TEST)), **ONE_RUN | settings).table
    return dict(zip(table["method"], table["value"], strict=True))


def test_a_lightning_module_with_a_step_and_no_optimiser_is_refused():
    class Own(LightningModule):
        def training_step(self, batch):
            return batch[0].sum()

    with pytest.raises(InputError, match="Own has no configure_optimizers"):
        scores(make_model=Own)


def test_a_loss_of_ones_own_keeps_the_adjustment_for_uneven_classes_unless_it_weighs_them():
    rare = (X[:, 0] + X[::-1, 0] > 1.7).astype(int)
    losses = {
        "instance": {"loss": nn.CrossEntropyLoss()},
        "function": {"loss": lambda outputs, targets: nn.functional.cross_entropy(outputs, targets)},
        "unadjusted": {"logit_adjustment": 0},
        "weighing": {"loss": nn.CrossEntropyLoss(weight=torch.tensor([1, 1.01]))},
    }
    found = scores((X[:200], rare[:200]), (X[200:], rare[200:]), methods=losses)
    assert found["vanilla"] == found["instance"] == found["function"] > found["unadjusted"] == found["weighing"]


def test_the_probabilities_of_a_rare_class_match_its_share(tmp_path):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(3000, 3))
    chances = 1 / (1 + np.exp(3 - 1.5 * inputs[:, 0]))
    labels = (rng.random(3000) < chances).astype(int)
    scores((inputs[:2500], labels[:2500]), (inputs[2500:], labels[2500:]), store=tmp_path, lr=0.05)
    table = easyfirst.load(tmp_path).table(inputs[2500:])
    assert np.abs(table["probability_1"] - chances[2500:]).mean() < 0.03
    assert table["prediction"].mean() > 2 * labels.mean()


def test_a_step_that_would_skip_a_setting_is_refused():
    class Plain(TrainingModule):
        def training_step(self, batch, batch_index):
            return nn.functional.cross_entropy(self(batch[0]), batch[1])

    assert scores(module=Plain) == scores()
    with pytest.raises(InputError, match=r"never calls self\.loss"):
        scores(module=Plain, class_weights="balanced")
    with pytest.raises(InputError, match=r"never calls self\.augment"):
        scores(module=Plain, augment=lambda inputs: inputs + 1)


def test_a_teacher_inside_a_loss_stays_in_eval_mode():
    class Distilling(nn.Module):
        def __init__(self):
            super().__init__()
            self.teacher = nn.Sequential(nn.Dropout(), nn.Linear(2, 2)).eval()

        def forward(self, outputs, targets):
            assert not self.teacher[0].training
            return nn.functional.cross_entropy(outputs, targets)

    assert scores(loss=Distilling()) == scores()


def test_load_refuses_an_edited_model_and_takes_one_that_predicts_at_random(tmp_path):
    class AlwaysDropping(nn.Module):
        def forward(self, inputs):
            return nn.functional.dropout(inputs, 0.2)

    for layer in nn.Tanh, AlwaysDropping:
        store = tmp_path / layer.__name__
        scores(make_model=lambda layer=layer: nn.Sequential(linear(), layer()), store=store)
        easyfirst.load(store, make_model=lambda layer=layer: nn.Sequential(linear(), layer()))
    with pytest.raises(InputError, match="does not give the outputs"):
        easyfirst.load(tmp_path / "Tanh", make_model=lambda: nn.Sequential(linear(), nn.Softsign()))


def test_a_default_of_make_model_is_left_alone(tmp_path):
    def make_model(shape=(5,), num_classes=7):
        assert (shape, num_classes) == ((5,), 7)
        return linear()

    assert scores(make_model=make_model, store=tmp_path) == scores()
    easyfirst.load(tmp_path, make_model=make_model)


def test_the_columns_of_dataframes_are_matched_by_name(tmp_path):
    frame = pd.DataFrame(X, columns=["c", "a", "b"])
    train, in_other_order = (frame[:200], Y[:200]), frame[200:].sort_index(axis=1)
    assert scores(train, (in_other_order, Y[200:]), store=tmp_path) == scores()
    model = easyfirst.load(tmp_path)
    assert (model.predict(in_other_order) == model.predict(X[200:])).all()
    with pytest.raises(InputError, match="differ in 'c', 'd'"):
        scores(train, (in_other_order.rename(columns={"c": "d"}), Y[200:]))


def test_labels_under_another_index_are_refused():
    inputs, labels = pd.DataFrame(TRAIN[0]), pd.Series(TRAIN[1])
    with pytest.raises(InputError, match="different indexes"):
        scores((inputs, labels.sample(frac=1, random_state=0)), TEST)
    assert scores((inputs, labels.set_axis(range(500, 700))), TEST) == scores()  # Scaling has reset one index.


@pytest.mark.parametrize("form", [list, pd.Series, lambda labels: pd.Series(labels, dtype="string")])
@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_missing_label_is_no_class(form, gap):
    labels = ["yes" if label else "no" for label in TRAIN[1]]
    labels[7] = gap
    with pytest.raises(InputError, match="Row 7 of train has the label"):
        scores((TRAIN[0], form(labels)), TEST)


def test_a_datasets_nan_is_refused_and_its_random_transform_is_mentioned():
    class Noisy(torch.utils.data.TensorDataset):
        def __getitem__(self, row):
            return self.tensors[0][row] + torch.rand(3) / 100, self.tensors[1][row]

    result = easyfirst.compare(linear, Noisy(*map(torch.tensor, TRAIN)), TEST, **ONE_RUN)
    assert "copies of a training row among the other rows could not be looked for" in " ".join(str(result).split())
    inputs = torch.tensor(TEST[0]).index_fill(0, torch.tensor(3), torch.nan)
    with pytest.raises(InputError, match="Row 3 of test has a NaN"):
        scores(TRAIN, torch.utils.data.TensorDataset(inputs, torch.tensor(TEST[1])))


def test_numpys_numbers_are_numbers():
    assert scores(epochs=np.int64(4), batch_size=np.int32(32), lr=np.float64(0.1), workers=np.int8(0)) == scores()


def test_a_loss_that_is_not_reduced_is_refused():
    with pytest.raises(InputError, match="one number for a batch"):
        scores(loss=nn.CrossEntropyLoss(reduction="none"))


def test_a_ranking_of_ones_own_may_ask_for_the_record_of_training():
    settings = {"epochs": 6, "lr": 0.1, "workers": 0}
    own = easyfirst.score(linear, TRAIN, lambda dynamics: -dynamics.margin.mean((0, 1)), **settings)
    np.testing.assert_allclose(own, easyfirst.score(linear, TRAIN, "aum", **settings), atol=1e-6)
    own = easyfirst.score(linear, TRAIN, lambda scorer: scorer.losses([0], False)[0], **settings)
    np.testing.assert_allclose(own, easyfirst.score(linear, TRAIN, "st", **settings))


def test_a_class_that_weighs_more_is_easier_for_the_scorers():
    plain, weighed = (
        easyfirst.score(linear, TRAIN, "st", lr=0.1, workers=0, class_weights=each) for each in (None, {0: 20})
    )
    assert weighed[TRAIN[1] == 0].mean() < plain[TRAIN[1] == 0].mean() / 2


def test_groups_of_test_rows_reach_the_interval():
    settings = ONE_RUN | {"methods": {"slow": {"lr": 1e-3}}, "seeds": range(3), "workers": 0}
    groups = np.argsort(np.argsort(TEST[0][:, 0])) // 10
    result = easyfirst.compare(linear, TRAIN, TEST, groups=groups, **settings)
    right = {method.name: np.array([*method.finished.values()]) / 100 for method in result._summary.methods}
    grouped, independent = (easyfirst.verdict(right, groups=each).table for each in (groups, None))
    assert result.table["delta_low"][1] == pytest.approx(grouped["delta_low"][1])
    assert result.table["delta_low"][1] < independent["delta_low"][1]
