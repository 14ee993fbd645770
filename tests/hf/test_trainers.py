"""The rows that a model really gets under Hugging Face's Trainer, and in two processes. Row r has the token r + 2."""

import json
import os
from pathlib import Path

import datasets
import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, WeightedRandomSampler

import easyfirst
from easyfirst import CurriculumStream
from easyfirst.messages import InputError

pytestmark = pytest.mark.slow

accelerate = pytest.importorskip("accelerate")
tokenizers = pytest.importorskip("tokenizers")
transformers = pytest.importorskip("transformers")
trl = pytest.importorskip("trl")

ROWS = 24
DIFFICULTY = np.random.default_rng(0).permutation(ROWS) + 1.0
KINDS = {"plain": (transformers.Trainer, transformers.TrainingArguments), "sft": (trl.SFTTrainer, trl.SFTConfig)}


def new_trainer(folder, kind="plain", trainer_class=None, iterable=False, **settings):
    """Its `seen` lists the rows of each training batch."""
    usual_class, arguments_class = KINDS[kind]
    tokens = [[1, row + 2, 1] for row in range(ROWS)]
    rows = datasets.Dataset.from_dict({"input_ids": tokens, "labels": tokens, "unused": range(ROWS)})
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"pad": 0, "end": 1}, unk_token="pad"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="pad", eos_token="end")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=ROWS + 2, **sizes))
    usual = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2, "num_train_epochs": 2, "seed": 5}
    usual |= {"use_cpu": True, "bf16": False, "report_to": [], "disable_tqdm": True, "save_strategy": "no"}
    arguments = arguments_class(str(folder), **(usual | settings))
    trainer = (trainer_class or usual_class)(
        model,
        args=arguments,
        train_dataset=rows.to_iterable_dataset() if iterable else rows,
        processing_class=tokenizer,
    )
    trainer.seen = []

    def record(layer, inputs):
        if layer.training:
            trainer.seen.append((inputs[0][:, 1] - 2).tolist())

    model.get_input_embeddings().register_forward_pre_hook(record)
    return trainer


def train(*arguments, checkpoint=None, **settings):
    trainer = easyfirst.hf.with_curriculum(new_trainer(*arguments, **settings), DIFFICULTY)
    trainer.train(checkpoint and str(checkpoint))
    return trainer


def flat(batches):
    return [row for batch in batches for row in batch]


def wanted(epochs, seed=5, **settings):
    stream = CurriculumStream(DIFFICULTY, epochs=epochs, seed=seed, **settings)
    return flat(stream.subset(epoch).tolist() for epoch in range(stream.epochs))[: round(epochs * ROWS)]


def logged(trainer, name):
    return [figures[name] for figures in trainer.state.log_history if name in figures]


@pytest.mark.parametrize("kind", KINDS)
def test_the_model_gets_the_streams_rows_on_the_usual_schedule_and_after_a_resume(tmp_path, kind):
    usual = new_trainer(tmp_path, kind, logging_steps=1)
    usual.train()
    unbroken = train(tmp_path, kind, logging_steps=1, save_strategy="steps", save_steps=2)
    assert flat(unbroken.seen) == wanted(2) != flat(usual.seen)
    assert logged(unbroken, "learning_rate") == logged(usual, "learning_rate")
    shares = logged(unbroken, "share_on_offer")
    assert len(shares) == 12 and shares == sorted(shares) and shares[0] < 0.3 and shares[-1] == 1
    for step in 2, 6, 8:
        resumed = train(tmp_path, kind, checkpoint=tmp_path / f"checkpoint-{step}")
        assert resumed.seen == unbroken.seen[2 * step :]


@pytest.mark.parametrize(("settings", "epochs"), [({"max_steps": 3}, 0.5), ({"num_train_epochs": 1.5}, 1.5)])
def test_the_pacing_fits_a_run_that_ends_within_an_epoch(tmp_path, settings, epochs):
    assert flat(train(tmp_path, **settings).seen) == wanted(epochs)


def test_a_ready_stream_replaces_an_earlier_curriculum_and_must_fit(tmp_path):
    trainer = easyfirst.hf.with_curriculum(new_trainer(tmp_path, dataloader_num_workers=1), DIFFICULTY)
    easyfirst.hf.with_curriculum(trainer, CurriculumStream(DIFFICULTY, seed=1, epochs=2, hard_first=True)).train()
    assert flat(trainer.seen) == wanted(2, seed=1, hard_first=True)
    with pytest.raises(InputError, match="epochs=1, but the trainer will train for 2"):
        easyfirst.hf.with_curriculum(trainer, CurriculumStream(DIFFICULTY)).train()


def test_a_subset_takes_vanillas_steps_on_its_own_rows(tmp_path):
    trainers = []

    def run(stream, seed):
        trainers.append(easyfirst.hf.with_curriculum(new_trainer(tmp_path, "sft", logging_steps=1), stream))
        trainers[-1].train()
        return [1.5, 2.5]

    easyfirst.compare_runs(run, methods={"mine": range(6, 24)}, train_rows=ROWS, epochs=2, seeds=[0], controls=False)
    vanilla, mine = trainers
    assert set(flat(mine.seen)) == set(range(6, 24)) and set(logged(mine, "share_on_offer")) == {0.75}
    assert logged(mine, "learning_rate") == logged(vanilla, "learning_rate")


class OwnSampler(transformers.Trainer):
    def _get_train_sampler(self, train_dataset=None):
        return WeightedRandomSampler(DIFFICULTY, ROWS)


class OwnLoader(transformers.Trainer):
    def get_train_dataloader(self):
        return DataLoader(self.train_dataset, 2, shuffle=True, collate_fn=self.data_collator)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "sft", "packing": True, "packing_strategy": "wrapped", "max_length": 3}, "packing=False"),
        ({"kind": "sft", "shuffle_dataset": True}, "shuffle_dataset=False"),
        ({"train_sampling_strategy": "group_by_length"}, "orders the rows by length"),
        ({"ignore_data_skip": True}, "ignore_data_skip=False"),
        ({"iterable": True, "max_steps": 2}, "iterable data set"),
        ({"trainer_class": OwnSampler}, "WeightedRandomSampler"),
        ({"trainer_class": OwnLoader}, "OwnLoader.get_train_dataloader"),
    ],
)
def test_what_would_undo_the_order_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, **settings)


def test_the_difficulties_must_be_as_many_as_the_rows(tmp_path):
    with pytest.raises(InputError, match="numbers 23 rows"):
        easyfirst.hf.with_curriculum(new_trainer(tmp_path), DIFFICULTY[1:])


def test_two_processes_share_the_rows_once_and_resume_exactly(process, tmp_path):
    def launch(rank):
        place = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
        return process(__file__, env=os.environ | place | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"})

    for launched in [launch("0"), launch("1")]:
        output = launched.communicate(timeout=600)[0]
        assert launched.returncode == 0, output
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))

    def in_turn(name):
        return flat(flat(zip(first[name], second[name], strict=True)))

    for kind in KINDS:
        assert in_turn(kind) == wanted(2)
        assert in_turn(f"{kind}_resumed") == wanted(2)[32:]
    assert in_turn("accelerate") == wanted(3)
    assert in_turn("accelerate_resumed") == wanted(3)[32:]
    assert "accelerator.prepare(loader)" in first["unprepared"]
    assert in_turn("ddp") == wanted(1)
    odd = CurriculumStream(DIFFICULTY[:5]).subset(0).tolist()
    assert in_turn("odd") == [*odd, odd[-1]]
    assert first["losses"] == second["losses"] == pytest.approx(easyfirst.hf.losses(new_trainer(tmp_path)), abs=1e-5)


def in_two_processes():
    rank, result = int(os.environ["RANK"]), {}
    torch.distributed.init_process_group("gloo", Path("meeting").absolute().as_uri(), world_size=2, rank=rank)

    def new_loader(stream, batch_size):
        return DataLoader(range(stream.rows), batch_size, sampler=stream, collate_fn=list)

    result["ddp"] = list(new_loader(CurriculumStream(DIFFICULTY, seed=5), 1))
    result["odd"] = list(new_loader(CurriculumStream(DIFFICULTY[:5]), 1))

    for kind in KINDS:
        result[kind] = train(kind, kind, save_strategy="steps", save_steps=4).seen
        torch.distributed.barrier()
        result[f"{kind}_resumed"] = train(kind, kind, checkpoint=f"{kind}/checkpoint-4").seen
    result["losses"] = easyfirst.hf.losses(new_trainer("plain")).tolist()

    accelerator = accelerate.Accelerator(cpu=True)
    loader = accelerator.prepare(new_loader(CurriculumStream(DIFFICULTY, seed=5, epochs=3), 2))
    result["accelerate"] = [*loader, *loader, *loader]
    stream = CurriculumStream(DIFFICULTY, seed=5, epochs=3)
    loader = accelerator.prepare(new_loader(stream, 2))
    stream.set_epoch(1)
    result["accelerate_resumed"] = [*accelerator.skip_first_batches(loader, 2), *loader]
    with pytest.raises(RuntimeError) as refusal:
        list(new_loader(CurriculumStream(DIFFICULTY), 2))
    result["unprepared"] = str(refusal.value)

    Path(f"{rank}.json").write_text(json.dumps(result))
    torch.distributed.barrier()


if __name__ == "__main__":
    in_two_processes()
