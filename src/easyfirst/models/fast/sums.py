"""Layers that are sums of a table's rows: a bag of words, and a convolution over word vectors.

The gradient is such a sum too, and on a CPU several times as fast as PyTorch's own. The convolution multiplies each
distinct word once, and a batch of text holds each of its words six times or so.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from easyfirst.models.fast import Embed, is_lookup, is_plain, runs_eagerly_on_cpu


def weighted_sums(table: Tensor, bags: Tensor, weights: Tensor) -> Tensor:
    """Equals `(table[bags] * weights[..., None]).sum(1)`, for bags shaped [bag, place]. It skips weights of zero."""
    weights = weights.to(table.dtype)
    if not bags.is_cpu:  # A CUDA graph needs fixed shapes, and a GPU does not mind multiplying zeros.
        return weights.new_zeros(len(bags), len(table)).scatter_add(1, bags, weights) @ table
    if weights.requires_grad or not runs_eagerly_on_cpu(table):
        return (table[bags] * weights[..., None]).sum(1)
    places = torch.from_numpy(np.flatnonzero(weights.bool().numpy()))
    rows, weights = (each.flatten().index_select(0, places) for each in (bags, weights))
    return _Sums.apply(table, rows, places // bags.shape[1], len(bags), weights)


def sums(table: Tensor, bags: Tensor) -> Tensor:
    """Equals `table[bags].sum(1)`, for bags shaped [bag, place]."""
    owners = torch.arange(len(bags)).repeat_interleave(bags.shape[1])
    return _Sums.apply(table, bags.flatten(), owners, len(bags), None)


class _Sums(torch.autograd.Function):
    """Adds `weights[i] * table[rows[i]]` to bag `owners[i]`, for each i. The owners come in order."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor, owners: Tensor, bags: int, weights: Tensor | None) -> Tensor:
        ctx.save_for_backward(rows, owners, weights)
        ctx.table_rows = len(table)
        sizes = owners.bincount(minlength=bags)
        starts = sizes.cumsum(0) - sizes
        return F.embedding_bag(rows, table.detach().contiguous(), starts, mode="sum", per_sample_weights=weights)

    @staticmethod
    def backward(ctx: Any, d_sums: Tensor) -> tuple[Tensor | None, ...]:
        """The bags and the table's rows change places: each row sums the gradients of the bags that used it."""
        rows, owners, weights = ctx.saved_tensors
        order = _stable_order(rows, ctx.table_rows)
        rows, owners = rows.index_select(0, order), owners.index_select(0, order)
        weights = None if weights is None else weights.index_select(0, order)
        return _Sums.apply(d_sums, owners, rows, ctx.table_rows, weights), None, None, None, None


def _stable_order(numbers: Tensor, limit: int) -> Tensor:
    """Equals `numbers.argsort(stable=True)`, for numbers below `limit`. NumPy sorts 16-bit numbers in linear time."""
    compact = numbers.numpy().astype(np.min_scalar_type(limit))
    return torch.from_numpy(compact.argsort(kind="stable"))


def convolve_tokens(layers: nn.Module, embed: Embed, tokens: Tensor) -> Tensor:
    """Equals `layers(as_image(embed(tokens)))`. It saves work when the first of `layers` is a convolution."""
    if runs_eagerly_on_cpu(tokens) and tokens.ndim == 2 and is_lookup(embed) and is_plain(layers, nn.Sequential):
        first, *others = layers
        if is_plain(first, nn.Conv2d) and _slides_word_by_word(first) and first.kernel_size[1] <= tokens.shape[1]:
            x = _convolve(first, embed, tokens)
            for layer in others:
                x = layer(x)
            return x
    return layers(as_image(embed(tokens)))


def as_image(steps: Tensor) -> Tensor:
    """[row, step, feature] as a channels-last image of height 1. Unlike Conv1d, Conv2d takes that without a copy."""
    return steps[:, None].permute(0, 3, 1, 2)


def _slides_word_by_word(convolution: nn.Conv2d) -> bool:
    return (
        convolution.kernel_size[0] == 1
        and convolution.padding == (0, 0)
        and convolution.stride == (1, 1)
        and convolution.dilation == (1, 1)
        and convolution.groups == 1
    )


def _convolve(convolution: nn.Conv2d, embed: Embed, tokens: Tensor) -> Tensor:
    """Multiplies each distinct word by each column of the kernel. A window's output is a sum of those products."""
    filters, _, _, width = convolution.weight.shape
    words, places = tokens.unique(return_inverse=True)
    columns = convolution.weight[:, :, 0].permute(2, 0, 1).flatten(0, 1)  # [column and filter, feature]
    bias_shares = None if convolution.bias is None else convolution.bias.repeat(width) / width
    products = F.linear(embed(words), columns, bias_shares).view(-1, filters)  # [word and column, filter]
    windows = width * places.unfold(1, width, 1) + torch.arange(width)  # [row, window, column], into `products`
    outputs = sums(products, windows.flatten(0, 1))
    return as_image(outputs.view(len(tokens), -1, filters))
