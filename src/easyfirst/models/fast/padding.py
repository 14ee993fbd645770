"""Doing less work on padding, on a CPU: for LSTMs, and for transformers.

Until an LSTM meets a row's first word, its state is the same as in every other row that is still in its padding.
A transformer's batch runs as a few groups of like length, so that short texts are not padded to the longest.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from easyfirst.models.fast import (
    Embed,
    has_one_simple_layer,
    is_lookup,
    is_plain,
    onednn_has_type,
    runs_eagerly_on_cpu,
)

GROUP_COST = 64  # One more call of a transformer takes about as long as this many tokens.
STRETCHES = 8  # More would waste less on padding, and more on calls.


def lstm_over_tokens(lstm: nn.Module, embed: Embed, tokens: Tensor) -> Tensor:
    """Equals `lstm(embed(tokens))[0]`."""
    return _outputs(lstm, embed(tokens), padding=tokens == 0 if is_lookup(embed) else None)


def lstm_over_vectors(lstm: nn.Module, x: Tensor) -> Tensor:
    """Equals `lstm(x)[0]`. It saves work on vectors of zeros, unless each of them needs a gradient of its own."""
    return _outputs(lstm, x, padding=~x.any(-1) if x.is_cpu and not x.requires_grad else None)


def _outputs(lstm: nn.Module, x: Tensor, padding: Tensor | None) -> Tensor:
    """`padding` [row, step] marks the places where one row's input may stand for another's."""
    if x.is_cpu and torch.is_autocast_enabled("cpu") and not onednn_has_type(torch.get_autocast_dtype("cpu")):
        with torch.autocast("cpu", enabled=False):
            return _outputs(lstm, x.to(next(lstm.parameters()).dtype), padding)
    if (
        padding is not None
        and runs_eagerly_on_cpu(x)
        and is_plain(lstm, nn.LSTM)
        and has_one_simple_layer(lstm)
        and x.shape[2:] == (lstm.input_size,)
    ):
        steps = x.transpose(0, 1)
        directions = [_read(lstm.all_weights[0], steps, padding.T)]
        if lstm.bidirectional:
            backwards = _read(lstm.all_weights[1], steps.flip(0), padding.T.flip(0))
            directions.append(backwards.flip(0))
        return torch.cat([outputs.transpose(0, 1) for outputs in directions], 2)
    return lstm(x)[0]


def _read(weights: list[nn.Parameter], x: Tensor, padding: Tensor) -> Tensor:
    """One direction of [step, row, feature]. In each stretch of steps, one row stands for all that have not begun."""
    rows = x.shape[1]
    hidden = weights[1].shape[1]
    first_words = padding.cumprod(0).sum(0)
    if not first_words.any():
        return _run(weights, x, [x.new_zeros(1, rows, hidden)] * 2)[0]

    order = first_words.argsort(stable=True)  # The rows that begin first come first.
    places = order.argsort()
    state = [x.new_zeros(1, 1, hidden)] * 2
    outputs = []
    end = 0
    for stretch in x.index_select(1, order).chunk(STRETCHES):
        end += len(stretch)
        begun = int((first_words < end).sum())
        reading = min(begun + 1, rows)
        # The rows that join take their state from the last row so far, which stood for them.
        sources = torch.arange(reading).clamp(max=state[0].shape[1] - 1)
        state = [part.index_select(1, sources) for part in state]
        output, *state = _run(weights, stretch[:, :reading], state)
        outputs.append(output.index_select(1, places.clamp(max=reading - 1)))
    return torch.cat(outputs)


def _run(weights: list[nn.Parameter], x: Tensor, state: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """PyTorch's kernel, for one layer and one direction. It returns the outputs, and the state's two parts."""
    return torch.lstm(
        x,
        state,
        params=[*weights],
        has_biases=True,
        num_layers=1,
        dropout=0.0,
        train=torch.is_grad_enabled(),
        bidirectional=False,
        batch_first=False,
    )


def in_groups_by_length(network: Callable[[Tensor], Tensor], tokens: Tensor) -> Tensor:
    """Equals `network(tokens)`, for a network that reads each row alone and ignores the -1s on its right."""
    if not runs_eagerly_on_cpu(tokens):  # A GPU prefers one large call to several small ones.
        return network(_trimmed(tokens))
    lengths, order = (tokens >= 0).sum(1).sort(stable=True)
    groups = order.split(group_sizes(lengths))
    outputs = [network(_trimmed(tokens[group])) for group in groups]
    return torch.cat(outputs)[order.argsort()]


def group_sizes(lengths: Tensor) -> list[int]:
    """Cuts rising lengths where that saves the most padding, and so on in each part, while a cut saves time.

    >>> group_sizes(torch.tensor([5, 6, 6, 7, 100, 120]))
    [4, 2]
    """
    rows_so_far = torch.arange(1, len(lengths) + 1)
    savings = rows_so_far * (lengths[-1] - lengths)  # In tokens, by a cut after each row
    if savings.max() <= GROUP_COST:
        return [len(lengths)]
    cut = int(savings.argmax()) + 1
    return group_sizes(lengths[:cut]) + group_sizes(lengths[cut:])


def _trimmed(tokens: Tensor) -> Tensor:
    """Without the padding that all the rows share. It rules out a CUDA graph, as transformers' own masks do."""
    longest = int((tokens >= 0).sum(1).max())
    return tokens[:, : max(1, longest)]
