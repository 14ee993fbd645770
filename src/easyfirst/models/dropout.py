"""Dropout for large activations, where drawing the mask would be a tenth of a CPU's work."""

import numpy as np
import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """PyTorch draws a double for each element. This takes 16 bits, from a faster generator that PyTorch's seeds."""

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cuda or not self.training or not 0 < self.p < 0.999:
            return super().forward(x)
        bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-x.numel() // 4))
        draws = torch.from_numpy(bits.view(np.int16))
        mask = torch.empty_like(x)  # In x's memory layout
        torch.ge(draws.as_strided(x.shape, mask.stride()), round(self.p * 2**16) - 2**15, out=mask)
        return x * mask.div_(1 - self.p)
