"""The losses of a causal language model's rows, without ever holding all their logits."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

MASKED = -100  # The label of a token that has no loss
LOGITS_ON_A_CPU = 1 << 18  # So many at a time stay in its cache.
LOGITS_ON_A_GPU = 1 << 26


def is_causal(model: Any) -> bool:
    """Whether the model predicts each token from those before it."""
    return hasattr(model, "can_generate") and model.can_generate() and not model.config.is_encoder_decoder


def _logits(model: nn.Module, batch: Mapping[str, Any]) -> Tensor:
    inputs = {name: value for name, value in batch.items() if name != "labels"}
    return model(**inputs, use_cache=False, return_dict=True)["logits"]


def logits_and_head(model: Any, row: Mapping[str, Any]) -> tuple[Tensor, nn.Linear | None]:
    """A row's logits; and the last layer, if it is linear and they are its outputs. Some models scale or cap them."""
    head = model.get_output_embeddings()
    if type(head) is not nn.Linear or hasattr(head, "_hf_hook"):  # Accelerate may keep such a layer's weights away.
        return _logits(model, row), None
    outputs = []
    with head.register_forward_hook(lambda layer, inputs, output: outputs.append(output.clone())):
        logits = _logits(model, row)
    is_plain = len(outputs) == 1 and torch.equal(outputs[0].float(), logits.float())
    return logits, head if is_plain else None


def causal_losses(model: nn.Module, head: nn.Linear | None, batch: Mapping[str, Any]) -> Tensor:
    """For each row, the mean loss of its unmasked tokens."""
    targets = functional.pad(batch["labels"][:, 1:], (0, 1), value=MASKED)  # Each position predicts the next token.
    is_scored = targets != MASKED
    if head is None:
        logits = _logits(model, batch)[is_scored]
        token_losses = functional.cross_entropy(logits.float(), targets[is_scored], reduction="none")
    else:
        token_losses = _cross_entropy(head, _inputs_of(head, model, batch)[is_scored], targets[is_scored])
    by_position = torch.zeros(targets.shape, device=targets.device)
    by_position[is_scored] = token_losses
    return by_position.sum(dim=1) / is_scored.sum(dim=1)


def _inputs_of(head: nn.Linear, model: nn.Module, batch: Mapping[str, Any]) -> Tensor:
    """What the model gives its last layer. That layer gets no position at all, so it does no work."""
    given = []

    def take_away(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        given.append(inputs[0])
        return inputs[0][:, :0]

    with head.register_forward_pre_hook(take_away):
        _logits(model, batch)
    return given[0]


def _cross_entropy(head: nn.Linear, hidden: Tensor, targets: Tensor) -> Tensor:
    """log(1 + the odds against the right token), from a slice of the vocabulary at a time.

    The right token's logit comes from the same product as its rivals', so that in bfloat16 all are rounded alike.
    """
    hidden = hidden.to(head.weight.dtype)
    budget = LOGITS_ON_A_CPU if hidden.device.type == "cpu" else LOGITS_ON_A_GPU
    width = max(256, budget // max(1, len(hidden)))
    inputs = hidden.to_mkldnn() if _suits_onednn(hidden) else hidden
    right_logit = torch.full(targets.shape, torch.nan, device=hidden.device)
    rivals = torch.full_like(right_logit, -torch.inf)  # The logsumexp of every other token's logit
    for first in range(0, head.out_features, width):
        bias = None if head.bias is None else head.bias[first : first + width]
        logits = functional.linear(inputs, head.weight[first : first + width], bias).to_dense().float()
        (here,) = torch.where((first <= targets) & (targets < first + width))
        right_logit[here] = logits[here, targets[here] - first]
        logits[here, targets[here] - first] = -torch.inf
        rivals = torch.logaddexp(rivals, logits.logsumexp(dim=1))
    return functional.softplus(rivals - right_logit)


def _suits_onednn(hidden: Tensor) -> bool:
    """On some CPUs, oneDNN multiplies float32 matrices twice as fast as PyTorch's default does."""
    is_float32 = hidden.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return hidden.device.type == "cpu" and is_float32 and len(hidden) > 0 and torch.backends.mkldnn.is_available()
