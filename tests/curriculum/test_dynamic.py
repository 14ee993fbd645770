"""The rules against their formulas, and the sampler's extension in a user's own code."""

from collections import defaultdict

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from scipy.optimize import minimize_scalar
from scipy.stats import bernoulli, logistic
from torch.utils.data import DataLoader

from easyfirst import CurriculumCallback, CurriculumSampler
from easyfirst.curriculum.assessment import Assessment
from easyfirst.curriculum.dynamic import RULES, Revision, Standing, ability, ddaclae, dihcl

INPUTS = torch.randn(40, 3, generator=torch.Generator().manual_seed(0))
LABELS = (INPUTS.sum(1) > 0).long()


def standing(epoch, difficulty, trained=(), loss=None, correct=None, seed=0):
    def assess(rows):
        return Assessment(*(None if each is None else np.array(each)[rows] for each in (loss, correct)))

    return Standing(epoch, np.array(difficulty, float), np.array(trained, int), assess, np.random.default_rng(seed))


def test_self_paced_takes_the_rows_of_lowest_current_loss():
    sureness = torch.tensor([3.0, -1, 2, 0])
    sampler = CurriculumSampler(
        np.ones(4),
        np.zeros(4, int),
        "gcl",
        lambda *_: 0.5,
        epochs=2,
        dynamic="self_paced",
        predict=lambda rows: torch.stack([sureness, torch.zeros(4)], 1)[rows],
    )
    sampler.set_epoch(0)
    np.testing.assert_allclose(sampler.difficulty, np.log1p(np.exp(-sureness.numpy())), rtol=1e-6)
    assert set(sampler) == {0, 2}
    sureness *= -1
    assert set(sampler) == {0, 2}
    sampler.set_epoch(1)
    assert set(sampler) == {1, 3}


def test_dihcl_averages_the_losses_of_the_rows_that_were_trained_on():
    assert dihcl(standing(1, [1, 1, 1], [0, 1, 2], loss=[4, 2, 8])).difficulty.tolist() == [4, 2, 8]
    later = dihcl(standing(2, [4, 2, 8], [0, 2], loss=[0, 100, 4]), weight=0.25)
    assert later.difficulty.tolist() == [3, 2, 7] and later.rows.tolist() == [0, 1, 2]


def test_dihcl_draws_ever_fewer_rows_in_proportion_to_their_hardness():
    ones = np.ones(100)
    sizes = [len(dihcl(standing(epoch, ones, [0], ones), warm_up=2, shrink=0.5).rows) for epoch in range(6)]
    assert sizes == [100, 100, 50, 25, 20, 20]
    hardness = np.array([1, 1, 2, 4.0])
    first = [dihcl(standing(50, hardness, [0], hardness, seed=seed)).rows[0] for seed in range(3000)]
    np.testing.assert_allclose(np.bincount(first) / 3000, hardness / 8, atol=0.03)


def test_ability_maximises_the_rasch_likelihood():
    difficulty = np.random.default_rng(0).normal(size=300)
    correct = bernoulli.rvs(logistic.cdf(1 - difficulty), random_state=0)
    best = minimize_scalar(lambda theta: -bernoulli.logpmf(correct, logistic.cdf(theta - difficulty)).sum())
    assert ability(difficulty, correct) == pytest.approx(best.x, abs=1e-5)
    assert ability(np.zeros(4), np.ones(4)) == pytest.approx(np.log(7))


def test_ddaclae_takes_the_rows_within_the_models_ability():
    difficulty = np.arange(-19, 20, 2) / 10  # Half right puts the ability at 0.
    assert ddaclae(standing(1, difficulty, correct=np.arange(20) % 2)).rows.tolist() == list(range(10))
    assert ddaclae(standing(1, difficulty, correct=np.zeros(20)), floor=0.2).rows.tolist() == [0, 1, 2, 3]


class Learner(LightningModule):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer, self.seen, self.validated = torch.nn.Linear(3, 2), defaultdict(list), []

    def predict(self, rows):
        assert not self.training and not torch.is_grad_enabled()
        return self.layer(INPUTS[rows])

    def training_step(self, rows, _):
        assert self.layer.training
        self.seen[self.current_epoch] += rows.tolist()
        return torch.nn.functional.cross_entropy(self.layer(INPUTS[rows]), LABELS[rows])

    def validation_step(self, *_):
        self.validated.append(self.current_epoch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


class EarlySaver(Callback):
    """Saves before the curriculum's callback has revised anything."""

    def __init__(self, folder):
        self.folder = folder

    def on_train_epoch_end(self, trainer, _):
        trainer.save_checkpoint(self.folder / f"early={trainer.current_epoch}.ckpt")


def run(rule, callbacks=(), resume=None):
    model = Learner()
    sampler = CurriculumSampler(np.linspace(0.1, 4, 40), LABELS, dynamic=rule, predict=model.predict)
    quiet = {"logger": False, "enable_progress_bar": False, "num_sanity_val_steps": 0, "accelerator": "cpu"}
    callbacks = [*callbacks, CurriculumCallback(sampler)]
    trainer = Trainer(max_epochs=6, callbacks=callbacks, enable_checkpointing=len(callbacks) > 1, **quiet)
    trainer.fit(model, DataLoader(range(40), 4, sampler=sampler), DataLoader([0]), ckpt_path=resume, weights_only=True)
    return model


@pytest.mark.parametrize("rule", RULES)
def test_a_resumed_run_sees_what_an_unbroken_one_does(tmp_path, rule):
    whole = run(rule, [EarlySaver(tmp_path), ModelCheckpoint(tmp_path, "{epoch}", save_top_k=-1)])
    assert whole.validated == list(range(6)) and len({len(rows) for rows in whole.seen.values()}) > 1
    for name in ("early", "epoch"):
        resumed = run(rule, resume=tmp_path / f"{name}=3.ckpt")
        assert resumed.seen == {epoch: whole.seen[epoch] for epoch in (4, 5)}
        assert torch.equal(resumed.layer.weight, whole.layer.weight)


def test_a_users_rule_may_choose_the_rows():
    model = run(lambda now: Revision(now.difficulty, now.rows[: len(now.trained) + 5]))
    assert [sorted(rows) for rows in model.seen.values()] == [list(range(5 * epoch)) for epoch in range(1, 7)]


def test_ddaclae_breaks_ties_by_seed():
    drawn = [set(ddaclae(standing(1, np.ones(200), correct=np.zeros(200), seed=seed)).rows) for seed in (0, 1)]
    assert len(drawn[0]) == 10 and drawn[0] != drawn[1] and max(drawn[0]) > 100


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"labels": 2 * LABELS - 1}, "class numbers from 0"),
        ({"dynamic": None}, "Name one too"),
        ({"dynamic": lambda now: now.difficulty}, "must return Revision"),
        ({"predict": lambda rows: np.zeros((len(rows), 1))}, "a logit for each class"),
    ],
)
def test_misuse_is_named(settings, message):
    sound = {"labels": LABELS, "epochs": 2, "dynamic": "self_paced", "predict": lambda rows: INPUTS[rows]}
    with pytest.raises(ValueError, match=message):
        CurriculumSampler(np.ones(40), **sound | settings).set_epoch(0)


def test_skipping_epochs_without_the_state_is_refused():
    sampler = CurriculumSampler(np.ones(40), LABELS, epochs=5, dynamic="dihcl")
    with pytest.raises(RuntimeError, match="load_state_dict"):
        sampler.set_epoch(3)
    sampler.set_epoch(0)
    with pytest.raises(ValueError, match="predict="):
        sampler.set_epoch(1)
