"""LSTMs that read shared padding once, on a CPU.

Until an LSTM meets a row's first word, its state is the same as in every other row that is still in its padding.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

STRETCHES = 8  # More would waste less on padding, and more on calls.
_ONE_WAY: Any = {"has_biases": True, "num_layers": 1, "dropout": 0.0, "bidirectional": False, "batch_first": False}


def lstm_outputs(lstm: nn.LSTM, x: Tensor, padding: Tensor) -> Tensor:
    """Equals `lstm(x)[0]` for one batch-first layer. Where `padding` [row, step] is true, x holds one same vector."""
    if x.is_cuda:  # A graph needs fixed shapes.
        return lstm(x)[0]
    steps, blank = x.transpose(0, 1), padding.T
    with torch.autocast("cpu", enabled=False):  # oneDNN has no bfloat16 LSTM for most processors.
        outputs = [_read(lstm.all_weights[0], steps, blank)]
        if lstm.bidirectional:
            outputs.append(_read(lstm.all_weights[1], steps.flip(0), blank.flip(0)).flip(0))
    return torch.cat([output.transpose(0, 1) for output in outputs], 2)


def _read(weights: list[nn.Parameter], x: Tensor, padding: Tensor) -> Tensor:
    """One direction of [step, row, feature]. In each stretch, one row stands for all that have not begun."""
    run = partial(torch.lstm, params=[*weights], train=torch.is_grad_enabled(), **_ONE_WAY)
    starts, rows, hidden = padding.cumprod(0).sum(0), x.shape[1], weights[1].shape[1]
    if not starts.any():
        return run(x, [x.new_zeros(1, rows, hidden)] * 2)[0]
    order = starts.argsort(stable=True)
    places, state, outputs, end = order.argsort(), [x.new_zeros(1, 1, hidden)] * 2, [], 0
    for stretch in x.index_select(1, order).chunk(STRETCHES):
        end += len(stretch)
        reading = min(int((starts < end).sum()) + 1, rows)
        state = [part.index_select(1, torch.arange(reading).clamp(max=part.shape[1] - 1)) for part in state]
        output, *state = run(stretch[:, :reading], state)
        outputs.append(output.index_select(1, places.clamp(max=reading - 1)))
    return torch.cat(outputs)
