"""Steps, hooks and losses of the user's that reach beyond one forward pass."""

from functools import partial

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback
from torch import nn
from torch.nn.functional import cross_entropy

import easyfirst
from easyfirst.messages import InputError
from easyfirst.store.fingerprints import fingerprint
from easyfirst.training.module import TrainingModule
from easyfirst.training.overrides import can_be_resumed

pytestmark = pytest.mark.slow

X = torch.randn(160, 4, generator=torch.Generator().manual_seed(0))
Y = (X[:, 0] > X[:, 1]).long()


def mlp():
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2))


def runs(make_model=mlp, rate=0.1, **settings):
    usual = {"methods": ["vanilla"], "seeds": [0], "epochs": 3, "batch_size": 16, "workers": 0, "validation": 0.25}
    usual |= {"lr": rate} if rate else {}
    return (
        easyfirst.compare(make_model, (X[:96], Y[:96]), (X[96:], Y[96:]), **usual | settings)._summary.methods[0].runs
    )


def losses(*arguments, **settings):
    return runs(*arguments, **settings)[0].history["test_loss"]


def test_a_loss_that_the_models_hook_feeds_is_not_cut_off_from_it():
    class Tap:
        def note(self, layer, inputs, hidden):
            self.hidden = hidden

        def loss(self, outputs, targets):
            return cross_entropy(outputs, targets) + self.hidden.abs().mean()

    def make_model():
        model = mlp()
        model[1].register_forward_hook(tap.note)
        return model

    tap = Tap()
    assert losses(make_model, loss=tap.loss) == losses(make_model, loss=lambda *both: tap.loss(*both)) != losses()


def test_state_that_the_runs_would_share_is_refused_but_a_teacher_may_serve_them_all():
    calls, outer = [], nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 2))

    def counting(outputs, targets):
        calls.append(1)
        return cross_entropy(outputs, targets, label_smoothing=1 / len(calls))

    class Holding(TrainingModule):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.outer = outer

        def training_step(self, batch, batch_index):
            with torch.no_grad():
                self.outer(batch[0][:, :2])
            return super().training_step(batch, batch_index)

    with pytest.raises(InputError, match="share its counter"):
        runs(loss=counting)
    with pytest.raises(InputError, match="same weights"):
        runs(module=Holding, seeds=[0, 1])
    outer.eval()
    assert losses(module=Holding, seeds=[0, 1]) == losses() and outer[0].num_batches_tracked == 0


def test_settings_that_a_modules_own_optimising_would_skip_are_refused():
    class OwnOptimizer(TrainingModule):
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    class ByHand(TrainingModule):
        automatic_optimization = False

        def training_step(self, batch, batch_index):
            self.optimizers().zero_grad()
            self.manual_backward(super().training_step(batch, batch_index))
            self.optimizers().step()

    for settings in {"rate": 0.1}, {"rate": None, "rates": [0.1, 0.2]}:
        with pytest.raises(InputError, match="does nothing with a module whose configure_optimizers"):
            runs(module=OwnOptimizer, **settings)
    with pytest.raises(InputError, match="never steps the schedule"):
        runs(module=ByHand)
    assert losses(module=ByHand, schedule="constant") == losses(schedule="constant")


def test_the_average_follows_what_hooks_do_to_the_weights():
    class Clamping(TrainingModule):
        def on_train_batch_end(self, *_):
            self.model[2].weight.data.clamp_(min=0)

        def on_train_end(self):
            with self.averaged():
                least.append(self.model[2].weight.min().item())

    class Shrinking(Callback):
        def on_validation_epoch_end(self, trainer, module):
            module.model[0].weight.data.zero_()

        def on_train_epoch_start(self, trainer, module):
            assert trainer.current_epoch == 0 or not module.model[0].weight.any()

    def starting_clamped():
        model = mlp()
        model[2].weight.data.abs_()
        return model

    least = []
    runs(starting_clamped, module=Clamping, callbacks=[Shrinking])
    assert least[0] >= 0


def test_a_validation_step_that_logs_no_score_still_gets_its_best_epoch():
    class Quiet(TrainingModule):
        def validation_step(self, batch, batch_index):
            self.log("own", 1.0)

    (plain,), (quiet,) = runs(epochs=8), runs(epochs=8, module=Quiet)
    assert np.argmax(plain.history["validation_accuracy"]) < 7
    assert quiet.history["validation_accuracy"] == pytest.approx(plain.history["validation_accuracy"])
    np.testing.assert_array_equal(quiet.scores, plain.scores)


def test_a_model_that_predicts_at_random_does_so_alike_beside_any_seeds():
    class AlwaysDropping(nn.Module):
        def forward(self, inputs):
            return nn.functional.dropout(inputs)

    ways = {"seeds": [1]}, {"seeds": [0, 1]}, {"seeds": [1], "trainer": {"log_every_n_steps": 9}}
    histories = [runs(lambda: nn.Sequential(AlwaysDropping(), mlp()), **way)[-1].history for way in ways]
    for name in "test_loss", "validation_loss":
        np.testing.assert_allclose([history[name] for history in histories], [histories[0][name]] * 3, rtol=1e-5)


def test_bfloat16_weights_train_under_sgd():
    class Half(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential(nn.Linear(4, 64), nn.Linear(64, 2)).bfloat16()

        def forward(self, inputs):
            return self.layers(inputs.bfloat16())

    unfused = partial(torch.optim.SGD, fused=False)
    assert losses(Half, optimizer=torch.optim.SGD) == losses(Half, optimizer=unfused)


def test_only_hooks_that_save_their_state_are_resumed():
    class Noisy(Callback):
        def on_train_epoch_start(self, trainer, module):
            module.model[0].weight.data.normal_()

    class Saving(Noisy):
        def state_dict(self):
            return {}

    class Lookahead(torch.optim.SGD):
        pass

    optimizers = [kind(mlp().parameters()) for kind in (torch.optim.SGD, Lookahead)]
    assert list(map(can_be_resumed, [Noisy(), Saving(), *optimizers])) == [False, True, True, False]


def test_a_fingerprint_sees_into_strided_and_sparse_tensors_and_a_functions_attributes():
    table = torch.eye(3)
    assert len({fingerprint(each) for each in (table[:, 0], table[:, 1], table.to_sparse(), -table.to_sparse())}) == 4

    def ranking():
        return ranking.column

    before, ranking.column = fingerprint(ranking), 1
    assert fingerprint(ranking) != before
