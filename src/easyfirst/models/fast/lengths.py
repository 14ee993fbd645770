"""Running a batch of texts as a few groups of like length, so that short texts are not padded to the longest."""

from collections.abc import Callable

import torch
from torch import Tensor

from easyfirst.models.fast.checks import runs_eagerly_on_cpu

GROUP_COST = 64  # One more call of a transformer takes about as long as this many tokens.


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
