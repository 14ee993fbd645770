"""A bidirectional GRU's mean output, with a faster way to get it on a CPU.

PyTorch has no fused CPU kernel for the GRU, and autograd records a dozen small operations a step in each direction.
Here both directions share each operation, the gradients are written out, and shared padding is read backwards once.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from easyfirst.models.fast import Embed, has_one_simple_layer, is_lookup, is_plain, runs_eagerly_on_cpu


def mean_gru_output(gru: nn.Module, embed: Embed, tokens: Tensor) -> Tensor:
    """Equals `gru(embed(tokens))[0].mean(1)`."""
    if not (runs_eagerly_on_cpu(tokens) and is_plain(gru, nn.GRU) and has_one_simple_layer(gru) and gru.bidirectional):
        return gru(embed(tokens))[0].mean(1)
    padded_steps = _shared_padding(tokens) if is_lookup(embed) else 0
    text_steps = tokens.shape[1] - padded_steps
    text = embed(tokens[:, :text_steps])
    if text.shape[2:] != (gru.input_size,):
        return gru(embed(tokens))[0].mean(1)
    padding = embed(tokens[:1, text_steps:]) if padded_steps else text[:1, :0]  # One row stands for all.
    with torch.autocast("cpu", enabled=False):  # These products are too small to gain from bfloat16.
        dtype = gru.all_weights[0][0].dtype
        return _mean_output(gru, text.to(dtype), padding.to(dtype))


def _shared_padding(tokens: Tensor) -> int:
    """How many of the last steps are padding in every row. The first step never counts."""
    all_padding = (tokens[:, 1:] == 0).all(0)
    return int(all_padding.flip(0).cumprod(0).sum())


def _mean_output(gru: nn.GRU, text: Tensor, padding: Tensor) -> Tensor:
    """Both are shaped [row, step, feature]. Below, rows come last, so that each gate is one block of memory."""
    input_weight, weight, input_bias, bias = (torch.stack(pair) for pair in zip(*gru.all_weights, strict=True))
    input_weight = torch.cat([input_weight, input_bias[..., None]], 2)
    bias = bias[..., None]
    zeros = text.new_zeros(1, gru.hidden_size, len(text))

    def as_read(x: Tensor) -> Tensor:
        """The input's part of the gates and the candidate, [step, direction, 3 * hidden, row], in reading order."""
        steps = x.permute(1, 2, 0)
        steps = F.pad(steps, (0, 0, 0, 1), value=1)  # A last feature of 1 adds the bias.
        return input_weight @ torch.stack([steps, steps.flip(0)], 1)

    # The backward direction begins in the padding, where one row can stand for all.
    padding_forwards, padding_backwards = as_read(padding).split(1, 1)
    sum_before, backward_start = _Scan.apply(padding_backwards, weight[1:], bias[1:], zeros[..., :1])
    # Both directions read the text together.
    starts = torch.cat([zeros, zeros + backward_start])
    sum_within, ends = _Scan.apply(as_read(text), weight, bias, starts)
    # The forward direction ends in the padding, where each row has its own state.
    sum_after, _ = _Scan.apply(padding_forwards, weight[:1], bias[:1], ends[:1])

    total = sum_within + torch.cat([sum_after, zeros + sum_before])
    return total.flatten(0, 1).T / (text.shape[1] + padding.shape[1])


def _plain_scan(from_inputs: Tensor, weight: Tensor, bias: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """From a state [direction, hidden, row]: the sum of the later states, and the last of them."""
    total = torch.zeros_like(state)
    for from_input in from_inputs:
        input_reset, input_update, input_candidate = from_input.chunk(3, 1)
        state_reset, state_update, recalled = (weight @ state + bias).chunk(3, 1)
        reset = (input_reset + state_reset).sigmoid()
        update = (input_update + state_update).sigmoid()
        candidate = (input_candidate + reset * recalled).tanh()
        state = torch.lerp(candidate, state, update)
        total = total + state
    return total, state


class _Scan(torch.autograd.Function):
    """`_plain_scan`, working in place, with its gradients written out. `d_name` is the gradient of `name`.

    Whatever does not depend on the step before is done for all the steps at once, outside the loops.
    """

    @staticmethod
    def forward(ctx: Any, from_inputs: Tensor, weight: Tensor, bias: Tensor, start: Tensor) -> tuple[Tensor, Tensor]:
        steps = len(from_inputs)
        directions, hidden, rows = start.shape
        states = start.new_empty(steps + 1, directions, hidden, rows)
        states[0] = start
        input_gates, input_candidates = from_inputs.split([2 * hidden, hidden], 2)
        candidates = torch.empty_like(states[1:]).copy_(2 * input_candidates)
        blocks = start.new_empty(steps, directions, 3 * hidden, rows)  # The reset gate, the update gate, `recalled`
        all_gates = blocks[:, :, : 2 * hidden]
        all_gates.copy_(input_gates + bias[:, : 2 * hidden])
        blocks[:, :, 2 * hidden :] = bias[:, 2 * hidden :]

        state = states[0]
        minus_one = torch.full_like(state, -1)
        views = blocks, all_gates, *blocks.chunk(3, 2), candidates, states[1:]
        for block, gates, reset, update, recalled, candidate, new_state in zip(*views, strict=True):
            block.baddbmm_(weight, state)
            gates.sigmoid_()
            # tanh(x) is 2 * sigmoid(2 * x) - 1, and on AMD's processors PyTorch's sigmoid is six times as fast.
            candidate.addcmul_(reset, recalled, value=2).sigmoid_()
            torch.add(minus_one, candidate, alpha=2, out=candidate)
            state = torch.lerp(candidate, state, update, out=new_state)
        ctx.save_for_backward(from_inputs, weight, bias, start, states, blocks, candidates)
        return states[1:].sum(0), state.clone()

    @staticmethod
    def backward(ctx: Any, d_sum: Tensor, d_state: Tensor) -> tuple[Tensor, ...]:
        from_inputs, weight, bias, start, states, blocks, candidates = ctx.saved_tensors
        if torch.is_grad_enabled():  # With create_graph=True, autograd must record how the gradients are made.
            gradients_of = torch.func.vjp(_plain_scan, from_inputs, weight, bias, start)[1]
            return gradients_of((d_sum, d_state))

        hidden = start.shape[1]
        updates = blocks.chunk(3, 2)[1]
        d_parts = _slopes(blocks, candidates, states)  # The loop multiplies each step's by its state's gradient.
        d_blocks = d_parts[:, :, :3].flatten(2, 3)
        transposed = weight.mT.contiguous()
        d_sum = d_sum.contiguous()
        d_state = d_sum + d_state
        d_as_parts = d_state[:, None]
        d_weight = torch.zeros_like(weight)
        steps = list(zip(d_parts, d_blocks, updates, states[:-1].mT, strict=True))
        for d_part, d_block, update, state in reversed(steps):
            d_part.mul_(d_as_parts)
            d_weight.baddbmm_(d_block, state)
            torch.addcmul(d_sum, d_state, update, out=d_state)
            d_state.baddbmm_(transposed, d_block)

        d_parts = d_parts.flatten(2, 3).sum_to_size(*from_inputs.shape[:2], 4 * hidden, from_inputs.shape[3])
        d_gates, _, d_candidates = d_parts.split([2 * hidden, hidden, hidden], 2)
        d_bias = d_parts[:, :, : 3 * hidden].sum_to_size(bias.shape)
        return torch.cat([d_gates, d_candidates], 2), d_weight, d_bias, d_state - d_sum  # The sum omits the start.


def _slopes(blocks: Tensor, candidates: Tensor, states: Tensor) -> Tensor:
    """How each new state changes with the two gates, `recalled` and the candidate, before their sigmoid or tanh.

    The slopes are shaped [step, direction, 4, hidden, row].
    """
    resets, updates, recalled = blocks.chunk(3, 2)
    slopes = blocks.new_empty(*candidates.shape[:2], 4, *candidates.shape[2:])
    by_reset, by_update, by_recalled, by_candidate = slopes.unbind(2)
    torch.ops.aten.tanh_backward(1 - updates, candidates, grad_input=by_candidate)
    torch.mul(by_candidate, resets, out=by_recalled)
    torch.ops.aten.sigmoid_backward(by_candidate * recalled, resets, grad_input=by_reset)
    torch.ops.aten.sigmoid_backward(states[:-1] - candidates, updates, grad_input=by_update)
    return slopes
