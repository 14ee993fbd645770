"""`easyfirst.hf.losses` on GSM8K's answers, beside a loop that asks the model for one row's loss at a time.

python scripts/benchmark_losses.py [DATA]    # A folder with test.jsonl.gz; by default the Hub's openai/gsm8k
"""

import sys
import tempfile
import time

import numpy as np
import torch
from datasets import load_dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, Trainer, TrainingArguments

import easyfirst

NAME = "distilbert/distilgpt2"


def tokenize(problem):
    question, answer = tokenizer([problem["question"], " " + problem["answer"]])["input_ids"]
    return {"input_ids": question + answer, "labels": [-100] * len(question) + answer}


@torch.no_grad()
def row_by_row(trainer):
    model = trainer.model.eval()
    rows = ({name: torch.tensor([values]) for name, values in row.items()} for row in trainer.train_dataset)
    return np.array([model(**row).loss.item() for row in rows])


def timed(score, trainer):
    """In CPU seconds, which other work on the machine changes less than it does the time on the clock."""
    started = time.process_time()
    return score(trainer), time.process_time() - started


def tiny(width):
    return AutoModelForCausalLM.from_config(GPT2Config(n_embd=width, n_layer=2, n_head=2))


source = sys.argv[1:2] or ["openai/gsm8k", "main"]
problems = load_dataset(*source, split="test")
tokenizer = AutoTokenizer.from_pretrained(NAME)
arguments = TrainingArguments(tempfile.gettempdir(), use_cpu=True, report_to=[], disable_tqdm=True)
models = {"2 layers of 64": (tiny(64), 300), "distilgpt2": (AutoModelForCausalLM.from_pretrained(NAME), 48)}
for name, (model, rows) in models.items():
    trainer = Trainer(model, arguments, train_dataset=[tokenize(problem) for problem in problems.take(rows)])
    ours, our_seconds = timed(easyfirst.hf.losses, trainer)
    plain, plain_seconds = timed(row_by_row, trainer)
    print(
        f"{name}, {rows} rows: easyfirst {our_seconds:.2f} s, loop {plain_seconds:.2f} s, "
        f"{plain_seconds / our_seconds:.1f}x; the largest difference is {abs(ours - plain).max():.1e}",
        flush=True,
    )
