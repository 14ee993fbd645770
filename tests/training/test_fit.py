"""`fit` against plain loops, and the cohort against a plain Trainer."""

import copy

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback
from sklearn.metrics import accuracy_score, log_loss
from torch import nn

from easyfirst import CurriculumSampler
from easyfirst.component import Component
from easyfirst.data.splits import folds
from easyfirst.models.convnets import Student
from easyfirst.training.augment import crop_flip
from easyfirst.training.fast.cohort import Cohort
from easyfirst.training.module import TrainingModule
from easyfirst.training.schedules import linear_decay

ROWS = 50
IMAGES = np.random.default_rng(0).integers(256, size=(ROWS, 4, 4, 3), dtype=np.uint8)
IMAGES[:, 0, 0, 0] = np.arange(ROWS)
LABELS = np.arange(ROWS) % 2
INPUTS, TARGETS = torch.from_numpy(IMAGES).permute(0, 3, 1, 2) / 255, torch.from_numpy(LABELS)
DECAY, PLAIN_TRAINER = Component(linear_decay), {"log_every_n_steps": 50}  # Any flag rules the cohort out.


def linear(dropout=0.0):
    return nn.Sequential(nn.Flatten(), nn.Dropout(dropout), nn.Linear(48, 2))


def student():
    return Student((3, 4, 4), 2)


def growing(seed=3):
    return CurriculumSampler(np.arange(1, ROWS + 1), pacing=lambda epoch, _: (0.4, 1)[epoch], seed=seed, epochs=2)


def row_numbers(images):
    return (255 * images[:, 0, 0, 0]).round().int().tolist()


@pytest.fixture
def trained(train_members):
    return lambda seeds, build=linear, **settings: train_members(seeds, build, IMAGES, **settings)


@pytest.fixture
def cohort_steps(monkeypatch):
    steps, step = [], Cohort.training_step
    monkeypatch.setattr(Cohort, "training_step", lambda *arguments: steps.append(1) or step(*arguments))
    return steps


def plain_loop(updates, average=False):
    """Seed 3 of `linear`, with a decaying rate. Each of `updates` is a list of batches of rows."""
    torch.manual_seed(3)
    model = linear()
    averaged, optimizer = copy.deepcopy(model), torch.optim.Adam(model.parameters())
    accumulation = max(map(len, updates))
    for done, batches in enumerate(updates):
        optimizer.param_groups[0]["lr"] = 1e-3 * (1 - done / len(updates))
        optimizer.zero_grad()
        for rows in batches:
            (nn.functional.cross_entropy(model(INPUTS[rows]), TARGETS[rows]) / accumulation).backward()
        optimizer.step()
        for mean, weight in zip(averaged.parameters(), model.parameters(), strict=True):
            mean.data += (weight.data - mean.data) * 9 / (9 + done + 1)
    return {name: value.numpy() for name, value in (averaged if average else model).state_dict().items()}


@pytest.mark.parametrize(
    ("accumulation", "average", "max_updates"), [(1, False, None), (1, True, 8), (2, True, None), (2, False, 5)]
)
def test_a_run_equals_a_plain_loop_whose_schedule_ends_on_its_last_update(trained, accumulation, average, max_updates):
    flags = {"accumulate_grad_batches": accumulation} if accumulation > 1 else {}
    settings = {"schedule": DECAY, "average": average, "trainer": flags, "max_updates": max_updates}
    (run,) = trained([3], samplers=[growing()], validation=0, **settings)
    epochs = [torch.from_numpy(growing().subset(epoch)).split(8) for epoch in range(2)]
    updates = [each[start : start + accumulation] for each in epochs for start in range(0, len(each), accumulation)]
    assert run.cost.updates == len(updates[:max_updates])
    torch.testing.assert_close(run.weights, plain_loop(updates[:max_updates], average))


def test_each_member_receives_its_own_samplers_rows(trained):
    seen = {}

    class Noting(TrainingModule):
        def training_step(self, batch, batch_index):
            seen.setdefault(self, {}).setdefault(self.current_epoch, []).extend(row_numbers(batch[0]))
            return super().training_step(batch, batch_index)

    samplers = [CurriculumSampler(np.arange(1, ROWS + 1), LABELS, seed=seed, epochs=3) for seed in (0, 1)]
    runs = trained([0, 1], student, samplers=samplers, module=Component(Noting))
    assert runs[0].history["rows"] == [18, 34, 50]  # 17 and 33 would leave a lone row.
    assert runs[0].cost.updates == 3 + 5 + 7
    for sampler, epochs in zip(samplers, seen.values(), strict=True):
        assert [list(dict.fromkeys(rows)) for rows in epochs.values()] == [sampler.subset(n).tolist() for n in range(3)]


class Mixing(TrainingModule):
    """Draws from NumPy's generator, and logs figures of its own."""

    def training_step(self, batch, batch_index):
        inputs, targets = batch
        share = np.random.beta(1, 1)
        self.log("share", share)
        self.log("mean_share", share, on_step=False, on_epoch=True)
        self.log("mean_of_steps", share, on_step=False, on_epoch=True, batch_size=1)
        for reduction in "max", "sum", torch.min:
            self.log(
                getattr(reduction, "__name__", reduction), share, on_step=False, on_epoch=True, reduce_fx=reduction
            )
        return super().training_step((share * inputs + (1 - share) * inputs.flip(0), targets), batch_index)

    def validation_step(self, batch, batch_index):
        super().validation_step(batch, batch_index)
        self.log("brightness", batch[0].mean())


def test_the_cohort_gives_what_a_plain_trainer_gives_for_an_edited_step(trained, cohort_steps):
    settings = {"module": Component(Mixing), "augment": Component(crop_flip), "schedule": DECAY, "average": True}
    plain = trained([7, 0], student, clip=0.5, trainer=PLAIN_TRAINER, **settings)
    assert not cohort_steps
    together = trained([7, 0], student, clip=0.5, **settings)
    assert len(cohort_steps) == 21
    for one, other in zip(plain, together, strict=True):
        np.testing.assert_equal(one.weights, other.weights)
        assert one.history.keys() == other.history.keys() >= {"share", "mean_share", "brightness"}
        for name, values in one.history.items():
            assert other.history[name] == pytest.approx(values, rel=1e-5), name


def test_a_hook_or_an_unusual_optimiser_is_left_to_a_plain_trainer(trained, cohort_steps):
    class Hooked(TrainingModule):
        def on_train_epoch_end(self):
            self.log("hooked", 1.0)

    class Halving(TrainingModule):
        def configure_optimizers(self):
            optimizer = torch.optim.SGD(self.model.parameters(), 0.1)
            return [optimizer], [torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)]

        def training_step(self, batch, batch_index):
            self.log("rate", self.optimizers().param_groups[0]["lr"])
            return super().training_step(batch, batch_index)

    assert trained([0, 1], module=Component(Hooked))[1].history["hooked"] == [1, 1, 1]
    assert trained([0, 1], module=Component(Halving))[1].history["rate"] == pytest.approx([0.1, 0.05, 0.025])
    assert not cohort_steps


def test_a_callbacks_log_reaches_the_history(trained):
    class Counting(Callback):
        def on_train_epoch_end(self, trainer, module):
            self.log("count", 10.0 * trainer.current_epoch)

    assert trained([0], callbacks={"mine": Component(Counting)})[0].history["count"] == [0, 10, 20]


def test_the_logged_figures_are_scikit_learns(trained):
    (run,) = trained([0], epochs=1)
    chances = torch.from_numpy(run.outputs).double().softmax(1).numpy()
    for split, rows in ("validation", slice(11)), ("test", slice(None)):
        assert run.history[f"{split}_loss"] == pytest.approx([log_loss(LABELS[rows], chances[rows])], rel=1e-5)
        assert run.history[f"{split}_accuracy"] == pytest.approx(
            [100 * accuracy_score(LABELS[rows], run.predictions[rows])]
        )


def test_a_seed_ends_the_same_alone_or_in_a_cohort(trained):
    alone, together = (trained(seeds, lambda: linear(0.5), augment=Component(crop_flip)) for seeds in ([0], [7, 0]))
    np.testing.assert_equal(alone[0].weights, together[1].weights)
    assert not np.array_equal(together[0].weights["2.weight"], together[1].weights["2.weight"])


def test_a_diverged_member_spoils_no_other(trained):
    def build():
        model = linear()
        model[2].bias.data /= torch.initial_seed() != 7
        return model

    diverged, sound = trained([7, 0], build, clip=1.0)
    assert diverged.diverged and not sound.diverged
    np.testing.assert_equal(sound.weights, trained([0], build, clip=1.0)[0].weights)


def test_a_model_that_refuses_channels_last_still_trains(trained):
    class Viewing(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.out = nn.Conv2d(3, 2, 3), nn.LazyLinear(2)

        def forward(self, x):
            return self.out(self.conv(x).view(len(x), -1))

    together = trained([1, 0], Viewing, average=True)
    assert together[0].cost.updates == 21
    np.testing.assert_equal(trained([0], Viewing, average=True)[0].weights, together[1].weights)


def test_float_inputs_stay_floats(train_members):
    inputs = np.where(LABELS, 0.4, 0.1)[:, None] - 0.25
    (run,) = train_members([0], lambda: nn.Linear(1, 2), inputs, optimizer=Component(torch.optim.Adam, {"lr": 0.5}))
    assert run.scores.mean() == 100


def test_crop_flip_gives_shifted_and_mirrored_copies():
    torch.manual_seed(0)
    image = torch.arange(1.0, 10).view(1, 1, 3, 3)
    padded = nn.functional.pad(image, (1,) * 4)[0, 0]
    crops = [padded[top : top + 3, left : left + 3] for top in range(3) for left in range(3)]
    expected = {tuple(each.flatten().tolist()) for crop in crops for each in (crop, crop.flip(1))}
    assert {tuple(row) for row in crop_flip(image.expand(500, 1, 3, 3), shift=1).flatten(1).tolist()} == expected


def test_no_test_row_helps_to_choose_its_own_epoch(trained):
    class RightOnOneHalf(TrainingModule):
        """Each epoch is right on one half of the rows, and wrong on the other."""

        def forward(self, inputs):
            rows = np.array(row_numbers(inputs))
            is_right = np.isin(rows, folds(LABELS, 2)[self.current_epoch])
            answers = torch.from_numpy(np.where(is_right, LABELS[rows], 1 - LABELS[rows]))
            return 0 * super().forward(inputs) + nn.functional.one_hot(answers, 2)

    (run,) = trained([0], epochs=2, validation=0, module=Component(RightOnOneHalf))
    assert run.history["test_accuracy"] == [50, 50] and not run.scores.any()
