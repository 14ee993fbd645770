"""Can a short fine-tune find the answers that belong to other questions, and does it help to drop them?

python examples/swapped_answers.py            # Downloads the model
"""

import tempfile

import numpy as np
import torch
from datasets import Dataset
from transformers import PrinterCallback
from trl import SFTConfig, SFTTrainer

import easyfirst

NAMES = ["Ann", "Bob", "Eve", "Joe", "Kim", "Max", "Sam", "Tom"]
THINGS = ["books", "cards", "coins", "cups", "eggs", "hats", "keys", "pens"]
rng = np.random.default_rng(0)


def problem():
    name, things, (had, got) = rng.choice(NAMES), rng.choice(THINGS), rng.integers(2, 10, size=2)
    return {"prompt": f"{name} has {had} {things} and gets {got}.", "completion": f" {name} has {had + got} {things}."}


train, test = [problem() for _ in range(200)], [problem() for _ in range(100)]
is_swapped = rng.permutation(len(train)) < 40
for row in np.flatnonzero(is_swapped):
    train[row]["completion"] = problem()["completion"]


def make_trainer(seed):
    arguments = SFTConfig(
        tempfile.gettempdir(),
        num_train_epochs=1,
        per_device_train_batch_size=16,
        learning_rate=2e-4,
        bf16=False,
        gradient_checkpointing=False,
        use_cpu=not torch.cuda.is_available(),
        seed=seed,
        save_strategy="no",
        disable_tqdm=True,
    )
    rows = {"train_dataset": Dataset.from_list(train), "eval_dataset": Dataset.from_list(test)}
    trainer = SFTTrainer("distilbert/distilgpt2", arguments, **rows)
    trainer.model.get_input_embeddings().requires_grad_(False)  # They are half of a small model.
    trainer.remove_callback(PrinterCallback)
    return trainer


def run(stream, seed):
    trainer = make_trainer(seed)
    easyfirst.hf.with_curriculum(trainer, stream).train()
    return easyfirst.hf.losses(trainer, trainer.eval_dataset)


scorer = make_trainer(seed=100)
scorer.train()
losses = easyfirst.hf.losses(scorer)
is_suspect = losses > np.quantile(losses, 0.8)
print(f"{is_swapped[is_suspect].sum()} of the {is_suspect.sum()} suspects are among the {is_swapped.sum()} swapped.")

methods = {"drop_suspects": ~is_suspect}
print(easyfirst.compare_runs(run, methods=methods, seeds=range(4), higher_is_better=False, margin=0.02))
