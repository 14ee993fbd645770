"""A bidirectional GRU's mean output, with a faster way to get it on a CPU.

PyTorch has no fused CPU kernel for the GRU, and autograd records a dozen small operations a step in each direction.
Here both directions share each operation, the gradients are written out, and shared padding is read backwards once.
"""

from typing import Any

import torch
from torch import Tensor, nn

_tanh_backward, _sigmoid_backward = torch.ops.aten.tanh_backward.grad_input, torch.ops.aten.sigmoid_backward.grad_input


def bidirectional_gru(gru: nn.GRU, x: Tensor, shared: int = 0) -> Tensor:
    """Equals `gru(x)[0].mean(1)` for a one-layer, bidirectional, batch-first GRU.

    The last `shared` steps, fewer than all, must be one and the same tensor's values in every row: their padding.
    """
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

    steps = x.permute(1, 2, 0)[:, None]  # With rows last, each gate is one block of memory.
    text, padding = steps.split([len(steps) - shared, shared])
    zeros = x.new_zeros(1, gru.hidden_size, len(x))
    before, start = _Scan.apply(padding[..., :1].flip(0), weight[1:], zeros[..., :1])
    within, end = _Scan.apply(torch.cat([text, text.flip(0)], 1), weight, torch.cat([zeros, zeros + start]))
    after, _ = _Scan.apply(padding, weight[:1], end[:1])
    return (within + torch.cat([after, zeros + before])).flatten(0, 1).T / len(steps)


class _Scan(torch.autograd.Function):
    """From inputs [step, direction, feature, row] and a state [direction, hidden, row]: the summed and last states."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, start: Tensor) -> tuple[Tensor, Tensor]:
        steps, directions, features, rows = x.shape
        hidden = weight.shape[1] // 4
        joined = x.new_empty(steps + 1, directions, features + 1 + hidden, rows)
        joined[:-1, :, :features], joined[:, :, features], joined[0, :, -hidden:] = x, 1, start
        blocks, states = x.new_empty(steps, directions, 4 * hidden, rows), joined[:, :, -hidden:]
        views = joined, blocks, blocks[:, :, : 2 * hidden], *blocks.chunk(4, 2), states, states[1:]
        for source, block, gates, reset, update, recalled, candidate, state, new in zip(*views, strict=False):
            torch.bmm(weight, source, out=block)
            gates.sigmoid_()
            torch.lerp(candidate.addcmul_(reset, recalled).tanh_(), state, update, out=new)
        ctx.save_for_backward(weight, joined, blocks)
        return states[1:].sum(0), states[-1].clone()

    @staticmethod
    def backward(ctx: Any, d_sum: Tensor, d_state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weight, joined, blocks = ctx.saved_tensors
        hidden, d_sum, transposed = blocks.shape[2] // 4, d_sum.contiguous(), weight.mT.contiguous()
        d_weight, d_joined = torch.zeros_like(weight), torch.empty_like(joined[:-1])
        d_block = blocks.new_empty(blocks.shape[1:])
        d_reset, d_update, d_recalled, d_candidate = d_block.chunk(4, 1)
        views = joined[:-1].mT, *blocks.chunk(4, 2), joined[:-1, :, -hidden:], d_joined, d_joined[:, :, -hidden:]
        for source, reset, update, recalled, candidate, state, d_source, d_before in reversed(
            list(zip(*views, strict=True))
        ):
            d_state = d_sum + d_state
            kept = d_state * update
            _tanh_backward(d_state - kept, candidate, grad_input=d_candidate)
            _sigmoid_backward(d_state * (state - candidate), update, grad_input=d_update)
            _sigmoid_backward(d_candidate * recalled, reset, grad_input=d_reset)
            torch.mul(d_candidate, reset, out=d_recalled)
            torch.bmm(transposed, d_block, out=d_source)
            d_weight.baddbmm_(d_block, source)
            d_state = kept.add_(d_before)
        return d_joined[:, :, : -hidden - 1], d_weight, d_state
