"""Sums of a table's rows on a CPU. Their gradient is such a sum too, several times as fast as PyTorch's own."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from easyfirst.models.fast.checks import runs_eagerly_on_cpu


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
