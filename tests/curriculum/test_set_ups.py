"""Ways to wire a curriculum into a trainer. Each trains rightly, or stops with the fix named.

A staircase over 6 epochs of 90 rows gives 30, 30, 60, 60, 90 and 90 of them: 36 updates, in batches of 10.
"""

import json
import math
import subprocess
import sys
import warnings
from collections import defaultdict
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback, LightningDataModule, LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.utilities import CombinedLoader
from torch.utils.data import BatchSampler, DataLoader, Subset, SubsetRandomSampler, WeightedRandomSampler

from easyfirst import CurriculumCallback, CurriculumSampler, CurriculumStream
from easyfirst.curriculum.assessment import Assessment
from easyfirst.curriculum.epochs import EpochSampler, count_updates

ROWS = range(90)
RIGHT = [30, 30, 60, 60, 90, 90]

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error:Training stopped after")]


class Recorder(LightningModule):
    """Keeps the rows that it trains on. With `decay`, its rate falls in a line to 0 at the estimated last update."""

    def __init__(self, decay=False, batch_norm=False, make_loader=None):
        super().__init__()
        self.layer = torch.nn.BatchNorm1d(1) if batch_norm else torch.nn.Linear(1, 1)
        self.decay, self.make_loader, self.seen = decay, make_loader, defaultdict(list)

    @property
    def sizes(self):
        return [len(rows) for rows in self.seen.values()]

    def train_dataloader(self):
        return self.make_loader()

    def training_step(self, batch, _):
        rows = batch["ours"] if isinstance(batch, dict) else batch
        self.seen[self.current_epoch] += rows.tolist()
        return self.layer(rows.float()[:, None]).mean()

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), lr=0.001)
        if not self.decay:
            return optimizer
        self.told = self.trainer.estimated_stepping_batches
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda update: 1 - update / self.told)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


def make_sampler(rows=90, **settings):
    return CurriculumSampler(np.arange(1.0, rows + 1), **settings)


def make_trainer(*callbacks, **flags):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    saves = any(isinstance(callback, ModelCheckpoint) for callback in callbacks)
    return Trainer(callbacks=list(callbacks), enable_checkpointing=saves, **{"max_epochs": 6} | quiet | flags)


def fit(sampler, loader=None, model=None, callbacks=(), resume=None, **flags):
    model = model or Recorder()
    trainer = make_trainer(CurriculumCallback(sampler), *callbacks, **flags)
    if loader is None and model.make_loader is None:
        loader = DataLoader(ROWS, 10, sampler=sampler)
    trainer.fit(model, loader, ckpt_path=resume)
    return model, trainer


def ignore_the_model(rows):
    return Assessment(rows + 1.0, None)


@pytest.mark.parametrize("reload_every", [0, 1])
def test_lightning_without_the_callback_is_stopped(reload_every):
    model, loader = Recorder(), DataLoader(ROWS, 10, sampler=make_sampler(epochs=6))
    with pytest.raises(RuntimeError, match=r"Add CurriculumCallback\(sampler\)"):
        make_trainer(reload_dataloaders_every_n_epochs=reload_every).fit(model, loader)
    assert model.sizes == [30]


def test_a_users_own_hook_may_do_the_callbacks_work():
    def make_loader():
        sampler.set_epoch(model.current_epoch)
        return DataLoader(ROWS, 10, sampler=sampler)

    sampler, model = make_sampler(epochs=6), Recorder(make_loader=make_loader)
    make_trainer(reload_dataloaders_every_n_epochs=1).fit(model)
    assert model.sizes == RIGHT


@pytest.mark.parametrize(
    ("epochs", "outcome"),
    [
        (6, partial(pytest.raises, RuntimeError, match="Epoch 2 has 60 rows")),
        (2, partial(pytest.warns, UserWarning, match="Epoch 1 has 90 rows")),  # No set_epoch follows the last epoch.
    ],
)
def test_a_loop_that_keeps_the_first_length_is_told(epochs, outcome):
    sampler = make_sampler(epochs=epochs)
    loader = DataLoader(ROWS, 10, sampler=sampler)
    batches = len(loader)
    with outcome():
        for epoch in range(epochs):
            sampler.set_epoch(epoch)
            list(islice(loader, batches))


@pytest.mark.parametrize(("epochs", "set_once"), [(2, False), (6, False), (6, True)])
def test_a_loop_that_forgets_set_epoch_is_stopped(epochs, set_once):
    sampler = make_sampler(epochs=epochs)
    if set_once:
        sampler.set_epoch(0)
    with pytest.raises(RuntimeError, match=r"Call sampler.set_epoch\(epoch\)"):
        for _ in range(epochs):
            list(iter(DataLoader(ROWS, 10, sampler=sampler)))


def test_a_loop_that_counts_epochs_from_one_is_told():
    sampler = make_sampler(epochs=3)
    with pytest.warns(UserWarning, match="Count from 0"):
        for epoch in range(1, 4):
            sampler.set_epoch(epoch)
            list(sampler)


def test_a_sound_loop_may_peek_and_read_an_epoch_twice():
    sampler, sizes = make_sampler(epochs=6), []
    loader = DataLoader(ROWS, 10, sampler=sampler)
    assert len(loader) == 3 and len(list(sampler)) == 30
    for epoch in range(6):
        sampler.set_epoch(epoch)
        sizes.append(sum(len(batch) for batch in loader))
        assert sum(len(batch) for batch in loader) == sizes[-1]
        next(iter(loader))
    assert sizes == RIGHT


def test_the_callback_needs_the_loaders_sampler():
    with pytest.raises(ValueError, match=r"Write CurriculumCallback\(sampler\)"):
        CurriculumCallback()
    with pytest.raises(ValueError, match="not the callback's"):
        fit(make_sampler(), DataLoader(ROWS, 10, sampler=make_sampler(epochs=6)))


@pytest.mark.parametrize("pacing", ["staircase", lambda epoch, epochs: 1 if epoch == 0 else 0.5])
@pytest.mark.parametrize("other", [WeightedRandomSampler([1.0] * 90, 90), SubsetRandomSampler(ROWS)])
def test_another_sampler_left_in_the_loader_is_refused(other, pacing):
    with pytest.raises(ValueError, match="does not use the curriculum"):
        fit(make_sampler(pacing=pacing), DataLoader(ROWS, 10, sampler=other))


def test_a_users_own_sampler_that_never_asks_ours_is_refused():
    with pytest.raises(ValueError, match="does not use the curriculum"):
        fit(make_sampler(), DataLoader(ROWS, 10, sampler=list(ROWS)))


@pytest.mark.parametrize(
    "loader_of",
    [
        lambda rows: DataLoader(Subset(ROWS, rows), 10, shuffle=True),
        lambda rows: DataLoader(ROWS, 10, sampler=SubsetRandomSampler(rows)),
        lambda rows: DataLoader(ROWS, 10, sampler=WeightedRandomSampler(np.isin(ROWS, rows), len(rows))),
    ],
)
def test_a_loader_may_be_built_from_each_epochs_rows(loader_of):
    sampler = make_sampler()
    model, _ = fit(sampler, model=Recorder(make_loader=lambda: loader_of(sampler.indices())))
    assert model.sizes == RIGHT
    with pytest.raises(ValueError, match="count_updates"):
        fit(sampler, model=Recorder(decay=True, make_loader=lambda: loader_of(sampler.indices())))


@pytest.mark.parametrize(
    ("batch_size", "drop_last", "flags", "updates"),
    [
        (10, False, {}, 36),
        (8, True, {}, 2 * (3 + 7 + 11)),
        (8, False, {"accumulate_grad_batches": 3}, 2 * (2 + 3 + 4)),
        (8, True, {"accumulate_grad_batches": 2}, 2 * (2 + 4 + 6)),
        (10, False, {"limit_train_batches": 5}, 2 * (3 + 5 + 5)),
        (10, False, {"limit_train_batches": 0.5}, 2 * (1 + 3 + 4)),
        (10, False, {"max_steps": 30}, 30),
        (10, False, {"max_steps": 500}, 36),
        (10, False, {"max_steps": 20, "max_epochs": None}, 20),
    ],
)
def test_a_schedule_ends_on_the_last_update(batch_size, drop_last, flags, updates):
    sampler = make_sampler()
    loader = DataLoader(ROWS, batch_size, sampler=sampler, drop_last=drop_last)
    model, trainer = fit(sampler, loader, Recorder(decay=True), **flags)
    assert model.told == trainer.global_step == updates
    assert trainer.optimizers[0].param_groups[0]["lr"] == 0
    assert type(trainer) is Trainer
    if set(flags) <= {"accumulate_grad_batches"}:
        assert count_updates(sampler, batch_size, trainer.accumulate_grad_batches, drop_last) == updates


@pytest.mark.parametrize(("mode", "updates"), [("max_size_cycle", 2 * (5 + 6 + 9)), ("min_size", 2 * (3 + 5 + 5))])
def test_the_estimate_follows_combined_loaders(mode, updates):
    sampler = make_sampler()

    def make_loader():
        return CombinedLoader({"ours": DataLoader(ROWS, 10, sampler=sampler), "other": DataLoader(range(5))}, mode)

    model, trainer = fit(sampler, model=Recorder(decay=True, make_loader=make_loader))
    assert model.told == trainer.global_step == updates


def test_the_estimate_under_a_dynamic_ranking():
    sampler = make_sampler(dynamic="self_paced", assess=ignore_the_model)
    model, trainer = fit(sampler, model=Recorder(decay=True))
    assert model.told == trainer.global_step == 36
    with pytest.raises(ValueError, match=r"Set Trainer\(max_steps"):
        fit(make_sampler(dynamic="dihcl", assess=ignore_the_model), model=Recorder(decay=True))


@pytest.mark.parametrize("decay", [False, True])
@pytest.mark.parametrize("max_epochs", [1000, None])
def test_max_steps_holds_the_whole_pacing_and_resumes(tmp_path, max_epochs, decay):
    flags = {"max_epochs": max_epochs, "max_steps": 18}
    saver = ModelCheckpoint(tmp_path, "{epoch}", save_top_k=-1)
    whole, _ = fit(make_sampler(), model=Recorder(decay), callbacks=[saver], **flags)
    assert whole.sizes == [30, 60, 90]
    resumed, _ = fit(make_sampler(), model=Recorder(decay), resume=tmp_path / "epoch=0.ckpt", **flags)
    assert resumed.seen == {1: whole.seen[1], 2: whole.seen[2]}


@pytest.mark.parametrize("max_epochs", [1000, None])
def test_max_time_cannot_stand_in_for_the_epochs(max_epochs):
    with pytest.raises(ValueError, match=r"Set (Trainer\()?max_epochs"):
        fit(make_sampler(), max_epochs=max_epochs, max_time="00:01:00:00")


def test_max_time_may_cap_a_stated_length():
    assert fit(make_sampler(), max_time="00:01:00:00")[0].sizes == RIGHT
    with pytest.warns(UserWarning, match="stopped after 1 of the curriculum's 1000 epochs"):
        fit(make_sampler(epochs=1000), callbacks=[StopAfter(1)], max_epochs=1000, max_time="00:01:00:00")


@pytest.mark.parametrize("pacing", ["staircase", lambda epoch, epochs: 1 if epoch == 0 else 1 / 3])
def test_an_epoch_that_drop_last_empties_is_refused(pacing):
    sampler = make_sampler(pacing=pacing)
    with pytest.raises(ValueError, match="drop_last=False, or a batch size of at most 30"):
        fit(sampler, DataLoader(ROWS, 64, sampler=sampler, drop_last=True))


class StopAfter(Callback):
    def __init__(self, epochs):
        self.epochs = epochs

    def on_train_epoch_end(self, trainer, _):
        trainer.should_stop = trainer.current_epoch + 1 >= self.epochs


def test_stopping_before_every_row_was_offered_is_reported():
    with pytest.warns(UserWarning, match="stopped after 4 of the curriculum's 6 epochs"):
        fit(make_sampler(), callbacks=[StopAfter(4)])
    assert fit(make_sampler(), callbacks=[StopAfter(5)])[0].sizes == RIGHT[:5]


@pytest.mark.parametrize(
    "loader_of",
    [
        lambda batches: DataLoader(range(93), batch_sampler=batches),
        lambda batches: DataLoader(torch.arange(93), batch_size=None, sampler=batches),
    ],
)
def test_a_batch_sampler_gives_batch_norm_no_lone_row(loader_of):
    sampler = make_sampler(93)
    model, _ = fit(sampler, loader_of(BatchSampler(sampler, 10, drop_last=False)), Recorder(batch_norm=True))
    assert model.sizes == [32, 32, 62, 62, 93, 93]


class OwnLoader:
    """No DataLoader: it reads several samplers, and cuts the last epoch to two batches."""

    def __init__(self, samplers):
        self.samplers = samplers

    def __len__(self):
        return 2 if self.samplers[0].epoch == 2 else math.ceil(len(self.samplers[0]) / 10)

    def __iter__(self):
        rows = np.stack([sampler.indices() for sampler in self.samplers])
        yield from torch.from_numpy(rows[0]).split(10)[: len(self)]


@pytest.mark.parametrize(("make", "sizes"), [(make_sampler, [30, 60, 20]), (EpochSampler, [90, 90, 20])])
def test_a_loader_of_ones_own_trips_no_guard(make, sizes):
    samplers = [make(90, seed=seed, epochs=3, batch_size=10) for seed in range(2)]

    class Data(LightningDataModule):
        def train_dataloader(self):
            return OwnLoader(samplers)

    model, trainer = Recorder(decay=True), make_trainer(CurriculumCallback(*samplers), max_epochs=3)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        trainer.fit(model, datamodule=Data())
    assert model.sizes == sizes and model.told == trainer.global_step
    assert [each for each in caught if "easyfirst/curriculum" in Path(each.filename).as_posix()] == []


def test_hugging_faces_trainer_is_stopped_and_told_the_fix(tmp_path):
    pytest.importorskip("accelerate")
    transformers = pytest.importorskip("transformers")

    class Model(torch.nn.Linear):
        def forward(self, row):
            seen.extend(row.tolist())
            return {"loss": super().forward(row.float()[:, None]).mean()}

    def train(train_sampler, epochs):
        class OwnTrainer(transformers.Trainer):
            def _get_train_sampler(self, *_):
                return train_sampler

        settings = {"per_device_train_batch_size": 10, "save_strategy": "no", "report_to": [], "use_cpu": True}
        arguments = transformers.TrainingArguments(tmp_path, num_train_epochs=epochs, disable_tqdm=True, **settings)
        OwnTrainer(Model(1, 1), arguments, train_dataset=[{"row": row} for row in ROWS]).train()

    seen = []
    with pytest.raises(RuntimeError, match=r"with_curriculum"):
        train(make_sampler(epochs=6), epochs=6)
    assert seen == []


def test_two_processes_share_the_rows_and_the_schedule(tmp_path):
    subprocess.run([sys.executable, __file__, str(tmp_path)], check=True, cwd=tmp_path, timeout=300)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first["told"] == first["updates"] == first["counted"] == 2 * (2 + 4 + 6)
    assert count_updates(make_sampler(epochs=6), 4, 2, drop_last=True, processes=2) == first["updates"]
    for epoch, size in enumerate([24, 24, 56, 56, 88, 88]):
        rows = first["seen"][epoch] + second["seen"][epoch]
        assert sorted(rows) == sorted(make_sampler(epochs=6).subset(epoch)[:size])
    assert len(first["refusals"]) == 2 and all("use_distributed_sampler=False" in each for each in first["refusals"])
    assert first["batch_sampler"] == [size // 2 for size in RIGHT]
    stream = CurriculumStream(np.arange(1, 91), epochs=2)
    draws = [*stream.subset(0), *stream.subset(1)]
    assert (first["stream"], second["stream"]) == (draws[0::2], draws[1::2])
    assert (first["resumed_stream"], second["resumed_stream"]) == (draws[120::2], draws[121::2])


def stream_rows(saver, checkpoint=None, **flags):
    model, loader = Recorder(), DataLoader(ROWS, 5, sampler=CurriculumStream(np.arange(1, 91), epochs=2))
    make_trainer(saver, max_epochs=2, **flags).fit(model, loader, ckpt_path=checkpoint)
    return [row for rows in model.seen.values() for row in rows]


def train_in_two_processes(folder):
    ddp = {"devices": 2, "strategy": "ddp"}
    sampler = make_sampler()
    loader = DataLoader(ROWS, 4, sampler=sampler, drop_last=True)
    model, trainer = fit(sampler, loader, Recorder(decay=True), accumulate_grad_batches=2, **ddp)
    result = {"told": model.told, "updates": trainer.global_step, "seen": list(model.seen.values()), "refusals": []}
    result["counted"] = count_updates(sampler, 4, 2, drop_last=True)
    batches = BatchSampler(sampler, 5, drop_last=False)
    for loader in (DataLoader(ROWS, batch_sampler=batches), DataLoader(torch.arange(90), None, sampler=batches)):
        try:
            fit(sampler, loader, **ddp)
        except ValueError as error:
            result["refusals"].append(str(error))
    loader = DataLoader(ROWS, batch_sampler=batches)
    result["batch_sampler"] = fit(sampler, loader, use_distributed_sampler=False, **ddp)[0].sizes
    result["stream"] = stream_rows(ModelCheckpoint(folder, "mid", every_n_train_steps=12), **ddp)
    result["resumed_stream"] = stream_rows(ModelCheckpoint(folder, "end"), folder / "mid.ckpt", **ddp)
    (folder / f"{trainer.global_rank}.json").write_text(json.dumps(result))
    torch.distributed.barrier()


if __name__ == "__main__":
    train_in_two_processes(Path(sys.argv[1]))
