"""Each row's loss under a Hugging Face Trainer's model."""

from collections.abc import Callable, Iterator, Mapping, Sized
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import IterableDataset
from tqdm.auto import tqdm

from easyfirst.checks import whole_number
from easyfirst.curriculum.modes import evaluating
from easyfirst.curriculum.processes import process_rank, share_out
from easyfirst.hf.token_losses import MASKED, causal_losses, is_causal, logits_and_head
from easyfirst.messages import InputError, say

Batch = dict[str, Any]
Measure = Callable[[Batch], Tensor]  # Gives a loss for each row of a batch

WINDOW = 1024  # So many rows are read at a time, and sorted by length.
CHECKED = 4  # So many of them are checked against the model's own loss.
PREFERENCE_TRAINERS = {"DPOTrainer", "RewardTrainer"}  # Those of TRL's whose loss belongs to one pair of answers


def losses(trainer: Any, dataset: Any = None, *, batch_size: int | None = None) -> np.ndarray:
    """Each row's loss under the trainer's model as it stands, in the data set's order.

    For a causal language model it is the mean over the row's unmasked tokens. For a classifier it is the
    cross-entropy, or the squared error. Any other model gives its own loss, a row at a time, and so does one whose
    batches fail to match that loss. A row whose labels are all -100 gets NaN.
    TRL's `DPOTrainer` and `RewardTrainer` give their own loss for each pair.

    Args:
        trainer: A `transformers.Trainer`, or any subclass. Every one of its processes must make this call.
        dataset: By default `trainer.train_dataset`. Any other must be prepared alike, as `trainer.eval_dataset` is.
        batch_size: By default, the trainer's `per_device_eval_batch_size`.

    Example:
        >>> import tempfile
        >>> from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments
        >>> model = GPT2LMHeadModel(GPT2Config(vocab_size=20, n_embd=8, n_layer=1, n_head=1))
        >>> rows = [{"input_ids": tokens, "labels": tokens} for tokens in ([1, 2, 3], [4, 5])]
        >>> arguments = TrainingArguments(tempfile.gettempdir(), use_cpu=True, report_to=[], disable_tqdm=True)
        >>> losses(Trainer(model, arguments, train_dataset=rows)).round().tolist()  # Untrained, it is near log 20.
        [3.0, 3.0]
    """
    dataset = trainer.train_dataset if dataset is None else dataset
    rows = np.arange(count_rows(dataset))
    size = whole_number(trainer.args.per_device_eval_batch_size if batch_size is None else batch_size, "batch_size")
    if trainer.is_fsdp_enabled or trainer.is_deepspeed_enabled or getattr(trainer.model, "tp_size", None):
        raise InputError("losses needs the whole model in each process. Score with a Trainer that does not split it.")
    with torch.no_grad(), evaluating(trainer.model):
        if _learns_preferences(trainer):
            return _preference_losses(trainer, dataset)
        return np.concatenate(share_out(partial(_losses_of, trainer, dataset, size), rows))


def count_rows(dataset: Any) -> int:
    """Refuses a data set whose rows cannot be picked by number."""
    if isinstance(dataset, Mapping):
        raise InputError(f"Give one data set, and not a dict of them. This one has {', '.join(map(str, dataset))}.")
    if dataset is not None and (isinstance(dataset, IterableDataset) or not isinstance(dataset, Sized)):
        raise InputError(
            "The rows of an iterable data set cannot be picked by number. Load it without streaming=True, or use "
            "datasets.Dataset.from_generator."
        )
    if dataset is None or len(dataset) == 0:
        raise InputError("There are no rows. Give the trainer a train_dataset.")
    return len(dataset)


def _learns_preferences(trainer: Any) -> bool:
    """Refuses those of TRL's trainers whose loss needs more than a row, such as answers that they generate."""
    kinds = {kind.__name__ for kind in type(trainer).__mro__ if kind.__module__.startswith("trl.")}
    if kinds and kinds.isdisjoint({"SFTTrainer", *PREFERENCE_TRAINERS}):
        raise InputError(
            f"losses cannot tell a single row's loss under {type(trainer).__name__}. Of TRL's trainers, it takes "
            "SFTTrainer, DPOTrainer and RewardTrainer. Score the rows with one of those, or by their rewards."
        )
    return not kinds.isdisjoint(PREFERENCE_TRAINERS)


def _preference_losses(trainer: Any, dataset: Any) -> np.ndarray:
    """Every process scores every row, since the trainer's loss waits for the figures of all the processes."""
    collate = trainer._get_collator_with_removed_columns(trainer.data_collator)
    is_quiet = trainer.args.disable_tqdm or process_rank() > 0
    # DPO's reference is in mixed precision from the start, but its policy only once it trains. Both must round alike.
    precision = trainer.accelerator.autocast() if hasattr(trainer, "ref_model") else nullcontext()
    logged, trainer._metrics = trainer._metrics, deepcopy(trainer._metrics)  # These rows stay out of its next log.
    try:
        rows = tqdm(range(len(dataset)), desc="Losses", unit="row", leave=False, disable=is_quiet)
        batches = (trainer._prepare_inputs(collate([dataset[row]])) for row in rows)
        with precision:
            return np.array([trainer.compute_loss(trainer.model, batch).item() for batch in batches])
    finally:
        trainer._metrics = logged


def _losses_of(trainer: Any, dataset: Any, batch_size: int, rows: np.ndarray) -> np.ndarray:
    # Each row is collated alone and padded here, on the right. Padding on the left would move its tokens' positions.
    collate = trainer._get_collator_with_removed_columns(trainer.data_collator)
    measure = _choose_measure(trainer.model, trainer._prepare_inputs(dict(collate([dataset[0]]))))
    causal = is_causal(trainer.model)
    result = np.full(len(rows), np.nan)
    is_quiet = trainer.args.disable_tqdm or process_rank() > 0
    with tqdm(desc="Losses", total=len(rows), unit="row", leave=False, disable=is_quiet) as progress:
        for first in range(0, len(rows), WINDOW):
            collated = [dict(collate([row])) for row in _read(dataset, rows[first : first + WINDOW].tolist())]
            window = {place: row for place, row in enumerate(collated, first) if not _is_masked(row)}
            progress.update(len(collated) - len(window))
            if measure and window and not _gives_own_losses(trainer, measure, _most_padded(window, batch_size, causal)):
                say("A batch does not give this model's own losses, so the rows are scored one at a time.")
                measure = None
            for places in _batches_by_length(window, batch_size, causal):
                result[places] = _score(trainer, measure, [window[place] for place in places])
                progress.update(len(places))
    return result


def _score(trainer: Any, measure: Measure | None, rows: list[Batch]) -> np.ndarray:
    """The rows' losses, from one batch. Without a `measure`, the model gives its own loss for each row alone."""
    if measure is None:
        found = torch.cat([_own_loss(trainer.model, trainer._prepare_inputs(row)) for row in rows])
    else:
        found = measure(trainer._prepare_inputs(_join(rows, trainer.model)))
    return found.float().cpu().numpy()


def _gives_own_losses(trainer: Any, measure: Measure, rows: list[Batch]) -> bool:
    """No setting tells that a model reads its padding, as ConvBERT does, or shifts no labels, as BART's decoder."""
    expected = _score(trainer, None, rows)
    try:
        found = _score(trainer, measure, rows)
    except (RuntimeError, ValueError):
        return False
    has_16_bits = any(parameter.dtype in (torch.float16, torch.bfloat16) for parameter in trainer.model.parameters())
    is_mixed = hasattr(trainer.model, "_original_forward")  # Accelerate has wrapped it for mixed precision.
    tolerance = 1e-2 if has_16_bits or is_mixed or trainer.args.tf32 else 1e-4
    return np.allclose(found, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def _most_padded(rows: Mapping[int, Batch], size: int, causal: bool) -> list[Batch]:
    """A small batch with as much padding as can be: a long row, and the shortest of those that may join it."""
    groups = _batches_by_length(rows, len(rows), causal)
    longest, *others = max(groups, key=lambda places: _length(rows[places[0]]) - _length(rows[places[-1]]))
    places = [longest, *reversed(others)]
    return [rows[place] for place in places[: min(size, CHECKED)]]


def _is_masked(row: Batch) -> bool:
    """Whether all its labels say that there is no loss. As a float, -100 is a number to predict."""
    labels = row.get("labels")
    return isinstance(labels, Tensor) and not labels.is_floating_point() and bool((labels == MASKED).all())


def _read(dataset: Any, rows: list[int]) -> list[Any]:
    """As a DataLoader does: all at once where the data set can, which is much faster."""
    if hasattr(dataset, "__getitems__"):
        return dataset.__getitems__(rows)
    return [dataset[row] for row in rows]


def _batches_by_length(rows: Mapping[int, Batch], size: int, causal: bool) -> Iterator[list[int]]:
    """The rows' places in each batch. The longest come first, so that a lack of memory shows at once."""
    alike: dict[Any, list[int]] = {}
    for place in sorted(rows, key=lambda place: -_length(rows[place])):
        row = rows[place]
        if not all(isinstance(value, Tensor) and value.shape[:1] == (1,) for value in row.values()):
            yield [place]  # Its collator has made more than a batch of one row, as a padding-free one does.
            continue
        # No token of a causal model sees those after it. Any other model must be told where the padding is.
        padded = _token_inputs(row) if causal or "attention_mask" in row else []
        shapes = tuple((name, None if name in padded else value.shape) for name, value in row.items())
        alike.setdefault(shapes, []).append(place)
    for places in alike.values():
        for first in range(0, len(places), size):
            yield places[first : first + size]


def _length(row: Batch) -> int:
    return row["input_ids"].shape[-1] if "input_ids" in row else 0


def _token_inputs(row: Batch) -> list[str]:
    """The names of the inputs that have a value for each token."""
    return [name for name, value in row.items() if value.shape == (1, _length(row))]


def _join(rows: list[Batch], model: nn.Module) -> Batch:
    """One batch, padded on the right."""
    if len(rows) == 1:
        return rows[0]
    padding = {"input_ids": _setting(model, "pad_token_id") or 0, "labels": MASKED}  # Any other input gets 0.
    if is_causal(model):
        padding["attention_mask"] = 1  # Its tokens never see the padding, and attention is faster with nothing masked.
    batch = {}
    for name in rows[0]:
        values = [row[name][0] for row in rows]
        if all(value.shape == values[0].shape for value in values):
            batch[name] = torch.stack(values)
        else:
            batch[name] = pad_sequence(values, batch_first=True, padding_value=padding.get(name, 0))
    return batch


def _choose_measure(model: Any, row: Batch) -> Measure | None:
    """The measure that should suit this kind of model. None for a kind that we do not know."""
    if "labels" not in row:
        return None
    if is_causal(model):
        logits, head = logits_and_head(model, row)
        if logits.shape[:2] != row["labels"].shape:
            return None  # Prompt tuning, for one, adds tokens of its own.
        return partial(causal_losses, model, head)
    outputs = model(**row)
    is_classifier = isinstance(outputs, Mapping) and "logits" in outputs and outputs["logits"].ndim == 2
    needs_pad_token = "input_ids" in row and _setting(model, "pad_token_id") is None
    return partial(_classifier_losses, model) if is_classifier and not needs_pad_token else None


def _own_loss(model: nn.Module, row: Batch) -> Tensor:
    outputs = model(**row)
    loss = outputs.get("loss") if isinstance(outputs, Mapping) else outputs[0]
    if loss is None or loss.numel() != 1:
        raise InputError(f"The model gives no loss for a row with {', '.join(row)}. Do the rows have labels?")
    return loss.reshape(1)


def _classifier_losses(model: nn.Module, batch: Batch) -> Tensor:
    """The rule by which transformers' own classifiers choose their loss."""
    logits, labels = model(**batch)["logits"].float(), batch["labels"]
    problem = _setting(model, "problem_type")
    if problem == "regression" or (problem is None and logits.shape[1] == 1):
        return (logits - labels.reshape(logits.shape)).square().mean(dim=1)
    if problem == "multi_label_classification" or labels.shape == logits.shape:
        each_class = functional.binary_cross_entropy_with_logits(logits, labels.reshape(logits.shape), reduction="none")
        return each_class.mean(dim=1)
    return functional.cross_entropy(logits, labels.flatten().long(), reduction="none")


def _setting(model: nn.Module, name: str) -> Any:
    """A Trainer also takes a plain module, which has no config."""
    return getattr(getattr(model, "config", None), name, None)
