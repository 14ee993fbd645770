"""The public pair in plain Lightning code. Each test reads what `training_step` really received."""

from collections import defaultdict
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from torch.utils.data import BatchSampler, DataLoader

from easyfirst import CurriculumCallback, CurriculumSampler


class Recorder(LightningModule):
    def __init__(self, batch_norm=False):
        super().__init__()
        self.layer = torch.nn.BatchNorm1d(1) if batch_norm else torch.nn.Linear(1, 1)
        self.seen, self.validated = defaultdict(list), []

    def training_step(self, rows, _):
        self.seen[self.current_epoch] += rows.tolist()
        return self.layer(rows.float()[:, None]).sum()

    def validation_step(self, *_):
        self.validated.append(self.current_epoch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.001)


def run(rows=48, algorithm="pcl", workers=0, batch_norm=False, callbacks=(), paired=True, resume=None, **flags):
    model, sampler = (
        Recorder(batch_norm),
        CurriculumSampler(np.arange(1.0, rows + 1), algorithm=algorithm),
    )
    trainer = Trainer(
        max_epochs=6,
        callbacks=[*callbacks, *[CurriculumCallback(sampler)] * paired],
        accelerator="cpu",
        logger=False,
        enable_checkpointing=bool(callbacks),
        enable_progress_bar=False,
        num_sanity_val_steps=0,
        **flags,
    )
    trainer.fit(
        model, DataLoader(range(rows), 4, sampler=sampler, num_workers=workers), DataLoader([0]), ckpt_path=resume
    )
    return model, sampler


def test_gcl_grows_the_subset_and_every_epoch_validates():
    model, _ = run(algorithm="gcl")
    assert [sorted(rows) for rows in model.seen.values()] == [list(range(size)) for size in (16, 16, 32, 32, 48, 48)]
    assert model.validated == list(range(6))


@pytest.mark.parametrize("settings", [{}, {"workers": 1}, {"max_steps": 1000}])
def test_a_resumed_run_sees_what_an_unbroken_one_does(tmp_path, settings):
    whole, sampler = run(callbacks=[ModelCheckpoint(tmp_path, "{epoch}", save_top_k=-1)], **settings)
    assert whole.seen == {epoch: sampler.subset(epoch).tolist() for epoch in range(6)}
    assert set(whole.seen[0]) != set(whole.seen[1])
    for saved in (0, 1, 3):
        resumed, _ = run(resume=tmp_path / f"epoch={saved}.ckpt", **settings)
        assert resumed.seen == {epoch: whole.seen[epoch] for epoch in range(saved + 1, 6)}
        assert resumed.validated == list(resumed.seen)


def test_a_checkpoint_from_the_middle_of_an_epoch_is_refused(tmp_path):
    run(callbacks=[ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, every_n_train_steps=10)])
    with pytest.raises(ValueError, match="before its epoch ended"):
        run(resume=tmp_path / "step=10.ckpt")


def test_a_forgotten_callback_is_named():
    with pytest.raises(RuntimeError, match="Add CurriculumCallback"):
        run(paired=False)


@pytest.mark.parametrize(("rows", "workers"), [(3, 0), (13, 0), (14, 0), (15, 0), (15, 1)])
def test_batch_norm_never_gets_a_lone_row(rows, workers):
    model, sampler = run(rows, batch_norm=True, workers=workers)
    assert all(set(model.seen[epoch]) == set(sampler.subset(epoch)) for epoch in range(6))
    assert model.validated == list(range(6))


@pytest.mark.parametrize(
    ("loader", "message"),
    [
        (lambda sampler: DataLoader(range(48), 4, shuffle=True), "does not use the curriculum"),
        (lambda sampler: DataLoader(range(60), 4, sampler=sampler), "48 difficulties, but the loader has 60"),
        (lambda sampler: DataLoader(range(48), batch_sampler=BatchSampler(sampler, 4, False)), None),
    ],
)
def test_only_a_miswired_loader_is_refused(loader, message):
    model, sampler = Recorder(), CurriculumSampler(np.arange(1.0, 49))
    trainer = Trainer(max_epochs=3, callbacks=[CurriculumCallback(sampler)], accelerator="cpu", barebones=True)
    with pytest.raises(ValueError, match=message) if message else nullcontext():
        trainer.fit(model, loader(sampler))
    assert list(map(len, model.seen.values())) == ([] if message else [16, 32, 48])


def test_swapped_difficulties_and_labels_are_refused():
    with pytest.raises(ValueError, match="come first"):
        CurriculumSampler(np.arange(48) % 2, np.linspace(0.1, 3, 48))
