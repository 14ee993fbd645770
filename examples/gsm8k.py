"""Does a language model learn more from one epoch of GSM8K if the problems with the fewest steps come first?

python examples/gsm8k.py                      # Downloads the model and the data
python examples/gsm8k.py --data folder        # A folder with train.jsonl.gz and test.jsonl.gz
"""

import argparse
import tempfile

import torch
from datasets import load_dataset
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    PrinterCallback,
    Trainer,
    TrainingArguments,
)

import easyfirst

parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("--data", default="openai/gsm8k")
parser.add_argument("--model", default="distilbert/distilgpt2")
parser.add_argument("--train-rows", type=int, default=96)
parser.add_argument("--test-rows", type=int, default=64)
parser.add_argument("--seeds", type=int, default=4)
parser.add_argument("--store", default="store", help="keeps the runs, so that a study that was cut short goes on")
parser.add_argument("--report", default="gsm8k_report")
options = parser.parse_args()

tokenizer = AutoTokenizer.from_pretrained(options.model)
tokenizer.pad_token = tokenizer.eos_token


def tokenize(problem):
    """Only the answer's tokens have a loss."""
    question = tokenizer(f"Question: {problem['question']}\nAnswer:")["input_ids"]
    answer = tokenizer(f" {problem['answer']}{tokenizer.eos_token}", add_special_tokens=False)["input_ids"]
    return {"input_ids": question + answer, "labels": [-100] * len(question) + answer}


problems = load_dataset(options.data, "main" if options.data == "openai/gsm8k" else None).shuffle(seed=0)
train = [tokenize(problem) for problem in problems["train"].take(options.train_rows)]
test = [tokenize(problem) for problem in problems["test"].take(options.test_rows)]
steps = [problem["answer"].count("\n") for problem in problems["train"].take(options.train_rows)]


def run(stream, seed):
    """Fine-tune for one epoch in the stream's order, and return each held-out answer's loss."""
    model = AutoModelForCausalLM.from_pretrained(options.model)
    model.get_input_embeddings().requires_grad_(False)  # They are half of a small model.
    arguments = TrainingArguments(
        tempfile.gettempdir(),
        num_train_epochs=1,
        per_device_train_batch_size=4,
        learning_rate=3e-4,
        warmup_steps=4,
        bf16=True,
        use_cpu=not torch.cuda.is_available(),
        seed=seed,
        save_strategy="no",
        disable_tqdm=True,
        report_to=[],
    )
    trainer = Trainer(model, arguments, train_dataset=train, data_collator=DataCollatorForSeq2Seq(tokenizer))
    trainer.remove_callback(PrinterCallback)
    easyfirst.hf.with_curriculum(trainer, stream).train()
    return easyfirst.hf.losses(trainer, test)


# In a single epoch every method sees each row once, so vanilla is the shuffled order.
result = easyfirst.compare_runs(
    run,
    difficulty=steps,
    controls=["hard_first"],
    seeds=range(options.seeds),
    higher_is_better=False,
    margin=0.02,  # In nats a token: 2% of the perplexity
    store=options.store,
    name="gsm8k",
)
print(result)
print(result.save(options.report))
