"""A bidirectional GRU's mean output, with a faster way to get it on a CPU.

PyTorch has no fused CPU kernel for the GRU, and autograd records a dozen small operations a step in each direction.
Here both directions share each operation, the gradients are written out, and shared padding is read backwards once.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from easyfirst.models.fast.checks import Embed, has_one_simple_layer, is_lookup, is_plain, runs_eagerly_on_cpu

_tanh_backward = torch.ops.aten.tanh_backward.grad_input
_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input


def mean_gru_output(gru: nn.Module, embed: Embed, tokens: Tensor) -> Tensor:
    """Equals `gru(embed(tokens))[0].mean(1)`."""
    x = embed(tokens)
    if (
        runs_eagerly_on_cpu(x)
        and is_plain(gru, nn.GRU)
        and has_one_simple_layer(gru)
        and gru.bidirectional
        and x.shape[2:] == (gru.input_size,)
        and not torch.is_autocast_enabled("cpu")
    ):
        padded_steps = _shared_padding(tokens) if is_lookup(embed) else 0
        return _mean_output(gru, x, padded_steps)
    return gru(x)[0].mean(1)


def _shared_padding(tokens: Tensor) -> int:
    """How many of the last steps are padding in every row. The first step never counts."""
    all_padding = (tokens[:, 1:] == 0).all(0)
    return int(all_padding.flip(0).cumprod(0).sum())


def _mean_output(gru: nn.GRU, x: Tensor, padded_steps: int) -> Tensor:
    weight = _joined_weights(gru)
    steps = x.permute(1, 2, 0)[:, None]  # [step, 1, feature, row]. With rows last, each gate is one block of memory.
    text, padding = steps.split([len(steps) - padded_steps, padded_steps])
    zeros = x.new_zeros(1, gru.hidden_size, len(x))

    # The backward direction begins in the padding, where one row can stand for all.
    sum_before, backward_start = _Scan.apply(padding[..., :1].flip(0), weight[1:], zeros[..., :1])
    # Both directions read the text together.
    starts = torch.cat([zeros, zeros + backward_start])
    sum_within, ends = _Scan.apply(torch.cat([text, text.flip(0)], 1), weight, starts)
    # The forward direction ends in the padding, where each row has its own state.
    sum_after, _ = _Scan.apply(padding, weight[:1], ends[:1])

    total = sum_within + torch.cat([sum_after, zeros + sum_before])
    return total.flatten(0, 1).T / len(steps)


def _joined_weights(gru: nn.GRU) -> Tensor:
    """For each direction, one matrix that takes [input; 1; state] to four blocks.

    They are the reset gate, the update gate, the state's part of the candidate, and the input's part of it.
    """
    input_weight, state_weight, input_bias, state_bias = (
        torch.stack([getattr(gru, f"{name}_l0"), getattr(gru, f"{name}_l0_reverse")])
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    from_input = F.pad(torch.cat([input_weight, input_bias[..., None]], 2), (0, gru.hidden_size))
    from_state = F.pad(torch.cat([state_bias[..., None], state_weight], 2), (gru.input_size, 0))
    gates = 2 * gru.hidden_size
    return torch.cat([(from_input + from_state)[:, :gates], from_state[:, gates:], from_input[:, gates:]], 1)


def _plain_scan(x: Tensor, weight: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """From inputs [step, direction, feature, row] and a state [direction, hidden, row]: the summed and last states."""
    total = torch.zeros_like(state)
    for step in x:
        source = torch.cat([step, torch.ones_like(step[:, :1]), state], 1)
        reset, update, recalled, candidate = (weight @ source).chunk(4, 1)
        candidate = (candidate + reset.sigmoid() * recalled).tanh()
        state = torch.lerp(candidate, state, update.sigmoid())
        total = total + state
    return total, state


class _Scan(torch.autograd.Function):
    """`_plain_scan`, working in place, with its gradients written out. `d_name` is the gradient of `name`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, start: Tensor) -> tuple[Tensor, Tensor]:
        steps, directions, features, rows = x.shape
        hidden = start.shape[1]
        sources = x.new_empty(steps + 1, directions, features + 1 + hidden, rows)  # Each step's [input; 1; state]
        sources[:-1, :, :features] = x
        sources[:, :, features] = 1
        states = sources[:, :, -hidden:]
        states[0] = start
        blocks = x.new_empty(steps, directions, 4 * hidden, rows)

        # Slicing every step's views at once is much cheaper than slicing them inside the loop.
        views = sources, blocks, blocks[:, :, : 2 * hidden], *blocks.chunk(4, 2), states, states[1:]
        for source, block, gates, reset, update, recalled, candidate, state, new_state in zip(*views, strict=False):
            torch.bmm(weight, source, out=block)
            gates.sigmoid_()
            candidate.addcmul_(reset, recalled).tanh_()
            torch.lerp(candidate, state, update, out=new_state)
        ctx.save_for_backward(x, weight, start, sources, blocks)
        return states[1:].sum(0), states[-1].clone()

    @staticmethod
    def backward(ctx: Any, d_sum: Tensor, d_state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight, start, sources, blocks = ctx.saved_tensors
        if torch.is_grad_enabled():  # With create_graph=True, autograd must record how the gradients are made.
            gradients_of = torch.func.vjp(_plain_scan, x, weight, start)[1]
            return gradients_of((d_sum, d_state))

        hidden = start.shape[1]
        sources = sources[:-1]
        transposed = weight.mT.contiguous()
        d_sum = d_sum.contiguous()
        d_weight = torch.zeros_like(weight)
        d_sources = torch.empty_like(sources)
        d_block = blocks.new_empty(blocks.shape[1:])
        d_reset, d_update, d_recalled, d_candidate = d_block.chunk(4, 1)

        views = sources.mT, *blocks.chunk(4, 2), sources[:, :, -hidden:], d_sources, d_sources[:, :, -hidden:]
        steps = list(zip(*views, strict=True))
        for source, reset, update, recalled, candidate, state, d_source, d_earlier_state in reversed(steps):
            d_state = d_sum + d_state
            d_kept = d_state * update
            _tanh_backward(d_state - d_kept, candidate, grad_input=d_candidate)
            _sigmoid_backward(d_state * (state - candidate), update, grad_input=d_update)
            _sigmoid_backward(d_candidate * recalled, reset, grad_input=d_reset)
            torch.mul(d_candidate, reset, out=d_recalled)
            torch.bmm(transposed, d_block, out=d_source)
            d_weight.baddbmm_(d_block, source)
            d_state = d_kept.add_(d_earlier_state)
        return d_sources[:, :, : x.shape[2]], d_weight, d_state
