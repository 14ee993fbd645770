"""The sums of a table's rows equal the plain lines in their docstrings."""

import pytest
import torch

from easyfirst.models.fast.sums import sums, weighted_sums


def outputs_and_gradients(function, table):
    outputs = function(table)
    (gradient,) = torch.autograd.grad(outputs.sin().sum(), table, create_graph=True)
    return outputs, gradient, torch.autograd.grad(gradient.square().sum(), table)


@pytest.mark.parametrize("table_rows", [1, 256, 300, 70_000])  # Row numbers are sorted in 8, 16 or 32 bits.
@pytest.mark.parametrize("share_of_zeros", [0, 0.7, 1])
def test_outputs_and_both_orders_of_gradient_are_the_plain_ones(table_rows, share_of_zeros):
    torch.manual_seed(0)
    table = torch.randn(table_rows, 2, dtype=torch.float64, requires_grad=True)
    bags = torch.randint(table_rows, (4, 50)).T
    weights = torch.randn(bags.shape) * (torch.rand(bags.shape) >= share_of_zeros)
    for ours, plain in [
        (lambda table: weighted_sums(table, bags, weights), lambda table: (table[bags] * weights[..., None]).sum(1)),
        (lambda table: sums(table, bags), lambda table: table[bags].sum(1)),
    ]:
        torch.testing.assert_close(outputs_and_gradients(ours, table), outputs_and_gradients(plain, table))


def test_a_learned_weight_has_a_gradient_even_at_zero():
    weights = torch.zeros(1, 2, requires_grad=True)
    weighted_sums(torch.tensor([[3.0], [5.0]]), torch.tensor([[1, 0]]), weights).backward()
    assert weights.grad.tolist() == [[5, 3]]
