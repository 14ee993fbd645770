"""Rows of any structure, a LightningModule with its own steps, and a DataModule."""

from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pytorch_lightning import LightningDataModule, LightningModule, Trainer
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss
from torch.nn.utils.rnn import pad_sequence
from torch.optim.lr_scheduler import OneCycleLR, ReduceLROnPlateau
from torch.utils.data import DataLoader, WeightedRandomSampler

import easyfirst
from easyfirst.curriculum.cleaning import Cleaned
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.data.collated import find_label, with_label
from easyfirst.messages import InputError
from easyfirst.training.calling import forward_arguments, logits_in

ONE_RUN = {"methods": ["vanilla"], "seeds": [0], "epochs": 2, "batch_size": 16, "workers": 0}


def make_rows(count, seed):
    """Class 0 has the words from 1 to 9, class 1 those from 10 to 18, and class 2 the rest."""
    rng = np.random.default_rng(seed)
    words = [(1 + 9 * (row % 3) + rng.integers(9, size=rng.integers(5, 12))).tolist() for row in range(count)]
    return [{"id": f"{seed}-{row}", "words": own, "label": row % 3} for row, own in enumerate(words)]


TRAIN, VALIDATION, TEST = make_rows(60, 0), make_rows(18, 1), make_rows(30, 2)


def pad(rows):
    words = pad_sequence([torch.tensor(row["words"]) for row in rows], batch_first=True)
    return {"id": [row["id"] for row in rows], "words": words, "labels": torch.tensor([row["label"] for row in rows])}


class Bag(nn.Module):
    def __init__(self, outputs=3):
        super().__init__()
        self.bag = nn.EmbeddingBag(28, outputs, padding_idx=0)

    def forward(self, words):
        return self.bag(words)


class Own(Bag, LightningModule):
    def __init__(self, outputs=3, lr=0.5):
        super().__init__(outputs)
        self.save_hyperparameters()

    def training_step(self, batch):
        loss = cross_entropy(self(batch["words"]), batch["labels"], label_smoothing=0.1)
        self.log("loss", loss, batch_size=len(batch["id"]))
        return loss

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), self.hparams.lr)


class OneCycle(Own):
    def on_after_batch_transfer(self, batch, _):
        return batch | {"words": batch["words"][:, 1:]} if self.trainer.training else batch

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), 1, momentum=0.9)
        scheduler = OneCycleLR(optimizer, 2.0, total_steps=self.trainer.estimated_stepping_batches)
        return [optimizer], [{"scheduler": scheduler, "interval": "step"}]


class Plateau(Own):
    def validation_step(self, batch):
        """It takes one of our own names, for a figure that only gets worse."""
        self.log("validation_loss", float(self.current_epoch), batch_size=len(batch["id"]))

    def configure_optimizers(self):
        optimizer = super().configure_optimizers()
        scheduler = ReduceLROnPlateau(optimizer, patience=0)
        return {"optimizer": optimizer, "lr_scheduler": scheduler, "monitor": "validation_loss"}


class ByHand(Own):
    def __init__(self):
        super().__init__()
        self.automatic_optimization = False

    def training_step(self, batch):
        for optimizer in self.optimizers():
            optimizer.zero_grad()
            self.manual_backward(super().training_step(batch))
            optimizer.step()

    def configure_optimizers(self):
        return [torch.optim.SGD(self.parameters(), rate) for rate in (0.5, 2.0)]


def kept(kind):
    """A `make_model`, and the list of the models that it has trained. Each notes its batches."""
    trained = []

    class Kept(kind):
        def on_train_start(self):
            trained.append(self)
            self.batches = []

        def on_train_batch_start(self, batch, _):
            self.batches.append(batch)

    return Kept, trained


def compare(make_model=Own, train=TRAIN, test=TEST, **settings):
    usual = ONE_RUN | {"collate_fn": pad, "validation": VALIDATION}
    return easyfirst.compare(make_model, train, test, **usual | settings)


def value(result, method="vanilla"):
    return result.table.set_index("method").loc[method, "value"]


@pytest.mark.parametrize("kind", [OneCycle, Plateau, ByHand])
def test_a_lightning_module_gets_the_weights_that_a_plain_trainer_gives_it(kind):
    make_model, trained = kept(kind)
    result = compare(make_model, epochs=4, seeds=[5])

    torch.manual_seed(5)
    plain = kind()
    loader = DataLoader(TRAIN, 16, sampler=EpochSampler(len(TRAIN), 5, epochs=4), collate_fn=pad)
    validation = DataLoader(VALIDATION, 16, collate_fn=pad) if kind is Plateau else None
    Trainer(max_epochs=4, accelerator="cpu", barebones=kind is not Plateau, **QUIET).fit(plain, loader, validation)

    assert torch.equal(trained[-1].bag.weight, plain.bag.weight)
    assert result.table["updates"].tolist() == [16]


QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "enable_model_summary": False}


def test_a_stored_run_is_reused_until_the_collate_function_changes_and_its_model_loads(tmp_path):
    limit = {"words": 12}

    def truncating(rows):
        return pad([row | {"words": row["words"][: limit["words"]]} for row in rows])

    def runs():
        result = compare(Own, collate_fn=truncating, store=tmp_path)
        return len(list((tmp_path / "runs").iterdir())), value(result)

    count, score = runs()
    assert runs() == (count, score)
    loaded = easyfirst.load(tmp_path, make_model=Own)
    batch = pad(TEST)
    assert 100 * (loaded.model(batch["words"]).argmax(1) == batch["labels"]).double().mean() == pytest.approx(score)
    with pytest.raises(InputError, match=r"Call its \.model"):
        loaded.predict(TEST)
    limit["words"] = 6
    assert runs()[0] == 2 * count


def test_a_plain_module_trains_on_collated_rows_as_it_does_on_padded_arrays():
    def arrays(rows):
        return np.array([row["words"] + [0] * (12 - len(row["words"])) for row in rows]), [row["label"] for row in rows]

    def pad_pairs(rows):
        words, names = zip(*rows, strict=True)
        return pad_sequence([torch.tensor(each) for each in words], batch_first=True), names

    def pairs(rows):
        return [(row["words"], "abc"[row["label"]]) for row in rows]

    models = []

    def make_model():
        models.append(Bag())
        return models[-1]

    compare(make_model, arrays(TRAIN), arrays(TEST), validation=arrays(VALIDATION), collate_fn=None, lr=0.1)
    expected = models[-1].bag.weight
    compare(make_model, pairs(TRAIN), pairs(TEST), validation=pairs(VALIDATION), collate_fn=pad_pairs, lr=0.1)
    assert torch.allclose(models[-1].bag.weight, expected, atol=1e-6)


def test_own_steps_learn_a_regression_in_its_own_units_from_arrays():
    class Line(LightningModule):
        def __init__(self):
            super().__init__()
            self.line = nn.Linear(1, 1)

        def forward(self, x):
            return self.line(x)[:, 0]

        def training_step(self, batch):
            return mse_loss(self(batch[0]), batch[1])

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.3)

    x = np.random.default_rng(0).normal(size=(120, 1))
    y = 100 + 20 * x[:, 0]
    result = compare(Line, (x[:90], y[:90]), (x[90:], y[90:]), collate_fn=None, validation=0.1, epochs=4)
    assert value(result) < 0.01


def test_a_relabelling_reaches_the_batch_and_the_schedule_fits_a_pruned_run():
    def shifted(labels):
        return Cleaned(np.arange(40), labels=(labels + 1) % 3)

    make_model, trained = kept(OneCycle)
    compare(make_model, methods={"shifted": {"clean": shifted}}, controls=False)
    (model,) = [each for each in trained if len(each.batches[2]["id"]) == 8]
    for batch in model.batches:
        assert batch["labels"].tolist() == [(int(name[2:]) + 1) % 3 for name in batch["id"]]
    assert len(model.batches) == model.lr_schedulers().total_steps == 8
    assert [row["label"] for row in TRAIN[:3]] == [0, 1, 2]


@pytest.mark.slow
def test_the_pilot_and_a_curriculum_work_under_own_steps():
    make_model, trained = kept(Plateau)
    result = compare(make_model, methods=["data_map_gcl_linear"], epochs="auto", controls=False)
    assert value(result) == value(result, "data_map_gcl_linear") == 100
    assert trained[0].current_epoch > 5  # By the module's own validation_loss, the pilot would have stopped there.


def test_scorers_and_an_audit_find_the_wrong_labels():
    rows = make_rows(120, 0)
    rows[7]["label"], rows[50]["label"] = 0, 1
    settings = {"collate_fn": pad, "epochs": 3, "batch_size": 16}
    difficulty = easyfirst.score(Plateau, rows, "aum", workers=0, **settings)
    assert set(difficulty.argsort()[-2:]) == {7, 50}
    table = easyfirst.audit(rows, make_model=Own, **settings).table
    assert table.loc[table["flagged"], "suggested_label"].tolist() in ([1, 2], [2, 1])
    assert set(table.loc[table["flagged"], "index"]) == {7, 50}


def test_a_copy_of_a_training_row_is_not_scored_whatever_its_id(tmp_path):
    from datasets import Dataset

    copies = [row | {"id": "copy"} for row in TRAIN[:5]]
    compare(train=Dataset.from_list(TRAIN), test=TEST + copies, store=tmp_path)
    assert len(easyfirst.load(tmp_path, make_model=Own).record.scores) == len(TEST)


def test_random_collation_follows_the_seed():
    def noisy(rows):
        return pad(rows) | {"noise": np.random.random()}

    make_model, trained = kept(Own)
    compare(make_model, collate_fn=noisy, seeds=[0, 1])
    compare(make_model, collate_fn=noisy, seeds=[1])
    first, second, again = ([batch["noise"] for batch in model.batches] for model in trained)
    assert second == again
    assert len({*first, *second}) == 16


class Peeking(Own):
    def predict_step(self, batch):
        return 9 * nn.functional.one_hot(batch["labels"], 3).float()


class PeekingLater(Peeking):
    def predict_step(self, batch):
        return super().predict_step(batch) if self.global_step else self(batch["words"])


def test_a_rows_label_cannot_reach_its_outputs():
    assert value(compare(PeekingLater)) < 60


class Answering(Own):
    def predict_step(self, batch, batch_idx):
        return self(batch["words"]).argmax(1)


def sorting(rows):
    return pad(sorted(rows, key=lambda row: len(row["words"])))


def dropping(rows):
    """The row that it drops is none of the first."""
    return pad([row for row in rows if row["id"] != "2-20"] or rows)


def soften(labels):
    return Cleaned(np.arange(len(labels)), soft_labels=np.eye(3)[labels])


# As the package `lightning` has it
Foreign = type("Foreign", (type("LightningModule", (Bag,), {}),), {"training_step": Own.training_step})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lr": 0.1}, "lr= does nothing"),
        ({"rates": [0.1]}, "rates= does nothing"),
        ({"methods": {"mine": {"loss": cross_entropy}}}, "loss= does nothing"),
        ({"methods": ["vanilla_decay"]}, "schedule= does nothing"),
        ({"methods": ["infobatch"]}, "computes its own loss"),
        ({"methods": {"soft": {"clean": soften}}}, "Softened labels cannot reach"),
        ({"methods": {"mine": {"ranking": lambda features: features[:, 0]}}}, "as one array"),
        ({"methods": {"plain": {"make_model": Bag}}}, "or none is"),
        ({"make_model": Bag, "augment": torch.relu}, "in their Dataset"),
        ({"make_model": Plateau, "validation": 0}, "validation_step would be skipped"),
        ({"make_model": Peeking}, "change with its label"),
        ({"make_model": Answering}, "must return the logits"),
        ({"make_model": Foreign}, "import pytorch_lightning as L"),
        ({"collate_fn": sorting}, "must not sort"),
        ({"collate_fn": dropping}, "must not sort, drop"),
        ({"collate_fn": None}, "Give a collate_fn="),
        ({"train": [row | {"y": 0} for row in TRAIN]}, "label_key="),
        ({"label_key": "words"}, "differ in shape"),
        ({"test": None, "folds": 1}, "no test rows"),
    ],
)
def test_what_would_be_skipped_or_misread_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        compare(**settings)


class Splits(LightningDataModule):
    def __init__(self, **training):
        super().__init__()
        self.training = {"batch_size": 16, "collate_fn": lambda rows: pad(rows)} | training

    def setup(self, stage):
        self.rows = TRAIN, VALIDATION, TEST

    def train_dataloader(self):
        return DataLoader(self.rows[0], **self.training)

    def val_dataloader(self):
        return DataLoader(self.rows[1], 64, collate_fn=lambda rows: pad(rows))

    def test_dataloader(self):
        return DataLoader(self.rows[2], 64, collate_fn=lambda rows: pad(rows))


def test_a_datamodule_gives_the_splits_the_collate_function_and_the_batch_size():
    make_model, trained = kept(Own)
    expected = value(compare(make_model))
    result = easyfirst.compare(make_model, Splits(shuffle=True), methods=["vanilla"], seeds=[0], epochs=2)
    assert value(result) == expected
    assert torch.equal(trained[0].bag.weight, trained[1].bag.weight)


@pytest.mark.parametrize(
    ("training", "settings", "message"),
    [
        ({"sampler": WeightedRandomSampler([1] * 60, 60)}, {}, "the sampler WeightedRandomSampler"),
        ({"drop_last": True}, {}, "drop_last"),
        ({"collate_fn": sorting}, {}, "another collate_fn"),
        ({}, {"batch_size": 8}, "already give batch_size="),
        ({}, {"validation": 0.2}, "already give validation="),
    ],
)
def test_what_a_datamodule_says_is_not_skipped(training, settings, message):
    with pytest.raises(InputError, match=message):
        easyfirst.compare(Own, Splits(**training), **settings)


@dataclass(frozen=True)
class Frozen:
    text: str
    stars: int


Pair = namedtuple("Pair", ["stars", "text"])


@pytest.mark.parametrize(
    ("row", "label_key", "expected"),
    [
        (("a", 1), None, ("a", 9)),
        (Pair(1, "a"), 0, Pair(9, "a")),
        (["a", 1, "b"], -2, ["a", 9, "b"]),
        ({"label": 0, "stars": 1}, "stars", {"label": 0, "stars": 9}),
        (Frozen("a", 1), "stars", Frozen("a", 9)),
    ],
)
def test_a_label_is_replaced_in_a_copy_of_any_row(row, label_key, expected):
    changed = with_label(row, find_label(row, label_key), 9)
    assert (changed, type(changed)) == (expected, type(row))
    assert row != expected


@pytest.mark.parametrize(
    ("forward", "batch", "expected"),
    [
        (lambda x: 0, {"image": 1, "y": 0}, ([1], {})),
        (lambda batch: 0, {"image": 1, "y": 0}, ([{"image": 1, "y": 0}], {})),
        (lambda **inputs: 0, {"a": 1, "b": 2, "y": 0}, ([], {"a": 1, "b": 2})),
        (lambda a, y: 0, {"a": 1, "b": 2, "y": 0}, ([], {"a": 1, "y": 0})),
        (lambda x, labels=None: 0, (1, 0, 2), ([1], {})),
        (lambda a, b: 0, ({"b": 2, "a": 1}, 0), ([], {"a": 1, "b": 2})),
    ],
)
def test_forward_gets_what_its_parameters_ask_for(forward, batch, expected):
    assert forward_arguments(forward, batch, ["y", 1]) == expected


def test_an_entry_that_forward_may_know_by_another_name_is_not_left_out():
    batch = {"words": torch.ones(1), "attention_mask": torch.ones(1)}
    with pytest.raises(InputError, match=r"'attention_mask'.*'mask'"):
        forward_arguments(lambda words, mask=None: 0, batch, [])


def test_logits_may_come_in_a_dict_or_an_object():
    logits = torch.ones(2, 3)
    assert logits_in({"loss": 0, "logits": logits}) is logits_in(SimpleNamespace(logits=logits)) is logits


class OneLogit(Own):
    def training_step(self, batch):
        return nn.functional.binary_cross_entropy_with_logits(self(batch["words"])[:, 0], batch["labels"].float())


class Chances(OneLogit):
    def predict_step(self, batch):
        return self(batch["words"]).sigmoid()


def test_one_logit_is_read_as_two_classes_and_its_sigmoid_is_refused():
    train, test = ([row for row in make_rows(150, seed) if row["label"] < 2] for seed in (0, 2))
    table = easyfirst.compare(lambda: OneLogit(1), train, test, collate_fn=pad, **ONE_RUN | {"batch_size": 32}).table
    assert table["accuracy"][0] == 100
    with pytest.raises(InputError, match="seem to be probabilities"):
        easyfirst.compare(lambda: Chances(1), train, test, collate_fn=pad, **ONE_RUN | {"batch_size": 32})


def test_a_schedule_that_asks_the_datamodule_fits_a_curriculum():
    planned = []

    class Asking(Own):
        def configure_optimizers(self):
            data = self.trainer.datamodule
            planned.append((data.words, self.trainer.max_epochs * len(data.train_dataloader())))
            return super().configure_optimizers()

    data = LightningDataModule()
    data.words = 28
    data.train_dataloader = lambda: DataLoader(TRAIN, 4, collate_fn=pad)
    data.test_dataloader = lambda: DataLoader(TEST, 4, collate_fn=pad)
    settings = {"methods": ["random_gcl"], "controls": False, "seeds": [0], "epochs": 6, "workers": 0}
    updates = sorted(easyfirst.compare(Asking, data, **settings).table["updates"])
    (words, short), (_, full) = sorted(planned)
    assert words == 28 and full == updates[1] and updates[0] <= short < updates[0] + 6
