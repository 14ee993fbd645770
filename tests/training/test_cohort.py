from dataclasses import replace

import numpy as np
import torch
from torch import nn

from easyfirst import CurriculumSampler
from easyfirst.data.module import Rows
from easyfirst.data.splits import folds
from easyfirst.models.convnets import Student
from easyfirst.training.augment import crop_flip
from easyfirst.training.evaluation import headline_predictions
from easyfirst.training.fast.cohort import Cohort
from easyfirst.training.fit import fit, shuffler
from easyfirst.training.recipe import Recipe
from easyfirst.training.schedules import linear_decay

ROWS = 50
IMAGES = np.random.default_rng(0).integers(256, size=(ROWS, 4, 4, 3), dtype=np.uint8)
IMAGES[:, 0, 0, 0] = np.arange(ROWS)
LABELS = np.arange(ROWS) % 2


def linear(dropout=0.0):
    return nn.Sequential(nn.Flatten(), nn.Dropout(dropout), nn.Linear(48, 2))


def trained(seeds, build=linear, samplers=None, device="cpu", **settings):
    recipe = replace(Recipe(build, Rows(IMAGES, torch.device(device)), 2, torch.optim.Adam, 8), **settings)
    cohort, samplers = Cohort(recipe, seeds), samplers or [shuffler(ROWS, seed, 3) for seed in seeds]
    return cohort, fit(cohort, LABELS, [np.arange(ROWS)] * len(seeds), samplers, "test")


def test_each_member_receives_its_own_samplers_rows(monkeypatch):
    seen, step = {}, Cohort.training_step

    def spy(cohort, batch, index):
        for member, images in enumerate(batch[0]):
            seen.setdefault((member, cohort.current_epoch), []).extend(images[:, 0, 0, 0].tolist())
        return step(cohort, batch, index)

    monkeypatch.setattr(Cohort, "training_step", spy)
    samplers = [CurriculumSampler(np.arange(1, ROWS + 1), LABELS, seed=seed, epochs=3) for seed in (0, 1)]
    _, cost = trained([0, 1], lambda: Student((3, 4, 4), 2), samplers)
    assert [len(seen[0, epoch]) for epoch in range(3)] == [18, 34, 50]  # 17 and 33 would leave a lone row.
    assert cost.updates == 3 + 5 + 7
    for (member, epoch), rows in seen.items():
        assert list(dict.fromkeys(rows)) == samplers[member].subset(epoch).tolist()


def test_a_member_trains_as_a_plain_loop_with_a_true_schedule():
    sampler = CurriculumSampler(np.arange(1, ROWS + 1), pacing=lambda epoch, _: (0.4, 1)[epoch], seed=3, epochs=2)
    cohort, _ = trained([3], samplers=[sampler], schedule=linear_decay)
    torch.manual_seed(3)
    model = linear()
    optimizer = torch.optim.Adam(model.parameters())
    batches = [rows for epoch in range(2) for rows in torch.from_numpy(sampler.subset(epoch)).split(8)]
    for step, rows in enumerate(batches):
        optimizer.param_groups[0]["lr"] = 1e-3 * (1 - step / len(batches))
        optimizer.zero_grad()
        logits = model(torch.from_numpy(IMAGES)[rows].permute(0, 3, 1, 2) / 255)
        nn.functional.cross_entropy(logits, torch.from_numpy(LABELS)[rows]).backward()
        optimizer.step()
    torch.testing.assert_close(cohort.members[0].state_dict(), model.state_dict())


def test_a_seed_ends_the_same_alone_or_in_a_cohort():
    alone, together = (trained(seeds, lambda: linear(0.5), augment=crop_flip)[0] for seeds in ([0], [7, 0]))
    np.testing.assert_equal(alone.weights(0), together.weights(1))
    assert not np.array_equal(together.weights(0)["2.weight"], together.weights(1)["2.weight"])


def test_0_is_a_seed():
    first, again = (torch.rand(1) and trained([0])[0].weights(0) for _ in range(2))
    np.testing.assert_equal(first, again)


def test_a_diverged_member_spoils_no_other():
    def build():
        model = linear()
        model[2].bias.data /= torch.initial_seed() != 7
        return model

    together = trained([7, 0], build, clip=1.0)[0]
    assert np.isnan(together.weights(0)["2.weight"]).all()
    np.testing.assert_equal(together.weights(1), trained([0], build, clip=1.0)[0].weights(0))


def test_a_model_that_refuses_channels_last_still_trains():
    class Viewing(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.out = nn.Conv2d(3, 2, 3), nn.LazyLinear(2)

        def forward(self, x):
            return self.out(self.conv(x).view(len(x), -1))

    together, cost = trained([1, 0], Viewing)
    assert cost.updates == 21
    np.testing.assert_equal(trained([0], Viewing)[0].weights(0), together.weights(1))


def test_crop_flip_gives_shifted_and_mirrored_copies():
    torch.manual_seed(0)
    image = torch.arange(1.0, 10).view(1, 1, 3, 3)
    padded = nn.functional.pad(image, (1,) * 4)[0, 0]
    crops = [padded[top : top + 3, left : left + 3] for top in range(3) for left in range(3)]
    expected = {tuple(each.flatten().tolist()) for crop in crops for each in (crop, crop.flip(1))}
    assert {tuple(row) for row in crop_flip(image.expand(500, 1, 3, 3), shift=1).flatten(1).tolist()} == expected


def test_no_test_row_helps_to_choose_its_own_epoch():
    labels = np.arange(20) % 2
    predictions = np.tile(1 - labels, (2, 1))
    for epoch, half in enumerate(folds(labels, 2)):  # Each epoch is right on one half alone.
        predictions[epoch, half] = labels[half]
    assert (headline_predictions(predictions, labels, None) != labels).all()
    assert (headline_predictions(predictions, labels, [50, 60]) == predictions[1]).all()
