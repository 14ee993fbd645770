"""Dropout for large activations, where drawing the mask would be a tenth of a CPU's work."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from easyfirst.models.fast import runs_eagerly_on_cpu


class Dropout(nn.Dropout):
    """`nn.Dropout`, with cheaper random numbers.

    PyTorch draws 64 bits for each element. This draws 16, from a faster generator that PyTorch's own one seeds.
    """

    def forward(self, x: Tensor) -> Tensor:
        coarse_draws_suffice = 0.001 < self.p < 0.999
        if not (self.training and coarse_draws_suffice and not self.inplace and runs_eagerly_on_cpu(x)):
            return super().forward(x)
        generator = np.random.SFC64(int(torch.randint(2**62, ())))
        bits = generator.random_raw(math.ceil(x.numel() / 4))
        draws = torch.from_numpy(bits.view(np.int16))  # Uniform, from -2**15 up to 2**15
        threshold = round(self.p * 2**16) - 2**15
        mask = torch.empty_like(x)  # It has x's memory layout, which makes the product fast.
        torch.ge(draws.as_strided(x.shape, mask.stride()), threshold, out=mask)
        return x * mask.div_(1 - self.p)
