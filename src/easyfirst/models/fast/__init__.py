"""Shortcuts for a CPU, and the conditions that they share. Where those fail, PyTorch's own layers run.

So a model may change any layer that it passes to a shortcut. Each docstring gives the plain line that it equals.
"""

from collections.abc import Callable
from typing import TypeAlias, TypeGuard, TypeVar

import torch
from torch import Tensor, nn

from easyfirst.models.layers import FrozenEmbedding

Embed: TypeAlias = Callable[[Tensor], Tensor]  # From word numbers [row, step] to vectors [row, step, feature]
Layer = TypeVar("Layer", bound=nn.Module)

_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")


def runs_eagerly_on_cpu(x: Tensor) -> bool:
    """The shortcuts' shapes depend on the data. A CUDA graph, a compiler, a trace or `torch.func` cannot follow."""
    if not x.is_cpu or torch.compiler.is_compiling():
        return False
    return x.numel() > 0 and not torch.jit.is_tracing() and not torch._C._are_functorch_transforms_active()


def onednn_has_type(dtype: torch.dtype) -> bool:
    """Whether oneDNN, the library behind PyTorch's convolutions and LSTM, can train in this type on this processor."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return False
    if dtype == torch.bfloat16:
        return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return dtype == torch.float32 and torch.cpu._is_avx2_supported()


def is_plain(layer: object, kind: type[Layer]) -> TypeGuard[Layer]:
    """Whether calling the layer would run `kind.forward` and nothing else: no subclass, no patch and no hook."""
    if type(layer) is not kind or "forward" in vars(layer):
        return False
    return not any(getattr(layer, hooks) or getattr(nn.modules.module, f"_global{hooks}") for hooks in _HOOKS)


def is_lookup(embed: Embed) -> bool:
    """Whether each use of a word gets the same vector, and sends its gradient to the same place.

    Dropout, noise and position vectors all break that, so only a bare table passes.
    """
    if is_plain(embed, nn.Embedding):
        return embed.max_norm is None and not embed.scale_grad_by_freq and not embed.sparse
    return is_plain(embed, FrozenEmbedding)


def has_one_simple_layer(rnn: nn.RNNBase) -> bool:
    """The layer's `dropout` does not matter: it acts only between layers."""
    return rnn.num_layers == 1 and rnn.batch_first and rnn.bias and rnn.proj_size == 0
