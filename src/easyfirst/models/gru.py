"""A bidirectional GRU's mean output, with a faster way to get it on a CPU.

PyTorch has no fused CPU kernel for the GRU, and autograd records a dozen small operations a step in each direction.
Here both directions share each operation, and the backward pass does all but the recurrence for every step at once.
"""

from typing import Any

import torch
from torch import Tensor, nn


def bidirectional_gru(gru: nn.GRU, x: Tensor) -> Tensor:
    """Equals `gru(x)[0].mean(1)` for a one-layer, bidirectional, batch-first GRU."""
    if x.is_cuda or torch.is_autocast_enabled("cpu"):
        return gru(x)[0].mean(1)
    w_in, w_hidden, b_in, b_hidden = (
        torch.stack([getattr(gru, f"{name}_l0"), getattr(gru, f"{name}_l0_reverse")])
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    # One matrix takes [input; 1; state] to four blocks: the reset gate, the update gate, and the state's and the
    # input's parts of the candidate.
    gates = 2 * gru.hidden_size
    from_input, from_state = torch.cat([w_in, b_in[..., None]], 2), torch.cat([b_hidden[..., None], w_hidden], 2)
    from_input = nn.functional.pad(from_input, (0, gru.hidden_size))
    from_state = nn.functional.pad(from_state, (gru.input_size, 0))
    weight = torch.cat([(from_input + from_state)[:, :gates], from_state[:, gates:], from_input[:, gates:]], 1)
    steps = x.permute(1, 2, 0)  # With rows last, each gate is one block of memory.
    return _MeanState.apply(torch.stack([steps, steps.flip(0)], 1), weight).flatten(0, 1).T


class _MeanState(torch.autograd.Function):
    """Inputs are [step, direction, feature, row], and the result is [direction, hidden, row]."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        steps, directions, features, rows = x.shape
        hidden = weight.shape[1] // 4
        joined = x.new_empty(steps + 1, directions, features + 1 + hidden, rows)
        joined[:-1, :, :features], joined[:, :, features], joined[0, :, -hidden:] = x, 1, 0
        blocks, states = x.new_empty(steps, directions, 4 * hidden, rows), joined[:, :, -hidden:]
        views = joined, blocks, blocks[:, :, : 2 * hidden], *blocks.chunk(4, 2), states, states[1:]
        for source, block, gates, reset, update, recalled, candidate, state, new in zip(*views, strict=False):
            torch.bmm(weight, source, out=block)
            gates.sigmoid_()
            torch.lerp(candidate.addcmul_(reset, recalled).tanh_(), state, update, out=new)
        ctx.save_for_backward(weight, joined, blocks)
        return states[1:].mean(0)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        weight, joined, blocks = ctx.saved_tensors
        steps, hidden = len(blocks), blocks.shape[2] // 4
        each_step = (gradient / steps).contiguous()
        d_state, d_weight, transposed = each_step, torch.zeros_like(weight), weight.mT.contiguous()
        d_block, d_joined = torch.empty_like(blocks[0]), torch.empty_like(joined[:-1])
        d_reset, d_update, d_recalled, d_candidate = d_block.chunk(4, 1)
        views = joined[:-1].mT, *blocks.chunk(4, 2), joined[:-1, :, -hidden:], d_joined, d_joined[:, :, -hidden:]
        for source, reset, update, recalled, candidate, state, d_source, d_before in reversed(
            list(zip(*views, strict=True))
        ):
            kept = d_state * update
            torch.ops.aten.tanh_backward(d_state - kept, candidate, grad_input=d_candidate)
            torch.ops.aten.sigmoid_backward(d_state * (state - candidate), update, grad_input=d_update)
            torch.ops.aten.sigmoid_backward(d_candidate * recalled, reset, grad_input=d_reset)
            torch.mul(d_candidate, reset, out=d_recalled)
            torch.bmm(transposed, d_block, out=d_source)
            d_weight.baddbmm_(d_block, source)
            d_state = kept.add_(d_before).add_(each_step)
        return d_joined[:, :, : -hidden - 1], d_weight
