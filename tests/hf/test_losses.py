"""`hf.losses` against a loop that asks the model for its own loss, a row at a time."""

from copy import deepcopy

import datasets
import numpy as np
import pytest
import torch

import easyfirst
from easyfirst.hf.token_losses import _cross_entropy
from easyfirst.messages import InputError

pytest.importorskip("accelerate")
tokenizers = pytest.importorskip("tokenizers")
transformers = pytest.importorskip("transformers")

SIZES = {"vocab_size": 700, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "pad_token_id": 0}
SIZES |= {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.5}
RNG = np.random.default_rng(0)
TOKENS = [RNG.integers(3, 700, length).tolist() for length in RNG.integers(4, 20, 21)]
ANSWERS = [[-100, -100, *tokens[2:]] for tokens in TOKENS]
CLASSES = [tokens[0] % 3 for tokens in TOKENS]
DEBERTA = {"num_labels": 3, "pooler_hidden_size": 16}
XLNET = {"d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 16}
CONVBERT = {"num_labels": 3, "num_hidden_layers": 2}
BART = {"decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 16}

# For each: the kind of model, its task, its own settings, the labels, and whether it is batched.
CASES = {
    "gpt2": ("gpt2", "CausalLM", {}, ANSWERS, True),
    "head_with_a_bias": ("phi", "CausalLM", {}, ANSWERS, True),
    "scaled_logits": ("granite", "CausalLM", {"logits_scaling": 4.0}, ANSWERS, True),
    "classes": ("bert", "SequenceClassification", {"num_labels": 3}, RNG.integers(3, size=21).tolist(), True),
    "last_token": ("gpt2", "SequenceClassification", {}, RNG.integers(2, size=21).tolist(), True),
    "regression": ("bert", "SequenceClassification", {"num_labels": 1}, RNG.random(21).tolist(), True),
    "multilabel": ("bert", "SequenceClassification", {"num_labels": 3}, RNG.random((21, 3)).round().tolist(), True),
    "tags": ("bert", "TokenClassification", {}, [[token % 2 for token in tokens] for tokens in TOKENS], False),
    "float_classes": ("deberta-v2", "SequenceClassification", DEBERTA, list(map(float, CLASSES)), True),
    "reads_the_last_position": ("xlnet", "SequenceClassification", XLNET | {"num_labels": 3}, CLASSES, False),
    "convolves_its_padding": ("convbert", "SequenceClassification", CONVBERT, CLASSES, False),
    "decoder_without_a_shift": ("bart", "CausalLM", BART, ANSWERS, False),
    "permuted_without_a_shift": ("xlnet", "CausalLM", XLNET, ANSWERS, False),
    "sees_later_tokens": ("bert", "CausalLM", {}, ANSWERS, False),
}


def new_trainer(folder, case):
    kind, task, settings, labels, _ = CASES[case]
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SIZES | settings)
    model = getattr(transformers, f"AutoModelFor{task}").from_config(config)
    for name, parameter in model.named_parameters():
        if name == "lm_head.bias":
            torch.nn.init.normal_(parameter)
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"pad": 0}, unk_token="pad"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="pad", padding_side="left")
    rows = datasets.Dataset.from_dict({"input_ids": TOKENS, "labels": labels, "note": ["unused"] * len(TOKENS)})
    arguments = transformers.TrainingArguments(folder, use_cpu=True, report_to=[], disable_tqdm=True)
    return transformers.Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)


@torch.no_grad()
def row_by_row(model, labels):
    model.eval()
    pairs = zip(TOKENS, labels, strict=True)
    return [model(torch.tensor([tokens]), labels=torch.tensor([label])).loss.item() for tokens, label in pairs]


@pytest.mark.parametrize("case", CASES)
def test_losses_equal_a_loop(tmp_path, monkeypatch, case):
    monkeypatch.setattr("easyfirst.hf.row_losses.WINDOW", 16)
    monkeypatch.setattr("easyfirst.hf.token_losses.LOGITS_ON_A_CPU", 1)
    trainer, shapes = new_trainer(tmp_path, case), []
    *_, labels, is_batched = CASES[case]
    trainer.model.train()
    with trainer.model.get_input_embeddings().register_forward_pre_hook(lambda _, given: shapes.append(given[0].shape)):
        found = easyfirst.hf.losses(trainer)
    assert trainer.model.training
    assert found == pytest.approx(row_by_row(trainer.model, labels), abs=1e-4) and found.std() > 0.01
    lengths = sorted(map(len, TOKENS[:16]))
    assert ({(8, lengths[15]), (8, lengths[7])} <= set(shapes)) == is_batched


@pytest.mark.parametrize("padding_free", [False, True])
def test_an_sft_trainers_own_masks_count(tmp_path, padding_free):
    trl = pytest.importorskip("trl")
    sizes = SIZES | {"eos_token_id": 1}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes))
    expected = row_by_row(model, ANSWERS)
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"pad": 0, "end": 1}, unk_token="pad"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="pad", eos_token="end")
    masks = [[int(label != -100) for label in labels] for labels in ANSWERS]
    rows = datasets.Dataset.from_dict({"input_ids": TOKENS, "completion_mask": masks})
    settings = {"completion_only_loss": True, "padding_free": padding_free, "max_length": None}
    arguments = trl.SFTConfig(str(tmp_path), use_cpu=True, bf16=False, report_to=[], **settings)
    trainer = trl.SFTTrainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
    assert easyfirst.hf.losses(trainer) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("case", ["classes", "convolves_its_padding"])
def test_a_classifiers_unlabelled_row_has_no_loss(tmp_path, case):
    trainer = new_trainer(tmp_path, case)
    rows = [{"input_ids": tokens, "labels": label} for tokens, label in zip(TOKENS, [-100, *CLASSES[1:]], strict=True)]
    expected = [np.nan, *row_by_row(trainer.model, CLASSES)[1:]]
    assert easyfirst.hf.losses(trainer, rows) == pytest.approx(expected, abs=1e-4, nan_ok=True)


def test_padding_is_checked_where_it_first_appears(tmp_path, monkeypatch):
    monkeypatch.setattr("easyfirst.hf.row_losses.WINDOW", 8)
    trainer = new_trainer(tmp_path, "convolves_its_padding")
    rows = list(trainer.train_dataset)
    found = easyfirst.hf.losses(trainer, rows[:1] * 8 + rows)
    assert found[8:] == pytest.approx(row_by_row(trainer.model, CLASSES), abs=1e-4)


def test_other_rows_may_be_scored_and_need_labels(tmp_path):
    trainer = new_trainer(tmp_path, "gpt2")
    rows = [{"input_ids": TOKENS[3], "labels": ANSWERS[3]}, {"input_ids": [5, 6], "labels": [-100, -100]}]
    expected = [row_by_row(trainer.model, ANSWERS)[3], np.nan]
    assert easyfirst.hf.losses(trainer, rows) == pytest.approx(expected, abs=1e-4, nan_ok=True)
    assert np.isnan(easyfirst.hf.losses(trainer, rows[1:])).all()
    with pytest.raises(InputError, match="have labels"):
        easyfirst.hf.losses(trainer, [{"input_ids": [5, 6]}])


def test_a_huge_loss_does_not_overflow(tmp_path):
    trainer = new_trainer(tmp_path, "gpt2")
    trainer.model.lm_head.weight.data *= 30
    expected = row_by_row(trainer.model, ANSWERS)
    assert easyfirst.hf.losses(trainer) == pytest.approx(expected, rel=1e-5) and min(expected) > 88


def test_in_bfloat16_an_easy_rows_loss_is_that_of_the_models_own_logits():
    torch.manual_seed(0)
    head = torch.nn.Linear(32, 600).bfloat16()
    head.bias.data.fill_(-60)  # As in GPT-2, whose logits are far from 0 and so are rounded coarsely
    targets = torch.arange(0, 600, 12)
    with torch.no_grad():
        hidden = head.weight[targets] * torch.linspace(30, 70, 50).bfloat16()[:, None]
        expected = torch.nn.functional.cross_entropy(head(hidden).double(), targets, reduction="none")
        found = _cross_entropy(head, hidden, targets)
    assert found.numpy() == pytest.approx(expected.numpy(), rel=1e-3) and expected.min() < 1e-4


def preference_parts(folder, config, bf16=False, **settings):
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"pad": 0, "end": 1, "a": 2, "b": 3, "c": 4}, "pad"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="pad", eos_token="end")
    rows = {"prompt": ["a ", "b c ", "c "], "chosen": ["b ", "a a ", "c b "], "rejected": ["c a ", "b ", "a "]}
    arguments = config(str(folder), use_cpu=True, bf16=bf16, report_to=[], disable_tqdm=True, **settings)
    return {"args": arguments, "train_dataset": datasets.Dataset.from_dict(rows), "processing_class": tokenizer}


def new_llama(kind="CausalLM", **settings):
    config = transformers.LlamaConfig(**SIZES, eos_token_id=1, **settings)
    return getattr(transformers, f"LlamaFor{kind}")(config).eval()


@torch.no_grad()
def test_dpo_gives_each_pairs_loss(tmp_path):
    trl = pytest.importorskip("trl")
    model, reference = new_llama(), new_llama()
    trainer = trl.DPOTrainer(model, reference, **preference_parts(tmp_path, trl.DPOConfig))

    def log_ratio(prompt, answer):
        tokens = torch.tensor([prompt + answer])
        ours, theirs = (each(tokens).logits[0].log_softmax(dim=1) for each in (model, reference))
        return (ours - theirs)[range(len(prompt) - 1, tokens.shape[1] - 1), answer].sum().item()

    margins = [
        log_ratio(row["prompt_ids"], row["chosen_ids"]) - log_ratio(row["prompt_ids"], row["rejected_ids"])
        for row in trainer.train_dataset
    ]
    expected = np.logaddexp(0, -trainer.args.beta * np.array(margins))
    assert easyfirst.hf.losses(trainer) == pytest.approx(expected, abs=1e-4) and expected.std() > 0.01
    assert not trainer._metrics["eval"]


@pytest.mark.parametrize("precompute", [False, True])
def test_in_mixed_precision_dpo_starts_at_log_2(tmp_path, precompute):
    trl = pytest.importorskip("trl")
    model = new_llama()
    settings = {"precompute_ref_log_probs": precompute, "precompute_ref_batch_size": 1}
    trainer = trl.DPOTrainer(model, deepcopy(model), **preference_parts(tmp_path, trl.DPOConfig, bf16=True, **settings))
    assert easyfirst.hf.losses(trainer) == pytest.approx(np.log(2), abs=1e-6)


@torch.no_grad()
def test_a_reward_model_gives_each_pairs_loss(tmp_path):
    trl = pytest.importorskip("trl")
    model = new_llama("SequenceClassification", num_labels=1)
    trainer = trl.RewardTrainer(model, **preference_parts(tmp_path, trl.RewardConfig))
    found = easyfirst.hf.losses(trainer)
    chosen, rejected = (
        np.array([model(torch.tensor([row[side]])).logits.item() for row in trainer.train_dataset])
        for side in ("chosen_ids", "rejected_ids")
    )
    assert found == pytest.approx(np.logaddexp(0, rejected - chosen), abs=1e-4) and found.std() > 0.01


def test_a_trainer_that_generates_its_answers_is_refused_by_name(tmp_path):
    trl = pytest.importorskip("trl")
    trainer = trl.GRPOTrainer(new_llama(), lambda **_: [0.0], **preference_parts(tmp_path, trl.GRPOConfig))
    with pytest.raises(InputError, match="under GRPOTrainer"):
        easyfirst.hf.losses(trainer)
