"""A convolution over word vectors that multiplies each distinct word once, on a CPU.

A batch of text holds each of its words six times or so.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def convolved(convolution: Any, embed: nn.Module, tokens: Tensor) -> Tensor:
    """Equals `convolution(as_image(embed(tokens)))` for a plain Conv2d of height 1."""
    if tokens.is_cuda:  # A graph needs fixed shapes.
        return convolution(as_image(embed(tokens)))
    filters, _, _, width = convolution.weight.shape
    words, places = tokens.unique(return_inverse=True)
    columns = convolution.weight[:, :, 0].permute(2, 0, 1).flatten(0, 1)
    products = F.linear(embed(words), columns, convolution.bias.repeat(width) / width)  # [word, column and filter]
    windows = width * places.unfold(1, width, 1) + torch.arange(width)
    return as_image(_Sums.apply(products.view(-1, filters), windows.flatten(0, 1)).view(len(tokens), -1, filters))


def as_image(steps: Tensor) -> Tensor:
    """[row, step, feature] as a channels-last image of height 1. Unlike Conv1d, Conv2d takes that without a copy."""
    return steps[:, None].permute(0, 3, 1, 2)


class _Sums(torch.autograd.Function):
    """`table[bags].sum(1)`. Its gradient is such a sum too, which is four times as fast as embedding_bag's own."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, bags: Tensor) -> Tensor:
        ctx.bags, ctx.rows = bags, len(table)
        return F.embedding_bag(bags, table.detach(), mode="sum")

    @staticmethod
    def backward(ctx: Any, d_sums: Tensor) -> tuple[Tensor, None]:
        rows = ctx.bags.flatten()
        uses, users = rows.bincount(minlength=ctx.rows), rows.argsort(stable=True) // ctx.bags.shape[1]
        return F.embedding_bag(users, d_sums.contiguous(), uses.cumsum(0) - uses, mode="sum"), None
