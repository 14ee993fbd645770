"""The rows that a model really gets from a stream, under Lightning with no callback of ours."""

import numpy as np
import pytest
import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader

from easyfirst import CurriculumStream
from easyfirst.curriculum.stream import SubsetStream

ROWS, EPOCHS = 22, 3  # Six batches an epoch, and the last is short.


class Recorder(LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)
        self.batches = []

    def training_step(self, batch):
        self.batches.append(batch.tolist())
        return self.layer(batch.float()[:, None]).mean()

    def validation_step(self, batch):
        pass

    def configure_optimizers(self):
        self.planned = self.trainer.estimated_stepping_batches  # This starts the loader before the loops are restored.
        return torch.optim.SGD(self.parameters(), 0.01)


def new_stream():
    return CurriculumStream(np.arange(ROWS, 0, -1), epochs=EPOCHS)


def fit(checkpoint=None, saver=None, workers=0, epochs=EPOCHS, stream=None, **flags):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    trainer = Trainer(max_epochs=epochs, callbacks=saver, enable_checkpointing=bool(saver), **quiet, **flags)
    model = Recorder()
    loader = DataLoader(range(ROWS), 4, sampler=stream or new_stream(), num_workers=workers)
    trainer.fit(model, loader, DataLoader(range(2)) if "val_check_interval" in flags else None, ckpt_path=checkpoint)
    return model, trainer


def saver(folder, **when):
    return ModelCheckpoint(folder, "{step}", save_top_k=-1, auto_insert_metric_name=False, **when)


def test_lightning_gets_the_streams_rows_and_counts_its_steps():
    model, trainer = fit()
    rows = [row for batch in model.batches for row in batch]
    assert rows == [row for epoch in range(EPOCHS) for row in new_stream().subset(epoch)]
    assert model.planned == trainer.global_step == 18


def test_a_subset_takes_as_many_steps():
    model, trainer = fit(stream=SubsetStream(np.arange(ROWS) >= 15, epochs=EPOCHS))
    assert {row for batch in model.batches for row in batch} == set(range(15, ROWS))
    assert model.planned == trainer.global_step == 18


@pytest.mark.parametrize(
    ("when", "flags", "steps"),
    [
        ({"every_n_train_steps": 1}, {}, [2, 6, 8, 12, 17]),
        ({"every_n_train_steps": 1}, {"accumulate_grad_batches": 2}, [3, 4]),
        ({"save_on_train_epoch_end": True}, {}, [6, 12]),
        ({"save_on_train_epoch_end": False}, {"val_check_interval": 2}, [8, 12]),
    ],
)
def test_a_resumed_run_gets_the_rest_of_the_rows(tmp_path, when, flags, steps):
    unbroken, _ = fit(saver=saver(tmp_path, **when), **flags)
    for step in steps:
        resumed, _ = fit(tmp_path / f"{step}.ckpt", **flags)
        assert resumed.batches == unbroken.batches[step * flags.get("accumulate_grad_batches", 1) :], step


def test_workers_that_read_ahead_do_not_spoil_a_resume(tmp_path):
    unbroken, _ = fit(saver=saver(tmp_path, every_n_train_steps=14))
    assert fit(tmp_path / "14.ckpt", workers=1)[0].batches == unbroken.batches[14:]


def test_a_run_that_max_steps_stopped_goes_on_from_there(tmp_path):
    first, trainer = fit(max_steps=8)
    trainer.save_checkpoint(tmp_path / "stopped.ckpt")
    second, _ = fit(tmp_path / "stopped.ckpt", epochs=-1, max_steps=18)
    assert first.batches + second.batches == fit()[0].batches
