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


def logits_of(model: nn.Module, batch: Mapping[str, Any]) -> Tensor:
    inputs = {name: value for name, value in batch.items() if name != "labels"}
    return model(**inputs, use_cache=False, return_dict=True)["logits"]


def plain_head(model: Any, row: Mapping[str, Any]) -> nn.Linear | None:
    """The model's last layer, if that is linear and its outputs are the logits. Some models scale or cap them."""
    head = model.get_output_embeddings()
    if type(head) is not nn.Linear or hasattr(head, "_hf_hook"):  # Accelerate may keep such a layer's weights away.
        return None
    outputs = []
    with head.register_forward_hook(lambda layer, inputs, output: outputs.append(output.clone())):
        logits = logits_of(model, row)
    return head if len(outputs) == 1 and torch.equal(outputs[0].float(), logits.float()) else None


def causal_losses(model: nn.Module, head: nn.Linear | None, batch: Mapping[str, Any]) -> Tensor:
    """For each row, the mean loss of its unmasked tokens."""
    targets = functional.pad(batch["labels"][:, 1:], (0, 1), value=MASKED)  # Each position predicts the next token.
    is_scored = targets != MASKED
    if head is None:
        logits = logits_of(model, batch)[is_scored]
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
        logits_of(model, batch)
    return given[0]


def _cross_entropy(head: nn.Linear, hidden: Tensor, targets: Tensor) -> Tensor:
    """The log of the sum of exp(logit), less the right token's logit. The sum runs over slices of the vocabulary."""
    hidden = hidden.to(head.weight.dtype)
    budget = LOGITS_ON_A_CPU if hidden.device.type == "cpu" else LOGITS_ON_A_GPU
    width = max(256, budget // max(1, len(hidden)))
    bias = head.weight.new_zeros(head.out_features) if head.bias is None else head.bias
    log_sum = torch.full(targets.shape, -torch.inf, device=hidden.device)
    for weights, biases in zip(head.weight.split(width), bias.split(width), strict=True):
        logits = functional.linear(hidden, weights, biases).float()
        log_sum = torch.logaddexp(log_sum, logits.logsumexp(dim=1))
    right_logit = (hidden.float() * head.weight[targets].float()).sum(dim=1) + bias[targets].float()
    return log_sum - right_logit
